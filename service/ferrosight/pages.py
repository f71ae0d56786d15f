"""HTML reports: one printable file each, in which users' text stays text."""

import base64
from functools import cache

import cv2
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from ferrosight.arrays import Array
from ferrosight.imaging.pictures import encode_jpeg


@cache
def _environment(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("ferrosight")])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def render(package: str, template: str, **values: object) -> str:
    """From the package's `templates` folder. A template may extend `report.html`."""
    return _environment(package).get_template(template).render(values)


def data_url(picture: Array, most_width_px: int = 1280) -> str:
    if (zoom := most_width_px / picture.shape[1]) < 1:
        size_px = (most_width_px, max(1, round(zoom * picture.shape[0])))
        picture = cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA)
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(picture)).decode()}"
