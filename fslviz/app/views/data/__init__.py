"""`/data`: open a data set, and see what was understood before any long work."""

import os
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.access import on_this_machine
from fslviz.app.datasets import DATASETS, DEMO, Request
from fslviz.app.link import Link
from fslviz.app.pages import go_to
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import csv_button
from fslviz.app.parts.first_look import show_any_embedding
from fslviz.app.parts.sense_editor import sense_editor
from fslviz.app.parts.text import plain
from fslviz.app.sidebar.data_picker import choose_data, data_picker
from fslviz.app.views.data.column_pickers import column_pickers
from fslviz.app.visit import visit
from fslviz.data.dataset import Dataset
from fslviz.data.demo import is_demo
from fslviz.data.names import OWN_PICTURES
from fslviz.data.readers.layouts import with_levels_swapped
from fslviz.data.synthetic import DEFAULT_STRENGTHS, parse_synthetic
from fslviz.data.tables.columns import UnclearColumns
from fslviz.devices import VARIABLE, chosen_device, present_gpus, use_device
from fslviz.errors import FslvizError
from fslviz.features.downloads import pictures_to_embed
from fslviz.figures.inventory import class_inventory, class_samples, twin_strip
from fslviz.workspace import Workspace, sense_edits

_OPTIONS = {  # a field of Request: (label, example)
    "classes": ("Class table", "classes.csv with label, synset, split"),
    "layout": ("Folder layout", "only if asked for, as in class/domain"),
    "columns": ("Table columns", "only if asked for, as in path=ID,label=SPECIES,group=PATIENT"),
    "backbones": ("Backbones", "dinov2,clip by default; resnet18, timm or open_clip names"),
    "glove": ("GloVe file", "glove.6B.300d.txt"),
    "target": ("Target domain", "a domain, or easy-office-home"),
    "setting": ("Setting for that target", "tgt, src+tgt or fulltgt"),
}


def show(link: Link, heading: DeltaGenerator) -> None:
    if on_this_machine():
        _open_form(link)
        _device_picker(heading)
        if refused := visit().refused:
            _refusal(*refused, link)
    name, own = data_picker(link), visit().own_pictures
    request = DATASETS.request_of(name) if on_this_machine() else None
    if request and request != DEMO:
        _whereabouts(name, request, link)
    workspace = own[0] if own and name == OWN_PICTURES else DATASETS.workspace(name)
    dataset = workspace.providers.dataset
    if request and dataset.report.columns:
        with heading.popover("Columns", icon=":material/view_column:"):
            if picked := column_pickers(dataset.report.columns, request, "open"):
                _open(picked, link)
    if (
        request
        and dataset.picture
        and not dataset.features
        and (dataset.synthetic or len(dataset.domains) == 1)
    ):
        with heading.popover("Synthetic domains", icon=":material/blur_on:"):
            _synthetic_form(request, link)
    if heading.button(
        "Explore",
        type="primary",
        icon=":material/arrow_forward:",
        help="Embeds any images that are not embedded yet.",
    ):
        go_to("episode")
    with st.container():  # always there, so that what follows keeps its place
        show_any_embedding(workspace)
    st.write(plain(dataset.describe_reading()))
    if notice := workspace.download_notice():
        st.info(plain(notice.replace("This first", "Exploring first")), icon=":material/download:")
    if notes := [*dataset.report.unused_parts(), *dataset.report.notes]:
        st.caption(plain(" ".join(notes)))
    _near_twins(workspace, request, link)
    skipped, duplicates = (
        pd.DataFrame(dataset.report.skipped, columns=["file", "reason"]),
        dataset.duplicates(),
    )
    tabs = st.tabs(
        [
            f"Classes ({len(dataset.labels):,})",
            f"Skipped ({len(skipped):,})",
            f"Duplicates ({len(duplicates):,})",
            "What was read",
        ]
    )
    with tabs[0]:
        table, editor = st.columns([3.6, 1]) if request else (st.container(), None)
        with table:
            _classes(dataset)
        if request and editor:
            with editor:
                _senses(name, dataset, request, workspace.reads_text)
    with tabs[1]:
        _listed(
            "Skipped",
            skipped,
            "These files are left out. Nothing was changed on disk.",
            "No file was skipped.",
        )
    with tabs[2]:
        about = (
            "Each of these repeats another image. It is the same file, or was saved again, resized, "
            "mirrored or turned. The two are never on opposite sides of an episode."
        )
        _listed(
            "Duplicates",
            duplicates.rename(columns=lambda name: name.replace("_", " ")),
            about,
            "No two images are the same.",
        )
    with tabs[3]:
        st.caption(
            "Everything that fslviz found in the input is listed here, with the use that it makes of it."
        )
        st.dataframe(dataset.account(), hide_index=True)
        if dataset.picture:
            show_widget(class_samples(dataset), key="samples")


def _near_twins(workspace: Workspace, request: Request | None, link: Link) -> None:
    dataset, visit().pictured = workspace.providers.dataset, workspace
    if not any(pictures_to_embed(each.source, dataset) for each in workspace.in_use):
        for provider in workspace.in_use if not is_demo(dataset) else ():
            provider.given()  # The features are at hand, and only need to be read.
    if (twins := workspace.near_twins()) and twins.many:
        show_widget(twin_strip(dataset, twins), key="twins")
        about = "Twins are then never on opposite sides of an episode. No file is changed."
        if (
            request
            and not request.group_twins
            and st.button("Group the twins", icon=":material/link:", help=about)
        ):
            _open(replace(request, group_twins=True), link)
    if (
        request
        and request.group_twins
        and st.button("Ungroup the twins", icon=":material/link_off:", type="tertiary")
    ):
        _open(replace(request, group_twins=False), link)


