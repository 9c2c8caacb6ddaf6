"""Finding a network's tensors in a file of weights, whatever wrapped it when it was saved."""

from collections import Counter
from collections.abc import Collection, Iterable

from torch import Tensor

from fslviz.errors import FslvizError


def prefix_counts(names: Iterable[str], expected: Collection[str]) -> Counter[str]:
    """Count, for each prefix such as "backbone." or "", how many of the `expected` names occur under it."""
    return Counter(
        name[:start]
        for name in names
        for start in (0, *(place + 1 for place, letter in enumerate(name) if letter == "."))
        if name[start:] in expected
    )


def network_prefix(names: Iterable[str], expected: Collection[str], owner: str) -> str:
    """Return the prefix with the most `expected` names.

    Two whole networks, such as teacher and student, are refused.
    """
    counts = prefix_counts(names, expected)
    most = max(counts.values(), default=0)
    best = sorted(prefix for prefix, count in counts.items() if count == most)
    if len(best) > 1 and best[0] and 2 * most > len(expected):
        raise FslvizError(f"{owner} holds networks under both {best[0]!r} and {best[1]!r}. Save one of them.")
    return best[0] if best else ""


def without_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors whose names have the prefix, with the prefix removed."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def require_finite(tensors: dict[str, Tensor], owner: str) -> None:
    for name in (name for name, tensor in tensors.items() if not tensor.isfinite().all()):
        raise FslvizError(f"In {owner}, {name} holds values that are not finite.")
