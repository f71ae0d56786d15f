#!/bin/sh
# Make a folder that installs with no internet: deploy/bundle.sh FOLDER [cuda | train | cuda,train]
# Run it on the same processor type, Linux release and Python version as the plant's machine.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
bundle=${1:?usage: bundle.sh FOLDER [cuda | train | cuda,train]}
extras=${2:+[$2]}
mkdir -p "$(dirname "$bundle")"
mkdir "$bundle" # wheels of an earlier bundle must not get mixed in
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${PYTHON:-python3.14}" -m venv "$work"
"$work/bin/pip" wheel --quiet --constraint "$root/constraints.txt" --wheel-dir "$bundle/wheels" "$root$extras"
echo "ferrosight$extras" >"$bundle/requirements.txt"
cp -R "$root/README.md" "$root/LICENSE" "$root/docs" "$root/deploy" "$bundle"
mv "$bundle/deploy/install.sh" "$bundle"
case $extras in *train*)
    "$work/bin/pip" install --quiet --no-index --find-links "$bundle/wheels" --requirement "$bundle/requirements.txt"
    "$work/bin/ferrosight" fetch "$bundle/weights"
    ;;
esac
cd "$bundle"
find . -type f ! -name SHA256SUMS -exec sha256sum {} + >SHA256SUMS
echo "Copy $bundle to the plant's machine, and run: sh install.sh /opt/ferrosight"
