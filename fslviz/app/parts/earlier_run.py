"""The run before a remedy, as a parameter of the link, so that Compare can always show it."""

import json
from dataclasses import replace
from functools import lru_cache

from fslviz.app.sidebar.episode_controls import MOST_QUERIES, MOST_SHOT
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.errors import FslvizError
from fslviz.features.downloads import work_before
from fslviz.features.sources import DEFAULT_BACKBONES, DEMO_BACKBONES, LARGER_BACKBONES
from fslviz.knowledge.senses import meanings_of, with_meanings
from fslviz.workspace import BoundMethod, Run, Workspace
from fslviz.workspace.binding import parse_features

# What a remedy can change. All else follows the sidebar, so that both runs have the same classes in each episode.
_KEPT = ("method", "backbone", "space", "pooling", "lam", "shot", "queries", "support_domain")


def as_text(run: Run, dataset: Dataset, edited: list[str]) -> str:
    """`edited` are the labels of the classes whose meanings the remedy changes."""
    kept = {name: value for name, value in run.link().items() if name in _KEPT}
    return json.dumps(kept | {"meanings": meanings_of(dataset, edited)}, separators=(",", ":"))


@lru_cache(16)
def from_text(
    text: str, workspace: Workspace, settings: EpisodeSettings, may_edit_classes: bool
) -> tuple[BoundMethod, EpisodeSettings]:
    """A link can neither load features that are not at hand, nor ask for larger episodes than the sidebar does."""
    try:
        kept = json.loads(text)
        settings = replace(settings, **{name: kept[name] for name in ("shot", "queries", "support_domain")})
        backbones = tuple(kept["backbone"].split(","))
        if not all(_at_hand(workspace, name) for name in backbones) or (
            kept["meanings"] and not may_edit_classes
        ):
            raise FslvizError("its features are not open here.")
        if settings.shot > MOST_SHOT or settings.way * settings.queries > MOST_QUERIES:
            raise FslvizError("its episodes would be too large.")
        if kept["meanings"]:
            providers = workspace.providers
            workspace = workspace.on(providers.on(with_meanings(providers.dataset, kept["meanings"])))
        view, name = workspace.using(backbones, kept["space"], pooling=kept["pooling"]), kept["method"]
        workspace.sampler(settings)
        if name.partition("@")[0] not in workspace.method_names or not _names_known(workspace, name):
            raise FslvizError("its method is not offered here.")
        return view.methods([name], lam=kept["lam"])[name], settings
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        reason = error if isinstance(error, FslvizError) else "the link is damaged."
        raise FslvizError(f"The run before the remedy cannot be shown: {reason}") from error


def _at_hand(workspace: Workspace, name: str) -> bool:
    if name in workspace.providers.known:
        return True
    preset = name in (*DEFAULT_BACKBONES, *DEMO_BACKBONES, *LARGER_BACKBONES)
    return preset and not work_before(workspace.providers[name].source, workspace.dataset)


def _names_known(workspace: Workspace, method: str) -> bool:
    known = workspace.providers.known
    return known.issuperset(parse_features(method.partition("@")[2], known)[0])
