"""The tuned numbers of our GML that are not options. `benchmarks/tune.py` ablates and refits them."""

from dataclasses import dataclass

from fslviz.methods.class_names import BELIEF, BeliefConstants


@dataclass(frozen=True)
class GMLConstants:
    # Labelling
    rounds: int = 15
    rounds_a_refit: int = 4
    sharpening: float = 1.2
    step: float = 0.5
    prior_width: float = 1.0
    support_weight: float = 1.8
    cohesion: float = 0.3
    shots_power: float = 0.5
    most_shots: int = 25
    shots_of_a_name: float = 4.0
    neutral_shots: float = 1.25

    # The rough clustering
    clustering_rounds: int = 10
    first_sharpness: float = 4.0
    last_sharpness: float = 15.0
    fixed_sharpness: float = 2.4
    pull: float = 0.45
    clustering_step: float = 0.5

    # Destyling
    fade_queries: float = 2.0
    apart_from: float = 0.03
    apart_span: float = 0.08
    confounded_from: float = 0.16
    confounded_span: float = 0.09
    spare_axes: int = 5
    clustering_cap: float = 2.0
    cap: float = 1.5
    flattening_rounds: int = 6
    flattening_first_sharpness: float = 10.0
    flattening_last_sharpness: float = 30.0
    flattening_support_sharpness: float = 2.0
    flattening_support_weight: float = 1.8
    flattening_shots_power: float = 0.5
    flattening_pull: float = 0.45
    flattening_step: float = 0.5

    belief: BeliefConstants = BELIEF
