"""The controls that choose the episode, on every page. They offer only what the data can give."""

from dataclasses import dataclass

import streamlit as st

from fslviz.app.link import Link
from fslviz.app.text import plain
from fslviz.data import episodes
from fslviz.data.dataset import SPLITS, Dataset
from fslviz.data.episodes import MAX_SEED, Episode, EpisodeSampler, EpisodeSettings, Limit
from fslviz.features.backbones import backbone_title
from fslviz.features.spaces import SPACES
from fslviz.methods.gpn import default_lam
from fslviz.workspace import Workspace, open_workspace

MOST_WAY, MOST_SHOT, MOST_QUERIES = 20, 20, 1_000
MIXED, BALANCED = "", 0.0
IMBALANCES = (BALANCED, 10.0, 5.0, 2.0, 1.0, 0.5)


@dataclass(frozen=True)
class Scene:
    """What the sidebar chose, for a page to show."""

    workspace: Workspace
    settings: EpisodeSettings
    episode: Episode
    lam: float


@st.cache_resource(show_spinner=False)
def _open(data: str) -> Workspace:
    return open_workspace(data)


def sidebar(link: Link) -> Scene:
    with st.sidebar:
        index = link.integer("episode", 0, 0, MAX_SEED)
        st.button(
            "New episode",
            type="primary",
            icon=":material/casino:",
            width="stretch",
            on_click=lambda: link.want("episode", (index + 1) % (MAX_SEED + 1)),
        )
        left, right = st.columns(2)
        data = link.choice("data", ["demo"])
        left.selectbox("Data set", ["demo"], **link.control("data", data))
        workspace = _open(data)
        dataset = workspace.dataset
        split = link.choice("split", [s for s in reversed(SPLITS) if len(dataset.classes_in(s)) > 1])
        right.selectbox(
            "Classes",
            SPLITS[::-1],
            help="The model was fitted on train classes and chosen on val. Only test classes are new to it.",
            **link.control("split", split),
        )
        notes: list[str] = []
        settings = _episode_controls(link, dataset, split, notes)
        workspace = _feature_controls(link, workspace)
        seed = link.integer("seed", 0, 0, MAX_SEED)
        left, right = st.columns(2)
        left.number_input("Seed", 0, MAX_SEED, **link.control("seed", seed))
        right.number_input(
            "Episode",
            0,
            MAX_SEED,
            help="Its number in the run that `fslviz evaluate` makes with these settings.",
            **link.control("episode", index),
        )
        chosen = EpisodeSettings(**settings, split=split, seed=seed)
        episode = EpisodeSampler(dataset, chosen)[index]
        if episode.capped:
            notes.append(
                "A class has too few images for its share here, so the queries are more even than drawn."
            )
        for note in notes:
            st.caption(plain(note))
    return Scene(workspace, chosen, episode, _lam(link, chosen.shot))


def _episode_controls(link: Link, dataset: Dataset, split: str, notes: list[str]) -> dict:
    shape, mix, sides = st.columns(2), st.columns(2), st.columns(2)

    def count(
        column: st.delta_generator.DeltaGenerator,
        name: str,
        default: int,
        least: int,
        limit: Limit,
        about: str,
    ) -> int:
        most = max(least, limit.most)
        wanted = link.integer(name, default, least, MAX_SEED)
        value = link.integer(name, default, least, most)
        why = f"{name.capitalize()}: at most {most}, because {limit.reason}."
        if wanted > most:
            notes.append(why)
        column.selectbox(
            name.capitalize(),
            range(least, most + 1),
            help=f"{about}\n\n{plain(why)}",
            **link.control(name, value),
        )
        return value

    def domain(column: st.delta_generator.DeltaGenerator, side: str) -> str | None:
        classes = dataset.classes_in(split)
        whole = [name for name in dataset.domains if all(len(dataset.pool(c, name)) > 1 for c in classes)]
        options = [MIXED, *whole] if len(dataset.domains) > 1 else [MIXED]
        value = link.choice(f"{side}_domain", options)
        about = f"A domain is a style or source of images. Mixed draws each {side} image from any of them."
        column.selectbox(
            f"{side.capitalize()} from",
            options,
            format_func=lambda name: name or "mixed",
            help=about,
            disabled=len(options) == 1,
            **link.control(f"{side}_domain", value),
        )
        return value or None

    def fitting(limit: Limit, most: int, reason: str) -> Limit:
        return limit if limit.most <= most else Limit(most, reason)

    domains = domain(sides[0], "support"), domain(sides[1], "query")
    crowded = "more would not fit on the screen"
    limit = fitting(episodes.way_limit(dataset, split), MOST_WAY, crowded)
    way = count(shape[0], "way", 5, 2, limit, "Classes in the episode.")
    limit = fitting(episodes.shot_limit(dataset, split, *domains), MOST_SHOT, crowded)
    shot = count(shape[1], "shot", 1, 1, limit, "Labelled images of each class: the support.")
    limit = fitting(episodes.query_limit(dataset, split, *domains, shot), MOST_QUERIES // way, crowded)
    queries = count(mix[0], "queries", 15, 1, limit, "Images to classify, for each class.")
    imbalance = link.number("imbalance", BALANCED, 0, 10_000, digits=2)
    mix[1].selectbox(
        "Imbalance",
        list(dict.fromkeys([*IMBALANCES, imbalance])),
        format_func=lambda alpha: f"α = {alpha:g}" if alpha else "none",
        help="The classes' shares of the queries follow Dirichlet(α). The smaller α, the more uneven.",
        **link.control("imbalance", float(imbalance)),
    )
    return {
        "way": way,
        "shot": shot,
        "queries": queries,
        "support_domain": domains[0],
        "query_domain": domains[1],
        "imbalance": imbalance or None,
    }


def _feature_controls(link: Link, workspace: Workspace) -> Workspace:
    wanted = (link.wanted("backbone") or "").split(",")
    backbones = [name for name in workspace.backbones if name in wanted] or list(workspace.backbones)
    link.show("backbone", ",".join(backbones))
    st.pills(
        "Backbones",
        workspace.backbones,
        selection_mode="multi",
        format_func=lambda name: plain(backbone_title(name)),
        help="The pretrained networks that turn a picture into features.",
        width="stretch",
        # Switching off the last one leaves it on.
        **link.control("backbone", backbones, encode=lambda names: ",".join(names or backbones)),
    )
    space = link.choice("space", SPACES)
    st.segmented_control(
        "Feature space",
        SPACES,
        required=True,
        help="Raw features come straight from the backbone. "
        "Adapted ones pass through a layer trained to ignore the domain.",
        width="stretch",
        **link.control("space", space),
    )
    return workspace.using(backbones, space)


def _lam(link: Link, shot: int) -> float:
    """λ follows the number of shots until the user chooses one."""
    lam = link.number("lam", default_lam(shot), 0, 1, digits=2)
    if link.just_opened and lam == default_lam(shot):
        link.want("lam", None)
    return lam
