"""Change the episode, λ or the backbones, and see before beside after."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.edits import suggest_support, with_support_domain, with_support_image
from fslviz.app.callbacks import guarded
from fslviz.app.link import Link
from fslviz.app.parameters import Parameter
from fslviz.app.parts.component import show_widget
from fslviz.app.parts.controls import menu
from fslviz.app.parts.text import plain
from fslviz.app.sidebar import Scene
from fslviz.app.sidebar.editing import encoded, tag_of
from fslviz.app.visit import WhatIfs, visit
from fslviz.errors import FslvizError
from fslviz.figures.failures import before_and_after, picture_strip
from fslviz.methods.gpn import auto_lam
from fslviz.workspace import Workspace

CHANGES: tuple[Parameter, ...] = ("images", "lam_after", "backbone_after")
SUGGESTIONS = 12


def what_if(scene: Scene, method: str, link: Link) -> None:
    bound, dataset, episode = scene.workspace.method(method), scene.workspace.dataset, scene.episode
    if not bound.can_rerun:
        raise FslvizError(
            f"A what-if needs a rerun, and {method} is a table of answers. Choose another method."
        )
    # An episode from a file may have other queries than the drawn one, and is then its own "before".
    before = scene.drawn if scene.drawn.query.tolist() == episode.query.tolist() else episode
    row, sides = st.container(horizontal=True, vertical_alignment="center"), st.container()
    history, undo = _history(link, tag_of(dataset, scene.drawn)), row.container(width="content")

    def change(images: str | None) -> None:
        if images != link.wanted("images"):
            link.want("images", images)

    if len(dataset.domains) > 1:
        domain = row.menu_button(
            "Redraw the support from", dataset.domains, format_func=lambda d: plain(dataset.domain_title(d))
        )
        if domain:
            try:
                redrawn = with_support_domain(dataset, episode, domain, seed=len(history.states))
                change(encoded(dataset, scene.drawn, redrawn))
                st.rerun()
            except FslvizError as error:
                st.warning(plain(str(error)))
    # A run that names its own features keeps them.
    after = _backbones(row, link, scene).method(method) if bound.workspace == scene.workspace else bound
    options: list[dict[str, Any]] = [{}, {}]
    if bound.has_lam:
        lam = auto_lam(bound.task([before]).rescaled()).item() if isinstance(scene.lam, str) else scene.lam
        lam = round(lam, 2)
        options = [{"lam": lam}, {"lam": link.number("lam_after", lam, 0, 1, digits=2)}]
        if options[0] == options[1]:
            del link.shown["lam_after"]
        row.slider("λ", 0.0, 1.0, step=0.01, width=220, **link.control("lam_after", float(options[1]["lam"])))
    _undo_button(undo, link, history)
    notes = [
        " + ".join(map(view.title_of, view.backbones)) + "".join(f", λ = {lam:g}" for lam in chosen.values())
        for view, chosen in zip((bound.workspace, after.workspace), options, strict=True)
    ]
    bound, after = (
        scene.workspace.method(each, **own) for each, own in zip((bound, after), options, strict=True)
    )
    results = bound.run(before), after.run(episode)
    with sides:
        show_widget(before_and_after(dataset, *results, (notes[0], notes[1])))

    # Each choice is (class, the support image to replace or None). The class with most mistakes comes first.
    missed = episode.query_labels[~results[1].correct].tolist()
    choices: dict[str, tuple[int, int | None]] = {}
    titles = {}
    for way in sorted(range(len(episode.classes)), key=lambda way: -missed.count(way)):
        name, own = dataset.titles[episode.classes[way]], episode.support[episode.support_labels == way]
        for place, image in enumerate([*own, None]):
            key = f"{way}.{'add' if image is None else place}"
            choices[key] = way, image
            titles[key] = (
                f"Add to {name}"
                if image is None
                else f"Swap {name}" + (f" no. {place + 1}" if len(own) > 1 else "")
            )
    way, replacing = choices[menu(st.container(), link, "support_image", titles, 260)]
    table = suggest_support(after.workspace, episode, after, way, replacing)[:SUGGESTIONS]
    lead = (
        "Click an image to use it. Its number is how many more queries would be right, by the true labels."
        if len(table)
        else "This class has no other image."
    )
    rows = table["row"].tolist()
    # A click reports the whole edited support, so that it means the same however late or often it arrives.
    edits = [
        encoded(dataset, scene.drawn, with_support_image(dataset, episode, row, replacing)) for row in rows
    ]
    strip = picture_strip(
        dataset, rows, [f"{gain:+d}".replace("-", "−") for gain in table["gain"]], lead, edits
    )
    show_widget(strip, lambda state: change(state["pick"]))


def _backbones(row: DeltaGenerator, link: Link, scene: Scene) -> Workspace:
    chosen = link.wanted_among("backbone_after", scene.all_backbones) or list(scene.workspace.backbones)
    if tuple(chosen) != scene.workspace.backbones:  # or the link would pin it when the sidebar changes
        link.show("backbone_after", ",".join(chosen))
    row.caption("Backbones after", width="content")
    row.pills(
        "Backbones after",
        scene.all_backbones,
        selection_mode="multi",
        format_func=lambda name: plain(scene.workspace.title_of(name)),
        label_visibility="collapsed",
        **link.control("backbone_after", chosen, encode=lambda names: ",".join(names or chosen)),
    )
    return scene.workspace.using(chosen)


def _history(link: Link, tag: str) -> WhatIfs:
    """Return this episode's history. Another episode's changes to λ and the backbones lapse."""
    history = visit().what_ifs
    if history.episode != tag:
        for name in CHANGES[1:] if history.episode and not link.just_opened else ():
            link.forget(name)
        history = visit().what_ifs = WhatIfs(tag, states=[dict.fromkeys(CHANGES)])
    return history


def _undo_button(place: DeltaGenerator, link: Link, history: WhatIfs) -> None:
    """Record the state that the link shows, and offer the one before it."""
    present, turn = {name: link.shown.get(name) for name in CHANGES}, visit().address.turn
    if turn != history.turn and present in history.states:  # Back has undone the later states.
        while history.states[-1] != present:
            history.states.pop()
    elif present != history.states[-1]:
        history.states.append(present)
    history.turn, earlier = turn, history.states[:-1]

    def undo() -> None:
        if earlier:
            history.states = list(earlier)
            link.want_all(earlier[-1])

    place.button("Undo", icon=":material/undo:", disabled=not earlier, on_click=guarded(undo))
