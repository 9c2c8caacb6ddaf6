"""Choosing a recipe and its settings, and starting it."""

import re
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.datasets import Request
from fslviz.app.link import Link
from fslviz.app.parts.text import plain
from fslviz.app.views.train import jobs
from fslviz.app.visit import visit
from fslviz.data.dataset import Dataset
from fslviz.data.targets import DEFAULT_SETTING, SETTINGS, with_target
from fslviz.errors import FslvizError
from fslviz.features.networks import ARCHITECTURES
from fslviz.progress import command_line, duration
from fslviz.training.recipes import CHOICES, MAX_STEPS, RECIPES, Recipe, recipe_for
from fslviz.training.saved.library import models_dir
from fslviz.training.train import default_folder
from fslviz.workspace import Workspace

_LONG, _SHORTENED = 600, 1800  # seconds
_QUICK_STEPS = 20_000  # on frozen features, these take a few minutes
_IN_FRONT = ("name", "backbone", "frozen", "start", "steps")
_LABELS = {"lr": "Learning rate", "head_lr": "Heads' rate", "lam": "λ", "size": "Input pixels"}
_SETTINGS_HELP = (
    "tgt: a few train classes, in the target alone. src+tgt: those, and all train classes in the other domains. "
    "fulltgt: all train classes, in the target alone."
)


def training_form(link: Link, workspace: Workspace, request: Request, busy: bool) -> None:
    name = link.choice("recipe", list(RECIPES))
    st.selectbox("Recipe", list(RECIPES), **link.control("recipe", name))
    st.caption(RECIPES[name].about)
    try:
        changes = _main_settings(name, workspace)
        aim = _target(workspace.dataset)
        dataset = with_target(workspace.dataset, **aim) if aim else workspace.dataset
        row = st.container(horizontal=True, vertical_alignment="bottom")
        folder = _folder(row, dataset, name)
        more = row.popover("More", icon=":material/settings:")
        with more.container(horizontal=True, width=560):
            changes |= _other_settings(recipe_for(name, dataset, **changes))
        recipe, settings = recipe_for(name, dataset, **changes), {"recipe": name} | aim | changes
        more.caption("The same run from the command line:")
        more.code(
            command_line(["fslviz", "train", *jobs.arguments(request, settings)]),
            None,
            wrap_lines=True,
            width=560,
        )
        _starting(recipe, folder, request, settings, busy)
    except FslvizError as error:
        st.warning(plain(str(error)))


def _main_settings(name: str, workspace: Workspace) -> dict[str, Any]:
    """Each default depends on the choices before it, so each control's key holds those."""
    dataset, changes = workspace.dataset, dict[str, Any]()

    def ask(setting: str, widget: Any, *arguments: Any, **options: Any) -> None:
        default = getattr(recipe_for(name, dataset, **changes), setting)
        if arguments[1:] and isinstance(arguments[1], list):
            options["index"] = arguments[1].index(default) if default in arguments[1] else 0
        else:
            options["value"] = default
        value = widget(*arguments, key=f"train.{dataset.name}.{name}.{setting}.{default}", **options)
        if value != default:
            changes[setting] = value

    if name not in ("quick", "easy") and not dataset.features:
        ask(
            "frozen",
            st.toggle,
            "Freeze the backbone",
            help="Train only an adapter on fixed features: seconds.",
        )
    recipe, own = recipe_for(name, dataset, **changes), list(workspace.backbones)
    backbones = list(dict.fromkeys([",".join(own), *own])) if name == "quick" else own
    left, right = st.columns([1.4, 1])
    ask("backbone", left.selectbox, "Backbone", backbones if recipe.frozen else list(ARCHITECTURES))
    ask("steps", right.number_input, "Steps", 0, MAX_STEPS, step=100)
    recipe = recipe_for(name, dataset, **changes)
    if name not in ("quick", "easy") and (recipe.frozen or ARCHITECTURES[recipe.backbone].pretrained):
        titles = {"none": "The pretrained backbone", "quick": "The quick fit"}
        about = "The papers start from the backbone alone. A short run does far better from the quick fit."
        ask("start", st.selectbox, "Start from", list(titles), format_func=titles.get, help=about)
    return changes


