"""The `raw` space: features scaled to unit length, centred on their mean, and scaled to unit length again."""

import numpy as np
import torch
from torch import Tensor

from fslviz.features.normalising import to_raw
from fslviz.features.provider import Placing, Provider, Space
from fslviz.features.styles.offsets import Grouping, Removal

_VOTERS = 9


def _uses(provider: Provider) -> str:
    if provider.has_adapter or provider.dataset.trainable:
        return "the mean of train classes' images"
    return "the mean of all the images, without labels" if provider.dataset.labelled else "nothing more"


def _place_knowledge(provider: Provider, prototypes: Tensor) -> Tensor:
    """Move the prototypes to the mean of the classes if the features are uncentred, as for pictures to classify."""
    if provider.centre().ndim:
        return prototypes
    features, class_of = provider.features("raw"), provider.dataset.class_of
    shown = [features[class_of == each].mean(0) for each in np.unique(class_of[class_of >= 0])]
    middle = (torch.stack(shown) if len(shown) > 1 else features).mean(0)
    return middle + (1 - middle.square().sum()).sqrt() * prototypes


def for_new_pictures(provider: Provider) -> Placing:
    centre = provider.centre()
    return lambda features, row: to_raw(features, centre)


def without_styles_of_new_pictures(provider: Provider, grouping: Grouping) -> Placing:
    """Return a transform that removes style from new pictures. Each takes the group of most of its neighbours."""
    removal, raw = Removal.of(provider.given(), grouping), provider.features("raw")

    def transform(features: Tensor, row: int | None) -> Tensor:
        if row is not None:
            return removal(features, grouping.groups[[row]])
        nearest = (to_raw(features, provider.centre()) @ raw.T).topk(min(_VOTERS, len(raw))).indices
        return removal(features, torch.from_numpy(grouping.groups)[nearest].mode().values.numpy())

    return transform


RANK = 1
SPACE = Space(
    "raw",
    "The backbone's features are centred and scaled to unit length.",
    lambda provider: to_raw(provider.given(), provider.centre()),
    _uses,
    place_knowledge=_place_knowledge,
    for_new_pictures=for_new_pictures,
)
