"""Parts of a page that fill in when their job is done, so that the page need not wait for them."""

import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from fslviz.app.callbacks import guarded
from fslviz.app.parts.text import plain
from fslviz.app.visit import visit
from fslviz.app.work.cores import use_cores
from fslviz.app.work.jobs import JOBS, BackgroundJob
from fslviz.app.work.turns import in_background, without_turn

T = TypeVar("T")
_LINGER, _DRAWING = 1.5, 0.3  # seconds
_IN_OTHER_PROCESSES = ("tsne", "umap")  # These lanes only wait, and so take no turns.
_DOWNLOADS, _EMBEDDING = "downloads", "embedding"


def _release_jobs(visitor: str) -> None:
    """A download goes on, for its visitor's return. So does an embedding, which has no visitor."""
    JOBS.release(lambda owner, job: job.future.done() if job.lane == _DOWNLOADS else owner == visitor)


@st.cache_resource(scope="session", on_release=_release_jobs, show_spinner=False)
def _visitor() -> str:
    """The owner of this tab's jobs. Streamlit releases it when the tab is closed."""
    return visit().id


def _ask(
    owner: Hashable, lane: str, key: Hashable, compute: Callable[[], Any], megabytes: float
) -> BackgroundJob:
    visit().jobs_asked.add(key)
    return JOBS.ask(owner, lane, key, partial(_at_low_priority, lane, compute), megabytes)


def _at_low_priority(lane: str, compute: Callable[[], T]) -> T:
    use_cores(0.5)
    if lane in _IN_OTHER_PROCESSES:
        return compute()
    with in_background():
        return compute()


@contextmanager
def page_jobs() -> Iterator[None]:
    """Around a page. A visitor who clicks on must not leave a queue behind for the others."""
    visitor, asked = _visitor(), visit().jobs_asked
    asked.clear()
    yield
    JOBS.release(lambda owner, job: owner == visitor and job.key not in asked)


def _result(job: BackgroundJob) -> Any:
    if not job.succeeded:
        visitor = _visitor()
        JOBS.release(lambda owner, each: each is job and (owner == visitor or job.lane == _DOWNLOADS))
    return job.future.result()  # After an error, the next visit tries again.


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
    """
    job = _ask(_visitor(), lane, key, compute, megabytes)
    if patience and not job.future.done():
        with without_turn():
            wait([job.future], patience)
    if job.future.done():
        return _result(job)
    _watch(job, plain(waiting), bar, meanwhile)
    return None


@st.fragment(run_every=0.5)
def _watch(job: BackgroundJob, waiting: str, bar: bool, meanwhile: Callable[[], None] | None) -> None:
    if job.future.done():
        st.rerun()
    if bar:
        st.progress(job.share_done, waiting + (plain(f"{job.title}.") if job.lane == _DOWNLOADS else ""))
    else:
        st.caption(waiting)
    if meanwhile:
        meanwhile()


def when_idle(key: Hashable, compute: Callable[[], T], show: Callable[[T], None]) -> None:
    """For what nobody asked for. It starts once the visitor has stayed a moment, and shows no progress."""
    since, known = time.monotonic(), JOBS.find("idle", key)
    ready = known is not None and known.future.done()

    @st.fragment(run_every=None if ready else _LINGER)
    def watch() -> None:
        if known or time.monotonic() - since >= _LINGER:
            job = _ask(_visitor(), "idle", key, compute, 2)
            if job.future.done() and not ready:
                st.rerun()  # which ends the polling
            if job.succeeded:
                show(job.future.result())

    watch()


def ahead_of_time(key: Hashable, compute: Callable[[], object]) -> None:
    """Fill a cache for the visitor's likely next click, once the browser has had a moment to draw this page."""

    def run() -> None:
        with without_turn():
            time.sleep(_DRAWING)
        compute()

    _ask(_visitor(), "ahead", key, run, megabytes=2)


def start_embedding(key: Hashable, prepare: Callable[[], None], checking: bool = False) -> BackgroundJob:
    """On all cores, and whichever pages are open. `checking` files does not queue behind other data's embedding."""

    def run() -> None:
        use_cores(1)
        prepare()

    return JOBS.ask(_EMBEDDING, "checking" if checking else _EMBEDDING, key, run, megabytes=0)


def embedding_job(key: Hashable) -> BackgroundJob | None:
    return JOBS.find(_EMBEDDING, key)


def stop_embedding(key: Hashable) -> None:
    JOBS.release(lambda owner, job: owner == _EMBEDDING and job.key == key, keep=False)


@st.fragment(run_every=1)
def watch(job: BackgroundJob) -> None:
    """Its stage and the time left for that, until it is done."""
    if job.future.done():
        st.rerun()
    busy = f"{job.title}: {job.total - job.done:,} to go{job.time_left}"
    between = "Starting the next step…" if job.future.running() else "Waiting for other data to be prepared…"
    st.progress(job.share_done, plain(busy) if job.done < job.total else between)


def start_download(key: Hashable, settings: str, make: Callable[[], str]) -> None:
    """Unlike a page's jobs it goes on when the page is left. It takes the place of this visitor's last one."""
    mine = _DOWNLOADS, _visitor()
    JOBS.release(lambda owner, job: owner == mine and job.key != key)
    _ask(mine, _DOWNLOADS, key, make, megabytes=7)
    visit().download = key, settings


def offer_download(key: Hashable, title: str, file_name: str) -> None:
    """Show the download for the present settings if anybody has started it, and this visitor's own in any case."""
    _offer(key, title, file_name)
    if (own := visit().download) and own[0] != key:
        about = f"This {title} is for the settings that you had when you asked for it: {own[1]}."
        _offer(own[0], f"earlier {title}", file_name, about)


def _offer(key: Hashable, title: str, file_name: str, about: str = "") -> None:
    """Show a job's progress, or its button. Streamlit drops a deferred download after 180 s."""
    job, mine = JOBS.find(_DOWNLOADS, key), (_DOWNLOADS, _visitor())
    if job is None:
        return
    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="center"):
        if job.future.done():
            content, icon = _result(job), ":material/download:"
            label = f"Download the {title}"
            st.download_button(
                label, lambda: content, file_name, type="primary", icon=icon, on_click="ignore"
            )
        else:
            with st.container():
                _watch(job, f"Making the {title}. You can leave this page meanwhile. ", True, None)
            if mine in job.owners:
                st.button("Cancel", on_click=guarded(JOBS.release), args=(lambda owner, _: owner == mine,))
    if about:
        st.caption(plain(about), text_alignment="center")
