"""Slow results that a page shows when they are ready, without waiting for them. All visitors share them."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

import streamlit as st
from cachetools import LRUCache

from fslviz.analysis.projections import PROJECTIONS
from fslviz.app.parts.text import plain
from fslviz.app.work.cores import use_cores
from fslviz.app.work.turns import in_turn, let_others_go, standing_aside
from fslviz.progress import listening

T = TypeVar("T")
_FORGOTTEN_AFTER = 3.0  # seconds without a page that waits for a job
_LINGER = 1.5  # seconds
_MEGABYTES_KEPT = 250

_lanes: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
_wanted: dict[Hashable, "_Job"] = {}  # A page may be waiting for these, so none can push another out.
_kept: LRUCache[Hashable, "_Job"] = LRUCache(_MEGABYTES_KEPT, lambda job: job.megabytes)
_lock = threading.Lock()


class _Forgotten(Exception):
    """A visitor who clicks on quickly must not leave a queue behind for the others."""


class _Job:
    def __init__(self, lane: str, compute: Callable[[], Any], megabytes: float) -> None:
        self.megabytes: float = min(megabytes, _MEGABYTES_KEPT)
        self.wanted_at, self.share_done = time.monotonic(), 0.0
        self._takes_turns = lane not in PROJECTIONS
        self.future: Future[Any] = _lanes[lane].submit(self._run, compute)

    def _run(self, compute: Callable[[], Any]) -> Any:
        with suppress(_Forgotten), in_turn(background=True) if self._takes_turns else nullcontext():
            if self.forgotten:
                return None
            use_cores(0.5)
            with listening(self._hear):
                return compute()

    def _hear(self, title: str, done: int, total: int) -> None:
        self.share_done = done / max(1, total)
        if self._takes_turns:
            let_others_go()
        if done < total and self.forgotten:
            raise _Forgotten

    @property
    def forgotten(self) -> bool:
        return time.monotonic() - self.wanted_at > _FORGOTTEN_AFTER

    @property
    def came_to_nothing(self) -> bool:
        return self.future.done() and not self.future.exception() and self.future.result() is None


def when_ready(
    waiting: str,
    lane: str,
    key: Hashable,
    compute: Callable[[], T],
    patience: float = 0.15,
    megabytes: float = 2,
    bar: bool = True,
    meanwhile: Callable[[], None] | None = None,
) -> T | None:
    """The result, if it comes within `patience` seconds. Or else None and `waiting`, and a rerun once it is there.

    `meanwhile` draws what there is so far.

    A lane does one job at a time, so that a slow kind of job does not hold up another. The lanes named
    after projections only wait for another process, and so take no turns.
    """
    job = _job_for(key, lambda: _Job(lane, compute, megabytes))
    if patience and not job.future.done():
        with standing_aside():
            wait([job.future], patience)
    if job.future.done() and not job.came_to_nothing:
        if job.future.exception():
            with _lock:
                _wanted.pop(key, None)  # The next visit tries again.
        return job.future.result()
    _watch(job, plain(waiting), bar, meanwhile)
    return None


def _job_for(key: Hashable, begin: Callable[[], _Job]) -> _Job:
    with _lock:
        job = _wanted.get(key) or _kept.pop(key, None)
        _wanted[key] = job = begin() if job is None or job.came_to_nothing else job
        job.wanted_at = time.monotonic()
        for other in [other for other, each in _wanted.items() if each.future.done() and each.forgotten]:
            if not ((old := _wanted.pop(other)).came_to_nothing or old.future.exception()):
                _kept[other] = old
    return job


@st.fragment(run_every=0.5)
def _watch(job: _Job, waiting: str, bar: bool, meanwhile: Callable[[], None] | None) -> None:
    job.wanted_at = time.monotonic()
    if job.future.done():
        st.rerun()
    if bar:
        st.progress(job.share_done, waiting)
    else:
        st.caption(waiting)
    if meanwhile:
        meanwhile()


def when_idle(key: Hashable, compute: Callable[[], T], show: Callable[[T], None]) -> None:
    """For what nobody asked for. It starts once the visitor has stayed a moment, and shows no progress."""
    since = time.monotonic()
    with _lock:
        known = _wanted.get(key) or _kept.get(key)
    ready = known is not None and known.future.done() and not known.came_to_nothing

    @st.fragment(run_every=None if ready else _LINGER)
    def watch() -> None:
        if ready or time.monotonic() - since >= _LINGER:
            job = _job_for(key, lambda: _Job("idle", compute, 2))
            if job.future.done() and not job.came_to_nothing:
                if not ready:
                    st.rerun()  # which ends the polling
                if not job.future.exception():
                    show(job.future.result())

    watch()
