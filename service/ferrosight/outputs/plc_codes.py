"""The numbers that PLC programs are written against. They never change: append."""

from typing import NamedTuple

from ferrosight.pellets.alarms import Alarm
from ferrosight.quality import Quality, Reason
from ferrosight.scrap.findings import Flag, Hazard, HazardCheck
from ferrosight.scrap.loads import LoadStatus

# In these two, 0 is the safe meaning: a buffer that was never filled must not read as good.
QUALITIES = (Quality.BAD, Quality.UNCERTAIN, Quality.GOOD)
HAZARD_CHECKS = (HazardCheck.NOT_CHECKED, HazardCheck.PARTLY_CHECKED, HazardCheck.NONE_SEEN, HazardCheck.FOUND)
LOAD_STATES = (LoadStatus.OPEN, LoadStatus.REVIEW, LoadStatus.PROPOSED, LoadStatus.CONFIRMED, LoadStatus.REJECTED)
ALARM_BITS = (Alarm.OVERSIZE_LUMP, Alarm.ON_SIZE_LOW, Alarm.D50_DRIFTING, Alarm.DEFECTS_RISING)
HAZARD_BITS = (Hazard.SEALED_CONTAINER, Hazard.OVER_LENGTH)
FLAG_BITS = (Flag.DRESSED_TOP, Flag.DIFFERS_FROM_DECLARED, Flag.UNRATED_LAYERS, Flag.REUSED_PICTURE, Flag.CAMERA_GAP)

_NORMAL, _FAILURE, _CHECK_FUNCTION, _OFF_SPECIFICATION = range(4)  # NAMUR NE 107, as OPC UA for Devices numbers it


class Codes(NamedTuple):
    number: int
    ne107: int
    opcua_status: str


_POOR_PICTURE = _OFF_SPECIFICATION, "UncertainSensorNotAccurate"
_WRONG_SETUP = _FAILURE, "BadConfigurationError"
_NOTHING_TO_MEASURE = _NORMAL, "BadNoData"
_CODES = {
    None: Codes(0, _NORMAL, "Good"),
    Reason.STARTING: Codes(1, _CHECK_FUNCTION, "BadWaitingForInitialData"),
    Reason.FEW_PELLETS: Codes(2, _NORMAL, "UncertainSubNormal"),
    Reason.EMPTY: Codes(3, *_NOTHING_TO_MEASURE),
    Reason.NOT_MOVING: Codes(4, *_NOTHING_TO_MEASURE),
    Reason.NOT_PELLETS: Codes(5, *_NOTHING_TO_MEASURE),
    Reason.CAMERA_LATE: Codes(10, _FAILURE, "UncertainNoCommunicationLastUsableValue"),
    Reason.CAMERA_LOST: Codes(11, _FAILURE, "BadNoCommunication"),
    Reason.BLACK: Codes(12, _FAILURE, "BadSensorFailure"),
    Reason.WHITE: Codes(13, _FAILURE, "BadSensorFailure"),
    Reason.DEVICE_FAILED: Codes(14, _FAILURE, "BadDeviceFailure"),
    Reason.NOT_RECORDING: Codes(15, _FAILURE, "BadDeviceFailure"),
    Reason.NO_SCALE: Codes(20, *_WRONG_SETUP),
    Reason.WRONG_SCALE: Codes(21, *_WRONG_SETUP),
    Reason.WRONG_RESOLUTION: Codes(22, *_WRONG_SETUP),
    Reason.DARK: Codes(30, *_POOR_PICTURE),
    Reason.GLARE: Codes(31, *_POOR_PICTURE),
    Reason.STEAM: Codes(32, *_POOR_PICTURE),
    Reason.BLURRED: Codes(33, *_POOR_PICTURE),
    Reason.UNCLEAR: Codes(34, *_POOR_PICTURE),
    Reason.ODD_SIZE: Codes(35, *_POOR_PICTURE),
    Reason.CAMERA_MOVED: Codes(36, *_POOR_PICTURE),
}


def of(reason: Reason | None) -> Codes:
    return _CODES[reason]
