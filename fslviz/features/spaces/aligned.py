"""The `aligned` space: features from which the styles found in the pictures are removed."""

from collections.abc import Sequence

from torch import Tensor

from fslviz.features.provider import Placing, Provider, Space
from fslviz.features.spaces import raw
from fslviz.features.styles.found import found_styles
from fslviz.features.styles.offsets import without_groups
from fslviz.features.styles.overlap import groups_with_no_shared_class


def _transform(provider: Provider) -> Tensor:
    styles = found_styles(provider.dataset)
    return without_groups(provider.given(), styles.grouping) if styles.count > 1 else provider.features("raw")


def _for_new_pictures(provider: Provider) -> Placing:
    styles = found_styles(provider.dataset)
    if styles.count > 1:
        return raw.without_styles_of_new_pictures(provider, styles.grouping)
    return raw.for_new_pictures(provider)


def _refusal(providers: Sequence[Provider]) -> str | None:
    dataset = providers[0].dataset
    return None if dataset.picture else f"Styles are found in pictures, and {dataset.name} has only features."


def _place_knowledge(provider: Provider, prototypes: Tensor) -> Tensor:
    return (
        prototypes
        if found_styles(provider.dataset).count > 1
        else raw.SPACE.place_knowledge(provider, prototypes)
    )


def _notes(provider: Provider) -> list[str]:
    styles = found_styles(provider.dataset)
    if styles.count == 1:
        return [f"No style is removed, so aligned equals raw: {styles.why_none}."]
    notes = [f"The aligned space removes {styles.count} styles that were found in the pictures."]
    if groups_with_no_shared_class(provider.dataset, styles.of):
        notes.append(
            "The pictures of a found style share no class with the others, so removing it can merge classes: "
            "compare aligned with raw."
        )
    return notes


RANK = 2
SPACE = Space(
    "aligned",
    "Styles are found in the pictures, with no labels or training, and removed.",
    _transform,
    lambda provider: "all the pictures, without their labels or domains",
    _refusal,
    _place_knowledge,
    _notes,
    plain_name="style-aligned",
    for_new_pictures=_for_new_pictures,
)