def _target(dataset: Dataset) -> dict[str, str]:
    if len(dataset.domains) < 2 or dataset.target:
        return {}
    left, right = st.columns([1.4, 1])
    about = "The domain that the model is for. Val classes then come from it alone."
    target = left.selectbox("Target domain", dataset.domains, None, placeholder="all domains", help=about)
    default = SETTINGS.index(DEFAULT_SETTING)
    setting = right.selectbox("Setting", SETTINGS, default, help=_SETTINGS_HELP, disabled=target is None)
    return {"target": target, "setting": setting} if target else {}


def _folder(row: DeltaGenerator, dataset: Dataset, recipe: str) -> Path:
    stem = default_folder(dataset, recipe).name
    numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    free = next(name for name in numbered if not (models_dir() / name).exists())
    name = (
        row.text_input("Name", placeholder=free, max_chars=60, key=f"train.name.{visit().forms_used}").strip()
        or free
    )
    if not re.fullmatch(r"\w([\w+ .-]*\w)?", name):
        raise FslvizError("A name has letters and digits, with spaces or + - . _ between them.")
    if (models_dir() / name).exists():
        raise FslvizError(f"There is a model or run called {name} already. Choose another name.")
    return models_dir().resolve() / name


def _other_settings(recipe: Recipe) -> dict[str, Any]:
    changes = {}
    for setting, default in asdict(recipe).items():
        if setting in _IN_FRONT or default is None:
            continue
        label = _LABELS.get(setting, setting.replace("_", " ").capitalize())
        shared: dict[str, Any] = {"key": f"train.{recipe.name}.{setting}.{default}", "width": 125}
        value: Any
        if setting in CHOICES:
            value = st.selectbox(label, CHOICES[setting], CHOICES[setting].index(default), **shared)
        elif isinstance(default, bool):
            value = st.selectbox(
                label, (False, True), int(default), format_func=("no", "yes").__getitem__, **shared
            )
        else:
            value = st.number_input(
                label, value=default, format="%g" if isinstance(default, float) else None, **shared
            )
        if value != default:
            changes[setting] = value
    return changes


def _starting(recipe: Recipe, folder: Path, request: Request, settings: dict[str, Any], busy: bool) -> None:
    """A run that may be long is timed first, and a long one waits for a second click."""
    given, estimates = jobs.arguments(request, settings), visit().estimates

    def start(steps: int = recipe.steps) -> None:
        jobs.start(
            folder, jobs.arguments(request, settings | ({"steps": steps} if steps != recipe.steps else {}))
        )
        visit().watched = folder
        visit().forms_used += 1
        st.rerun()

    found = estimates.get(str(given))
    icon, about = ":material/play_arrow:", "One run at a time." if busy else None
    if found is None or found["seconds"] < _LONG:
        if st.button("Start", type="primary", icon=icon, width="stretch", disabled=busy, help=about):
            if found is None and not (recipe.frozen and recipe.steps <= _QUICK_STEPS):
                with st.spinner("Timing a few steps on this machine…", show_time=True):
                    found = estimates[str(given)] = jobs.estimate(given)
            if found and found["seconds"] >= _LONG:
                st.rerun()
            start()
    else:
        st.write(plain(f"This will take about {duration(found['seconds'])} on {found['devices']}."))
        row = st.container(horizontal=True)
        if row.button("Start anyway", type="primary", icon=icon, disabled=busy, help=about):
            start()
        steps = max(1, int(recipe.steps * _SHORTENED / found["seconds"]))
        shorter = found["seconds"] > 2 * _SHORTENED
        if shorter and row.button(
            f"Only {steps:,} steps", disabled=busy, help="About half an hour, and validation."
        ):
            start(steps)
