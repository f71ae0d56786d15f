"""The pellet-phase paper's further scores: at boundaries and away from them, under noise, and under FGSM."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from ferrosight.arrays import Array
from ferrosight.inference.card import PhasesCard
from ferrosight.inference.masks import LEAST_SIDE_PX, SIDE_MULTIPLE_PX, as_rgb
from ferrosight.inference.model import Model
from ferrosight.micrographs.mapping import phase_map
from torch.nn import functional

from ferrosight_export.masks.layers import enlarged
from ferrosight_export.masks.networks import AsExported
from ferrosight_export.masks.recipe import network_of
from ferrosight_export.masks.samples import IGNORED, Pair
from ferrosight_export.masks.scoring import confusion_of, mask_scores

BOUNDARY_RADIUS_PX = 3
NOISE_SIGMAS = (0.01, 0.03, 0.05, 0.1)  # shares of white, as in the paper
FGSM_LEVELS = (1, 2, 4, 8)  # out of 255; the paper does not give its own
_GRADIENT_TILE_PX = 640  # as the network sees it; the memory of a backward pass grows with its area

Table = dict[str, dict[str, float]]  # rows of named scores


def phase_tables(path: Path, model: Model[PhasesCard], pairs: Sequence[Pair]) -> dict[str, Table]:
    """`pairs` are pictures at the model's scale, with their classes. Regions have no gradient, so no FGSM table."""
    count, rng = len(model.card.classes), np.random.default_rng(0)
    network = None if model.card.regions else network_of(path, model.card).requires_grad_(False)
    zones, noise, fgsm = (defaultdict[str, Array](lambda: np.zeros((count, count), int)) for _ in range(3))
    for picture, true in pairs:

        def confusion(change: Array, picture: Array = picture, true: Array = true) -> Array:
            changed = (picture + change).round().clip(0, 255).astype(np.uint8)
            return confusion_of(true, phase_map(model, changed), count)

        found, is_boundary = phase_map(model, picture), boundary_of(true)
        for name, zone in (("boundary", is_boundary), ("interior", ~is_boundary)):
            zones[name] += confusion_of(true[zone], found[zone], count)
        clean = confusion_of(true, found, count)
        noise["sigma 0"] += clean
        for sigma in NOISE_SIGMAS:
            noise[f"sigma {sigma}"] += confusion(255 * sigma * rng.standard_normal(picture.shape, np.float32))
        if network:
            fgsm["epsilon 0"] += clean
            worse = gradient_signs(network, picture, true, model.card.shrink)
            for levels in FGSM_LEVELS:
                fgsm[f"epsilon {levels}/255"] += confusion(levels * worse)
    tables = {"Boundary and interior": zones, "Gaussian noise": noise, "FGSM": fgsm}
    scored = {
        title: {row: mask_scores(each) for row, each in rows.items() if each.any()} for title, rows in tables.items()
    }
    return {title: rows for title, rows in scored.items() if rows}


def boundary_of(true: Array) -> Array:
    """Near any other phase. The paper takes only the edge of the foreground, but a section need have no background."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * BOUNDARY_RADIUS_PX + 1,) * 2)
    return np.asarray(cv2.dilate(np.where(true == IGNORED, 0, true), disc) > cv2.erode(true, disc))


def gradient_signs(network: AsExported, picture: Array, true: Array, shrink: int) -> Array:
    """Which way each value of the picture raises the cross-entropy."""
    signs, tile_px = np.zeros(picture.shape, np.float32), _GRADIENT_TILE_PX * shrink
    for top, left in product(*(range(0, side, tile_px) for side in true.shape)):
        tile = np.s_[top : top + tile_px, left : left + tile_px]
        rows, columns = true[tile].shape
        below, right = (max(LEAST_SIDE_PX * shrink - n, -n % (SIDE_MULTIPLE_PX * shrink)) for n in (rows, columns))
        padded = cv2.copyMakeBorder(as_rgb(picture[tile]), 0, below, 0, right, cv2.BORDER_REFLECT_101)
        levels = torch.from_numpy(padded[None]).float().requires_grad_()
        logits = enlarged(network(levels)[0], network.stride_px)[:, :, :rows, :columns]
        classes = torch.from_numpy(true[tile][None].astype(np.int64))
        loss = functional.cross_entropy(logits, classes, ignore_index=IGNORED, reduction="sum")
        slope = torch.autograd.grad(loss, levels)[0][0, :rows, :columns].numpy()
        signs[tile] = np.sign(slope if picture.ndim == 3 else slope.sum(axis=2))
    return signs
