"""Threads take turns: clicks in the order that they came, and background work when no click is waiting.

Run at once, their thousands of small tensor operations would each wait for the GIL, and all would finish
several times later than the last of a queue does.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fslviz.progress import listening

_LONGEST_TURN = 0.8  # seconds, after which a thread goes on beside the next one

_changed = threading.Condition()
_waiting: set[tuple[bool, float, int]] = set()
_holder: tuple[int | None, float] = None, 0.0  # a thread, and when its turn ends
_mine = threading.local()


@contextmanager
def in_turn(background: bool = False) -> Iterator[None]:
    _mine.ticket = background, time.monotonic(), threading.get_ident()
    _take()
    try:
        yield
    finally:
        give_way()


@contextmanager
def without_turn() -> Iterator[None]:
    """Around a wait inside a turn. The thread keeps its place."""
    give_way()
    try:
        yield
    finally:
        _take()


@contextmanager
def in_background() -> Iterator[None]:
    """After each of its steps, the work goes to the back of the queue."""

    def requeue(title: str, done: int, total: int) -> None:
        with without_turn():
            _mine.ticket = True, time.monotonic(), threading.get_ident()

    with in_turn(background=True), listening(requeue, also=True):
        yield


def _take() -> None:
    global _holder
    with _changed:
        _waiting.add(_mine.ticket)
        while (left := _holder[1] - time.monotonic()) > 0 or min(_waiting) != _mine.ticket:
            _changed.wait(left if left > 0 else None)
        _waiting.remove(_mine.ticket)
        _holder = threading.get_ident(), time.monotonic() + _LONGEST_TURN
        _changed.notify_all()


def give_way() -> None:
    """End this thread's turn, if it has one."""
    global _holder
    with _changed:
        if _holder[0] == threading.get_ident():
            _holder = None, 0.0
            _changed.notify_all()
