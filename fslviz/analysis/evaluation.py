"""Run methods over many episodes: the same episodes and features for all, with intervals."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any, Unpack

import numpy as np
import pandas as pd
import torch
from scipy.special import stdtrit

from fslviz.data.answers import Answers
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.sets import Episodes
from fslviz.data.episodes.settings import EpisodeOptions
from fslviz.data.opening import PathLike
from fslviz.devices import enough_memory
from fslviz.errors import FslvizError, require_choice, require_range
from fslviz.methods import gpn
from fslviz.methods.task import Prediction
from fslviz.outputs import PER_QUERY, write_table
from fslviz.progress import progress
from fslviz.workspace import AnyEpisodes, AnyMethods, BoundMethod, Workspace, require_workspace
from fslviz.workspace.result import auroc

USUAL_EPISODES = 1000
MAX_KEPT_ANSWERS = 50_000_000  # episodes × queries × methods
CALIBRATION_BINS = 15
_ROWS_OF_A_PART = 1_000_000
LAMS = torch.arange(101) / 100
# More gains a CPU nothing, and the app can stop a run only between chunks.
_MOST_PER_CHUNK = {"cuda": 250, "cpu": 64}


def mean_and_interval(values: np.ndarray) -> tuple[Any, Any]:
    """The mean over the last axis and the half-width of its 95% Student interval (NaN for one value)."""
    count = values.shape[-1]
    if count < 2:
        return values.mean(-1), values.mean(-1) * np.nan
    return values.mean(-1), stdtrit(count - 1, 0.975) * values.std(-1, ddof=1) / count**0.5


@dataclass
class _Tally:
    """One method's results so far, a chunk of episodes to each entry of a list."""

    accuracies: list[np.ndarray] = field(default_factory=list)
    answers: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # class rows, probabilities
    overconfidence: np.ndarray = field(default_factory=lambda: np.zeros(CALIBRATION_BINS))
    aurocs: list[np.ndarray] = field(default_factory=list)  # if there are outsiders
    seconds: float = 0.0

    def add(self, chunk: list[Episode], prediction: Prediction, keep: bool) -> None:
        labels = prediction.labels.numpy(force=True)
        sure = np.take_along_axis(prediction.probabilities.numpy(force=True), labels[..., None], 2)[..., 0]
        truths = np.stack([episode.query_labels for episode in chunk])
        if not (inside := truths >= 0).all():
            scores = sure if prediction.belongs is None else prediction.belongs.numpy(force=True)
            self.aurocs.append(auroc(scores, inside))
            labels, sure, truths = (each[inside].reshape(len(chunk), -1) for each in (labels, sure, truths))
        correct = labels == truths
        self.accuracies.append(100 * correct.mean(1))
        bins = np.minimum((np.nan_to_num(sure) * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        self.overconfidence += np.bincount(bins.ravel(), (sure - correct).ravel(), CALIBRATION_BINS)
        if keep:
            classes = np.stack([episode.classes for episode in chunk]).astype(np.int32)
            self.answers.append((np.take_along_axis(classes, labels, 1).ravel(), sure.ravel()))


@dataclass(frozen=True)
class Side:
    """The support images of all episodes, or their queries, end to end."""

    rows: np.ndarray
    counts: np.ndarray  # in each episode

    @cached_property
    def places(self) -> np.ndarray:
        """For each image, its episode's place in the run."""
        return np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)

    def per_episode(self, flags: np.ndarray) -> np.ndarray:
        """How many of each episode's images have the flag."""
        return np.bincount(self.places[flags], minlength=len(self.counts))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Some methods' results on the same episodes. It shows itself in a notebook.

    Attributes:
        workspace: The one that the episodes were drawn in.
        episodes: Those of the run. `episodes.save(path)` exports them.
        methods: By name, each with its features and space.
        capped: Episodes in which a class had too few images for its Dirichlet share.
        notes: On what flatters these results.
    """

    workspace: Workspace
    episodes: Episodes
    methods: dict[str, BoundMethod]
    capped: int
    notes: list[str]
    _tallies: dict[str, _Tally]
    _sides: tuple[Side, Side] | None  # if the answers were kept

    @cached_property
    def accuracies(self) -> pd.DataFrame:
        """In percent: a row for each episode's index, and a column for each method."""
        columns = {name: np.concatenate(tally.accuracies) for name, tally in self._tallies.items()}
        return pd.DataFrame(columns, pd.Index(self.episodes.indices, name="episode"))

    def summary(self) -> pd.DataFrame:
        """A row for each method: `accuracy, ci95, difference, difference_ci95, calibration_error, seconds`.

        `difference` is paired, against the first method. `calibration_error` is the gap between a label's
        probability and how often such labels are right, in points, averaged over 15 bins of equal width.

        With outsiders there are also `auroc` and `auroc_ci95`, from 0 to 1: how well they are told from the other
        queries, by the method's `belongs` if it has one, and else by its label's probability.
        """
        scores, tallies = self.accuracies.to_numpy().T, self._tallies.values()
        table = pd.DataFrame(index=pd.Index(self._tallies, name="method"))
        table["accuracy"], table["ci95"] = mean_and_interval(scores)
        table["difference"], table["difference_ci95"] = mean_and_interval(scores - scores[0])
        table["calibration_error"] = [
            100 * np.abs(t.overconfidence).sum() / self.episodes.query_count for t in tallies
        ]
        if all(tally.aurocs for tally in tallies):
            aurocs = np.stack([np.concatenate(tally.aurocs) for tally in tallies])
            table["auroc"], table["auroc_ci95"] = mean_and_interval(aurocs)
        table["seconds"] = [tally.seconds for tally in tallies]
        return table

    def describe_features(self) -> list[str]:
        """A sentence for each set of features, and one for each changed option or meaning of a class."""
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
        labels, probabilities = zip(*self._tallies[method].answers, strict=True)
        return np.concatenate(labels), np.concatenate(probabilities)

    def _kept(self) -> tuple[Side, Side]:
        if not self._sides:
            raise FslvizError("Each query's answer is kept only by evaluate(..., keep_queries=True).")
        return self._sides

    def per_episode(self) -> pd.DataFrame:
        """A row for each method and episode: `episode, method, accuracy`."""
        stacked = self.accuracies.rename_axis(columns="method").unstack().rename("accuracy").reset_index()
        return stacked[["episode", "method", "accuracy"]]

    def per_query(self) -> pd.DataFrame:
        """`episode, method, file, domain, truth, label, probability, correct`. Needs `keep_queries=True`."""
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
        return "\n".join([self.summary().round(2).to_string(), *self.describe_features(), *self.notes])

    def _repr_html_(self) -> str:
        lines = [*self.describe_features(), *self.notes]
        return self.summary().round(2).to_html() + "".join(f"<p>{escape(line)}</p>" for line in lines)


def evaluate(
    workspace: Workspace,
    methods: AnyMethods | None = None,
    episodes: AnyEpisodes | None = None,
    keep_queries: bool = False,
    **settings: Unpack[EpisodeOptions],
) -> Evaluation:
    """Compare methods on the same episodes, with paired 95% intervals.

    Args:
        workspace: From `open`.
        methods: Names with commas between, a list, or a dict that names them. Each is anything that
            `Workspace.method` takes. The default is `protonet,gpn,gml`.
        episodes: How many to draw, or a list or table of them, as for `Workspace.episodes`. The default is 1,000, or
            those that the `Answers` among the methods cover.
        keep_queries: Keep every answer, for `per_query()`.
        **settings: `EpisodeSettings`.

    Returns:
        An `Evaluation`, with `summary()` and `accuracies` (episodes, methods).

    Example:
        >>> demo = fslviz.open("demo")
        >>> summary = fslviz.evaluate(demo, "protonet@:raw,protonet", episodes=50, shot=5).summary()
        >>> bool(summary.loc["protonet", "difference"] > summary.loc["protonet", "difference_ci95"])
        True
    """
    require_workspace(workspace)
    bound = workspace.methods(methods)
    chosen = episodes_for(workspace, bound.values(), episodes, settings)
    if keep_queries:
        answers = chosen.query_count * len(bound)
        require_range(
            "The number of answers to keep (episodes × queries × methods)", answers, 0, MAX_KEPT_ANSWERS
        )
    # Methods on the same features share one task.
    knowing = {method.workspace for method in bound.values() if method.needs_knowledge}
    places = {name: (method.workspace, method.device) for name, method in bound.items() if method.can_rerun}
    for method in bound.values():
        method.prepare()
    tallies, kept, capped = {name: _Tally() for name in bound}, list[list[np.ndarray]](), 0
    most = max(_MOST_PER_CHUNK[torch.device(method.device).type] for method in bound.values())
    with (
        progress("Evaluating", len(chosen), "episode") as advance,
        enough_memory("Use fewer ways or queries."),
    ):
        for chunk in chosen.chunks(most):
            mixed = [episode.mixed() for episode in chunk]
            tasks = {at: at[0].task(mixed, at[0] in knowing).to(at[1]) for at in set(places.values())}
            for name, method in bound.items():
                start = time.perf_counter()
                prediction = method(tasks[places[name]]) if name in places else method.predict(chunk)
                prediction.labels.cpu()  # which waits for a GPU to finish
                tallies[name].seconds += time.perf_counter() - start if name in places else np.nan
                tallies[name].add(mixed, prediction, keep_queries)
            if keep_queries:
                sides_of = ((each.support, each.query) for each in chunk)
                kept.append([np.stack(side).astype(np.int32) for side in zip(*sides_of, strict=True)])
            capped += sum(episode.capped for episode in chunk)
            advance(len(chunk))
    views = dict.fromkeys(view for view, _ in places.values())
    notes = [
        note for view in views for split in chosen.splits for note in view.flattery(split, view in knowing)
    ]
    sides = (_side([each[0] for each in kept]), _side([each[1] for each in kept])) if kept else None
    return Evaluation(workspace, chosen, bound, capped, list(dict.fromkeys(notes)), tallies, sides)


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


def episodes_for(
    workspace: Workspace,
    methods: Iterable[BoundMethod],
    episodes: AnyEpisodes | None,
    settings: Mapping[str, Any],
) -> Episodes:
    if episodes is None:
        answers = [each.method for each in methods if isinstance(each.method, Answers)]
        listed = [each.episodes for each in answers if each.episodes and not settings]
        episodes = listed[0] if listed else min(map(len, answers), default=USUAL_EPISODES)
    chosen = workspace.episodes(episodes, **settings)
    if not chosen.dataset.labelled:
        raise FslvizError("Methods can be evaluated only where the queries' true classes are known.")
    for method in methods:  # One may be bound to a workspace with other models.
        if method.workspace.providers is not workspace.providers:
            method.workspace.episodes(chosen)
    return chosen


def _side(chunks: list[np.ndarray]) -> Side:
    counts = np.concatenate([np.full(len(chunk), chunk.shape[1]) for chunk in chunks])
    return Side(np.concatenate([chunk.ravel() for chunk in chunks]), counts)


def accuracy_by_lam(
    workspace: Workspace, episodes: AnyEpisodes = 200, **settings: Unpack[EpisodeOptions]
) -> np.ndarray:
    """Measure GPN at every λ from 0 to 1, in steps of 0.01.

    Args:
        workspace: From `open`.
        episodes: As for `Workspace.episodes`.
        **settings: `EpisodeSettings`.

    Returns:
        Accuracy in percent, (101, episodes). `lam_view` draws it.

    Example:
        >>> fslviz.accuracy_by_lam(fslviz.open("demo"), episodes=10).shape
        (101, 10)
    """
    require_workspace(workspace)
    scores = []
    for chunk in workspace.episodes(episodes, **settings).chunks():
        labels = gpn.sweep(workspace.task(chunk, knowledge=True), LAMS).numpy()
        scores.append(100 * (labels == np.stack([episode.query_labels for episode in chunk])).mean(-1))
    return np.concatenate(scores, axis=1)
