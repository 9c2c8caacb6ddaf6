"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable


class FslvizError(ValueError):
    """A request or an input that cannot be served. The message is one line, fit to show as it is."""


def require_choice(kind: str, value: str, choices: Iterable[str]) -> None:
    """Raise unless `value` is among `choices`, and list them."""
    known = list(choices)
    if value not in known:
        listed = ", ".join(known[:20]) + (f" and {len(known) - 20:,} more" if len(known) > 20 else "")
        raise FslvizError(f"There is no {kind} {value!r}. Choose from: {listed}.")


def require_range(name: str, value: float, low: float, high: float) -> None:
    """Raise unless `low <= value <= high`. NaN is out of every range."""
    if not low <= value <= high:
        raise FslvizError(f"{name} must be between {low:,} and {high:,}, not {value}.")
