"""The app's whole state, as the query string of its URL.

Streamlit's bound widgets leave defaults out of the URL, and forget a value that the data cannot meet just
now. Here every value is spelled out, and what the user asked for comes back once it is possible again.

A page begins from `st.query_params`. `address_bar.py` then tells of Back, Forward and what figures have chosen.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args
from urllib.parse import parse_qsl

import streamlit as st

from fslviz.app import address_bar
from fslviz.app.callbacks import guarded
from fslviz.app.pages import path_of
from fslviz.app.parameters import FIGURE_HABITS, FIGURE_POSITIONS, OF_PAGE, Parameter
from fslviz.app.visit import visit
from fslviz.data.names import names_joined_by

_KNOWN: tuple[Parameter, ...] = get_args(Parameter)


@dataclass(frozen=True)
class FigureState:
    """The part of the link that a figure reads and writes in the browser."""

    values: dict[Parameter, str]
    positions: tuple[Parameter, ...]  # those of its parameters that belong to the subject
    subject: str
    turn: str
    heard: int


class Link:
    def __init__(self, page: str) -> None:
        """The link's invisible component goes into the present container."""
        self._address = address = visit().address
        self._own, self.path, self._place = OF_PAGE[page], path_of(page), st.empty()
        self.shown: dict[Parameter, str] = {}
        if address.page != self.path:
            address.page, address.entry_seen = self.path, False
            if st.query_params:  # A click in the navigation brings none.
                self.reopen(st.query_params)
        self._catch_up()
        self.just_opened, self._subject = address.opening, ""
        # At once, so that the history has its new entry. The last figure is still on show.
        self._publish(address.subject)

    def _catch_up(self) -> None:
        """A widget's callback comes before the script, and must come after what the browser did earlier."""
        address, news = self._address, address_bar.news()
        if news.turn and news.turn != address.turn:
            self.reopen(dict(parse_qsl(news.opened.removeprefix("?"), keep_blank_values=True)))
            address.turn, address.heard, address.entry_seen = news.turn, 0, False
        for serial, name, value, subject in sorted(news.chosen, key=lambda choice: choice[0]):
            if serial > address.heard:
                address.heard = serial
                if name in FIGURE_HABITS:
                    address.wanted[name] = value
                elif name in FIGURE_POSITIONS:
                    address.positions[name, subject] = value

    def reopen(self, given: Mapping[str, str]) -> None:
        """This page as `given` has it, and no more. What belongs to other pages stays."""
        address = self._address
        others = {name: value for name, value in address.wanted.items() if name not in self._own}
        blank = {name: "" for name in FIGURE_POSITIONS if name in self._own}
        address.wanted = others | blank | {name: given[name] for name in _KNOWN if name in given}
        address.shown, address.subject, address.opening = {}, "", True

    def want(self, name: Parameter, value: object) -> None:
        """A user's change, which makes a new entry in the history. None returns it to its default."""
        self._catch_up()
        address = self._address
        if address.entry_seen:
            address.entry, address.entry_seen = address.entry + 1, False
        for position in FIGURE_POSITIONS:  # of a figure that never came
            address.wanted.pop(position, None)
        self.forget(name)
        if value is not None:
            address.wanted[name] = str(value)

    def want_all(self, values: Mapping[Parameter, object]) -> None:
        for name, value in values.items():
            self.want(name, value)

    def forget(self, name: Parameter) -> None:
        """For a value that has lapsed."""
        self._address.wanted.pop(name, None)
        self._address.shown.pop(name, None)

    def wanted(self, name: Parameter) -> str | None:
        return self._address.wanted.get(name)

    def wanted_among(self, name: Parameter, options: Sequence[str]) -> list[str]:
        """Those of `options` that the wanted value lists, with commas between."""
        listed = names_joined_by(",", self.wanted(name) or "", options)
        return [option for option in options if option in listed]

    def show(self, name: Parameter, value: object) -> None:
        assert name in self._own, f"{name} is not among this page's parameters"
        self.shown[name] = str(value)

    def keep(self, *names: Parameter) -> None:
        """Show these as they were asked for."""
        for name in names:
            if (value := self.wanted(name)) is not None:
                self.show(name, value)

    def number(self, name: Parameter, default: float, low: float, high: float, digits: int = 0) -> float:
        """The wanted value brought into range, or the default if it is no number."""
        try:
            value = float(self._address.wanted.get(name, default))
        except ValueError:
            value = default
        value = round(min(high, max(low, default if math.isnan(value) else value)), digits)
        self.show(name, f"{value:.15g}")
        return value

    def integer(self, name: Parameter, default: int, low: int, high: int) -> int:
        return int(self.number(name, default, low, high))

    def choice(self, name: Parameter, options: Sequence[str], default: str | None = None) -> str:
        value = self.wanted(name)
        if value is None or value not in options:
            value = default if default is not None and default in options else options[0]
        self.show(name, value)
        return value

    def control(
        self,
        name: Parameter,
        value: object,
        encode: Callable[[Any], object] = str,
        resets: Sequence[Parameter] = (),
    ) -> dict[str, Any]:
        """Arguments that make a widget show `value` and write its changes to `name`, clearing `resets`."""
        key, address, turn = f"control.{name}", self._address, self._address.turn
        st.session_state[key] = value

        def changed() -> None:
            self._catch_up()
            # After Back or a change of page, Streamlit also reports the widgets that were left behind.
            if (address.turn, address.page) == (turn, self.path) and key in st.session_state:
                self.want_all({name: encode(st.session_state[key])} | dict.fromkeys(resets))

        return {"key": key, "on_change": guarded(changed)}

    def figure_state(self, *names: Parameter, subject: str = "") -> FigureState:
        """For a page's main figure. Each `subject`, such as an episode or a lesson, has its own positions."""
        address, self._subject = (
            visit().address,
            subject,
        )  # `visit` ends a run that a newer one has overtaken.
        positions = tuple(name for name in names if name in FIGURE_POSITIONS)
        for name in names:
            if name in positions and name in address.wanted:
                address.positions[name, subject] = address.wanted.pop(name)
            value = address.positions.get((name, subject)) or self.shown.get(name) or self.wanted(name)
            if value:
                self.show(name, value[: address_bar.LONGEST_FROM_A_FIGURE])
        values = {name: self.shown[name] for name in names if name in self.shown}
        self._publish(subject)
        address.entry_seen = True
        return FigureState(values, positions, subject, address.turn, address.heard)

    def finish(self, whole: bool) -> None:
        """A page that is not `whole` keeps what was asked for, so that its link still works later."""
        query, address = self._publish(self._subject, whole, last=True), self._address
        address.entry_seen = True
        if whole:
            address.shown, address.opening = query, False

    def _publish(self, subject: str, whole: bool = False, last: bool = False) -> dict[Parameter, str]:
        address = visit().address
        asked = address.shown | address.wanted
        unmet = {name: value for name, value in asked.items() if name not in FIGURE_POSITIONS and not whole}
        positions = {
            name: value
            for name in FIGURE_POSITIONS
            if (value := address.wanted.get(name, address.positions.get((name, subject))))
        }
        query = {name: value for name, value in (unmet | positions | self.shown).items() if name in self._own}
        address.subject = subject
        view = {"page": self.path, "query": query, "names": self._own, "subject": subject, "last": last}
        sync = {"visit": visit().id, "turn": address.turn, "entry": address.entry, "heard": address.heard}
        address_bar.send(self._place, answer=view | sync)
        return query
