"""The four classes of the star-polygon paper, shared by measuring code and the simulator."""

from enum import IntEnum

# Midway between the 18 and 20 mm sieves, the largest that plants commonly use.
BIG_FROM_MM = 19.0


class PelletClass(IntEnum):
    NICE = 0  # round
    UGLY = 1  # oval, rod-shaped or broken
    BIG = 2  # round, and at least BIG_FROM_MM across
    JOINT = 3  # several pellets stuck together


CLASS_NAMES = tuple(member.name.lower() for member in PelletClass)
