"""Run a convolutional network over a large picture in bounded memory."""

from collections.abc import Callable

import numpy as np

from ferrosight.arrays import Array


def run_tiled(run: Callable[[Array], Array], image: Array, stride_px: int, tile_px: int, margin_px: int) -> Array:
    """`run` maps rows × columns to channels × rows × columns, `stride_px` times smaller.

    The result equals one run over the whole when the margin covers the receptive field, and tile and margin
    are multiples of the network's coarsest stride.
    """
    if image.size <= (tile_px + 2 * margin_px) ** 2:
        return run(image)

    def piece(top: int, left: int) -> Array:
        above, before = min(top, margin_px), min(left, margin_px)
        maps = run(image[top - above : top + tile_px + margin_px, left - before : left + tile_px + margin_px])
        return maps[:, above // stride_px :, before // stride_px :][:, : tile_px // stride_px, : tile_px // stride_px]

    rows, columns = (range(0, side, tile_px) for side in image.shape)
    return np.block([[piece(top, left) for left in columns] for top in rows])
