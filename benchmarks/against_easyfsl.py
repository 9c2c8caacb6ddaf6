"""Our peers against easyfsl's, with equal settings: agreement on labels, and speed in the same run.

pip install --no-deps easyfsl==1.5.0
python benchmarks/against_easyfsl.py demo [--threads 1]
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from easyfsl import methods as easy
from torch import Tensor

from common import batches, open_data, parser_for, print_table
from fslviz.methods import find_method
from fslviz.methods.task import Method, Task


class PlainMatching(easy.MatchingNetworks):
    """Without the context LSTMs, which would be untrained here."""

    def encode_support_features(self, support_features: Tensor) -> Tensor:
        return support_features

    def encode_query_features(self, query_features: Tensor) -> Tensor:
        return query_features


class PlainPTMAP(easy.PTMAP):
    """Without the power transform, which would cut every negative feature to zero."""

    def compute_features(self, images: Tensor) -> Tensor:
        return images


EASYFSL_RECTIFYING = {"temperature": 1.0, "hard": True, "keep_shift": False}
PAIRS: dict[
    str, tuple[Callable[[int], Any], dict[str, Any]]
] = {  # theirs, and the options that make ours equal
    "protonet": (lambda _: easy.PrototypicalNetworks(), {}),
    "matchingnet": (lambda size: PlainMatching(feature_dimension=size), {"temperature": 1.0}),
    "bd-cspn": (lambda _: easy.BDCSPN(), EASYFSL_RECTIFYING),
    "laplacianshot": (
        lambda _: easy.LaplacianShot(knn=3, lambda_regularization=0.7),
        EASYFSL_RECTIFYING | {"weight": 0.7},
    ),
    "pt-map": (lambda _: PlainPTMAP(fine_tuning_steps=20), {"temperature": 10.0, "centre": False}),
    "tim": (
        lambda _: easy.TIM(fine_tuning_lr=1e-3, cross_entropy_weight=0.1, temperature=15.0),
        {"learning_rate": 1e-3, "temperature": 15.0, "conditional_weight": 0.1},
    ),
}


def run_theirs(model: Any, task: Task, count: int) -> tuple[Tensor, float]:
    """Labels, and milliseconds an episode."""
    features, labels = task.joined(), []
    start = time.perf_counter()
    with torch.no_grad():
        for episode in range(count):
            model.process_support_set(features[episode, : task.n_support], task.support_labels[episode])
            labels.append(model(features[episode, task.n_support :]).argmax(1))
    return torch.stack(labels), 1000 * (time.perf_counter() - start) / count


def run_ours(method: Method, task: Task) -> tuple[Tensor, float]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        labels = method(task).labels
        times.append(1000 * (time.perf_counter() - start) / len(labels))
    return labels, float(np.median(times))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=100, help="that easyfsl runs, at most 250")
    parser.add_argument("--backbone", default="resnet18,dinov2")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    for data in options.data:
        task = batches(open_data(data).using(options.backbone), 250)[0][0]
        rows, their_times = [], {}
        for name, (build, equal) in PAIRS.items():
            theirs, their_times[name] = run_theirs(build(task.joined().shape[-1]), task, options.episodes)
            ours, our_time = run_ours(find_method(name, **equal), task)
            agreement = 100 * (ours[: len(theirs)] == theirs).float().mean()
            times = f"{their_times[name]:.2f}", f"{our_time:.2f}", f"{their_times[name] / our_time:.1f}×"
            rows.append([f"`{name}`", f"{agreement:.2f}%", *times])
        for name in ("gml", "gml-paper"):
            our_time = run_ours(find_method(name), task)[1]
            rows.append(
                [f"`{name}`", "", "PT-MAP's", f"{our_time:.2f}", f"{their_times['pt-map'] / our_time:.0f}×"]
            )
        print_table(["Method", "Same labels", "easyfsl, ms", "fslviz, ms", "Faster by"], rows)


if __name__ == "__main__":
    main()
