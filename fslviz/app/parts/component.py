"""Shows a figure in the app, with no frame around it."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.assets import component_script
from fslviz.app.callbacks import guarded
from fslviz.app.link import FigureState
from fslviz.app.looks import CLOSERS
from fslviz.app.visit import visit
from fslviz.figures.closer import Closer
from fslviz.figures.pages import KINDS
from fslviz.figures.widget import Widget
from fslviz.storage import digest

_FIGURE = st.components.v2.component(
    "fslviz_figure",
    html='<div class="fv"></div>',
    js=component_script("component.js"),
    # Plotly and vis-network put their styles in the document's head, out of a shadow root's reach.
    isolate_styles=False,
)


@dataclass(frozen=True)
class Packed:
    """A figure as it is sent."""

    kind: str
    text: str
    closer: Closer | None = None

    @cached_property
    def id(self) -> str:
        return digest(self.text.encode())

    @classmethod
    def of(cls, widget: Widget) -> "Packed":
        return cls(
            widget.kind, json.dumps(widget.data, allow_nan=False, separators=(",", ":")), widget.closer
        )


def show_widget(
    widget: Widget | Packed,
    on_report: Callable[[dict[str, Any]], None] | None = None,
    key: str = "",
    state: FigureState | None = None,
    exported: bool = False,
) -> dict[str, Any] | None:
    """Returns what the figure has just reported, such as a click. `on_report` gets it before the page is drawn.

    The page's `export_button` saves the figure that is `exported`.
    """
    figure = widget if isinstance(widget, Packed) else Packed.of(widget)
    name, key = re.sub(r"\W+", "-", key.lower() or figure.kind), f"figure-{figure.kind}{key}"

    def reported() -> None:
        # The key is gone if a change of page has overtaken the report.
        if on_report and (report := st.session_state.get(key, {}).get("report")):
            on_report(report)

    data = {
        "id": figure.id,
        "kind": figure.kind,
        "library": KINDS[figure.kind],
        "name": name,
        "look": _look_address(key, figure),
    }
    more = {"figure": figure.text, "linked": state and asdict(state), "exported": exported}
    return _FIGURE(key=key, data=data | more, on_report_change=guarded(reported)).get("report")


def _look_address(key: str, figure: Packed) -> str | None:
    """The visit holds what stands behind each of its figures, so that it goes when the visit does."""
    closer = figure.closer or (Closer(workspace) if (workspace := visit().pictured) else None)
    if closer is None:
        return None
    address = f"{visit().id}-{figure.id[:16]}"
    visit().closers[key] = CLOSERS[address] = closer
    return address


def send_supplement(figure: Packed, more: dict[str, Any]) -> None:
    """Data for a figure that is already on the page, which it can do without at first."""
    _FIGURE(key="supplement", data={"id": figure.id, "supplement": json.dumps(more, allow_nan=False)})


def export_button(place: DeltaGenerator) -> None:
    """`component.js` hears the click."""
    about = "Export as one HTML file that plays offline, for slides or a course page."
    place.button("Export", "export", about, icon=":material/download:", type="tertiary")
