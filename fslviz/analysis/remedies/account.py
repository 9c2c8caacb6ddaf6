"""Describe the change from one run to another in words: its name, what it assumes, and what it costs."""

from dataclasses import dataclass
from typing import cast

from fslviz.data.episodes.settings import each_domain
from fslviz.features.sources import LARGER_BACKBONES
from fslviz.features.sources.timm_models import Backbone
from fslviz.features.spaces import space_named
from fslviz.knowledge.wordnet import wordnet
from fslviz.methods import METHODS, title_of
from fslviz.methods.gpn import AUTO
from fslviz.workspace import Run, Workspace

_SPACES = {
    "aligned": "an unlabelled pool of pictures like these is at hand",
    "by-domain": "every image's domain is known",
    "adapted": "the labelled train classes show the same shift",
    "raw": "",
}
_POOLINGS = {
    "centre": "what matters is in the middle of each picture",
    "unusual": "an unlabelled pool of pictures like these is at hand",
}


@dataclass(frozen=True)
class Change:
    name: str
    assumes: tuple[str, ...] = ()  # each in words that follow "assumes that"
    costs: str = ""  # in words that follow "costs"
    as_written: bool = False  # its name starts with a sign, or with a name that must be typed as it is


def describe(start: Run, run: Run, workspace: Workspace) -> tuple[str, str, str]:
    """Return the name of the change from `start` to `run`, a sentence on its assumptions, and one on its costs."""
    changes = [
        *_of_features(start, run, workspace),
        *_of_method(start, run),
        *_of_episodes(start, run, workspace),
        *_of_names(start, run, workspace),
    ]
    assumes = list(dict.fromkeys(text for each in changes for text in each.assumes if text))
    costs = [each.costs for each in changes if each.costs]
    name = ", ".join(each.name for each in changes)
    return (
        name if changes[0].as_written else name[:1].upper() + name[1:],
        f"It assumes that {_listed(assumes, 'that ')}." if assumes else "It assumes nothing new.",
        f"It costs {_listed(costs)}." if costs else "It needs no more labels.",
    )


def _of_features(start: Run, run: Run, workspace: Workspace) -> list[Change]:
    changes = (
        [Change(f"{space_named(str(run.space)).title} space", (_SPACES.get(str(run.space), ""),))]
        if (run.space != start.space)
        else []
    )
    if run.pooling != start.pooling:
        looks = _POOLINGS.get(str(run.pooling), "")
        changes.append(Change(f"“{run.pooling}” pooling", (looks,)))
    if run.backbones != start.backbones:
        new = [
            workspace.title_of(name) + _work_beside_usual(name, workspace)
            for name in run.backbones
            if name not in start.backbones
        ]
        name = " + ".join(map(workspace.title_of, run.backbones)) + (
            " alone" if len(run.backbones) == 1 else ""
        )
        changes.append(
            Change(
                name,
                costs=(f"a pass of each new image through {_listed(new)}" if new else ""),
                as_written=True,
            )
        )
    return changes


def _work_beside_usual(name: str, workspace: Workspace) -> str:
    """Say how many times the work of DINOv2-S a larger backbone takes, or return "" for any other backbone.

    A transformer's work grows with its patches, and with the square of its width.
    """
    if name not in LARGER_BACKBONES:
        return ""
    source, usual = (cast(Backbone, workspace.providers[each].source) for each in (name, "dinov2"))
    times = (source.size / usual.size) ** 2 * (1 if source.source == usual.source else 4)
    return f", which is about {times:.0f} times the work of {usual.title}"


def _of_method(start: Run, run: Run) -> list[Change]:
    changes = []
    if run.method != start.method:
        entry = METHODS[run.method]
        needs = ["queries come in batches that hold most of the classes"] if entry.transductive else []
        needs += ["the class names describe the pictures"] if entry.method.needs_knowledge else []
        changes.append(Change(title_of(run.method), tuple(needs)))
    if run.lam != (start.lam if run.method == start.method else None):
        assumes = "" if run.lam is None else "knowledge is as good for new classes as for these"
        changes.append(Change(f"λ = {AUTO if run.lam is None else run.lam}", (assumes,), as_written=True))
    return changes


def _of_episodes(start: Run, run: Run, workspace: Workspace) -> list[Change]:
    before, after = start.settings, run.settings
    if before is None or after is None or before == after:
        return []
    fewer = (
        f" (measured with {after.queries} {'query' if after.queries == 1 else 'queries'} a class)"
        if after.queries != before.queries
        else ""
    )
    if after.shot != before.shot:
        more = f"{after.shot - before.shot} more label{'s' * (after.shot - before.shot > 1)} a class{fewer}"
        return [Change(f"{after.shot} shots", ("more examples can be labelled",), more)]
    domains = (
        _listed([workspace.dataset.domain_title(name) for name in each_domain(after.support_domain)])
        or "all domains"
    )
    return [
        Change(
            f"support from {domains}",
            (f"examples can be had from {domains}",),
            f"labelling the support again{fewer}",
        )
    ]


def _of_names(start: Run, run: Run, workspace: Workspace) -> list[Change]:
    nouns, titles = wordnet, dict(zip(workspace.dataset.labels, workspace.dataset.titles, strict=True))
    return [
        *(
            Change(
                f"another sense of “{titles[label]}”", (f"“{titles[label]}” means “{nouns().gloss(synset)}”",)
            )
            for label, synset in run.senses
            if (label, synset) not in start.senses
        ),
        *(
            Change(f"“{titles[label]}” reworded", (f"“{titles[label]}” may be called “{text}”",))
            for label, text in run.wordings
            if (label, text) not in start.wordings
        ),
    ]


def _listed(items: list[str], each: str = "") -> str:
    return (
        f"{f', {each}'.join(items[:-1])}{',' * bool(each)} and {each}{items[-1]}"
        if items[1:]
        else "".join(items)
    )
