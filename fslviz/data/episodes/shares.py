"""How an episode's queries are shared among its classes."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fslviz.errors import FslvizError, require_range

NATURAL = "natural"
_NAMED_SHARE = re.compile(r"\s*(.+?)\s*=\s*(\d*\.?\d+(?:e-?\d+)?)\s*(%?)\s*(?:,|$)", re.DOTALL)


def checked_imbalance(given: Any) -> float | str | None:
    """Return None, the α of a Dirichlet distribution, `natural`, or shares by name as in `defective=0.05`."""
    if isinstance(given, Mapping):
        given = ",".join(f"{label}={share}" for label, share in given.items())
    if isinstance(given, str):
        if given.strip().lower() == NATURAL:
            return NATURAL
        if "=" in given:
            return ",".join(f"{label}={share:.12g}" for label, share in named_shares(given).items())
        try:
            given = float(given)
        except ValueError:
            raise _unclear(given) from None
    if given is not None:
        require_range("imbalance", given, 0.01, 10_000)
    return given


def named_shares(text: str) -> dict[str, float]:
    entries = list(_NAMED_SHARE.finditer(text))
    shares = {each[1]: float(each[2]) / (100 if each[3] else 1) for each in entries}
    if "".join(each[0] for each in entries) != text or len(shares) < len(entries):
        raise _unclear(text)
    if min(shares.values()) <= 0 or max(shares.values()) >= 1 or sum(shares.values()) > 1 + 1e-9:
        raise FslvizError(
            f"Each share must be between 0 and 1, and all must add up to at most 1, not {text!r}."
        )
    return shares


def imbalance_in_words(imbalance: float | str | None) -> str:
    """Describe the imbalance as a phrase that follows "15 queries a class"."""
    if imbalance is None:
        return ""
    if isinstance(imbalance, Real):
        return f" on average, Dirichlet({imbalance:g})"
    if imbalance == NATURAL:
        return " on average, in the data's own class shares"
    shares = (f"{100 * share:g}% {label}" for label, share in named_shares(str(imbalance)).items())
    return f" on average, with {' and '.join(shares)}"


def completed(shares: np.ndarray) -> np.ndarray:
    """Fill in the NaN shares by dividing equally what the other classes leave, and normalise the sum to one."""
    unnamed = np.isnan(shares)
    shares = np.where(unnamed, max(0, 1 - np.nansum(shares)) / max(1, unnamed.sum()), shares)
    return shares / shares.sum()


def rounded_at_random(shares: np.ndarray, total: int, rng: np.random.Generator) -> np.ndarray:
    """Round the shares at random to counts that add up to `total`. The counts are unbiased, even for a rare class."""
    edges = np.floor(np.cumsum(shares[:-1]) * total + rng.random()).astype(int)
    return np.diff(np.minimum(edges, total), prepend=0, append=total)


def apportioned(shares: np.ndarray, total: int, available: np.ndarray | None = None) -> np.ndarray:
    """Divide `total` queries by the Sainte-Laguë method, giving no class more than it has `available`."""
    seats = np.arange(total)
    claims = shares[:, None] / (seats + 0.5)  # (ways, total)
    if available is not None:
        claims = np.where(seats < available[:, None], claims, -1)
    return np.bincount(np.argsort(-claims, axis=None, kind="stable")[:total] // total, minlength=len(shares))


def _unclear(text: str) -> FslvizError:
    return FslvizError(
        f"imbalance is a Dirichlet α such as 2, or {NATURAL}, or shares such as defective=0.05, and not {text!r}."
    )
