"""Two runs on the same episodes: what the second gains and loses, class by class and picture by picture."""

from functools import cached_property
from html import escape
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fslviz.analysis.evaluating import evaluate
from fslviz.analysis.evaluation import Evaluation
from fslviz.analysis.uncertainty import data_interval, mean_and_interval, plus_minus
from fslviz.data.episodes.sets import Episodes
from fslviz.data.episodes.settings import EpisodeOptions
from fslviz.methods import title_of
from fslviz.workspace import AnyEpisodes, AnyMethod, BoundMethod, Result, Run, Workspace, require_workspace

Measured = tuple[Evaluation, str]  # an evaluation that has kept its answers, and a method's name in it
MIXED = "mixed"


def compare(
    workspace: Workspace,
    before: AnyMethod,
    after: AnyMethod,
    episodes: AnyEpisodes | None = None,
    **settings: Unpack[EpisodeOptions],
) -> "Comparison":
    """Run two methods, models or sets of features on the same episodes, and find where they differ.

    Args:
        workspace: From `open`.
        before: As for `Workspace.method`, such as `"protonet@resnet18"` or `Answers`.
        after: Likewise.
        episodes: As for `evaluate`.
        **settings: `EpisodeSettings`.

    Returns:
        A `Comparison`, which `class_changes` draws.

    Example:
        >>> both = fslviz.compare(fslviz.open("demo"), "protonet@resnet18", "protonet@dinov2", episodes=100)
        >>> both.by_class().columns.tolist()
        ['queries', 'before', 'after', 'difference', 'ci95']
    """
    require_workspace(workspace)
    runs = workspace.methods([workspace.method(before), workspace.method(after)])
    evaluation, names = evaluate(workspace, runs, episodes, keep_queries=True, **settings), list(runs)
    return Comparison((evaluation, names[0]), (evaluation, names[-1]))


def title_beside(method: BoundMethod, episodes: Episodes, other: Run) -> str:
    view = method.workspace
    return method.describe(episodes).title_beside(other, list(map(view.title_of, view.backbones)))


