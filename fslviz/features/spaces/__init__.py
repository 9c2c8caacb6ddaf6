"""Feature spaces. To add one, add a file here with a `SPACE` and a `RANK`, which is its place in lists."""

from fslviz.errors import require_choice
from fslviz.features.discovery import ranked_modules
from fslviz.features.provider import Space


def all_spaces() -> dict[str, Space]:
    """Return the spaces by name, in rank order. A workspace defaults to the first one that it supports."""
    return {module.SPACE.name: module.SPACE for module in ranked_modules(__name__)}


def space_named(name: str) -> Space:
    require_choice("space", name, spaces := all_spaces())
    return spaces[name]
