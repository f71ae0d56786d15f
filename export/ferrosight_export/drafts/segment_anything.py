"""Pellets as Segment Anything 2 outlines them, prompted on a grid."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from ferrosight.arrays import Array
from ferrosight.inference.masks import as_rgb

from ferrosight_export import pretrained

# Its masks have 256 pixels a side, so a tile is small enough for a pellet to get 14 of them.
_TILE_MM, _MARGIN_MM, _GRID_MM = 220, 20, 7
_INPUT_PX, _PROMPTS_AT_ONCE = 1024, 16
_SIZES_MM = (4, 2 * _MARGIN_MM)
_LEAST_SCORE, _LEAST_COMPACTNESS, _MOST_TAKEN = 0.6, 0.45, 0.3
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@cache
def _model() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.Sam2Model.from_pretrained(pretrained.folder_of(pretrained.SEGMENT_ANYTHING))
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval()


def find_objects(picture: Array, mm_per_px: float) -> Array:
    """Each pixel's pellet, counted from 1."""
    objects, rng = np.zeros(picture.shape[:2], np.int32), np.random.default_rng(0)
    tile_px, margin_px = round(_TILE_MM / mm_per_px), round(_MARGIN_MM / mm_per_px)
    tops, lefts = (range(0, max(1, side - 2 * margin_px), tile_px - 2 * margin_px) for side in picture.shape[:2])
    for top in tops:
        for left in lefts:
            window = np.s_[top : top + tile_px, left : left + tile_px]
            inner = [top > 0, top < tops[-1], left > 0, left < lefts[-1]]
            _fill(objects[window], as_rgb(picture[window]), tile_px, inner, mm_per_px, int(objects.max()), rng)
    return objects


@torch.no_grad()
def _fill(
    objects: Array, tile: Array, tile_px: int, inner: list[bool], mm_per_px: float, count: int, rng: np.random.Generator
) -> None:
    """`inner` says which of the top, bottom, left and right edges lie inside the picture."""
    model, (rows, columns) = _model(), objects.shape
    square = cv2.copyMakeBorder(tile, 0, tile_px - rows, 0, tile_px - columns, cv2.BORDER_REFLECT)
    pixels = (cv2.resize(square, (_INPUT_PX, _INPUT_PX), interpolation=cv2.INTER_CUBIC) / 255 - _MEAN) / _SPREAD
    embeddings = model.get_image_embeddings(torch.from_numpy(pixels).float().permute(2, 0, 1)[None].to(model.device))
    step_px = _GRID_MM / mm_per_px
    waiting = rng.permutation(
        np.mgrid[step_px / 2 : rows : step_px, step_px / 2 : columns : step_px].reshape(2, -1).T.astype(int)
    )
    while len(waiting := waiting[objects[tuple(waiting.T)] == 0]):
        points, waiting = waiting[:_PROMPTS_AT_ONCE], waiting[_PROMPTS_AT_ONCE:]
        prompts = torch.from_numpy(points[:, ::-1] * (_INPUT_PX / tile_px)).float()[None, :, None].to(model.device)
        answer = model(image_embeddings=embeddings, input_points=prompts, multimask_output=True)
        scores, logits = answer.iou_scores.flatten().cpu().numpy(), answer.pred_masks.flatten(0, 2).cpu().numpy()
        sizes_mm = 2 * np.sqrt((logits > 0).mean(axis=(1, 2)) / np.pi) * _TILE_MM
        for index in np.argsort(-scores):
            if scores[index] >= _LEAST_SCORE and _SIZES_MM[0] <= sizes_mm[index] <= _SIZES_MM[1]:
                mask = cv2.resize(logits[index], (tile_px, tile_px))[:rows, :columns] > 0
                if _is_new_pellet(mask, objects, inner):
                    count += 1
                    objects[mask & (objects == 0)] = count


def _is_new_pellet(mask: Array, objects: Array, inner: list[bool]) -> bool:
    edges = (mask[0], mask[-1], mask[:, 0], mask[:, -1])
    if not mask.any() or any(is_inner and edge.any() for is_inner, edge in zip(inner, edges, strict=True)):
        return False
    radius_px = cv2.minEnclosingCircle(np.argwhere(mask).astype(np.float32))[1] + 0.5
    return bool(mask.sum() > _LEAST_COMPACTNESS * np.pi * radius_px**2 and (objects[mask] > 0).mean() < _MOST_TAKEN)
