"""Controls that several pages have, each tied to the link."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.link import Link
from fslviz.app.parameters import Parameter
from fslviz.app.parts.text import plain
from fslviz.errors import FslvizError
from fslviz.features.spaces import space_named
from fslviz.methods import METHODS, title_of
from fslviz.outputs import spreadsheet_csv
from fslviz.workspace import Workspace
from fslviz.workspace.binding import parse_features


def switch(place: DeltaGenerator, link: Link, name: Parameter, titles: dict[str, str], **binding: Any) -> str:
    value = link.choice(name, list(titles))
    place.segmented_control(
        name,
        list(titles),
        format_func=titles.__getitem__,
        required=True,
        label_visibility="collapsed",
        **link.control(name, value, **binding),
    )
    return value


def menu(
    place: DeltaGenerator,
    link: Link,
    name: Parameter,
    titles: dict[str, str],
    width: int = 170,
    default: str | None = None,
    label: str | None = None,
) -> str:
    """The titles stand for a label, which only screen readers get."""
    value = link.choice(name, list(titles), default)
    label = label or name.replace("_", " ").capitalize()
    place.selectbox(
        label,
        list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
        width=width,
        **link.control(name, value),
    )
    return value


def offered_methods(link: Link, workspace: Workspace) -> list[str]:
    """The workspace's, and any `METHOD@FEATURES` in the link. A link cannot load features that are not open."""
    names, known = workspace.method_names, workspace.providers.known
    for name in f"{link.wanted('methods') or ''},{link.wanted('method') or ''}".split(","):
        base, _, features = name.partition("@")
        if base in names and name not in names and known.issuperset(parse_features(features, known)[0]):
            with suppress(FslvizError):
                names.append(workspace.method(name).name)
    return list(dict.fromkeys(names))


def method_picker(place: DeltaGenerator, link: Link, workspace: Workspace) -> list[str]:
    offered = offered_methods(link, workspace)
    methods = link.wanted_among("methods", offered) or workspace.default_methods
    link.show("methods", ",".join(methods))
    place.pills(
        "Methods to compare",
        offered,
        selection_mode="multi",
        format_func=lambda name: plain(title_of(name)),
        width=420,
        **link.control("methods", methods, encode=lambda names: ",".join(names or methods)),
    )
    own = [
        name
        for name, _ in workspace.own_methods_by_name
        if "@" not in name and workspace.method(name).can_rerun
    ]
    with place.container(horizontal=True, vertical_alignment="bottom", width=420, gap="xsmall"):
        method = st.selectbox(
            "Add a run of", list(dict.fromkeys([*METHODS, *own])), format_func=title_of, width=125
        )
        features = st.selectbox(
            "on", workspace.backbones, None, workspace.title_of, placeholder="all", width=110
        )
        space = st.selectbox(
            "in the space",
            workspace.spaces,
            None,
            lambda name: space_named(name).title,
            placeholder="same",
            width=100,
        )
        name = f"{method}@{features or ''}{f':{space}' if space else ''}"
        added = ",".join(dict.fromkeys([*methods, name]))
        st.button("Add", on_click=link.want, args=("methods", added), disabled=not (features or space))
    return methods


def csv_button(
    place: DeltaGenerator, label: str, table: Callable[[], pd.DataFrame], primary: bool = False
) -> None:
    name = f"{label.lower().replace(' ', '-')}.csv"
    place.download_button(
        f"{label} CSV",
        lambda: b"".join(spreadsheet_csv(table())),
        name,
        "text/csv",
        icon=":material/download:",
        type="primary" if primary else "tertiary",
        on_click="ignore",
    )
