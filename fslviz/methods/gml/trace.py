"""The record of a GML run on one episode, in which every label is a sum of terms that can be shown."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax
from torch import Tensor

from fslviz.methods.gml.factors import Family, MovingCentroid, NeighbourFactors
from fslviz.methods.gml.graph import FactorGraph, LabellingStep


@dataclass(frozen=True)
class Term:
    """What one feature adds to each class's logit."""

    kind: str  # a key of `kinds.KINDS`
    backbone: int | None
    weights: np.ndarray  # (ways,)
    x: np.ndarray | None = None  # (ways,), only for a fitted unary factor
    theta: np.ndarray | None = None
    slopes: np.ndarray | None = (
        None  # for a centroid factor: what one more unit of cosine adds to each weight
    )


@dataclass(frozen=True)
class NeighbourVote:
    """A KNN factor on the variable being labelled."""

    other: int
    backbone: int
    similarity: float
    theta: float
    weight: float
    slope: float  # what one more unit of similarity adds to the weight
    labelled: bool
    membership: np.ndarray  # (ways,), the neighbour's class membership


@dataclass(frozen=True)
class Fit:
    """The fitted parameters of one kind of factor in one round.

    Each array's first dimension is the backbone. A factor's weight is strength·θ·τ·(x − α).
    """

    kind: str
    strength: np.ndarray
    tau: np.ndarray
    alpha: np.ndarray
    x: np.ndarray | None  # (backbones, ways, images). For knn see `Trace.similarities`.
    members: np.ndarray | None = None  # for the moving centroid, each image's weight in it: (ways, images)


@dataclass(frozen=True)
class Step:
    """The labelling of one query. Variables are numbered support first, then queries."""

    turn: int  # Labels that are given together have the same turn.
    variable: int
    label: int
    probabilities: np.ndarray
    terms: list[Term]
    links: list[NeighbourVote]
    fits: list[Fit]  # in force at this step, shared with the others of its round; none for a seed
    supported: np.ndarray  # the top m
    promising: np.ndarray  # the top n
    corrected: bool  # the label is the true one, given by the user and not by GML

    @property
    def seed(self) -> bool:
        """Whether the one-shot seeding rule gave this label. That rule need not pick the likeliest class."""
        return not self.fits

    @property
    def entropy(self) -> float:
        """The binary entropy of the top probability, in bits. Below one half it stays at its maximum."""
        top = max(0.5, float(self.probabilities.max()))
        return -sum(share * math.log2(share) for share in (top, 1 - top) if share > 0) + 0.0


