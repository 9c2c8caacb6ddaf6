"""The `by-domain` space: features from which the differences between the named domains are removed."""

from collections.abc import Sequence

from torch import Tensor

from fslviz.data.names import some
from fslviz.features.provider import Placing, Provider, Space
from fslviz.features.spaces import raw
from fslviz.features.styles.found import named_domains
from fslviz.features.styles.offsets import without_groups
from fslviz.features.styles.overlap import groups_with_no_shared_class


def _transform(provider: Provider) -> Tensor:
    return without_groups(provider.given(), named_domains(provider.dataset))


def _for_new_pictures(provider: Provider) -> Placing:
    return raw.without_styles_of_new_pictures(provider, named_domains(provider.dataset))


def _refusal(providers: Sequence[Provider]) -> str | None:
    dataset = providers[0].dataset
    return None if len(dataset.domains) > 1 else f"There are no named domains in {dataset.name}."


def _notes(provider: Provider) -> list[str]:
    dataset = provider.dataset
    matched = {domain for pair in named_domains(dataset).shared for domain in pair}
    unmatched = [name for place, name in enumerate(dataset.domains) if place not in matched]
    notes = []
    if apart := [dataset.domains[each] for each in groups_with_no_shared_class(dataset, dataset.domain_of)]:
        notes.append(
            f"by-domain moves the domains onto each other, though the images of {some(apart)} share no class "
            "with any other domain. That can merge classes: compare it with raw."
        )
    if unmatched:
        notes.append(
            f"by-domain aligns {some(unmatched)} by the mean alone, because too few images resemble those of "
            "another domain to be matched in pairs."
        )
    return notes


RANK = 3
SPACE = Space(
    "by-domain",
    "What sets the named domains apart is removed, with no labels or training.",
    _transform,
    lambda provider: "all the images and their domains, without their labels",
    _refusal,
    notes=_notes,
    plain_name="domain-aligned",
    for_new_pictures=_for_new_pictures,
)
