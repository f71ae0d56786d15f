"""How a bay's loads are judged and kept."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from ferrosight.config.toml_file import read_toml
from ferrosight.errors import InputError, describe_problem
from ferrosight.scrap.rules import Rules


def read_rules(path: Path) -> Rules:
    if not (content := read_toml(path)):
        raise InputError(f"{path}: it holds no rules")
    return _checked({"name": path.stem[:64]} | content, f"{path}: ")


def _checked(content: dict[str, Any], place: str) -> Rules:
    try:
        return Rules.model_validate(content)
    except ValidationError as error:
        problems = (describe_problem(problem) for problem in error.errors())
        raise InputError(place + "; ".join(problems).replace("Extra inputs are not permitted", "unknown key")) from None


class YardConfig(BaseModel):
    rules: Rules = Field(Rules(), description="A TOML file of grades and deductions, or such a table")
    multi_scale: Literal["no", "yes"] = Field("no", description="Average three sizes and their mirror images")
    most_unassigned: int = Field(500, ge=1, le=5000, description="Frames with no load that are kept, frames")
    pictures_d: float = Field(365, ge=1, le=36500, description="A closed load's pictures are deleted after this, days")

    @field_validator("rules", mode="before")
    @classmethod
    def _read(cls, rules: Any, info: ValidationInfo) -> Any:
        if isinstance(rules, str):
            return read_rules(Path((info.context or {}).get("folder", ""), Path(rules).expanduser()))
        return _checked({"name": "inline"} | rules, "") if isinstance(rules, dict) else rules
