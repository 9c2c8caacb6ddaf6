"""Edits to the episode's images. They ride in the link, so every page and every browser shows them."""

from dataclasses import replace

import numpy as np
import streamlit as st

from fslviz.app.link import Link
from fslviz.app.visit import visit
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.files import episode_of
from fslviz.errors import FslvizError
from fslviz.storage import key_of


def tag_of(dataset: Dataset, episode: Episode) -> str:
    """What belongs to one episode carries this, and lapses with it."""
    return key_of(dataset.fingerprint, episode.rows.tolist())[:6]


def encoded(dataset: Dataset, drawn: Episode, episode: Episode) -> str | None:
    """`tag_support` or `tag_support_queries`, with dots between rows. None if nothing differs."""
    if np.array_equal(episode.rows, drawn.rows):
        return None
    sides = (
        [episode.support] if np.array_equal(episode.query, drawn.query) else [episode.support, episode.query]
    )
    return "_".join([tag_of(dataset, drawn), *(".".join(map(str, rows)) for rows in sides)])


def edited(link: Link, dataset: Dataset, drawn: Episode) -> Episode:
    """The drawn episode, with the link's edits if they are its own."""
    loaded, visit().loaded_episode = visit().loaded_episode, None
    if loaded:
        link.want("images", encoded(dataset, drawn, loaded))
    text = link.wanted("images") or ""
    tag, *sides = text.split("_")
    if tag != tag_of(dataset, drawn) or not sides:
        link.forget("images")
        return drawn
    try:
        support, query = [*(np.array(side.split("."), dtype=int) for side in sides), drawn.query][:2]
        episode = replace(episode_of(dataset, support, query, edited=True), outsiders=drawn.outsiders)
    except (ValueError, OverflowError, FslvizError):
        st.caption("The link's edits are damaged, so this is the episode as it was drawn.")
        return drawn
    link.show("images", text)
    with st.container(border=True, gap="xxsmall"):
        st.caption("This episode is edited.")
        st.button(
            "Back to the drawn one",
            type="tertiary",
            icon=":material/undo:",
            on_click=link.want,
            args=("images", None),
        )
    return episode
