"""Random beds and cameras, as varied as the plants that a model may meet."""

from dataclasses import replace
from typing import Literal

from ferrosight.simulation.chance import Rng, log_uniform, sometimes
from ferrosight.simulation.optics import Optics
from ferrosight.simulation.pellets.beds import Bed, Finish
from ferrosight.simulation.pellets.floors import Floor
from ferrosight.simulation.pellets.lighting import Lamp, Lighting
from ferrosight.simulation.pellets.shapes import Material

Kind = Literal["deep", "heap", "sparse", "falling", "empty", "rubble", "grit"]

KIND_SHARES: dict[Kind, float] = {
    "deep": 0.42,
    "heap": 0.11,
    "sparse": 0.15,
    "falling": 0.2,  # off a disc's rim, dark against a bright sheet
    "empty": 0.05,
    "rubble": 0.05,  # sinter or rock, which must not be sized as pellets
    "grit": 0.02,  # too fine to size; pellets look like this when the scale is far too small
}


# For the last stage of training, which dwells on what networks get wrong most.
HARD_KIND_SHARES: dict[Kind, float] = {
    "deep": 0.27,
    "heap": 0.14,
    "sparse": 0.14,
    "falling": 0.36,
    "empty": 0.04,
    "rubble": 0.035,
    "grit": 0.015,
}


def random_kind(rng: Rng, shares: dict[Kind, float]) -> Kind:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def hard_bed(rng: Rng, kind: Kind) -> Bed:
    """Falling pellets at unlike speeds, with strong shadows; beds rich in fines and chips, or one layer deep."""
    bed = random_bed(rng, kind)
    if kind == "falling":
        lamp = Lamp(rng.uniform(15, 48), rng.uniform(0, 360), log_uniform(rng, 5, 20))
        return replace(
            bed,
            material=replace(bed.material, fines_share=bed.material.fines_share / 4, spread=rng.uniform(0.1, 0.22)),
            layers=log_uniform(rng, 0.07, 0.25),
            rolls=20,  # they leave the disc side by side, and seldom hide each other
            bare_share=bed.bare_share / 2,
            flight_mm=log_uniform(rng, 2, 16),
            motion_mm=rng.uniform(0.35, 1.25) * bed.material.median_mm,
            speed_spread=rng.uniform(0.15, 0.5),
            floor=replace(bed.floor, albedo=log_uniform(rng, 2.2, 8), grain=log_uniform(rng, 0.005, 0.08)),
            lighting=Lighting(lamps=(lamp,), sky=log_uniform(rng, 0.08, 0.6), gloss=bed.lighting.gloss),
        )
    if kind not in ("deep", "heap", "sparse") or sometimes(rng, 0.4):
        return bed
    material = replace(bed.material, fines_share=rng.uniform(0.1, 0.4))
    if bed.material.dent_share:
        material = replace(material, ugly_share=rng.uniform(0.05, 0.2), chip_share=rng.uniform(0.5, 0.9))
    finish = replace(bed.finish, cracked_share=rng.uniform(0, 0.35) if bed.material.dent_share else 0)
    layers = rng.uniform(0.5, 1.2) if kind == "sparse" else bed.layers
    return replace(bed, material=material, finish=finish, layers=layers, rolls=max(bed.rolls, int(rng.uniform(5, 60))))


def random_bed(rng: Rng, kind: Kind) -> Bed:
    bed = Bed(
        material=_material(rng),
        rolls=int(log_uniform(rng, 8, 70)),
        finish=_finish(rng),
        floor=_floor(rng, cluttered=kind == "empty"),
        lighting=_lighting(rng),
    )
    match kind:
        case "deep":
            return replace(bed, layers=rng.uniform(1.6, 3.4), floor=Floor(albedo=log_uniform(rng, 0.1, 1)))
        case "heap":
            return replace(bed, layers=rng.uniform(0.8, 2.5), bare_share=rng.uniform(0.1, 0.7))
        case "sparse":
            return replace(bed, layers=rng.uniform(0.05, 0.9), rolls=int(log_uniform(rng, 1, 20)))
        case "falling":
            return _falling(rng, bed)
        case "empty":
            return replace(bed, layers=0)
        case "rubble":
            return _rubble(rng, bed)
        case "grit":
            grit = Material(median_mm=rng.uniform(1.2, 2.2), big_share=0)
            return replace(bed, material=grit, layers=rng.uniform(0.5, 1.2), rolls=3, bare_share=rng.uniform(0, 0.5))


def _material(rng: Rng) -> Material:
    green = sometimes(rng, 0.4)  # soft, so lumpy and dented; fired pellets are smoother
    return Material(
        median_mm=rng.uniform(9, 15) if sometimes(rng, 0.85) else rng.uniform(6, 20),
        spread=log_uniform(rng, 0.08, 0.3),
        fines_share=rng.uniform(0.05, 0.4) if sometimes(rng, 0.45) else 0,
        big_share=log_uniform(rng, 0.002, 0.05),
        big_mm=(19, 28) if sometimes(rng, 0.85) else (26, 52),
        ugly_share=log_uniform(rng, 0.01, 0.12),
        chip_share=rng.uniform(0, 0.7) if green else 0,
        joint_share=log_uniform(rng, 0.01, 0.1),
        lumpiness=rng.uniform(0.012, 0.035) if green else log_uniform(rng, 0.002, 0.015),
        dent_share=rng.uniform(0, 0.6) if green else 0,
    )


