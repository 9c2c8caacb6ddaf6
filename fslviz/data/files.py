"""A folder, a zip or a set of uploads behind one interface. Nothing here ever writes."""

import io
import os
import posixpath
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from fslviz.data.names import name_key
from fslviz.errors import FslvizError

MAX_FILES = 2_000_000
MAX_FILE_BYTES = 600 * 10**6
MAX_ARCHIVE_BYTES = 300 * 10**9  # unpacked
MAX_ARCHIVE_RATIO = 200  # unpacked to packed, once past a gigabyte
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__", "@eadir"}


def is_clutter(part: str) -> bool:
    """Return whether a file or folder name is hidden, or is one that operating systems and editors leave behind."""
    return part.startswith(".") or part.lower() in _CLUTTER


class Files(ABC):
    """A read-only collection of files. Their names are relative, with forward slashes."""

    title: str
    location: str | None = None  # a path that identifies the source from one run to the next, if it has one

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The sorted names of all files, without the clutter."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """Return a file's content, or raise FslvizError with the reason."""

    def open(self, name: str) -> BinaryIO:
        """Open a file that may be too large to read at once. It raises errors as `read` does."""
        return io.BytesIO(self.read(name))

    @property
    def folders(self) -> set[str]:
        """The names of the folders, including empty ones if the source records them."""
        return {name.rpartition("/")[0] for name in self.names}

    def path_of(self, name: str) -> Path | None:
        """Return the file's path on disk, or None if it is in an archive or in memory."""
        return None

    def stamp(self, name: str) -> str:
        """Return a string that changes when the file does."""
        return ""

    def find(self, name: str) -> str | None:
        """Return the file that a manifest means by `name`, whatever its slashes and letter case, or None."""
        return self._by_key.get(name) or self._by_key.get(
            name_key(posixpath.normpath(name.replace("\\", "/")))
        )

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(name): name for name in self.names} | {name: name for name in self.names}


class Folder(Files):
    def __init__(self, root: Path, without: Path | None = None) -> None:
        self._without = without and without.resolve()
        self._folders: set[str] = set()
        self.root = root.resolve()
        self.title, self.location = self.root.name, str(self.root)
        self._entries: dict[Path, dict[str, str]] = {}

    @cached_property
    def names(self) -> list[str]:
        def refuse(error: OSError) -> None:
            raise FslvizError(f"Cannot list {error.filename}: {error.strerror}.") from error

        found: list[str] = []
        for folder, children, files in os.walk(self.root, onerror=refuse, followlinks=True):
            here = Path(folder)
            above = {
                here.resolve(),
                *(parent.resolve() for parent in here.parents),
            }  # a link to one is a loop
            above |= {self._without} if self._without else set()
            children[:] = [c for c in children if not is_clutter(c) and (here / c).resolve() not in above]
            prefix = "".join(f"{part}/" for part in here.relative_to(self.root).parts)
            self._folders.add(prefix.removesuffix("/"))
            found += [prefix + file for file in files if not is_clutter(file)]
            _require_few(len(found), self.title)
        return sorted(found)

    @property
    def folders(self) -> set[str]:
        return super().folders | self._folders

    def read(self, name: str) -> bytes:
        path = self.root / name
        try:
            _require_small(path.stat().st_size)
            if not path.is_file():
                raise FslvizError("not an ordinary file")
            return path.read_bytes()
        except OSError as error:
            raise FslvizError(f"unreadable ({error.strerror})") from error

    def open(self, name: str) -> BinaryIO:
        try:
            if not (self.root / name).is_file():
                raise FslvizError("not an ordinary file")
            return (self.root / name).open("rb")
        except OSError as error:
            raise FslvizError(f"unreadable ({error.strerror})") from error

    def path_of(self, name: str) -> Path:
        return self.root / name

    def stamp(self, name: str) -> str:
        try:
            status = os.stat(os.path.join(self.root, name))  # noqa: PTH116, PTH118 (twice as fast as pathlib)
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def find(self, name: str) -> str | None:
        """Find a file without walking the whole folder. It may be outside it, as a manifest may point anywhere."""
        full = os.path.normpath(os.path.join(self.root, name.replace("\\", "/")))  # noqa: PTH118
        if full == f"{self.root}/{name}" and os.path.isfile(full):  # noqa: PTH113
            return name  # This is the usual case, and pathlib would take several times as long.
        wanted = Path(full)
        path = Path(wanted.anchor)
        if os.path.isfile(wanted):  # noqa: PTH113 (it does not raise on a name that is too long)
            path = wanted
        for part in wanted.parts[len(path.parts) :]:
            match = self._entries_of(path).get(part) or self._entries_of(path).get(name_key(part))
            if match is None:
                return None
            path /= match
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def _entries_of(self, folder: Path) -> dict[str, str]:
        if folder not in self._entries:
            _, folders, files = next(os.walk(folder), (None, [], []))
            entries = folders + files
            self._entries[folder] = {name_key(entry): entry for entry in entries} | {
                entry: entry for entry in entries
            }
        return self._entries[folder]


