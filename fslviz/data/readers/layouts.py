"""Work out which levels of a folder tree are classes, domains and splits."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from fslviz.data.names import (
    means_no_value,
    name_key,
    some,
    split_mentioned,
    split_named,
    value_key,
    words_in,
)
from fslviz.data.tables.columns import Columns, UnclearColumns
from fslviz.errors import FslvizError

ROLES = {"class": "label", "domain": "domain", "split": "split", "*": None}
NO_LABEL = "no label"
_CONTAINERS = {"images", "imgs", "jpegimages"}  # folders that say nothing about what they hold
# What numbered folders are called when they are parts of a download, or things inside an alphabet.
_PARTS = {"batch", "part", "chunk", "shard", "folder", "dir", "set", "images", "video", "session", "upload"}
_CHARACTERS = {"character", "char", "letter", "glyph", "symbol"}
_STYLES = {"photo", "sketch", "clipart", "cartoon", "painting", "icon", "drawing", "real", "synthetic", "art"}
_VERSIONS = {"orig", "original", "originals", "augmented", "rotated", "flipped"}
_MOST_STRAYS = 0.1
_WAY_OUT = (
    "Say what the levels mean with --layout (such as domain/class, class/* or */class), or use a manifest."
)


@dataclass(frozen=True, eq=False)
class Tree:
    """The labels, domains and splits that the folders alone give the pictures."""

    images: pd.DataFrame  # name, label, and any of domain, split
    levels: str  # in words
    skipped: list[tuple[str, str]] = field(default_factory=list)  # (file, reason)

    @cached_property
    def classes(self) -> list[str]:
        return sorted(self.images["label"].unique())

    @cached_property
    def class_by_key(self) -> dict[str, str]:
        return {value_key(label): label for label in self.classes}

    @cached_property
    def label_of(self) -> dict[str, str]:
        """Each picture's label, by its name. It is cached because every folder may have a table to compare with it."""
        return dict(zip(self.images["name"], self.images["label"], strict=True))

    @property
    def layout(self) -> str:
        """The value of `--layout` that gives this reading."""
        return re.sub("[<>]", "", self.levels).rstrip("/")

    @cached_property
    def numbered(self) -> bool:
        """Whether the folders are named like `batch0`, `batch1` or dates, and so may not be classes at all."""
        return _stem(set(self.classes)) is not None


def folders_of(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.split("/")[:-1] if part.lower() not in _CONTAINERS)


def in_unlabelled_folder(name: str) -> bool:
    return any(means_no_value(part) for part in name.split("/")[:-1] if part != "-1")


