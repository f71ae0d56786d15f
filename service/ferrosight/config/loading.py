"""Read the TOML file, and say what is wrong with it in its own terms."""

import difflib
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ferrosight.config.schema import Config
from ferrosight.errors import InputError, describe_problem


def load_config(path: Path) -> Config:
    """Relative paths in the file start from its folder."""
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = "Write decimals with a point, text in quotes, and Windows paths in 'single quotes'"
        raise InputError(f"{path}: not valid TOML: {error}. {hint}.") from None
    if switch := next(_switches(content), None):
        raise InputError(f"{path}: {switch}: no key takes true or false")
    try:
        return Config.model_validate(content, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {_explain(problem)}" for problem in error.errors())) from None


def _switches(table: dict[str, object]) -> Iterator[str]:
    """pydantic would read `true` as the number 1."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _switches(value))
        elif isinstance(value, bool):
            yield key


def _explain(problem: ErrorDetails) -> str:
    """Never with the value, which may be a password."""
    keys = [key for key in problem["loc"] if isinstance(key, str)]
    if keys[-1:] == ["[key]"]:
        return f"{'.'.join(keys[:-1])}: a station's id takes up to 64 letters, digits, - and _"
    place = ".".join(keys)
    if problem["type"] == "extra_forbidden":
        allowed = list(_section_at(keys[:-1]).model_fields)
        guess = "".join(f" Did you mean {key}?" for key in difflib.get_close_matches(keys[-1].lower(), allowed, 1))
        return f"{place}: unknown key.{guess} Allowed here: {', '.join(allowed)}"
    if keys == ["stations"] and problem["type"] in ("missing", "too_short"):
        return "it has no station: add a section such as [stations.disc-1]"
    return describe_problem(problem)


def _section_at(keys: list[str]) -> type[BaseModel]:
    section: type[BaseModel] = Config
    for key in keys[:1] + keys[2:] if keys[:1] == ["stations"] else keys:  # a station's id is no field
        annotation = section.model_fields[key].annotation
        kinds = (annotation, *typing.get_args(annotation))
        section = next(kind for kind in kinds if hasattr(kind, "model_fields"))  # type: ignore[assignment]
    return section
