"""What the levels of a folder tree mean."""

from collections import Counter

import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.names import name_key, some, split_named
from fslviz.errors import FslvizError

ROLES = {"class": "label", "domain": "domain", "split": "split", "*": None}
_CONTAINERS = {"images", "imgs", "jpegimages"}  # folders that say nothing about what they hold
_MOST_STRAYS = 0.1
_WAY_OUT = (
    "Say what the levels mean with --layout (such as domain/class, class/* or */class), or use a manifest."
)


def folders_of(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.split("/")[:-1] if part.lower() not in _CONTAINERS)


def has_class_folders(names: list[str]) -> bool:
    """Apart from splits, the images are spread over more than one folder."""
    folders = {folders_of(name) for name in names} - {()}
    return any(
        len(level) > 1 and not all(map(split_named, level))
        for level in map(set, zip(*map(reversed, folders), strict=False))
    )


def read_layout(names: list[str], title: str, report: Report, layout: str | None = None) -> pd.DataFrame:
    """The images' `name`, `label`, and any `domain` and `split`, from the folders that they are in."""
    folders = {name: folders_of(name) for name in names}
    depths = Counter(len(parts) for parts in folders.values() if parts)
    depth = depths.most_common(1)[0][0]
    usual = [parts for parts in set(folders.values()) if len(parts) == depth]
    wrapper = next((level for level in range(depth) if len({parts[level] for parts in usual}) > 1), depth - 1)
    if layout:
        roles = _parse(layout)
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
    report.skipped += [(name, "not inside a class's folder") for name in sorted(folders.keys() - set(kept))]
    table = pd.DataFrame({"name": kept}, dtype=str)
    for level, role in enumerate(roles):
        if ROLES[role]:
            table[ROLES[role]] = [folders[name][level] for name in kept]
    if "split" in table:
        unknown = [value for value in table["split"].unique() if not split_named(value)]
        if unknown:
            raise FslvizError(f"In {title}, {some(unknown)} cannot be a split: it is not train, val or test.")
        table["split"] = table["split"].map(split_named)
    report.layout = "folders " + "".join(f"<{role}>/" for role in roles if role != "*")
    return table


def _parse(layout: str) -> list[str]:
    roles = [role.strip("<> ").lower() for role in layout.strip("/").split("/")]
    named = [role for role in roles if role != "*"]
    if "class" not in roles or not set(roles) <= ROLES.keys() or len(set(named)) < len(named):
        raise FslvizError(
            f"The layout {layout!r} must be class, and any of domain, split and *, joined by slashes."
        )
    return roles


def _trailing_stars(roles: list[str]) -> int:
    return next(count for count, role in enumerate(reversed(roles)) if role != "*")


def _require_one_depth(folders: dict[str, tuple[str, ...]], depth: int, wrapper: int, title: str) -> None:
    """Loose pictures beside the top folders are never a doubt. Others are, once there are many."""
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
    split = next((level for level in varied if all(map(split_named, levels[level]))), None)
    if split is not None:
        roles[split] = "split"
    rest = [level for level in varied if level != split]
    example = "/".join(min(folders))
    if len(rest) > 2:
        raise FslvizError(f"In {title}, {example!r} has more levels than domain, split and class. {_WAY_OUT}")
    if len(rest) == 2:
        pairs = {(parts[rest[0]], name_key(parts[rest[1]])) for parts in folders}
        if len(pairs) == len({inner for _, inner in pairs}):
            raise FslvizError(
                f"In {title}, the folders {some(sorted(levels[rest[0]]))} have no subfolder in common, "
                f"so they could be domains, classes or groups of classes. {_WAY_OUT}"
            )
        roles[rest[0]] = "domain"
    roles[rest[-1] if rest else -1] = "class"
    return roles
