"""The `given` space: the features untransformed, so that results equal those of the user's own code."""

import numpy as np
from torch import Tensor

from fslviz.features.provider import Provider, Space


def _place_knowledge(provider: Provider, prototypes: Tensor) -> Tensor:
    """Place the prototypes around the labelled images' mean, at those images' typical distance from it."""
    features = provider.given()[np.flatnonzero(provider.dataset.class_of >= 0)].double()
    return (features.mean(0) + features.var(0).sum().sqrt() * prototypes).float()


RANK = 9
SPACE = Space(
    "given",
    "The features are used exactly as they come, neither centred nor scaled.",
    lambda provider: provider.given(),
    lambda provider: "nothing more",
    place_knowledge=_place_knowledge,
    unit_length=False,
    plain_name="untouched",
    for_new_pictures=lambda provider: lambda features, row: features,
)
