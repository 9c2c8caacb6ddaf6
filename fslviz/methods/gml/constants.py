"""The tuned constants of our GML, which are not user options. `benchmarks/tune.py` ablates and refits them."""

from dataclasses import dataclass

from fslviz.methods.class_names import BELIEF, BeliefConstants
from fslviz.methods.gml.influence import PRIORS, Priors


@dataclass(frozen=True)
class GMLConstants:
    """The tuned constants of our GML.

    A sharpness multiplies cosines before a softmax. A sign of style counts from `*_from`, and fully at `*_from` +
    `*_span`.
    """

    # Labelling
    rounds: int = 15  # Each round recomputes all sums. Within a round, a label updates only its neighbours.
    rounds_a_refit: int = 4  # Refitting τ and α in every round would take longer, for the same accuracy.
    sharpening: float = 1.2  # Beliefs are the softmax of this multiple of the logits.
    support_weight: float = 1.8  # A support image counts as this many queries in a centroid, at one shot.
    shots_power: float = 0.5  # The support's weight grows as this power of the shots.
    cohesion: float = 0.3  # the share of a class's own tightness that is taken off its cosines
    # With fewer shots than this, the class-share factor penalises large classes. Only trusted names can make it favour
    # them.
    neutral_shots: float = 1.25
    shots_of_a_name: float = 4.0  # For that factor, a fully trusted class name counts as this many shots.

    # Shared by both rough clusterings: the one in pre_clustering.py, and the one that destyling uses for flattening
    step: float = 0.5  # Beliefs move only so far each round, or they would swing back and forth.
    pull: float = 0.45  # the strength of the penalty on a class that grows large

    # The pre-clustering, which decides the class shares and the backbones' weights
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
    # How much the support images of different classes resemble the same queries.
    confounded_from: float = 0.16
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
