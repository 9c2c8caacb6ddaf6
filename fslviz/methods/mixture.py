"""A mixture with a class for "none of these", for labelling a folder: any number of pictures, classes and outsiders.

Like our GML it moves centroids with the queries, lets neighbours vote and listens to class names. Unlike it, it assumes
nothing of the classes' sizes, and a round takes time in proportion to pictures × classes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import combinations_with_replacement
from types import SimpleNamespace
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, pad, threshold

from fslviz.methods.class_names import belief_in_names
from fslviz.methods.neighbour_sums import sum_over_neighbours
from fslviz.methods.task import Prediction, Task
from fslviz.methods.weighing import mixed
from fslviz.progress import progress

UNKNOWN, NONE = -2, -1  # in place of a class
ROUNDS, NEIGHBOURS = 10, 8
_COSINES_AT_ONCE = 4_000_000
_WORTH_A_BAR = 5_000  # pictures
# Neighbours are sought among so many pictures, so that time grows no faster than their number.
_MOST_COMPARED = 25_000
_MOST_SHOTS_FITTED = 8
_LEAST_SPREAD = 0.2  # of a text encoder's unit features

# Each without text knowledge, and with names that are fully believed. They were fitted on train and val classes, for
# the likelihood of the true answers, as benchmarks/tune_mixture.py does.
WEIGHTS: dict[str, tuple[float, float]] = {
    "labelled": (16.42, 16.31),
    "first_distance": (0.25, 0.99),
    "distance": (3.46, 1.28),
    "text": (0.00, 15.00),
    "text_fading": (0.01, 0.04),
    "vote": (2.93, 3.10),
    "labelled_vote": (0.31, 2.83),
    "size": (0.01, 0.04),
    "few_members": (0.73, 0.04),
    # For the log odds that a picture belongs.
    "belongs": (0.16, 0.26),
    "by_margin": (2.77, 1.59),
    "by_distance": (-1.26, -0.98),
    "by_text": (0.00, 4.09),
    "by_lead": (0.00, 0.65),
    "by_lead_in_class": (0.00, 0.17),
    "by_neighbours": (1.77, 2.12),
    "by_agreement": (1.14, 0.03),
    "by_refused": (-8.60, -4.94),
    "by_share": (0.07, 0.21),
    "by_few_members": (7.06, 5.51),
    # Logarithms of a last sharpening. These two were fitted so that the doubt adds up to the errors.
    "sharpening": (0.22, 0.09),
    "sharpening_by_labels": (0.64, 0.14),
}


@dataclass(frozen=True)
class Names:
    """What a text encoder says of each picture and class, (episodes, pictures, ways)."""

    scores: Tensor  # from `text_scores`
    leads: Tensor  # how much better the name fits than that of any other common thing; zeros if that is not known
    belief: Tensor  # (episodes,)

    @classmethod
    def unread(cls, pool: "Pool", ways: int) -> "Names":
        nothing = pool.vectors.new_zeros(*pool.vectors.shape[:2], ways)
        return cls(nothing, nothing, nothing[:, 0, 0])


@dataclass(frozen=True)
class Pool:
    """What stays the same while answers come in. Every tensor leads with an episode dimension."""

    vectors: Tensor  # (episodes, pictures, dimensions)
    neighbours: Tensor  # (episodes, pictures, k)
    closeness: Tensor  # to those, from 0 to 1

    @classmethod
    def of(cls, features: Sequence[Tensor], weights: Tensor | None = None) -> "Pool":
        centred = [each - each.mean(1, keepdim=True) for each in features]
        parts = [
            each * each.square().sum(-1, True).mean(1, True).clamp(min=1e-12).rsqrt() for each in centred
        ]
        vectors = torch.cat(parts, -1) if weights is None else len(parts) ** 0.5 * mixed(parts, weights)
        return cls(vectors, *_nearest(normalize(vectors, dim=-1)))

    def around(self, values: Tensor, shares: Tensor) -> Tensor:
        """For each picture, the weighted sum of its neighbours' (episodes, pictures, any) values."""
        return sum_over_neighbours(values, self.neighbours, shares)


def text_scores(features: Tensor, names: Tensor) -> Tensor:
    """(episodes, pictures, ways), on one scale whether or not the features are centred."""
    spread = (features - features.mean(1, keepdim=True)).square().sum(-1, True).mean(1, True)
    return (
        features
        @ normalize(names - names.mean(1, keepdim=True), dim=-1).mT
        / spread.clamp(min=_LEAST_SPREAD).sqrt()
    )


