"""Run a backbone over a data set's pictures."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from fslviz.data.dataset import Dataset
from fslviz.data.framing import squares
from fslviz.data.images import decoding_once
from fslviz.devices import chosen_device, enough_memory
from fslviz.errors import FslvizError
from fslviz.features.cache import VectorCache
from fslviz.progress import progress
from fslviz.storage import cache_dir, cache_key, can_cache

BATCH = 32
_VALUES_PER_BATCH = BATCH * 3 * 224**2
SECONDS_PER_SHARD = 20


Inputs = Callable[[int], Tensor]
"""From an image's row to what a network takes of it, (views, ...). The views' features are averaged."""


class Embedder(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def key(self) -> str: ...

    def network(self) -> nn.Module: ...


Embedders = Sequence[tuple[Embedder, Inputs]]


def framed(dataset: Dataset, size: int, steps: str) -> Inputs:
    """Each picture as uint8 squares, (squares, size, size, 3)."""
    picture = dataset.picture
    assert picture
    return lambda row: torch.from_numpy(np.array(squares(picture(row, size), size, steps)))


def cache_of(key: str) -> VectorCache:
    return VectorCache(cache_dir() / "features" / cache_key(key))


def embed(dataset: Dataset, backbone: Embedder, inputs: Inputs) -> Tensor:
    """Features (images, dimensions). Only pictures that the cache has not seen go through the network."""
    digests: list[str] = dataset.images["digest"].tolist()
    known = cache_of(backbone.key).read(digests)
    known |= _embed_into_caches([(backbone, inputs)], digests, set(digests) - known.keys())[0]
    return torch.stack([known[key] for key in digests])


def fill_caches(dataset: Dataset, backbones: Embedders, rows: slice = slice(None)) -> None:
    """Embed with all of them in one pass, so that a picture which several lack is decoded once."""
    digests: list[str] = dataset.images["digest"].tolist()
    lacking = [cache_of(backbone.key).missing(digests[rows]) for backbone, _ in backbones]
    while can_cache() and (wanted := [place for place, missing in enumerate(lacking) if missing]):
        one = min(lacking[wanted[0]])
        wanted = [place for place in wanted if one in lacking[place]]
        shared = set.intersection(*(lacking[place] for place in wanted))
        _embed_into_caches([backbones[place] for place in wanted], digests, shared, only_to_cache=True)
        for place in wanted:
            lacking[place] -= shared


def _embed_into_caches(
    backbones: Embedders, digests: list[str], wanted: set[str], only_to_cache: bool = False
) -> list[dict[str, Tensor]]:
    """For each backbone, the features of the `wanted` digests."""
    rows = list({key: row for row, key in enumerate(digests) if key in wanted}.values())
    made: list[dict[str, Tensor]] = [{} for _ in backbones]
    saved, saved_at = 0, time.monotonic()

    def save() -> None:
        for (backbone, _), vectors in zip(backbones, made, strict=True):
            cache_of(backbone.key).write(dict(islice(vectors.items(), saved, None)))

    try:
        for batch, features in _batches(backbones, rows):
            for vectors, fresh in zip(made, features, strict=True):
                vectors.update(zip((digests[row] for row in batch), fresh, strict=True))
            if time.monotonic() - saved_at > SECONDS_PER_SHARD:
                save()
                saved, saved_at = len(made[0]), time.monotonic()
                if only_to_cache and not can_cache():
                    break
    finally:
        save()  # Also after Ctrl-C, so that the next run goes on from here.
    return made


def embed_rows(backbone: Embedder, inputs: Inputs, rows: Sequence[int]) -> Tensor:
    """Features (rows, dimensions), with no cache."""
    return torch.cat([features for _, (features,) in _batches([(backbone, inputs)], rows)])


def _batches(backbones: Embedders, rows: Sequence[int]) -> Iterator[tuple[Sequence[int], list[Tensor]]]:
    """Some rows at a time, with each backbone's features. The next batch is decoded while this one runs."""
    if not rows:
        return

    def all_inputs(row: int) -> list[Tensor]:
        with decoding_once():
            return [inputs(row) for _, inputs in backbones]

    device, titles = chosen_device(), [backbone.title for backbone, _ in backbones]
    title = " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
    way_out = f"Embed with something smaller than {title}, or at fewer @pixels."
    with enough_memory(way_out):
        networks = [backbone.network().to(device) for backbone, _ in backbones]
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
            with enough_memory(way_out):
                features = [
                    _mean_of_views(network, pictures, count, device)
                    for network, pictures in zip(networks, by_backbone, strict=True)
                ]
            for name, each in zip(titles, features, strict=True):
                if not each.isfinite().all():
                    raise FslvizError(f"{name} gives features that are not finite. Check its weights.")
            yield batch, features
            advance(len(batch))


@torch.no_grad()
def _mean_of_views(
    network: nn.Module, pictures: Sequence[Tensor], count: int, device: torch.device
) -> Tensor:
    # A user's transform may keep each picture's shape.
    alike = (torch.cat(list(group)) for _, group in groupby(pictures, lambda views: views.shape[1:]))
    by_view = torch.cat([network(part.to(device)).cpu() for each in alike for part in each.split(count)])
    return torch.stack([own.mean(0) for own in by_view.split(list(map(len, pictures)))])
