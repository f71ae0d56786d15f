"""`ferrosight calibrate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferrosight.cli.console import points_in, positive
from ferrosight.errors import InputError

if TYPE_CHECKING:
    from ferrosight.arrays import Array
    from ferrosight.imaging.calibration import Calibration

_RISE_MM, _EXAMPLE_DISTANCE_MM = 10, 1000


def calibrate(
    pictures: Annotated[list[Path] | None, typer.Argument(metavar="PICTURE...", help="From the camera.")] = None,
    points: Annotated[str | None, typer.Option(help="Both ends of a known length, in pixels: 'X,Y X,Y'.")] = None,
    length_mm: Annotated[float | None, typer.Option(callback=positive, help="That length.")] = None,
    square_mm: Annotated[float | None, typer.Option(callback=positive, help="Side of a chessboard's squares.")] = None,
    corners: Annotated[str, typer.Option(help="Inner corners of the chessboard.")] = "9x6",
    distance_mm: Annotated[float | None, typer.Option(callback=positive, help="From the lens to the bed.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the calibration to this new .json file.")] = None,
    print_board: Annotated[Path | None, typer.Option(help="Only write a chessboard to print, as this PDF.")] = None,
) -> None:
    """Find the scale, from two points and a length or from a printed board at the level of the bed's surface.

    A board also measures a tilt and the lens's distortion. It lies on the bed in the first picture; further
    pictures of it, held at other angles, improve the lens's figures.
    """
    if not (shape := re.fullmatch(r"([3-9]|[1-4]\d) ?[x×, ] ?([3-9]|[1-4]\d)", corners.lower())):
        raise InputError("--corners takes the inner corners along both sides, each from 3 to 49, such as 9x6")
    inner_corners = (int(shape[1]), int(shape[2]))
    if print_board:
        from ferrosight.imaging.board_sheet import write_board

        side_mm = write_board(print_board, inner_corners)
        print(
            f"Wrote {print_board}. Print it on A4 or larger, glue it flat, and measure a square ({side_mm} mm on A4)."
        )
        return
    if out and out.exists():
        raise InputError(f"{out}: it exists, and a station may depend on it; choose a new name")
    if distance_mm and distance_mm < 10 * _RISE_MM:
        raise InputError(f"--distance-mm is in millimetres, and {distance_mm:g} is too near for any camera")

    import numpy as np

    from ferrosight.imaging.board import calibrate_from_board
    from ferrosight.imaging.calibration import Calibration

    if pictures and len(pictures) == 1 and points and length_mm and not square_mm:
        if len(ends_px := points_in(points, "--points")) != 2:
            raise InputError("--points takes two points, such as '210,1130 1400,1118'")
        height, width = _grey(pictures[0]).shape
        calibration = Calibration.from_two_points(np.array(ends_px), length_mm, (width, height), distance_mm)
        print(f"One pixel's error in a point is {100 * calibration.mm_per_px / length_mm:.2f}% in every size.")
    elif pictures and square_mm and not points and not length_mm:
        views = {str(path): _grey(path) for path in pictures}
        calibration, error_px = calibrate_from_board(views, inner_corners, square_mm, distance_mm)
        print(f"The board fits to {error_px:.2f} px.")
        if calibration.perspective and not any(calibration.perspective.distortion):
            print("It covers too little of the picture to show the lens's distortion: add views near the corners.")
    else:
        raise InputError("give one picture with --points and --length-mm, or pictures of a board with --square-mm")
    _describe(calibration)
    if out:
        out.write_text(calibration.model_dump_json(indent=2, exclude_none=True) + "\n")
        print(f'Wrote {out}. Use it with --calibration, or as calibration = "{out.name}" in a station.')
    else:
        print("Nothing was saved: add --out FILE.json.")


def _grey(path: Path) -> Array:
    from ferrosight.imaging.luminance import to_grey
    from ferrosight.imaging.pictures import read_picture

    try:
        return to_grey(read_picture(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _describe(calibration: Calibration) -> None:
    import numpy as np

    from ferrosight.imaging.calibration import bed_height_error_pct
    from ferrosight.pellets.picture_quality import COARSEST_MM_PER_PX

    assert calibration.size_px is not None
    width, height = calibration.size_px
    print(f"Scale: {calibration.mm_per_px:.5f} mm/px, for {width}×{height} pixels only.")
    if calibration.perspective:
        scales = calibration.mm_per_px_at(np.mgrid[0:width:5j, 0:height:5j].reshape(2, -1).T)
        tilt_deg = np.degrees(np.arccos(min(1, calibration.perspective.bed_normal[2])))
        print(f"The camera is tilted by {tilt_deg:.1f}°; the scale runs from {scales.min():.4f} to {scales.max():.4f}.")
    distance_mm = calibration.distance_mm or _EXAMPLE_DISTANCE_MM
    cost = f"{_RISE_MM} mm more bed height reads {bed_height_error_pct(distance_mm, _RISE_MM):.1f}% large"
    print(
        f"At {distance_mm:.0f} mm from the lens, {cost}."
        + " Give --distance-mm for yours." * (not calibration.distance_mm)
    )
    if calibration.mm_per_px > COARSEST_MM_PER_PX:
        print(f"This is too coarse to measure pellets, which takes {COARSEST_MM_PER_PX} mm/px or finer.")
