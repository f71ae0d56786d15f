"""A secret is given in the file, by a variable's name, or by a file's name: KEY, KEY_env or KEY_file."""

import os

from pydantic import BaseModel


def secret_of(section: BaseModel, key: str) -> str | None:
    text, variable, path = ways = [getattr(section, key + ending) for ending in ("", "_env", "_file")]
    if sum(way is not None for way in ways) > 1:
        raise ValueError(f"give only one of {key}, {key}_env and {key}_file")
    if variable is not None:
        if variable not in os.environ:
            raise ValueError(f"{key}_env names a variable that is not set")
        return os.environ[variable]
    if path is not None:
        try:
            return str(path.read_text("utf-8-sig")).rstrip("\r\n")
        except OSError, UnicodeError:
            raise ValueError(f"{key}_file {path} cannot be read as UTF-8 text") from None
    return None if text is None else str(text.get_secret_value())
