"""The saved models and unfinished runs, a row each."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.access import on_this_machine
from fslviz.app.callbacks import guarded
from fslviz.app.launch import LAUNCH
from fslviz.app.link import Link
from fslviz.app.parts.text import plain
from fslviz.app.sidebar.models import choose_models, chosen_models
from fslviz.app.views.train import jobs
from fslviz.app.visit import visit
from fslviz.errors import FslvizError
from fslviz.training.loop.run_folder import RunFolder
from fslviz.training.saved.card import read_card
from fslviz.training.saved.library import forget, models_dir

_WIDTHS = (2.6, 1.5, 2.2, 1.1, 3.4)
_PAGE = 20


def listing(link: Link, folders: dict[str, Path], busy: bool) -> None:
    rows, pages = list(folders.items()), -(-len(folders) // _PAGE)
    with st.container(key="models", gap=None):
        for column, title in zip(st.columns(_WIDTHS), ("Model", "Data", "Recipe", "On val", ""), strict=True):
            column.caption(title)
        table = st.container(gap=None)
    page = st.number_input("Page", 1, pages, width=130) if pages > 1 else 1
    for name, folder in rows[(page - 1) * _PAGE : page * _PAGE]:
        first, *cells, last = table.columns(_WIDTHS, vertical_alignment="center")
        first.button(
            plain(name),
            f"watch.{name}",
            "Show its curves.",
            on_click=guarded(_watch),
            args=(folder,),
            type="tertiary",
        )
        run, actions = (
            RunFolder(folder),
            last.container(horizontal=True, gap="xsmall", horizontal_alignment="right"),
        )
        if run.has_model and not run.checkpoint.exists():
            texts = _saved(link, name, folder, actions)
        else:
            texts = _unfinished(name, run, actions, busy)
        for cell, text in zip(cells, texts, strict=True):
            cell.write(plain(text))


def _watch(folder: Path) -> None:
    visit().watched = folder


def _saved(link: Link, name: str, folder: Path, actions: DeltaGenerator) -> list[str]:
    if on_this_machine() and folder not in LAUNCH.models:
        _removal(link, name, folder, actions)
    try:
        card = read_card(folder)
    except FslvizError as error:
        actions.button("Cannot load", f"load.{name}", plain(str(error)), disabled=True)
        return ["", "", ""]
    loaded = chosen_models(link)
    if name in loaded:
        rest = [other for other in loaded if other != name]
        actions.button(
            "Unload", f"load.{name}", on_click=guarded(choose_models), args=(link, rest), type="primary"
        )
    else:
        if loaded:
            about = "Beside the loaded model: to compare the two, or to feed GML both."
            actions.button(
                "Add", f"add.{name}", about, on_click=guarded(choose_models), args=(link, [*loaded, name])
            )
        actions.button(
            "Load",
            f"load.{name}",
            "Use it on every page.",
            on_click=guarded(choose_models),
            args=(link, [name]),
        )
    recipe = card.recipe
    details = [recipe.name, *(["frozen"] if (recipe.frozen and recipe.name != "quick") else [])]
    details += [recipe.knowledge or ""] if (recipe.name == "quick" and recipe.knowledge != "gcn") else []
    details += (
        [recipe.backbone] if (recipe.name in ("easy", "gpn-scratch") and len(recipe.backbone) < 10) else []
    )
    data = f"{card.data} ({card.setting}: {card.target})" if card.target else card.data
    shots = f" ({recipe.shot} shots)" if (recipe.shot or 1) > 1 else ""
    return [data, ", ".join(details), f"{card.val_accuracy:.1f}%{shots}"]


def _removal(link: Link, name: str, folder: Path, actions: DeltaGenerator) -> None:
    """Only what is in fslviz's own folder is deleted."""
    own = folder.parent == models_dir().resolve()
    with actions.popover("", icon=":material/delete:", help="Remove this model.", key=f"ask.{name}"):
        st.caption(plain(f"{folder}: " + ("this cannot be undone." if own else "its files stay there.")))
        if st.button("Delete this model" if own else "Take it off the list", f"delete.{name}"):
            if name in (loaded := chosen_models(link)):
                choose_models(link, [other for other in loaded if other != name])
            RunFolder(folder).delete() if own else forget(folder)
            st.rerun()


def _unfinished(name: str, run: RunFolder, actions: DeltaGenerator, busy: bool) -> list[str]:
    status = run.status()
    data, accuracy = status.get("data", ""), status.get("val_accuracy")
    texts = [data, status.get("recipe", ""), "" if accuracy is None else f"{accuracy:.1f}%"]
    if jobs.is_running(run.path):
        actions.button(
            "Running",
            f"running.{name}",
            on_click=guarded(_watch),
            args=(run.path,),
            type="tertiary",
            icon="spinner",
        )
        texts[2] = ""  # This row is not redrawn as the run goes on.
    elif on_this_machine():
        with actions.popover("", icon=":material/delete:", help="Discard this run.", key=f"ask.{name}"):
            st.button("Discard this run and its checkpoint", f"discard.{name}", on_click=guarded(run.clear))
        request = jobs.request_to_resume(status)
        about = plain(
            f"On {request.data}" if request else f"Open {data}, and no other of that name, on the Data page."
        )
        if run.checkpoint.exists() and actions.button(
            "Resume", f"go.{name}", about, disabled=busy or not request
        ):
            assert request
            aim = {key: status.get(key) for key in ("target", "setting")}
            jobs.start(run.path, ["--resume", *jobs.arguments(request, aim)])
            _watch(run.path)
            st.rerun()
    return texts
