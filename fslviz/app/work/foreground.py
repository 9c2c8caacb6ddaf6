"""The work of a click. If it is long: all cores, a bar with the time left, and a way to stop and go on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.parts.text import plain
from fslviz.app.visit import visit
from fslviz.app.work.cores import use_cores
from fslviz.app.work.turns import give_way, in_turn
from fslviz.progress import Pace, listening, time_left

_QUIET_SECONDS = 0.4  # quicker jobs show nothing


class _Stopped(Exception):
    pass


class _Bar:
    def __init__(self, place: DeltaGenerator, stopped: bool) -> None:
        self._place, self._stopped = place, stopped
        self._bar: DeltaGenerator | None = None
        self._pace, self._drawn = Pace(), time.monotonic()

    def __call__(self, title: str, done: int, total: int) -> None:
        give_way()  # Work with a bar is long, and mostly outside the GIL.
        now, left = time.monotonic(), self._pace.seconds_left(title, done, total)
        if done == total:
            return
        if self._stopped:
            raise _Stopped
        if now - self._drawn < _QUIET_SECONDS:
            return
        if self._bar is None:
            use_cores(1)
            with self._place.container(border=True):
                self._bar = st.empty()
                st.button("Stop", icon=":material/pause:", on_click=setattr, args=(visit(), "stopped", True))
        # A click ends the script inside this call, and what is finished by then has been stored.
        self._bar.progress(done / total, plain(f"{title}: {done:,} of {total:,}{time_left(left)}"))
        self._drawn = now


@contextmanager
def working() -> Iterator[None]:
    place, stopped, visit().stopped = st.empty(), visit().stopped, False
    try:
        with in_turn(), listening(_Bar(place, stopped)):
            yield
    except _Stopped:
        with place.container(border=True):
            st.write("Stopped. The images that are done are kept.")
            st.button("Go on", type="primary", icon=":material/play_arrow:")
    except Exception:
        place.empty()
        raise
    else:
        place.empty()
