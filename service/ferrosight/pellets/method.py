"""The ways to find pellets. A module of its own, so that the command line can name them without loading them."""

from enum import StrEnum


class Method(StrEnum):
    STAR = "star"
    WATERSHED = "watershed"
    HYBRID = "hybrid"
