"""Tensors on disk: safetensors, with a format version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from fslviz.errors import FslvizError
from fslviz.storage import FORMAT_VERSION, key_of, replacing


def tensors_digest(tensors: dict[str, Tensor]) -> str:
    """Covers the names, types, shapes and values."""
    content = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        content.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            content.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return content.hexdigest()[:32]


def save_tensors(path: Path, tensors: dict[str, Tensor], **about: Any) -> None:
    """Write a safetensors file whose header carries the format version, `about` as JSON, and a checksum."""
    with replacing(path) as scratch:
        scratch.write_bytes(tensor_bytes(tensors, **about))


def tensor_bytes(tensors: dict[str, Tensor], **about: Any) -> bytes:
    header = json.dumps({"format_version": FORMAT_VERSION, **about}, sort_keys=True)
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    return save(tensors, _metadata(header, tensors))


def load_tensors(path: Path, only: list[str] | None = None) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read what `save_tensors` wrote: the tensors and the header. `only` peeks at some, with no checksum."""
    damaged = FslvizError(f"{path} is damaged, or is not an fslviz file.")
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            about = json.loads(metadata["fslviz"])
            newer = about["format_version"] > FORMAT_VERSION
            names = file.keys() if only is None else only
            # Copies, because Windows cannot replace a file while a tensor is mapped onto it.
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise damaged from error
    if newer:
        raise FslvizError(f"{path} was written by a newer fslviz. Upgrade to open it.")
    # A file from before checksums has one entry. Any second is the checksum, whatever became of its name.
    if only is None and len(metadata) > 1 and metadata != _metadata(metadata["fslviz"], tensors):
        raise damaged
    return tensors, about


def _metadata(header: str, tensors: dict[str, Tensor]) -> dict[str, str]:
    return {"fslviz": header, "checksum": key_of(header, tensors_digest(tensors))}
