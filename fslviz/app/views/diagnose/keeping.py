"""Save the episode, and open a saved one."""

import streamlit as st

from fslviz.app.link import Link
from fslviz.app.parts.text import plain
from fslviz.app.sidebar import Scene
from fslviz.app.visit import visit
from fslviz.data.episodes.files import episode_json, parse_episode
from fslviz.errors import FslvizError

_ABOUT_THIS_SERVER = ("data", "source", "version", "images")  # what a file's own images replace


def keeping(scene: Scene, link: Link) -> None:
    dataset = scene.workspace.dataset

    def content() -> str:  # called at the click, by when the whole page has put its state into the link
        return episode_json(
            dataset, scene.episode, {k: v for k, v in link.shown.items() if k not in _ABOUT_THIS_SERVER}
        )

    st.download_button(
        "Save this episode",
        content,
        "episode.json",
        "application/json",
        icon=":material/save:",
        on_click="ignore",
    )
    upload = st.file_uploader(
        "Open a saved episode", "json", max_upload_size=10, key=f"episode file {visit().forms_used}"
    )
    if upload is None:
        return
    try:
        saved = parse_episode(dataset, upload.getvalue(), upload.name)
    except FslvizError as error:
        st.warning(plain(str(error)))
        return
    view = {name: value for name, value in saved.view.items() if name not in _ABOUT_THIS_SERVER}
    here = {str(name): value for name, value in link.shown.items() if name in ("data", "source", "present")}
    link.want("view", "why")
    link.reopen({**here, "view": "why", **view})
    visit().loaded_episode = saved.episode
    visit().forms_used += 1
    st.rerun()
