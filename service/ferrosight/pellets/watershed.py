"""Watershed and Gaussian mixture, after the paper of that name. It needs no model, and finds circles.

Every length is in millimetres, so the pixel constants follow from the scale.
"""

from functools import partial
from itertools import product

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.imaging.luminance import normalise
from ferrosight.inference.sharing import shared_out
from ferrosight.pellets.circles import Regions, describe, fit_circles
from ferrosight.pellets.mixture import assign, fit_mixture, start_mixture
from ferrosight.pellets.outlines import Outlines
from ferrosight.pellets.overlap import without_repeats

WORKING_MM_PER_PX = 0.6
_LUMINANCE_WINDOW_MM = 17.0
_POLARITY_SAMPLE_MM = 170.0
# Windows are the deviations of Gaussians, and levels are in local spreads of brightness.
_THRESHOLD_WINDOW_MM, _THRESHOLD_OFFSET = 4.0, 0.4  # the offset is the paper's C
_CREASE_WINDOW_MM, _CREASE_FROM = 0.5, 0.08
_ROUGHNESS_WINDOW_MM, _ROUGH_SHARE = 20.0, 0.45  # of the highest contrast in the picture
_OPENING_MM = 3.0
_RECONSTRUCTION_WINDOW_MM, _PEAK_FROM = 1.8, 0.26  # leaves one peak on each pellet
_SMALLEST_SEED_MM2, _SMALLEST_PELLET_MM2, _LARGEST_PELLET_MM2 = 1.0, 19.0, 3000.0
_ROUND_FROM = 0.85
_SCRAP_ROUNDNESS, _SCRAP_RADIUS = 0.85, 0.75
_MIXTURE_STEPS, _MIXTURE_STEP_PX, _MIXTURE_REACH, _MIXTURE_SPREAD_MM = 4, 2, 3.5, 2.5
_LEAST_VISIBLE, _OVERLAP_THRESHOLD = 0.3, 0.27
_WATERSHED_LINE_PX = 1.0  # the line itself belongs to no region, but lies on the pellet's dim rim
_FLOOD_TILE_PX, _FLOOD_MARGIN_PX = 640, 32
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def find_by_watershed(working: Array) -> Outlines:
    """`working` is grey, at WORKING_MM_PER_PX. An outline's score is its region's roundness."""
    luminance = normalise(cv2.medianBlur(working, 3), _LUMINANCE_WINDOW_MM / WORKING_MM_PER_PX)
    is_rough = _is_rough(working)
    luminance *= _polarity(luminance, is_rough)
    clumps, regions = _clumps(luminance, is_rough)
    parts, part_regions = split_clumps(luminance, clumps, regions.roundness < _ROUND_FROM, WORKING_MM_PER_PX)
    is_split = np.bincount(clumps[parts > 0], minlength=len(regions.area_px)) > 0
    found = circles_of(clumps, regions, ~is_split, WORKING_MM_PER_PX)
    found += circles_of(parts, part_regions, part_regions.area_px > 0, WORKING_MM_PER_PX)
    # What is both small and far from round is a scrap of a buried pellet.
    found = found[
        (found.score >= _SCRAP_ROUNDNESS)
        | (found.radius_px >= _SCRAP_RADIUS * np.median(found.radius_px if len(found) else 0))
    ]
    found = found[np.argsort(-found.visible * found.radius_px, kind="stable")]
    return found[without_repeats(found, _OVERLAP_THRESHOLD)]


def _is_rough(working: Array) -> Array:
    """Where there may be pellets. On a bare floor, an adaptive threshold would find them in the faintest stains."""
    side = round(_ROUGHNESS_WINDOW_MM / WORKING_MM_PER_PX) | 1
    square = np.ones((side, side), np.uint8)
    smooth = cv2.blur(working, (3, 3))
    low, high = cv2.erode(smooth, square), cv2.dilate(smooth, square)
    contrast = (high - low) / (high + np.float32(10))
    is_rough: Array = contrast > _ROUGH_SHARE * np.percentile(contrast[::8, ::8], 97)
    return is_rough


