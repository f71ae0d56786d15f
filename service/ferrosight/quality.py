"""How far a number can be trusted, and why."""

from enum import StrEnum


class Quality(StrEnum):
    GOOD = "good"
    UNCERTAIN = "uncertain"
    BAD = "bad"


class Reason(StrEnum):
    """Why quality is not good. The value is a stable code for programs; `advice` is for people."""

    quality: Quality
    advice: str

    def __new__(cls, code: str, quality: Quality = Quality.BAD, advice: str = "") -> Reason:
        reason = str.__new__(cls, code)
        reason._value_, reason.quality, reason.advice = code, quality, advice
        return reason

    # Of one picture.
    BLACK = "black", Quality.BAD, "The picture is black. Check the lamp and the lens cover."
    WHITE = "white", Quality.BAD, "The picture is white. Shorten the exposure."
    EMPTY = "empty", Quality.BAD, "No pellets are in view. If there are some, check the scale."
    NOT_PELLETS = "not_pellets", Quality.BAD, "What is in view does not look like pellets at this scale."
    WRONG_SCALE = "wrong_scale", Quality.BAD, "Pellets cannot be right at this scale. Check the calibration."
    NO_SCALE = "no_scale", Quality.BAD, "There is no scale. Set mm_per_px or a calibration."
    WRONG_RESOLUTION = (
        "wrong_resolution",
        Quality.BAD,
        "The scale or region is for another resolution. Calibrate again.",
    )
    DARK = "dark", Quality.UNCERTAIN, "The picture is dark. Check the lamp and the exposure."
    GLARE = "glare", Quality.UNCERTAIN, "Pellets are burnt out. Shorten the exposure or move the lamp."
    STEAM = "steam", Quality.UNCERTAIN, "The picture is veiled by steam, dust or a dirty window."
    BLURRED = "blurred", Quality.UNCERTAIN, "The picture is blurred. Focus, or shorten the exposure."
    ODD_SIZE = "odd_size", Quality.UNCERTAIN, "D50 is far from any usual pellet size. Check the scale."
    UNCLEAR = "unclear", Quality.UNCERTAIN, "Outlines are hard to make out. Check noise, compression and light."

    # Of a station.
    STARTING = "starting", Quality.BAD, "There is no result yet."
    FEW_PELLETS = "few_pellets", Quality.UNCERTAIN, "The window holds fewer different pellets than min_pellets."
    NOT_MOVING = "not_moving", Quality.BAD, "The material is not moving, or the camera repeats one picture."
    CAMERA_MOVED = "camera_moved", Quality.UNCERTAIN, "The scenery has shifted. Check the camera, and calibrate again."
    CAMERA_LATE = "camera_late", Quality.UNCERTAIN, "No new picture has been measured. These are the last values."
    CAMERA_LOST = "camera_lost", Quality.BAD, "No new picture has been measured for longer than the hold time."
    DEVICE_FAILED = (
        "device_failed",
        Quality.BAD,
        "The GPU has failed. Check it with nvidia-smi, and restart the service.",
    )
    NOT_RECORDING = "not_recording", Quality.BAD, "The last layer could not be rated or stored."


def quality_of(reason: Reason | None) -> Quality:
    return reason.quality if reason else Quality.GOOD
