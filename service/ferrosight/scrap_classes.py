"""The classes of the WaveSegNet paper and what else a yard camera sees, shared by rating code and the simulator."""

from enum import IntEnum


class ScrapClass(IntEnum):
    BACKGROUND = 0  # the wagon's walls and all outside them, scrap on the ground too
    FLOOR = 1  # of the wagon
    MAGNET = 2  # with its chains and what hangs from it
    THIN = 3  # under 3 mm
    MEDIUM = 4  # 3 to 6 mm
    THICK = 5  # over 6 mm
    PAINTED = 6
    GALVANISED = 7
    GREASY = 8
    INCLUSION = 9  # stone, rubber, plastic, wood
    BAR_SHORT = 10  # 0.7 to 1.2 m
    BAR_MEDIUM = 11  # 1.2 to 2 m
    BAR_LONG = 12  # over 2 m
    AIRTIGHT = 13  # a sealed container
    OVERWEIGHT = 14  # one piece of over 700 kg
    CAST_IRON = 15
    SCATTERED = 16  # turnings, filings and rust
    UNGRADED = 17  # too corroded or soiled to grade


CLASS_NAMES = tuple(member.name.lower() for member in ScrapClass)
BACKGROUND, FLOOR, MAGNET = NOT_CARGO = CLASS_NAMES[: ScrapClass.THIN]
SEALED, OVER_LENGTH = CLASS_NAMES[ScrapClass.AIRTIGHT], CLASS_NAMES[ScrapClass.BAR_LONG]
