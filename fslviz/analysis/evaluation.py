"""Run methods over many episodes: the same episodes and features for all, with intervals."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import stdtrit

from fslviz.data.episodes import Episode, EpisodeSampler, EpisodeSettings
from fslviz.errors import require_range
from fslviz.methods import find_methods, gpn
from fslviz.methods.task import Method
from fslviz.progress import progress
from fslviz.workspace import Workspace

MAX_EPISODES = 1_000_000
LAMS = torch.arange(101) / 100
_PAIRS_PER_CHUNK = 800_000  # about 128 ordinary episodes, whose similarities fit in the CPU's cache


def mean_and_interval(values: np.ndarray) -> tuple[Any, Any]:
    """The mean over the last axis and the half-width of its 95% Student interval (NaN for one value)."""
    count = values.shape[-1]
    if count < 2:
        return values.mean(-1), values.mean(-1) * np.nan
    return values.mean(-1), stdtrit(count - 1, 0.975) * values.std(-1, ddof=1) / count**0.5


@dataclass(frozen=True)
class Evaluation:
    settings: EpisodeSettings
    accuracies: pd.DataFrame  # percent: a row for each episode index, a column for each method
    seconds: dict[str, float]  # in each method's predictions
    capped: int  # episodes in which a class had too few images for its Dirichlet share

    def summary(self) -> pd.DataFrame:
        """A row for each method. `difference` is paired, against the first method."""
        scores = self.accuracies.to_numpy().T
        accuracy, ci95 = mean_and_interval(scores)
        difference, difference_ci95 = mean_and_interval(scores - scores[0])
        columns = {
            "accuracy": accuracy,
            "ci95": ci95,
            "difference": difference,
            "difference_ci95": difference_ci95,
        }
        return pd.DataFrame(
            columns | {"seconds": self.seconds.values()}, self.accuracies.columns.rename("method")
        )

    def __repr__(self) -> str:
        return self.summary().round(2).to_string()

    def _repr_html_(self) -> str:
        return self.summary().round(2).to_html()


def episode_chunks(workspace: Workspace, settings: EpisodeSettings, count: int) -> Iterator[list[Episode]]:
    """Episodes 0 to `count` − 1, a few at a time, so that memory does not grow with their number."""
    require_range("episodes", count, 1, MAX_EPISODES)
    sampler = EpisodeSampler(workspace.dataset, settings)
    size = min(128, max(1, _PAIRS_PER_CHUNK // settings.size**2))
    return ([sampler[i] for i in range(start, min(start + size, count))] for start in range(0, count, size))


def evaluate(
    workspace: Workspace,
    methods: str | Sequence[str] | Mapping[str, Method],
    episodes: int = 1000,
    **settings: Any,
) -> Evaluation:
    """`methods` are names, or a mapping from names to methods. `settings` are `EpisodeSettings`."""
    classifiers = methods if isinstance(methods, Mapping) else find_methods(methods)
    chosen = EpisodeSettings(**settings)
    chunks = episode_chunks(workspace, chosen, episodes)
    knowledge = any(method.needs_knowledge for method in classifiers.values())
    workspace.task([workspace.episode(**settings)], knowledge)  # any fitting comes before the clock starts
    scores: dict[str, list[np.ndarray]] = {name: [] for name in classifiers}
    seconds = dict.fromkeys(classifiers, 0.0)
    capped = 0
    with progress("Evaluating", episodes, "episode") as advance:
        for chunk in chunks:
            task = workspace.task(chunk, knowledge)
            truth = np.stack([episode.query_labels for episode in chunk])
            for name, method in classifiers.items():
                start = time.perf_counter()
                labels = method(task).labels.numpy()
                seconds[name] += time.perf_counter() - start
                scores[name].append(100 * (labels == truth).mean(1))
            capped += sum(episode.capped for episode in chunk)
            advance(len(chunk))
    table = pd.DataFrame({name: np.concatenate(parts) for name, parts in scores.items()})
    return Evaluation(chosen, table.rename_axis("episode"), seconds, capped)


def accuracy_by_lam(workspace: Workspace, episodes: int = 200, **settings: Any) -> np.ndarray:
    """GPN's accuracy in percent, (values of `LAMS`, episodes)."""
    scores = []
    for chunk in episode_chunks(workspace, EpisodeSettings(**settings), episodes):
        labels = gpn.sweep(workspace.task(chunk, knowledge=True), LAMS).numpy()
        scores.append(100 * (labels == np.stack([episode.query_labels for episode in chunk])).mean(-1))
    return np.concatenate(scores, axis=1)
