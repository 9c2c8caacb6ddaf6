"""A disk cache of feature vectors, keyed by the digest of what they describe, so that nothing is computed twice."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from fslviz.errors import FslvizError
from fslviz.storage import caching
from fslviz.tensor_files import load_tensors, save_tensors


class VectorCache:
    """A folder of cached vectors in shards. A shard is never changed, so processes can share the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, digests: Sequence[str]) -> dict[str, Tensor]:
        """Return the cached vectors for those of `digests` that have one."""
        return {key: vector for part in self.in_parts(digests) for key, vector in zip(*part, strict=True)}

    def in_parts(self, digests: Iterable[str]) -> Iterator[tuple[list[str], Tensor]]:
        """Yield the cached vectors for `digests` one shard at a time, as a list of digests and their vectors."""
        wanted = set(digests)
        for shard in sorted(self.folder.glob("*.safetensors")):
            try:
                if wanted.isdisjoint(load_tensors(shard, only=[])[1].get("digests", ())):
                    continue
                tensors, about = load_tensors(shard)
            except (FslvizError, OSError):
                continue  # A damaged shard costs only the time to compute its vectors again.
            places = {key: place for place, key in enumerate(about["digests"]) if key in wanted}
            wanted -= places.keys()
            yield list(places), tensors["vectors"][list(places.values())]

    def missing(self, digests: Iterable[str]) -> set[str]:
        """Return the digests that are not in the cache, without reading any vector."""
        missing = set(digests)
        for shard in self.folder.glob("*.safetensors"):
            with suppress(FslvizError, OSError):
                missing.difference_update(load_tensors(shard, only=[])[1].get("digests", ()))
        return missing

    def write(self, vectors: dict[str, Tensor]) -> None:
        if vectors:
            shard = self.folder / f"{uuid.uuid4().hex}.safetensors"
            with caching():
                save_tensors(shard, {"vectors": torch.stack(list(vectors.values()))}, digests=list(vectors))
