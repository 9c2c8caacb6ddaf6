"""Cluster pictures by their looks into groups that are styles, and not classes or halves of one style.

Colour casts are told apart first. The pictures of each cast are then cut into too many groups, and neighbouring
groups are merged until every split that is left passes for a style.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from fslviz.features.styles.casts import casts_of
from fslviz.features.styles.constants import STYLE, StyleConstants
from fslviz.features.styles.looks import parts_of
from fslviz.features.styles.offsets import (
    members_of,
    offsets_between,
    pairs_of,
    shared_content,
)

FEWEST_PICTURES = 40
TOO_FEW = f"it takes {FEWEST_PICTURES} pictures to tell styles apart"
_MOST_FITTED = 2_000  # the most pictures that are clustered; the others are only assigned
_CONTENT_COMPONENTS = 128  # This bounds the cost of wide features.

_NOT_DISTINCT = "the pictures do not fall into clearly distinct looks"
_ONLY_COLOUR = "the pictures' looks differ only in colour, which may be their class"
_OTHER_CONTENT = "pictures of different looks also show different things, so the looks may be classes"
_DOUBTS = [_NOT_DISTINCT, _ONLY_COLOUR, _OTHER_CONTENT]  # A split is tested for these in this order.


@dataclass(frozen=True)
class _Views:
    """Four representations of the same pictures, each (pictures, components)."""

    look: Tensor
    grey_look: Tensor
    content: Tensor
    both: Tensor  # the look, beside the leading components of the content
    constants: StyleConstants


def group_by_style(
    looks: Tensor, content: Tensor, classes: int, constants: StyleConstants = STYLE
) -> tuple[np.ndarray, str]:
    """Return each picture's style, from 0 for the commonest, and the reason in words if there is only one style."""
    if len(looks) < FEWEST_PICTURES:
        return np.zeros(len(looks), dtype=np.int64), TOO_FEW
    casts = casts_of(parts_of(looks)[2], _sample(len(looks)), constants)
    if (count := casts.max() + 1) >= max(2, classes):
        return np.zeros_like(casts), _may_be_classes(count, "background colours", classes)
    groups = np.full_like(casts, -1)
    for cast in range(count):
        rows = np.flatnonzero(casts == cast)
        within, reason = _group_by_look(looks[rows], content[rows], classes, constants)
        groups[rows] = groups.max() + 1 + within
    if count > 1 and groups.max() + 1 >= classes:
        groups = casts
    by_size = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))
    return by_size[groups], "" if groups.any() else reason


def _may_be_classes(count: int, kind: str, classes: int) -> str:
    return f"the pictures have {count} {kind} and {classes} classes, so the {kind} may be the classes"


def _sample(pictures: int) -> Tensor:
    return torch.from_numpy(np.random.default_rng(0).permutation(pictures)[:_MOST_FITTED])


