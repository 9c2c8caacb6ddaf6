"""Combine what several tables and the folders say about the same pictures."""

import posixpath
from collections.abc import Callable, Sequence

import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.names import means_no_value, some, split_named, value_key
from fslviz.data.readers.layouts import Tree, folders_of
from fslviz.data.readers.manifests import Manifest
from fslviz.data.tables.table import line_of

_MOSTLY = 0.8


def describe(manifests: Sequence[Manifest]) -> str:
    names = [each.name for each in manifests]
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def listed_images(manifests: Sequence[Manifest], report: Report, tree: Tree | None) -> pd.DataFrame:
    """Return the images that the label tables list. Folders that agree with them add missing domains and splits."""
    parts, several_splits = [], len({each.split for each in manifests} - {None}) > 1
    for manifest in manifests:
        absent = manifest.rows[manifest.rows["name"].isna()]
        report.skipped += [
            (path, f"no such file ({line_of(manifest.name, line)})") for line, path in absent["path"].items()
        ]
        rows = _with_folder_names(manifest.found, report)
        report.parts |= manifest.parts()
        parts.append(
            rows.assign(split=manifest.split or "") if several_splits and "split" not in rows else rows
        )
    images = pd.concat(parts, ignore_index=True).fillna("").drop(columns="path")
    report.layout = f"{manifests[0].describe_labels()} of {describe(manifests)}"
    report.columns, report.tables = manifests[0].columns, [each.name for each in manifests]
    report.groups = next(filter(None, map(Manifest.describe_groups, manifests)), "")
    odd = rows_at_odds(manifests, tree)[0] if tree else None
    if tree and odd is not None and len(odd) <= (1 - _MOSTLY) * len(images):
        from_folders = tree.images.set_index("name").reindex(images["name"])
        for role in ("domain", "split"):
            if role in from_folders and role not in images and from_folders[role].notna().all():
                images[role] = from_folders[role].to_numpy()
                report.layout += f", and {role}s from the folders"
        for _, row in odd[:1].iterrows():
            report.notes.append(
                f"{line_of(row['table'], row['line'])} labels {some([row['path']])} as {some([row['label']])}, "
                f"against its folder. The table counts, in {len(odd):,} such row{'s' * (len(odd) > 1)}."
            )
    return images


def with_listed_strays(tree: Tree, manifests: Sequence[Manifest], report: Report) -> pd.DataFrame:
    """Return the pictures in class folders, plus others that a table puts in those classes, as in a flat `val/`."""
    parts, used = [tree.images], []
    for manifest in manifests:
        if len(rows := listed_strays(tree, manifest)):
            parts.append(pd.DataFrame({"split": manifest.split or ""}, rows.index).assign(**rows))
            used.append(manifest)
    if used:
        _credit(report, "more label", used)
    return pd.concat(parts, ignore_index=True)[tree.images.columns].fillna("")


def listed_strays(tree: Tree, manifest: Manifest) -> pd.DataFrame:
    """Return a table's rows for pictures outside the class folders.

    There are none if it has other labels or contradicts the folders, since its numbers may mean other classes.
    """
    classes, rows = tree.class_by_key, manifest.found
    rows = rows[~_each(rows["label"], means_no_value).astype(bool)]
    rows = rows.assign(label=_each(rows["label"], lambda label: classes.get(value_key(label))))
    folders = rows["name"].map(tree.label_of.get)
    agrees = rows["label"].notna().all() and (folders.isna() | (folders == rows["label"])).all()
    return rows[folders.isna() & agrees]


def rows_at_odds(manifests: Sequence[Manifest], tree: Tree) -> tuple[pd.DataFrame, bool]:
    """Return the rows whose label contradicts their `folder`, and whether the tables name the classes differently."""
    odd, renamed = [], False
    for manifest in manifests:  # one by one, since each may number its classes from zero
        rows = manifest.found.assign(folder=manifest.found["name"].map(tree.label_of.get)).dropna(
            subset="folder"
        )
        unlabelled = _each(rows["label"], means_no_value).astype(bool)
        rows, renamed = rows[~unlabelled], renamed or bool(unlabelled.any())
        labels, own = _each(rows["label"], value_key), _each(rows["folder"], value_key)
        if labels.map(tree.class_by_key.__contains__).astype(bool).mean() > 0.5 and (labels == own).any():
            odd.append(rows[labels != own])
            continue
        renamed = renamed or not all(map(str.isdecimal, labels.unique()))
        odd.append(rows[(labels.map(_usual(labels, own)) != own) | (own.map(_usual(own, labels)) != labels)])
    return pd.concat(odd), renamed


