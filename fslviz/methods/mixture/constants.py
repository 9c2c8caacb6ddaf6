"""The tuned constants of the mixture. `benchmarks/labelling.py --table constants` measures the gain from each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MixtureConstants:
    # The prior weight of each kind of evidence, before it is fitted to the labelled pictures.
    regression: float = 6.0
    names: float = 16.0  # if the names are fully trusted
    centroids: float = 4.0  # at one shot
    votes: float = 4.0
    prior_width: float = 0.3  # the standard deviation of each weight, as a share of it
    surprises: float = 0.2  # the share of the user's answers that even good names fail to predict
    names_displace: float = (
        0.9  # At one shot, names that are believed take this share of the regression's weight.
    )

    # Divides the poolings' log evidence, which is larger in a labelling job than in an episode.
    temperature: float = 3.0

    # The regression
    noise: float = 0.3
    # An example's weight relative to an answer's, if the batch is unlike the examples.
    example_weight: float = 0.4

    # The centroids
    clusters_from: float = (
        2.0  # With so many unlabelled pictures a class, centroids and votes have half their weight.
    )
    rounds: int = 5
    # A labelled picture's weight, relative to an unlabelled one's. It keeps an absent class's centroid from drifting.
    labelled_weight: float = 4.0
    by_size: float = 0.06  # A class that is e times as large counts as this much nearer.

    # Whether a picture belongs
    nearest_from_shots: float = (
        3.0  # At so many labels a class, the nearest one counts as much as the centroid.
    )
    lead: float = 0.15  # the weight of the class names' lead over the names of other common things
    misfit: float = 0.35  # The names rule out a picture whose lead is this far below zero.
    smoothing: float = 2.0  # the weight of the neighbours, against the picture's own
    batch_weight: float = (
        3.0  # In setting the threshold, the whole batch counts as so many labelled pictures.
    )


MIXTURE = MixtureConstants()
