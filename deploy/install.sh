#!/bin/sh
# Install from the bundle that this file lies in, with no internet: sh install.sh /opt/ferrosight
set -eu
bundle=$(cd "$(dirname "$0")" && pwd)
target=${1:?usage: install.sh FOLDER}
(cd "$bundle" && sha256sum --check --quiet SHA256SUMS)
"${PYTHON:-python3.14}" -m venv "$target"
"$target/bin/pip" --isolated install --quiet --disable-pip-version-check --no-index --force-reinstall \
    --find-links "$bundle/wheels" --requirement "$bundle/requirements.txt"
if [ -d "$bundle/weights" ]; then
    cp -R "$bundle/weights" "$target"
    echo "Before training or labelling: export FERROSIGHT_WEIGHTS=$(cd "$target" && pwd)/weights"
fi
echo "Installed Ferrosight $("$target/bin/ferrosight" --version) in $target"
