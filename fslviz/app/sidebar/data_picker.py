"""Which data set a link means, and the control that changes it."""

from contextlib import suppress

import streamlit as st

from fslviz.app.access import on_this_machine
from fslviz.app.datasets import DATASETS, OpenDataset
from fslviz.app.link import Link
from fslviz.app.visit import visit
from fslviz.data.names import OWN_PICTURES
from fslviz.errors import FslvizError


def data_picker(link: Link) -> str:
    """The data set's name here. If the link means one that is not here, an error, and never another in its place."""
    entries = DATASETS.entries if on_this_machine() else DATASETS.at_launch
    entries += [OpenDataset(OWN_PICTURES, None)] if (visit().own_pictures) else []
    entry, names = _meant(link, entries), [each.name for each in entries]
    control = link.control(
        "data", entry and entry.name, resets=["source", "version", "lam", "pooling", "before_run"]
    )
    st.sidebar.selectbox("Data set", names, None if entry is None else 0, placeholder="Choose one", **control)
    if entry is None:
        raise FslvizError(_absence(link.wanted("data") or "", names))
    link.show("data", entry.name)
    if entry.source:
        link.show("source", entry.source)
    if entry.name == OWN_PICTURES:
        link.keep("pictures")
    return entry.name


def choose_data(link: Link, entry: OpenDataset | None) -> None:
    link.want_all(
        {"data": entry and entry.name, "source": entry and entry.source, "pooling": None, "before_run": None}
    )


def _meant(link: Link, entries: list[OpenDataset]) -> OpenDataset | None:
    name, source = link.wanted("data"), link.wanted("source")
    if not name:
        return entries[0]
    for entry in entries:
        if entry.source == source if source else entry.name == name:
            return entry
    for entry in (each for each in entries if each.name == name and each.request):
        with suppress(FslvizError):  # It may be the same data, moved or on another machine.
            if DATASETS.workspace(name).dataset.fingerprint[:6] == link.wanted("version"):
                return entry
    return None


def _absence(name: str, names: list[str]) -> str:
    if name == OWN_PICTURES:
        return (
            "This link is for pictures that were opened from the Classify page. Open them from there again."
        )
    which = "but not the one that is open here" if name in names else "which is not open here"
    mend = "Open it on the Data page, or choose" if on_this_machine() else "Choose"
    return f"This link is for {name!r}, {which}. {mend} a data set in the sidebar."
