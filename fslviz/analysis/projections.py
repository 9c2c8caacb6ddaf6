"""Two-dimensional maps of feature vectors."""

import os
import signal
import threading
from contextlib import suppress
from functools import cache

import numpy as np
import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor
from scipy.linalg import eigh

from fslviz.errors import FslvizError, require_choice

PROJECTIONS = {"tsne": "t-SNE", "umap": "UMAP", "pca": "PCA"}
FEWEST_FOR_NEIGHBOURS = 6  # with fewer points t-SNE and UMAP have nothing to work on, and PCA stands in

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

_warm: set[str] = set()


def project(vectors: np.ndarray, method: str, seed: int = 0, perplexity: float | None = None) -> np.ndarray:
    """Project vectors (points, dimensions) to (points, 2) with t-SNE, UMAP or PCA."""
    require_choice("projection", method, PROJECTIONS)
    if method == "pca" or len(vectors) < FEWEST_FOR_NEIGHBOURS:
        return principal_components(vectors, 2)
    try:
        points: np.ndarray = (
            _worker(method).submit(_neighbour_map, vectors, method, seed, perplexity).result()
        )
    except BrokenProcessPool as error:
        _worker.cache_clear()
        _warm.clear()
        raise FslvizError(
            f"{PROJECTIONS[method]}'s process was ended, perhaps for lack of memory."
        ) from error
    _warm.add(method)
    return points


def is_warm(method: str) -> bool:
    """Return whether this projection has run before, and so need not be loaded or compiled again."""
    return method in _warm


@cache
def _worker(method: str) -> ProcessPoolExecutor:
    """Return the projection's worker process. UMAP holds the GIL for a minute as it compiles, freezing the app.

    Unlike the standard library's, loky's processes do not run the caller's main script again.
    """
    return ProcessPoolExecutor(
        1, initializer=_set_up_worker, initargs=(os.getpid(),), env=dict.fromkeys(_THREADS, "1")
    )


def _set_up_worker(parent: int) -> None:
    """Set up a worker process: lower its priority, and make it exit with its parent, or quietly at Ctrl-C."""

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(0)

    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(5, psutil.Process().nice())))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _neighbour_map(vectors: np.ndarray, method: str, seed: int, perplexity: float | None) -> np.ndarray:
    count, reduced = len(vectors), principal_components(vectors, 50)
    if method == "tsne":
        from sklearn.manifold import TSNE

        start = reduced[:, :2] / max(reduced[:, 0].std(), 1e-9) * 1e-4
        perplexity = min(perplexity, count - 1) if perplexity else min(30, max(2, count / 5))
        mapper = TSNE(perplexity=perplexity, init=start, max_iter=500, angle=0.7, random_state=seed)
    else:
        from umap import UMAP

        mapper = UMAP(
            n_neighbors=min(15, count - 1),
            min_dist=0.3,
            init="pca",
            random_state=seed,
            n_jobs=1,
            compatibility_layout=True,
        )
    return mapper.fit_transform(reduced)


def principal_components(vectors: np.ndarray, count: int) -> np.ndarray:
    """Project the vectors onto at most `count` leading principal components, padded to at least two columns."""
    centred = (vectors - vectors.mean(0)).astype(float)
    # By the smaller of the two Gram matrices, which for a whole split is less work than a full SVD.
    if len(centred) < centred.shape[1]:
        variances, directions = _leading(centred @ centred.T, count)
        scores = directions * variances.clip(min=0) ** 0.5
    else:
        scores = centred @ _leading(centred.T @ centred, count)[1]
    scores *= np.where((scores**3).sum(0) < 0, -1, 1)  # a component's sign is otherwise arbitrary
    return np.pad(scores, ((0, 0), (0, max(0, 2 - scores.shape[1])))).astype(vectors.dtype)


def _leading(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = eigh(gram, subset_by_index=(max(0, len(gram) - count), len(gram) - 1))
    return values[::-1], vectors[:, ::-1]


def class_compass(class_means: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Project vectors linearly to 2D, with the class means on a regular polygon and similar classes adjacent.

    Being linear, it keeps a mixture of two vectors on the straight line between their images.
    """
    centre = class_means.mean(0)
    flat = principal_components(class_means, 2)
    places = np.arctan2(flat[:, 1], flat[:, 0]).argsort().argsort()
    angles = 2 * np.pi * places / len(places) + (np.pi / 2 if len(places) > 2 else 0)
    corners = np.column_stack([np.cos(angles), np.sin(angles)])
    axes = np.linalg.pinv(class_means - centre, rcond=1e-4) @ corners
    if len(places) == 2:  # Two means span one direction; the other axis shows the widest spread left.
        rest = vectors - centre
        along = axes[:, 0] / max(np.linalg.norm(axes[:, 0]), 1e-9)
        rest = rest - np.outer(rest @ along, along)
        axes[:, 1] = np.linalg.svd(rest, full_matrices=False)[2][0] * np.linalg.norm(axes[:, 0]) / 2
    return (vectors - centre) @ axes


def neighbour_agreement(vectors: np.ndarray, groups: np.ndarray, k: int = 5) -> tuple[float, float]:
    """Return the share of the points' `k` nearest neighbours that are in their own group, and that share by chance."""
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    k = min(k, len(vectors) - 1)
    nearest = np.argpartition(-similarity, k - 1, axis=1)[:, :k]
    sizes = np.bincount(groups)
    chance = (sizes * (sizes - 1)).sum() / (len(groups) * (len(groups) - 1))
    return float((groups[nearest] == groups[:, None]).mean()), float(chance)
