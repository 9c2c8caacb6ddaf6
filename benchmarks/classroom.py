"""A room of visitors, each clicking at random every few seconds, on a server that `fslviz app --host` starts.

python benchmarks/classroom.py [--visitors 30] [--seconds 300]

The server is at 127.0.0.2, which it treats as another machine's view and no other machine can reach. Visitors keep
to episodes of their own, so none gains from another's figures, and every answer is checked against what was asked.
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import fslviz
from common import print_table
from fslviz.app.classroom import LESSONS_READY
from served import fslviz_app, serving
from visitor import Visitor, visiting

ADDRESS = "127.0.0.2"
PAUSE = (2, 6)  # seconds from an answer to the next click
PAGES = ("", "gpn", "gml", "shift", "diagnose", "learn")
SIDEBAR = {  # label: (name in the link, options)
    "Shot": ("shot", ["1", "5"]),
    "Support from": ("support_domain", ["mixed", "clipart", "sketch"]),
    "Query from": ("query_domain", ["mixed", "sketch"]),
    "Feature space": ("space", ["adapted", "raw"]),
}
OWN_CONTROLS = {"gml": "preset", "shift": "projection", "diagnose": "view", "learn": "Lesson"}


@dataclass
class Log:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # by page
    fills: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))  # before the next click?
    errors: list[str] = field(default_factory=list)
    shown: list[tuple[dict[str, str], dict[str, str], list[str]]] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    umaps: int = 0


def attend(url: str, seat: int, until: float, log: Log) -> None:
    rng, asked = random.Random(seat), {"episode": str(10_000 * seat)}
    time.sleep(rng.uniform(0, 10))
    with visiting(url) as visitor:
        visitor.open("")
        visitor.switch_on("More settings")
        click = partial(visitor.open, "", f"episode={asked['episode']}")
        while (start := time.perf_counter()) < until:
            click()
            log.seconds[visitor.page].append(time.perf_counter() - start)
            waited, filled = bool(visitor.waiting), visitor.linger(rng.uniform(*PAUSE))
            log.fills[visitor.page] += [filled] * waited
            note(visitor, asked, log)
            click = next_click(visitor, asked, rng)


def next_click(visitor: Visitor, asked: dict[str, str], rng: random.Random) -> "partial[None]":
    luck, own = rng.random(), OWN_CONTROLS.get(visitor.page)
    if luck < 0.25:
        return partial(visitor.open, rng.choice([page for page in PAGES if page != visitor.page]))
    if own and (luck < 0.5 or visitor.page == "learn"):
        return partial(visitor.choose, own, rng.choice(visitor.options(own)))
    if luck < 0.62:
        label, (name, options) = rng.choice(list(SIDEBAR.items()))
        asked[name] = (option := rng.choice(options)).replace("mixed", "")
        return partial(visitor.choose, label, option)
    asked["episode"] = str(int(asked["episode"]) + 1)
    return partial(visitor.press, "New episode")


def note(visitor: Visitor, asked: dict[str, str], log: Log) -> None:
    log.errors += [each.message for each in visitor.all("exception")] + [a.body for a in visitor.all("alert")]
    if visitor.page in PAGES[:4]:
        log.shown.append(
            (dict(asked), visitor.link, [each["name"] for each in visitor.figures()[0]["images"]])
        )
    unfinished = any("on its way" in each.body.replace("\\", "") for each in visitor.all("markdown"))
    log.umaps += visitor.link.get("projection") == "umap" and not unfinished


def crossings(log: Log) -> int:
    """Answers whose link, or whose pictures, are not those of the episode that the visitor asked for."""
    demo, count = fslviz.open("demo"), 0
    for asked, link, names in log.shown:
        wanted = {"shot": "1", "support_domain": "", "query_domain": "", "space": "adapted"} | asked
        domains: dict[str, Any] = {side: wanted[side] or None for side in ("support_domain", "query_domain")}
        episode = demo.episode(
            int(wanted["episode"]), shot=int(wanted["shot"]), queries=int(link["queries"]), **domains
        )
        count += (
            not wanted.items() <= link.items() or names != demo.dataset.images["name"][episode.rows].tolist()
        )
    return count


def lecture(url: str, visitors: int, seconds: float) -> Log:
    """Once a second, the memory of the server and its workers is noted."""
    log, until = Log(), time.perf_counter() + seconds
    with ThreadPoolExecutor(visitors) as room:
        seats = [room.submit(attend, url, seat, until, log) for seat in range(visitors)]
        while wait(seats, 1).not_done:
            with suppress(psutil.NoSuchProcess):
                log.megabytes.append(sum(p.memory_info().rss for p in psutil.Process().children(True)) / 1e6)
    for seat in seats:
        seat.result()
    return log


def report(log: Log) -> None:
    rows = []
    pages = {f"`/{page}`": (log.seconds[page], log.fills[page]) for page in PAGES if log.seconds[page]}
    pages["All"] = [*chain(*log.seconds.values())], [*chain(*log.fills.values())]
    for title, (seconds, fills) in pages.items():
        waits = [f"{each:.2f} s" for each in np.percentile(seconds, [50, 95])]
        later = f"{len(fills)} ({sum(fills)})"
        rows.append([title, f"{len(seconds):,}", *waits, f"{np.mean(np.array(seconds) <= 2):.1%}", later])
    print_table(
        [
            "Page",
            "Clicks",
            "Median",
            "95th percentile",
            "Within 2 s",
            "Still filling in (done by the next click)",
        ],
        rows,
    )
    fifths = ", ".join(f"{part.max() / 1000:.2f}" for part in np.array_split(np.array(log.megabytes), 5))
    print(f"Most memory in each fifth of the time: {fifths} GB. UMAP maps shown: {log.umaps}.")
    print(
        f"Errors: {len(log.errors)}. Crossed answers: {crossings(log)} of {len(log.shown):,}.",
        *set(log.errors),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # An empty cache for numba, so that UMAP's first use is part of it.
        command, numba = fslviz_app("--host", ADDRESS), str(Path(scratch, "numba"))
        with serving(command, Path(scratch), address=ADDRESS, NUMBA_CACHE_DIR=numba) as address:
            while LESSONS_READY not in Path(scratch, "server.log").read_text(encoding="utf-8"):
                time.sleep(0.5)
            result = lecture(address, options.visitors, options.seconds)
    report(result)
