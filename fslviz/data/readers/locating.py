"""Find the files that a table's paths or ids refer to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from urllib.parse import unquote

from fslviz.data.files import Files
from fslviz.data.images import is_image
from fslviz.data.names import name_key, split_mentioned, split_named, value_key
from fslviz.data.readers.masks import masks_among

_SAMPLE = 200  # the rows that are tried to choose how to find all the files
_NEARLY_ALL = 0.9

Matches = tuple[str, ...]  # the files that one path could mean


class Locator:
    def __init__(self, files: Files, pictures: list[str] | None = None) -> None:
        """Index `pictures` for searches by name. By default they are all the images except masks."""
        self._files, self._given = files, pictures
        self._namesakes: dict[tuple[int, str], dict[str, None]] = {}

    def locate(self, paths: Sequence[str], table: str, hints: Sequence[Sequence[str]] = ()) -> list[Matches]:
        """Return the files that each path could mean.

        Paths are tried from the folders near the table. Failing that, the pictures are searched by name. `hints` are
        columns, such as the labels, whose values may name the folder that a picture is in.
        """
        folder, split = (
            posixpath.dirname(table),
            split_mentioned(posixpath.splitext(posixpath.basename(table))[0]),
        )
        paths = list(map(_path_in, paths))
        rows = [row for row in range(0, len(paths), max(1, len(paths) // _SAMPLE)) if paths[row]]

        def from_base(base: str, row: int) -> Matches:
            found = paths[row] and self._files.find(posixpath.join(base, paths[row]))
            # An id may also be the name of a folder.
            return (found,) if found and (is_image(found) or "." in found[-6:]) else ()

        def searched(row: int) -> Matches:
            hinted = [column[row] for column in hints if column[row]]
            return self._search(paths[row], folder, hinted, [*filter(None, map(split_named, hinted)), split])

        bases = [posixpath.join(folder, step) for step in ("", "images", "..", "../images")]
        found, base = max(
            ((sum(bool(from_base(base, row)) for row in rows), base) for base in bases),
            key=lambda each: each[0],
        )
        if found < _NEARLY_ALL * len(rows):
            matches = [searched(row) for row in rows]
            if sum(len(each) == 1 for each in matches) > found or (not found and any(matches)):
                return [searched(row) for row in range(len(paths))]
        return [from_base(base, row) for row in range(len(paths))]

    def _search(self, path: str, folder: str, hints: list[str], splits: list[str | None]) -> Matches:
        parts, extension = _parts(path)
        by_ending, by_whole = self._index
        # A path from another machine has more folders before the same ending.
        found = by_ending.get(parts) or next(
            (by_whole[parts[start:]] for start in range(1, len(parts)) if parts[start:] in by_whole), []
        )
        for hint in hints:
            found = by_ending.get((value_key(hint), *parts), found) if len(found) > 1 else found
        if len(found) < 2:
            return tuple(name for name in found if name.lower().endswith(extension))
        # Every class may have its own `1.jpg`, so namesakes are narrowed as sets, and not tested one by one.
        key = id(found), extension  # `_index` keeps the list alive.
        if key not in self._namesakes:
            self._namesakes[key] = dict.fromkeys(name for name in found if name.lower().endswith(extension))
        left = self._namesakes[key]
        for trait in (
            ("below", folder),
            *(("called", name_key(hint)) for hint in hints),
            *(("split", split) for split in splits if split),
            ("called", "images"),  # and not its mask
        ):
            having = self._by_trait.get(trait, set())
            if len(left) > 1 and (both := left.keys() & having):
                left = dict.fromkeys(sorted(both))
        return tuple(islice(left, 2))

    @cached_property
    def _pictures(self) -> list[str]:
        names = self._given or list(filter(is_image, self._files.names))
        return self._given or sorted(set(names) - masks_among(self._files, names))

    @cached_property
    def _by_trait(self) -> dict[tuple[str, str | None], set[str]]:
        """An index of the pictures by each folder above them: by its path, its name, and the split that it names."""
        by_folder, by_trait = defaultdict(list), defaultdict(set)
        for name in self._pictures:
            by_folder[posixpath.dirname(name)].append(name)
        for folder, names in by_folder.items():
            parts = folder.split("/") if folder else []
            for depth, part in enumerate(parts, start=1):
                for trait in (
                    ("below", "/".join(parts[:depth])),
                    ("called", name_key(part)),
                    ("split", split_named(part)),
                ):
                    by_trait[trait].update(names)
        return dict(by_trait)

    @cached_property
    def _index(self) -> tuple[dict[tuple[str, ...], list[str]], dict[tuple[str, ...], list[str]]]:
        """Two indexes of the pictures: by each ending of their paths, and by their whole paths."""
        by_ending, by_whole = defaultdict(list), defaultdict(list)
        for name in self._pictures:
            parts = _parts(name)[0]
            by_whole[parts].append(name)
            for start in range(len(parts)):
                by_ending[parts[start:]].append(name)
        return dict(by_ending), dict(by_whole)


def _path_in(address: str) -> str:
    """Return the file's path in a URL from a labelling tool, such as `/a%20b.jpg?raw=1` or `/files/?d=a.jpg`."""
    if "://" not in address and not re.search(r"\?\w+=", address):
        return address
    return unquote(next(filter(is_image, re.split(r"[?&](?:\w+=)?", address)), address))


def _parts(path: str) -> tuple[tuple[str, ...], str]:
    """Split a path into the keys of its folders and stem, and its image extension, which may be empty."""
    stem, extension = posixpath.splitext(path) if is_image(path) else (path, "")
    return tuple(value_key(part) for part in re.split(r"[/\\]", stem) if part.strip(".")), extension.lower()
