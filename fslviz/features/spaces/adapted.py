"""The `adapted` space: raw features passed through a linear layer that was trained on the train classes."""

from collections.abc import Sequence

from torch import Tensor

from fslviz.features.normalising import to_adapted
from fslviz.features.provider import Placing, Provider, Space
from fslviz.features.spaces.raw import for_new_pictures


def _transform(provider: Provider) -> Tensor:
    """Apply the provider's adapter to its raw features. A provider without an adapter keeps them raw."""
    raw = provider.features("raw")
    return to_adapted(raw, provider.adapter()) if provider.has_adapter else raw


def _for_new_pictures(provider: Provider) -> Placing:
    to_raw = for_new_pictures(provider)
    return (
        (lambda features, row: to_adapted(to_raw(features, row), provider.adapter()))
        if provider.has_adapter
        else to_raw
    )


def _refusal(providers: Sequence[Provider]) -> str | None:
    if any(provider.has_adapter for provider in providers):
        return None
    dataset = providers[0].dataset
    if dataset.trainable:
        return f"{providers[0].title} has no adapter."
    return f"{dataset.name} has too few classes to train an adapter on, and no model brings one."


RANK = 0
SPACE = Space(
    "adapted",
    "The raw features pass through a layer that was trained on other classes to play down the domain.",
    _transform,
    lambda provider: "the labels of train classes",
    _refusal,
    for_new_pictures=_for_new_pictures,
)
