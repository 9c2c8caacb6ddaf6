"""Tune methods on val classes, all by the same search and to the same aim.

    python benchmarks/tune.py demo cifar_fs.zip office31.zip --method gml,soft-kmeans
    python benchmarks/tune.py demo cifar_fs.zip office31.zip --method transclip --untrained TABLES

The aim is one-shot accuracy, averaged over the data sets and over balanced and Dirichlet(2) queries. From the
current defaults, each option in turn moves up or down for as long as that gains a twentieth of a point.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from common import Batches, batches, open_data, open_untrained, parser_for
from fslviz.methods import find_method, method_names_in

TUNED = {
    "matchingnet": [],  # at one shot its temperature changes no label
    "bd-cspn": ["temperature", "hard", "keep_shift"],
    "soft-kmeans": ["temperature", "rounds"],
    "pt-map": ["temperature", "rounds", "step", "centre"],
    "laplacianshot": ["weight", "neighbours", "temperature", "hard", "keep_shift"],
    "tim": ["learning_rate", "temperature", "conditional_weight", "support_weight"],
    "alpha-tim": ["learning_rate", "alpha", "temperature", "conditional_weight", "support_weight"],
    "linear": ["c"],
    "transported": ["regularisation", "sinkhorn_steps"],
    "transclip": ["likelihood_weight", "text_weight", "temperature", "support_weight", "neighbours"],
    "gml": ["following", "ccd", "knn", "shares", "smoothing", "trust", "even_within", "k"],
    "gpn+gml": ["knowledge", "text", "trust", "ccd", "following", "smoothing", "even_within", "knn"],
}
LEAST_GAIN = 0.05


def accuracies(method: Any, regimes: list[Batches]) -> list[float]:
    hits = [[(method(task).labels == truth).numpy() for task, truth in regime] for regime in regimes]
    return [100 * float(np.concatenate(parts).mean()) for parts in hits]


def moved(value: Any, factor: float) -> Any:
    if isinstance(value, bool):
        return not value
    return max(1, round(value * factor)) if isinstance(value, int) else float(f"{value * factor:.2g}")


def tune(method: Any, options: list[str], regimes: list[Batches]) -> tuple[Any, list[float]]:
    scores = {method: accuracies(method, regimes)}
    for _ in range(2):
        for option in options:
            for factor in (1.5, 1 / 1.5):
                while True:
                    trial = replace(method, **{option: moved(getattr(method, option), factor)})
                    if trial not in scores:
                        scores[trial] = accuracies(trial, regimes)
                    if np.mean(scores[trial]) < np.mean(scores[method]) + LEAST_GAIN:
                        break
                    method = trial
    return method, scores[method]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--method", default=",".join(TUNED))
    parser.add_argument("--episodes", type=int, default=200, help="for each data set and kind of query set")
    parser.add_argument(
        "--untrained", type=Path, help="Tune in the aligned space, on NAME-tune.csv in this folder."
    )
    options = parser.parse_args()
    methods = {name: find_method(name) for name in method_names_in(options.method)}
    knowledge = any(method.needs_knowledge for method in methods.values())
    tables, split = options.untrained, "test" if options.untrained else "val"
    regimes = [
        batches(workspace, options.episodes, knowledge, split=split, imbalance=imbalance)
        for workspace in (
            open_untrained(data, tables, "tune") if tables else open_data(data) for data in options.data
        )
        for imbalance in (None, 2)
    ]
    for name, method in methods.items():
        best, scores = tune(method, TUNED[name], regimes)
        print(f"{name}: {np.mean(scores):.2f} {np.round(scores, 1)} {best}", flush=True)


if __name__ == "__main__":
    main()
