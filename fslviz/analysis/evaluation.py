"""The results of some methods on the same episodes, with their intervals and tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape

import numpy as np
import pandas as pd

from fslviz.analysis import metrics
from fslviz.analysis.tallies import Side, Tally
from fslviz.analysis.uncertainty import Uses, data_interval, effects, mean_and_interval
from fslviz.data.episodes.sets import Episodes
from fslviz.data.opening import PathLike
from fslviz.errors import FslvizError, require_choice, require_kind, require_range
from fslviz.outputs import PER_QUERY, write_table
from fslviz.workspace import BoundMethod, Workspace

_ROWS_OF_A_PART = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The results of several methods on the same episodes. A notebook displays them as a table.

    Attributes:
        workspace: The one that the episodes were drawn in.
        episodes: Those of the run. `episodes.save(path)` exports them.
        methods: By name, each with its features and space.
        capped: Episodes in which a class had too few images for its share of the queries.
        notes: On what flatters these results.
    """

    workspace: Workspace
    episodes: Episodes
    methods: dict[str, BoundMethod]
    capped: int
    notes: list[str]
    _tallies: dict[str, Tally]
    # The supports and queries of the first episodes, or of all if every answer was kept.
    _sides: tuple[Side, Side]
    _keeps_all: bool

    @cached_property
    def accuracies(self) -> pd.DataFrame:
        """The accuracies in percent, with a row for each episode's index and a column for each method."""
        columns = {name: np.concatenate(tally.accuracies) for name, tally in self._tallies.items()}
        return pd.DataFrame(columns, pd.Index(self.episodes.indices, name="episode"))

    @cached_property
    def chance(self) -> float:
        """The accuracy of guessing at random, in percent."""
        drawn = self.episodes.settings
        return (
            100 / drawn.way if drawn else float(np.mean([100 / len(each.classes) for each in self.episodes]))
        )

    def summary(self) -> pd.DataFrame:
        """Return a row for each method: `accuracy, ci95, difference, difference_ci95, calibration_error, seconds`, etc.

        `ci95` covers the draw of episodes from these pictures. `ci95_data` also covers the draw of the pictures, by a
        bootstrap over their groups: it is the one to use for new data of the same kind. `difference` is paired,
        against the first method, and has both kinds of interval too.

        `chance` is the accuracy of guessing, and `balanced_accuracy` is the mean of the classes' recalls.
        `calibration_error` is the gap between a label's probability and how often such labels are right, in points,
        averaged over 15 bins of equal width.

        With outsiders there are also `auroc` and `auroc_ci95`, from 0 to 1: how well they are told from the other
        queries, by the method's `belongs` if it has one, and else by its label's probability.
        """
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        scores, tallies = self.accuracies.to_numpy().T, self._tallies.values()
        table = pd.DataFrame(index=pd.Index(self._tallies, name="method"))
        table["accuracy"], table["ci95"] = mean_and_interval(scores)
        table["difference"], table["difference_ci95"] = mean_and_interval(scores - scores[0])
        table["calibration_error"] = [tally.calibration_error for tally in tallies]
        if all(tally.aurocs for tally in tallies):
            aurocs = np.stack([np.concatenate(tally.aurocs) for tally in tallies])
            table["auroc"], table["auroc_ci95"] = mean_and_interval(aurocs)
        table["seconds"] = [tally.seconds for tally in tallies]
        moved = [self.effects(name) for name in self.methods]
        for column, against in (("ci95", 0), ("difference_ci95", moved[0])):
            pairs = zip(moved, table[column], strict=True)
            table[f"{column}_data"] = [data_interval(own - against, ci95).item() for own, ci95 in pairs]
        return table.assign(
            chance=self.chance, balanced_accuracy=[tally.balanced_accuracy for tally in tallies]
        )

    def confusion(self, method: str | None = None) -> pd.DataFrame:
        """Return the confusion matrix: true classes in rows, predictions in columns.

        The default method is the first.
        """
        labels = [self.episodes.dataset.labels[class_id] for class_id in self.episodes.classes]
        counts = self._tallies[self._name(method)].confusion
        return pd.DataFrame(counts, pd.Index(labels, name="truth"), pd.Index(labels, name="label"), copy=True)

    def per_class(self, method: str | None = None) -> pd.DataFrame:
        """Return `queries, accuracy, precision, recall, f1` for each class that had queries, with the worst first.

        All but the first are in percent, and a class's accuracy is its recall. `.mean()` gives the macro means.
        """
        table = metrics.class_metrics(self.confusion(method))
        return table[table["queries"] > 0].sort_values("accuracy", kind="stable")

    def reliability(self, method: str | None = None) -> pd.DataFrame:
        """Return the data of a reliability diagram, with a row for each tenth of the range of probabilities.

        Each row has the number of `labels` in that range, their mean `probability` and their `accuracy`.
        """
        count, believed, right = self._tallies[self._name(method)].calibration.reshape(3, 10, -1).sum(2)
        table = pd.DataFrame(
            {"probability": believed, "accuracy": right}, pd.RangeIndex(0, 100, 10, name="from")
        )
        table = 100 * table[count > 0].div(count[count > 0], axis=0)
        table.insert(0, "labels", count[count > 0].astype(int))
        return table

    def curve(self, positive: str | None = None, method: str | None = None) -> pd.DataFrame:
        """Compute the ROC and precision-recall curves of a two-class run: `threshold, recall, precision, false_alarms`.

        A query is flagged if its probability of the class `positive` is at least the threshold. The default class is
        the one with fewer queries. `attrs` has `positive`, `auroc` and `average_precision`.
        """
        dataset, asked = self.episodes.dataset, self.confusion(method).sum(axis=1)
        if not self.has_curves(method):
            raise FslvizError(
                "These curves need a run with queries of exactly two classes, and their probabilities."
            )
        positive = asked.idxmin() if positive is None else positive
        require_choice("class in this run called", positive, list(asked.index))
        (labels, sure), wanted = self._sampled(self._name(method)), dataset.labels.index(positive)
        scores = np.where(labels == wanted, sure, 1 - sure.astype(float))
        curve = metrics.two_class_curve(dataset.class_of[self._sides[1].rows] == wanted, scores)
        curve.attrs["positive"] = positive
        return curve

    def threshold(self, recall: float, positive: str | None = None, method: str | None = None) -> pd.Series:
        """Return the row of `curve` with the highest threshold that reaches `recall`, which is in percent."""
        require_range("The recall, in percent,", recall, 1, 100)
        curve = self.curve(positive, method)
        return curve[curve["recall"] >= recall - 1e-9].iloc[0]

    def has_curves(self, method: str | None = None) -> bool:
        tally = self._tallies[self._name(method)]
        return (
            len(tally.classes) == 2 and tally.confusion.sum(1).all() and np.isfinite(tally.calibration).all()
        )

    def verdict(self, method: str | None = None) -> list[str]:
        # Return sentences on what the accuracy alone would hide.
        row, title = self._summary.loc[self._name(method)], self.methods[self._name(method)].title
        sentences, measure, value = [], "accuracy", row["accuracy"]
        if self.episodes.has_fixed_shares:
            measure, value = "balanced accuracy", row["balanced_accuracy"]
            sentences.append(
                f"The balanced accuracy of {title}, which weighs all classes equally, is {value:.1f}%."
            )
        if metrics.is_near_chance(value, self.chance, row["ci95_data"]):
            sentences.append(f"The {measure} of {title} is near chance: guessing gets {self.chance:.0f}%.")
        return sentences

    def scores(self, method: str) -> np.ndarray:
        # Return a score for each episode, whose mean is the run's main figure: normally the accuracy. With fixed class
        # shares it is the balanced accuracy, and each episode counts by how far its queries are from their classes'
        # recalls.
        if not self.episodes.has_fixed_shares:
            return self.accuracies[method].to_numpy()
        queries = self._sides[1]
        truth = self.episodes.dataset.class_of[queries.rows]
        right, sizes = self._sampled(method)[0] == truth, np.bincount(truth)
        off = (
            (right - np.bincount(truth, right)[truth] / sizes[truth]) / sizes[truth] / np.count_nonzero(sizes)
        )
        return self._tallies[method].balanced_accuracy + 100 * len(queries.counts) * np.bincount(
            queries.places, off, len(queries.counts)
        )

    def on_queries(self, kept: np.ndarray) -> "Evaluation":
        # Return the same run, scored only on the queries whose images are flagged in `kept`.
        queries, class_of = self.queries, self.episodes.dataset.class_of
        flags = kept[queries.rows]
        side = Side(queries.rows[flags], queries.per_episode(flags))
        tallies = {
            name: Tally.of_answers(
                self.episodes.classes,
                side,
                class_of[side.rows],
                *(each[flags] for each in self.answers(name)),
            )
            for name in self.methods
        }
        return replace(self, _tallies=tallies, _sides=(self.supports, side))

    def effects(self, method: str, by_class: bool = False, balanced: bool = False) -> pd.Series:
        dataset = self.episodes.dataset
        supports, queries = (
            Uses(side.places, side.rows, dataset.class_of[side.rows], dataset.group_of[side.rows])
            for side in self._sides
        )
        sizes = np.bincount(queries.label)
        if by_class or balanced:
            weights = 1 / sizes[queries.label] / (1 if by_class else np.count_nonzero(sizes))
        else:
            weights = 1 / self._sides[1].counts[queries.episode] / len(self._sides[1].counts)
        return effects(supports, queries, self._sampled(method)[0] == queries.label, weights, by_class)

    def describe_features(self) -> list[str]:
        """Return a sentence for each set of features, and one for each changed option or meaning of a class."""
        return caption_of(self.methods)

    @property
    def supports(self) -> Side:
        return self._kept()[0]

    @property
    def queries(self) -> Side:
        return self._kept()[1]

    def answers(self, method: str) -> tuple[np.ndarray, np.ndarray]:
        require_choice("method in this run called", method, self.methods)
        self._kept()
        return self._sampled(method)

    def _sampled(self, method: str) -> tuple[np.ndarray, np.ndarray]:
        labels, probabilities = zip(*self._tallies[method].answers, strict=True)
        return np.concatenate(labels), np.concatenate(probabilities)

    def _name(self, method: str | None) -> str:
        name = next(iter(self.methods)) if method is None else method
        require_kind(name, str, f"the name of one of the run's methods ({', '.join(self.methods)})")
        require_choice("method in this run called", name, self.methods)
        return name

    def _kept(self) -> tuple[Side, Side]:
        if not self._keeps_all:
            raise FslvizError("Each query's answer is kept only by evaluate(..., keep_queries=True).")
        return self._sides

    def per_episode(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each method and episode: `episode, method, accuracy`."""
        stacked = self.accuracies.rename_axis(columns="method").unstack().rename("accuracy").reset_index()
        return stacked[["episode", "method", "accuracy"]]

    def per_query(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each method and query. It needs `keep_queries=True`.

        The columns are `episode, method, file, domain, truth, label, probability, correct`.
        """
        return pd.concat(self._per_query_in_parts(), ignore_index=True)

    def save_per_query(self, path: PathLike) -> None:
        """Write `per_query()` as `.csv` or `.parquet`, a part at a time, so that it need not fit in memory."""
        write_table(self._per_query_in_parts(), path, PER_QUERY)

    def _per_query_in_parts(self) -> Iterator[pd.DataFrame]:
        dataset, queries, names = self.episodes.dataset, self.queries, list(self.methods)
        files, indices = pd.Categorical(dataset.images["name"]), np.asarray(self.episodes.indices)
        for number, name in enumerate(names):
            labels, probabilities = self.answers(name)
            for start in range(0, len(labels), _ROWS_OF_A_PART):
                part = slice(start, start + _ROWS_OF_A_PART)
                rows = queries.rows[part]
                yield pd.DataFrame(
                    {  # as categories, or each of millions of rows would hold its own strings
                        "episode": indices[queries.places[part]],
                        "method": pd.Categorical.from_codes(np.full(len(rows), number), names),
                        "file": files[rows],
                        "domain": pd.Categorical.from_codes(dataset.domain_of[rows], dataset.domains),
                        "truth": pd.Categorical.from_codes(dataset.class_of[rows], dataset.labels),
                        "label": pd.Categorical.from_codes(labels[part], dataset.labels),
                        "probability": probabilities[part],
                        "correct": labels[part] == dataset.class_of[rows],
                    }
                )

    def __repr__(self) -> str:
        return "\n".join([self.summary().round(2).to_string(), *self._remarks()])

    def _repr_html_(self) -> str:
        return self.summary().round(2).to_html() + "".join(
            f"<p>{escape(line)}</p>" for line in self._remarks()
        )

    def _remarks(self) -> list[str]:
        return [
            *(each for name in self.methods for each in self.verdict(name)),
            *self.describe_features(),
            *self.notes,
        ]


def caption_of(methods: Mapping[str, BoundMethod]) -> list[str]:
    users: dict[str, list[str]] = {}
    for name, method in methods.items():
        features = method.workspace.describe_features() if method.can_rerun else "answers from elsewhere"
        users.setdefault(features, []).append(name)
    sentences = [
        f"{', '.join(names)}: {each}." if len(users) > 1 else f"{each}." for each, names in users.items()
    ]
    changes = (each for name, method in methods.items() for each in method.describe().caption(name))
    return [*sentences, *dict.fromkeys(changes)]