def read_layout(names: list[str], title: str, layout: str | None = None) -> Tree:
    """Label pictures by their folders. Raise an error if there are no class folders, or if the tree is ambiguous."""
    unlabelled = set(filter(in_unlabelled_folder, names))
    # All of them may lie in one such folder, which then only wraps them.
    folders = {
        name: folders_of(name) for name in names if name not in unlabelled or len(unlabelled) == len(names)
    }
    if not (any(folders.values()) if layout else _has_classes(set(folders.values()))):
        raise FslvizError(
            f"The images in {title} are not sorted into two or more class folders. "
            "Make a folder for each class, or add a table with the columns path and label."
        )
    if not layout:  # as in train/cat/, train/dog/ and a flat test/
        deepest = max(map(len, folders.values()))
        flat = {
            parts for parts in set(folders.values()) if 0 < len(parts) < deepest and split_named(parts[-1])
        }
        if any(map(split_named, (part for parts in set(folders.values()) - flat for part in parts[:-1]))):
            folders = {name: parts for name, parts in folders.items() if parts not in flat}
    skipped = [(name, NO_LABEL) for name in names if name not in folders]
    depth = Counter(len(parts) for parts in folders.values() if parts).most_common(1)[0][0]
    usual = [parts for parts in set(folders.values()) if len(parts) == depth]
    wrapper = next((level for level in range(depth) if len({parts[level] for parts in usual}) > 1), depth - 1)
    if layout:
        roles = parse_layout(layout)
        wrapper = min(wrapper, max(0, depth - len(roles)))
        depth = wrapper + len(roles) - _trailing_stars(roles)
        roles = ["*"] * wrapper + roles
    else:
        _require_one_depth(folders, depth, wrapper, title)
        roles = _guess(usual, title)
    known = {parts[:depth] for parts in usual}
    kept = [
        name for name, parts in folders.items() if len(parts) >= depth and (layout or parts[:depth] in known)
    ]
    if not kept:
        raise FslvizError(f"The images in {title} do not lie as deep as the layout {layout!r} says.")
    skipped += [(name, "not inside a class's folder") for name in sorted(folders.keys() - set(kept))]
    table = pd.DataFrame({"name": kept}, dtype=str)
    for role in dict.fromkeys(roles):
        levels = [level for level, each in enumerate(roles) if each == role]
        if ROLES[role]:
            table[ROLES[role]] = ["/".join(folders[name][level] for level in levels) for name in kept]
    if "split" in table:
        unknown = [value for value in table["split"].unique() if not split_named(value)]
        if unknown:
            raise FslvizError(f"In {title}, {some(unknown)} cannot be a split: it is not train, val or test.")
        table["split"] = table["split"].map(split_named)
    return Tree(table, "".join(f"<{role}>/" for role in roles if role != "*"), skipped)


def parse_layout(layout: str) -> list[str]:
    roles = [role.strip("<> ").lower() for role in layout.strip("/").split("/")]
    if (
        "class" not in roles
        or not set(roles) <= ROLES.keys()
        or max(map(roles.count, ("domain", "split"))) > 1
    ):
        raise FslvizError(
            f"The layout {layout!r} must be class, and any of domain, split and *, joined by slashes."
        )
    return roles


def _has_classes(folders: set[tuple[str, ...]]) -> bool:
    """Return whether some level has several folders that are not mostly splits."""
    return any(
        len(level) > 1 and not _mostly_splits(level)
        for level in map(set, zip(*map(reversed, _deep(folders)), strict=False))
    )


def _mostly_splits(names: set[str]) -> bool:
    """Return whether most names are splits, as in `train`, `test1`, `sample`, but not in `train`, `bus`, `car`."""
    return any(map(split_named, names)) and 2 * sum(bool(split_mentioned(name)) for name in names) > len(
        names
    )


