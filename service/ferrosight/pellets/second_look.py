"""A second, tiny network checks and corrects each outline from the camera's own pixels.

It sees brightness along rays, scaled to the outline. So it sizes a fine as precisely as a lump, and cannot
pull sizes towards the usual one as the first network does.
"""

import math
from dataclasses import replace

import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.pellet_classes import PelletClass
from ferrosight.pellets.maps import RAYS
from ferrosight.pellets.outlines import RAY_DIRECTIONS, Outlines
from ferrosight.pellets.overlap import SLIVER_FROM, overclaimed_px, overlapping_circles

# In ray lengths: dense at the rim, and far enough out to see neighbours and shadows.
RADII = np.array([0.2, 0.42, 0.6, 0.72, 0.81, 0.88, 0.94, 0.99, 1.04, 1.09, 1.15, 1.23, 1.35, 1.55, 1.9], np.float32)
PER_RAY = len(RADII) + 1  # the ray's own length comes last
PROFILE = RAYS * PER_RAY
HINTS = 16  # contrast, and what the first network said of this outline and its neighbours
FEATURES, FIRST_HINT = PROFILE + HINTS, PROFILE + 1

# Columns of the answer.
SHIFT = 0  # x and y, in radii
GROWTH = 2  # log of the factor on the rays
REAL = 3  # logit: this is a pellet, and the outline fits it
VISIBLE = 4
SOLIDITY = 5  # log
DOUBT = 6  # log
CLASS = 7  # a logit for each of SHAPES
SHAPES = np.array([PelletClass.NICE, PelletClass.UGLY, PelletClass.JOINT])
ANSWERS = CLASS + len(SHAPES)

# Where each value of a profile is sampled, in ray lengths. The place of a ray's own length repeats its last sample.
_STEPS_X, _STEPS_Y = (np.outer(axis, np.r_[RADII, RADII[-1]]).astype(np.float32).ravel() for axis in RAY_DIRECTIONS.T)


def features(grey: Array, outlines: Outlines, mm_per_px: float) -> Array:
    """One row for each outline."""
    rows = profiles(grey, outlines, np.arange(len(outlines)))
    rows[:, FIRST_HINT:] = hints(grey.shape, outlines, mm_per_px)
    return rows


def profiles(grey: Array, outlines: Outlines, chosen: Array) -> Array:
    """The chosen outlines' features, but for the columns from FIRST_HINT."""
    rows = np.empty((len(chosen), FEATURES), np.float32)
    # Each pixel with its right neighbour as one 16-bit word, which halves the scattered reads.
    twins: Array = np.ndarray((grey.size - 1,), "<u2", np.ascontiguousarray(grey), strides=(1,))
    rays_px = outlines.rays_px.astype(np.float32, copy=False)
    _profiles(twins, grey.shape, outlines.centre_px, rays_px, outlines.radius_px, chosen, rows)
    return rows


def hints(shape_px: tuple[int, ...], outlines: Outlines, mm_per_px: float) -> Array:
    radius_px = outlines.radius_px
    border_px = np.minimum(outlines.centre_px, np.subtract(shape_px[::-1], 1) - outlines.centre_px).min(axis=1)
    is_joint = outlines.pellet_class == PelletClass.JOINT
    pairs, shared_px = overlapping_circles(outlines.centre_px, radius_px, SLIVER_FROM)
    columns = [
        *_crowding(pairs, shared_px, np.pi * radius_px**2, outlines.visible, outlines.score, is_joint),
        2 - (border_px / radius_px).clip(-1, 2),
        4 * (outlines.score - 0.75),
        4 * (outlines.visible - 0.75),
        10 * np.log(outlines.solidity),
        np.log(outlines.doubt / 0.05),
        np.log(radius_px * mm_per_px / 6),
        np.log(radius_px / 20),
        outlines.pellet_class == PelletClass.UGLY,
        is_joint,
    ]
    return np.transpose(columns)


