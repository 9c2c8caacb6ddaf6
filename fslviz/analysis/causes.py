"""Why a query is wrong. A cause holds when the intervention that undoes it mends the query."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from fslviz.analysis.edits import redrawn
from fslviz.data.episodes import Episode
from fslviz.errors import FslvizError
from fslviz.methods import find_method
from fslviz.methods.gml import GML
from fslviz.methods.gpn import GPN
from fslviz.methods.task import Method
from fslviz.workspace import Workspace

DOMAIN, UNLUCKY, KNOWLEDGE = "domain mismatch", "unlucky support", "misleading knowledge"
INHERITED, OVERLAP, UNEXPLAINED = "inherited mistake", "overlap or odd image", "unexplained"
CAUSES = (DOMAIN, UNLUCKY, KNOWLEDGE, INHERITED, OVERLAP, UNEXPLAINED)
REDRAWS, GML_REDRAWS = 48, 16  # GML costs some twenty times as much
_PAIRS = 400_000  # reruns × images² for one kind of intervention. Large episodes get fewer reruns.
_FEWEST_RERUNS = 4


@dataclass(frozen=True)
class Cause:
    name: str
    sentence: str


@dataclass(frozen=True)
class Failure:
    query: int  # its position in the episode
    truth: int
    label: int
    margin: float  # the probability of the label given, less that of the true class
    causes: list[Cause]  # the chief one first; never empty


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Every wrong query of one episode, with its causes. It uses the true labels throughout."""

    workspace: Workspace
    episode: Episode
    failures: list[Failure]

    def counts(self) -> Counter[str]:
        """Queries by their chief cause."""
        return Counter(failure.causes[0].name for failure in self.failures)

    def table(self) -> pd.DataFrame:
        dataset, episode = self.workspace.dataset, self.episode
        rows = [
            [
                *dataset.images[["name", "domain"]].iloc[episode.query[f.query]],
                *(dataset.labels[episode.classes[way]] for way in (f.truth, f.label)),
                round(f.margin, 4),
                f.causes[0].name,
                "; ".join(cause.name for cause in f.causes[1:]),
                " ".join(cause.sentence for cause in f.causes),
            ]
            for f in self.failures
        ]
        return pd.DataFrame(
            rows, columns=["file", "domain", "truth", "label", "margin", "cause", "other_causes", "evidence"]
        )

    def __repr__(self) -> str:
        return f"Explanation({len(self.failures)} wrong: {dict(self.counts().most_common())})"


def explain(
    workspace: Workspace,
    episode: Episode,
    method: str | Method = "protonet",
    forced: dict[int, int] | None = None,
    **options: Any,
) -> Explanation:
    """`forced` gives GML labels that it must assign, by query position: a way to plant a mistake."""
    if not episode.labelled:
        raise FslvizError("Failures can be explained only where the queries' true classes are known.")
    trials = _Trials(
        workspace,
        episode,
        find_method(method, **options) if isinstance(method, str) else method,
        forced or {},
    )
    failures = []
    for query in trials.wrong.tolist():
        label, truth = int(trials.labels[query]), int(episode.query_labels[query])
        margin = float(trials.probabilities[query, label] - trials.probabilities[query, truth])
        failures.append(Failure(query, truth, label, margin, trials.causes(query)))
    return Explanation(workspace, episode, failures)


