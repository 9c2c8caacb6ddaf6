"""The app's whole state, as the query string of its URL.

Streamlit's bound widgets leave defaults out of the URL, and forget a value that the data cannot meet just
now. Here every value is spelled out, and what the user asked for comes back once it is possible again.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from fslviz.data.names import names_joined_by

BROWSER_KEPT = {"step", "truth"}  # written into the URL by a figure's script, with no call to the server


class Link:
    def __init__(self) -> None:
        given = {name: value for name, value in st.query_params.items() if name not in BROWSER_KEPT}
        # A change of page arrives with no query string. Any other difference is a link, or the Back button.
        published = st.session_state.get("published")
        self.just_opened = published is None or (bool(given) and given != published)
        if self.just_opened:
            st.session_state.update(wanted=dict(given), published=given)
        self._given = given
        self._wanted: dict[str, str] = st.session_state.setdefault("wanted", {})
        self.shown: dict[str, str] = {}

    def want(self, name: str, value: object) -> None:
        """Set a value for the next run; None returns it to its default."""
        if value is None:
            self._wanted.pop(name, None)
        else:
            self._wanted[name] = str(value)

    def wanted(self, name: str) -> str | None:
        return self._wanted.get(name)

    def wanted_among(self, name: str, options: Sequence[str]) -> list[str]:
        """Those of `options` that the wanted value lists, with commas between."""
        listed = names_joined_by(",", self._wanted.get(name, ""), options)
        return [option for option in options if option in listed]

    def show(self, name: str, value: object) -> None:
        self.shown[name] = str(value)

    def number(self, name: str, default: float, low: float, high: float, digits: int = 0) -> float:
        """The wanted value brought into range, or the default if it is no number."""
        try:
            value = float(self._wanted.get(name, default))
        except ValueError:
            value = default
        value = round(min(high, max(low, default if math.isnan(value) else value)), digits)
        self.show(name, f"{value:.15g}")
        return value

    def integer(self, name: str, default: int, low: int, high: int) -> int:
        return int(self.number(name, default, low, high))

    def choice(self, name: str, options: Sequence[str], default: str | None = None) -> str:
        value = self._wanted.get(name)
        if value is None or value not in options:
            value = default if default is not None and default in options else options[0]
        self.show(name, value)
        return value

    def control(
        self, name: str, value: object, encode: Callable[[Any], object] = str, resets: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Arguments that make a widget show `value` and write its changes to `name`, clearing `resets`."""
        key = f"control.{name}"
        st.session_state[key] = value

        def changed() -> None:
            self.want(name, encode(st.session_state[key]))
            for other in resets:
                self.want(other, None)

        return {"key": key, "on_change": changed}

    def publish(self) -> None:
        st.session_state["published"] = dict(self.shown)
        if self.shown != self._given:
            st.query_params.from_dict(self.shown)
