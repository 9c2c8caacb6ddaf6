"""The folder of a run while it lasts: its checkpoint, and the small files by which others watch and stop it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fslviz.errors import FslvizError
from fslviz.storage import write_json
from fslviz.training.saved.card import CARD_FILE, CHECKPOINT_FILE, WEIGHTS_FILE


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint, self._own = path, path / CHECKPOINT_FILE, path / ".run"
        self._lock, self._stop, self._status = (self._own / name for name in ("lock", "stop", "status.json"))
        self.log = self._own / "log.txt"  # of a run that the app starts

    @property
    def has_model(self) -> bool:
        return any((self.path / name).exists() for name in (CARD_FILE, WEIGHTS_FILE))

    @property
    def unfinished(self) -> bool:
        return self.checkpoint.exists() or self._own.is_dir()

    @property
    def running(self) -> bool:
        """Whether a process is training into this folder, which its lock shows. Even a crash frees the lock."""
        if not self._lock.exists():
            return False
        try:
            with FileLock(self._lock, timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    @contextmanager
    def claimed(self) -> Iterator[None]:
        made = [] if self.path.exists() else [self.path]
        try:
            self._own.mkdir(parents=True, exist_ok=True)
            held = FileLock(self._lock).acquire(timeout=2)  # A watcher may hold it for an instant.
        except Timeout as error:
            raise FslvizError(f"Another run is training into {self.path}. Choose another --out.") from error
        except OSError as error:
            raise FslvizError(f"Cannot write to {self.path}: {error.strerror or error}.") from error
        try:
            with held:
                _remove(*self.path.glob(f".{'[0-9a-f]' * 32}.part"))  # left behind if fslviz 0.1 was killed
                yield
        finally:
            _remove(
                self._stop,
                *([] if self.checkpoint.exists() else [self._status, self._lock]),
                self._own,
                *made,
            )

    def clear(self) -> None:
        """Remove the checkpoint and the run's other files, but keep a finished model."""
        _remove(self.checkpoint, *self._own.glob("*"), self._own, self.path)

    def delete(self) -> None:
        """Remove the model and the run's files. Files that are not fslviz's stay."""
        _remove(self.path / CARD_FILE, self.path / WEIGHTS_FILE)
        self.clear()
        if self.has_model:
            raise FslvizError(f"Cannot delete the model in {self.path}. Check its permissions.")

    def ask_to_stop(self, asking: bool = True) -> None:
        with suppress(OSError):  # The run has just ended.
            self._stop.touch() if asking else self._stop.unlink()

    @property
    def stop_asked(self) -> bool:
        return self._stop.exists()

    def report(self, **status: Any) -> None:
        with suppress(FslvizError):  # A failed status report must not end the run.
            write_json(self._status, status)

    def status(self) -> dict[str, Any]:
        try:
            return json.loads(self._status.read_bytes())
        except (OSError, ValueError):
            return {}


def _remove(*paths: Path) -> None:
    """Remove these files and empty folders, ignoring any that cannot be removed."""
    for path in paths:
        with suppress(OSError):
            path.rmdir() if path.is_dir() else path.unlink()
