"""Run a backbone over a data set's pictures."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from typing import Protocol

import numpy as np
import torch
from PIL.Image import Resampling
from torch import Tensor, nn

from fslviz.data.dataset import Dataset
from fslviz.data.framing import squares
from fslviz.data.images import decoding_once
from fslviz.devices import chosen_device, enough_memory
from fslviz.errors import FslvizError
from fslviz.features.cache import VectorCache
from fslviz.features.pooled import Pooled
from fslviz.progress import progress
from fslviz.storage import cache_dir, cache_key, can_cache

BATCH = 32
_VALUES_PER_BATCH = BATCH * 3 * 224**2
SECONDS_PER_SHARD, _PICTURES_PER_SHARD = 20, 2_000


Inputs = Callable[[int], Tensor]
"""A function from an image's row to the network's input for it, (views, ...). The views' features are averaged."""


class Embedder(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def key(self) -> str: ...

    def network(self) -> nn.Module: ...


Embedders = Sequence[tuple[Embedder, Inputs]]


def framed(dataset: Dataset, size: int, steps: str, resampling: Resampling = Resampling.BICUBIC) -> Inputs:
    """Return a function that loads a row's picture as uint8 squares, (squares, size, size, 3)."""
    picture = dataset.picture
    assert picture
    return lambda row: torch.from_numpy(np.array(squares(picture(row, size), size, steps, resampling)))


def cache_of(key: str) -> VectorCache:
    return VectorCache(cache_dir() / "features" / cache_key(key))


def embed(dataset: Dataset, backbone: Embedder, inputs: Inputs) -> Tensor:
    """Return the features (images, dimensions). Only pictures that are not in the cache go through the network."""
    digests = dataset.picture_keys
    parts = vectors_in_parts(dataset, backbone, inputs, backbone.key, digests)
    known = {key: vector for part in parts for key, vector in zip(*part, strict=True)}
    return torch.stack([known[key] for key in digests])


def vectors_in_parts(
    dataset: Dataset, backbone: Embedder, inputs: Inputs, key: str, digests: list[str]
) -> Iterator[tuple[list[str], Tensor]]:
    """Yield some digests at a time with their vectors under one of the backbone's keys, embedding as needed."""
    lacking = set(digests)
    if held := [each for each in _held(backbone, key) if each in lacking]:
        lacking.difference_update(held)
        yield held, torch.stack([_held(backbone, key)[each] for each in held])
    for part in cache_of(key).in_parts(lacking):
        lacking.difference_update(part[0])
        yield part
    for names, vectors in _embed_into_caches([(backbone, inputs)], dataset.picture_keys, lacking):
        yield names, vectors[key]


def missing_from_cache(backbone: Embedder, digests: Iterable[str]) -> set[str]:
    wanted = set(digests)
    return set().union(
        *(cache_of(key).missing(wanted - _held(backbone, key).keys()) for key in _keys(backbone))
    )


def fill_caches(dataset: Dataset, backbones: Embedders, rows: slice = slice(None)) -> None:
    """Embed and cache the pictures for several backbones at once, so that each picture is decoded only once."""
    digests = dataset.picture_keys
    lacking = [missing_from_cache(backbone, digests[rows]) for backbone, _ in backbones]
    while can_cache() and (wanted := [place for place, missing in enumerate(lacking) if missing]):
        one = min(lacking[wanted[0]])
        wanted = [place for place in wanted if one in lacking[place]]
        shared = set.intersection(*(lacking[place] for place in wanted))
        with closing(_embed_into_caches([backbones[place] for place in wanted], digests, shared)) as parts:
            for _ in parts:
                if not can_cache():
                    break
        for place in wanted:
            lacking[place] -= shared


def _keys(backbone: Embedder) -> list[str]:
    return list(backbone.keys.values()) if isinstance(backbone, Pooled) else [backbone.key]


def _held(backbone: Embedder, key: str) -> dict[str, Tensor]:
    return backbone.held[key] if isinstance(backbone, Pooled) else {}


def _embed_into_caches(
    backbones: Embedders, digests: list[str], wanted: set[str]
) -> Generator[tuple[list[str], dict[str, Tensor]], None, None]:
    """Embed the `wanted` digests. Yield each batch's digests and vectors by key, and keep one shard in memory."""
    rows = list({key: row for row, key in enumerate(digests) if key in wanted}.values())
    if not rows:
        return
    owners = {key: backbone for backbone, _ in backbones for key in _keys(backbone)}
    unsaved, saved_at = {key: dict[str, Tensor]() for key in owners}, time.monotonic()

    def save() -> None:
        for key, vectors in unsaved.items():
            cache_of(key).write(vectors)
            # Without a cache, keep them in memory, or every pooling would need a pass of its own.
            if not can_cache():
                _held(owners[key], key).update(vectors)
            vectors.clear()

    try:
        for batch, outputs in in_batches(backbones, rows):
            names, fresh = [digests[row] for row in batch], dict(zip(owners, outputs, strict=True))
            for key, vectors in fresh.items():
                unsaved[key].update(zip(names, vectors, strict=True))
            if time.monotonic() - saved_at > SECONDS_PER_SHARD or len(unsaved[key]) >= _PICTURES_PER_SHARD:
                save()
                saved_at = time.monotonic()
            yield names, fresh
    finally:
        save()  # Also after Ctrl-C, so that the next run goes on from here.


def embed_rows(backbone: Embedder, inputs: Inputs, rows: Sequence[int]) -> Tensor:
    """Embed the given rows without using the cache, and return their features (rows, dimensions)."""
    return torch.cat([features for _, (features,) in in_batches([(backbone, inputs)], rows)])


def in_batches(
    backbones: Embedders, rows: Sequence[int], loaded: Sequence[nn.Module] = ()
) -> Iterator[tuple[Sequence[int], list[Tensor]]]:
    """Embed the rows, and yield each batch's rows with their vectors for each of the backbones' keys.

    The next batch is decoded in the background.
    """
    if not rows:
        return

    def all_inputs(row: int) -> list[Tensor]:
        with decoding_once():
            return [inputs(row) for _, inputs in backbones]

    device, titles = chosen_device(), [backbone.title for backbone, _ in backbones]
    title = " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
    way_out = f"Embed with something smaller than {title}, or at fewer @pixels."
    with enough_memory(way_out):
        networks = [each.to(device) for each in loaded or (backbone.network() for backbone, _ in backbones)]
    count = max(1, min(BATCH, _VALUES_PER_BATCH // max(views[0].numel() for views in all_inputs(rows[0]))))
    batches = [rows[start : start + count] for start in range(0, len(rows), count)]
    decoders = 1 if device.type == "cpu" else min(8, torch.get_num_threads())
    with (
        ThreadPoolExecutor(decoders) as pool,
        progress(f"Embedding with {title}", len(rows), "image") as advance,
    ):
        upcoming = pool.map(all_inputs, batches[0])
        for batch, following in zip(batches, [*batches[1:], []], strict=True):
            by_backbone = list(zip(*upcoming, strict=True))
            upcoming = pool.map(all_inputs, following)
            features = []
            for (backbone, _), network, pictures in zip(backbones, networks, by_backbone, strict=True):
                with enough_memory(way_out):
                    outputs = outputs_of(backbone, network, pictures, count, device)
                if not all(each.isfinite().all() for each in outputs):
                    raise FslvizError(
                        f"{backbone.title} gives features that are not finite. Check its weights."
                    )
                features += outputs
            yield batch, features
            advance(len(batch))


def outputs_of(
    backbone: Embedder, network: nn.Module, pictures: Sequence[Tensor], count: int, device: torch.device
) -> list[Tensor]:
    """Run the network on the pictures, and return the vectors to cache under each of the backbone's keys."""
    if isinstance(backbone, Pooled):
        return backbone.summaries(network, pictures, count, device)
    return [_mean_of_views(network, pictures, count, device)]


@torch.no_grad()
def _mean_of_views(
    network: nn.Module, pictures: Sequence[Tensor], count: int, device: torch.device
) -> Tensor:
    # A user's transform may keep each picture's shape.
    alike = (torch.cat(list(group)) for _, group in groupby(pictures, lambda views: views.shape[1:]))
    by_view = torch.cat([network(part.to(device)).cpu() for each in alike for part in each.split(count)])
    return torch.stack([own.mean(0) for own in by_view.split(list(map(len, pictures)))])