def _finish(rng: Rng) -> Finish:
    return Finish(
        shade_spread=log_uniform(rng, 0.02, 0.22),
        mottle=log_uniform(rng, 0.015, 0.15),
        mottle_mm=log_uniform(rng, 0.7, 4),
        bumps=log_uniform(rng, 0.01, 0.14),
        bumps_mm=log_uniform(rng, 0.6, 4),
        cracked_share=rng.uniform(0, 0.25) if sometimes(rng, 0.5) else 0,
    )


def _floor(rng: Rng, cluttered: bool) -> Floor:
    return Floor(
        kind="rollers" if sometimes(rng, 0.25) else "belt",
        albedo=log_uniform(rng, 0.1, 1.2) if sometimes(rng, 0.85) else log_uniform(rng, 1.2, 8),
        wear=log_uniform(rng, 0.04, 0.45),
        cleats=sometimes(rng, 0.12),
        hardware=sometimes(rng, 0.8 if cluttered else 0.25),
    )


def _lighting(rng: Rng) -> Lighting:
    highest_deg = rng.choice([25, 50, 72], p=[0.3, 0.55, 0.15])  # beside the lens, oblique, raking
    lamps = [
        Lamp(rng.uniform(2, highest_deg), rng.uniform(0, 360), log_uniform(rng, 2, 22), rng.uniform(0.4, 1))
        for _ in range(rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1]))
    ]
    return Lighting(
        lamps=tuple(lamps),
        sky=log_uniform(rng, 0.03, 0.5) if sometimes(rng, 0.55) else log_uniform(rng, 0.3, 3),
        ring=log_uniform(rng, 0.05, 3) if sometimes(rng, 0.25) else 0,
        bounce=log_uniform(rng, 0.05, 0.8),
        powder=rng.uniform(0, 0.8) if sometimes(rng, 0.4) else 0,
        gloss=log_uniform(rng, 0.15, 3) if sometimes(rng, 0.55) else 0,
        shininess=log_uniform(rng, 3, 200),
    )


def _falling(rng: Rng, bed: Bed) -> Bed:
    lamp = Lamp(rng.uniform(12, 52), rng.uniform(0, 360), log_uniform(rng, 3, 18))
    return replace(
        bed,
        material=replace(
            bed.material,
            median_mm=rng.uniform(7.5, 14),
            big_share=0.004,
            ugly_share=0.01,
            joint_share=0.002,
            fines_mm=(5, 8),
        ),
        layers=log_uniform(rng, 0.08, 0.45),
        rolls=int(rng.integers(0, 6)),
        bare_share=rng.uniform(0, 0.5),
        flight_mm=log_uniform(rng, 1.5, 20),
        motion_mm=rng.uniform(0.1, 1.1) * bed.material.median_mm if sometimes(rng, 0.92) else 0,
        floor=Floor("sheet", albedo=log_uniform(rng, 1.7, 12), wear=log_uniform(rng, 0.015, 0.1)),
        lighting=Lighting(lamps=(lamp,), sky=log_uniform(rng, 0.08, 0.9)),
    )


def _rubble(rng: Rng, bed: Bed) -> Bed:
    rock = Material(
        median_mm=log_uniform(rng, 4, 25),
        spread=rng.uniform(0.3, 0.6),
        ugly_share=0,
        joint_share=0.2,
        lumpiness=rng.uniform(0.05, 0.11),
        rubble=True,
    )
    rough = replace(bed.finish, mottle=rng.uniform(0.08, 0.35), bumps=rng.uniform(0.15, 0.6), shade_spread=0.25)
    return replace(bed, material=rock, finish=rough, layers=rng.uniform(0.8, 2.2), rolls=4, bare_share=rng.random() / 2)


def random_optics(rng: Rng, kind: Kind, mm_per_px: float) -> Optics:
    """A camera looking at a scene that was rendered at `mm_per_px`."""
    falling = kind == "falling"
    steam = rng.uniform(0.2, 0.88) if sometimes(rng, 0.04 if falling else 0.15) else 0
    # Surveillance cameras encode like sRGB, and industrial ones linearly; the rest is anyone's setting.
    curves = [rng.uniform(0.4, 0.5), rng.uniform(0.85, 1.15), log_uniform(rng, 0.26, 1.3 if falling else 0.9)]
    gamma = float(rng.choice(curves, p=[0.1, 0.65, 0.25] if falling else [0.6, 0.13, 0.27]))
    # The grey level of the bright parts. A sheet behind falling pellets is often burnt out.
    level = rng.uniform(*((0.4, 1.25) if falling else (0.1, 0.4) if sometimes(rng, 0.2) else (0.4, 0.95)))
    blurred = sometimes(rng, 0.85 if falling else 0.1)
    compression = rng.random()
    return Optics(
        exposure=level ** (1 / gamma),
        gamma=gamma,
        unevenness=rng.uniform(0, 0.15 if steam else 0.25),
        steam=steam,
        steam_patchiness=rng.uniform(0, 0.3),
        defocus_px=(rng.uniform(0.4, 1.3) if blurred else log_uniform(rng, 0.11, 0.36)) / mm_per_px,
        motion_px=rng.uniform(0.5, 4) / mm_per_px if sometimes(rng, 0.1) else 0,
        motion_deg=rng.uniform(0, 180),
        pixel_px=1 if sometimes(rng, 0.6) else max(1, log_uniform(rng, 0.3, 1.05) / mm_per_px),
        noise=log_uniform(rng, 0.4, 2.5 if steam or level < 0.4 else 7),
        sharpening=rng.uniform(0.2, 1.2) if sometimes(rng, 0.15) else 0,
        jpeg_quality=int(rng.integers(40, 96)) if compression < 0.3 else None,
        h264_qp=int(rng.integers(22, 38)) if compression > 0.96 else None,
    )
