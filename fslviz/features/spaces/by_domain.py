"""Features without what sets the named domains apart."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.names import some
from fslviz.features.provider import Provider, Space
from fslviz.features.spaces import raw
from fslviz.features.styles.found import named_domains
from fslviz.features.styles.offsets import Pair, without_groups


def _transform(provider: Provider) -> Tensor:
    domains = named_domains(provider.dataset)
    return without_groups(provider.given(), domains) if domains.shared else provider.features("raw")


def _for_new_pictures(provider: Provider) -> Callable[[Tensor], Tensor]:
    domains = named_domains(provider.dataset)
    return (
        raw.without_styles_of_new_pictures(provider, domains)
        if domains.shared
        else raw.for_new_pictures(provider)
    )


def _refusal(providers: Sequence[Provider]) -> str | None:
    dataset = providers[0].dataset
    return None if len(dataset.domains) > 1 else f"There are no named domains in {dataset.name}."


def _notes(provider: Provider) -> list[str]:
    dataset, domains = provider.dataset, named_domains(provider.dataset)
    if not domains.shared:
        return ["by-domain equals raw: no two domains seem to have enough images of the same classes."]
    linked = {domain for pair in domains.shared for domain in pair}
    alone = [name for place, name in enumerate(dataset.domains) if place not in linked]
    return [
        f"by-domain cannot move {some(alone)}: too few images seem to be of other domains' classes."
    ] * bool(alone) + _of_false_links(dataset, domains.shared)


def _of_false_links(dataset: Dataset, links: Iterable[Pair]) -> list[str]:
    """The space has no labels to see this by, but a warning may use them."""
    if not dataset.labelled:
        return []
    for pair in links:
        if not len(np.intersect1d(*(dataset.class_of[dataset.domain_of == each] for each in pair))):
            first, second = (some([dataset.domains[each]]) for each in sorted(pair))
            return [
                f"by-domain moves {first} and {second} onto each other, though they share no class. "
                "That can merge classes: compare it with raw."
            ]
    return []


RANK = 3
SPACE = Space(
    "by-domain",
    "What sets the named domains apart is removed, with no labels or training.",
    _transform,
    lambda provider: "all the images and their domains, without their labels",
    _refusal,
    notes=_notes,
    for_new_pictures=_for_new_pictures,
)
