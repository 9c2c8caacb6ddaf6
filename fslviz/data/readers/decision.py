"""Decide whether a folder's pictures take their labels from its subfolders or from its tables.

If both readings are plausible, the error names both.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.names import some, value_key, words_in
from fslviz.data.readers.combining import (
    add_side_tables,
    describe,
    listed_images,
    listed_strays,
    rows_at_odds,
    with_listed_strays,
)
from fslviz.data.readers.evidence import FolderContents, is_called_manifest
from fslviz.data.readers.layouts import Tree, folders_of
from fslviz.data.readers.manifests import Manifest
from fslviz.data.tables import TEXT_SUFFIXES, WORKBOOKS
from fslviz.data.tables.columns import WHOLE_LABEL, UnclearColumns, format_columns, is_id
from fslviz.data.tables.table import line_of
from fslviz.errors import FslvizError

# Words in a heading, or in the name of a table that has none, that tell what a column is about.
_NOT_LABELS = re.compile(
    "(licen[cs]e|credit|author|artist|photographer|owner|user|source|copyright|attribution|url|link|caption|text|"
    "description|title|note|comment|date|time|timestamp|year|width|height|size|byte|format|camera|exif|hash|md|sha|"
    "checksum|fold|split|b?box|score|quality|is|has|[xywh]|[xy]min|[xy]max)(e?s)?$"
)
_PERHAPS_LABELS = re.compile(
    "label|[ck]las|choice|categor|species|breed|genus|taxon|variety|type|kind|diagnos|dx$|disease|defect|grade|level|tag"
)
_FEW_AT_ODDS = 0.2  # If a greater share of a table's rows disagree, the folders are about something else.


def decide(
    evidence: FolderContents, report: Report, layout: str | None, given: Mapping[str, str]
) -> pd.DataFrame:
    """Choose the labels' source. Return the pictures' `name`, `label`, and any `domain`, `group`, `split`, `synset`."""
    tree = evidence.tree if isinstance(evidence.tree, Tree) else None
    manifests = _relevant_tables(evidence, tree, report, layout, given)
    labelling = [] if layout and "label" not in given else [each for each in manifests if _gives_labels(each)]
    if isinstance(evidence.tree, UnclearColumns) and not labelling:
        raise evidence.tree
    if labelling and (tree is None or "label" in given or _tables_replace_folders(evidence, tree, labelling)):
        images = listed_images(labelling, report, tree)
        listed = {name for each in labelling for name in each.found["name"]}
        report.skipped += [
            (name, f"not listed in {describe(labelling)}") for name in evidence.names if name not in listed
        ]
        return add_side_tables(images, [each for each in manifests if each not in labelling], report)
    for manifest in manifests if not layout else ():
        _require_no_doubt(evidence, tree, manifest, bool(given))
    if tree is None:
        answers = [each.name for each in evidence.manifests if each.holds_answers]
        more = (
            f" {answers[0]} holds predictions, and gives labels only if you open it by name."
            if answers
            else ""
        )
        raise FslvizError(f"{evidence.tree}{more}")
    report.layout = f"the folders {tree.levels}"
    images = with_listed_strays(tree, labelling, report)
    kept = set(images["name"])
    report.skipped += [(name, reason) for name, reason in tree.skipped if name not in kept]
    return add_side_tables(images, manifests, report)


def _relevant_tables(
    evidence: FolderContents, tree: Tree | None, report: Report, layout: str | None, given: Mapping[str, str]
) -> list[Manifest]:
    """Return the tables that could label the pictures. Predictions and unrelated tables are left out.

    A damaged table is an error if it looks like a manifest.
    """
    manifests = []
    for manifest in evidence.manifests:
        if manifest.holds_answers:
            report.notes.append(f"{manifest.name} holds predictions, and is not used.")
        elif not _is_about_something_else(manifest):
            manifests.append(manifest)
    if given:  # The named columns apply only to the tables that have them.
        fitting = [each for each in manifests if not isinstance(each.fault, UnclearColumns)]
        if not any(len(each.found) for each in fitting):
            nothing = next(
                (no_files_found(each) for each in fitting if "path" in each.columns.roles and len(each.rows)),
                FslvizError(
                    f"--columns needs a table that lists the pictures, and {evidence.title} has none."
                ),
            )
            raise next((each.fault for each in manifests if each.fault), nothing)
        manifests = fitting
    if any(map(_gives_labels, manifests)):  # A workbook beside it is what it was saved from.
        manifests = [each for each in manifests if not each.name.lower().endswith(WORKBOOKS)]
    for manifest in (each for each in manifests if each.fault):
        workbook = manifest.name.lower().endswith(WORKBOOKS)
        says_more = bool(manifest.columns.roles.keys() - {"path"} or manifest.columns.one_hot)
        plain_text = manifest.name.lower().endswith((*TEXT_SUFFIXES, ".json")) and not manifest.split
        unreadable = is_called_manifest(manifest.name) and (not plain_text or len(manifest.found))
        no_other_labels = (len(manifest.found) or workbook) and (tree is None or tree.numbered)
        if (says_more and "path" in manifest.columns.roles) or unreadable or no_other_labels:
            if not layout:
                assert manifest.fault
                if workbook and tree:
                    raise FslvizError(
                        f"{manifest.fault} Or give --layout {tree.layout} to go by the folders."
                    )
                raise manifest.fault
            report.notes.append(f"Not used: {manifest.fault}")
    return [each for each in manifests if not each.fault]


def _is_about_something_else(manifest: Manifest) -> bool:
    if not manifest.table.has_header and any(map(_NOT_LABELS.match, words_in(manifest.table.stem))):
        return not is_called_manifest(manifest.name)
    # A table of the classes, whose ids happen to be names of pictures.
    labels, path = manifest.rows.get("label"), manifest.columns.roles.get("path", "")
    numbered = is_id(path) or not manifest.table.has_header
    return (
        labels is not None and labels.is_unique and numbered and manifest.rows["path"].str.isdecimal().all()
    )


def _gives_labels(manifest: Manifest) -> bool:
    return "label" in manifest.rows and bool(manifest.found["label"].ne("").any())


def _tables_replace_folders(evidence: FolderContents, tree: Tree, labelling: list[Manifest]) -> bool:
    """Decide whether the tables' labels should replace the class folders."""
    rows = pd.concat([each.found for each in labelling], ignore_index=True)
    odd, renamed = rows_at_odds(labelling, tree)
    covers_most = 2 * rows["name"].nunique() > len(tree.images)
    if odd.empty:
        says_more = any({"domain", "split", "synset"} & set(each.rows) for each in labelling)
        if not rows["name"].isin(tree.images["name"]).any():
            return not any(len(listed_strays(tree, each)) for each in labelling)
        return covers_most and (renamed or says_more)
    recognised = all(
        is_called_manifest(each.name) or re.match("(?i)label|class", each.columns.roles.get("label", ""))
        for each in labelling
    )
    # Folders whose names are the table's labels are classes, however many rows differ: these may be a model's.
    same_names = tree.class_by_key.keys() <= set(map(value_key, rows["label"].unique()))
    if (
        len(odd) > _FEW_AT_ODDS * len(rows)
        and not same_names
        and (tree.numbered or (covers_most and recognised))
    ):
        return True
    row = odd.iloc[0]
    more = f" {len(odd) - 1:,} more rows disagree." if len(odd) > 1 else ""
    manifest = next(each for each in labelling if each.name == row["table"])
    raise UnclearColumns(
        f"{line_of(row['table'], row['line'])} labels {some([row['path']])} as {some([row['label']])}, but its "
        f"folder is {some([row['folder']])}.{more} Give --layout {tree.layout} to go by the folders, or "
        f"{_option_for(manifest)} to go by the table.",
        manifest.columns,
        tree.layout,
    )


