"""The pellets that someone has drawn. People draw what they see, so an outline may be only part of its pellet."""

from dataclasses import dataclass

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.inference.masks import BACKGROUND
from ferrosight.pellet_classes import CLASS_NAMES, PelletClass
from ferrosight.pellets.outlines import RAY_DIRECTIONS, Outlines
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from ferrosight_export.labels.canvas import Canvas
from ferrosight_export.labels.mask_formats import OBJECT

NO_CLASS = -1
CLASS_OF = {name: CLASS_NAMES.index(name) for name in CLASS_NAMES} | {
    "good": PelletClass.NICE,
    "pellet": NO_CLASS,
    OBJECT: NO_CLASS,
}
FLOORS = (BACKGROUND, "floor", "belt")
KNOWN_NAMES = {*CLASS_OF, *FLOORS}
_LEAST_AREA_PX = 12
# A blob of a binary mask is one pellet if it is this round and fills its ellipse this well. Others may be clumps.
_ROUND_AXES, _ROUND_FILL = 0.75, 0.96
_GAP_RADII, _FREE_SHARE = 0.25, 0.9  # a pellet with this much floor this near around it lies free
_MOST_SIZE_FACTOR = 1.6  # between a drawn pellet and its find: outlines are often rough


@dataclass(frozen=True)
class Drawn:
    picture: Array
    shown: Outlines  # of the parts that show
    is_round: Array
    is_free: Array  # nothing touches it, so it is whole
    is_cut: Array  # by the picture's border
    pellet_at: Array  # each pixel's pellet, counted from 1
    single: Array  # pixels of the drawn pellets that are not cut
    floor: Array  # pixels that are known to be no pellet
    covered: Array  # and to be some pellet, in a clump too

    def partners(self, found: Outlines, most_radii: float = 1) -> Array:
        """For each outline the index of its drawn pellet, or -1, by the part of it that should show."""
        apart_px = np.linalg.norm(found.centre_px[:, None] - self.shown.centre_px, axis=2)
        unlike = np.abs(np.log((found.radius_px * np.sqrt(found.visible.clip(0.2)))[:, None] / self.shown.radius_px))
        reach = apart_px / np.maximum(self.shown.radius_px, (found.radius_px * (found.visible < 0.9))[:, None])
        fit = np.where((reach <= most_radii) & (unlike <= np.log(_MOST_SIZE_FACTOR)), 3 - reach - unlike, 0)
        partner, (rows, columns) = np.full(len(found), -1), linear_sum_assignment(fit, maximize=True)
        partner[rows] = np.where(fit[rows, columns] > 0, columns, -1)
        return partner

    def is_judged(self, found: Outlines) -> Array:
        """Whether a find with no partner is wrong. On an unlabelled area, a clump or a cut pellet nobody can tell."""
        around_px = (
            found.centre_px[:, None] + 0.4 * found.radius_px[:, None, None] * np.r_[RAY_DIRECTIONS[::4], [[0, 0]]]
        )
        x, y = np.moveaxis(np.rint(around_px).clip(0, np.subtract(self.floor.shape[::-1], 1)).astype(int), 2, 0)
        return np.asarray((self.floor[y, x] | self.single[y, x]).all(axis=1))


def read_drawn(picture: Array, canvas: Canvas) -> Drawn:
    class_at = np.array([*(CLASS_OF.get(name, -2) for name in canvas.names), -2, -2], np.int8)[canvas.classes]
    covered, floor = class_at >= NO_CLASS, np.any([canvas.where(name) for name in FLOORS], axis=0)
    blobs, apart = ndimage.label(covered & (canvas.instances == 0))[0], int(canvas.instances.max())
    objects = np.where(blobs > 0, blobs + apart, canvas.instances * covered)
    pellet_at, rows = np.zeros(objects.shape, np.int32), []
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        if box is None:
            continue
        pad = 2 + round(_GAP_RADII * (box[0].stop - box[0].start))
        window = tuple(slice(max(0, part.start - pad), part.stop + pad) for part in box)
        own = objects[window] == number
        points_px = np.argwhere(own)[:, ::-1]
        if len(points_px) < _LEAST_AREA_PX:
            continue
        narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(points_px.T)).clip(1e-6))
        is_round = narrow > _ROUND_AXES * wide and len(points_px) > _ROUND_FILL * 4 * np.pi * narrow * wide
        if number > apart and not is_round:
            continue
        centre_px, radius_px = points_px.mean(axis=0), np.sqrt(len(points_px) / np.pi)
        gap_px = cv2.distanceTransform((~own).astype(np.uint8), cv2.DIST_L2, 3)
        ring = floor[window][(gap_px > 0) & (gap_px <= 1.5 + _GAP_RADII * radius_px)]
        is_cut = any(part.start == 0 or part.stop == side for part, side in zip(box, objects.shape, strict=True))
        rays_px, corner_px = _rays(own, centre_px, radius_px), (window[1].start, window[0].start)
        rows.append(
            (
                centre_px + corner_px,
                rays_px,
                class_at[window][own][0],
                is_round,
                ring.sum() > _FREE_SHARE * len(ring),
                is_cut,
            )
        )
        pellet_at[window][own] = len(rows)
    centres, rays, classes, *flags = ([row[column] for row in rows] for column in range(6))
    ones = np.ones(len(rows))
    shown = Outlines(
        np.array(centres).reshape(-1, 2),
        np.array(rays).reshape(-1, len(RAY_DIRECTIONS)),
        np.array(classes, int),
        ones,
        ones,
        ones,
        0 * ones,
    )
    round_, free, cut = (np.array(flag, bool) for flag in flags)
    border_px = round(float(np.median(shown.radius_px))) if rows else 1
    floor[:border_px] = floor[-border_px:] = floor[:, :border_px] = floor[:, -border_px:] = (
        False  # people skip cut pellets
    )
    return Drawn(picture, shown, round_, free, cut, pellet_at, np.r_[False, ~cut][pellet_at], floor, covered)


def _rays(own: Array, centre_px: Array, radius_px: float) -> Array:
    """Scaled so that they enclose the region's own area."""
    steps_px = np.arange(0.25, max(own.shape), 0.5)
    x, y = np.moveaxis(centre_px + steps_px[:, None, None] * RAY_DIRECTIONS, 2, 0).astype(np.float32)
    rays_px = 0.5 + cv2.remap(own.astype(np.float32), x, y, cv2.INTER_LINEAR).sum(axis=0) / 2
    return np.asarray(rays_px * radius_px / np.sqrt((rays_px**2).mean()))
