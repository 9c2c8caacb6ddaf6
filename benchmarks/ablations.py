"""For each method: the things that `tune.py --ablate` undoes, and the values that undo them.

A count of rounds, a sharpness or a threshold has no value that undoes it. It goes with the step that it belongs to.
"""

from typing import Any

from fslviz.methods.gml import BEST

_TUNED = BEST.constants


def _each(**values: float) -> dict[str, dict[str, Any]]:
    return {f"`{name}`, against {value:g}": {name: value} for name, value in values.items()}


def _as_threshold(sign: str) -> dict[str, float]:
    middle = getattr(_TUNED, f"{sign}_from") + getattr(_TUNED, f"{sign}_span") / 2
    return {f"{sign}_from": middle, f"{sign}_span": 1e-6}


ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "gml": {"The moving centroid": {"following": 0, "ccd": BEST.ccd + BEST.following}}
    | _each(destyling=0, smoothing=0, even_within=0, trust=0)
    | _each(sharpening=1, prior_width=4, support_weight=1, shots_power=0, cohesion=0, neutral_shots=1)
    | _each(distance_steepness=1, distance_midpoint=1)
    | _each(neighbour_steepness=1, neighbour_midpoint=0)
    | _each(
        least_separation=-1, step=1, pull=0, fixed_sharpness=0, spare_axes=0, clustering_cap=1, final_cap=1
    )
    | {f"`{sign}_span`, against a threshold": _as_threshold(sign) for sign in ("apart", "confounded")},
    "gpn+gml": _each(shots_of_a_name=0, by_queries=0, first_sharpness=_TUNED.last_sharpness)
    | {
        "A rising sharpness in flattening, against 20": {
            "flattening_first_sharpness": 20,
            "flattening_last_sharpness": 20,
        }
    },
    "gpn": _each(
        backbones_power=0,
        shots_power=1,
        clarity_power=1,
        repeat_lam=0,
        repeat_agreement=0,
        strays=0,
        clear_match=0,
    ),
}