def _require_no_doubt(evidence: FolderContents, tree: Tree | None, manifest: Manifest, told: bool) -> None:
    """Raise an error if a table without usable labels might still be meant to label the pictures.

    `told` means that the user named its columns.
    """
    table, roles = manifest.table, manifest.columns.roles
    doubtful, called_so = tree is None or tree.numbered, is_called_manifest(manifest.name)
    if manifest.found.empty:
        # such as the list of a domain that was not downloaded
        labels = manifest.rows.get("label", pd.Series(dtype=str))
        if len(labels) and labels.str.isdecimal().all() and not doubtful:
            labels = manifest.rows["path"].map(lambda path: "".join(folders_of(path)[-1:]))
        of_these_classes = tree and labels.isin(tree.classes).any()
        long = 2 * len(manifest.rows) > len(evidence.names) and len(table.headings) > 1
        if "path" in roles and ("label" in roles or tree is None) and long and not of_these_classes:
            way_out = f" Or give --layout {tree.layout} to go by the folders." if tree else ""
            raise FslvizError(f"{no_files_found(manifest)}{way_out}")
        if doubtful and called_so and long and not of_these_classes and table.has_header:
            raise manifest.unclear(f"No column of {manifest.name} names the pictures.")
        return
    if _gives_labels(manifest):
        return
    free = [heading for heading in table.cells if heading not in (*roles.values(), WHOLE_LABEL)][:50]
    if tree is None and free:
        raise manifest.unclear(
            f"No column of {manifest.name} is plainly labels, and there are no class folders."
        )
    if tree is None:
        return
    dividing = {heading: table.text(heading)[manifest.found.index] for heading in free}
    dividing = {
        heading: values for heading, values in dividing.items() if 2 <= values.nunique() <= len(values) / 2
    }
    for heading, values in dividing.items():
        words = words_in(heading)
        # A table that says nothing else of the pictures was made for the sake of this column.
        hinted = (
            (len(table.headings) == 2 and not told)
            or any(map(_PERHAPS_LABELS.match, words))
            or "label" in table.stem.lower()
        )
        competes = doubtful or (hinted and not any(map(_NOT_LABELS.match, words)))
        if competes and len(
            rows_at_odds([replace(manifest, rows=manifest.found.assign(label=values))], tree)[0]
        ):
            path = {} if roles["path"].lower().startswith(("path", "file")) else {"path": roles["path"]}
            raise UnclearColumns(
                f"The classes could be the folders {some(tree.classes, 2)} or a column of {manifest.name}: "
                f"{some(table.headings, 8)}. Give --layout {tree.layout}, or --columns "
                f"{format_columns(path | {'label': heading})}.",
                manifest.columns,
                tree.layout,
            )


def no_files_found(manifest: Manifest) -> FslvizError:
    return FslvizError(
        f"None of the files in {manifest.name} is there, {some([manifest.rows['path'].iloc[0]])} for one. "
        "Paths must be absolute, or lead to pictures in or below the table's folder."
    )


def _option_for(manifest: Manifest) -> str:
    heading = manifest.columns.roles.get("label")
    return f"--columns label={heading}" if heading else f"open {manifest.name} itself"
