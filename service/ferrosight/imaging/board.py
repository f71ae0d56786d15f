"""Calibrate a tilted camera and its lens from pictures of a printed chessboard."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.calibration import Calibration, Perspective

_LEAST_TILT_DEG = 12  # seen more squarely, a board looks the same from near with a short lens as from afar
_WORST_FIT_PX = 1.0
_LEAST_SPAN_FOR_DISTORTION = 0.35  # of the picture's diagonal; a smaller board would be extrapolated wildly
_LEAST_VIEWS_FOR_AXIS = 4


def calibrate_from_board(
    views: Mapping[str, Array], corners: tuple[int, int], square_mm: float, distance_mm: float | None
) -> tuple[Calibration, float]:
    """The calibration, and how closely it reproduces the corners, in pixels.

    `views` are grey pictures by name. In the first, the board lies on the bed; others only teach the lens.
    """
    if len({view.shape for view in views.values()}) > 1:
        raise InputError("the pictures of the board differ in resolution")
    height, width = next(iter(views.values())).shape
    seen_px = [_find_corners(name, view, corners) for name, view in views.items()]
    board_mm = np.zeros((len(seen_px[0]), 3), np.float32)
    board_mm[:, :2] = np.mgrid[: corners[0], : corners[1]].T.reshape(-1, 2) * square_mm
    middle_px = np.array([width - 1, height - 1]) / 2

    flags = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3
    if len(views) < _LEAST_VIEWS_FOR_AXIS:
        flags |= cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_K2
    if np.linalg.norm(np.ptp(np.concatenate(seen_px), axis=0)) < _LEAST_SPAN_FOR_DISTORTION * math.hypot(width, height):
        flags |= cv2.CALIB_FIX_K1 | cv2.CALIB_FIX_K2

    def fit(focal_px: float, more_flags: int) -> tuple[Perspective, float, float]:
        guess = np.array([[focal_px, 0, middle_px[0]], [0, focal_px, middle_px[1]], [0, 0, 1]])
        error_px, matrix, distortion, turns, shifts = cv2.calibrateCamera(
            [board_mm] * len(seen_px), seen_px, (width, height), guess, np.zeros(5), flags=flags | more_flags
        )
        normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
        normals *= np.sign(normals[:, 2:])
        perspective = Perspective(
            focal_px=matrix[0, 0],
            axis_px=matrix[:2, 2].tolist(),
            distortion=distortion.ravel()[:2].tolist(),
            bed_normal=normals[0].tolist(),
            bed_distance_mm=abs(float(normals[0] @ shifts[0].ravel())),
        )
        return perspective, error_px, math.degrees(math.acos(min(1, normals[:, 2].min())))

    def range_mm(perspective: Perspective) -> float:
        return perspective.bed_distance_mm / perspective.bed_normal[2]

    perspective, error_px, tilt_deg = fit(1.5 * width, cv2.CALIB_FIX_FOCAL_LENGTH)
    if tilt_deg >= _LEAST_TILT_DEG:
        perspective, error_px, _ = fit(perspective.focal_px, 0)
    elif distance_mm:
        for _ in range(3):
            focal_px = perspective.focal_px * distance_mm / range_mm(perspective)
            perspective, error_px, _ = fit(focal_px, cv2.CALIB_FIX_FOCAL_LENGTH)
    else:
        raise InputError("a board seen squarely does not show its distance: give --distance-mm, or add tilted views")
    if error_px > _WORST_FIT_PX:
        raise InputError(f"no camera fits the board to within {error_px:.1f} px: glue it to something flat")
    mm_per_px = float(perspective.mm_per_px_at(middle_px[None])[0])
    calibration = Calibration(
        mm_per_px=mm_per_px, size_px=(width, height), distance_mm=range_mm(perspective), perspective=perspective
    )
    return calibration, error_px


def _find_corners(name: str, grey: Array, corners: tuple[int, int]) -> Array:
    flags = cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_ACCURACY | cv2.CALIB_CB_NORMALIZE_IMAGE
    found, corners_px = cv2.findChessboardCornersSB(grey, corners, flags=flags)
    if not found:
        raise InputError(f"{name}: no chessboard with {corners[0]}×{corners[1]} inner corners is in full view")
    return corners_px.reshape(-1, 2)
