"""Slow work that visitors share. A job lasts while somebody wants it, and is cancelled when the last one leaves."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from cachetools import LRUCache

from fslviz.progress import Pace, listening, time_left


class BackgroundJob:
    def __init__(self, key: Hashable, lane: str, megabytes: float) -> None:
        self.key, self.lane, self.megabytes = key, lane, megabytes
        self.owners: set[Hashable] = set()
        self.title, self.done, self.total = "", 0, 0  # of the stage that it is in
        self.time_left, self._pace = "", Pace()
        self.future: Future[Any]
        self._cancelled = False

    @property
    def succeeded(self) -> bool:
        return self.future.done() and not self.future.cancelled() and self.future.exception() is None

    @property
    def share_done(self) -> float:
        return min(1, self.done / max(1, self.total))

    @property
    def doing(self) -> str:
        """Its present stage in words, or nothing between two stages."""
        return f"{self.title}{self.time_left}." if self.done < self.total else ""

    def cancel(self) -> None:
        """One that has begun ends after its present step, as a thread cannot be stopped from outside."""
        self._cancelled = True
        self.future.cancel()

    def run(self, compute: Callable[[], Any]) -> Any:
        with listening(self._stepped):
            return compute()

    def _stepped(self, title: str, done: int, total: int) -> None:
        self.title, self.done, self.total = title, done, total
        self.time_left = time_left(self._pace.seconds_left(title, done, total))
        if self._cancelled and done < total:
            raise CancelledError


class Jobs:
    """A lane does one job at a time, so that a slow kind of job does not hold up another.

    Results that nobody holds any more are kept for each lane, up to so many megabytes.
    """

    def __init__(self, megabytes: float) -> None:
        self._lanes: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
        self._owned: dict[Hashable, BackgroundJob] = {}
        self._kept: dict[str, LRUCache[Hashable, BackgroundJob]] = defaultdict(
            lambda: LRUCache(megabytes, lambda job: min(job.megabytes, megabytes))
        )
        self._lock = threading.RLock()

    def find(self, lane: str, key: Hashable) -> BackgroundJob | None:
        with self._lock:
            return self._owned.get(key) or self._kept[lane].get(key)

    def ask(
        self, owner: Hashable, lane: str, key: Hashable, compute: Callable[[], Any], megabytes: float
    ) -> BackgroundJob:
        """The job of that key, which begins if there is none."""
        with self._lock:
            job = self._owned.get(key) or self._kept[lane].pop(key, None)
            if job is None:
                job = BackgroundJob(key, lane, megabytes)
                job.future = self._lanes[lane].submit(job.run, compute)
            job.owners.add(owner)
            self._owned[key] = job
        return job

    def release(self, leaves: Callable[[Hashable, BackgroundJob], bool], keep: bool = True) -> None:
        """End each ownership for which `leaves(owner, job)` holds."""
        with self._lock:
            for job in list(self._owned.values()):
                job.owners = {owner for owner in job.owners if not leaves(owner, job)}
                if not job.owners:
                    del self._owned[job.key]
                    if job.succeeded and keep:
                        self._kept[job.lane][job.key] = job
                    else:
                        job.cancel()


JOBS = Jobs(megabytes=80)
