"""The saved models that a visitor may load, and the sidebar's control for them."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import streamlit as st

from fslviz.app.access import on_this_machine
from fslviz.app.launch import LAUNCH
from fslviz.app.link import Link
from fslviz.app.parameters import Parameter
from fslviz.app.parts.text import plain
from fslviz.app.visit import visit
from fslviz.errors import FslvizError
from fslviz.training.saved.card import CARD_FILE
from fslviz.training.saved.library import model_folders, names_of
from fslviz.training.saved.model import Model, read_model
from fslviz.workspace import Workspace, workspace_of

_FOLLOWS_THE_MODEL: tuple[Parameter, ...] = (
    "backbone",
    "space",
    "pooling",
    "methods",
    "method",
    "classifier",
)


def known_folders() -> dict[str, Path]:
    """The folders of models and runs, by name. Visitors get only the models that were named at launch."""
    folders = list(dict.fromkeys([*(model_folders() if on_this_machine() else []), *LAUNCH.models]))
    names = names_of(folders)
    return {names[folder]: folder for folder in folders}


def chosen_models(link: Link) -> list[str]:
    wanted = link.wanted("model")
    if wanted is None:
        return [name for name, folder in known_folders().items() if folder in LAUNCH.models]
    return list(dict.fromkeys(filter(None, wanted.split(","))))


def choose_models(link: Link, names: list[str]) -> None:
    link.want("model", ",".join(names))
    for name in _FOLLOWS_THE_MODEL:
        link.want(name, None)


def with_models(link: Link, base: Workspace) -> Workspace:
    """Draws the control, if there is anything to choose. A model that cannot be used is dropped, with the reason."""
    saved = {name: folder for name, folder in known_folders().items() if (folder / CARD_FILE).exists()}
    names, workspace = chosen_models(link), base
    seen = "allow" if link.wanted("seen_classes") == "allow" else "skip"
    try:
        for name in set(names) - saved.keys():
            raise FslvizError(f"The link asks for the model {name!r}, which is not here.")
        if names:
            models = tuple(
                _read(saved[name], name, (saved[name] / CARD_FILE).stat().st_mtime_ns) for name in names
            )
            workspace = applied(base, models, seen)
    except FslvizError as error:
        st.warning(plain(f"{error} Showing the quick fit."))
        choose_models(link, names := [])
    if saved:
        link.show("model", ",".join(names))
        st.multiselect(
            "Model",
            list(saved),
            placeholder="the quick fit",
            help="Saved models, from the Train page. Several work side by side, as backbones do.",
            **link.control("model", names, encode=",".join, resets=_FOLLOWS_THE_MODEL),
        )
    if workspace.providers.seen:
        link.show("seen_classes", seen)
        st.checkbox(
            "Allow classes it trained on",
            help="A model does unfairly well on those, so episodes leave them out.",
            **link.control("seen_classes", seen == "allow", encode=lambda on: "allow" if on else "skip"),
        )
    return workspace


@lru_cache(maxsize=6)
def _read(folder: Path, name: str, changed: int) -> Model:
    model = read_model(folder)
    return Model(folder, model.card, model.tensors, name)


def applied(base: Workspace, models: tuple[Model, ...], seen: str = "skip") -> Workspace:
    if base.dataset.labelled:
        return _shared(base, models, seen)
    # A visitor's own pictures go when the visit does.
    visit().with_models = private = visit().with_models or lru_cache(2)(_applied)
    return private(base, models, seen)


def _applied(base: Workspace, models: tuple[Model, ...], seen: str) -> Workspace:
    workspace = workspace_of(base.dataset, None, None, base.providers.vectors, models, seen)
    folders = tuple(str(model.folder) for model in models)
    workspace.providers.opened = replace(base.providers.opened, model=folders, seen_classes=seen)
    return workspace


_shared = lru_cache(8)(_applied)