def corrected(outlines: Outlines, answer: Array) -> Outlines:
    return replace(
        outlines,
        centre_px=outlines.centre_px + answer[:, SHIFT : SHIFT + 2] * outlines.radius_px[:, None],
        rays_px=outlines.rays_px * np.exp(answer[:, GROWTH, None].clip(-1, 1)),
        pellet_class=SHAPES[answer[:, CLASS:].argmax(axis=1)],
        visible=answer[:, VISIBLE].clip(0, 1),
        solidity=np.exp(answer[:, SOLIDITY].clip(-1, 1)),
        score=1 / (1 + np.exp(-answer[:, REAL].clip(-30, 30))),
        doubt=np.exp(answer[:, DOUBT].clip(-10, 0)),
    )


@compiled
def _crowding(pairs: Array, shared_px: Array, area_px: Array, visible: Array, score: Array, is_joint: Array) -> Array:
    """What neighbours claim of each outline, so that the network can tell a repeat from a half-hidden pellet."""
    signs = np.zeros((6, len(area_px)))
    for pair, shared in enumerate(shared_px):
        for one, other in ((pairs[pair, 0], pairs[pair, 1]), (pairs[pair, 1], pairs[pair, 0])):
            covered = shared / area_px[one] * score[other]
            conflict = overclaimed_px(shared, area_px, visible, one, other) * score[other] / area_px[one]
            is_better, is_above = int(score[other] > score[one]), int(visible[other] > visible[one])
            signs[is_better, one] = max(signs[is_better, one], conflict)
            signs[2 + is_above, one] += covered
            signs[4, one] = max(signs[4, one], is_better * shared / (area_px[one] + area_px[other] - shared))
            signs[5, one] = max(signs[5, one], is_joint[other] * covered)
    return 3 * signs


@compiled
def _profiles(
    twins: Array, shape: tuple[int, int], centre_px: Array, rays_px: Array, radius_px: Array, chosen: Array, rows: Array
) -> None:
    """Bilinear samples, brought to mean 0 and spread 1 for each pellet. Written so that the loops vectorise."""
    height, width = shape
    zero, right, bottom = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    x, y = np.zeros(PROFILE, np.float32), np.zeros(PROFILE, np.float32)
    length_px, value = np.zeros_like(x), np.zeros_like(x)
    upper_twin, lower_twin = np.empty(PROFILE, np.uint16), np.empty(PROFILE, np.uint16)
    at, twins_below = np.empty(PROFILE, np.uint32), twins[width:]
    for place, pellet in enumerate(chosen):
        centre_x, centre_y, row = np.float32(centre_px[pellet, 0]), np.float32(centre_px[pellet, 1]), rows[place]
        for ray in range(RAYS):
            ray_px = rays_px[pellet, ray]
            for step in range(PER_RAY):
                length_px[np.uint32(ray * PER_RAY + step)] = ray_px
        for i in range(PROFILE):
            u = min(max(centre_x + length_px[i] * _STEPS_X[i], zero), right)
            v = min(max(centre_y + length_px[i] * _STEPS_Y[i], zero), bottom)
            at[i] = np.int32(v) * np.int32(width) + np.int32(u)
            x[i], y[i] = u - np.floor(u), v - np.floor(v)
        for i in range(PROFILE):
            upper_twin[i], lower_twin[i] = twins[at[i]], twins_below[at[i]]
        total = squares = zero
        for i in range(PROFILE):
            upper, lower = np.float32(np.uint8(upper_twin[i])), np.float32(np.uint8(lower_twin[i]))
            upper += x[i] * (np.float32(np.uint8(upper_twin[i] >> 8)) - upper)
            lower += x[i] * (np.float32(np.uint8(lower_twin[i] >> 8)) - lower)
            level = upper + y[i] * (lower - upper)
            value[i], total, squares = level, total + level, squares + level * level
        mean = total / np.float32(PROFILE)
        gain = np.float32(1 / (math.sqrt(max(float(squares / PROFILE - mean * mean), 0.0)) + 0.3))
        for i in range(PROFILE):
            row[i] = (value[i] - mean) * gain
        # Blur spreads light, and a tone curve then moves a bright edge outwards: the more, the higher its contrast.
        row[PROFILE] = -math.log(gain * (mean + 1) / 4)
        per_radius = np.float32(1 / radius_px[pellet])
        for ray in range(RAYS):
            row[ray * PER_RAY + PER_RAY - 1] = np.float32(6) * (rays_px[pellet, ray] * per_radius - np.float32(1))
