"""Feature spaces. A file here with a `SPACE` and a `RANK`, its place in lists, is one more."""

from fslviz.errors import require_choice
from fslviz.features.discovery import ranked_modules
from fslviz.features.provider import Space


def all_spaces() -> dict[str, Space]:
    """A workspace's default is the first that it can have."""
    return {module.SPACE.name: module.SPACE for module in ranked_modules(__name__)}


def space_named(name: str) -> Space:
    require_choice("space", name, spaces := all_spaces())
    return spaces[name]
