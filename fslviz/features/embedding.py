"""Run a backbone over a data set's pictures."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from fslviz.data.dataset import Dataset
from fslviz.data.framing import squares
from fslviz.devices import chosen_device, enough_memory, half_type
from fslviz.errors import FslvizError
from fslviz.features.cache import VectorCache
from fslviz.progress import progress
from fslviz.storage import cache_dir, cache_key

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


def framed(dataset: Dataset, size: int, steps: str) -> Inputs:
    """Each picture as uint8 squares, (squares, size, size, 3)."""
    picture = dataset.picture
    assert picture
    return lambda row: torch.from_numpy(np.array(squares(picture(row, size), size, steps)))


class HalfPrecision(nn.Module):
    """Runs a frozen network in 16 bits where the device is faster so. Its features come back as float32."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Tensor:
        if (half := half_type(pictures.device)) and not os.environ.get("FSLVIZ_FLOAT32"):
            with torch.autocast(pictures.device.type, half):
                features = self.network(pictures).float()
            if features.isfinite().all():  # Some networks overflow float16.
                return features
        return self.network(pictures)


def cache_of(key: str) -> VectorCache:
    return VectorCache(cache_dir() / "features" / cache_key(key))


def embed(dataset: Dataset, backbone: Embedder, inputs: Inputs) -> Tensor:
    """Features (images, dimensions). Only pictures that the cache has not seen go through the network."""
    cache = cache_of(backbone.key)
    digests: list[str] = dataset.images["digest"].tolist()
    known = cache.read(digests)
    missing = list({key: row for row, key in enumerate(digests) if key not in known}.values())
    unsaved: dict[str, Tensor] = {}
    saved_at = time.monotonic()
    try:
        for rows, features in embed_rows(backbone, inputs, missing):
            fresh = {digests[row]: vector for row, vector in zip(rows, features, strict=True)}
            known.update(fresh)
            unsaved.update(fresh)
            if time.monotonic() - saved_at > SECONDS_PER_SHARD:
                cache.write(unsaved)
                unsaved, saved_at = {}, time.monotonic()
    finally:
        cache.write(unsaved)  # Also after Ctrl-C, so that the next run goes on from here.
    return torch.stack([known[key] for key in digests])


def embed_share(dataset: Dataset, backbone: Embedder, inputs: Inputs, share: int, shares: int) -> None:
    """Put one of several processes' part of the pictures into the cache."""
    if len(rows := np.arange(share, len(dataset), shares)):
        embed(dataset.only(rows), backbone, lambda place: inputs(int(rows[place])))


def embed_rows(
    backbone: Embedder, inputs: Inputs, rows: Sequence[int]
) -> Iterator[tuple[Sequence[int], Tensor]]:
    """Batches of (rows, features), with no cache. The next batch is decoded while this one runs."""
    if not rows:
        return
    device, way_out = (
        chosen_device(),
        f"Embed with a smaller backbone than {backbone.title}, or at fewer @pixels.",
    )
    with enough_memory(way_out):
        network = backbone.network().to(device)
    count = max(1, min(BATCH, _VALUES_PER_BATCH // inputs(rows[0])[0].numel()))
    batches = [rows[start : start + count] for start in range(0, len(rows), count)]
    title = f"Embedding with {backbone.title}"
    decoders = 1 if device.type == "cpu" else min(8, torch.get_num_threads())
    with ThreadPoolExecutor(decoders) as pool, progress(title, len(rows), "image") as advance:
        upcoming = pool.map(inputs, batches[0])
        for batch, following in zip(batches, [*batches[1:], []], strict=True):
            pictures = list(upcoming)
            upcoming = pool.map(inputs, following)
            # A user's transform may keep each picture's shape.
            alike = (torch.cat(list(group)) for _, group in groupby(pictures, lambda views: views.shape[1:]))
            with torch.no_grad(), enough_memory(way_out):
                by_view = torch.cat(
                    [network(p.to(device)).cpu() for each in alike for p in each.split(count)]
                )
            features = torch.stack([own.mean(0) for own in by_view.split(list(map(len, pictures)))])
            if not features.isfinite().all():
                raise FslvizError(f"{backbone.title} gives features that are not finite. Check its weights.")
            yield batch, features
            advance(len(batch))
