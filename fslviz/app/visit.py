"""All that the server remembers of one browser tab, apart from its widgets."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import streamlit as st
from cachetools import LRUCache

from fslviz.app.parameters import Parameter

if TYPE_CHECKING:
    from PIL.Image import Image
    from streamlit.typing import UploadedFile

    from fslviz.analysis.classification.jobs import Job
    from fslviz.app.datasets import Request
    from fslviz.app.open_job import OpenJob
    from fslviz.data.episodes.episode import Episode
    from fslviz.errors import FslvizError
    from fslviz.figures.closer import Closer
    from fslviz.workspace import Workspace


@dataclass
class LinkState:
    """The server's side of `web/address.js`."""

    wanted: dict[Parameter, str] = field(default_factory=dict)  # for all pages, even if it cannot be had now
    shown: dict[Parameter, str] = field(default_factory=dict)  # as last published
    positions: LRUCache[tuple[Parameter, str], str] = field(
        default_factory=lambda: LRUCache(200)
    )  # by subject
    subject: str = ""  # of the last figure
    page: str | None = None
    turn: str = ""  # changes with each Back and Forward
    entry: int = 0  # counts the entries that clicks have made in the history
    entry_seen: bool = False  # Until the visitor has its page, further changes join this entry.
    heard: int = 0  # the last of the figures' choices that has come
    opening: bool = True  # until the turn's first page is whole


@dataclass
class Drawing:
    key: str
    picture: "Image"
    way: int
    as_support: bool
    made: "tuple[Workspace, tuple[Workspace, Episode]] | None" = None  # for that workspace


@dataclass
class Visit:
    id: str = field(default_factory=lambda: uuid4().hex)
    address: LinkState = field(default_factory=LinkState)
    next_page: str | None = None
    jobs_asked: set[Hashable] = field(default_factory=set)  # by the page, as keys
    stopped: bool = False  # The long work of the next run is not to start.
    welcomed: bool = False
    more_settings: bool = False
    forms_used: int = 0  # in the keys of fields that must be empty again after use

    pictured: "Workspace | None" = (
        None  # whose pictures the page's figures show, unless a figure says otherwise
    )
    closers: "dict[str, Closer]" = field(default_factory=dict)  # by the figure's key

    drawing: Drawing | None = None  # private
    drawings_removed: int = 0

    # /diagnose
    loaded_episode: "Episode | None" = None  # from a file, until the sidebar has put it in the link
    what_ifs: tuple[str | None, list[dict[Parameter, str | None]]] = (None, [])  # of an episode, for Undo

    # /data and /train
    refused: "tuple[Request, FslvizError] | None" = None
    watched: Path | None = None
    estimates: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the command's arguments

    # /classify. None of it is shared, and it goes when the visit does.
    class_rows: int = 2
    uploads: "dict[str, tuple[list[UploadedFile], list[UploadedFile]]]" = field(default_factory=dict)
    job_to_open: "Job | None" = None
    open_job: "OpenJob | None" = None
    own_pictures: "tuple[Workspace, Episode] | None" = None  # the job, as other pages get it
    with_models: "Callable[..., Workspace] | None" = None


def visit() -> Visit:
    if "visit" not in st.session_state:
        st.session_state["visit"] = Visit()
    return st.session_state["visit"]
