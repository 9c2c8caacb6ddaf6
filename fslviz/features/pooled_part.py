"""The provider for one pooling of a backbone. Feature spaces treat it as they treat any other features."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fslviz.features.embedding import cache_of, vectors_in_parts
from fslviz.features.memo import Memo, alone
from fslviz.features.normalising import centre_of
from fslviz.features.pooled import Pooled
from fslviz.features.poolings import patch_poolings
from fslviz.features.poolings.pooling import Comparison
from fslviz.features.provider import Provider
from fslviz.features.spaces import space_named
from fslviz.storage import digest, key_of

_REFERENCES, _COMPARED_AT_ONCE = 64, 64  # pictures


class PooledPart:
    """The feature provider for one patch pooling. Adapters and knowledge belong to the global vector, not to it."""

    has_adapter = False

    def __init__(self, whole: Provider, pooled: Pooled, name: str) -> None:
        self._whole, self._pooled, self._memo = whole, pooled, Memo()
        self.name, self._pooling = name, patch_poolings()[name]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)

    def given(self) -> Tensor:
        return self._memo.once("given", lambda: alone(self._vectors))

    def centre(self) -> Tensor:
        """Return the raw space's origin: the mean of the train classes' images, or else of all.

        Unlabelled data gets 0.
        """
        dataset = self._whole.dataset
        if not dataset.labelled:
            return torch.zeros(())
        rows = dataset.rows_in("train") if dataset.trainable else slice(None)
        return self._memo.once("centre", lambda: centre_of(self.given()[rows]))

    def features(self, space: str) -> Tensor:
        transform: Any = space_named(space).transform
        return self._memo.once(("features", space), lambda: transform(self))

    @property
    def compares(self) -> bool:
        return self._pooling.compare_with is not None

    def reference_summaries(self) -> Tensor:
        return self._stacked_summaries([self._whole.dataset.picture_keys[row] for row in self._references])

    def of_new_pictures(self, summaries: Tensor, row: int | None = None) -> Tensor:
        """Turn the summaries of new pictures into untransformed features.

        With `row`, the pictures are versions of that one, and are not compared with references from its group.
        """
        if not self._pooling.compare_with:
            return summaries.float()
        groups = self._whole.dataset.group_of
        excluded = torch.from_numpy(groups[self._references] == (-1 if row is None else groups[row]))
        return self._comparison(summaries.float(), excluded.expand(len(summaries), -1))

    def _vectors(self) -> Tensor:
        """Compute every picture's vector.

        A pooling that compares pictures caches its results for this exact data set.
        """
        dataset, key = self._whole.dataset, self._pooled.keys[self.name]
        digests = dataset.picture_keys
        if not self._pooling.compare_with:
            return self._stacked_summaries(digests)
        cache = cache_of(key_of(key, digests, digest(dataset.group_of.tobytes())))
        if len(known := cache.read(digests)) < len(set(digests)):
            groups, theirs = (
                dict(zip(digests, dataset.group_of, strict=True)),
                dataset.group_of[self._references],
            )
            for names, summaries in self._summaries(digests):
                excluded = torch.from_numpy(np.array([groups[each] for each in names])[:, None] == theirs)
                parts = (each.split(_COMPARED_AT_ONCE) for each in (summaries, excluded))
                vectors = [self._comparison(some.float(), flags) for some, flags in zip(*parts, strict=True)]
                known.update(zip(names, torch.cat(vectors), strict=True))
            cache.write(known)
        return torch.stack([known[each] for each in digests])

    def _summaries(self, digests: list[str]) -> Any:
        dataset = self._whole.dataset
        return vectors_in_parts(
            dataset, self._pooled, self._pooled.inputs(dataset), self._pooled.keys[self.name], digests
        )

    def _stacked_summaries(self, digests: list[str]) -> Tensor:
        known = {
            each: summary for part in self._summaries(digests) for each, summary in zip(*part, strict=True)
        }
        return torch.stack([known[each] for each in digests]).float()

    @cached_property
    def _references(self) -> np.ndarray:
        """The rows of the reference pictures, chosen by digest so that neither labels nor file order affect them."""
        digests = pd.Series(self._whole.dataset.digests).drop_duplicates()
        return digests.sort_values().index[:_REFERENCES].to_numpy()

    @cached_property
    def _comparison(self) -> Comparison:
        assert self._pooling.compare_with
        return self._pooling.compare_with(self.reference_summaries())
