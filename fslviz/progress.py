"""Progress of long jobs: on standard error, unless the caller listens in its own way."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

Listener = Callable[[str, int, int], object]
"""A progress callback, which is called with (what is being done, units done, units in all)."""

_listener: ContextVar[tuple[tuple[Listener, ...], bool]] = ContextVar(
    "progress_listeners", default=((), True)
)


@contextmanager
def listening(listener: Listener, also: bool = False) -> Iterator[None]:
    """Send the progress of everything run inside the block to `listener`, and with `also` where it went before."""
    earlier, shown = _listener.get() if also else ((), False)
    token = _listener.set(((*earlier, listener), shown))
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress(title: str, total: int, unit: str = "step") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the job by a number of units."""
    listeners, shown = _listener.get()
    done = 0
    # tqdm reads TQDM_DISABLE only if it is told nothing.
    looks = {"delay": 1, "mininterval": 0.5, "leave": False} if shown else {"disable": True}
    with tqdm(desc=title, total=total, unit=unit, **looks) as bar:

        def advance(units: int) -> None:
            nonlocal done
            done += units
            bar.update(units)
            for listener in listeners:
                listener(title, done, total)

        advance(0)
        yield advance


def relay(title: str, done: int, total: int) -> None:
    """Tell this thread's listeners the progress of another thread, which it waits for."""
    for listener in _listener.get()[0]:
        listener(title, done, total)


def printable(line: str) -> str:
    """Escape unprintable characters, so that a file's name cannot send control codes to the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def tell(*lines: str) -> None:
    """Print remarks on standard error, above any progress bar."""
    for line in lines:
        tqdm.write(printable(line), file=sys.stderr)


def command_line(arguments: list[str]) -> str:
    """Join arguments into a command line that is quoted for this system's shell."""
    return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172_800 else f"{seconds / 86_400:,.0f} days"


def time_left(seconds: float | None) -> str:
    """Return a phrase such as ", about 3 min left" to follow a count, or "" if there is no estimate."""
    return f", about {duration(max(seconds, 1))} left" if seconds else ""


class Pace:
    """Estimates the time that is left of a stage, from the counts that a listener gets."""

    def __init__(self) -> None:
        self._stage, self._began, self._done_before = ("", 0), 0.0, 0

    def seconds_left(self, title: str, done: int, total: int) -> float | None:
        """Estimate the seconds that are left of a stage, or return None at its start."""
        if (title, total) != self._stage or done <= self._done_before:
            self._stage, self._began, self._done_before = (title, total), time.monotonic(), done
            return None
        return (time.monotonic() - self._began) * (total - done) / (done - self._done_before)
