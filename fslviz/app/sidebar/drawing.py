"""A visitor's own drawing in the episode. It is in no link, and no other visitor's figures are made from it."""

from base64 import b64decode
from typing import Any

import streamlit as st

from fslviz.app.callbacks import guarded
from fslviz.app.sidebar.editing import tag_of
from fslviz.app.visit import Drawing, visit
from fslviz.data.episodes.episode import Episode
from fslviz.data.images import decode, pixels_in
from fslviz.errors import FslvizError
from fslviz.workspace import Workspace
from fslviz.workspace.joining import joined

_SIDE, _MOST_CHARACTERS = 224, 400_000


def take_drawing(report: dict[str, Any]) -> None:
    """From `pad.js`, which sends nothing larger than is allowed here."""
    visit().drawing = None
    try:
        content = b64decode((report["picture"] or "")[:_MOST_CHARACTERS].partition(",")[2])
        name = str(report["id"])[:40]
        if content and name != visit().removed_drawing and pixels_in(content) <= _SIDE**2:
            visit().drawing = Drawing(
                name, report["key"], decode(content, _SIDE), int(report["way"]), bool(report["support"])
            )
    except (FslvizError, ValueError, TypeError, KeyError):
        st.toast("That picture could not be read.")


def with_drawing(workspace: Workspace, episode: Episode) -> tuple[Workspace, Episode] | None:
    """Return the episode with the visitor's drawing in it, if the drawing was made for this episode."""
    drawing = visit().drawing
    if not drawing or drawing.key != tag_of(workspace.dataset, episode):
        return None
    made_for = workspace, episode.outsiders.tobytes()  # Only the board has outsiders.
    if not drawing.made or drawing.made[0] != made_for:
        try:
            drawing.made = (
                made_for,
                joined(workspace, episode, drawing.picture, drawing.way, drawing.as_support),
            )
        except FslvizError:
            return None  # These features cannot take it. The pad says why.
    return drawing.made[1]


def drawing_notice() -> None:
    def remove() -> None:
        if drawing := visit().drawing:
            visit().drawing, visit().removed_drawing = None, drawing.id

    with st.container(border=True, gap="xxsmall"):
        st.caption("Your picture is in this episode. Only you see it, and Diagnose leaves it out.")
        st.button("Remove it", type="tertiary", icon=":material/ink_eraser:", on_click=guarded(remove))
