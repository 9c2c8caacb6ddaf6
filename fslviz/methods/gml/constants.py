"""The tuned numbers of our GML that are not options. `benchmarks/tune.py` ablates and refits them."""

from dataclasses import dataclass

from fslviz.methods.class_names import BELIEF, BeliefConstants
from fslviz.methods.gml.influence import PRIORS, Priors


@dataclass(frozen=True)
class GMLConstants:
    """A sharpness multiplies cosines before a softmax. A sign of style counts fully at `from` + `span`."""

    # Labelling
    rounds: int = 15  # in which all sums are made afresh. In between, a label updates only its neighbours.
    rounds_a_refit: int = 4  # Refitting τ and α in every round would take longer, for the same accuracy.
    sharpening: float = 1.2  # Beliefs are the softmax of this multiple of the logits.
    support_weight: float = 1.8  # A support image counts as this many queries in a centroid, at one shot.
    shots_power: float = 0.5  # The support's weight grows as this power of the shots.
    cohesion: float = 0.3  # the share of a class's own tightness that is taken off its cosines
    # With fewer shots than this the shares lean against large classes. Only names make them lean towards those.
    neutral_shots: float = 1.25
    shots_of_a_name: float = 4.0  # For that lean, a name that is believed counts as this many shots.

    # Both rough clusterings: the one that settles shares and backbones, and the one in flattening
    step: float = 0.5  # Beliefs move only so far each round, or they would swing back and forth.
    pull: float = 0.45  # against a class that grows large

    # The clustering that settles shares and backbones
    clustering_rounds: int = 10
    first_sharpness: float = 4.0  # of the moving centroids. It starts low, so that names lead at first.
    last_sharpness: float = 15.0
    fixed_sharpness: float = 2.4  # of the other unary factors, for each unit of their strength
    least_separation: float = (
        0.14  # Clusters are followed if they are this far apart, times the largest share.
    )

    # Destyling
    apart_from: float = 0.03  # how much nearer the support images are to each other than to the queries
    apart_span: float = 0.08
    confounded_from: float = 0.16  # how much they resemble the same queries
    confounded_span: float = 0.09
    spare_axes: int = 5  # Flattening looks at this many more directions than there are classes.
    flattening_rounds: int = 6
    flattening_first_sharpness: float = 10.0
    flattening_last_sharpness: float = 30.0
    # Variance within classes is capped at these multiples of the weakest direction's.
    clustering_cap: float = 2.0
    final_cap: float = 1.5

    priors: Priors = PRIORS
    belief: BeliefConstants = BELIEF