def _device_picker(heading: DeltaGenerator) -> None:
    if not (gpus := present_gpus()):
        return
    with heading.popover("Device", icon=":material/memory:"):
        now = os.environ.get(VARIABLE) or "auto"
        names = list(dict.fromkeys(["auto", "cpu", *gpus, now]))
        if (name := st.radio("Embed, train and evaluate on", names, names.index(now))) != now:
            use_device(name)
        st.caption(f"Now on {chosen_device()}.")


def _whereabouts(name: str, request: Request, link: Link) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="whereabouts"):
        fleeting = DATASETS.can_close(name) and not DATASETS[name].remembered
        lasting = " It could not be noted down, so a restart forgets it." * fleeting
        st.caption(plain(f"{request.data}{_options_in(request)}{lasting}"), width="content")
        about = "Take it off the list. Its files, models and changed senses stay."
        if DATASETS.can_close(name) and st.button(
            "Close", icon=":material/close:", type="tertiary", help=about
        ):
            DATASETS.close(name)
            choose_data(link, None)
            st.rerun()


def _options_in(request: Request) -> str:
    given = [f"{name}: {value}" for name in (*_OPTIONS, "synthetic") if (value := getattr(request, name))]
    return f" ({'; '.join(given)})" if given else ""


def _senses(name: str, dataset: Dataset, request: Request, reads_text: bool) -> None:
    edits = sense_edits(request.data)

    def on_sense(label: str, synset: str | None, present: str) -> None:
        edits.set(label, synset, present)
        DATASETS.workspace(name, afresh=True)

    def on_wording(label: str, wording: str) -> None:
        edits.reword(label, wording)
        DATASETS.workspace(name, afresh=True)

    sense_editor(dataset, request.data, reads_text, edits.labels(), on_sense, on_wording)


def _open_form(link: Link) -> None:
    used = visit().forms_used  # so that the options of one path do not stay behind for the next
    with st.form(f"open {used}", border=False), st.container(horizontal=True, vertical_alignment="center"):
        example = "Path of a folder, zip, table or .npz on this machine"
        path = st.text_input("Path", placeholder=example, label_visibility="collapsed", key=f"path {used}")
        with st.popover("Options"):
            options: dict[str, Any] = {
                name: st.text_input(label, placeholder=example, width=320, key=f"{name} {used}").strip()
                or None
                for name, (label, example) in _OPTIONS.items()
            }
        submitted = st.form_submit_button("Open data", icon=":material/folder_open:")
    if submitted and path.strip():
        request = Request(path.strip(), **options).absolute()
        earlier = (
            each.request for each in DATASETS.entries if each.request and each.request.data == request.data
        )
        _open(request if any(options.values()) else next(earlier, request), link)


def _synthetic_form(request: Request, link: Link) -> None:
    current = parse_synthetic(request.synthetic or "")
    with st.form("synthetic", border=False, width=300):
        st.caption("Each adds a transformed copy of every picture. Zero leaves it out.")
        strengths = {
            kind: st.slider(kind.capitalize(), 0.0, 1.0, current.get(kind, 0.0), 0.05)
            for kind in DEFAULT_STRENGTHS
        }
        if st.form_submit_button("Apply"):
            _open(
                replace(request, synthetic=",".join(f"{k}:{s:g}" for k, s in strengths.items() if s) or None),
                link,
            )


def _open(request: Request, link: Link) -> None:
    try:
        choose_data(link, DATASETS.add(request))
        visit().refused = None
        visit().forms_used += 1
    except FslvizError as error:
        visit().refused = request, error.with_traceback(None)
    st.rerun()


def _refusal(request: Request, error: FslvizError, link: Link) -> None:
    """Shown once, unless there are columns to pick, which takes some clicks."""
    st.warning(plain(str(error)))
    if options := _options_in(request):
        st.caption(plain(f"It was tried with these Options{options}."))
    if not isinstance(error, UnclearColumns) or not (error.columns.headings or error.layout):
        visit().refused = None
        return
    with st.container(border=True):
        if not error.columns.headings:
            row = st.container(horizontal=True)
            for title, layout in (
                ("outer", with_levels_swapped(error.layout or "")),
                ("inner", error.layout),
            ):
                if row.button(f"The {title} folders are the classes"):
                    _open(replace(request, layout=layout), link)
        elif picked := column_pickers(error.columns, request, "refused", error.layout):
            _open(picked, link)
        st.button("Dismiss", type="tertiary", on_click=setattr, args=(visit(), "refused", None))


def _classes(dataset: Dataset) -> None:
    table, headings = class_inventory(dataset)
    columns = {
        key: st.column_config.ImageColumn(heading, width=64)
        if key.startswith("picture")
        else st.column_config.Column(heading, width=215 if key == "sense" else None)
        for key, heading in headings.items()
    }
    st.dataframe(table, column_config=columns, hide_index=True, row_height=62, height=480)
    csv_button(
        st.container(), "Class table", lambda: dataset.classes.filter(["label", "synset", "split", "wording"])
    )


def _listed(title: str, table: pd.DataFrame, about: str, if_empty: str) -> None:
    st.caption(if_empty if table.empty else about)
    if not table.empty:
        st.dataframe(table, hide_index=True)
        csv_button(st.container(), title, lambda: table)
