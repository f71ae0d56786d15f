"""Read a TOML file as people save it."""

import tomllib
from pathlib import Path
from typing import Any

from ferrosight.errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = "Write decimals with a point, text in quotes, and Windows paths in 'single quotes'"
        raise InputError(f"{path}: not valid TOML: {error}. {hint}.") from None
