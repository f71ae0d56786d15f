"""Training examples from a plant's own labelled pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from ferrosight.arrays import Array
from ferrosight.imaging.luminance import rescale, to_grey
from ferrosight.inference.masks import as_rgb
from ferrosight.pellets import second_look as look
from ferrosight.pellets.outlines import RAY_DIRECTIONS
from ferrosight.pellets.outlines import Outlines as Found
from ferrosight.pellets.star import network_input
from ferrosight.simulation.chance import Rng, log_uniform, sometimes
from torch import nn

from ferrosight_export.masks.samples import Augmentation, relit
from ferrosight_export.pellets import samples, second_look
from ferrosight_export.pellets.drawn import Drawn
from ferrosight_export.pellets.samples import CROP_PX, CROP_SIDE_PX, Crop, Sample
from ferrosight_export.pellets.targets import Outlines, make_targets

# The paper's blur, hue and saturation, and its hard changes of brightness.
_AUGMENTATION = Augmentation(gain=0.33, tint=0.08, noise=6, blur_share=0.3, shadow_share=0.15)
_MOST_ZOOM, _MOST_TURN_RAYS = 1.3, 3
_ROUGH_RADII, _SEEN_SHARE = 1.5, 0.8
_WHOLE_FROM = 0.9  # visible share
_LEAST_SHOWN_AREA = 0.35  # of a typical drawn pellet's; a smaller part may be found, but need not be
_VIEW_MM = 400  # of one picture's examples for the second look


@dataclass(frozen=True)
class Lesson:
    drawn: Drawn
    mm_per_px: float
    whole: Outlines  # parallel to the drawn pellets, in the picture's pixels

    @classmethod
    def of(cls, drawn: Drawn, mm_per_px: float, found: Found) -> Lesson:
        """A drawing gives the size only of a pellet that shows whole. A half-hidden one keeps the outline that the
        bundled model `found` for it or, if there is none, teaches only that a pellet is there."""
        shown, partner = drawn.shown, drawn.partners(found, _ROUGH_RADII)
        find = np.full(len(shown), len(found))
        find[partner[partner >= 0]] = np.flatnonzero(partner >= 0)
        visible = np.r_[found.visible, np.nan][find]
        is_whole = ~drawn.is_cut & (drawn.is_free | (drawn.is_round & ~(visible < _WHOLE_FROM)))
        is_kept = ~is_whole & (find < len(found))
        if (find < len(found)).sum() >= _SEEN_SHARE * len(shown):
            # The model sees these pellets, and places them better than a hand, which picks one end of a smear.
            is_moved, placed_px = is_whole & (find < len(found)), shown.centre_px.copy()
            placed_px[is_moved] = found.centre_px[find[is_moved]]
            drawn = replace(drawn, shown=(shown := replace(shown, centre_px=placed_px)))
        centre_px, rays_px, area_px = shown.centre_px.copy(), shown.rays_px.copy(), np.pi * shown.radius_px**2
        centre_px[is_kept], rays_px[is_kept] = found.centre_px[find[is_kept]], found.rays_px[find[is_kept]]
        is_large = area_px >= _LEAST_SHOWN_AREA * (np.median(area_px) if len(area_px) else 0)
        visible = np.where(is_kept, visible, np.where(is_whole | is_large, 1, 0.2))
        whole = Outlines(
            centre_px,
            rays_px,
            shown.centre_px,
            area_px,
            visible,
            np.nan * area_px,
            shown.pellet_class,
            is_whole | is_kept,
        )
        return cls(drawn, mm_per_px, whole)


def first_look_sample(lessons: Sequence[Lesson], rng: Rng) -> Sample:
    lesson = lessons[int(rng.integers(len(lessons)))]
    drawn, whole = lesson.drawn, lesson.whole
    zoom = (
        lesson.mm_per_px
        * samples.OVERSAMPLING
        / samples.WORKING_MM_PER_PX
        * log_uniform(rng, 1 / _MOST_ZOOM, _MOST_ZOOM)
    )
    turn = int(rng.integers(-_MOST_TURN_RAYS, _MOST_TURN_RAYS + 1))
    side_px = round(CROP_SIDE_PX / zoom)
    cosine, sine = zoom * RAY_DIRECTIONS[turn]
    linear = np.array([[cosine, -sine], [sine, cosine]])
    shift_px = (CROP_SIDE_PX - 1) / 2 - linear @ (_corner(drawn, side_px, rng) + (side_px - 1) / 2)
    smooth = cv2.GaussianBlur(drawn.picture, (0, 0), 0.4 / zoom) if zoom < 0.6 else drawn.picture  # or it would alias

    def zoomed(image: Array, flags: int, border: int) -> Array:
        return cv2.warpAffine(image, np.c_[linear, shift_px], (CROP_SIDE_PX,) * 2, flags=flags, borderMode=border)

    def place(points_px: Array) -> Array:
        return np.asarray(points_px @ linear.T + shift_px)

    crop = Crop(rng, CROP_SIDE_PX, sometimes(rng, second_look.UPRIGHT_SHARE))
    grey = to_grey(
        relit(as_rgb(crop.view(zoomed(smooth, cv2.INTER_CUBIC, cv2.BORDER_REFLECT_101))), _AUGMENTATION, rng)
    )
    floor, covered, single = (
        crop.share_of_cells(zoomed(mask.view(np.uint8), cv2.INTER_NEAREST, cv2.BORDER_CONSTANT))
        for mask in (drawn.floor, drawn.covered, drawn.single)
    )
    placed = whole._replace(
        centre_px=place(whole.centre_px),
        rays_px=np.roll(whole.rays_px, turn, axis=1) * zoom,
        patch_centre_px=place(whole.patch_centre_px),
        patch_area_px=whole.patch_area_px * zoom**2,
    )
    targets = make_targets(crop.outlines(placed), CROP_PX, np.array([CROP_PX, CROP_PX]))
    counted = targets.counted * ((floor + single > 0.99) | (single > 0.5))
    cover = np.where(floor + covered > 0.99, [covered, 0 * covered], np.nan).astype(np.float32)
    luminance = network_input(rescale(grey, (CROP_PX, CROP_PX)), samples.LUMINANCE_WINDOW_PX)
    return luminance, cover, targets._replace(counted=counted)


def second_look_examples(lessons: Sequence[Lesson], first_network: nn.Module, rng: Rng) -> Array:
    lesson = lessons[int(rng.integers(len(lessons)))]
    drawn, whole, side_px = lesson.drawn, lesson.whole, round(_VIEW_MM / lesson.mm_per_px)
    left, top = _corner(drawn, side_px, rng).tolist()
    grey = to_grey(relit(as_rgb(drawn.picture[top : top + side_px, left : left + side_px]), _AUGMENTATION, rng))
    mm_per_px = lesson.mm_per_px * log_uniform(rng, 1 / _MOST_ZOOM, _MOST_ZOOM)
    outlines = second_look.candidates(first_network, grey, mm_per_px)
    found = outlines.moved(np.ones(2), (left, top))
    partner = drawn.partners(found)
    real, pellet = partner >= 0, partner[partner >= 0]
    known = np.where(whole.is_known, 1, np.nan)[pellet]
    true_px = np.c_[whole.centre_px, np.sqrt((whole.rays_px**2).mean(axis=1))][pellet] * known[:, None]
    answers = second_look.answers_for(
        found, real, true_px, whole.visible[pellet] * known, whole.solidity[pellet], whole.pellet_class[pellet]
    )
    return np.asarray(np.hstack([look.features(grey, outlines, mm_per_px), answers])[real | drawn.is_judged(found)])


def _corner(drawn: Drawn, side_px: int, rng: Rng) -> Array:
    """Of a square around some labelled pixel, so that a picture with one labelled patch is not wasted."""
    size_px = np.array(drawn.floor.shape[::-1])
    points_px = rng.integers(size_px, size=(200, 2))
    x, y = points_px.T
    point_px = points_px[(drawn.floor[y, x] | drawn.covered[y, x]).argmax()]
    return np.asarray((point_px - rng.integers(side_px, size=2)).clip(0, (size_px - side_px).clip(0)))
