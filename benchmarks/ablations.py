"""For each method: the things that `tune.py --ablate` undoes, and the values that undo them."""

from typing import Any


def each(**values: Any) -> dict[str, dict[str, Any]]:
    return {f"`{name}`, against {value:g}": {name: value} for name, value in values.items()}


ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "gml": each(
        rounds_a_refit=99,
        sharpening=1,
        step=1,
        prior_width=4,
        support_weight=1,
        cohesion=0,
        shots_power=0,
        neutral_shots=1,
    )
    | each(first_sharpness=15, fixed_sharpness=0, pull=0, clustering_step=1, fade_queries=1e-6)
    | each(
        spare_axes=0, clustering_cap=1.5, cap=1, flattening_support_sharpness=0, flattening_support_weight=1
    )
    | each(flattening_shots_power=0, flattening_pull=0, flattening_step=1)
    | {
        "A rising sharpness in flattening": {
            "flattening_first_sharpness": 20,
            "flattening_last_sharpness": 20,
        },
        "`apart_span`": {"apart_from": 0.07, "apart_span": 1e-6},
        "`confounded_span`": {"confounded_from": 0.205, "confounded_span": 1e-6},
    },
    "gpn+gml": each(shots_of_a_name=0, strays=1e-9, clear_match=0, by_queries=0),
    "gpn": each(
        strays=1e-9,
        clear_match=0,
        by_queries=0,
        backbones_power=0,
        clarity_power=0,
        most_clarity=1e6,
        shots_power=0,
        even_lam=0,
    )
    | {
        "clarity 1": {"clarity_power": 1},
        "shots 1": {"shots_power": 1},
        "`near_span`": {"near_from": 0.36, "near_span": 1e-6},
        "`agreeing_span`": {"agreeing_from": 0.65, "agreeing_span": 1e-6},
        "agreeing": {"agreeing_from": -1},
    },
}
