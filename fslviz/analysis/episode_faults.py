"""Detect faults of a whole episode: one class takes most queries, or attracts them by a short prototype.

A fault is reported only if undoing it raises the accuracy.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch

from fslviz.data.episodes.episode import Episode
from fslviz.methods import entry_of, gpn
from fslviz.methods.gml.shares import sinkhorn_bias
from fslviz.workspace import BoundMethod

# A class has collapsed the episode if it takes over half of the queries, and 1.5 times its true share.
_MOST, _TOO_MANY = 0.5, 1.5
_SHORTER = 0.97  # A prototype is short below this share of the other prototypes' mean length.
_SINKHORN_TURNS, _LEAST_PROBABILITY = 60, 1e-20


@dataclass(frozen=True)
class Fault:
    way: int
    taken: int  # the number of queries that were given this class
    own: int  # the number of queries that really are of this class
    labels: np.ndarray  # the predicted labels once the fault is undone
    length: float = 1.0  # the length of its prototype, relative to the others' mean

    def mends(self, query: int, labels: np.ndarray, truth: np.ndarray) -> bool:
        return bool(labels[query] == self.way and self.labels[query] == truth[query])


def collapse(episode: Episode, labels: np.ndarray, probabilities: np.ndarray) -> Fault | None:
    """Detect that one class takes most of the queries, or return None.

    The fault is undone by adding a bias to each class, such that each expects its true share of the queries.
    """
    way, taken, own = _greediest(episode, labels)
    if taken <= _MOST * len(labels) or taken < _TOO_MANY * own or np.isnan(probabilities).any():
        return None
    logits = torch.tensor(probabilities, dtype=torch.float64).clamp(min=_LEAST_PROBABILITY).log().T[None]
    true_counts = torch.tensor(np.bincount(episode.query_labels, minlength=logits.shape[1])).view(1, -1, 1)
    for _ in range(
        _SINKHORN_TURNS
    ):  # Sinkhorn aims at even shares, so each class starts with `taken` set to its gap to the largest class.
        logits = logits + sinkhorn_bias(
            torch.zeros_like(logits[..., :1]), logits, taken=true_counts.max() - true_counts
        )
    return _if_it_helps(Fault(way, taken, own, logits[0].argmax(0).numpy()), episode, labels)


def attraction(bound: BoundMethod, episode: Episode, labels: np.ndarray) -> Fault | None:
    """Detect that one class attracts queries because its prototype is short, or return None.

    Dissimilar examples have a short mean, which lies near any query that is far from all classes. The fault is undone
    by giving all prototypes the same length.
    """
    way, taken, own = _greediest(episode, labels)
    if taken < _TOO_MANY * max(1, own) or ((entry := entry_of(bound.name)) and entry.transductive):
        return None
    task, prototypes = bound.task([episode]), None
    if isinstance(method := bound.method, gpn.GPN):
        prototypes = gpn.prototypes(
            task, method.lam if isinstance(method.lam, int | float) else float(gpn.auto_lam(task.rescaled()))
        )
    lengths = [each.norm(dim=-1, keepdim=True).clamp(min=1e-9) for each in prototypes or task.support_means()]
    overall = task.joined(lengths)[0].norm(dim=-1)
    length = float(overall[way] * (len(overall) - 1) / (overall.sum() - overall[way]))
    if length > _SHORTER:
        return None
    stretches = [each.mean(1, keepdim=True) / each for each in lengths]  # (1, ways, 1)
    features = tuple(
        torch.cat(
            [each[:, : task.n_support] * stretch[:, episode.support_labels], each[:, task.n_support :]], dim=1
        )
        for each, stretch in zip(task.features, stretches, strict=True)
    )
    knowledge = task.knowledge and tuple(
        each * stretch for each, stretch in zip(task.knowledge, stretches, strict=True)
    )
    undone = bound(replace(task, features=features, knowledge=knowledge)).labels[0].numpy()
    return _if_it_helps(Fault(way, taken, own, undone, length), episode, labels)


def _greediest(episode: Episode, labels: np.ndarray) -> tuple[int, int, int]:
    taken, own = (
        np.bincount(each, minlength=len(episode.classes)) for each in (labels, episode.query_labels)
    )
    way = int((taken - own).argmax())
    return way, int(taken[way]), int(own[way])


def _if_it_helps(fault: Fault, episode: Episode, labels: np.ndarray) -> Fault | None:
    truth = episode.query_labels
    return fault if (fault.labels == truth).sum() > (labels == truth).sum() else None
