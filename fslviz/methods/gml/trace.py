"""A run of GML on one episode, recorded: every label as a sum of terms that can be shown."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, softmax
from torch import Tensor

from fslviz.methods.gml.inference import Choice, Labelling


@dataclass(frozen=True)
class Term:
    """What one feature adds to each class's logit."""

    kind: str  # ccd, following, knowledge, knn, soft knn or shares
    backbone: int | None
    weights: np.ndarray  # (ways,)


@dataclass(frozen=True)
class Link:
    """A KNN factor on the variable being labelled."""

    other: int
    backbone: int
    similarity: float
    weight: float
    labelled: bool
    membership: np.ndarray  # the neighbour's, (ways,)


@dataclass(frozen=True)
class Step:
    """One label. Variables are numbered support first, then queries."""

    variable: int
    label: int
    probabilities: np.ndarray
    terms: list[Term]
    links: list[Link]
    seed: bool  # labelled by the one-shot rule, which need not pick the likeliest class
    supported: np.ndarray  # the top m
    promising: np.ndarray  # the top n

    @property
    def entropy(self) -> float:
        """The binary entropy of the top probability, in bits. Below one half it stays at its maximum."""
        top = max(0.5, float(self.probabilities.max()))
        return float((entr(top) + entr(1 - top)) / np.log(2))


@dataclass(frozen=True, repr=False)
class Trace:
    steps: list[Step]
    edges: np.ndarray  # the KNN factors: rows of (backbone, variable, variable)

    def __repr__(self) -> str:
        return f"Trace({len(self.steps)} steps, {len(self.edges)} KNN factors)"


def record(run: Labelling) -> Trace:
    """Run the labelling to its end, and keep the first episode's steps."""
    steps = [
        _step(run, choice, place) for choice in run.choices() for place in range(choice.variables.shape[1])
    ]
    linked = run.neighbours.linked[0].triu() & bool(run.options.knn)
    return Trace(steps, _array(linked.nonzero()))


def _step(run: Labelling, choice: Choice, place: int) -> Step:
    variable, label = int(choice.variables[0, place]), int(choice.labels[0, place])
    probabilities = softmax(_array(choice.logits[0, :, place]).astype(float))
    if choice.supported is None or choice.promising is None:
        terms = _terms("ccd", _array(run.seed_weights[0, :, :, variable]))
        return Step(variable, label, probabilities, terms, [], True, np.empty(0, int), np.empty(0, int))
    terms = [
        term for family in run.unary for term in _terms(family.kind, _array(family.weights[0, ..., variable]))
    ]
    links = _links(run, variable) if run.options.knn else []
    for kind, labelled in (("knn", True), ("soft knn", False)):
        if run.options.knn and (labelled or run.options.soft):
            votes = np.zeros((len(run.task.features), run.task.n_way))
            for link in links:
                if link.labelled == labelled:
                    votes[link.backbone] += link.weight * link.membership
            terms += _terms(kind, votes)
    if run.options.shares:
        terms.append(Term("shares", None, _array(run.share_term[0, :, 0])))
    supported, promising = (np.flatnonzero(_array(mask[0])) for mask in (choice.supported, choice.promising))
    return Step(variable, label, probabilities, terms, links, False, supported, promising)


def _terms(kind: str, weights: np.ndarray) -> list[Term]:
    return [Term(kind, backbone, row) for backbone, row in enumerate(weights)]


def _links(run: Labelling, variable: int) -> list[Link]:
    neighbours = run.neighbours
    tables = (neighbours.filled, neighbours.other, neighbours.x, neighbours.weights)
    filled, others, x, weights = (_array(table[0, ..., variable]) for table in tables)  # (backbones, slots)
    labelled, membership = _array(run.labelled[0]), _array(run.membership[0])
    links = []
    for at in zip(*filled.nonzero(), strict=True):
        other = int(others[at])
        links.append(
            Link(
                other,
                int(at[0]),
                float(x[at]),
                float(weights[at]),
                bool(labelled[other]),
                membership[:, other].copy(),
            )
        )
    return links


def _array(tensor: Tensor) -> np.ndarray:
    """A copy, because the run goes on changing its tensors."""
    return tensor.cpu().numpy().copy()