def _group_by_look(
    looks: Tensor, content: Tensor, classes: int, constants: StyleConstants
) -> tuple[np.ndarray, str]:
    none, rows = np.zeros(len(looks), dtype=np.int64), _sample(len(looks))
    if len(looks) < FEWEST_PICTURES:
        return none, TOO_FEW
    width = min(constants.components, len(rows) // constants.pictures_a_component + 2)
    look, grey_look = (_components(_standardised(each, rows), rows, width) for each in parts_of(looks)[:2])
    content = _components(normalize(content, dim=-1), rows, _CONTENT_COMPONENTS)
    both = torch.cat([part / part[rows].std().clamp(min=1e-9) for part in (look, content[:, :width])], dim=1)
    views = _Views(look[rows], grey_look[rows], content[rows], both[rows], constants)
    paths, doubts = zip(*(_merged_in_turn(views, count) for count in constants.first_cuts), strict=True)
    sure = max((path[-1] for path in paths), key=np.max)
    if not sure.max():
        return none, max(doubts, key=_DOUBTS.index)
    if (count := (np.bincount(sure) > constants.sizeable * len(sure) / classes).sum()) >= classes:
        return none, _may_be_classes(count, "looks", classes)
    finer = [groups for path in paths for groups in path if groups.max() >= sure.max()]
    best = max(
        finer,
        key=lambda groups: _likeness_across(views, groups, sure) - constants.price_of_a_group * groups.max(),
    )
    return np.unique(_scores(views.both, best, both).argmax(1).numpy(), return_inverse=True)[1], ""


def _merged_in_turn(views: _Views, count: int) -> tuple[list[np.ndarray], str]:
    """Cut the pictures into `count` groups, and merge pairs until every split that is left passes for a style.

    Return the ever coarser groupings, and why the most promising split failed.
    """
    from sklearn.cluster import KMeans

    count = min(count, len(views.look.unique(dim=0)))
    path = [_refined(views.both, KMeans(count, n_init=3, random_state=0).fit_predict(views.look.numpy()))]
    reason = _NOT_DISTINCT
    while (groups := path[-1]).max():
        apart = _separations(views.both, groups).fill_diagonal_(torch.inf)
        nearest = dict.fromkeys(
            tuple(sorted((group, int(apart[group].argmin())))) for group in apart.amin(1).argsort().tolist()
        )
        for first, second in nearest:
            if doubt := _why_not_two_styles(views, groups, first, second):
                reason = max(reason, doubt, key=_DOUBTS.index)
                path.append(_refined(views.both, np.where(groups == second, first, groups)))
                break
        else:
            break
    return path, reason


def _why_not_two_styles(views: _Views, groups: np.ndarray, first: int, second: int) -> str | None:
    """Return the reason why two groups may not be two styles, or None if they pass every test."""
    constants, rows = views.constants, np.flatnonzero((groups == first) | (groups == second))
    sides, content = (groups[rows] == second).astype(np.int64), views.content[rows]
    members = members_of(sides)
    apart = _separations(views.look[rows], sides)[0, 1]
    smaller = min(len(rows) for rows in members.values()) if len(members) == 2 else 0
    near = apart < constants.clearly_apart
    if not smaller or (near and smaller < constants.fewest_if_near):
        return _NOT_DISTINCT
    scores = _scores(views.both[rows], sides, views.both[rows])
    along = (scores[:, 1] - scores[:, 0]).numpy()
    along = (along - along[sides == 0].mean()) / (along[sides == 1].mean() - along[sides == 0].mean())
    here, between, there = (np.sum(np.abs(along - place) < 0.12) for place in (0, 0.5, 1))
    if between > constants.deepest_valley * min(here, there):
        return _NOT_DISTINCT
    if _separations(views.grey_look[rows], sides)[0, 1] < constants.least_apart_in_grey:
        return _ONLY_COLOUR
    least_shared = (
        constants.least_shared_if_near if near else constants.least_shared + constants.doubt / smaller**0.5
    )
    if shared_content(content[members[0]], content[members[1]]) < least_shared:
        return _OTHER_CONTENT
    return None


def _likeness_across(views: _Views, groups: np.ndarray, sure: np.ndarray) -> float:
    """Measure how alike the `sure` styles become once the offsets of `groups` are removed.

    The score rises when that removes a style, and falls when it removes a class.
    """
    members = members_of(groups)
    if len(members) <= groups.max():
        return -np.inf
    moved = (
        views.content - offsets_between(views.content, members, pairs_of(members), views.constants)[groups]
    )
    styles = [normalize(moved[rows] - moved[rows].mean(0), dim=-1) for rows in members_of(sure).values()]
    nearest = ((a @ b.T).topk(max(2, len(b) // 12)).values.mean(1) for a, b in permutations(styles, 2))
    return float(torch.cat(list(nearest)).mean())


def _refined(vectors: Tensor, groups: np.ndarray) -> np.ndarray:
    """Reassign the groups by linear discriminants, which ignore what varies within all groups, such as the class."""
    for _ in range(10):
        groups = np.unique(groups, return_inverse=True)[1]
        before, groups = groups, _scores(vectors, groups, vectors).argmax(1).numpy()
        if np.array_equal(before, groups):
            break
    return np.unique(groups, return_inverse=True)[1]


def _discriminant(vectors: Tensor, groups: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    """Return the groups' sizes and means, and the inverse of the covariance within them."""
    members = one_hot(torch.from_numpy(groups).long()).to(vectors)
    sizes = members.sum(0)
    means = members.T @ vectors / sizes[:, None]
    rest = vectors - members @ means
    covariance = rest.T @ rest / max(1, len(rest) - len(sizes))
    ridge = (0.05 * covariance.diagonal().mean()).clamp(min=1e-6) * torch.eye(len(covariance))
    return sizes, means, torch.linalg.inv(covariance + ridge)


def _scores(vectors: Tensor, groups: np.ndarray, asked: Tensor) -> Tensor:
    sizes, means, precision = _discriminant(vectors, groups)
    return asked @ precision @ means.T - (means @ precision * means).sum(1) / 2 + sizes.log()


def _separations(vectors: Tensor, groups: np.ndarray) -> Tensor:
    """Compute the Mahalanobis distances between the groups' means, corrected for the noise of small groups."""
    sizes, means, precision = _discriminant(vectors, groups)
    gaps = means[:, None] - means
    by_chance = len(precision) * (1 / sizes[:, None] + 1 / sizes)
    return ((gaps @ precision * gaps).sum(-1) - by_chance).clamp(min=0).sqrt()


def _standardised(vectors: Tensor, rows: Tensor) -> Tensor:
    return (vectors - vectors[rows].mean(0)) / (vectors[rows].std(0) + 1e-6)


def _components(vectors: Tensor, rows: Tensor, count: int) -> Tensor:
    """Project the vectors onto the `count` leading principal components of `rows`, strongest first."""
    centred = vectors - vectors[rows].mean(0)
    return centred @ torch.linalg.eigh(centred[rows].T @ centred[rows]).eigenvectors.flip(1)[:, :count]
