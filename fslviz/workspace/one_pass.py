"""Embed a workspace's pictures with all its backbones together. Decoding a photo can cost more than a network."""

from collections.abc import Sequence
from functools import partial

from fslviz.data.dataset import Dataset
from fslviz.data.images import SMALL_PICTURE
from fslviz.features.downloads import AnyEmbedder, pictures_to_embed
from fslviz.features.embedding import fill_caches
from fslviz.features.memo import alone
from fslviz.features.pooled import Pooled
from fslviz.features.sources.clip import Clip
from fslviz.features.sources.timm_models import Backbone
from fslviz.features.styles.found import embedders_for_groups
from fslviz.features.styles.looks import Looks
from fslviz.storage import can_cache

_LIGHT = 10**9  # bytes of weights. A heavier network gets the memory to itself.


def embed_in_one_pass(dataset: Dataset, embedders: Sequence[AnyEmbedder], space: str) -> None:
    """Fill the caches of several embedders in one pass over the pictures.

    This only saves time: a provider would otherwise embed what it lacks in a pass of its own.
    """
    if not can_cache() or (
        dataset.side <= SMALL_PICTURE and not any(isinstance(each, Pooled) for each in embedders)
    ):
        return
    every = _embedders_with_work(dataset, embedders, space)
    together = [each for each in every if _is_light(each) and dataset.side > SMALL_PICTURE]
    pooled: list[list[AnyEmbedder]] = [[each] for each in every if isinstance(each, Pooled)]
    for group in [together, *pooled] if len(together) > 1 else pooled:
        alone(partial(fill_caches, dataset, [(each, each.inputs(dataset)) for each in group]))


def embed_share(dataset: Dataset, embedders: Sequence[AnyEmbedder], space: str, share: slice) -> None:
    """Embed and cache one process's `share` of the pictures, when several processes split the work."""
    every = _embedders_with_work(dataset, embedders, space)
    for group in (list(filter(_is_light, every)), *([each] for each in every if not _is_light(each))):
        fill_caches(dataset, [(each, each.inputs(dataset)) for each in group], share)


def _embedders_with_work(dataset: Dataset, embedders: Sequence[AnyEmbedder], space: str) -> list[AnyEmbedder]:
    """Return the embedders that still have pictures to embed, without duplicates."""
    styles = space == "aligned" or bool(dataset.find_styles)
    every = [*embedders, *(embedders_for_groups(dataset, styles) if styles or space == "by-domain" else [])]
    by_key: dict[str, AnyEmbedder] = {}
    for each in (each for each in every if pictures_to_embed(each, dataset)):
        by_key.setdefault((each.source if isinstance(each, Pooled) else each).key, each)
    return list(by_key.values())


def _is_light(embedder: AnyEmbedder) -> bool:
    embedder = embedder.source if isinstance(embedder, Pooled) else embedder
    if isinstance(embedder, Backbone | Clip):
        return embedder.weights_file().stat().st_size < _LIGHT
    return isinstance(embedder, Looks)
