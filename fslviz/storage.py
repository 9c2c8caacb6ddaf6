"""Where fslviz keeps files, and how it writes them: versioned, atomic, never pickled."""

import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from fslviz.errors import FslvizError

FORMAT_VERSION = 1
_CACHE_VERSION = 2  # Raise it when the same weights and pictures or texts come to give other vectors.
_COMPUTING = ("analysis", "data", "features", "knowledge", "methods", "training", "workspace")
_OPEN_FILES = Path("/proc/self/fd")
_SCRATCH_NAME = re.compile(r"\.fslviz-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{32}\.part")
_ABANDONED_AFTER_SECONDS = 86_400
BUNDLED = Path(__file__).parent / "bundled"
_unwritable = threading.Event()
SEALED = threading.Event()
"""An event that stops this process from storing or downloading anything. It is set when serving other machines."""


def cache_dir() -> Path:
    """Return the cache folder, which holds everything that can be computed again."""
    home = os.environ.get("FSLVIZ_HOME")
    return Path(home) / "cache" if home else platformdirs.user_cache_path("fslviz", appauthor=False)


def data_dir() -> Path:
    """Return the data folder, which holds what the user made."""
    home = os.environ.get("FSLVIZ_HOME")
    return Path(home) / "data" if home else platformdirs.user_data_path("fslviz", appauthor=False)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def key_of(*parts: object) -> str:
    """Return a digest of JSON-like values, for use as a key."""
    return digest(json.dumps(parts, sort_keys=True).encode())


def cache_key(*parts: object) -> str:
    """Return a key for cached vectors: `key_of`, plus the cache's version and whether float32 was forced."""
    return key_of(_CACHE_VERSION, *parts, *(["float32"] if os.environ.get("FSLVIZ_FLOAT32") else []))


def result_key(*parts: object) -> str:
    """Return a key for a cached fit or score, which also changes with fslviz's version and source code."""
    return cache_key(sys.modules["fslviz"].__version__, _code_digest(), *parts)


@cache
def _code_digest() -> str:
    files = (file for layer in _COMPUTING for file in sorted(Path(__file__).with_name(layer).rglob("*.py")))
    return digest(b"".join(file.read_bytes() for file in files))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to open and write. It takes the place of `path` only once it is whole."""
    if SEALED.is_set():
        raise FslvizError("Visitors cannot change the files of this server.")
    named = path.with_name(f".fslviz-{_machine()}-{os.getpid()}-{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_scratch(path.parent)
        with _unnamed_until_whole(named) as scratch:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())  # A full disk may show only now, and a power cut must find it whole.
        named.replace(path)
    except OSError as error:
        raise FslvizError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            named.unlink()


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """Yield a temporary folder on the same disk as the folder `target`, in which to build what goes there.

    A second process removes it if this one is killed. Its name is visible, in case the power fails too.
    """
    folder = (
        target if target.is_dir() else target.parent
    ) / f"{target.name}.unfinished-{uuid.uuid4().hex[:8]}"
    wait_and_remove = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"
    with subprocess.Popen(
        [sys.executable, "-I", "-c", wait_and_remove, folder], stdin=subprocess.PIPE, start_new_session=True
    ) as watcher:
        try:
            folder.mkdir(parents=True)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            watcher.kill()


@contextmanager
def _unnamed_until_whole(path: Path) -> Iterator[Path]:
    """Yield a file to write that gets the name `path` only when it is whole, so that a kill leaves nothing behind.

    Only Linux has such unnamed files. Elsewhere, this yields `path` itself.
    """
    descriptor = None
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):  # Not every file system can.
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    if descriptor is None:
        yield path
        return
    try:
        yield _OPEN_FILES / str(descriptor)
        # Python follows the link in /proc only if it gets a `src_dir_fd`, which an absolute path ignores.
        os.link(_OPEN_FILES / str(descriptor), path, src_dir_fd=descriptor)
    finally:
        os.close(descriptor)


def _remove_abandoned_scratch(folder: Path) -> None:
    """Delete the scratch files whose process has ended. Those of another machine are deleted after a day."""
    for path in folder.glob(".fslviz-*.part"):
        with suppress(OSError):
            if (owner := _SCRATCH_NAME.fullmatch(path.name)) and (
                not psutil.pid_exists(int(owner["process"]))
                if owner["machine"] == _machine()
                else time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            ):
                path.unlink()


def _machine() -> str:
    return key_of(socket.gethostname())[:8]


@contextmanager
def caching() -> Iterator[None]:
    """Guard a write to the cache. If the cache is full or read-only, warn once and go on without it."""
    try:
        yield
    except FslvizError as error:
        if can_cache():
            _unwritable.set()
            print(f"{error} Going on without the cache, which FSLVIZ_HOME can move.", file=sys.stderr)


def can_cache() -> bool:
    """Return whether the cache may be written: no write has failed so far, and the process is not `SEALED`."""
    return not (_unwritable.is_set() or SEALED.is_set())


def write_json(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, allow_nan=False)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
