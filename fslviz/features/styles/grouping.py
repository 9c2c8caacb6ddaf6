"""From what pictures look like to groups that are styles, and not classes or halves of one style.

The pictures are cut into too many groups. Neighbouring groups are then merged until every split that is left
passes for a style.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from fslviz.features.styles.offsets import (
    FEWEST_OF_A_GROUP,
    members_of,
    offsets_between,
    pairs_of,
    shared_content,
)

MOST_GROUPS = 8
_PRICE_OF_A_GROUP = 0.0005  # in `_likeness_across`, which any further group raises a little by chance
FEWEST_PICTURES = 40
TOO_FEW = f"it takes {FEWEST_PICTURES} pictures to tell styles apart"
_MOST_FITTED = 2_000  # pictures; the others are only assigned
_MOST_COMPONENTS, _PICTURES_A_COMPONENT = 16, 15
_CONTENT_COMPONENTS = 128

# What a split needs to pass for a style.
_LEAST_APART = 4.0  # standard deviations between their looks. Halves of one normal cloud are 2.7 apart.
_DEEPEST_VALLEY = 0.2  # pictures halfway between the groups, against those at the centre of the sparser one
_LEAST_GAP = 0.5  # between matched pictures, as a share of that between the groups' means
_LEAST_WITHOUT_COLOUR = 1.5  # standard deviations between the groups, when they are described in grey
_LEAST_SHARED = 0.12  # of `shared_content`
_DOUBT = 0.45  # more, over the root of the smaller group's size
# Looks that are less than so far apart may be a few tight classes. They need more pictures, and more in common.
_CLEARLY_APART, _FEWEST_IF_NEAR, _LEAST_SHARED_IF_NEAR = 6.1, 60, 0.3


@dataclass(frozen=True)
class _Views:
    """The same pictures four ways, each (pictures, components)."""

    look: Tensor
    grey_look: Tensor
    content: Tensor
    both: Tensor  # the look, beside the leading components of the content


def group_by_style(look: Tensor, grey_look: Tensor, content: Tensor, classes: int) -> tuple[np.ndarray, str]:
    """Each picture's style, from 0 for the commonest. If there is only that one, also the reason, in words."""
    none = np.zeros(len(look), dtype=np.int64)
    if len(look) < FEWEST_PICTURES:
        return none, TOO_FEW
    rows = torch.from_numpy(np.random.default_rng(0).permutation(len(look))[:_MOST_FITTED])
    width = min(_MOST_COMPONENTS, len(rows) // _PICTURES_A_COMPONENT + 2)
    look, grey_look = (_components(_standardised(each, rows), rows, width) for each in (look, grey_look))
    content = _components(normalize(content, dim=-1), rows, _CONTENT_COMPONENTS)
    both = torch.cat([part / part[rows].std().clamp(min=1e-9) for part in (look, content[:, :width])], dim=1)
    views = _Views(look[rows], grey_look[rows], content[rows], both[rows])
    # Merging is greedy, and one start may miss what another finds.
    paths = [_merged_in_turn(views, count) for count in (MOST_GROUPS // 2, MOST_GROUPS)]
    sure = max((path[-1] for path in paths), key=np.max)
    finer = [groups for path in paths for groups in path if groups.max() >= sure.max()]
    if not sure.max():
        return none, "the pictures are of one style, or what sets them apart is their class or their colour"
    if (np.bincount(sure) > len(sure) / classes / 2).sum() >= classes:
        return (
            none,
            f"the pictures have {sure.max() + 1} looks and {classes} classes, so the looks may be the classes",
        )
    best = max(
        finer, key=lambda groups: _likeness_across(views, groups, sure) - _PRICE_OF_A_GROUP * groups.max()
    )
    groups = _scores(views.both, best, both).argmax(1).numpy()
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups], ""


def _merged_in_turn(views: _Views, count: int) -> list[np.ndarray]:
    """Ever coarser groupings. In the last, each group is a style beside the group nearest to it."""
    from sklearn.cluster import KMeans

    count = min(count, len(views.look) // (3 * FEWEST_OF_A_GROUP) + 2, len(views.look.unique(dim=0)))
    path = [_refined(views.both, KMeans(count, n_init=3, random_state=0).fit_predict(views.look.numpy()))]
    while (groups := path[-1]).max():
        apart = _separations(views.both, groups).fill_diagonal_(torch.inf)
        nearest = dict.fromkeys(
            tuple(sorted((group, int(apart[group].argmin())))) for group in apart.amin(1).argsort().tolist()
        )
        failing = next((pair for pair in nearest if not _are_styles(views, groups, *pair)), None)
        if failing is None:
            break
        path.append(_refined(views.both, np.where(groups == failing[1], failing[0], groups)))
    return path


def _are_styles(views: _Views, groups: np.ndarray, first: int, second: int) -> bool:
    rows = np.flatnonzero((groups == first) | (groups == second))
    sides, content = (groups[rows] == second).astype(np.int64), views.content[rows]
    members = members_of(sides)
    apart = _separations(views.look[rows], sides)[0, 1]
    smaller = min(map(len, members.values())) if len(members) == 2 else 0
    if apart < _LEAST_APART or smaller < (FEWEST_OF_A_GROUP if apart >= _CLEARLY_APART else _FEWEST_IF_NEAR):
        return False
    if _separations(views.grey_look[rows], sides)[0, 1] < _LEAST_WITHOUT_COLOUR:
        return False
    scores = _scores(views.both[rows], sides, views.both[rows])
    along = (scores[:, 1] - scores[:, 0]).numpy()
    along = (along - along[sides == 0].mean()) / (along[sides == 1].mean() - along[sides == 0].mean())
    here, between, there = (np.sum(np.abs(along - place) < 0.12) for place in (0, 0.5, 1))
    if between > _DEEPEST_VALLEY * min(here, there):
        return False
    means = content[members[1]].mean(0) - content[members[0]].mean(0)
    offsets = offsets_between(content, members, [(0, 1)], rounds=1, neighbours=0.05)
    gap = (offsets[1] - offsets[0]) @ means / means.square().sum()
    least_shared = _LEAST_SHARED + _DOUBT / smaller**0.5 if apart >= _CLEARLY_APART else _LEAST_SHARED_IF_NEAR
    return (
        bool(gap >= _LEAST_GAP) and shared_content(content[members[0]], content[members[1]]) >= least_shared
    )


def _likeness_across(views: _Views, groups: np.ndarray, sure: np.ndarray) -> float:
    """How alike the `sure` styles are without `groups`. It rises when a style goes, and falls when a class does."""
    members = members_of(groups)
    parts = [views.content[rows] for rows in members.values()]
    lonely = any(
        max(shared_content(a, b) for b in parts if b is not a) < _LEAST_SHARED for a in parts if parts[1:]
    )
    if len(members) <= groups.max() or (lonely and groups is not sure):
        return -np.inf
    moved = views.content - offsets_between(views.content, members, pairs_of(members))[groups]
    styles = [normalize(moved[rows] - moved[rows].mean(0), dim=-1) for rows in members_of(sure).values()]
    nearest = ((a @ b.T).topk(max(2, len(b) // 12)).values.mean(1) for a, b in permutations(styles, 2))
    return float(torch.cat(list(nearest)).mean())


def _refined(vectors: Tensor, groups: np.ndarray) -> np.ndarray:
    """Reassigned by linear discriminants, which ignore what varies within every group, such as the class."""
    for _ in range(10):
        groups = np.unique(groups, return_inverse=True)[1]
        before, groups = groups, _scores(vectors, groups, vectors).argmax(1).numpy()
        if np.array_equal(before, groups):
            break
    return np.unique(groups, return_inverse=True)[1]


def _discriminant(vectors: Tensor, groups: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    """The groups' sizes and means, and the inverse of the covariance within them."""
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
    """Mahalanobis distances between the groups' means, less what chance gives small groups."""
    sizes, means, precision = _discriminant(vectors, groups)
    gaps = means[:, None] - means
    by_chance = len(precision) * (1 / sizes[:, None] + 1 / sizes)
    return ((gaps @ precision * gaps).sum(-1) - by_chance).clamp(min=0).sqrt()


def _standardised(vectors: Tensor, rows: Tensor) -> Tensor:
    return (vectors - vectors[rows].mean(0)) / (vectors[rows].std(0) + 1e-6)


def _components(vectors: Tensor, rows: Tensor, count: int) -> Tensor:
    """Scores on the leading principal components of those rows, the first first."""
    centred = vectors - vectors[rows].mean(0)
    return centred @ torch.linalg.eigh(centred[rows].T @ centred[rows]).eigenvectors.flip(1)[:, :count]
