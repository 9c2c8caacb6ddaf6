"""Shows a figure in the app, with no frame around it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from fslviz.figures.widget import KINDS, Widget, script, style
from fslviz.storage import digest

_ADAPTER = Path(__file__).with_name("component.js").read_text(encoding="utf-8")
_COMPONENTS = {
    # Plotly and vis-network put their styles in the document's head, out of a shadow root's reach.
    kind: st.components.v2.component(
        f"fslviz_{kind}",
        html='<div class="fv"></div>',
        css=style(kind),
        js=script(kind) + _ADAPTER,
        isolate_styles=False,
    )
    for kind in KINDS
}


def show_widget(
    widget: Widget, on_report: Callable[[dict[str, Any]], None] | None = None, key: str = ""
) -> None:
    """The browser draws the figure anew only when its data changes, not when its state does."""
    key = f"figure-{widget.kind}{key}"
    figure = json.dumps(
        {name: value for name, value in widget.data.items() if name != "state"}, allow_nan=False
    )

    def reported() -> None:
        if on_report and (state := st.session_state[key].get("state")):
            on_report(state)

    data = {"id": digest(figure.encode()), "library": KINDS[widget.kind][1], "figure": figure}
    _COMPONENTS[widget.kind](
        key=key, data=data | {"state": widget.data.get("state", {})}, on_state_change=reported
    )
