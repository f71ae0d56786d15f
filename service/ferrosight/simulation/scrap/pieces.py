"""What a piece of each class looks like. Thickness shows as it does to a grader: thin crumples, thick stays flat."""

import colorsys
import math
from collections.abc import Callable

import cv2
import numpy as np

from ferrosight.arrays import Array
from ferrosight.scrap_classes import ScrapClass
from ferrosight.simulation.chance import Rng, smooth_noise, sometimes
from ferrosight.simulation.scrap.heap import Piece

Colour = tuple[float, float, float]
RUST, DIRT = (0.42, 0.27, 0.18), (0.36, 0.33, 0.28)
_STEEL, _BRIGHT, _MILL_SCALE, _ZINC = (0.42, 0.41, 0.4), (0.6, 0.6, 0.6), (0.3, 0.32, 0.37), (0.64, 0.7, 0.76)
_OIL, _RUBBER, _STONE, _WOOD = (0.09, 0.08, 0.05), (0.15, 0.15, 0.16), (0.68, 0.64, 0.54), (0.7, 0.57, 0.38)
_GREY_IRON, _FLAKES = (0.36, 0.37, 0.35), (0.6, 0.32, 0.12)
# Length and diameter. Longer bars tend to be stouter, as rolled stock is.
_BARS_MM = {
    ScrapClass.BAR_SHORT: ((700, 1200), (30, 48)),
    ScrapClass.BAR_MEDIUM: ((1200, 2000), (42, 66)),
    ScrapClass.BAR_LONG: ((2000, 3200), (60, 95)),
}


def paint(rng: Rng) -> Colour:
    hue = float(rng.choice([0.0, 0.14, 0.35, 0.58, 0.62]))
    return colorsys.hsv_to_rgb(hue, rng.uniform(0.4, 0.8), rng.uniform(0.45, 0.8))


class Blank:
    """The rectangle that a piece is cut from. An outline is given as each pixel's depth inside it, in mm."""

    def __init__(self, rng: Rng, mm_per_px: float, length_mm: tuple[float, float], width_mm: tuple[float, float]):
        self.rng, self.mm_per_px = rng, mm_per_px
        self.half_length, self.half_width = rng.uniform(*length_mm) / 2, rng.uniform(*width_mm) / 2
        reaches_px = (int(half / mm_per_px) + 2 for half in (self.half_length, self.half_width))
        self.u, self.v = np.meshgrid(*(np.arange(-px, px + 1, dtype=np.float32) * mm_per_px for px in reaches_px))

    def noise(self, grain_mm: float, stretch: float = 1) -> Array:
        return smooth_noise(self.rng, self.u.shape, max(1, grain_mm / self.mm_per_px), stretch)

    def box(self) -> Array:
        return np.asarray(np.minimum(self.half_length - np.abs(self.u), self.half_width - np.abs(self.v)))

    def polygon(self, cuts: int) -> Array:
        depth = self.box()
        for heading in self.rng.uniform(0, 2 * math.pi, cuts):
            cos, sin = math.cos(heading), math.sin(heading)
            reach = math.hypot(cos * self.half_length, sin * self.half_width) * self.rng.uniform(0.7, 1.1)
            depth = np.minimum(depth, reach - self.u * cos - self.v * sin)
        return depth

    def blob(self, raggedness: float, grain_mm: float) -> Array:
        radius = np.hypot(self.u / self.half_length, self.v / self.half_width)
        return np.asarray(np.minimum(self.box(), self.half_width * (0.9 - radius + raggedness * self.noise(grain_mm))))

    def ring(self, bore_share: float) -> Array:
        outer, radius = min(self.half_length, self.half_width), np.hypot(self.u, self.v)
        return np.asarray(np.minimum(outer - radius, radius - outer * bore_share))

    def stained(self, base: Colour, stain: Colour, share: float, grain_mm: float = 90, speckle: float = 0.04) -> Array:
        patches = (0.35 * self.noise(grain_mm) + 2 * share - 0.5).clip(0, 1)[..., None]
        tint = self.rng.uniform(0.85, 1.15) * self.rng.uniform(0.97, 1.03, 3)
        first, second = ((tint * colour).astype(np.float32) for colour in (base, stain))
        return np.asarray((first + patches * (second - first)) * (1 + speckle * self.noise(12))[..., None])

    def piece(self, depth: Array, relief_mm: Array, colour: Array, gloss: float = 0.08, lift_mm: float = 20) -> Piece:
        tilt = self.u * self.rng.normal(0, 0.1) + self.v * self.rng.normal(0, 0.15)
        cover = (depth / self.mm_per_px + 0.5).clip(0, 1)
        return Piece(cover, (relief_mm + tilt) / self.mm_per_px, colour, gloss, lift_mm / self.mm_per_px)


