"""Cache what was found out about a data set's files or names."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fslviz.storage import cache_dir, caching, digest, key_of, replacing

_VERSION = 4  # Raise this when the way of making the findings changes.


@contextmanager
def cached_rows(kind: str, location: str | None) -> Iterator[dict[str, list[Any]]]:
    """Yield a cached dict, and store it again if the block changes it, even if the block then fails.

    Nothing is cached without a `location`, as for uploads.
    """
    rows: dict[str, list[Any]] = {}
    if location is None:
        yield rows
        return
    path = cache_dir() / kind / f"{key_of(location, _VERSION)}.json"
    with suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == digest(content).encode():  # A damaged file is made again.
            rows = json.loads(content)
    before = dict(rows)
    try:
        yield rows
    finally:
        if rows != before:
            content = json.dumps(rows).encode()
            with caching(), replacing(path) as scratch:
                scratch.write_bytes(digest(content).encode() + b"\n" + content)
