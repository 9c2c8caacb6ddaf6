"""Poolings, which make one vector from a picture's patches. To add one, add a module with `POOLING` and `RANK`."""

from fslviz.errors import FslvizError, kind_of, require_choice
from fslviz.features.discovery import ranked_modules
from fslviz.features.poolings.pooling import Pooling

AUTO, GLOBAL = "auto", "global"
ABOUT = {
    AUTO: "Each episode weighs all of the poolings by how well they explain its support's labels.",
    GLOBAL: "The backbone's own vector for the whole picture.",
}


def patch_poolings() -> dict[str, Pooling]:
    """Return the poolings by name, except `global`, which is the backbone's own output."""
    return {module.POOLING.name: module.POOLING for module in ranked_modules(__name__)}


def pooling_names() -> list[str]:
    return [GLOBAL, *patch_poolings()]


def about_pooling(name: str) -> str:
    return ABOUT.get(name) or patch_poolings()[name].about


def checked_pooling(given: object) -> str:
    """Validate a choice of poolings. Return `auto`, or their names in the usual order with commas between."""
    listed = given.split(",") if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        raise FslvizError(
            f"pooling is auto, or names with commas between or in a list, and not {kind_of(given)}."
        )
    names = {each.strip().lower().replace("center", "centre") for each in listed} - {""}
    for name in sorted(names) or [""]:
        require_choice("pooling", name, [AUTO, *pooling_names()])
    if AUTO in names and len(names) > 1:
        raise FslvizError("The pooling auto weighs all the others. Give it alone, or name some without it.")
    return ",".join(name for name in [AUTO, *pooling_names()] if name in names)