def _polarity(luminance: Array, is_rough: Array) -> int:
    """The paper takes pellets to be bright. Turn the picture over when its dark parts are the round ones."""
    side = round(_POLARITY_SAMPLE_MM / WORKING_MM_PER_PX)
    top, left = (max(0, (whole - side) // 2) for whole in luminance.shape)

    def round_area_px(sign: int) -> float:
        sample = np.s_[top : top + side, left : left + side]
        regions = _clumps(sign * luminance[sample], is_rough[sample])[1]
        return float(regions.area_px[(regions.roundness >= _ROUND_FROM) & (regions.area_px < side**2 / 16)].sum())

    return max((1, -1), key=round_area_px)


def _clumps(luminance: Array, is_rough: Array) -> tuple[Array, Regions]:
    count, clumps = cv2.connectedComponents(_refine(luminance, _threshold(luminance) & is_rough), connectivity=4)
    return clumps, describe(clumps, count)


def _threshold(luminance: Array) -> Array:
    local_mean = cv2.GaussianBlur(luminance, (0, 0), _THRESHOLD_WINDOW_MM / WORKING_MM_PER_PX)
    bright: Array = (luminance > local_mean - _THRESHOLD_OFFSET) & (_creases(luminance) < _CREASE_FROM)
    return bright.astype(np.uint8)


def _creases(luminance: Array) -> Array:
    """The strongest upward curvature. Beyond the paper: lit pellets that overlap have a crease but no dark gap."""
    smooth = cv2.GaussianBlur(luminance, (0, 0), _CREASE_WINDOW_MM / WORKING_MM_PER_PX)
    xx, xy, yy = (cv2.Sobel(smooth, -1, dx, 2 - dx, scale=1 / 8) for dx in (2, 1, 0))
    curvature: Array = xx + yy + cv2.magnitude(xx - yy, 2 * xy)
    return curvature


def _refine(luminance: Array, binary: Array) -> Array:
    """Flood from the opened foreground and the background's skeleton, so that they meet on the real edges."""
    side = round(_OPENING_MM / WORKING_MM_PER_PX) | 1
    sure = cv2.morphologyEx(binary, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    markers = cv2.connectedComponents(sure, connectivity=4)[1] + 1
    markers[(sure == 0) & (_skeleton(1 - binary) == 0)] = 0
    flooded: Array = flood(luminance, markers) > 1
    return flooded.astype(np.uint8)


def _skeleton(binary: Array) -> Array:
    """Lantuéjoul's: what each erosion leaves that an opening would remove. Wide areas keep their core."""
    skeleton = np.zeros_like(binary)
    for _ in range(round(_OPENING_MM / WORKING_MM_PER_PX)):
        eroded = cv2.erode(binary, _CROSS)
        skeleton |= binary - cv2.dilate(eroded, _CROSS)
        binary = eroded
    whole: Array = skeleton | binary
    return whole


def flood(luminance: Array, markers: Array) -> Array:
    """Grow the markers over the zeros between them. The lines where they meet become -1."""
    relief = cv2.convertScaleAbs(luminance + 4, alpha=32)
    flooded = np.empty(markers.shape, np.int32)

    def fill(top: int, left: int) -> None:
        above, before = min(top, _FLOOD_MARGIN_PX), min(left, _FLOOD_MARGIN_PX)
        reach_px = _FLOOD_TILE_PX + _FLOOD_MARGIN_PX
        wide = np.s_[top - above : top + reach_px, left - before : left + reach_px]
        tile = _flood_tile(relief[wide], markers[wide])[above:, before:]
        flooded[top:, left:][:_FLOOD_TILE_PX, :_FLOOD_TILE_PX] = tile[:_FLOOD_TILE_PX, :_FLOOD_TILE_PX]

    # A flood jumps all over its picture, so a large one goes in tiles that fit the cache.
    corners = product(*(range(0, side, _FLOOD_TILE_PX) for side in markers.shape))
    shared_out([partial(fill, *corner) for corner in corners], cv2.getNumThreads())
    return flooded


def _flood_tile(relief: Array, markers: Array) -> Array:
    # OpenCV overwrites the outermost pixels, so give it a border to spoil.
    framed = cv2.cvtColor(np.pad(relief, 1, mode="edge"), cv2.COLOR_GRAY2BGR)
    return cv2.watershed(framed, np.pad(markers.astype(np.int32), 1))[1:-1, 1:-1]


def split_clumps(luminance: Array, clumps: Array, is_merged: Array, mm_per_px: float) -> tuple[Array, Regions]:
    """Label the pellets in the merged clumps. Their number comes from the peaks of the blurred brightness."""
    merged = np.r_[False, is_merged[1:]][clumps]
    reconstructed = cv2.GaussianBlur((luminance + 3).clip(0) * merged, (0, 0), _RECONSTRUCTION_WINDOW_MM / mm_per_px)
    # The paper cuts at each clump's mean. In a deep bed one clump spans the frame, so the mean is taken locally.
    around = cv2.GaussianBlur(reconstructed, (0, 0), _RECONSTRUCTION_WINDOW_MM / mm_per_px)
    peaks = (reconstructed > around + _PEAK_FROM) & merged
    _, seeds, stats, centres_px = cv2.connectedComponentsWithStats(peaks.astype(np.uint8), connectivity=4)
    clump_of = np.zeros(len(stats), np.int32)
    clump_of[seeds[peaks]] = clumps[peaks]
    usable = (stats[:, cv2.CC_STAT_AREA] * mm_per_px**2 >= _SMALLEST_SEED_MM2) & (clump_of > 0)
    start, clump_of = start_mixture(centres_px[usable], _MIXTURE_SPREAD_MM / mm_per_px), clump_of[usable]
    gaussians = fit_mixture(clumps, clump_of, start, _MIXTURE_STEPS, _MIXTURE_STEP_PX, _MIXTURE_REACH)
    parts = assign(clumps, clump_of, gaussians, _MIXTURE_REACH)
    return parts, describe(parts, len(gaussians) + 1)


def circles_of(labels: Array, regions: Regions, wanted: Array, mm_per_px: float) -> Outlines:
    area_mm2 = regions.area_px * mm_per_px**2
    chosen = np.flatnonzero(wanted & (area_mm2 >= _SMALLEST_PELLET_MM2) & (area_mm2 <= _LARGEST_PELLET_MM2))
    circles_px = fit_circles(labels, regions, chosen, _ROUND_FROM)
    circles_px[:, 2] += 0.5  # from the centres of the outermost pixels to their edges
    visible = (regions.area_px[chosen] / (np.pi * circles_px[:, 2] ** 2)).clip(0, 1)
    circles_px[:, 2] += _WATERSHED_LINE_PX
    return Outlines.from_circles(circles_px, visible, regions.roundness[chosen].clip(0))[visible >= _LEAST_VISIBLE]
