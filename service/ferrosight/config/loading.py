"""Read the TOML file, and say what is wrong with it in its own terms."""

import difflib
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ferrosight.config.bay import BayConfig
from ferrosight.config.schema import Config, StationConfig, kind_of
from ferrosight.config.toml_file import read_toml
from ferrosight.errors import InputError, describe_problem


def load_config(path: Path, device: str | None = None) -> Config:
    """Relative paths in the file start from its folder."""
    content = read_toml(path)
    if device is not None and isinstance(server := content.setdefault("server", {}), dict):
        server["device"] = device
    if switch := next(_switches(content, []), None):
        raise InputError(f"{path}: {switch}: this key does not take true or false")
    try:
        return Config.model_validate(content, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {_explain(problem)}" for problem in error.errors())) from None


def _switches(table: dict[str, Any], keys: list[str]) -> Iterator[str]:
    """pydantic would read `true` as the number 1."""
    for key, value in table.items():
        if isinstance(value, dict):
            kind = [kind_of(value)] if keys == ["stations"] else []
            yield from _switches(value, [*keys, key, *kind])
        elif isinstance(value, bool) and {int, float} & set(_types_at([*keys, key])):
            yield ".".join(_as_typed([*keys, key]))


def _explain(problem: ErrorDetails) -> str:
    """Never with the value, which may be a password."""
    keys = [key for key in problem["loc"] if isinstance(key, str)]
    if keys[-1:] == ["[key]"] and problem["type"] == "string_pattern_mismatch":
        return f"{'.'.join(_as_typed(keys[:-1]))}: an id takes up to 64 letters, digits, - and _"
    if problem["type"] == "extra_forbidden":
        allowed = [key for kind in _types_at(keys[:-1]) for key in getattr(kind, "model_fields", ())]
        guess = "".join(f" Did you mean {key}?" for key in difflib.get_close_matches(keys[-1].lower(), allowed, 1))
        return f"{'.'.join(_as_typed(keys))}: unknown key.{guess} Allowed here: {', '.join(allowed)}"
    if keys == ["stations"] and problem["type"] in ("missing", "too_short"):
        return "it has no station: add a section such as [stations.disc-1]"
    return describe_problem({**problem, "loc": tuple(_as_typed(problem["loc"]))})


def _as_typed[KeyT: str | int](keys: Sequence[KeyT]) -> list[KeyT]:
    """pydantic puts a station's kind after its id."""
    return [*keys[:2], *keys[3:]] if keys and keys[0] == "stations" else list(keys)


def _types_at(keys: list[str]) -> list[Any]:
    """What the value at a place may be."""
    types: list[Any] = [Config]
    if keys[:1] == ["stations"] and len(keys) > 2:
        types, keys = [BayConfig if keys[2] == "scrap" else StationConfig], keys[3:]
    for key in keys:
        fields = [kind.model_fields[key].annotation for kind in types if key in getattr(kind, "model_fields", ())]
        values = [typing.get_args(kind)[1] for kind in types if typing.get_origin(kind) is dict]
        types = [kind for annotation in fields + values for kind in _choices(annotation)]
    return types


def _choices(annotation: Any) -> list[Any]:
    """Looks through unions, lists and annotations."""
    inner = () if typing.get_origin(annotation) is dict else typing.get_args(annotation)
    return [kind for each in inner for kind in _choices(each)] or [annotation]
