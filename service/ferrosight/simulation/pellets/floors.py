"""What lies under and beside the pellets: belts, rollers, sheets and the hardware around them."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.simulation.chance import Rng, log_uniform, smooth_noise, sometimes
from ferrosight.simulation.optics import smear


@dataclass(frozen=True)
class Floor:
    kind: Literal["belt", "rollers", "sheet"] = "belt"
    albedo: float = 0.3  # relative to the pellets'
    wear: float = 0.2  # strength of streaks, rust and dust
    grain: float = 0.0  # strength of the fine, slanted marks that sliding pellets leave; also brings crumbs
    cleats: bool = False
    hardware: bool = False  # rails, bolts, holes and lettering


def draw_floor(rng: Rng, floor: Floor, shape: tuple[int, int], mm_per_px: float) -> tuple[Array, Array]:
    """Height in mm, and albedo."""
    albedo = floor.albedo * _wear(rng, floor.wear, shape, mm_per_px)
    _scratch(rng, albedo, floor, mm_per_px)
    if floor.grain:
        _soil(rng, albedo, floor.grain, mm_per_px)
    height_mm = np.zeros(shape, np.float32)
    along_mm = np.arange(shape[1], dtype=np.float32) * mm_per_px
    if floor.kind == "rollers":
        pitch_mm = rng.uniform(35, 110)
        across = ((along_mm / pitch_mm + rng.random()) % 1 * 2 - 1) * rng.uniform(1.04, 1.15)
        height_mm += np.sqrt((1 - across**2).clip(0)) * pitch_mm * rng.uniform(0.1, 0.3)
        sheen = 1 + rng.uniform(0, 4) * np.exp(-(((across - rng.uniform(-0.6, 0.6)) / rng.uniform(0.1, 0.4)) ** 2))
        albedo *= np.where(np.abs(across) < 1, sheen, 0.04)
    if floor.cleats:
        chevron_mm = np.abs(np.arange(shape[0]) - rng.uniform(0, shape[0])) * mm_per_px * rng.choice([0, 0.6])
        on_cleat = (along_mm + chevron_mm[:, None]) % rng.uniform(60, 160) < rng.uniform(5, 14)
        height_mm += cv2.GaussianBlur(on_cleat.astype(np.float32), (0, 0), 0.8 / mm_per_px) * rng.uniform(3, 9)
    if floor.hardware:
        _add_hardware(rng, height_mm, albedo, mm_per_px)
    return height_mm, albedo


def _wear(rng: Rng, strength: float, shape: tuple[int, int], mm_per_px: float) -> Array:
    def layer(grain_mm: float, stretch: float = 1.0) -> Array:
        return rng.uniform(0.1, 1) * smooth_noise(rng, shape, max(1.0, grain_mm / mm_per_px), stretch)

    streaks = layer(log_uniform(rng, 0.8, 8), stretch=log_uniform(rng, 4, 100))
    stains = layer(log_uniform(rng, 5, 60), stretch=rng.uniform(1, 3))
    grit = layer(log_uniform(rng, 0.4, 2))
    rust = (stains + 0.3 * grit > rng.uniform(0.3, 2.5)) * np.float32(rng.uniform(-2, 2))
    worn: Array = np.exp(strength * (streaks + stains + 0.6 * grit + rust))
    return worn


def _anywhere(rng: Rng, image: Array) -> tuple[int, int]:
    return int(rng.integers(image.shape[1])), int(rng.integers(image.shape[0]))


def _scratch(rng: Rng, albedo: Array, floor: Floor, mm_per_px: float) -> None:
    """Specks and scratches, all narrower than the finest pellet."""
    marks = np.ones_like(albedo)
    heading_deg = rng.uniform(0, 180)
    for _ in range(int(albedo.size * mm_per_px**2 * log_uniform(rng, 1e-4, 8e-3))):
        width_px = log_uniform(rng, 0.3, 2.2) / mm_per_px
        length_px = width_px * rng.uniform(1, 2.5) if sometimes(rng, 0.92) else log_uniform(rng, 8, 50) / mm_per_px
        box = (_anywhere(rng, albedo), (length_px, width_px), heading_deg + rng.normal(0, 20))
        cv2.ellipse(marks, box, (log_uniform(rng, 0.35, 1 if floor.kind == "sheet" else 3),), -1)
    albedo *= cv2.GaussianBlur(marks, (0, 0), rng.uniform(0.2, 0.7) / mm_per_px)


def _soil(rng: Rng, albedo: Array, strength: float, mm_per_px: float) -> None:
    """Slanted marks, and crumbs of ore. Those are as large as fines, but ragged, and they do not move."""
    marks = smooth_noise(rng, albedo.shape, max(1.0, rng.uniform(0.7, 1.8) / mm_per_px))
    marks = smear(np.exp(-(marks**2)), rng.uniform(1, 5) / mm_per_px, rng.uniform(0, 180))
    crumbs = np.ones_like(albedo)
    for _ in range(int(albedo.size * mm_per_px**2 * log_uniform(rng, 4e-5, 6e-4))):
        corners_px = _anywhere(rng, albedo) + rng.normal(0, rng.uniform(0.8, 2.2, 2) / mm_per_px, (7, 2))
        cv2.fillConvexPoly(crumbs, cv2.convexHull(corners_px.astype(np.int32)), (rng.uniform(0.15, 0.7),))
    albedo *= np.exp(strength * (marks - marks.mean()) / marks.std()) * cv2.GaussianBlur(
        crumbs, (0, 0), 0.4 / mm_per_px
    )


def _add_hardware(rng: Rng, height_mm: Array, albedo: Array, mm_per_px: float) -> None:
    def place(corners_px: Array, rise_mm: float, shade: float) -> None:
        cv2.fillConvexPoly(paint, corners_px.astype(np.int32), (shade,))
        cv2.fillConvexPoly(relief_mm, corners_px.astype(np.int32), (rise_mm,))

    paint, relief_mm = np.ones_like(albedo), np.zeros_like(albedo)
    heading_deg = rng.normal(0, 5) + rng.choice([0, 90])
    for _ in range(rng.integers(1, 7)):
        size_px = (log_uniform(rng, 30, 500) / mm_per_px, log_uniform(rng, 1.5, 60) / mm_per_px)
        angle_deg = heading_deg if sometimes(rng, 0.8) else rng.uniform(0, 180)
        place(cv2.boxPoints((_anywhere(rng, albedo), size_px, angle_deg)), rng.uniform(0, 4), log_uniform(rng, 0.1, 10))
    for _ in range(rng.integers(0, 5)):
        centre, radius_px = _anywhere(rng, albedo), rng.uniform(3, 11) / mm_per_px
        if sometimes(rng, 0.6):
            angles = np.arange(6) * np.pi / 3 + rng.random()
            place(centre + radius_px * np.c_[np.cos(angles), np.sin(angles)], 4.0, log_uniform(rng, 0.8, 6))
            cv2.circle(paint, centre, int(radius_px / 2), (log_uniform(rng, 0.3, 3),), int(rng.choice([-1, 2])))
        else:  # a plate with a hole, which is as round as a pellet but flat
            plate_px = (radius_px * rng.uniform(5, 30), radius_px * rng.uniform(3, 8))
            place(cv2.boxPoints((centre, plate_px, heading_deg)), 1.0, log_uniform(rng, 2, 12))
            cv2.circle(paint, centre, int(radius_px * 0.7), (log_uniform(rng, 0.3, 1.2),), -1)
    ink = np.zeros(albedo.shape, np.uint8)
    for _ in range(rng.integers(0, 9)):
        text = "".join(rng.choice(list("0123456789 OQCS:|-"), rng.integers(1, 9)))
        size = rng.uniform(0.12, 0.6) / mm_per_px
        cv2.putText(ink, text, _anywhere(rng, albedo), cv2.FONT_HERSHEY_SIMPLEX, size, (255,), int(rng.integers(1, 4)))
    paint *= 1 + (log_uniform(rng, 0.1, 8) - 1) / 255 * ink.astype(np.float32)
    softness_px = log_uniform(rng, 0.15, 1) / mm_per_px
    albedo *= cv2.GaussianBlur(paint, (0, 0), softness_px)
    height_mm += cv2.GaussianBlur(relief_mm, (0, 0), softness_px)
