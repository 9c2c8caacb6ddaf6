"""Where networks and batches of episodes run, and what to say when memory runs out there."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from fslviz.errors import FslvizError
from fslviz.progress import tell

VARIABLE = "FSLVIZ_DEVICE"  # so that the processes which fslviz starts inherit the choice
NAMES = r"auto|cpu|mps|cuda(:\d+)?"


def use_device(name: str | torch.device = "auto") -> torch.device:
    """Choose where this process embeds, trains and evaluates, as `--device` does.

    Args:
        name: `cpu`, `cuda`, `cuda:N` or `mps`. `auto` takes a GPU if one works, and else the CPU.

    Returns:
        The device that will be used.

    Example:
        >>> fslviz.use_device("cpu")
        device(type='cpu')
        >>> _ = fslviz.use_device("auto")
    """
    device = _resolved(str(name))
    os.environ[VARIABLE] = str(name)
    return device


def chosen_device() -> torch.device:
    return _resolved(os.environ.get(VARIABLE) or "auto")


def present_gpus() -> list[str]:
    """Those that torch sees, whether or not they work."""
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [f"cuda:{number}" for number in range(cards)] + (
        ["mps"] if torch.backends.mps.is_available() else []
    )


@cache
def _resolved(given: str) -> torch.device:
    name, present = given.strip().lower(), present_gpus()
    if not re.fullmatch(NAMES, name):
        raise FslvizError(f"The device must be auto, cpu, cuda, cuda:N or mps, not {given!r}.")
    if name == "cpu" or (name == "auto" and not present):
        return torch.device("cpu")
    offered = [each for each in present if name in ("auto", each, each.partition(":")[0])]
    if not offered:
        raise FslvizError(f"torch finds no {name} here. It has: {', '.join(['cpu', *present])}.")
    device = torch.device(offered[int(os.environ.get("LOCAL_RANK", 0)) % len(offered)])
    if fault := _fault_of(device):
        if name != "auto":
            raise FslvizError(f"This build of torch cannot use {device}: {fault}")
        tell(f"Using the CPU, because this build of torch cannot use {device}: {fault}")
        return torch.device("cpu")
    return device


def _fault_of(device: torch.device) -> str | None:
    """torch lists a card even if it has no kernels for it, so only running one tells."""
    try:
        (torch.ones(2, 2, device=device) @ torch.ones(2, device=device)).sum().item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None


def half_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that is faster than float32 there. Without the instructions it is many times slower."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # torch answers for the current card, which is otherwise the first.
            return (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
    if device.type == "mps":
        return torch.float16
    if hasattr(torch.cpu, "get_capabilities"):
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
    # Older versions of torch have only a private test. Without either, float32 is always right.
    return torch.bfloat16 if getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)() else None


def memory_format(device: torch.device) -> torch.memory_format:
    """On MPS, batch norm's backward pass is wrong for channels-last input (pytorch issues 175189 and 181411)."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def is_out_of_memory(error: BaseException) -> bool:
    """On MPS and on the CPU, torch raises a plain RuntimeError."""
    said = re.search("out of memory|can't allocate memory|not enough memory", str(error))
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and bool(said)
    )


@contextmanager
def enough_memory(way_out: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        on_gpu = re.search("CUDA|MPS", str(error))
        advice = f"{way_out} Or use --device cpu." if on_gpu else way_out
        raise FslvizError(f"{'The GPU' if on_gpu else 'This machine'} ran out of memory. {advice}") from error
