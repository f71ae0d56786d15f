"""A chessboard to print."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

_A4_MM, _MARGIN_MM, _MM_PER_INCH = (297, 210), 17, 25.4


def write_board(path: Path, corners: tuple[int, int]) -> int:
    """Returns the side of a square on A4, in mm."""
    columns, rows = max(corners) + 1, min(corners) + 1
    side_mm = min((_A4_MM[0] - 2 * _MARGIN_MM) // columns, (_A4_MM[1] - 2 * _MARGIN_MM) // rows)
    left_mm, bottom_mm = (_A4_MM[0] - columns * side_mm) / 2, (_A4_MM[1] - rows * side_mm) / 2
    figure = Figure(figsize=(_A4_MM[0] / _MM_PER_INCH, _A4_MM[1] / _MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _A4_MM[0]), ylim=(0, _A4_MM[1]))
    axes.set_axis_off()
    for column in range(columns):
        for row in range(column % 2, rows, 2):
            corner_mm = (left_mm + column * side_mm, bottom_mm + row * side_mm)
            axes.add_patch(Rectangle(corner_mm, side_mm, side_mm, facecolor="black", linewidth=0))
    label = f"--corners {corners[0]}x{corners[1]}.  Printers rescale: measure all {columns} squares, and divide."
    axes.text(left_mm, 7, label, fontsize=8, color="0.4")
    figure.savefig(path, format="png" if path.suffix.lower() == ".png" else "pdf", dpi=200)
    return side_mm
