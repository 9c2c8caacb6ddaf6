"""Run two long jobs in two threads. For small tensor operations, that is faster than giving each all cores in turn."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

import torch

from fslviz.progress import listening

A = TypeVar("A")
B = TypeVar("B")


def at_once(first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    """Run two jobs at the same time, each on half of the cores, and return both results.

    Only the second job reports its progress. If it fails or is interrupted, the first stops too.
    """
    cores, stop = torch.get_num_threads(), Event()
    if cores < 2:
        return first(), second()

    def give_way(*_: object) -> None:
        if stop.is_set():
            raise InterruptedError

    def beside() -> A:
        torch.set_num_threads(cores // 2)
        with listening(give_way):
            return first()

    try:
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(beside)
            try:
                torch.set_num_threads(cores // 2)
                own = second()
                return other.result(), own
            finally:
                stop.set()
    finally:
        torch.set_num_threads(cores)
