"""Painted scrap, and real ONNX models that read its paint, so that tests know each share exactly."""

import cv2
import numpy as np
from ferrosight.inference.card import METADATA_KEY, GradesCard, ScrapCard
from ferrosight.inference.looks import learn_looks, signature

from support.onnx_bytes import _field, with_metadata

PAINTS = {
    "background": (60, 60, 60),
    "thin": (60, 60, 190),
    "thick": (190, 60, 60),
    "inclusion": (60, 190, 60),
    "airtight": (190, 190, 60),
    "bar_long": (190, 60, 190),
}
GRADE_PAINTS = {"E3": PAINTS["thick"], "E1": PAINTS["thin"]}
RULES = """
mass_factors = { thin = 1, thick = 4, inclusion = 1, airtight = 1, bar_long = 1 }
grades = [
    { name = "E3", limits = [{ classes = "thick", at_least_pct = 60 }] },
    { name = "E1", limits = [{ classes = ["inclusion"], at_most_pct = 30 }], deduction_pct = 2 },
]
deductions = [{ name = "Steriles", classes = ["inclusion"], above_pct = 1 }]
"""
_FLOAT, _UINT8, _INT, _INTS = 1, 2, 2, 7


def painted(seed=0, patches=(), **shares_pct):
    """400 × 240 pixels in upright bands. A patch is a class and its left, top, right and bottom."""
    picture, left = np.full((240, 400, 3), PAINTS["background"]), 0
    for name, share in shares_pct.items():
        picture[:, left : (left := left + round(4 * share))] = PAINTS[name]
    for name, (left, top, right, bottom) in patches:
        picture[top:bottom, left:right] = PAINTS[name]
    return (picture + np.random.default_rng(seed).integers(-25, 26, (240, 400, 1))).astype(np.uint8)


def mask_model(path, classes=tuple(PAINTS), limit=1e6, **card):
    looks = learn_looks(np.stack([signature(painted(seed, thick=100)) for seed in range(2)]))
    looks = looks.model_copy(update={"limit": limit})
    nodes = [_node("Transpose", ["scores"], "logits", perm=[0, 3, 1, 2])]
    card = ScrapCard(classes=classes, network="paint", trained_on="paint", looks=looks, **card)
    return _write(path, card, [PAINTS[name] for name in classes], nodes, ["logits"])


def grades_model(path):
    """It is unsure of a picture with much of both paints."""
    nodes = [
        _node("ReduceMean", ["scores"], "mean", axes=[0, 1, 2], keepdims=0),
        _node("Softmax", ["mean"], "chances"),
        _node("ReduceMax", ["chances"], "likeness", keepdims=0),
    ]
    limits = {"side_px": 32, "least_confidence": 0.8, "least_likeness": 0}
    card = GradesCard(classes=tuple(GRADE_PAINTS), network="paint", trained_on="paint", **limits)
    return _write(path, card, list(GRADE_PAINTS.values()), nodes, ["chances", "likeness"])


def jpeg(picture):
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes()


def png(picture):
    return cv2.imencode(".png", picture[..., ::-1] if picture.ndim == 3 else picture)[1].tobytes()


def _write(path, card, paints, nodes, outputs):
    """`scores` is highest for the nearest paint."""
    paints = np.array(paints, np.float32) / 100
    first = [
        _node("Cast", ["picture"], "levels", to=_FLOAT),
        _node("MatMul", ["levels", "weights"], "products"),
        _node("Add", ["products", "biases"], "scores"),
    ]
    graph = b"".join(_field(1, node) for node in first + nodes) + _field(2, b"paint")
    for name, values in (("weights", 2 * paints.T / 100), ("biases", -(paints**2).sum(axis=1))):
        shape = b"".join(_number(1, side) for side in values.shape)
        graph += _field(5, shape + _number(2, _FLOAT) + _field(8, name.encode()) + _field(9, values.tobytes()))
    graph += _field(11, _port("picture", _UINT8)) + b"".join(_field(12, _port(name, _FLOAT)) for name in outputs)
    model = _number(1, 8) + _field(7, graph) + _field(8, _number(2, 13))
    path.write_bytes(with_metadata(model, METADATA_KEY, card.model_dump_json()))
    return path


def _number(field, value):
    return bytes([field << 3, value])


def _port(name, kind):
    return _field(1, name.encode()) + _field(2, _field(1, _number(1, kind)))


def _node(operator, inputs, output, **attributes):
    node = b"".join(_field(1, name.encode()) for name in inputs) + _field(2, output.encode())
    for name, value in attributes.items():
        is_list = isinstance(value, list)
        numbers = b"".join(_number(8, each) for each in value) if is_list else _number(3, value)
        node += _field(5, _field(1, name.encode()) + numbers + bytes([0xA0, 1, _INTS if is_list else _INT]))
    return node + _field(4, operator.encode())