class Comparison:
    """Differences are the second run's accuracy less the first's, in points, with 95% intervals over episodes.

    Where `imbalance` fixes the classes' shares, the overall figures are of balanced accuracy.

    Attributes:
        names: Of the two runs.
        difference: Over all.
        ci95: Its interval's half-width.
        ci95_data: The same, for new pictures of the same kind. A difference is called clear only beyond this.
    """

    def __init__(self, before: Measured, after: Measured) -> None:
        self._runs, self.names = (before, after), (before[1], after[1])
        self.episodes, self.dataset = before[0].episodes, before[0].episodes.dataset
        self._accuracies = pd.DataFrame({side: run.accuracies[name] for side, (run, name) in self._sides})
        scores = [run.scores(name) for run, name in self._runs]
        self.before, self.after = (float(each.mean()) for each in scores)
        self.difference, self.ci95 = map(float, mean_and_interval(scores[1] - scores[0]))
        self.ci95_data = data_interval(
            self._effects(balanced=self.episodes.has_fixed_shares), self.ci95
        ).item()

    @cached_property
    def titles(self) -> tuple[str, str]:
        if self._runs[0][0] is self._runs[1][0]:  # Within one evaluation, the names tell the runs apart.
            return title_of(self.names[0]), title_of(self.names[1])
        before, after = ((run.methods[name], run.episodes) for run, name in self._runs)
        return title_beside(*before, after[0].describe(after[1])), title_beside(
            *after, before[0].describe(before[1])
        )

    def summary(self) -> str:
        """The whole difference, and the class that falls most, in words."""
        first, second = self.titles
        gap = f"{self.difference:+z.1f}".replace("-", "−")
        lead = f"{second} gets {self.after:.1f}% where {first} gets {self.before:.1f}%"
        lead += ", in balanced accuracy" if self.episodes.has_fixed_shares else ""
        lead += f": {gap}{plus_minus(self.ci95, self.ci95_data)}."
        lead += " That is no clear difference." if abs(self.difference) <= self.ci95_data else ""
        if (harmed := self.harmed()).empty:
            return f"{lead} No class clearly falls."
        title, worst = self.dataset.titles[self.dataset.labels.index(harmed.index[0])], harmed.iloc[0]
        more = f", the most of {len(harmed)} that clearly fall" if len(harmed) > 1 else ""
        return f"{lead} “{title}” falls from {worst['before']:.0f}% to {worst['after']:.0f}%{more}."

    def by_class(self) -> pd.DataFrame:
        """A row for each class, the greatest fall first: `queries, before, after, difference, ci95`."""
        return self._by_class.copy()

    def harmed(self) -> pd.DataFrame:
        """The rows of `by_class` that fall by a point or more, and by more than their interval on new pictures."""
        table = self._by_class
        return table[(table["difference"] <= -1) & (table["difference"] + self.class_intervals < 0)]

    def by_domains(self) -> pd.DataFrame:
        """As `by_class`, for each pair of `support` and `query` domain. The support is that of the query's class."""
        table, names = (
            self._grouped(["support", "query"]),
            np.array([*self.dataset.domains, MIXED], dtype=object),
        )
        sides = [names[table.index.get_level_values(side)] for side in ("support", "query")]
        return table.set_axis(pd.MultiIndex.from_arrays(sides, names=["support", "query"]))

    def by_episode(self) -> pd.DataFrame:
        """`before, after, difference`, the greatest fall first."""
        table = self._accuracies.assign(difference=lambda rows: rows["after"] - rows["before"])
        return table.sort_values("difference", kind="stable")

    def results(self, index: int) -> list[Result]:
        """Run both sides again on the episode with this index."""
        return [run.methods[name].run(run.episodes[index]) for run, name in self._runs]

    def fixed(self) -> pd.DataFrame:
        """Pictures that the second run gets right more often: `row, file, label, times, uses, episode`.

        `times` is how much more often, in the picture's `uses` as a query, and `episode` is one in which it happens.
        """
        return self._changed(1)

    def broken(self) -> pd.DataFrame:
        """As `fixed`, for pictures that the second run gets right less often."""
        return self._changed(-1)

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self._by_class.round(1).to_string(max_rows=12)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.summary())}</p>{self._by_class.round(1).to_html(max_rows=12)}"

    @cached_property
    def class_intervals(self) -> pd.Series:
        # For each row of `by_class`, the half-width of its interval on new pictures.
        ci95 = self._by_class["ci95"]
        classes = pd.Index(self.dataset.labels).get_indexer(ci95.index)
        wider = data_interval(self._effects(by_class=True), pd.Series(ci95.to_numpy(), classes))
        return pd.Series(wider.reindex(classes).to_numpy(), ci95.index)

    def _effects(self, **how: bool) -> pd.Series:
        before, after = (run.effects(name, **how) for run, name in self._runs)
        return after.sub(before, fill_value=0)

    @property
    def _sides(self) -> list[tuple[str, Measured]]:
        return list(zip(("before", "after"), self._runs, strict=True))

    @cached_property
    def _by_class(self) -> pd.DataFrame:
        table = self._grouped(["truth"]).sort_values("difference", kind="stable")
        return table.set_axis(pd.Index([self.dataset.labels[each] for each in table.index], name="label"))

    @cached_property
    def _answers(self) -> list[pd.DataFrame]:
        """For each run, a row for each query."""
        tables, class_of = [], self.dataset.class_of
        for run, name in self._runs:
            truth = class_of[run.queries.rows]
            right = run.answers(name)[0] == truth
            tables.append(
                pd.DataFrame(
                    {"place": run.queries.places, "row": run.queries.rows, "truth": truth, "right": right}
                )
            )
        return tables

    def _with_domains(self, answers: pd.DataFrame) -> pd.DataFrame:
        dataset, supports = self.dataset, self._runs[0][0].supports
        shown = pd.Series(dataset.domain_of[supports.rows]).groupby(
            [supports.places, dataset.class_of[supports.rows]]
        )
        domains = shown.min().where(shown.min() == shown.max(), len(dataset.domains))
        keys = pd.MultiIndex.from_frame(answers[["place", "truth"]])
        return answers.assign(
            support=domains.reindex(keys).to_numpy(), query=dataset.domain_of[answers["row"]]
        )

    def _grouped(self, keys: list[str]) -> pd.DataFrame:
        """Queries of one episode share their luck, so the interval is that of a ratio of sums over episodes."""
        tables = map(self._with_domains, self._answers) if "support" in keys else self._answers
        before, after = (table.groupby([*keys, "place"])["right"].agg(["size", "mean"]) for table in tables)
        both = before.join(after["mean"].rename("after"), how="inner")
        sums = pd.DataFrame({"before": both["mean"], "after": both["after"]}).mul(100 * both["size"], axis=0)
        queries, episodes = both["size"].groupby(keys).sum(), both.groupby(keys).size()
        table = sums.groupby(keys).sum().div(queries, axis=0)
        gaps = sums["after"] - sums["before"]
        expected = (
            both["size"] * gaps.groupby(keys).transform("sum") / both["size"].groupby(keys).transform("sum")
        )
        spread = ((gaps - expected) ** 2).groupby(keys).sum() * episodes / (episodes - 1)
        table.insert(0, "queries", queries)
        return table.assign(
            difference=table["after"] - table["before"],
            ci95=stdtrit(episodes - 1, 0.975) * spread**0.5 / queries,
        )

    def _changed(self, sign: int) -> pd.DataFrame:
        both = self._answers[0].merge(self._answers[1], on=["place", "row"])
        both["change"] = sign * (both["right_y"].astype(int) - both["right_x"])
        groups = both.sort_values("change", ascending=False, kind="stable").groupby("row", as_index=False)
        table = groups.agg(
            times=("change", "sum"), uses=("change", "size"), episode=("place", "first")
        ).query("times > 0")
        images = self.dataset.images.iloc[table["row"]]
        table.insert(1, "file", images["name"].to_numpy())
        table.insert(2, "label", images["label"].to_numpy())
        table["episode"] = self._accuracies.index[table["episode"]]
        return table.sort_values("times", ascending=False, kind="stable", ignore_index=True)