def add_side_tables(images: pd.DataFrame, manifests: Sequence[Manifest], report: Report) -> pd.DataFrame:
    """Add domains, groups, splits and senses to the images, from tables that did not give the labels."""
    taken = {each.name: {"label"} if each.name in report.tables else set() for each in manifests}
    for role in ("domain", "group", "split", "synset"):
        having = [each for each in manifests if role in each.rows and len(each.found)]
        from_a_table = role in images and "table" in images
        if not having or from_a_table:
            continue
        said = pd.concat([each.found[["name", role, "table", "line"]] for each in having])
        said = said[(said[role] != "") & said["name"].isin(images["name"])].drop_duplicates(["name", role])
        if role == "domain" and 2 * said["name"].nunique() <= len(images):
            report.notes.append(f"{describe(having)} gives too few pictures a domain, and is not used.")
            continue
        said = said.rename(columns={"table": f"{role} table", "line": f"{role} line"})
        images = (
            images.drop(columns=role, errors="ignore").merge(said, how="left", on="name").fillna({role: ""})
        )
        _credit(report, role, having)
        taken |= {each.name: taken[each.name] | {role} for each in having}
        report.groups = having[0].describe_groups() if role == "group" else report.groups
    for manifest in (each for each in manifests if len(each.found)):
        report.parts |= manifest.parts(taken[manifest.name] and {"path", *taken[manifest.name]})
        report.columns = report.columns or manifest.columns
    by_name = [each for each in manifests if each.split]
    return images if "split" in images or not by_name else _with_split_lists(images, by_name, report)


def _with_split_lists(images: pd.DataFrame, manifests: list[Manifest], report: Report) -> pd.DataFrame:
    """Add splits from train, val and test tables that list pictures or classes, unless the tables share a class."""
    keys = _each(images["label"], value_key)
    class_of, classes, pairs = dict(zip(images["name"], keys, strict=True)), set(keys), set()
    for manifest in manifests:
        table = manifest.table
        mentioned = {class_of.get(name, "") for name in manifest.found["name"]} & classes
        # The pictures may go by other names here, as miniImageNet's do, while the classes keep theirs.
        for heading in list(table.cells)[:5]:
            cells = {*table.text(heading).unique(), heading}
            in_paths = (posixpath.basename(posixpath.dirname(cell.replace("\\", "/"))) for cell in cells)
            mentioned = mentioned or {*map(value_key, cells), *map(value_key, in_paths)} & classes
        pairs |= {(key, manifest.split) for key in mentioned}
    splits = dict(pairs)
    if len(splits) == len(pairs) and len(set(splits.values())) > 1:
        if lacking := sorted(set(images["label"][~keys.isin(splits)])):
            report.notes.append(
                f"Left out, because {describe(manifests)} give them no split: {some(lacking)}."
            )
        _credit(report, "split", manifests)
        return images.assign(split=keys.map(splits)).dropna(subset="split")
    if len(splits) < len(pairs):
        report.notes.append(f"{describe(manifests)} have classes in common, so their images are pooled.")
    return images


def _credit(report: Report, role: str, manifests: Sequence[Manifest]) -> None:
    report.layout += f", and {role}s from {describe(manifests)}"
    report.tables += [each.name for each in manifests]
    report.columns = report.columns or manifests[0].columns


def _with_folder_names(rows: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Replace numeric labels with folder names, if each number has a folder to itself."""
    labelled = rows[~_each(rows["label"], means_no_value).astype(bool)]
    numbers = _each(labelled["label"], value_key)
    if labelled.empty or not all(map(str.isdecimal, numbers.unique())):
        return rows
    folders = labelled["name"].map(lambda name: "".join(folders_of(name)[-1:]))
    names = _usual(numbers, folders)
    own = names.is_unique and all(name and not split_named(name) for name in names) and len(names) > 1
    if not own or (numbers.map(names) == folders).mean() < _MOSTLY:
        return rows
    if (note := "The labels are numbers, so the classes take their folders' names.") not in report.notes:
        report.notes.append(note)
    return rows.assign(label=numbers.map(names).reindex(rows.index).fillna(rows["label"]), number=numbers)


def _usual(keys: pd.Series, values: pd.Series) -> pd.Series:
    """Return each key's most frequent value."""
    counts = pd.DataFrame({"key": keys, "value": values}).value_counts().reset_index()
    return counts.drop_duplicates("key").set_index("key")["value"]


def _each(column: pd.Series, function: Callable[[str], object]) -> pd.Series:
    return column.map({value: function(value) for value in column.unique()})
