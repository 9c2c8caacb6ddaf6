"""Embed a workspace's pictures with all its backbones together. Decoding a photo can cost more than a network."""

from collections.abc import Sequence

from fslviz.data.dataset import Dataset
from fslviz.data.images import SMALL_PICTURE
from fslviz.features.downloads import pictures_to_embed
from fslviz.features.embedding import fill_caches
from fslviz.features.memo import alone
from fslviz.features.provider import Provider
from fslviz.features.sources import Source
from fslviz.features.sources.clip import Clip
from fslviz.features.sources.timm_models import Backbone
from fslviz.features.styles.found import embedders_for_groups
from fslviz.features.styles.looks import Looks
from fslviz.storage import can_cache

_LIGHT = 10**9  # bytes of weights. A heavier network gets the memory to itself.


def embed_in_one_pass(dataset: Dataset, providers: Sequence[Provider], space: str) -> None:
    """Only a saving: each provider embeds whatever it still lacks."""
    if all(each.embedded for each in providers) or dataset.side <= SMALL_PICTURE or not can_cache():
        return
    light, plain = list(filter(_is_light, _embedders(dataset, providers, space))), providers[0].dataset
    if len(light) > 1:
        alone(lambda: fill_caches(plain, [(each, each.inputs(plain)) for each in light]))


def embed_share(dataset: Dataset, providers: Sequence[Provider], space: str, share: slice) -> None:
    """Put one of several processes' `share` of the pictures into the cache."""
    every, plain = _embedders(dataset, providers, space), providers[0].dataset
    for group in (list(filter(_is_light, every)), *([each] for each in every if not _is_light(each))):
        fill_caches(plain, [(each, each.inputs(plain)) for each in group], share)


def _embedders(dataset: Dataset, providers: Sequence[Provider], space: str) -> list[Source | Looks]:
    """Those that have pictures to embed, each once."""
    styles = space == "aligned" or bool(dataset.find_styles)
    every: list[Source | Looks] = [each.source for each in providers]
    if styles or space == "by-domain":
        every += embedders_for_groups(dataset, styles)
    return list({each.key: each for each in every if pictures_to_embed(each, dataset)}.values())


def _is_light(embedder: Source | Looks) -> bool:
    if isinstance(embedder, Backbone | Clip):
        return embedder.weights_file().stat().st_size < _LIGHT
    return isinstance(embedder, Looks)
