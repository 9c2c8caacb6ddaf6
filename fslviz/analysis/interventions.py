"""An episode run again with one thing changed at a time. Each rerun answers for every query at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from fslviz.analysis.edits import redrawn
from fslviz.analysis.episode_faults import Fault, attraction, collapse
from fslviz.data.answers import Answers
from fslviz.data.dataset import Domains
from fslviz.data.episodes.episode import Episode
from fslviz.methods import entry_of
from fslviz.methods.gml import GML
from fslviz.methods.gpn import GPN
from fslviz.methods.peers.zero_shot import ZeroShot
from fslviz.methods.protonet import ProtoNet
from fslviz.methods.task import Method, Prediction
from fslviz.workspace import BoundMethod
from fslviz.workspace.readiness import needs_of

REDRAWS, GML_REDRAWS = 48, 16  # GML costs some twenty times as much
REDRAWS_OF_ONE_CLASS = 8
_PAIRS = 400_000  # reruns × images² for one kind of intervention. Large episodes get fewer reruns.
# Features in one batch. Quick methods gain by staying in the cache, and GML by fewer calls.
_VALUES, _VALUES_FOR_GML = 2_000_000, 40_000_000
_FEWEST_RERUNS = 4
_FEWEST_DOMAINS = 4  # that the support is moved to


@dataclass(frozen=True)
class Score:
    """For each query: the redraws that could judge it, and in how many of them it was right."""

    right: np.ndarray
    tried: np.ndarray

    def mends(self, query: int) -> bool:
        return bool(2 * self.right[query] >= self.tried[query] > 0)

    def share(self, query: int) -> float:
        return float(self.right[query] / max(1, self.tried[query]))

    def text(self, query: int) -> str:
        return f"{self.right[query]} of {self.tried[query]}"


class Interventions:
    """`forced` gives GML labels that it must assign in every run, by query position.

    Without `by_class`, no class's support is redrawn alone. That changes no cause, and saves a third of the runs.
    """

    def __init__(
        self, bound: BoundMethod, episode: Episode, forced: dict[int, int], by_class: bool = True
    ) -> None:
        self._bound, self.workspace, self.episode = bound, bound.workspace, episode
        self.method = method = bound.method
        self._forced = np.array([forced.get(query, -1) for query in range(len(episode.query))])
        self._reruns = max(_FEWEST_RERUNS, _PAIRS // len(episode.rows) ** 2)
        self._redraws = min(GML_REDRAWS if isinstance(method, GML) else REDRAWS, self._reruns)
        self.order: list[int] = []  # in which GML labelled the queries
        if isinstance(method, GML):
            order, prediction = method.in_order(bound.task([episode]), torch.from_numpy(self._forced)[None])
            self.order = order[0].tolist()
        else:
            prediction = bound.predict([episode])
        self.labels, self.probabilities = prediction.labels[0].numpy(), prediction.probabilities[0].numpy()
        self.wrong: list[int] = np.flatnonzero(self.labels != episode.query_labels).tolist()
        # Those with the most mistakes come first, since a large episode cannot have all of them tried.
        domains = self.workspace.dataset.domain_of[episode.query[self.wrong]]
        ways = np.concatenate([self.labels[self.wrong], episode.query_labels[self.wrong]])
        self._suspects = {"domain": _by_count(domains), "class": _by_count(ways) if by_class else []}
        self.domains = self._suspects["domain"][: max(_FEWEST_DOMAINS, self._reruns)]
        self.ways = self._suspects["class"][: 2 * _PAIRS // len(episode.rows) ** 2]

    def coverage(self) -> str:
        """Say which tests were left out to save time. Return "" if none was."""
        mistakes = len(self.wrong) if isinstance(self.method, GML) else 0
        domains, classes = (len(self._suspects[kind]) for kind in ("domain", "class"))
        cuts = (
            (
                self._reruns,
                mistakes,
                "Only the first {} of GML's {} mistakes were tested as causes of later ones.",
            ),
            (
                len(self.domains),
                domains,
                "New support was drawn from only {} of the {} domains that have mistakes.",
            ),
            (
                len(self.ways),
                classes,
                "New support for one class alone was tried for {} of the {} confused classes.",
            ),
        )
        told = [text.format(tried, wanted) for tried, wanted, text in cuts if tried < wanted]
        return " ".join(["To save time, some tests were left out.", *told]) if told else ""

    @property
    def in_own_domains(self) -> Score:
        """With every support image redrawn from the domain that it has."""
        return self._scores["own", 0]

    def in_domain(self, domain: int) -> Score:
        """With all the support from the domain, one of `domains`. A class already there draws as it does above."""
        return self._scores["domain", domain]

    def with_class_redrawn(self, way: int) -> Score:
        """With the support of one class alone redrawn, one of `ways`."""
        return self._scores["class", way]

    @cached_property
    def without_knowledge(self) -> np.ndarray:
        """The probability of each query's true class where it is then right, and zero elsewhere."""
        method, truth = self.method, self.episode.query_labels
        if isinstance(method, GPN):
            prediction = self._run(GPN(lam=1), [self.episode])
        elif isinstance(method, ZeroShot):
            prediction = self._run(ProtoNet(), [self.episode])
        elif isinstance(method, GML) and method.knowledge and (method.ccd or method.knn or method.following):
            prediction = self._run(replace(method, knowledge=0), [self.episode])
        else:
            return np.zeros(len(truth))
        return prediction.probabilities[0].numpy()[np.arange(len(truth)), truth] * (
            prediction.labels[0].numpy() == truth
        )

    @cached_property
    def once_corrected(self) -> dict[int, np.ndarray]:
        """For GML's wrong labels, earliest first: which queries are right once that one is corrected."""
        truth = self.episode.query_labels
        culprits = [query for query in self.order if self.labels[query] != truth[query]][: self._reruns]
        if not culprits:
            return {}
        corrections = np.tile(self._forced, (len(culprits), 1))
        corrections[np.arange(len(culprits)), culprits] = truth[culprits]
        labels = self._labels_in([self.episode] * len(culprits), corrections)
        return dict(zip(culprits, labels == truth, strict=True))

    @cached_property
    def with_other_poolings(self) -> dict[str, np.ndarray]:
        """For each other pooling that is at hand, which queries it gets right. The best pooling comes first."""
        view, right = self.workspace, {}
        for name in (name for name in view.poolings if name != view.pooling):
            if not needs_of(other := view.using(pooling=name), False, view):
                right[name] = replace(self._bound, workspace=other).run(self.episode).correct
        return dict(sorted(right.items(), key=lambda each: -each[1].sum()))

    @cached_property
    def collapse(self) -> Fault | None:
        return collapse(self.episode, self.labels, self.probabilities)

    @cached_property
    def attraction(self) -> Fault | None:
        return attraction(self._bound, self.episode, self.labels)

    @cached_property
    def judged_alone(self) -> np.ndarray:
        """Which queries ProtoNet gets right, if the method lets them influence each other."""
        entry = entry_of(self._bound.name)
        together = isinstance(self.method, GML) or (entry and entry.transductive)
        labels = self._run(ProtoNet(), [self.episode]).labels[0].numpy() if together else -1
        return np.equal(labels, self.episode.query_labels)

    @cached_property
    def to_centres(self) -> np.ndarray:
        """(queries, ways): distances to the mean of each class's every image, the query's own group left out."""
        return self._to_centres([None] * len(self.episode.classes))

    @cached_property
    def to_centres_of_support_domains(self) -> np.ndarray:
        """As `to_centres`, of each class's images in the domains that its support has."""
        dataset, episode = self.workspace.dataset, self.episode
        domains = (
            dataset.domain_of[episode.support[episode.support_labels == way]]
            for way in range(len(episode.classes))
        )
        return self._to_centres([tuple(dataset.domains[each] for each in np.unique(own)) for own in domains])

    @cached_property
    def to_centres_of_own_domain(self) -> np.ndarray:
        """As `to_centres`, of the images in each query's domain."""
        dataset, distances = self.workspace.dataset, self.to_centres.copy()
        domains = dataset.domain_of[self.episode.query]
        for domain in np.unique(domains[self.wrong]) if len(dataset.domains) > 1 else ():
            distances[domains == domain] = self._to_centres([dataset.domains[domain]] * distances.shape[1])[
                domains == domain
            ]
        return distances

    def _to_centres(self, domains: Sequence[Domains]) -> np.ndarray:
        """A class with under two groups there is taken whole."""
        workspace, dataset, episode = self.workspace, self.workspace.dataset, self.episode
        pools = [dataset.pool(class_id, own) for class_id, own in zip(episode.classes, domains, strict=True)]
        pools = [
            pool if len(np.unique(dataset.group_of[pool])) > 1 else dataset.pool(class_id)
            for pool, class_id in zip(pools, episode.classes, strict=True)
        ]
        queries, distances = (
            workspace.vectors(episode.query, episode),
            np.empty((len(episode.query), len(pools)), np.float32),
        )
        for way, pool in enumerate(pools):
            vectors, groups = workspace.vectors(pool, episode), dataset.group_of[pool]
            near = np.flatnonzero(np.isin(groups, dataset.group_of[episode.query]))
            own = torch.from_numpy(dataset.group_of[episode.query, None] == groups[near]).float()
            centres = (vectors.sum(0) - own @ vectors[near]) / (len(pool) - own.sum(1, keepdim=True))
            distances[:, way] = (queries - centres).norm(dim=1).nan_to_num(torch.inf)
        return distances

    def _redrawn(self, count: int, domain: int | None = None) -> list[Episode]:
        return redrawn(
            self.workspace.dataset, self.episode, count, int(self.episode.query.sum()), domain, borrow=True
        )

    @cached_property
    def _scores(self) -> dict[tuple[str, int], Score]:
        """All the redraws in one batch, since much of GML's time is for each call and not for each episode."""
        dataset, episode = self.workspace.dataset, self.episode
        groups = {("own", 0): self._redrawn(self._redraws)}
        for domain in self.domains:
            if (dataset.domain_of[episode.support] != domain).any():
                groups["domain", domain] = self._redrawn(self._redraws, domain)
        draws = groups["own", 0][: max(2, min(REDRAWS_OF_ONE_CLASS, self._reruns // max(1, len(self.ways))))]
        for way in self.ways:
            own = episode.support_labels == way
            groups["class", way] = [
                replace(episode, support=np.where(own, d.support, episode.support)) for d in draws
            ]
        episodes = [each for group in groups.values() for each in group]
        # A query whose group was lent to the support is not judged in that redraw.
        tried = np.array([~np.isin(dataset.group_of[e.query], dataset.group_of[e.support]) for e in episodes])
        right = tried & (self._labels_in(episodes) == episode.query_labels)
        starts = np.cumsum([0, *map(len, groups.values())])[:-1]
        sums = (np.add.reduceat(table.astype(int), starts) for table in (right, tried))
        return dict(zip(groups, map(Score, *sums), strict=True))

    def _labels_in(self, episodes: list[Episode], corrections: np.ndarray | None = None) -> np.ndarray:
        """In batches of bounded memory."""
        images, values = len(self.episode.rows), self.workspace.vectors(self.episode.rows[:1]).numel()
        room = _VALUES_FOR_GML if isinstance(self.method, GML) else _VALUES
        size = max(1, min(8 * _PAIRS // images**2, room // (images * values)))
        parts = [slice(at, at + size) for at in range(0, len(episodes), size)]
        runs = (
            self._run(self.method, episodes[at], None if corrections is None else corrections[at])
            for at in parts
        )
        return np.concatenate([run.labels.numpy() for run in runs])

    def _run(
        self, method: Method | Answers, episodes: list[Episode], corrections: np.ndarray | None = None
    ) -> Prediction:
        bound = replace(self._bound, method=method)
        if not isinstance(method, GML):
            return bound.predict(episodes)
        given = np.tile(self._forced, (len(episodes), 1)) if corrections is None else corrections
        return method.what_if(bound.task(episodes), torch.from_numpy(given))


def _by_count(values: np.ndarray) -> list[int]:
    return [value for value, _ in Counter(values.tolist()).most_common()]