def infer(
    pool: Pool, given: Tensor, names: Names, weights: Mapping[str, Any] = WEIGHTS
) -> tuple[Tensor, Tensor]:
    """Each picture's probabilities of the classes if it is of any, and the probability that it is.

    `given` is (episodes, pictures): a class, `NONE` or `UNKNOWN`.
    """
    text, belief, ways = names.scores, names.belief.view(-1, 1, 1), names.scores.shape[-1]
    w = SimpleNamespace(**{name: low + belief * (high - low) for name, (low, high) in weights.items()})
    known, labelled = (given != UNKNOWN).unsqueeze(-1), (given >= 0).unsqueeze(-1).to(text)
    truth, refused = one_hot(given.clamp(min=0), ways) * labelled, (given == NONE).unsqueeze(-1).to(text)
    shares = pool.closeness / (0.5 + pool.closeness.sum(-1, keepdim=True))
    by_name = w.text * text / (1 + w.text_fading * labelled.sum(1, keepdim=True) / ways)
    fixed, leads = (
        by_name + w.labelled_vote * pool.around(truth, shares),
        names.leads + pool.around(names.leads, shares),
    )
    fixed_odds = (
        w.belongs
        + w.by_refused * pool.around(refused, shares)
        + w.by_text * text
        + (w.by_lead + w.by_lead_in_class) * leads
    )
    squares = pool.vectors.square().sum(-1, keepdim=True)
    distances, _, _ = _distances(pool.vectors, squares, truth, ~known, w.few_members)
    beliefs, belongs = (by_name - w.first_distance * distances).softmax(-1), torch.full_like(labelled, 0.8)
    anchors = w.labelled * truth
    for turn in range(ROUNDS):
        beliefs, belongs = torch.where(labelled > 0, truth, beliefs), torch.where(known, labelled, belongs)
        members = threshold(beliefs * belongs, 1e-12, 0)  # Numbers near underflow are slow to multiply.
        distances, margins, sizes = _distances(
            pool.vectors, squares, members + anchors, belongs, w.few_members
        )
        votes, counts = pool.around(members, shares), members.sum(1, keepdim=True)
        latest = (fixed - w.distance * distances + w.vote * votes + w.size * (sizes + 1).log()).softmax(-1)
        odds = fixed_odds + w.by_margin * margins + w.by_distance * distances + w.by_agreement * votes
        class_leads = (members * leads).sum(1, keepdim=True) / (counts + 1e-3)
        odds += w.by_few_members / (counts + 1) - w.by_lead_in_class * class_leads
        usual = (belongs.sum(1, keepdim=True) + 8) / ((1 - belongs).sum(1, keepdim=True) + 2)
        odds = (latest * odds).sum(-1, keepdim=True)
        odds = odds + w.by_neighbours * pool.around(belongs - 0.5, shares) + w.by_share * usual.log()
        step = 0.5 if 0 < turn < ROUNDS - 1 else 1.0  # All moving at once would swing back and forth.
        beliefs, belongs = beliefs.lerp(latest, step), belongs.lerp(odds.sigmoid(), step)
    shots = (labelled.sum(1, keepdim=True) / ways).clamp(1, _MOST_SHOTS_FITTED)
    power = (w.sharpening + w.sharpening_by_labels * shots.log()).exp()
    beliefs = (power * beliefs.clamp(min=1e-30).log()).softmax(-1)
    return torch.where(labelled > 0, truth, beliefs), torch.where(known, labelled, belongs)[..., 0]


