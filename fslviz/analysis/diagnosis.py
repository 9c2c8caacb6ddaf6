"""Diagnose a run of many episodes: rank the worst ones, and find the images and causes behind the mistakes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Unpack

import numpy as np
import pandas as pd

from fslviz.analysis.causes import Explanation, causes_of, explain, explanation_of
from fslviz.analysis.comparison import Comparison
from fslviz.analysis.evaluating import evaluate
from fslviz.analysis.evaluation import Evaluation
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.settings import EpisodeOptions
from fslviz.errors import require_choice, require_kind
from fslviz.progress import progress
from fslviz.workspace import AnyEpisodes, AnyMethods, Workspace

EXAMINED = 100  # the number of episodes, from the top of a ranking, that are searched for a cause
_FEWEST_EXAMINED, _USUAL_IMAGES = 3, 320


def diagnose(
    workspace: Workspace,
    methods: AnyMethods = "protonet,gpn,gml",
    episodes: AnyEpisodes | None = None,
    **settings: Unpack[EpisodeOptions],
) -> "Diagnosis":
    """Run methods over many episodes and keep every answer, to find where and why they fail.

    Args:
        workspace: From `open`.
        methods: As for `evaluate`. Where a later call names no method, it means the first.
        episodes: As for `evaluate`.
        **settings: `EpisodeSettings`.

    Returns:
        A `Diagnosis`.

    Example:
        >>> run = fslviz.diagnose(fslviz.open("demo"), "protonet,gpn", episodes=50)
        >>> worst = run.ranking().index[0]
        >>> wrong = len(run.explain(worst).failures)
        >>> wrong == round(75 * (1 - run.accuracies["protonet"].min() / 100))
        True
    """
    return Diagnosis(**vars(evaluate(workspace, methods, episodes, keep_queries=True, **settings)))


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Evaluation):
    """An `Evaluation` that has kept every answer, and can say where and why it fails. `diagnose` makes one."""

    _explanations: dict[tuple[str, int], Explanation] = field(default_factory=dict)
    _chief: dict[tuple[str, int], Counter[str]] = field(default_factory=dict)

    @property
    def evaluation(self) -> Evaluation:
        """The run's `Evaluation`, which is the diagnosis itself."""
        return self

    def affordable(self, usual: int = EXAMINED) -> int:
        """Return how many episodes to search for causes. Above 320 images an episode, it falls with their square."""
        images = self.supports.counts.max() + self.queries.counts.max()
        return min(usual, max(_FEWEST_EXAMINED, int(usual * (_USUAL_IMAGES / images) ** 2)))

    def episode(self, index: int) -> Episode:
        """Return the run's episode with this index."""
        return self.episodes[index]

    def explain(self, index: int, method: str | None = None) -> Explanation:
        """Find the causes of each mistake in the episode with this index."""
        episode = self.episode(index)
        key = self._name(method), int(index)
        if key not in self._explanations:
            self._explanations[key] = explain(self.workspace, episode, self.methods[key[0]])
        return self._explanations[key]

    def compare(self, before: str, after: str) -> Comparison:
        """Compare two of the run's methods, given by name."""
        return Comparison((self, self._name(before)), (self, self._name(after)))

    def ranking(
        self,
        method: str | None = None,
        against: str | None = None,
        label: str | None = None,
        domain: str | None = None,
        cause: str | None = None,
        mistakes_in: str | None = None,
    ) -> pd.DataFrame:
        """Rank the episodes, with each method's accuracy: the worst first, or those where `against` disagrees most.

        `label` keeps episodes with that class, and `domain` those with support from it. `mistakes_in` keeps
        those in which most wrong queries are of a domain. `cause` keeps, of the first `affordable()` that are left,
        those in which it is the commonest chief cause.
        """
        dataset, method = self.workspace.dataset, self._name(method)
        table, kept = self.accuracies.copy(), np.ones(len(self.accuracies), dtype=bool)
        supports, queries = self.supports, self.queries
        for kind, value, names, of in (
            ("class", label, dataset.labels, dataset.class_of),
            ("domain", domain, dataset.domains, dataset.domain_of),
        ):
            if value is not None:
                require_choice(kind, value, names)
                kept &= supports.per_episode(of[supports.rows] == names.index(value)) > 0
        if mistakes_in is not None:
            require_choice("domain", mistakes_in, dataset.domains)
            wrong = self._labels(method) != self._truth
            there = dataset.domain_of[queries.rows] == dataset.domains.index(mistakes_in)
            kept &= 2 * queries.per_episode(wrong & there) > queries.per_episode(wrong)
        if against is None:
            table = table[kept].sort_values(method, kind="stable")
        else:
            table["disagreements"] = queries.per_episode(
                self._labels(method) != self._labels(self._name(against))
            )
            table = table[kept].sort_values("disagreements", ascending=False, kind="stable")
        if cause is None:
            return table
        require_choice(
            f"cause that {method} can be tested for called", cause, causes_of(self.methods[method])
        )
        table = table[: self.affordable()]
        counts = self.cause_counts(table.index, method)
        return table[(counts[cause] > 0) & (counts[cause] == counts.max(axis=1))]

    def cause_counts(self, indices: Sequence[int], method: str | None = None) -> pd.DataFrame:
        """Count the wrong queries in each of these episodes by their chief cause."""
        require_kind(indices, Collection, "a list of episodes' numbers")
        rows, causes = [], causes_of(self.methods[self._name(method)])
        with progress("Looking for causes", len(indices), "episode") as advance:
            for index in indices:
                counts = self._counts(int(index), self._name(method))
                rows.append([counts[cause] for cause in causes])
                advance(1)
        return pd.DataFrame(rows, pd.Index(indices, name="episode"), causes, dtype=int)

    def behind(self, truth: str, label: str, method: str | None = None) -> pd.DataFrame:
        """List the images in one cell of the confusion matrix, with the most frequent first.

        The columns are `row, times, episode, file, label`. `episode` is the first one in which the image fell in this
        cell.
        """
        dataset = self.workspace.dataset
        for name in (truth, label):
            require_choice("class", name, dataset.labels)
        cell = (self._truth == dataset.labels.index(truth)) & (
            self._labels(method) == dataset.labels.index(label)
        )
        queries = self.queries
        found = pd.DataFrame(
            {"row": queries.rows[cell], "episode": self.accuracies.index[queries.places[cell]]}
        )
        table = found.groupby("row", as_index=False).agg(
            times=("episode", "size"), episode=("episode", "first")
        )
        return self._named(table).sort_values("times", ascending=False, kind="stable")

    def harmful_support(self, method: str | None = None) -> pd.DataFrame:
        """Rank the support images by how many more mistakes than usual occur when they are in the support.

        `extra_errors` counts the mistakes to or from an image's class beyond that class's average, summed over the
        image's `uses`. `episode` is the one in which it did worst. This is a tally, not an intervention.
        """
        dataset, supports, labels = self.workspace.dataset, self.supports, self._labels(method)
        classes, wrong = dataset.class_of[supports.rows], labels != self._truth
        # A mistake counts against its true class and the one that it was given, in its episode.
        places = self.queries.places[wrong].astype(np.int64) * len(dataset.labels)
        blamed = pd.Series(
            np.concatenate([places + self._truth[wrong], places + labels[wrong]])
        ).value_counts()
        errors = blamed.reindex(
            supports.places.astype(np.int64) * len(dataset.labels) + classes, fill_value=0
        )
        uses = pd.DataFrame(
            {
                "row": supports.rows,
                "errors": errors.to_numpy(),
                "episode": self.accuracies.index[supports.places],
            }
        )
        uses["extra"] = uses["errors"] - uses.groupby(classes)["errors"].transform("mean")
        groups = uses.sort_values("extra", ascending=False, kind="stable").groupby("row", as_index=False)
        table = groups.agg(
            uses=("extra", "size"), extra_errors=("extra", "sum"), episode=("episode", "first")
        )
        return self._named(table).sort_values("extra_errors", ascending=False, kind="stable")

    def _counts(self, index: int, method: str) -> Counter[str]:
        if (method, index) not in self._chief:
            quick = self._explanations.get((method, index)) or explanation_of(
                self.methods[method], self.episode(index), {}, by_class=False
            )
            self._chief[method, index] = quick.counts()
        return self._chief[method, index]

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        images = self.workspace.dataset.images.iloc[table["row"]]
        return table.assign(file=images["name"].to_numpy(), label=images["label"].to_numpy())

    def _labels(self, method: str | None) -> np.ndarray:
        return self.answers(self._name(method))[0]

    @cached_property
    def _truth(self) -> np.ndarray:
        return self.workspace.dataset.class_of[self.queries.rows]
