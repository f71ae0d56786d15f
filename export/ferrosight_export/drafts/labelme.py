"""Write regions as a LabelMe file."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ferrosight.arrays import Array
from scipy import ndimage
from skimage.measure import approximate_polygon, find_contours

from ferrosight_export.labels.outline_formats import COMPLETE_FLAG, MODEL_LABELLED_FLAG

_TOLERANCE_PX = 0.4


def write_draft(path: Path, picture_name: str, regions: Array, names: Sequence[str], made_by: str) -> None:
    """`regions` numbers them from 1. One that lies inside another is listed after it, and so covers it."""
    shapes = []
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        if box:
            filled = ndimage.binary_fill_holes(regions[box] == number)
            # Between the pixels, so that the polygon has the region's area.
            outline = max(find_contours(np.pad(filled, 1).astype(float), 0.5), key=len)
            corners_px = approximate_polygon(outline, _TOLERANCE_PX)[:-1, ::-1] + (
                box[1].start - 0.5,
                box[0].start - 0.5,
            )
            shape = {
                "label": names[number - 1],
                "points": corners_px.tolist(),
                "group_id": None,
                "shape_type": "polygon",
            }
            shapes += [(int(filled.sum()), shape | {"description": f"model-labelled by {made_by}", "flags": {}})] * (
                len(corners_px) > 2
            )
    content = {
        "version": "5.0.0",
        "flags": {MODEL_LABELLED_FLAG: True, COMPLETE_FLAG: False},
        "shapes": [shape for _, shape in sorted(shapes, key=lambda each: -each[0])],
        "imagePath": picture_name,
        "imageData": None,
        "imageHeight": regions.shape[0],
        "imageWidth": regions.shape[1],
    }
    with path.open("x", encoding="utf-8") as file:
        json.dump(content, file)
