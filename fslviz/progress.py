"""Progress of long jobs: on standard error, unless the caller listens in its own way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

Listener = Callable[[str, int, int], None]
"""Called with (what is being done, units done, units in all)."""

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of everything run inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress(title: str, total: int, unit: str = "step") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the job by a number of units."""
    listener = _listener.get()
    if listener is None:
        with tqdm(desc=title, total=total, unit=unit, delay=1, mininterval=0.5, leave=False) as bar:
            yield bar.update
        return
    done = 0

    def advance(units: int) -> None:
        nonlocal done
        done += units
        listener(title, done, total)

    advance(0)
    yield advance
