"""Camera inspection for iron and steel plants. The names here are the Python API; every submodule is internal."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "InputError",
    "PelletMeter",
    "PelletResult",
    "PelletSample",
    "Quality",
    "ScrapRater",
    "analyse_phases",
]

if TYPE_CHECKING:
    from ferrosight.library import (
        InputError,
        PelletMeter,
        PelletResult,
        PelletSample,
        Quality,
        ScrapRater,
        analyse_phases,
    )
else:

    def __getattr__(name: str) -> object:
        """Loaded on first use, so that the command line starts quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("ferrosight.library"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
