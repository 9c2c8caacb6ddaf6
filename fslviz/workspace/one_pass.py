"""Embed a workspace's pictures with all its backbones together. Decoding a photo can cost more than a network."""

from typing import TYPE_CHECKING

from fslviz.data.images import SMALL_PICTURE
from fslviz.features.downloads import pictures_to_embed
from fslviz.features.embedding import fill_caches
from fslviz.features.memo import alone
from fslviz.features.sources import Source
from fslviz.features.sources.clip import Clip
from fslviz.features.sources.timm_models import Backbone
from fslviz.features.styles.found import embedders_for_groups
from fslviz.features.styles.looks import Looks
from fslviz.storage import can_cache

if TYPE_CHECKING:
    from fslviz.workspace.view import Workspace

_LIGHT = 10**9  # bytes of weights. A heavier network gets the memory to itself.


def embed_in_one_pass(workspace: "Workspace") -> None:
    """Only a saving: each provider embeds whatever it still lacks."""
    dataset = workspace.providers.dataset
    if all(each.embedded for each in workspace.in_use) or dataset.side <= SMALL_PICTURE or not can_cache():
        return
    light = [each for each in _embedders(workspace) if _is_light(each)]
    if len(light) > 1:
        alone(lambda: fill_caches(dataset, [(each, each.inputs(dataset)) for each in light]))


def embed_share(workspace: "Workspace", share: int, shares: int) -> None:
    """Put one of several processes' part of the pictures into the cache."""
    dataset = workspace.providers.dataset
    every = _embedders(workspace)
    for group in (list(filter(_is_light, every)), *([each] for each in every if not _is_light(each))):
        fill_caches(dataset, [(each, each.inputs(dataset)) for each in group], slice(share, None, shares))


def _embedders(workspace: "Workspace") -> list[Source | Looks]:
    """Those that have pictures to embed, each once."""
    dataset = workspace.providers.dataset
    styles = workspace.space == "aligned" or bool(workspace.dataset.find_styles)
    every: list[Source | Looks] = [each.source for each in workspace.in_use]
    if styles or workspace.space == "by-domain":
        every += embedders_for_groups(dataset, styles)
    return list({each.key: each for each in every if pictures_to_embed(each, dataset)}.values())


def _is_light(embedder: Source | Looks) -> bool:
    if isinstance(embedder, Backbone | Clip):
        return embedder.weights_file().stat().st_size < _LIGHT
    return isinstance(embedder, Looks)
