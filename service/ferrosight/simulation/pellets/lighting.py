"""Light a surface: lamps with soft shadows, a sky, and light bounced between pellets."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ferrosight.arrays import Array, compiled
from ferrosight.simulation.chance import Rng
from ferrosight.simulation.pellets.raster import FLOOR, Surface

_SKY_DIRECTIONS = 14
_LAMP_DIRECTIONS = 5
_GOLDEN_ANGLE = 2.399963
_BOUNCE_REACH_MM = 3.0


@dataclass(frozen=True)
class Lamp:
    zenith_deg: float = 30.0
    azimuth_deg: float = 220.0
    radius_deg: float = 8.0  # how large it looks from the bed, which sets the softness of shadows
    power: float = 1.0


@dataclass(frozen=True)
class Lighting:
    lamps: tuple[Lamp, ...] = (Lamp(),)
    sky: float = 0.5
    ring: float = 0.0  # a ring light at the lens, which casts no shadow
    bounce: float = 0.3  # share of the light on its neighbours that reaches a shaded spot
    powder: float = 0.2  # 0 shades like Lambert's law; 1 stays bright to the rim, as dust does
    gloss: float = 0.0  # a broad sheen at low shininess, the highlight of a wet pellet at high
    shininess: float = 40.0


def illuminate(rng: Rng, surface: Surface, lighting: Lighting, mm_per_px: float, drop_mm: float) -> Array:
    """Light leaving each pixel, per unit of albedo. Nothing casts a shadow from more than `drop_mm` above."""

    def from_disc(zenith: float, azimuth: float, radius: float, directions: int, growth: float) -> Array:
        light = np.zeros_like(surface.top_mm)
        softness = radius / math.sqrt(directions)
        for towards in _spread(rng, zenith, azimuth, radius, directions):
            shade = _shade(surface, towards, softness, mm_per_px, drop_mm, growth)
            _add_diffuse(light, surface.normal, shade, towards, lighting.powder)
        return light / np.float32(directions)

    openness = from_disc(0.0, 0.0, 0.93, _SKY_DIRECTIONS, growth=1.45)
    openness *= np.float32(1.4)  # so that an open floor gets about 1
    light = lighting.sky * openness
    if lighting.ring:
        light += lighting.ring * np.maximum(surface.normal[2], 0) ** np.float32(1 - 0.8 * lighting.powder)
    for lamp in lighting.lamps:
        zenith, azimuth = math.radians(lamp.zenith_deg), math.radians(lamp.azimuth_deg)
        direct = lamp.power * from_disc(zenith, azimuth, math.radians(lamp.radius_deg), _LAMP_DIRECTIONS, growth=1.06)
        if lighting.gloss:
            halfway = _direction(zenith / 2, azimuth).astype(np.float32)
            mirror = np.exp((lighting.shininess * (np.einsum("i,ijk->jk", halfway, surface.normal) - 1)).clip(-20))
            direct *= 1 + lighting.gloss * mirror * (surface.lobe != FLOOR)
        light += direct
    around = cv2.blur(light, (int(2 * _BOUNCE_REACH_MM / mm_per_px) | 1,) * 2)
    # A spot that half sees the sky gets most; a deep hole sees only neighbours that are dark themselves.
    lit: Array = light + lighting.bounce * around * (1 - openness).clip(0) * np.sqrt(2 * openness + 0.03)
    return lit


def _direction(zenith: float, azimuth: float) -> Array:
    return np.array([math.sin(zenith) * math.cos(azimuth), math.sin(zenith) * math.sin(azimuth), math.cos(zenith)])


def _spread(rng: Rng, zenith: float, azimuth: float, radius: float, count: int) -> Array:
    """Unit vectors spread evenly over a disc in the sky."""
    distance = radius * np.sqrt((np.arange(count) + 0.5) / count)
    angle = np.arange(count) * _GOLDEN_ANGLE + rng.uniform(0, 2 * np.pi)
    flat = _direction(zenith, azimuth)[:2] + np.c_[distance * np.cos(angle), distance * np.sin(angle)]
    length = np.hypot(*flat.T)
    flat *= (length.clip(0.02, 0.98) / length)[:, None]
    directions: Array = np.c_[flat, np.sqrt(1 - (flat**2).sum(axis=1))]
    return directions


@compiled
def _shade(surface: Surface, towards: Array, softness: float, mm_per_px: float, drop_mm: float, growth: float) -> Array:
    """How much of the light from one direction is blocked, found by marching all pixels' rays in step."""
    rows, columns = surface.top_mm.shape
    shade = np.zeros((rows, columns), np.float32)
    sideways = math.hypot(towards[0], towards[1])
    distance_px = 1.0
    while distance_px * mm_per_px * towards[2] / sideways < drop_mm and distance_px < min(rows, columns) / 2:
        dx, dy = round(distance_px * towards[0] / sideways), round(distance_px * towards[1] / sideways)
        length_mm = math.hypot(dx, dy) * mm_per_px / sideways
        climb_mm, sharpness = np.float32(length_mm * towards[2]), np.float32(0.5 / (softness * length_mm + 0.1))
        left, right = max(0, -dx), min(columns, columns - dx)
        for row in range(max(0, -dy), min(rows, rows - dy)):
            out, own_top, own = shade[row, left:right], surface.top_mm[row, left:right], surface.lobe[row, left:right]
            top, bottom = surface.top_mm[row + dy, left + dx :], surface.bottom_mm[row + dy, left + dx :]
            other = surface.lobe[row + dy, left + dx :]
            for i in range(right - left):
                ray_mm = own_top[i] + climb_mm
                blocked = np.float32(0.5) + min(top[i] - ray_mm, ray_mm - bottom[i]) * sharpness
                out[i] = max(out[i], blocked if other[i] != own[i] else np.float32(0))
        distance_px = max(distance_px + 1, distance_px * growth)
    return shade


@compiled
def _add_diffuse(light: Array, normal: Array, shade: Array, towards: Array, powder: float) -> None:
    """Lambert's law mixed with Lommel and Seeliger's."""
    x, y, z = np.float32(towards[0]), np.float32(towards[1]), np.float32(towards[2])
    dusty, zero, one = np.float32(powder), np.float32(0), np.float32(1)
    for row in range(light.shape[0]):
        for i in range(light.shape[1]):
            facing = max(zero, x * normal[0, row, i] + y * normal[1, row, i] + z * normal[2, row, i])
            scatter = one - dusty + (dusty + dusty) / (facing + normal[2, row, i] + np.float32(0.05))
            light[row, i] += facing * scatter * (one - min(one, shade[row, i]))
