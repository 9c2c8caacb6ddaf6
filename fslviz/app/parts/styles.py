"""Found styles stand in for domains on the pages, where finding them needs no further backbone."""

from fslviz.errors import FslvizError
from fslviz.features.styles.found import CONTENT
from fslviz.workspace import Workspace


def styles_need_no_embedding(workspace: Workspace) -> bool:
    """They are found on DINOv2-S's features."""
    return "aligned" in workspace.spaces and CONTENT in workspace.backbones and not workspace.dataset.features


def with_styles_if_embedded(workspace: Workspace) -> Workspace:
    """They are not looked for yet."""
    return workspace.with_found_styles() if styles_need_no_embedding(workspace) else workspace


def with_styles(workspace: Workspace) -> Workspace:
    styled = with_styles_if_embedded(workspace)
    try:
        styled.dataset.domains  # noqa: B018 (It looks for them.)
    except FslvizError:
        if workspace.space == "aligned":
            raise
        return workspace  # Nobody asked for them, and the page works without.
    return styled
