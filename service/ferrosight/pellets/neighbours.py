"""Nearest neighbours among a frame's pellets. At this size, building a KD-tree costs more than the whole search."""

import numpy as np

from ferrosight.arrays import Array, compiled

_FAR = 1e15  # compiled code may take it that nothing is infinite


def nearest_of(points: Array, queries: Array, count: int) -> tuple[Array, Array]:
    """For each query, the distances to its `count` nearest points and their indices, nearest first.

    Where there are too few points, the distance is vast and the index that of any point.
    """
    order = np.argsort(points[:, 0])
    points, queries = np.ascontiguousarray(points[order], float), np.ascontiguousarray(queries, float)
    squares, nearest = np.full((len(queries), count), _FAR**2), np.zeros((len(queries), count), np.intp)
    _sweep(points, queries, np.searchsorted(points[:, 0], queries[:, 0]), squares, nearest)
    return np.sqrt(squares), order[nearest]


@compiled
def _sweep(points: Array, queries: Array, starts: Array, squares: Array, nearest: Array) -> None:
    """Goes both ways along the sorted first axis, until that axis alone is too far."""
    last = squares.shape[1] - 1
    for query in range(len(queries)):
        for step in (1, -1):
            point = starts[query] - (step < 0)
            while 0 <= point < len(points) and (points[point, 0] - queries[query, 0]) ** 2 < squares[query, last]:
                square = 0.0
                for axis in range(points.shape[1]):
                    square += (points[point, axis] - queries[query, axis]) ** 2
                if square < squares[query, last]:
                    place = last
                    while place and squares[query, place - 1] > square:
                        squares[query, place] = squares[query, place - 1]
                        nearest[query, place] = nearest[query, place - 1]
                        place -= 1
                    squares[query, place], nearest[query, place] = square, point
                point += step
