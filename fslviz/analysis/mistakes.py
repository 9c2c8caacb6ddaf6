"""Measure how GML's mistakes affect its later labels, by correcting each in turn and running again."""

import numpy as np
import torch

from fslviz.data.episodes.episode import Episode
from fslviz.methods.gml import GML, Trace
from fslviz.methods.task import Task
from fslviz.workspace import BoundMethod

_PAIRS = 500_000  # reruns × images², which keeps this under about a fifth of a second


def swayed_by_mistakes(bound: BoundMethod, episode: Episode, trace: Trace) -> dict[int, dict[int, int]]:
    """Return, for each wrong query, the other queries whose labels change if it is corrected, and their new labels.

    The earliest mistakes come first, and in a large episode the rest are left out.
    """
    supports, labels, truth = len(episode.support), trace.labels, episode.query_labels
    order = [step.variable - supports for step in trace.steps]
    mistakes = [query for query in order if labels[query] != truth[query]] if episode.labelled else []
    mistakes = mistakes[: _PAIRS // len(episode.rows) ** 2]
    if not mistakes:
        return {}
    # The first rerun corrects nothing new. Comparing with it cancels any rounding that batching brings.
    corrections = np.full((1 + len(mistakes), len(truth)), -1)
    given = [step.variable - supports for step in trace.steps if step.corrected]
    corrections[:, given] = truth[given]
    corrections[1 + np.arange(len(mistakes)), mistakes] = truth[mistakes]
    task = bound.task([episode] * len(corrections))
    assert isinstance(bound.method, GML)
    unchanged, *reruns = bound.method.what_if(task, torch.from_numpy(corrections)).labels.numpy()
    return {
        mistake: {
            query: int(rerun[query])
            for query in order
            if query != mistake and rerun[query] != unchanged[query]
        }
        for mistake, rerun in zip(mistakes, reruns, strict=True)
    }


def labelling_order(task: Task, engine: GML) -> tuple[np.ndarray, np.ndarray]:
    """Return the queries in the order that GML labels them, and each query's label. Both are (episodes, queries)."""
    order, prediction = engine.in_order(task)
    return order.numpy(), prediction.labels.numpy()
