"""Refit a method's constants on val classes, or measure what each of them earns.

    python benchmarks/tune.py demo --method gml,gpn [--hold-out cells.zip steel.zip]
    python benchmarks/tune.py demo cells.zip steel.zip --method gml,gpn+gml,gpn --ablate

A refit starts from the shipped values. Each in turn moves up or down for as long as the mean accuracy over all cases
gains a twentieth of a point. It prints the method, and its gain on other episodes and on the data that was held out.

An ablation undoes one thing on the same episodes. It prints the mean that the thing earns, and what it earns in the
case that needs it most. That case is measured again, on episodes that had no part in choosing it. A mean over cases
would hide a constant that one of them needs.
"""

from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ablations import ABLATIONS
from common import parser_for, print_table
from fslviz.analysis.uncertainty import mean_and_interval
from fslviz.methods import find_method, method_names_in
from tuning_cases import Case, cases_of

OPTIONS = {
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
    "gpn+gml": ["knowledge", "text"],
    "gpn": [],
}
LEAST_GAIN, FACTOR = 0.05, 1.5
CHOOSING_SEED, CHECKING_SEED, SHORTLIST_SEED = 0, 1, 2
SHORTLIST = 6  # cases


def numbers_in(holder: Any) -> dict[str, Any]:
    """The fields of a dataclass and of those inside it, by name."""
    found: dict[str, Any] = {}
    for each in fields(holder):
        value = getattr(holder, each.name)
        found |= numbers_in(value) if is_dataclass(value) else {each.name: value}
    return found


def changed(holder: Any, values: dict[str, Any]) -> Any:
    """With some of the fields of `numbers_in` replaced."""
    present = {each.name: getattr(holder, each.name) for each in fields(holder)}
    return replace(
        holder,
        **{
            name: changed(old, values) if is_dataclass(old) else values.get(name, old)
            for name, old in present.items()
        },
    )


def gains(methods: list[Any], cases: list[Case], episodes: int, seed: int) -> np.ndarray:
    """The first method's accuracy less each other's, (others, cases, episodes)."""
    accuracies = np.stack([case.accuracies(methods, episodes, seed) for case in cases], axis=1)
    return accuracies[0] - accuracies[1:]


def with_interval(differences: np.ndarray) -> str:
    """Of (cases, episodes). Cases share their classes and support, so each episode is one observation."""
    return "{:+.2f} ± {:.2f}".format(*mean_and_interval(differences.mean(0)))


def ablate(name: str, cases: list[Case], episodes: int) -> None:
    method, rows = find_method(name), []
    undone = [changed(method, values) for values in ABLATIONS[name].values()]
    earned = gains([method, *undone], cases, episodes, CHOOSING_SEED)
    for title, without, by_case in zip(ABLATIONS[name], undone, earned, strict=True):
        shortlist = [cases[place] for place in by_case.mean(1).argsort()[-SHORTLIST:]]
        neediest = shortlist[
            gains([method, without], shortlist, 2 * episodes, SHORTLIST_SEED)[0].mean(1).argmax()
        ]
        again = gains([method, without], [neediest], 10 * episodes, CHECKING_SEED)[0]
        rows.append(
            [title, with_interval(by_case), with_interval(again), f"{neediest.view}; {neediest.kind}"]
        )
    print_table([f"In `{name}`", "Earns on average", "At most", "Where"], rows)


def refitted(method: Any, names: list[str], cases: list[Case], episodes: int) -> Any:
    @cache
    def score(trial: Any) -> float:
        return float(np.mean([case.accuracies([trial], episodes, CHOOSING_SEED) for case in cases]))

    for name in names:
        for factor in (FACTOR, 1 / FACTOR):
            while True:
                trial = changed(method, {name: _moved(numbers_in(method)[name], factor)})
                if not score(trial) >= score(method) + LEAST_GAIN:
                    break
                method = trial
    return method


def _moved(value: Any, factor: float) -> Any:
    if isinstance(value, bool):
        return not value
    return max(1, round(value * factor)) if isinstance(value, int) else float(f"{value * factor:.2g}")


def refit(name: str, cases: list[Case], held_out: list[Case], episodes: int) -> None:
    method: Any = find_method(name)
    # `gpn+gml` takes its constants from `gml`, and the belief in names is fitted with `gpn`.
    constants = numbers_in(method.constants) if name in ("gml", "gpn") else {}
    belief = numbers_in(method.constants.belief) if name == "gml" else {}
    best = refitted(
        method, OPTIONS[name] + [each for each in constants if each not in belief], cases, episodes
    )
    print(f"{name}: {best}\n")
    rows = []
    for title, group in (("Other episodes", cases), ("Held out", held_out)):
        for view in dict.fromkeys(case.view for case in group):
            own = [case for case in group if case.view == view]
            rows.append(
                [title, view, with_interval(gains([best, method], own, 2 * episodes, CHECKING_SEED)[0])]
            )
    print_table(["Check", "Cases", "Gain of the refit"], rows)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--method", default="gml,gpn+gml,gpn", help=f"Any of {', '.join(OPTIONS)}.")
    parser.add_argument("--ablate", action="store_true")
    parser.add_argument("--hold-out", nargs="+", default=[], help="DATA that only checks a refit.")
    parser.add_argument("--adapted", nargs="*", default=["demo"], help="DATA to take in every space.")
    parser.add_argument("--episodes", type=int, default=100, help="for each case")
    given = parser.parse_args()
    for name in method_names_in(given.method):
        if name not in (able := ABLATIONS if given.ablate else OPTIONS):
            parser.error(f"--method takes {', '.join(able)} here, and not {name}.")
        knowledge = find_method(name).needs_knowledge
        cases, held_out = (cases_of(data, given.adapted, knowledge) for data in (given.data, given.hold_out))
        if given.ablate:
            ablate(name, cases, given.episodes)
        else:
            refit(name, cases, held_out, given.episodes)


if __name__ == "__main__":
    main()
