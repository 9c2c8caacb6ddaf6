"""Placing pictures on a canvas so that they do not cover each other."""

import numpy as np
from scipy.spatial import KDTree

_COVERAGE = 0.3  # of the canvas, at most: any fuller and nudging would wash the clusters out


def picture_size(count: int, canvas: tuple[float, float], largest: float) -> float:
    return min(largest, (_COVERAGE * canvas[0] * canvas[1] / count) ** 0.5)


def fit_to(points: np.ndarray, canvas: tuple[float, float], margin: float | np.ndarray) -> np.ndarray:
    """Stretch each axis to fill the canvas."""
    low, high = points.min(0), points.max(0)
    unit = (points - (low + high) / 2) / np.maximum(high - low, 1e-9) + 0.5
    return margin + unit * (np.array(canvas) - 2 * margin)


def spread(
    points: np.ndarray, sizes: np.ndarray, canvas: tuple[float, float], pinned: np.ndarray | None = None
) -> np.ndarray:
    """Nudge overlapping boxes apart. `sizes` is (points, 2), width and height; `pinned` boxes stay put."""
    free = np.ones((len(points), 1)) if pinned is None else ~pinned[:, None]
    points = points + free * np.random.default_rng(0).normal(0, 0.01, points.shape)  # parts exact ties
    for _ in range(120):
        first, second = KDTree(points).query_pairs(sizes.max(), p=np.inf, output_type="ndarray").T
        offset = points[first] - points[second]
        overlap = ((sizes[first] + sizes[second]) / 2 - np.abs(offset)).min(1, keepdims=True)
        overlap = np.where(free[first] + free[second], overlap, 0).clip(min=0)
        if overlap.max(initial=0) < 0.5:
            break
        push = 0.6 * overlap * offset / np.linalg.norm(offset, axis=1, keepdims=True).clip(min=1e-9)
        moves = np.zeros_like(points)
        np.add.at(moves, first, push)
        np.add.at(moves, second, -push)
        # Small steps, or a dense cluster would burst and lose its order.
        moves *= (0.15 * sizes.min() / np.linalg.norm(moves, axis=1, keepdims=True).clip(min=1e-9)).clip(
            max=1
        )
        points = np.where(free, (points + moves).clip(sizes / 2, np.array(canvas) - sizes / 2), points)
    return points