class _Trials:
    """All the interventions on one episode. Each is run once, and answers for every query."""

    def __init__(
        self, workspace: Workspace, episode: Episode, method: Method, forced: dict[int, int]
    ) -> None:
        self.workspace, self.episode, self.method = workspace, episode, method
        self.forced = np.array([forced.get(query, -1) for query in range(len(episode.query))])
        self.reruns = max(_FEWEST_RERUNS, _PAIRS // len(episode.rows) ** 2)
        dataset, task = workspace.dataset, workspace.task([episode], method.needs_knowledge)
        self.order: list[int] = []  # in which GML labelled the queries
        if isinstance(method, GML):
            steps = method.trace(task, torch.from_numpy(self.forced)[None]).steps
            self.order = [step.variable - len(episode.support) for step in steps]
            steps = sorted(steps, key=lambda step: step.variable)
            self.labels, self.probabilities = (
                np.array([s.label for s in steps]),
                np.array([s.probabilities for s in steps]),
            )
        else:
            prediction = method(task)
            self.labels, self.probabilities = (
                prediction.labels[0].numpy(),
                prediction.probabilities[0].numpy(),
            )
        self.wrong = np.flatnonzero(self.labels != episode.query_labels)
        if not len(self.wrong):
            return
        self.redraws, rng = (
            min(GML_REDRAWS if isinstance(method, GML) else REDRAWS, self.reruns),
            np.random.default_rng(episode.query),
        )
        self.query_domains = dataset.domain_of[episode.query]
        self.in_own_domain = self._right(redrawn(dataset, episode, self.redraws, rng)).sum(0)
        self.in_domain = {}  # how often each query is right with the support from this domain
        for domain in np.unique(self.query_domains[self.wrong]):
            moved = redrawn(dataset, episode, self.redraws, rng, domain)
            if (dataset.domain_of[moved[0].support] != dataset.domain_of[episode.support]).any():
                self.in_domain[domain] = self._right(moved).sum(0)
        self.without_knowledge = self._without_knowledge()
        self.culprits = [query for query in self.order if query in self.wrong][: self.reruns]
        self.once_corrected = (
            self._once_corrected() if self.culprits else np.empty((0, len(episode.query)), bool)
        )
        self.to_centres = self._to_centres()

    def causes(self, query: int) -> list[Cause]:
        """Knowledge and earlier labels come first, because mending them keeps the support as it is.

        But an inherited mistake yields to the support if a redraw mends the earlier label too.
        """
        by_support = self._support_causes(query)
        found = []
        if self.without_knowledge is not None and self.without_knowledge[query]:
            undone = "With λ = 1" if isinstance(self.method, GPN) else "Without the knowledge factor"
            found.append(Cause(KNOWLEDGE, f"{undone} it is right, at {self.without_knowledge[query]:.0%}."))
        earlier = (c for c, right in zip(self.culprits, self.once_corrected, strict=True) if right[query])
        culprit = next((c for c in earlier if self.order.index(c) < self.order.index(query)), None)
        if culprit is None:
            found += by_support
        else:
            truth, label = (
                self._title(labels[culprit]) for labels in (self.episode.query_labels, self.labels)
            )
            step = self.order.index(culprit) + 1
            inherited = Cause(
                INHERITED, f"It is right once step {step}, which took “{truth}” for “{label}”, is corrected."
            )
            found += [*by_support, inherited] if self._support_causes(culprit) else [inherited, *by_support]
        distances, truth_way = self.to_centres[query], self.episode.query_labels[query]
        if distances.argmin() != truth_way:
            nearer = f"nearer to “{self._title(distances.argmin())}” ({distances.min():.2f})"
            found.append(
                Cause(
                    OVERLAP,
                    f"Even with centroids of all the data it is {nearer} than to its own ({distances[truth_way]:.2f}).",
                )
            )
        redraws = f"{self.in_own_domain[query]} of {self.redraws} redraws"
        return found or [
            Cause(UNEXPLAINED, f"No one change mends it. With other support it is right in {redraws}.")
        ]

    def _support_causes(self, query: int) -> list[Cause]:
        """A draw from the query's domain is a redraw too, so the domain counts only if it does better."""
        own, total, domain = self.in_own_domain[query], self.redraws, self.query_domains[query]
        found = []
        if domain in self.in_domain:
            moved = self.in_domain[domain][query]
            # Two draws from one distribution differ by this much less than one time in ten.
            if 2 * moved >= total and moved - own >= total**0.5:
                name = self.workspace.dataset.domain_title(self.workspace.dataset.domains[domain])
                sentence = (
                    f"With support from its own domain, {name}, it is right in {moved} of {total} redraws"
                )
                found.append(Cause(DOMAIN, f"{sentence}; with the support's domains, in {own}."))
        if 2 * own >= total:
            sentence = (
                f"With other support images from the same domains it is right in {own} of {total} redraws."
            )
            found.append(Cause(UNLUCKY, sentence))
        return found

    def _right(self, episodes: list[Episode], corrections: np.ndarray | None = None) -> np.ndarray:
        task = self.workspace.task(episodes, self.method.needs_knowledge)
        if isinstance(self.method, GML):
            given = np.tile(self.forced, (len(episodes), 1)) if corrections is None else corrections
            return (
                self.method.what_if(task, torch.from_numpy(given)).labels.numpy() == self.episode.query_labels
            )
        return self.method(task).labels.numpy() == self.episode.query_labels

    def _without_knowledge(self) -> np.ndarray | None:
        """The probability of each query's true class where it is then right, and zero elsewhere."""
        method, task = self.method, self.workspace.task([self.episode], self.method.needs_knowledge)
        if isinstance(method, GPN):
            prediction = GPN(lam=1)(task)
        elif isinstance(method, GML) and method.knowledge and (method.ccd or method.knn or method.following):
            prediction = replace(method, knowledge=0).what_if(task, torch.from_numpy(self.forced)[None])
        else:
            return None
        truth = self.episode.query_labels
        return prediction.probabilities[0].numpy()[np.arange(len(truth)), truth] * (
            prediction.labels[0].numpy() == truth
        )

    def _once_corrected(self) -> np.ndarray:
        corrections = np.tile(self.forced, (len(self.culprits), 1))
        corrections[np.arange(len(self.culprits)), self.culprits] = self.episode.query_labels[self.culprits]
        return self._right([self.episode] * len(self.culprits), corrections)

    def _to_centres(self) -> np.ndarray:
        """(queries, ways): distances to the mean of each class's every image, the query itself left out."""
        workspace, episode = self.workspace, self.episode
        pools = [workspace.dataset.pool(class_id) for class_id in episode.classes]
        sums = torch.stack([workspace.vectors(pool).sum(0) for pool in pools])
        queries = workspace.vectors(episode.query)
        distances = torch.cdist(queries, sums / torch.tensor([len(pool) for pool in pools])[:, None]).numpy()
        # Leaving a point out of a mean of n moves that mean away from it by the factor n / (n − 1).
        sizes = np.array([len(pool) for pool in pools])[episode.query_labels]
        distances[np.arange(len(queries)), episode.query_labels] *= sizes / (sizes - 1)
        return distances

    def _title(self, way: int) -> str:
        return self.workspace.dataset.titles[self.episode.classes[way]]
