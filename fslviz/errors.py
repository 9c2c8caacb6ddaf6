"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from numbers import Integral, Real
from types import UnionType


class FslvizError(ValueError):
    """A request or an input that cannot be served.

    The message is one line that names the cause and what would work.
    """


def kind_of(value: object) -> str:
    """What was handed in, in a few words for a message."""
    shape = getattr(value, "shape", None)
    if isinstance(value, type):
        return f"the class {value.__name__}"
    name = "None" if value is None else type(value).__name__
    return f"a {name} of the shape {tuple(shape)}" if isinstance(shape, tuple) else name


def require_kind(given: object, kind: type | UnionType, wanted: str) -> None:
    """`wanted` says what would work, in words that follow "This takes"."""
    if not isinstance(given, kind):
        raise FslvizError(f"This takes {wanted}, not {kind_of(given)}.")


def require_choice(kind: str, value: str, choices: Iterable[str]) -> None:
    """Raise unless `value` is among `choices`, and list them."""
    known = list(choices)
    if value not in known:
        listed = ", ".join(known[:20]) + (f" and {len(known) - 20:,} more" if len(known) > 20 else "")
        raise FslvizError(f"There is no {kind} {value!r}. Choose from: {listed}.")


def require_range(name: str, value: float, low: float, high: float) -> None:
    """Raise unless `low <= value <= high`. NaN is out of every range."""
    if not isinstance(value, Real):
        raise FslvizError(f"{name} must be a number, not {kind_of(value)}.")
    if not low <= value <= high:
        raise FslvizError(f"{name} must be between {low:,} and {high:,}, not {value}.")


def require_count(name: str, value: int, low: int, high: int) -> None:
    """`require_range` for a whole number."""
    require_range(name, value, low, high)
    if not isinstance(value, Integral):
        raise FslvizError(f"{name} must be a whole number, not {value}.")