@dataclass(frozen=True, repr=False)
class Trace:
    steps: list[Step]
    soft: bool  # Unlabelled queries count as evidence, by their probabilities.
    edges: np.ndarray  # the KNN factors: rows of (backbone, variable, variable)
    similarities: np.ndarray  # their x
    # What our variant settled before the first label: see `Findings`.
    recentred: float | None
    flattened: float | None
    even: bool | None
    clustered: bool | None
    backbone_weights: np.ndarray | None

    @property
    def labels(self) -> np.ndarray:
        """The predicted labels, in the order of the queries."""
        return np.array([step.label for step in sorted(self.steps, key=lambda step: step.variable)])

    @property
    def uses_true_labels(self) -> bool:
        """Whether any label was corrected to the true one.

        Such a run answers "what if?", and does not measure accuracy.
        """
        return any(step.corrected for step in self.steps)

    def table(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each step. `query` and `label` are positions in the episode."""
        supports = min(step.variable for step in self.steps)
        rows = [(s.variable - supports, s.label, s.probabilities[s.label], s.entropy) for s in self.steps]
        index = pd.RangeIndex(1, len(rows) + 1, name="step")
        return pd.DataFrame(rows, index, ["query", "label", "probability", "entropy"])

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.table().round(3).to_html(max_rows=10)}"

    def __repr__(self) -> str:
        warning = ", with true labels put in" if self.uses_true_labels else ""
        return f"Trace({len(self.steps)} steps, {len(self.edges)} KNN factors{warning})"


def record(graph: FactorGraph, choices: Iterator[LabellingStep]) -> Trace:
    """Run the labelling to its end, and keep the first episode's steps."""
    steps: list[Step] = []
    fits: list[Fit] = []
    rounds = 0
    for turn, choice in enumerate(choices):
        if graph.rounds > rounds:
            rounds, fits = graph.rounds, [_fit(family) for family in graph.families]
        steps += [_step(graph, choice, turn, place, fits) for place in range(choice.variables.shape[1])]
    found = graph.findings
    recentred, flattened, even, clustered = (
        None if each is None else _view(each).item()
        for each in (found.recentred, found.flattened, found.even, found.clustered)
    )
    weights = None if found.backbone_weights is None else _view(found.backbone_weights).ravel()
    return Trace(steps, graph.soft, *_edges(graph.neighbours), recentred, flattened, even, clustered, weights)


def _fit(family: Family) -> Fit:
    x = None if isinstance(family, NeighbourFactors) else _view(family.x)
    strength, tau, alpha = (
        _view(each).ravel() for each in (family.strength, family.sigmoid.tau, family.sigmoid.alpha)
    )
    members = _view(family.members) if isinstance(family, MovingCentroid) else None
    return Fit(family.kind, strength, tau, alpha, x, members)


def _step(graph: FactorGraph, choice: LabellingStep, turn: int, place: int, fits: list[Fit]) -> Step:
    variable, label = int(_view(choice.variables)[place]), int(_view(choice.labels)[place])
    probabilities = softmax(_view(choice.logits)[:, place].astype(float))
    corrected = graph.corrections is not None and bool(_view(graph.corrections)[variable] >= 0)
    if choice.seed_weights is not None:
        terms, nobody = _terms("ccd", _view(choice.seed_weights)[..., variable]), np.empty(0, int)
        slopes = np.full(graph.task.n_way, choice.seed_slope)
        terms = [replace(term, slopes=slopes) for term in terms]
        return Step(turn, variable, label, probabilities, terms, [], [], nobody, nobody, corrected)
    terms = []
    for family in graph.unary:
        weights, x, theta = (_view(each)[..., variable] for each in (family.weights, family.x, family.theta))
        terms += _terms(family.kind, weights, x, theta, -theta * _steepness(family)[:, None])
    links = _links(graph, graph.neighbours, variable) if graph.neighbours else []
    for kind, labelled in (("knn", True), ("soft knn", False)):
        if graph.neighbours and (labelled or graph.soft):
            votes = np.zeros((len(graph.task.features), graph.task.n_way))
            for link in links:
                if link.labelled == labelled:
                    votes[link.backbone] += link.weight * link.membership
            terms += _terms(kind, votes)
    if graph.shares is not None:
        terms.append(Term("shares", None, _view(graph.shares)[:, 0].copy()))
    assert choice.supported is not None and choice.promising is not None
    supported, promising = (np.flatnonzero(_view(mask)) for mask in (choice.supported, choice.promising))
    return Step(turn, variable, label, probabilities, terms, links, fits, supported, promising, corrected)


def _steepness(family: Family) -> np.ndarray:
    """Return strength·τ for each backbone."""
    return _view(family.strength).ravel() * _view(family.sigmoid.tau).ravel()


def _terms(kind: str, *tables: np.ndarray) -> list[Term]:
    rows = zip(*(table.copy() for table in tables), strict=True)
    return [Term(kind, backbone, *row) for backbone, row in enumerate(rows)]


def _links(graph: FactorGraph, neighbours: NeighbourFactors, variable: int) -> list[NeighbourVote]:
    other = _view(neighbours.other)
    backbone, slot = _view(neighbours.filled)[..., variable].nonzero()
    at = backbone, slot, np.full_like(slot, variable)
    if neighbours.one_way is not None:
        incoming = ((other == variable) & (_view(neighbours.one_way) > 0)).nonzero()
        at = tuple(np.concatenate([at, incoming], axis=1))
    others = np.where(at[2] == variable, other[at], at[2])
    x, theta, weights = (_view(table)[at] for table in (neighbours.x, neighbours.theta, neighbours.weights))
    numbers = x, theta, weights, theta * _steepness(neighbours)[at[0]]
    columns = (each.tolist() for each in (others, at[0], *numbers, _view(graph.labelled)[others]))
    links = [NeighbourVote(*row) for row in zip(*columns, _view(graph.membership).T[others], strict=True)]
    return sorted(links, key=lambda link: (link.backbone, -link.similarity))


def _edges(neighbours: NeighbourFactors | None) -> tuple[np.ndarray, np.ndarray]:
    if neighbours is None:
        return np.empty((0, 3), int), np.empty(0)
    other = _view(neighbours.other)
    once = (_view(neighbours.filled) > 0) & (other > np.arange(other.shape[-1]))
    if neighbours.one_way is not None:
        once |= _view(neighbours.one_way) > 0
    backbone, _, variable = once.nonzero()
    return np.column_stack([backbone, *np.sort([variable, other[once]], axis=0)]), _view(neighbours.x)[once]


def _view(tensor: Tensor) -> np.ndarray:
    """Return the first episode's slice as an array. On the CPU it shares memory, so copy what the run will change."""
    return (tensor.numpy() if tensor.is_cpu else tensor.numpy(force=True))[0]
