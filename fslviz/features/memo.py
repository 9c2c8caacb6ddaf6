"""Results that are computed once, though several threads ask for them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from fslviz.progress import progress

T = TypeVar("T")
_long_work = threading.RLock()


class Memo:
    def __init__(self) -> None:
        self._done: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._done

    def without(self, *topics: str) -> "Memo":
        """A copy, less the results whose key is one of these, or starts with one."""
        kept = Memo()
        kept._done = {
            key: each
            for key, each in self._done.copy().items()
            if (key[0] if isinstance(key, tuple) else key) not in topics
        }
        return kept

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._done:
            with self._lock:
                if key not in self._done:
                    self._done[key] = compute()
        return self._done[key]


def alone(compute: Callable[[], T]) -> T:
    """Run one embedding or fit at a time, or each visitor of a class would hold a network in memory at once."""
    if not _long_work.acquire(blocking=False):
        with progress("Waiting for other data to be prepared", 1) as advance:
            while not _long_work.acquire(timeout=0.5):
                advance(0)
    try:
        return compute()
    finally:
        _long_work.release()
