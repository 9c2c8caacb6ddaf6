"""Ridge regression on the labelled pictures, and each picture's distance to the nearest of them."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fslviz.methods.mixture.constants import MixtureConstants
from fslviz.methods.mixture.pool import Known, Pool

_INTERCEPT = 0.1  # the variance of a class's constant score
_VALUES_AT_ONCE = 1_000_000


def parts_of(pool: Pool, width: int) -> list[slice]:
    """Split the pictures into slices, so that a table with `width` values for each picture stays small."""
    episodes, pictures, _ = pool.vectors.shape
    rows = max(64, _VALUES_AT_ONCE // (episodes * max(1, width)))
    return [slice(start, min(pictures, start + rows)) for start in range(0, pictures, rows)]


def weights_of_labels(pool: Pool, rows: Tensor, constants: MixtureConstants) -> Tensor:
    """Return the labels' weights (episodes, rows). Examples count less than answers if the batch is unlike them."""
    return 1 - (1 - constants.example_weight) * (pool.shifted[:, None] & (rows < pool.examples)).to(
        pool.vectors
    )


def regression(pool: Pool, known: Known, constants: MixtureConstants) -> Tensor:
    """Compute ridge regression scores (episodes, pictures, ways). A labelled picture's are leave-one-out scores."""
    scores = pool.vectors.new_zeros(*pool.vectors.shape[:2], pool.ways)
    if not len(known.rows):
        return scores
    labelled, targets = pool.vectors[:, known.rows], one_hot(known.labels, pool.ways).to(scores)
    seen = (targets.sum(1, keepdim=True) > 0).to(scores)
    origin = _origin(labelled, targets * (known.rows < pool.examples)[:, None])
    labelled = labelled - origin
    # A class with no labelled picture gets zero, which is the mean of the others' scores.
    targets -= seen / seen.sum(-1, keepdim=True)
    kernel = labelled @ labelled.mT + _INTERCEPT
    noise = constants.noise / weights_of_labels(pool, known.rows, constants)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel + noise.diag_embed()))
    duals = inverse @ targets
    coefficients = labelled.mT @ duals
    intercepts = _INTERCEPT * duals.sum(1, keepdim=True) - origin @ coefficients
    torch.baddbmm(intercepts, pool.vectors, coefficients, out=scores)
    scores[:, known.rows] = targets - duals / inverse.diagonal(dim1=1, dim2=2)[..., None]
    return scores


def _origin(labelled: Tensor, of_examples: Tensor) -> Tensor:
    """Return the regression's origin, moved from the pictures' mean towards the mean of the examples' class means.

    The pictures' mean lies inside any class that dominates them. The move is larger with more examples in each class,
    and it fades as answers reveal the classes' shares.
    """
    sizes = of_examples.sum(1, keepdim=True)
    classes, examples = (sizes > 0).sum(-1, keepdim=True), sizes.sum(-1, keepdim=True)
    middle = (of_examples / sizes.clamp(min=1)).sum(-1)[:, None] @ labelled / classes.clamp(min=1)
    return middle * (classes > 1) * (examples - classes) / labelled.shape[1]


def log_distance_to_nearest(pool: Pool, squares: Tensor, rows: Tensor) -> Tensor:
    """Compute each picture's log squared distance to the nearest of `rows` but itself, as (episodes, pictures)."""
    nearest, others = [], pool.vectors[:, rows].mT
    for part in parts_of(pool, len(rows)):
        distances = torch.baddbmm(squares[:, None, rows], pool.vectors[:, part], others, alpha=-2)
        own = ((rows >= part.start) & (rows < part.stop)).nonzero()[:, 0]
        distances[:, rows[own] - part.start, own] = squares.amax() * 4
        nearest.append(distances.amin(-1))
    return (torch.cat(nearest, dim=1) + squares).clamp(min=1e-3).log()