class Archive(Files):
    """A zip archive, read in place. It is never unpacked, so a member's name cannot write a file anywhere."""

    def __init__(self, source: Path | BinaryIO, title: str) -> None:
        self.title = title
        self.location = str(source.resolve()) if isinstance(source, Path) else None
        self._zip = open_zip(source, title)
        members = {info.filename.replace("\\", "/").lstrip("/"): info for info in self._zip.infolist()}
        members = {name.removeprefix("./"): info for name, info in members.items() if not name.endswith("/")}
        self._members = {
            name: info for name, info in members.items() if not any(map(is_clutter, name.split("/")))
        }

    @cached_property
    def names(self) -> list[str]:
        return sorted(self._members)

    @property
    def folders(self) -> set[str]:
        listed = (name.strip("/") for name in self._zip.namelist() if name.endswith("/"))
        return super().folders | {name for name in listed if not any(map(is_clutter, name.split("/")))}

    def read(self, name: str) -> bytes:
        member = self._members[name]
        _require_small(member.file_size)
        if member.flag_bits & 1:
            raise FslvizError("locked with a password; unpack the archive first")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size)
        except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, OSError) as error:
            raise FslvizError(f"unreadable in the archive ({error})") from error

    def stamp(self, name: str) -> str:
        return f"{self._members[name].file_size} {self._members[name].CRC}"


class Uploads(Files):
    def __init__(self, contents: Mapping[str, bytes], title: str) -> None:
        self._contents, self.title = contents, title

    @cached_property
    def names(self) -> list[str]:
        return sorted(name for name in self._contents if not any(map(is_clutter, name.split("/"))))

    def read(self, name: str) -> bytes:
        return self._contents[name]


def open_files(path: Path, without: Path | None = None) -> Files:
    """Open a zip, or a folder without its subfolder `without`."""
    return Folder(path, without) if path.is_dir() else Archive(path, path.name)


def open_zip(source: Path | BinaryIO, title: str) -> zipfile.ZipFile:
    """Open a zip, and check its file count and unpacked size against the limits, from its directory alone."""
    try:
        try:  # macOS stores UTF-8 names without the flag that says so
            archive = zipfile.ZipFile(source, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise FslvizError(f"{title} is damaged, or is not a zip. Download or save it again.") from error
    members = archive.infolist()
    _require_few(len(members), title)
    unpacked, packed = sum(m.file_size for m in members), sum(m.compress_size for m in members)
    if unpacked > min(MAX_ARCHIVE_BYTES, max(10**9, MAX_ARCHIVE_RATIO * packed)):
        raise FslvizError(
            f"{title} would unpack to {unpacked / 1e9:,.1f} GB. The limit is {MAX_ARCHIVE_BYTES // 10**9} GB, "
            f"or {MAX_ARCHIVE_RATIO} times the archive's size. Unpack it yourself and open the folder."
        )
    return archive


def _require_few(count: int, title: str) -> None:
    if count > MAX_FILES:
        raise FslvizError(f"{title} holds more than the limit of {MAX_FILES:,} files. Open a part of it.")


def _require_small(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise FslvizError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
