"""One run or model in view: its progress and its curves."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from fslviz.app.callbacks import guarded
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.text import plain
from fslviz.app.views.train import jobs
from fslviz.errors import FslvizError
from fslviz.figures.curves import curves, saved_curves
from fslviz.progress import time_left
from fslviz.training.loop.run_folder import RunFolder
from fslviz.training.saved.card import read_card


def watch(name: str, folder: Path) -> None:
    run = RunFolder(folder)
    if jobs.is_running(folder):
        _running(name, folder)
    elif run.has_model and not run.checkpoint.exists():
        try:
            show_widget(saved_curves(name, read_card(folder)))
        except FslvizError as error:
            st.warning(plain(str(error)))
    else:
        with suppress(OSError):
            words = jobs.last_words(run.log.read_bytes())
            if not words.startswith(("Stopped", "Step ")):
                st.warning(plain(f"{name} ended early. {words}"))
        _curves(name, run.status(), "stopped")


@st.fragment(run_every=2)
def _running(name: str, folder: Path) -> None:
    if not jobs.is_running(folder):
        st.rerun()
    run = RunFolder(folder)
    status, row = run.status(), st.container(horizontal=True, vertical_alignment="center")
    text = f"{status['title']}: {status['done']:,} of {status['total']:,}" if status else "Starting"
    text += time_left(status.get("left"))
    share = status["done"] / max(1, status["total"]) if status else 0.0
    row.progress(share, "Stopping after this step…" if run.stop_asked else plain(text))
    about = "What is done is kept, and the run can go on later."
    if status.get("title") != "Training" and not run.checkpoint.exists():
        about = "This run has no checkpoint, so stopping removes it. The embedded pictures are kept."
    row.button(
        "Stop",
        icon=":material/pause:",
        on_click=guarded(run.ask_to_stop),
        disabled=run.stop_asked,
        help=about,
    )
    _curves(name, status, "is")


def _curves(name: str, status: dict[str, Any], verb: str) -> None:
    if status.get("val_accuracy") is not None:
        best = f"its best on val is {status['val_accuracy']:.1f}%, from step {status['step']:,}"
        lead = f"{name} {verb} at step {status['done']:,} of {status['total']:,}; {best}."
        show_widget(curves(status["history"], status["done"], lead))
