"""Choose the best change of each kind on some episodes, and measure it on others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from functools import cached_property
from html import escape
from typing import Unpack

import numpy as np
import pandas as pd

from fslviz.analysis.comparison import Comparison, Measured
from fslviz.analysis.evaluating import episodes_for, evaluate
from fslviz.analysis.evaluation import Evaluation
from fslviz.analysis.remedies import candidates
from fslviz.analysis.remedies.account import describe
from fslviz.analysis.remedies.names import pictures_to_choose_on, renamed
from fslviz.analysis.remedies.results import Offer, Remedy
from fslviz.data.episodes.sets import Episodes
from fslviz.data.episodes.settings import MAX_SEED, EpisodeOptions, EpisodeSettings
from fslviz.errors import FslvizError
from fslviz.features.poolings import GLOBAL
from fslviz.methods.own import EasyFSL
from fslviz.progress import listening, progress
from fslviz.workspace import AnyEpisodes, AnyMethod, BoundMethod, Run, Workspace, require_workspace
from fslviz.workspace.readiness import needs_of

USUAL_EPISODES = 500
_CHOOSING_SHARE, _FEWEST_TO_CHOOSE, _MOST_TO_CHOOSE = 0.16, 30, 200
_FIGURES = ["name", "accuracy", "gain", "ci95", "ci95_data"]
_OTHER_SEED = 1_000_003
_WORTH_TRYING = 0.3  # the least gain in points, on the episodes used for choosing

Kind = Callable[[Run, Workspace], Iterable[Run]]
_FREE: tuple[Kind, ...] = (
    candidates.spaces,
    candidates.poolings,
    candidates.backbones,
    candidates.larger,
    candidates.methods,
    candidates.lams,
)
_LABELLING: tuple[Kind, ...] = (
    candidates.more_shots,
    candidates.support_of_queries,
    candidates.support_of_several,
)


def remedies(
    workspace: Workspace,
    method: AnyMethod = "gml",
    episodes: AnyEpisodes = USUAL_EPISODES,
    **settings: Unpack[EpisodeOptions],
) -> "Remedies":
    """Try what could be done about a run's mistakes without the queries' labels, and rank it by what it gains.

    It tries other spaces, poolings, backbones, methods and λ, and their best combination; more shots; support from
    other domains; and other senses or wordings of classes.
    Nothing is downloaded, and nothing long is embedded: a larger input or backbone is only offered until it is at hand.

    Args:
        workspace: From `open`.
        method: The run to mend, as for `Workspace.method`.
        episodes: Those that gains are measured on, as for `evaluate`. Remedies are chosen on others: of another seed,
            or the last third of listed ones.
        **settings: `EpisodeSettings`.

    Returns:
        `Remedies`, the best first.

    Example:
        >>> found = fslviz.remedies(fslviz.open("demo", space="raw"), "protonet", episodes=40)
        >>> found[0].gain > 30, found[0].options[0]
        (True, '--method')
    """
    require_workspace(workspace)
    bound = workspace.method(method)
    return Remedies(bound, episodes_for(workspace, [bound], episodes, settings)).search()


class Remedies:
    """A list of `Remedy`, with the best first. A notebook displays it as a table.

    Attributes:
        accuracy: Of the run as it is, in percent.
        offered: What was not tried, each with its `name`, what it `needs`, and its `command` and `python`.
    """

    def __init__(self, start: BoundMethod, episodes: Episodes, measured: Measured | None = None) -> None:
        if not start.can_rerun:
            raise FslvizError(f"Remedies need reruns, and {start.name} is a table of answers.")
        if episodes.settings and len(episodes) < 2:
            raise FslvizError("Remedies take two episodes or more, so that each gain has an interval.")
        if episodes.settings is None and len(episodes) < 6:
            raise FslvizError(
                "Remedies take six listed episodes or more: some to choose on, and some to measure on."
            )
        self.start, self.episodes, self.run = start, episodes, start.describe(episodes)
        self.accuracy, self._before = float("nan"), measured
        self._view = replace(start.workspace, dataset=episodes.dataset)
        self._choosing = min(_MOST_TO_CHOOSE, max(_FEWEST_TO_CHOOSE, round(_CHOOSING_SHARE * len(episodes))))
        self._scores: dict[Run, float] = {}
        self._found: dict[Run, Remedy] = {}
        self._offers: dict[tuple[str, ...], Offer] = {}
        self._drawn: dict[tuple[EpisodeSettings | None, bool], Episodes] = {}

    def __len__(self) -> int:
        return len(self._found)

    def __iter__(self) -> Iterator[Remedy]:
        return iter(sorted(self._found.copy().values(), key=lambda remedy: -remedy.gain))

    def __getitem__(self, place: int) -> Remedy:
        return list(self)[place]

    @property
    def offered(self) -> list[Offer]:
        return list(self._offers.copy().values())

    @property
    def measured_on(self) -> int:
        """The number of episodes on which the gains are measured."""
        return len(self._episodes(self.run, False))

    def table(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each remedy: `name, accuracy, gain, ci95, about, command, ci95_data`."""
        rows = [
            (each.name, each.accuracy, each.gain, each.ci95, each.describe(), each.command, each.ci95_data)
            for each in self
        ]
        return pd.DataFrame(
            rows, columns=["name", "accuracy", "gain", "ci95", "about", "command", "ci95_data"]
        )

    def summary(self) -> str:
        """Describe the accuracy with and without the best remedy, and how it was measured."""
        others = len(self._episodes(self.run, True))
        now = f"On {self.measured_on:,} episodes, {self.start.title} gets {self.accuracy:.1f}%"
        how = f"Each gain is measured on those episodes, and the remedies were chosen on {others:,} others."
        if self.episodes.has_fixed_shares:
            how += " All figures are of balanced accuracy, which weighs all classes equally."
        clear = [each for each in self if each.gain > each.ci95_data]
        if not clear:
            return f"{now}, and nothing that was tried clearly gains. {how}"
        best = "the best remedy" if clear[0] is self[0] else "the best remedy that clearly gains"
        return f"{now}, and with {best} it gets {clear[0].accuracy:.1f}%. {how}"

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.table()[_FIGURES].round(1).to_string(index=False)}"

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            table = self.table()[[*_FIGURES, "about"]].round(1).to_html(index=False)
        return f"<p>{escape(self.summary())}</p>{table}"

    def search(self, only_best_free: bool = False) -> "Remedies":
        """Run or resume the search. The remedies found so far can be read while it runs."""
        steps: list[Callable[[], Run]] = [self._combined]
        if not only_best_free:
            singles = [
                lambda kind=kind: self._best(self.run, kind(self.run, self._view))
                for kind in (*_FREE, *_LABELLING)
            ]
            steps = [singles[0], self._combined, *singles[1:], self._renamed]
        self.start.prepare()
        # The progress of the runs inside goes on as this one's, so that a listener can stop them.
        with progress("Trying remedies", len(steps), "kind") as advance, listening(lambda *_: advance(0)):
            self._before = self._before or self._measured(self.run)
            self.accuracy = float(self._before[0].scores(self._before[1]).mean())
            for step in steps:
                self._measure(step())
                advance(1)
        return self

    def _best(self, start: Run, runs: Iterable[Run]) -> Run:
        """Return the best of `runs` on the episodes used for choosing, or `start` if none is clearly better."""
        best = max(filter(self._at_hand, runs), key=self._score, default=start)
        return best if best != start and self._score(best) > self._score(start) + _WORTH_TRYING else start

    def _combined(self) -> Run:
        """Combine changes greedily, one kind after another, and repeat until none helps or three turns have passed."""
        run = self.run
        for _ in range(3):
            before = run
            for kind in _FREE:
                run = self._best(run, kind(run, self._view))
            if run == before:
                break
        return run

    def _renamed(self) -> Run:
        if not self.start.needs_knowledge:
            return self.run
        for run in renamed(self.run, self.start.workspace, self.episodes.classes, self._chosen_on):
            before, after = (
                _score_of(self._evaluate(each, True, keep=True).on_queries(self._chosen_on))
                for each in (self.run, run)
            )
            if after > before + _WORTH_TRYING:
                return run
        return self.run

    @cached_property
    def _chosen_on(self) -> np.ndarray:
        return pictures_to_choose_on(self._view.dataset)

    def _at_hand(self, run: Run) -> bool:
        start, features = self.start, (run.backbones, run.space, run.pooling)
        tied = run.has_own_features or isinstance(getattr(run.unnamed, "scorer", None), EasyFSL)
        if tied and features != (
            self.run.backbones,
            self.run.space,
            self.run.pooling,
        ):  # Such a method runs only on its own features.
            return False
        bound = self._view.following(run)
        if run == self.run or (run.senses, run.wordings) != (self.run.senses, self.run.wordings):
            return True
        if needs := needs_of(bound.workspace, bound.needs_knowledge, start.workspace):
            name, _, costs = describe(self.run, run, self._view)
            if not any(set(needs) & set(earlier) for earlier in self._offers):
                self._offers[tuple(needs)] = Offer(name, self._described(run), " and ".join(needs), costs)
            return False
        # Without knowledge of any class, a method that reads the names would gain for another reason than it says.
        return (
            run.method == self.run.method
            or not bound.needs_knowledge
            or any(
                bound.workspace.using(pooling=GLOBAL).knowledge_direction(each) is not None
                for each in self.episodes.classes
            )
        )

    def _score(self, run: Run) -> float:
        if run not in self._scores:
            self._scores[run] = _score_of(self._evaluate(run, True))
        return self._scores[run]

    def _measure(self, run: Run) -> None:
        if run == self.run or run in self._found:
            return
        assert self._before
        name, assumes, costs = describe(self.run, run, self._view)
        sides = self._before, self._measured(run)
        accuracy = _score_of(sides[1][0])
        if (run.senses, run.wordings) != (self.run.senses, self.run.wordings):
            first, second = (
                (evaluation.on_queries(~self._chosen_on), method) for evaluation, method in sides
            )
            sides = first, second
            costs += " It was chosen on a third of the pictures, and its gain is measured on the others."
        both = Comparison(*sides)
        harms = both.harmed()["difference"].round(1).to_dict()
        self._found[run] = Remedy(
            name,
            self._described(run),
            accuracy=accuracy,
            gain=both.difference,
            ci95=both.ci95,
            ci95_data=both.ci95_data,
            assumes=assumes,
            costs=costs,
            harms=harms,
            comparison=both,
        )

    def _measured(self, run: Run) -> Measured:
        evaluation = self._evaluate(run, False)
        return evaluation, next(iter(evaluation.methods))

    def _described(self, run: Run) -> Run:
        """Describe a changed run afresh, because it may need other plugins than the first run, or none."""
        return self._view.following(run).describe(self._episodes(run, False))

    def _evaluate(self, run: Run, choosing: bool, keep: bool = False) -> Evaluation:
        return evaluate(
            self._view,
            self._view.following(run),
            self._episodes(run, choosing),
            keep_queries=keep or not choosing,
        )

    def _episodes(self, run: Run, choosing: bool) -> Episodes:
        """Return the episodes for choosing or for measuring.

        They are drawn once for all runs with the same settings.
        """
        if (key := (run.settings, choosing)) not in self._drawn:
            if run.settings:
                seed = (run.settings.seed + _OTHER_SEED * choosing) % (MAX_SEED + 1)
                count = self._choosing if choosing else len(self.episodes)
                drawn = self._view.episodes(count, **asdict(replace(run.settings, seed=seed)))
                self._drawn[key] = drawn.kept()
            else:
                measuring = len(self.episodes) - len(self.episodes) // 3
                others = {index: self.episodes[index] for index in self.episodes.indices[measuring:]}
                self._drawn[key] = (
                    Episodes.listed(self._view.dataset, others)
                    if choosing
                    else self.episodes.first(measuring)
                )
        return self._drawn[key]


def _score_of(evaluation: Evaluation) -> float:
    return float(evaluation.scores(next(iter(evaluation.methods))).mean())