def _deep(folders: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Return the folders without the top one, and without flat split folders where the others have subfolders."""
    flat = {parts for parts in folders if parts and split_named(parts[-1])}
    nested = folders - flat - {()}
    if flat and len(set(map(len, flat | nested))) == 1:  # None has subfolders.
        return flat | nested
    return nested if len({parts[-1] for parts in nested}) > 1 else folders - {()}


def _trailing_stars(roles: list[str]) -> int:
    return next(count for count, role in enumerate(reversed(roles)) if role != "*")


def _require_one_depth(folders: dict[str, tuple[str, ...]], depth: int, wrapper: int, title: str) -> None:
    """Raise an error if many pictures lie at an unusual depth. Loose ones beside the top folders do not count."""
    odd = [name for name, parts in folders.items() if wrapper < len(parts) != depth]
    if len(odd) > _MOST_STRAYS * len(folders):
        usual = next(name for name, parts in folders.items() if len(parts) == depth)
        raise FslvizError(
            f"In {title}, images lie at different depths, as {usual!r} and {odd[0]!r} do. {_WAY_OUT}"
        )


def _guess(folders: list[tuple[str, ...]], title: str) -> list[str]:
    levels = [{parts[level] for parts in folders} for level in range(len(folders[0]))]
    roles = ["*"] * len(levels)
    varied = [level for level, values in enumerate(levels) if len(values) > 1]
    # An archive that is unpacked into a folder of its own name gives `seg_train/seg_train/`.
    varied = [
        level for level in varied if not level or any(parts[level] != parts[level - 1] for parts in folders)
    ]
    split = next((level for level in varied if all(map(split_named, levels[level]))), None)
    if split is not None:
        roles[split] = "split"
    rest = [level for level in varied if level != split]
    example = "/".join(min(folders))
    if len(rest) > 2:
        raise FslvizError(f"In {title}, {example!r} has more levels than domain, split and class. {_WAY_OUT}")
    if len(rest) == 2:
        roles[rest[0]], roles[rest[1]] = "domain", "class"
        layout = "/".join(roles[min(varied) :])
        roles[rest[0]] = _outer_role({(parts[rest[0]], parts[rest[1]]) for parts in folders}, title, layout)
    roles[rest[-1] if rest else -1] = "class"
    return roles


def _outer_role(pairs: set[tuple[str, str]], title: str, layout: str) -> str:
    """Decide what the outer of two folder levels is: a domain, if the same classes recur inside it."""
    inner = defaultdict(set)
    for outer, name in pairs:
        inner[outer].add(name_key(name))
    names, outers = set().union(*inner.values()), some(sorted(inner))
    if len(names) == sum(map(len, inner.values())):
        raise FslvizError(
            f"In {title}, the folders {outers} have no subfolder in common, "
            f"so they could be domains, classes or groups of classes. {_WAY_OUT}"
        )
    stem, sizes = _stem(names), sorted(map(len, inner.values()))
    if stem in _CHARACTERS:  # Omniglot: Greek/character01 has nothing to do with Latin/character01.
        return "class"
    in_order = sorted(names, key=lambda name: (len(name), name))
    counted_anew = stem is not None and all(each == set(in_order[: len(each)]) for each in inner.values())
    if stem in _PARTS or (counted_anew and sizes[0] < 0.8 * sizes[-1]):
        raise FslvizError(
            f"In {title}, {some(in_order, 1)} may or may not be the same class in {outers}. "
            "Give --layout domain/class if it is, and otherwise class/class or class/*."
        )
    outer_kinds = {name_key(name).removesuffix("es").removesuffix("s") for name in inner}
    are_styles = all(name.removesuffix("es").removesuffix("s") in _STYLES for name in names)
    # Data sets have more classes than domains, unless the domains are numbered sites or plainly styles.
    too_few = 2 * len(names) <= len(inner) and not (_stem(set(inner)) or outer_kinds & _STYLES)
    are_measures = bool(stem) and all(name[0].isdecimal() for name in names)  # such as 40X and 100X
    if are_styles or are_measures or too_few or any(_VERSIONS.intersection(name.split()) for name in names):
        raise either_level(title, sorted(inner), in_order, layout)
    return "domain"


def either_level(title: str, outer: list[str], inner: list[str], layout: str) -> UnclearColumns:
    """Return the error for two levels that could each be the classes. In `layout`, the inner one is."""
    swapped = with_levels_swapped(layout)
    return UnclearColumns(
        f"In {title}, either {some(outer)} or {some(inner)} could be the classes. For the first, give "
        f"--layout {swapped}, or {swapped.replace('domain', '*')} to pool their subfolders. For the "
        f"second, give --layout {layout}.",
        Columns([], {}),
        layout,
    )


def with_levels_swapped(layout: str) -> str:
    return "/".join({"domain": "class", "class": "domain"}.get(role, role) for role in layout.split("/"))


def _stem(names: set[str]) -> str | None:
    """Return the words that all the names share if they differ only by numbers or a last letter, or else None."""
    stems = {
        " ".join(w for w in words_in(re.sub(r"[ _-][A-Za-z]$", "", name)) if not w.isdecimal())
        for name in names
    }
    return stems.pop() if len(stems) == 1 and len(names) > 1 else None
