"""Add a picture from outside the data set to an episode. Nothing of that picture is stored or shared."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from cachetools import LRUCache, cached
from PIL import Image
from torch import Tensor, nn

from fslviz.data import framing
from fslviz.data.dataset import THUMBNAIL_PIXELS, Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.images import data_uri
from fslviz.data.names import OWN_DOMAIN
from fslviz.devices import chosen_device
from fslviz.errors import FslvizError, require_range
from fslviz.features.embedding import outputs_of
from fslviz.features.memo import Memo
from fslviz.features.pooled import Pooled
from fslviz.features.pooled_part import PooledPart
from fslviz.features.provider import Placing, Provider
from fslviz.features.sources import Source
from fslviz.features.spaces import space_named
from fslviz.storage import digest
from fslviz.workspace.workspace import Workspace

NAME = "your picture"
# Images kept of each class, so that the λ view's map is oriented as it is without the picture.
_OF_A_CLASS = 500


@cached(LRUCache(6), lambda source: (source.key, chosen_device()), condition=threading.Condition())
def network_of(source: Source | Pooled) -> nn.Module:
    """Load a source's network and keep it in memory, because loading takes far longer than embedding one picture."""
    return source.network()


@cached(LRUCache(64), condition=threading.Condition())
def _transform(provider: Provider, space: str) -> Placing:
    return space_named(space).for_new_pictures(provider)


def prepare_for_pictures(workspace: Workspace) -> None:
    """Download and load the networks that `joined` needs. Raise an error if the data cannot take a new picture."""
    if not workspace.dataset.picture or workspace.dataset.features:
        raise FslvizError(
            f"{workspace.dataset.name} holds features, so no network here can take a new picture."
        )
    for embedder in workspace.embedders:
        network_of(embedder)
    for provider in workspace.in_use:
        network_of(provider.source)
        _transform(provider, workspace.space)


@dataclass(frozen=True, eq=False)
class _Pictures:
    """A picture loader for some rows of a data set, followed by the new picture."""

    dataset: Dataset
    rows: np.ndarray
    new: Image.Image

    def __call__(self, row: int, size: int) -> Image.Image:
        assert self.dataset.picture
        return self.dataset.picture(int(self.rows[row]), size) if row < len(self.rows) else self.new

    def thumbnail(self, row: int) -> str | None:
        if row < len(self.rows):
            return self.dataset.thumbnail(self.rows[row])
        return data_uri(framing.thumbnail(self.new, THUMBNAIL_PIXELS))


class _Joined:
    """A feature provider for some rows plus the new picture. It delegates all else to the whole data set's provider."""

    embedded = True  # so that the new picture never reaches the cache

    def __init__(
        self, whole: Provider, dataset: Dataset, rows: np.ndarray, outputs: Memo | None = None
    ) -> None:
        self.whole, self.dataset, self.rows, self._memo = whole, dataset, torch.from_numpy(rows), Memo()
        self._outputs = outputs or Memo()  # the network's outputs, which a backbone's poolings share

    def __getattr__(self, name: str) -> Any:
        return getattr(self.whole, name)

    @property
    def key(self) -> str:
        return self.whole.key + self.dataset.fingerprint

    def pooling(self, name: str) -> Any:
        if (part := self.whole.pooling(name)) is self.whole:
            return self
        return self._memo.once(
            ("pooling", name), lambda: _Joined(part, self.dataset, self.rows.numpy(), self._outputs)
        )

    @cached_property
    def _new(self) -> Tensor:
        whole = self.whole
        if not isinstance(whole, PooledPart):
            return self._through(whole.source)[0]
        summaries = dict(zip(whole.pooled.keys, self._through(whole.pooled), strict=True))
        return whole.of_new_pictures(summaries[whole.name])

    def _through(self, embedder: Source | Pooled) -> list[Tensor]:
        def outputs() -> list[Tensor]:
            device, squares = chosen_device(), embedder.inputs(self.dataset)(len(self.rows))
            return outputs_of(embedder, network_of(embedder).to(device), [squares], len(squares), device)

        return self._outputs.once(embedder.key, outputs)

    def given(self) -> Tensor:
        return self.features("given")

    def features(self, space: str) -> Tensor:
        whole = self.whole
        return self._memo.once(
            space,
            lambda: torch.cat([whole.features(space)[self.rows], _transform(whole, space)(self._new, None)]),
        )


def in_space(provider: Provider, space: str, summaries: Tensor, row: int | None) -> tuple[Tensor, Tensor]:
    """Turn pooled network outputs into features, and return them both untransformed and transformed into `space`.

    `summaries` holds the outputs for versions of the picture at `row`, or for a new picture if `row` is None.
    """
    if isinstance(provider, _Joined):
        is_new = row is None or row == len(provider.rows)
        return in_space(provider.whole, space, summaries, None if is_new else int(provider.rows[row]))
    untouched = provider.of_new_pictures(summaries, row) if isinstance(provider, PooledPart) else summaries
    return untouched, _transform(provider, space)(untouched, row)


def joined(
    workspace: Workspace, episode: Episode, picture: Image.Image, way: int, as_support: bool
) -> tuple[Workspace, Episode]:
    """Return a workspace and an episode that include a new picture of the episode's class `way`.

    The picture becomes the last query or, with `as_support`, replaces the first support picture of that class.
    """
    require_range("The picture's class", way, 0, len(episode.classes) - 1)
    prepare_for_pictures(workspace)
    whole = workspace.dataset
    pools = (whole.pool(each)[:_OF_A_CLASS] for each in episode.classes)
    rows = np.unique(np.concatenate([episode.rows, episode.outsiders, *pools]))
    label = whole.labels[episode.classes[way]]
    images = whole.images[["name", "label", "digest"]].assign(domain=whole.domain_names).iloc[rows]
    new = {"name": NAME, "label": label, "digest": digest(picture.tobytes()), "domain": OWN_DOMAIN}
    dataset = Dataset(
        whole.name,
        pd.concat([images, pd.DataFrame([new])], ignore_index=True),
        whole.classes,
        _Pictures(whole, rows, picture),
        whole.side,
    )
    support, query, outsiders = (
        np.searchsorted(rows, each) for each in (episode.support, episode.query, episode.outsiders)
    )
    labels = episode.query_labels
    if as_support:
        support[np.argmax(episode.support_labels == way)] = len(rows)
    else:
        query, labels = np.append(query, len(rows)), np.append(labels, way)
    providers = workspace.providers.through(
        dataset, lambda each: cast(Provider, _Joined(each, dataset, rows))
    )
    return replace(
        workspace, dataset=dataset, providers=providers, chosen_pooling=workspace.pooling
    ), replace(
        episode,
        support=support,
        query=query,
        query_labels=labels,
        outsiders=outsiders,
        edited=True,
        dataset=dataset,
    )
