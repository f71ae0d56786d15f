"""The label readers. They need the `train` extra."""

import base64
import json

import cv2
import numpy as np
import pytest
from ferrosight.errors import InputError
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.scenes import belt_frame, picture, png, scene

pytestmark = pytest.mark.long

SHAPE, CLASSES = (60, 80), ("background", "nice", "ugly")
BOXES = [("nice", 10, 5, 30, 25), ("ugly", 40, 20, 70, 50), ("nice", 5, 35, 25, 55)]
COLOURS = np.array([(0, 0, 0), (250, 50, 83), (10, 200, 30)], np.uint8)
VOC_COLOURS = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0)], np.uint8)


def photo(seed=0):
    return np.random.default_rng(seed).integers(256, size=SHAPE, dtype=np.uint8)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray | Image.Image):
        (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def truth():
    classes, objects = np.zeros(SHAPE, np.uint8), np.zeros(SHAPE, np.uint8)
    for number, (name, left, top, right, bottom) in enumerate(BOXES, 1):
        classes[top:bottom, left:right], objects[top:bottom, left:right] = CLASSES.index(name), number
    return classes, objects


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def labelme(shapes=None, **more):
    shapes = shapes or [{"label": name, "points": corners(*box), "shape_type": "polygon"} for name, *box in BOXES]
    return {"shapes": shapes, "imagePath": "..\\raw\\a.tif", "imageHeight": 60, "imageWidth": 80} | more


def coco(outline_of):
    return {
        "images": [{"id": 7, "file_name": "images\\a.png", "height": 60, "width": 80}],
        "categories": [{"id": 1, "name": "Nice"}, {"id": 2, "name": "UGLY "}],
        "annotations": [
            {"image_id": 7, "category_id": CLASSES.index(name), "segmentation": outline_of(number, box)}
            for number, (name, *box) in enumerate(BOXES, 1)
        ],
    }


def runs(number, _):
    flat = (truth()[1] == number).ravel(order="F")
    return {"size": SHAPE, "counts": np.diff(np.r_[0, np.flatnonzero(np.diff(flat)) + 1, flat.size]).tolist()}


def packed(number, _):
    from pycocotools import mask

    return {"size": SHAPE, "counts": mask.encode(np.asfortranarray(truth()[1] == number))["counts"].decode()}


def palette(numbers):
    image = Image.fromarray(numbers).convert("P")
    image.putpalette(np.r_[VOC_COLOURS, np.tile([224, 224, 192], (252, 1))].ravel().tolist())
    return image


def yolo():
    lines = ([CLASSES.index(name) - 1, *(np.array(corners(*box)) / (80, 60)).ravel()] for name, *box in BOXES)
    return "\r\n".join(" ".join(map(str, line)) for line in lines) + "\r\n\r\n"


FORMS = {
    "labelme": lambda: {"a.json": labelme()},
    "labelme by its Windows path": lambda: {"notes/other.json": labelme()},
    "coco polygons": lambda: {"annotations/all.json": coco(lambda _, box: [np.ravel(corners(*box)).tolist()])},
    "coco runs": lambda: {"all.json": coco(runs)},
    "coco packed runs": lambda: {"all.json": coco(packed)},
    "voc palette": lambda: {
        "SegmentationClass/a.png": palette(truth()[0]),
        "SegmentationObject/a.png": palette(truth()[1]),
        "class_names.txt": "\ufeff_background_\nnice\nugly\n",
    },
    "voc in its own colours": lambda: {
        "SegmentationClass/a.png": VOC_COLOURS[truth()[0]],
        "SegmentationObject/a.png": VOC_COLOURS[truth()[1]],
        "labels.txt": "__ignore__\n_background_\nnice\nugly",
    },
    "cvat rgb": lambda: {
        "SegmentationClass/A.PNG": COLOURS[truth()[0]],
        "SegmentationObject/A.PNG": truth()[1].astype(np.uint16) * 1000,
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nugly:10,200,30::\nnice:250,50,83::\n",
    },
    "yolo": lambda: {"labels/a.txt": yolo(), "data.yaml": "names:\n  0: nice\n  1: ugly\n"},
}


def read(folder, files, **options):
    from ferrosight_export.labels.collection import read_collection

    for name, content in files.items():
        save(folder / name, content)
    return read_collection(folder, **options)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_classes_and_objects(tmp_path, form):
    from ferrosight_export.labels.collection import Rest, class_map

    collection = read(tmp_path, {"images/a.png": photo()} | FORMS[form](), rest=Rest.BACKGROUND)
    ((_, canvas),), (classes, objects) = [example.read() for example in collection.examples], truth()
    assert (collection.classes, collection.unlabelled) == (CLASSES, [])
    assert (class_map(canvas, CLASSES) == classes).all()
    assert len(np.unique(canvas.instances * 10 + objects)) == len(np.unique(canvas.instances)) == 4
    assert collection.examples[0].objects == {"nice": 2, "ugly": 1}


def test_every_labelme_shape_in_a_file_that_holds_its_picture(tmp_path):
    patch = base64.b64encode(png(np.tri(6, dtype=np.uint8))).decode()
    areas_px = {"circle": np.pi * 100, "rectangle": 50, "line": 280, "linestrip": 280, "point": 78, "mask": 21}
    points = [[[12, 12], [12, 22]], [[40, 10], [30, 5]], [[10, 50], [30, 50]], [[50, 50], [60, 50], [70, 50]]]
    points += [[[60, 10]], [[40, 25], [45, 30]]]
    shapes = [{"label": k, "shape_type": k, "points": p, "mask": patch} for k, p in zip(areas_px, points, strict=True)]
    (example,) = read(tmp_path, {"x.json": labelme(shapes, imageData=base64.b64encode(png(photo())).decode())}).examples
    assert dict(example.pixels) == pytest.approx(areas_px, rel=0.15)
    assert (example.read()[0] == photo()).all()
    assert example.read()[1].where("mask")[30, 40:46].all()


def test_what_is_not_labelled_is_ignored_unless_it_is_said_to_be_background(tmp_path):
    from ferrosight_export.labels.collection import class_map

    void = {"label": "__ignore__", "points": corners(0, 0, 5, 5)}
    files = {f"{name}.png": photo(seed) for seed, name in enumerate("abc")}
    files |= {"a.json": labelme(), "b.json": labelme([*labelme()["shapes"], void], flags={"complete": True})}
    collection = read(tmp_path, files)
    sparse, complete = (class_map(example.read()[1], CLASSES) for example in collection.examples)
    assert ((sparse == 255) == (truth()[0] == 0)).all()
    assert (complete == 255).sum() == 25
    assert f"{tmp_path / 'c.png'}: it has no labels, and is left out" in collection.report()


def test_masks_pair_by_number_and_by_folder(tmp_path):
    from ferrosight_export.labels.collection import read_collection

    files = {f"Originals/pellet_{n}.png": photo(n) for n in (1, 10)}
    files |= {f"PixelLabelData/Label_{n}.png": np.uint8(255) * (truth()[1] == k) for n, k in ((1, 1), (10, 2))}
    assert [e.pixels["object"] for e in read(tmp_path / "one", files, wants_objects=True).examples] == [400, 900]
    for part, number in (("test", 3), ("train", 8)):
        save(tmp_path / "images" / part / "a.jpg", photo())
        save(tmp_path / "masks" / part / "a.png", np.where(truth()[1] == 1, 255, number).astype(np.uint8))
    found = read_collection(tmp_path / "images", tmp_path / "masks").examples
    assert [dict(example.pixels) for example in found] == [{"3": 4400}, {"8": 4400}]


def test_each_wrong_file_is_named(tmp_path):
    files = {f"{name}.png": photo() for name in "abcdef"} | {
        "a.json": labelme(),
        "b.json": labelme(imageHeight=80, imageWidth=60),
        "c.json": labelme([{"label": "nize", "points": corners(1, 1, 9, 9)}]),
        "d.txt": "0 0.5 0.5 0.1 0.1",
        "masks/e.png": np.zeros((30, 40), np.uint8),
    }
    with pytest.raises(InputError) as error:
        read(tmp_path, files, known=set(CLASSES))
    causes = (
        "b.png: wrong size",
        "c.png: unknown class 'nize'",
        "d.png: line 1 is a box",
        "e.png: wrong size",
        "f.png",
    )
    assert [cause in line for cause, line in zip(causes, str(error.value).splitlines(), strict=True)] == [True] * 5


def test_near_duplicates_and_shifted_frames_share_a_side():
    from ferrosight_export.labels.split import scene_groups, thumbnail

    frames = [belt_frame(0), belt_frame(60, seed=1), belt_frame(900), belt_frame(1800), picture(scene(seed=3))]
    groups = scene_groups([thumbnail(f) for f in [*frames, frames[0] // 2]], [None, None, "load", "load", None, None])
    assert groups.tolist() == [0, 0, 1, 1, 2, 0]


@given(st.integers(0, 10**6))
def test_the_split_is_closer_than_chance_and_keeps_every_class_for_training(seed):
    from ferrosight_export.labels import split

    rng = np.random.default_rng(seed)
    shares = np.c_[rng.dirichlet([0.5, 1, 2], 15), np.arange(15) == 4]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(split, "_TRIES", 100)
        held = split.split(
            shares, [split.thumbnail(cv2.resize(photo(n), (96, 96))) for n in range(15)], [None] * 15, 0.2, seed
        )
    assert (held.sum(), held[4]) == (3, False)
    assert split.wasserstein(shares, held) <= np.median(
        [split.wasserstein(shares, rng.permutation(held)) for _ in range(21)]
    )
