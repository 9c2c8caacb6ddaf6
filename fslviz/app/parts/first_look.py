"""What the pages about an episode show while many pictures are still being checked or embedded."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from weakref import WeakSet

import streamlit as st

from fslviz.app.callbacks import guarded
from fslviz.app.datasets import DATASETS
from fslviz.app.parts.component import Packed, show_widget
from fslviz.app.parts.styles import with_styles, with_styles_if_embedded
from fslviz.app.parts.text import plain
from fslviz.app.work.background import embedding_job, start_embedding, stop_embedding, watch, when_ready
from fslviz.app.work.jobs import BackgroundJob
from fslviz.errors import FslvizError
from fslviz.features.downloads import pictures_to_embed
from fslviz.features.pooled import Pooled
from fslviz.features.poolings import GLOBAL
from fslviz.features.provider import Provider
from fslviz.figures.board import episode_board
from fslviz.workspace import Workspace
from fslviz.workspace.provisional import provisional_episode

_WORTH_WAITING_FOR = 200  # pictures. Fewer are embedded in the click itself.
_embedded: WeakSet[Provider | Pooled] = WeakSet()
_paused: WeakSet[Provider] = WeakSet()


@dataclass
class Unfinished(Exception):
    """In place of a scene."""

    name: str  # of the data in the app
    workspace: Workspace
    index: int  # of the episode
    work: Callable[[], None]  # that is left
    checking: bool = False  # The files are yet to be checked, and the workspace is a preview.


def require_opened(name: str, index: int) -> Workspace:
    entry = DATASETS[name]
    if preview := entry.preview:
        unfinished = Unfinished(name, preview, index, partial(_open, name), checking=True)
        if not _finished(unfinished):
            raise unfinished
    return DATASETS.workspace(name)


def _finished(unfinished: Unfinished) -> bool:
    """Whether its work has been done. Raises while that is under way, and with any error of its own."""
    key = _key(unfinished.workspace)
    if (job := embedding_job(key)) is None:
        return False
    if not job.future.done():
        raise unfinished
    stop_embedding(key)
    job.future.result()  # After an error, the next visit tries again.
    return True


def require_embedded(name: str, workspace: Workspace, index: int) -> None:
    dataset = workspace.providers.dataset
    unfinished = Unfinished(name, workspace, index, partial(_prepare, workspace))
    if _finished(unfinished):
        _embedded.update(
            [*workspace.in_use, *(each for each in workspace.embedders if isinstance(each, Pooled))]
        )  # even if the cache could not be written
    for provider, embedder in zip(workspace.in_use, workspace.embedders, strict=True):
        if (owner := embedder if isinstance(embedder, Pooled) else provider) not in _embedded:
            if pictures_to_embed(embedder, dataset) > _WORTH_WAITING_FOR:
                raise unfinished
            _embedded.add(owner)


def first_look(unfinished: Unfinished) -> None:
    workspace, index = unfinished.workspace, unfinished.index
    key, first, status = _key(workspace), workspace.in_use[0], st.container()
    if notice := workspace.download_notice():
        st.caption(plain(notice))
    st.info(
        plain(
            f"Provisional: a small episode of your pictures, on {first.source.title} alone and in the raw space. "
            "Your own settings, the other views and all evaluation wait until every picture is "
            f"{'checked and ' * unfinished.checking}embedded."
        ),
        icon=":material/hourglass_top:",
    )
    shown = _source_of_episode(unfinished)
    board = partial(_board, shown, index)
    made = when_ready("Embedding the episode's pictures…", "first look", (_key(shown), index), board)
    if isinstance(made, Packed):
        show_widget(made)
    elif made is None and not embedding_job(key):
        return  # The first episode gets the cores to itself.
    with status.container(horizontal=True, vertical_alignment="center"):
        if first in _paused:
            st.write("Stopped. The images that are done are kept.")
            st.button(
                "Go on",
                type="primary",
                icon=":material/play_arrow:",
                on_click=guarded(_paused.discard),
                args=(first,),
            )
            return
        _progress(start_embedding(key, unfinished.work, unfinished.checking), workspace)


def show_any_embedding(workspace: Workspace) -> None:
    """For a page that does not wait for it."""
    if (job := embedding_job(_key(workspace))) and not job.future.done():
        with st.container(horizontal=True, vertical_alignment="center"):
            _progress(job, workspace)


def _progress(job: BackgroundJob, workspace: Workspace) -> None:
    with st.container():
        watch(job)
        st.caption("The steps are to check the files, to embed them, and then any styles and class names.")
    st.button("Stop", icon=":material/pause:", on_click=guarded(_pause), args=(workspace,))


def _source_of_episode(unfinished: Unfinished) -> Workspace:
    """An episode of the preview stays on screen when the check of the files ends."""
    previews = st.session_state.setdefault("previewed episodes", {})
    asked = unfinished.name, unfinished.workspace.backbones[0], unfinished.index
    if unfinished.checking:
        previews[asked] = unfinished.workspace
    return previews.get(asked, unfinished.workspace)


def _key(workspace: Workspace) -> tuple[object, ...]:
    return workspace.providers, workspace.backbones, workspace.pooling == GLOBAL


def _pause(workspace: Workspace) -> None:
    _paused.add(workspace.in_use[0])
    stop_embedding(_key(workspace))


def _board(workspace: Workspace, index: int) -> Packed | str:
    """Or why there is none. The page itself says that too, once it has the data."""
    try:
        sample, episode = provisional_episode(workspace, index)
    except FslvizError as error:
        return str(error)
    return Packed.of(
        episode_board(sample, episode, *(sample.run(name, episode) for name in ("protonet", "gml")))
    )


def _open(name: str) -> None:
    """The embedding follows, even if nobody is looking."""
    workspace = DATASETS.workspace(name)
    start_embedding(_key(workspace), partial(_prepare, workspace))


def _prepare(workspace: Workspace) -> None:
    with suppress(FslvizError):  # Styles may be out of reach. Any other error comes again below.
        with_styles_if_embedded(workspace).embed_once()
    workspace.prepare(knowledge=False)
    with_styles(workspace)
    with suppress(FslvizError):  # A page that needs knowledge says why there is none.
        workspace.prepare()
