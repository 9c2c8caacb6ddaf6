"""An episode run again with one thing changed at a time. Each rerun answers for every query at once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from fslviz.analysis.edits import redrawn
from fslviz.data.episodes import Episode
from fslviz.methods.gml import GML
from fslviz.methods.gpn import GPN
from fslviz.methods.task import Method, Prediction
from fslviz.workspace import Workspace

REDRAWS, GML_REDRAWS = 48, 16  # GML costs some twenty times as much
REDRAWS_OF_ONE_CLASS = 8
_PAIRS = 400_000  # reruns × images² for one kind of intervention. Large episodes get fewer reruns.
_FEWEST_RERUNS = 4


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
    """`forced` gives GML labels that it must assign in every run, by query position."""

    def __init__(
        self, workspace: Workspace, episode: Episode, method: Method, forced: dict[int, int]
    ) -> None:
        self.workspace, self.episode, self.method = workspace, episode, method
        self._forced = np.array([forced.get(query, -1) for query in range(len(episode.query))])
        self._reruns = max(_FEWEST_RERUNS, _PAIRS // len(episode.rows) ** 2)
        self._redraws = min(GML_REDRAWS if isinstance(method, GML) else REDRAWS, self._reruns)
        self.order: list[int] = []  # in which GML labelled the queries
        if isinstance(method, GML):
            steps = method.trace(
                workspace.task([episode], method.needs_knowledge), torch.from_numpy(self._forced)[None]
            ).steps
            self.order = [step.variable - len(episode.support) for step in steps]
            steps = sorted(steps, key=lambda step: step.variable)
            self.labels = np.array([step.label for step in steps])
            self.probabilities = np.array([step.probabilities for step in steps])
        else:
            prediction = self._run(method, [episode])
            self.labels, self.probabilities = (
                prediction.labels[0].numpy(),
                prediction.probabilities[0].numpy(),
            )
        self.wrong: list[int] = np.flatnonzero(self.labels != episode.query_labels).tolist()

    @property
    def in_own_domains(self) -> Score:
        """With every support image redrawn from the domain that it has."""
        return self._scores["own", 0]

    def in_domain(self, domain: int) -> Score:
        """With all the support from the domain of a wrong query. A class already there draws as it does above."""
        return self._scores["domain", domain]

    def with_class_redrawn(self, way: int) -> Score:
        """With the support of one class alone redrawn, which must have a part in some mistake."""
        return self._scores["class", way]

    @cached_property
    def without_knowledge(self) -> np.ndarray:
        """The probability of each query's true class where it is then right, and zero elsewhere."""
        method, truth = self.method, self.episode.query_labels
        if isinstance(method, GPN):
            prediction = self._run(GPN(lam=1), [self.episode])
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
        culprits, truth = (
            [query for query in self.order if query in self.wrong][: self._reruns],
            self.episode.query_labels,
        )
        if not culprits:
            return {}
        corrections = np.tile(self._forced, (len(culprits), 1))
        corrections[np.arange(len(culprits)), culprits] = truth[culprits]
        labels = self._run(self.method, [self.episode] * len(culprits), corrections).labels.numpy()
        return dict(zip(culprits, labels == truth, strict=True))

    @cached_property
    def to_centres(self) -> np.ndarray:
        """(queries, ways): distances to the mean of each class's every image, the query itself left out."""
        workspace, episode = self.workspace, self.episode
        pools = [workspace.dataset.pool(class_id) for class_id in episode.classes]
        centres = torch.stack([workspace.vectors(pool).mean(0) for pool in pools])
        distances = torch.cdist(workspace.vectors(episode.query), centres).numpy()
        # Leaving a point out of a mean of n moves that mean away from it by the factor n / (n − 1).
        sizes = np.array([len(pool) for pool in pools])[episode.query_labels]
        distances[np.arange(len(distances)), episode.query_labels] *= sizes / (sizes - 1)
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
        for domain in set(dataset.domain_of[episode.query[self.wrong]].tolist()):
            if (dataset.domain_of[episode.support] != domain).any():
                groups["domain", domain] = self._redrawn(self._redraws, domain)
        ways = {*self.labels[self.wrong].tolist(), *episode.query_labels[self.wrong].tolist()}
        draws = groups["own", 0][: max(2, min(REDRAWS_OF_ONE_CLASS, self._reruns // len(ways)))]
        for way in ways:
            own = episode.support_labels == way
            groups["class", way] = [
                replace(episode, support=np.where(own, d.support, episode.support)) for d in draws
            ]
        episodes, size = [each for group in groups.values() for each in group], 4 * self._reruns
        labels = [
            self._run(self.method, episodes[at : at + size]).labels for at in range(0, len(episodes), size)
        ]
        # A query that was lent to the support is not judged in that redraw.
        tried = np.array(
            [~np.isin(dataset.original_of(e.query), dataset.original_of(e.support)) for e in episodes]
        )
        right = tried & (torch.cat(labels).numpy() == episode.query_labels)
        starts = np.cumsum([0, *map(len, groups.values())])[:-1]
        sums = (np.add.reduceat(table.astype(int), starts) for table in (right, tried))
        return dict(zip(groups, map(Score, *sums), strict=True))

    def _run(
        self, method: Method, episodes: list[Episode], corrections: np.ndarray | None = None
    ) -> Prediction:
        task = self.workspace.task(episodes, method.needs_knowledge)
        if not isinstance(method, GML):
            return method(task)
        given = np.tile(self._forced, (len(episodes), 1)) if corrections is None else corrections
        return method.what_if(task, torch.from_numpy(given))
