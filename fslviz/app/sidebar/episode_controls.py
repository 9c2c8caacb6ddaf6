"""The shape of the episode, its split and its domains. They offer only what the data can give."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.link import Link
from fslviz.app.parameters import Parameter
from fslviz.app.parts.text import plain
from fslviz.app.sidebar.fold import in_view
from fslviz.data.dataset import SPLITS, Domains
from fslviz.data.episodes.limits import Limit, outsider_limit, query_limit, shot_limit, way_limit
from fslviz.data.episodes.settings import MAX_SEED, EpisodeSettings, domains_in
from fslviz.data.episodes.shares import NATURAL, checked_imbalance, named_shares
from fslviz.errors import FslvizError
from fslviz.glossary import TERMS
from fslviz.workspace import Workspace

MOST_WAY, MOST_SHOT, MOST_QUERIES = 20, 20, 1_000
BALANCED = "0"
IMBALANCES = (BALANCED, NATURAL, "10", "5", "2", "1", "0.5")
_MOST_CLASSES_OFFERED_AS_RARE = 6
OUTSIDERS = (0, 5, 10, 20, 40, 75, 150)


class EpisodeControls:
    """Each control is limited by those that are read before it."""

    def __init__(self, link: Link, workspace: Workspace, outsiders: bool, further: DeltaGenerator) -> None:
        """The controls that can be folded away go into `further`."""
        dataset = workspace.dataset
        self._link, self._dataset, self._seen = link, dataset, workspace.providers.seen
        self.notes: list[str] = []
        shape = st.columns(3, gap="xsmall")
        # A chosen domain's name needs the sidebar's whole width.
        sides = [st.container()] * 2 if len(dataset.domains) > 1 else st.columns(2)
        self._split = split = self._choose_split(further)
        self._domains = domains = self._domain(sides[0], "support"), self._domain(sides[1], "query")
        limit = way_limit(dataset, split)
        self._way = self._count(shape[0], "way", TERMS["way"], (2, 5, MOST_WAY), limit)
        limit = shot_limit(dataset, split, *domains)
        self._shot = self._count(shape[1], "shot", TERMS["shot"], (1, 1, MOST_SHOT), limit)
        limit, bounds = (
            query_limit(dataset, split, *domains, self._shot),
            (1, 15, MOST_QUERIES // self._way),
        )
        self._queries = self._count(
            shape[2], "queries", f"{TERMS['query']} This is their number for each class.", bounds, limit
        )
        self._imbalance = self._choose_imbalance(further)
        self._outsiders = self._choose_outsiders(further) if outsiders else 0

    def settings(self, seed: int) -> EpisodeSettings:
        shape = self._way, self._shot, self._queries
        return EpisodeSettings(*shape, self._split, *self._domains, self._imbalance, seed, self._outsiders)

    def _choose_imbalance(self, column: DeltaGenerator) -> float | str | None:
        labels = [self._dataset.labels[each] for each in self._dataset.drawn_classes(self._split)]
        wanted = self._link.wanted("imbalance") or BALANCED
        try:
            imbalance = checked_imbalance(wanted)
            if "=" in wanted and not named_shares(wanted).keys() <= set(labels):
                imbalance = None
        except FslvizError:
            imbalance = None
        shown = imbalance if isinstance(imbalance, str) else f"{imbalance or 0:.15g}"
        self._link.show("imbalance", shown)
        if not in_view(shown, BALANCED):
            return imbalance
        rare = [f"{label}=0.05" for label in labels] if len(labels) <= _MOST_CLASSES_OFFERED_AS_RARE else []
        column.selectbox(
            "Imbalance",
            list(dict.fromkeys([*IMBALANCES, *rare, shown])),
            format_func=_imbalance_title,
            help=f"{TERMS['imbalance']} **Natural** follows the data's own shares. With α, "
            "each episode draws its shares from Dirichlet(α), and a smaller α is more uneven.",
            **self._link.control("imbalance", shown),
        )
        return imbalance

    def _choose_outsiders(self, place: DeltaGenerator) -> int:
        limit = outsider_limit(self._dataset, self._split, self._domains[1], self._way)
        most = min(limit.most, MOST_QUERIES // 2)
        count = self._link.integer("outsiders", 0, 0, most)
        if not in_view(count, 0):
            return count
        about = f"{TERMS['outsider']} The methods Mixture and OSLO try to set such queries aside."
        place.selectbox(
            "Outsiders",
            sorted({count, *(each for each in OUTSIDERS if each <= most)}),
            format_func=lambda each: str(each or "none"),
            help=about + (f" There can be none, because {plain(limit.reason)}." if not most else ""),
            disabled=not most,
            **self._link.control("outsiders", count),
        )
        return count

    def _choose_split(self, column: DeltaGenerator) -> str:
        splits = [split for split in reversed(SPLITS) if len(self._dataset.drawn_classes(split)) > 1]
        splits = [split for split in splits if not self._seen.refusal(split)]
        if not splits:
            unseen = " that are new to the model" if self._seen else ""
            raise FslvizError(f"No split of {self._dataset.name} has two classes{unseen}.")
        split = self._link.choice("split", splits)
        if in_view(split, splits[0]):
            column.selectbox("Classes", splits, help=TERMS["split"], **self._link.control("split", split))
        return split

    def _domain(self, column: DeltaGenerator, side: str) -> Domains:
        parameter: Parameter = "support_domain" if side == "support" else "query_domain"
        dataset, classes = self._dataset, self._dataset.drawn_classes(self._split)
        domains = dataset.domains if len(dataset.domains) > 1 else []
        short = {name: c for name in domains for c in classes if len(dataset.pool(c, name)) < 2}
        options = [name for name in domains if name not in short]
        chosen = self._link.wanted_among(parameter, options)
        self._link.show(parameter, ",".join(chosen))
        about = f"{TERMS[side]} {TERMS['domain']} Choose any number of domains, or none for a mix of all."
        if dataset.find_styles and domains:
            about += " This data names none, so these were found in its pictures. The Shift page shows them."
        for name, class_id in list(short.items())[:3]:
            about += (
                f" {name!r} is not offered: it has fewer than two images of {dataset.labels[class_id]!r}."
            )
        column.multiselect(
            f"{side.capitalize()} from",
            options,
            format_func=dataset.domain_title,
            placeholder="mixed",
            help=plain(about),
            disabled=not options,
            **self._link.control(parameter, chosen, encode=",".join),
        )
        return domains_in(dataset, tuple(chosen))

    def _count(
        self, column: DeltaGenerator, name: Parameter, about: str, bounds: tuple[int, int, int], limit: Limit
    ) -> int:
        least, default, fitting = bounds
        if limit.most > fitting:
            limit = Limit(fitting, "more would not fit on the screen")
        most = max(least, limit.most)
        why = f"{name.capitalize()}: at most {most}, because {limit.reason}."
        if self._link.integer(name, default, least, MAX_SEED) > most:
            self.notes.append(why)
        value = self._link.integer(name, default, least, most)
        options, tip = range(least, most + 1), f"{about}\n\n{plain(why)}"
        column.selectbox(name.capitalize(), options, help=tip, **self._link.control(name, value))
        return value


def _imbalance_title(text: str) -> str:
    if "=" in text:
        return ", ".join(f"{100 * share:g}% {label}" for label, share in named_shares(text).items())
    return {BALANCED: "none", NATURAL: NATURAL}.get(text, f"α = {text}")
