"""Messages to and from `web/address.js`, which is an invisible component.

`st.query_params` is only read. Each write to it would make a new entry in the history, and so trap Back.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.assets import component_script
from fslviz.app.callbacks import guarded
from fslviz.app.visit import visit

LONGEST_FROM_A_FIGURE = 1000  # characters
_KEY = "address bar"
_COMPONENT = st.components.v2.component("fslviz_address", js=component_script("start.js"))
_SERIALS = count()


@dataclass(frozen=True)
class News:
    """What the browser last told."""

    turn: str = ""  # changes with each Back and Forward
    opened: str = ""  # the query with which the turn began
    chosen: list[tuple[int, Any, str, str]] = field(default_factory=list)  # (serial, name, value, subject)


def listen(on_drawing: Callable[[dict[str, Any]], None]) -> None:
    """Call this outside the pages, so that the component's state outlasts a change of page.

    `on_drawing` gets a drawing that the tab has kept from before a reload, or a restart of the server.
    """

    def restore() -> None:
        if report := st.session_state.get(_KEY, {}).get("drawing"):
            on_drawing(report)

    _COMPONENT(
        key=_KEY,
        data={"listener": {"visit": visit().id, "removed": visit().removed_drawing}},
        on_news_change=guarded(lambda: None),
        on_drawing_change=guarded(restore),
    )
    _rerun_on_reconnecting()


@st.fragment(run_every="1d")
def _rerun_on_reconnecting() -> None:
    """Streamlit does that for a page with a timer. Otherwise a restarted server would lose the first click."""


def news() -> News:
    try:
        told = st.session_state[_KEY]["news"]
        chosen = [
            (
                int(each["serial"]),
                each["name"],
                str(each["value"])[:LONGEST_FROM_A_FIGURE],
                str(each["subject"])[:100],
            )
            for each in told["chosen"]
        ]
        return News(str(told["turn"]), str(told["opened"]), chosen)
    except (ValueError, TypeError, KeyError, OverflowError):
        return News()


def send(place: DeltaGenerator, **message: object) -> None:
    with place:
        _COMPONENT(
            data=message | {"serial": next(_SERIALS)}
        )  # The serial makes a repeated message run again.
