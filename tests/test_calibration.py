import json

import cv2
import numpy as np
import pytest
from ferrosight.errors import InputError
from ferrosight.imaging.board import calibrate_from_board
from ferrosight.imaging.calibration import Calibration
from support.scenes import picture
from support.service import run

SIZE_PX, FOCAL_PX, DISTANCE_MM, SQUARE_MM = (1280, 800), 1500.0, 700.0, 44
MATRIX = np.array([[FOCAL_PX, 0, 639.5], [0, FOCAL_PX, 399.5], [0, 0, 1]])
DISTORTION = np.array([-0.15, 0, 0, 0])


def board_view(tilt_deg):
    """Cast each pixel's ray onto a 10×7 board that lies centred on the bed."""
    rotation = cv2.Rodrigues(np.array([np.radians(tilt_deg), 0, 0]))[0]
    pixels = (np.indices((1600, 2560))[::-1].reshape(2, -1).T - 0.5) / 2
    rays = np.c_[cv2.undistortPoints(pixels[:, None], MATRIX, DISTORTION)[:, 0], np.ones(len(pixels))]
    hits = rays * (DISTANCE_MM * rotation[2, 2] / (rays @ rotation[:, 2]))[:, None]
    squares = np.floor(((hits - (0, 0, DISTANCE_MM)) @ rotation)[:, :2] / SQUARE_MM + (5, 3.5))
    black = ((squares >= 0) & (squares < (10, 7))).all(axis=1) & (squares.sum(axis=1) % 2 == 0)
    fine = np.where(black, 30, 220).astype(np.uint8).reshape(1600, 2560)
    return cv2.GaussianBlur(cv2.resize(fine, SIZE_PX, interpolation=cv2.INTER_AREA), (0, 0), 0.8), rotation


def ball_in_view(centre_mm, diameter_mm):
    """The centre and area-equivalent diameter, in pixels, of a ball's true outline."""
    axis = centre_mm / np.linalg.norm(centre_mm)
    first = np.cross(axis, (0, 1, 0))
    first /= np.linalg.norm(first)
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)[:, None]
    cone = np.tan(np.arcsin(diameter_mm / 2 / np.linalg.norm(centre_mm)))
    rim = axis + cone * (np.cos(angles) * first + np.sin(angles) * np.cross(axis, first))
    outline = cv2.projectPoints(rim, np.zeros(3), np.zeros(3), MATRIX, DISTORTION)[0][:, 0].astype(np.float32)
    return outline.mean(axis=0), 2 * np.sqrt(cv2.contourArea(outline) / np.pi)


@pytest.mark.parametrize(("tilt_deg", "distance_mm"), [(25, None), (3, DISTANCE_MM)])
def test_a_board_gives_true_ball_sizes_all_over_the_picture(tilt_deg, distance_mm):
    view, rotation = board_view(tilt_deg)
    calibration, _ = calibrate_from_board({"board": view}, (9, 6), SQUARE_MM, distance_mm)
    assert calibration.distance_mm == pytest.approx(DISTANCE_MM, rel=0.02)
    for on_bed_mm in [(0, 0, 0), (-240, -140, 0), (240, 150, 0), (0, 150, 0)]:
        centre_px, diameter_px = ball_in_view(rotation @ on_bed_mm + (0, 0, DISTANCE_MM), 12)
        assert diameter_px * calibration.mm_per_px_at(centre_px[None])[0] == pytest.approx(12, rel=0.003)


def test_a_square_view_asks_for_the_distance_and_no_board_is_named():
    with pytest.raises(InputError, match="--distance-mm"):
        calibrate_from_board({"a": board_view(0)[0]}, (9, 6), SQUARE_MM, None)
    with pytest.raises(InputError, match=r"bed\.png: no chessboard"):
        calibrate_from_board({"bed.png": picture()}, (9, 6), SQUARE_MM, None)


def test_the_printed_board_calibrates(tmp_path):
    assert "25 mm" in run("calibrate", "--print-board", tmp_path / "board.png").stdout
    done = run(
        "calibrate", tmp_path / "board.png", "--square-mm", 25, "--distance-mm", 900, "--out", tmp_path / "c.json"
    )
    assert "10 mm more bed height reads 1.1% large" in done.stdout
    assert Calibration.load(tmp_path / "c.json").mm_per_px == pytest.approx(25.4 / 200, rel=0.002)


def test_two_points_hold_for_one_resolution_only(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), picture())
    cv2.imwrite(str(tmp_path / "b.png"), cv2.resize(picture(), (800, 500)))
    calibrate = ("calibrate", "a.png", "--points", "10,20 310,420", "--length-mm", 200, "--out", "c.json")
    assert "outside the picture" in run(*calibrate, cwd=tmp_path).stderr
    calibrate = ("calibrate", "a.png", "--points", "10,20 410,320", *calibrate[4:])
    assert "0.40000 mm/px" in run(*calibrate, cwd=tmp_path).stdout
    assert "exists" in run(*calibrate, cwd=tmp_path).stderr
    lines = run("measure", "a.png", "b.png", "--calibration", "c.json", "--json", cwd=tmp_path).stdout.splitlines()
    assert [json.loads(line)["reason"] for line in lines] == [None, "wrong_resolution"]
