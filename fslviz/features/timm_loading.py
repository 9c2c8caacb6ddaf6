"""Load a timm model, and check that the file supplies every tensor. timm alone leaves missing ones random."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_module_registration_hook

from fslviz.errors import FslvizError
from fslviz.features.tensor_names import network_prefix, require_finite, without_prefix


@dataclass
class _Loading:
    """The missing and unexpected keys from torch's `load_state_dict`, after timm's own renaming and resizing."""

    model: nn.Module | None = None
    missing: list[str] = field(default_factory=list)
    unexpected: list[str] = field(default_factory=list)


def load_whole(weights: Path, owner: str, **options: Any) -> tuple[nn.Module, str]:
    """Load the timm model of the `config.json` beside `weights`, without its classifier.

    Return the model, and the prefix that its tensors had in the file.
    """
    from timm.models import load_state_dict

    tensors, prefix = load_state_dict(str(weights)), ""
    model, loading = _load(weights.parent, tensors, options)
    if loading.missing and (prefix := network_prefix(tensors, model.state_dict().keys(), owner)):
        model, loading = _load(weights.parent, without_prefix(prefix, tensors), options)
    state, architecture = model.state_dict(), model.pretrained_cfg["architecture"]  # type: ignore[index]
    if loading.missing:
        raise FslvizError(
            f"{owner} lacks {len(loading.missing):,} of the {len(state):,} tensors of {architecture}, "
            f"such as {loading.missing[0]!r}."
        )
    # Heads are of no use here. But further blocks inside the body belong to a deeper architecture.
    classifier = model.pretrained_cfg.get("classifier") or ()  # type: ignore[operator, union-attr]
    heads = [classifier] if isinstance(classifier, str) else classifier
    body = {name.partition(".")[0] for name in state} - {name.partition(".")[0] for name in heads}
    for name in (name for name in loading.unexpected if name.partition(".")[0] in body):
        raise FslvizError(f"{owner} has tensors that {architecture} has no place for, such as {name!r}.")
    require_finite(state, owner)
    return model, prefix


def _load(folder: Path, tensors: dict[str, Tensor], options: dict[str, Any]) -> tuple[nn.Module, _Loading]:
    import timm

    if not tensors:
        raise ValueError("the file has no tensors")
    given = {"source": None, "state_dict": dict(tensors)}  # in place of the folder's file
    with _watching() as loading:
        try:
            model = timm.create_model(
                f"local-dir:{folder}", pretrained=True, num_classes=0, pretrained_cfg_overlay=given, **options
            )
        except RuntimeError:  # timm is strict where the file has no classifier to drop.
            if loading.model is None or not loading.missing:
                raise
            return loading.model, loading
    if loading.model is None:
        raise RuntimeError("it loaded no tensors")
    return model, loading


@contextmanager
def _watching() -> Iterator[_Loading]:
    """Record the missing and unexpected keys of a load, which timm hides, by hooking every module that it builds."""
    loading, thread, hooks = _Loading(), threading.current_thread(), {}

    def record(module: nn.Module, keys: Any) -> None:  # The whole model's call comes last.
        loading.model, loading.missing, loading.unexpected = module, keys.missing_keys, keys.unexpected_keys

    def watch(parent: nn.Module, name: str, child: nn.Module) -> None:
        if threading.current_thread() is thread and parent not in hooks:
            hooks[parent] = parent.register_load_state_dict_post_hook(record)

    try:
        with register_module_module_registration_hook(watch):
            yield loading
    finally:
        for hook in hooks.values():
            hook.remove()
