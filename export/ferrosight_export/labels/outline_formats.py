"""LabelMe, COCO and YOLO: files that list shapes."""

import base64
import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.errors import InputError
from ferrosight.imaging.pictures import decode_picture
from pycocotools import mask as coco_masks

from ferrosight_export.labels.canvas import Canvas, Pixels, clean_name

MODEL_LABELLED_FLAG, COMPLETE_FLAG = "model-labelled", "complete"
_LINE_WIDTH_PX, _POINT_RADIUS_PX = 10, 5  # as LabelMe's own export draws them


class WrongSize(InputError):
    def __init__(self, labels: tuple[int, ...], picture: tuple[int, ...]) -> None:
        turned = "; the picture may have an EXIF rotation that they lack" * (labels[:2] == picture[1::-1])
        super().__init__(f"wrong size: labels {labels[1]}×{labels[0]}, picture {picture[1]}×{picture[0]}{turned}")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"not valid JSON ({error})") from error


def _canvas(shape: tuple[int, ...], height: int | None, width: int | None) -> Canvas:
    if height and width and (int(height), int(width)) != shape[:2]:
        raise WrongSize((height, width), shape)
    return Canvas(shape)


def embedded_picture(path: Path) -> Array:
    return decode_picture(base64.b64decode(read_json(path)["imageData"]))


def read_labelme(path: Path, shape: tuple[int, ...]) -> Canvas:
    """Shapes of one label and group are one object."""
    content = read_json(path)
    canvas = _canvas(shape, content.get("imageHeight"), content.get("imageWidth"))
    flags = {clean_name(flag) for flag, is_set in (content.get("flags") or {}).items() if is_set}
    canvas.is_model_labelled, canvas.is_complete = MODEL_LABELLED_FLAG in flags, COMPLETE_FLAG in flags
    groups: dict[object, int] = defaultdict(canvas.new_instance)
    for number, drawn in enumerate(content["shapes"]):
        key = number if drawn.get("group_id") is None else (clean_name(drawn["label"]), drawn["group_id"])
        canvas.paint(_labelme_pixels(canvas, drawn), drawn["label"], groups[key])
    return canvas


def _labelme_pixels(canvas: Canvas, drawn: dict[str, Any]) -> Pixels:
    points_px = np.array(drawn["points"], float).reshape(-1, 2)
    kind = drawn.get("shape_type") or "polygon"
    if kind in ("polygon", "oriented_rectangle", "rotation"):
        return canvas.polygon(points_px)
    if kind == "rectangle":
        return canvas.box(points_px)
    if kind == "circle":
        return canvas.disc(points_px[0], float(np.hypot(*(points_px[1] - points_px[0]))))
    covered: Array = np.zeros(canvas.classes.shape, np.uint8)
    if kind in ("point", "points"):
        for point_px in points_px:
            covered[canvas.disc(point_px, _POINT_RADIUS_PX)] = 1
    elif kind in ("line", "linestrip"):
        cv2.polylines(covered, [points_px.astype(np.int32)], False, (1,), _LINE_WIDTH_PX)
    elif kind == "mask":
        patch = cv2.imdecode(np.frombuffer(base64.b64decode(drawn["mask"]), np.uint8), cv2.IMREAD_GRAYSCALE)
        shift = np.c_[np.eye(2), np.floor(points_px.min(axis=0))]
        covered = cv2.warpAffine(np.asarray(patch), shift, covered.shape[::-1], flags=cv2.INTER_NEAREST)
    else:
        raise InputError(f"unknown shape type {kind!r}")
    rows, columns = np.nonzero(covered)
    return rows, columns


def read_coco(
    image: dict[str, Any], annotations: list[Any], names: Mapping[int, str], shape: tuple[int, ...]
) -> Canvas:
    canvas = _canvas(shape, image.get("height"), image.get("width"))
    for each in annotations:
        if each["category_id"] not in names:
            raise InputError(f"unknown class {each['category_id']}: it is not among the categories")
        outline, name, instance = each.get("segmentation"), names[each["category_id"]], canvas.new_instance()
        if not outline:
            raise InputError("it has a box with no outline; export segmentation, not detection")
        if isinstance(outline, dict):
            if tuple(outline["size"]) != shape[:2]:
                raise WrongSize(tuple(outline["size"]), shape)
            packed = coco_masks.frPyObjects(outline, *shape[:2]) if isinstance(outline["counts"], list) else outline
            rows, columns = np.nonzero(coco_masks.decode(packed))
            # CVAT marks every brushed mask as a crowd, so a crowd is told from one object by its shape, later.
            canvas.paint((rows, columns), name, 0 if each.get("iscrowd") else instance)
        else:
            for corners in outline:
                canvas.paint(canvas.polygon(np.array(corners, float).reshape(-1, 2)), name, instance)
    return canvas


def read_yolo(path: Path, names: Mapping[int, str] | None, shape: tuple[int, ...]) -> Canvas:
    canvas = Canvas(shape)
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if not line.strip():
            continue
        index, *values = map(float, line.split())
        if len(values) < 6:
            raise InputError(f"line {number} is a box, not a polygon; export segmentation, not detection")
        corners = np.array(values[: len(values) // 2 * 2]).reshape(-1, 2)  # a prediction ends with its confidence
        if np.abs(corners - 0.5).max() > 0.6:
            raise InputError(f"line {number}: coordinates must be shares of the picture, from 0 to 1")
        if names and int(index) not in names:
            raise InputError(f"line {number}: unknown class {index:g}")
        name = names[int(index)] if names else int(index)
        canvas.paint(canvas.polygon(corners * shape[1::-1]), name, canvas.new_instance())
    return canvas