def _distances(
    vectors: Tensor, own_squares: Tensor, members: Tensor, counted: Tensor, allowance: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """To each class's centroid, the picture itself left out. All three are (episodes, pictures, ways).

    First, squared distances in units of the variance within classes. Then how far the picture lies from the other
    classes towards this one: 1 at its centroid. Last, the class's size.
    """
    total = members.sum(1, keepdim=True)
    centroids = members.mT @ vectors / total.mT.clamp(min=1e-6)
    lengths = centroids.square().sum(-1).unsqueeze(1)
    squares = torch.baddbmm(own_squares + lengths, vectors, centroids.mT, alpha=-2).clamp_(min=0)
    sizes, squared_members = (total - members).clamp_(min=0), members.square()
    inverse_squares = sizes.square().clamp_(min=1e-6).reciprocal_()
    squares = (squares * inverse_squares).mul_(total.square())
    noise = (squared_members.sum(1, keepdim=True) - squared_members).mul_(inverse_squares).clamp_(0, 1)
    # A class with next to no members is as far as the average one.
    trust = threshold(sizes, 1e-2, 0).div_(sizes + 0.05)
    nearest = (squares / (1 + noise)).masked_fill_(trust < 0.5, torch.inf).amin(-1, keepdim=True)
    counted = counted * nearest.isfinite()
    within = (
        (counted * nearest.nan_to_num(posinf=0)).sum(1, keepdim=True)
        / counted.sum(1, keepdim=True).clamp(min=1e-6)
    ).clamp(min=1e-3)
    distances = (squares / within).addcmul_(allowance, noise, value=-1).clamp_(max=50)
    average = (trust * distances).sum(-1, keepdim=True) / trust.sum(-1, keepdim=True).clamp(min=1e-6)
    distances = average.lerp(distances, trust)
    present = (total / (total + 0.05)).mT
    apart = (
        (lengths + lengths.mT - 2 * centroids @ centroids.mT).clamp(min=0)
        @ present
        / present.sum(1, keepdim=True).clamp(min=1e-6)
    )
    return distances - 1, (average - distances).div_((apart.mT / within).clamp(min=0.1)).clamp_(-2, 2), sizes


def _nearest(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Closeness is the cosine, and zero unless the neighbour has the picture among its own nearest too."""
    episodes, count, _ = vectors.shape
    k, blocks = min(NEIGHBOURS, count), -(-count // _MOST_COMPARED)
    cosines = vectors.new_full((episodes, count, k), -torch.inf)
    neighbours = torch.zeros_like(cosines, dtype=torch.long)

    def keep_nearest(rows: Tensor, products: Tensor, columns: Tensor) -> None:
        new = products.topk(min(k, len(columns)), sorted=False)
        cosines[:, rows], best = torch.cat([cosines[:, rows], new.values], -1).topk(k)
        neighbours[:, rows] = torch.cat([neighbours[:, rows], columns[new.indices]], -1).gather(-1, best)

    side, every = max(k, math.isqrt(_COSINES_AT_ONCE // episodes)), torch.arange(count, device=vectors.device)
    parts = (every[first::blocks].split(side) for first in range(blocks))
    tiles = [pair for each in parts for pair in combinations_with_replacement(each, 2)]
    quiet: nullcontext[Callable[[int], object]] = nullcontext(int)
    with progress("Finding neighbours", len(tiles)) if count > _WORTH_A_BAR else quiet as advance:
        for rows, columns in tiles:  # Each product serves both its pictures.
            products = vectors[:, rows] @ vectors[:, columns].mT
            if rows is columns:
                products.diagonal(dim1=1, dim2=2).fill_(-1)
            else:
                keep_nearest(columns, products.mT, rows)
            keep_nearest(rows, products, columns)
            advance(1)
    theirs = cosines[..., -1].gather(1, neighbours.flatten(1)).view_as(cosines)
    return neighbours, cosines.clamp(min=0) * (cosines >= theirs - 1e-5)


@dataclass(frozen=True)
class Mixture:
    """`infer` on a task."""

    needs_knowledge: ClassVar[bool] = True
    only_text: ClassVar[bool] = True  # No GCN is fitted for it.
    any_length: ClassVar[bool] = True

    def __call__(self, task: Task) -> Prediction:
        pool, text = Pool.of(task.features, task.weights), task.text_backbones()
        names = Names.unread(pool, task.n_way)
        if task.knowledge and text.any():
            shares = (text / text.sum(1, keepdim=True).clamp(min=1)).T[..., None, None]
            named = task.for_names()
            scores = (
                shares * torch.stack(list(map(text_scores, named.features, named.knowledge_prototypes())))
            ).sum(0)
            names = Names(scores, names.leads, belief_in_names(task))
        beliefs, belongs = infer(pool, pad(task.support_labels, (0, task.n_query), value=UNKNOWN), names)
        queries = slice(task.n_support, None)
        return Prediction(beliefs[:, queries].argmax(-1), beliefs[:, queries], belongs[:, queries])
