"""Thread-safe memoisation, and a lock that lets one long computation run at a time."""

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
        """Return a copy without the results whose key is one of `topics`, or is a tuple that starts with one."""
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
    """Run `compute` under a global lock, so that the app's visitors do not all hold a network in memory at once."""
    if not _long_work.acquire(blocking=False):
        with progress("Waiting for other data to be prepared", 1) as advance:
            while not _long_work.acquire(timeout=0.5):
                advance(0)
    try:
        return compute()
    finally:
        _long_work.release()