def rounded(depth: Array, radius_mm: float) -> Array:
    """The relief of an edge that is rounded off."""
    return np.asarray(np.sqrt((radius_mm**2 - (radius_mm - depth.clip(0, radius_mm)) ** 2).clip(0)))


class Workshop:
    """Makes the pieces of one load. `age` is 0 for new offcuts and 1 for scrap that has lain out for years."""

    def __init__(self, rng: Rng, mm_per_px: float, age: float) -> None:
        self._rng, self._mm_per_px, self._age = rng, mm_per_px, age

    def make(self, kind: ScrapClass) -> Piece:
        if kind in _BARS_MM:
            return self._bar(*_BARS_MM[kind])
        makers: dict[ScrapClass, Callable[[], Piece]] = {
            ScrapClass.THIN: lambda: self._sheet(_BRIGHT if self._age < 0.2 else _STEEL, self._rust()),
            ScrapClass.MEDIUM: lambda: self._section(_STEEL, self._rust()),
            ScrapClass.THICK: self._plate,
            ScrapClass.PAINTED: lambda: (self._sheet if self._chance(0.6) else self._section)(paint(self._rng), 0.1),
            ScrapClass.GALVANISED: self._roofing,
            ScrapClass.GREASY: self._machine_part,
            ScrapClass.INCLUSION: self._inclusion,
            ScrapClass.AIRTIGHT: self._container,
            ScrapClass.OVERWEIGHT: self._slab,
            ScrapClass.CAST_IRON: self._casting,
            ScrapClass.SCATTERED: self._turnings,
            ScrapClass.UNGRADED: self._rotten,
        }
        return makers[kind]()

    def _blank(self, length_mm: tuple[float, float], width_mm: tuple[float, float]) -> Blank:
        return Blank(self._rng, self._mm_per_px, length_mm, width_mm)

    def _chance(self, probability: float) -> bool:
        return sometimes(self._rng, probability)

    def _rust(self) -> float:
        return self._age * self._rng.uniform(0.2, 0.8)

    def _sheet(self, colour: Colour, rust: float) -> Piece:
        blank = self._blank((350, 900), (200, 550))
        creases = self._rng.uniform(14, 24) * np.abs(blank.noise(70, self._rng.uniform(1, 2.5)))
        outline = np.minimum(blank.box(), blank.polygon(4) - 0.8 * creases)
        return blank.piece(outline, creases, blank.stained(colour, RUST, rust), gloss=0.2, lift_mm=14)

    def _section(self, colour: Colour, rust: float) -> Piece:
        """An angle, a channel, or an open pipe, which is easily taken for a container."""
        blank = self._blank((450, 1150), (130, 280))
        across, shades = blank.v / blank.half_width, blank.stained(colour, RUST, rust)
        if self._chance(0.2):
            relief = rounded(blank.half_width - np.abs(blank.v), blank.half_width)
            shades[blank.u > blank.half_length - 0.45 * relief] *= 0.25  # its open end
        elif self._chance(0.5):
            relief = -0.8 * np.abs(blank.v)
        else:
            relief = 35 * (np.abs(across) * 5 - 2.8).clip(0, 1)
        return blank.piece(blank.box(), relief, shades, lift_mm=24)

    def _plate(self) -> Piece:
        blank = self._blank((350, 850), (260, 520))
        outline = blank.ring(self._rng.uniform(0.2, 0.45)) if self._chance(0.2) else blank.polygon(2)
        shades = blank.stained(_MILL_SCALE, RUST, 0.7 * self._rust(), grain_mm=160)
        return blank.piece(outline, 1.2 * outline.clip(0, 20), shades, gloss=0.04, lift_mm=30)

    def _roofing(self) -> Piece:
        blank = self._blank((450, 950), (250, 520))
        ribs = 6 * np.sin(blank.v * (2 * math.pi / self._rng.uniform(60, 90))) + 8 * blank.noise(200)
        return blank.piece(blank.polygon(2), ribs, blank.stained(_ZINC, DIRT, 0.05, speckle=0.07), 0.2, lift_mm=14)

    def _machine_part(self) -> Piece:
        blank = self._blank((350, 650), (280, 480))
        teeth = 10 * (1 + np.sin(18 * np.arctan2(blank.v, blank.u)))
        outline = blank.ring(0.2) - teeth if self._chance(0.5) else blank.polygon(3)
        relief = rounded(outline, 25) + 5 * blank.noise(40)
        return blank.piece(outline, relief, blank.stained(_OIL, _MILL_SCALE, 0.12), gloss=0.5, lift_mm=28)

    def _inclusion(self) -> Piece:
        if self._chance(0.25):
            tyre = self._blank((550, 700), (550, 700))
            return tyre.piece(tyre.ring(0.5), rounded(tyre.ring(0.5), 70), tyre.stained(_RUBBER, DIRT, 0.1), 0, 35)
        if self._chance(0.3):
            plank = self._blank((500, 1100), (110, 200))
            return plank.piece(plank.box(), 2 * plank.noise(14, 20), plank.stained(_WOOD, DIRT, 0.15), gloss=0)
        stone = self._blank((260, 520), (220, 380))
        outline = stone.polygon(7)
        return stone.piece(outline, 0.6 * outline + 2 * stone.noise(25), stone.stained(_STONE, DIRT, 0.15), 0, 30)

    def _bar(self, length_mm: tuple[float, float], diameter_mm: tuple[float, float]) -> Piece:
        blank = self._blank(length_mm, diameter_mm)
        relief = rounded(blank.half_width - np.abs(blank.v), blank.half_width)
        return blank.piece(blank.box(), relief, blank.stained(_STEEL, RUST, self._rust()), gloss=0.25)

    def _container(self) -> Piece:
        """A gas bottle with its valve, or a drum with its hoops."""
        is_drum = self._chance(0.3)
        blank = self._blank((800, 900), (500, 590)) if is_drum else self._blank((700, 1500), (230, 380))
        radius = blank.half_width
        if is_drum:
            hoops = 12 * np.exp(-(((np.abs(blank.u) - blank.half_length / 3) / 18) ** 2))
            outline, relief = blank.box(), rounded(radius - np.abs(blank.v), radius) + hoops
        else:
            body = radius - np.hypot((np.abs(blank.u + 40) - (blank.half_length - 40 - radius)).clip(0), blank.v)
            outline = np.maximum(body, np.minimum(blank.box(), np.minimum(35 - np.abs(blank.v), blank.u)))
            relief = rounded(body, radius)
        colour = paint(self._rng) if self._chance(0.75) else _STEEL
        return blank.piece(outline, relief, blank.stained(colour, RUST, 0.4 * self._rust()), gloss=0.35, lift_mm=45)

    def _slab(self) -> Piece:
        """With the ripples that a casting mould leaves."""
        blank = self._blank((1200, 1800), (650, 950))
        relief = rounded(blank.box(), 70) + 1.8 * np.sin(blank.u / 7 + blank.noise(150))
        return blank.piece(blank.box(), relief, blank.stained(_MILL_SCALE, RUST, self._rust(), 250), 0.04, lift_mm=70)

    def _casting(self) -> Piece:
        """Grainy, with a row of bores."""
        blank = self._blank((420, 800), (260, 420))
        pitch = self._rng.uniform(130, 180)
        bores = np.hypot(blank.u % pitch - pitch / 2, blank.v) - 0.3 * pitch
        shades = blank.stained(_GREY_IRON, RUST, 0.4 * self._rust(), speckle=0.12)
        shades[bores < 0] *= 0.3
        outline = blank.polygon(3)
        return blank.piece(outline, rounded(np.minimum(outline, bores), 35), shades, gloss=0, lift_mm=35)

    def _turnings(self) -> Piece:
        blank = self._blank((500, 1100), (400, 750))
        shades = blank.stained(_MILL_SCALE, RUST, self._rust(), speckle=0.25)
        return blank.piece(blank.blob(0.1, 60), 7 * blank.noise(14), shades, gloss=0.3, lift_mm=6)

    def _rotten(self) -> Piece:
        blank = self._blank((400, 850), (300, 550))
        scabs = cv2.dilate(blank.noise(30), np.ones((2, 2)))
        return blank.piece(blank.blob(0.16, 90), 5 * scabs, blank.stained(_FLAKES, DIRT, 0.25, 45, 0.12), gloss=0)
