"""A visitor's own drawing in the episode. It is in no link, and no other visitor's figures are made from it."""

from base64 import b64decode
from typing import Any

import streamlit as st

from fslviz.app.sidebar.editing import tag_of
from fslviz.app.visit import Drawing, visit
from fslviz.data.episodes.episode import Episode
from fslviz.data.images import decode, pixels_in
from fslviz.errors import FslvizError
from fslviz.workspace import Workspace
from fslviz.workspace.joining import joined

_SIDE, _MOST_CHARACTERS = 224, 400_000


def pad_key(workspace: Workspace, episode: Episode) -> str:
    """A drawing lapses with its episode."""
    return f"{tag_of(workspace.dataset, episode)} {visit().drawings_removed}"


def take_drawing(report: dict[str, Any]) -> None:
    """From `pad.js`, which sends nothing larger than is allowed here."""
    visit().drawing = None
    try:
        content = b64decode((report["picture"] or "")[:_MOST_CHARACTERS].partition(",")[2])
        if content and pixels_in(content) <= _SIDE**2:
            visit().drawing = Drawing(
                report["key"], decode(content, _SIDE), int(report["way"]), bool(report["support"])
            )
    except (FslvizError, ValueError, TypeError, KeyError):
        st.toast("That picture could not be read.")


def with_drawing(workspace: Workspace, episode: Episode) -> tuple[Workspace, Episode] | None:
    drawing = visit().drawing
    if not drawing or drawing.key != pad_key(workspace, episode):
        return None
    if not drawing.made or drawing.made[0] != workspace:
        try:
            drawing.made = (
                workspace,
                joined(workspace, episode, drawing.picture, drawing.way, drawing.as_support),
            )
        except FslvizError:
            return None  # These features cannot take it. The pad says why.
    return drawing.made[1]


def drawing_notice() -> None:
    def remove() -> None:
        visit().drawing = None
        visit().drawings_removed += 1

    with st.container(border=True, gap="xxsmall"):
        st.caption("Your picture is in this episode. Only you see it, and Diagnose leaves it out.")
        st.button("Remove it", type="tertiary", icon=":material/ink_eraser:", on_click=remove)
