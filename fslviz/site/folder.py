"""The folder of a site. Writing it again replaces the earlier site's files, and no others."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fslviz.errors import FslvizError
from fslviz.storage import scratch_folder, write_json

LISTING = ".fslviz-site.json"


class SiteFolder:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        self.draft: Path  # where the files are until all are made

    def add(self, name: str, content: str | bytes) -> None:
        (path := self.draft / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Collect files in a draft, then move them into the folder. If the work fails, the earlier site stays."""
        try:
            earlier = self._earlier_files()
            with scratch_folder(self._path.resolve()) as self.draft:
                yield
                self._replace(earlier)
        except OSError as error:
            raise FslvizError(f"Cannot write the site to {self._path}: {error.strerror or error}.") from error

    def _earlier_files(self) -> set[str]:
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            return set(json.loads((self._path / LISTING).read_bytes())["files"]) & _files_in(self._path)
        if self._path.exists() and any(not each.name.startswith(".") for each in self._path.iterdir()):
            raise FslvizError(
                f"{self._path} holds files that are no site of fslviz's. Choose an empty or new folder."
            )
        return set()

    def _replace(self, earlier: set[str]) -> None:
        names = _files_in(self.draft)
        for name in (name for name in sorted(names - earlier) if (self._path / name).exists()):
            raise FslvizError(f"The site needs the name {self._path / name}, which a file of yours has.")
        write_json(self._path / LISTING, {"files": sorted(names | earlier)})
        for name in names:
            (self._path / name).parent.mkdir(parents=True, exist_ok=True)
        for name in names:  # Renaming takes no room, so a full disk cannot stop it halfway.
            (self.draft / name).replace(self._path / name)
        for name in earlier - names:
            (self._path / name).unlink()
        write_json(self._path / LISTING, {"files": sorted(names)})


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
