"""The error that users are meant to read."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails


class InputError(ValueError):
    """Something that the user gave us is wrong. The message names the cause, one line for each."""


def describe_problem(problem: ErrorDetails) -> str:
    """One of pydantic's complaints, without the value: that may be a password."""
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def first_problem(error: ValidationError) -> str:
    return describe_problem(error.errors()[0])
