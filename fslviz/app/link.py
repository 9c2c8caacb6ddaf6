"""The app's whole state, as the query string of its URL.

Streamlit's bound widgets leave defaults out of the URL, and forget a value that the data cannot meet just
now. Here every value is spelled out, and what the user asked for comes back once it is possible again.

`web/address.js` sends the browser's real URL with each request, and with it `_sync`: whether that URL was just
opened, and what the figures have chosen since. The answer's `_sync` says which entry of the history it is for.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import streamlit as st

from fslviz.app.parameters import FIGURE_HABITS, FIGURE_POSITIONS, OF_PAGE, Parameter
from fslviz.app.visit import visit
from fslviz.data.names import names_joined_by

SYNC = "_sync"
_KNOWN: tuple[Parameter, ...] = get_args(Parameter)
_LONGEST_FROM_A_FIGURE = 1000  # characters


@dataclass(frozen=True)
class FigureState:
    """The part of the link that a figure reads and writes in the browser."""

    values: dict[Parameter, str]
    positions: tuple[Parameter, ...]  # those of its parameters that belong to the subject
    subject: str
    turn: str | None
    heard: int


class Link:
    def __init__(self, page: str) -> None:
        self._address, self._own, self._subject = visit().address, OF_PAGE[page], ""
        self.path = "" if page == next(iter(OF_PAGE)) else page
        self.shown: dict[Parameter, str] = {}
        self._catch_up()
        self.just_opened = self._address.opening
        # At once, so that the history has its new entry before a figure can write into it.
        self.publish(whole=False)

    def _catch_up(self) -> None:
        """A widget's callback comes before the script, and must come after what the browser did earlier."""
        address, given = self._address, st.query_params
        turn, click, chosen = _sync_in(given.get(SYNC))
        address.click = max(address.click, click)
        if (turn is not None and turn != address.turn) or (turn is None and given):
            self.reopen(given)
            address.turn, address.heard, address.entry = turn or "", 0, address.click
        address.turn = address.turn or ""
        for serial, name, value, subject in chosen:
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
        address.shown, address.opening = {}, True

    def want(self, name: Parameter, value: object) -> None:
        """A user's change, which makes a new entry in the history. None returns it to its default."""
        self._catch_up()
        address = self._address
        address.entry = address.click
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
        key = f"control.{name}"
        st.session_state[key] = value
        return {
            "key": key,
            "on_change": lambda: self.want_all({name: encode(st.session_state[key])} | dict.fromkeys(resets)),
        }

    def figure_state(self, *names: Parameter, subject: str = "") -> FigureState:
        """For a page's main figure. Each `subject`, such as an episode or a lesson, has its own positions."""
        address, self._subject = self._address, subject
        positions = tuple(name for name in names if name in FIGURE_POSITIONS)
        for name in names:
            if name in positions and name in address.wanted:
                address.positions[name, subject] = address.wanted.pop(name)
            value = address.positions.get((name, subject)) or self.shown.get(name) or self.wanted(name)
            if value:
                self.show(name, value[:_LONGEST_FROM_A_FIGURE])
        values = {name: self.shown[name] for name in names if name in self.shown}
        return FigureState(values, positions, subject, address.turn, address.heard)

    def publish(self, whole: bool = True) -> None:
        """A page that is not `whole` keeps what was asked for, so that its link still works later."""
        address = self._address
        waiting = {
            name: value for name, value in address.wanted.items() if name in FIGURE_POSITIONS and value
        }
        asked = address.shown | address.wanted
        unmet = {name: value for name, value in asked.items() if name not in FIGURE_POSITIONS and not whole}
        query = {name: value for name, value in (unmet | waiting | self.shown).items() if name in self._own}
        sync = {"turn": address.turn, "entry": address.entry, "heard": address.heard}
        st.query_params.from_dict(
            [*query.items(), (SYNC, json.dumps(sync | {"subject": self._subject, "page": self.path}))]
        )
        if whole:
            address.shown, address.opening = query, False


def _sync_in(text: str | None) -> tuple[str | None, int, list[tuple[int, Any, str, str]]]:
    """The turn, the click, and each choice as (serial, name, value, subject)."""
    try:
        sync = json.loads(text or "")
        chosen = [
            (int(serial), name, str(value)[:_LONGEST_FROM_A_FIGURE], str(subject)[:100])
            for serial, name, value, subject in sync.get("chosen", ())
        ]
        return str(sync["turn"]), int(sync.get("click", 0)), chosen
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        return None, 0, []
