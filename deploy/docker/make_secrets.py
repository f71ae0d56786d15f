"""Put a random `value` in each of the given folders that has none."""

import secrets
import sys
from pathlib import Path

for folder in map(Path, sys.argv[1:]):
    if not (folder / "value").exists():
        (folder / "new").write_text(secrets.token_hex(24))
        (folder / "new").chmod(0o444)  # each image has a user of its own, and mounts only the secrets that it needs
        (folder / "new").replace(folder / "value")
