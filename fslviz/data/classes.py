"""The class table: which classes are for training, and any senses that came with the data."""

import re
from pathlib import Path

import pandas as pd

from fslviz.data.dataset import FEWEST_TO_TRAIN, Report
from fslviz.data.files import Folder
from fslviz.data.labels import where
from fslviz.data.names import name_key, some, value_key
from fslviz.data.readers.manifests import splits_in
from fslviz.data.tables import read_table
from fslviz.data.tables.columns import recognise
from fslviz.data.tables.table import line_of
from fslviz.errors import FslvizError
from fslviz.outputs import unguarded
from fslviz.storage import key_of

FEWEST_TO_SPLIT = 20
_SAID = ("synset", "split", "wording")  # the columns in which a table can describe a class
# The proportions of Office-Home's 38, 12 and 15 classes.
_VAL_SHARE, _TEST_SHARE, _FEWEST_HELD_OUT = 12 / 65, 15 / 65, 5


def class_table(images: pd.DataFrame, report: Report, given: Path | None) -> pd.DataFrame:
    """Build the table of `label, synset, split`, sorted by label.

    If the `given` table has splits, the classes that it does not list are left out.
    """
    classes = pd.DataFrame(
        {"synset": "", "split": ""}, pd.Index(sorted(images["label"].unique()), name="label")
    )
    table = pd.DataFrame() if given is None else _read(given, images, report)
    if "synset" in images:
        classes.update(_value_by_class(images, "synset"))
    if "split" in table:
        omitted = classes.index.difference(table.index).tolist()
        if omitted:
            report.notes.append(f"Left out, because the class table does not list them: {some(omitted)}.")
        classes = classes.drop(index=omitted)
    elif "split" in images and not _splits_images(images, report):
        classes.update(_value_by_class(images, "split"))
    if "wording" in table:
        classes["wording"] = ""
    classes.update(table)
    classes["split"] = _completed_splits(classes["split"], report)
    return classes.reset_index()


def _read(path: Path, images: pd.DataFrame, report: Report) -> pd.DataFrame:
    labels = pd.Index(images["label"].unique())
    table = _columns_of(path)
    spellings = {value_key(label): label for label in labels} | {label: label for label in labels}
    if "number" in images:  # the manifest's own labels, for which the folders gave names
        spellings = dict(zip(images["number"], images["label"], strict=True)) | spellings

    def match(label: str) -> str | None:
        return spellings.get(label) or spellings.get(value_key(label)) or spellings.get(unguarded(label))

    matched = table["label"].map(match)
    unknown = table["label"][matched.isna()]
    if len(unknown):
        unlisted = labels.difference(matched.dropna()).tolist()
        if unlisted:
            raise FslvizError(
                f"{line_of(path.name, unknown.index[0])}: the data has no class {unknown.iloc[0]!r}. "
                f"Its unlisted classes are {some(unlisted)}."
            )
        report.notes.append(f"{path.name} also lists {some(unknown.tolist())}, which the data lacks.")
    table = table.assign(label=matched).dropna()
    columns = {column: _value_by_class(table, column) for column in _SAID if column in table}
    return pd.DataFrame(columns, pd.Index(table["label"].unique()))


def _columns_of(path: Path) -> pd.DataFrame:
    """Read a class table: `label`, any of `synset`, `split` and `wording`, and each row's `table` and `line`."""
    read = read_table(Folder(path.parent), path.name)
    read.require_whole()
    roles = recognise(read, {"path": ""}).roles
    if wording := next((each for each in read.headings if name_key(each) == "wording"), None):
        roles = {**roles, "wording": wording}
    table = pd.DataFrame({role: read.text(roles[role]) for role in ("label", *_SAID) if role in roles})
    table = table.loc[:, (table != "").any()]
    if "label" not in table or table.shape[1] < 2:
        raise FslvizError(
            f"{path.name} needs the column label, and one of synset, split and wording. {read.describe_columns()}"
        )
    if "split" in table:
        table["split"] = splits_in(table["split"], path.name)
    return table[(table != "").any(axis=1)].assign(table=path.name, line=lambda rows: rows.index)


def _value_by_class(table: pd.DataFrame, column: str) -> pd.Series:
    """Return the value of `column` for each class that has one. Raise an error if a class has two."""
    rows = table[table[column] != ""].assign(**{column: lambda rows: rows[column].str.lower()})
    counts = rows.groupby(["label", column])[column].transform("size")
    said = rows.iloc[(-counts).argsort(kind="stable")].drop_duplicates(
        ["label", column]
    )  # the usual value first
    for _, odd in said[said["label"].duplicated()][:1].iterrows():
        usual = said[said["label"] == odd["label"]].iloc[0]
        raise FslvizError(
            f"{where(odd, column)} gives class {some([odd['label']])} more than one {column}: {odd[column]}, "
            f"where {where(usual, column)} has {usual[column]}. Keep one."
        )
    return said.set_index("label")[column]


def _splits_images(images: pd.DataFrame, report: Report) -> bool:
    """Return whether the splits divide each class's images, as an ordinary train/test split does, and note it.

    Few-shot learning must split the classes instead.
    """
    splits = images[images["split"] != ""].groupby("label")["split"].nunique()
    # In anomaly detection, as in MVTec AD, a whole split has nothing but a class that another split has too.
    shared = images["label"].map(splits > 1).eq(True).groupby(images["split"]).all().drop("", errors="ignore")
    if (splits > 1).mean() < 0.5 and not shared.any():
        return False
    report.notes.append("The same classes are in more than one split, so the splits' images are pooled.")
    return True


def _completed_splits(splits: pd.Series, report: Report) -> pd.Series:
    blank = splits.index[splits == ""].tolist()
    if 0 < len(blank) < len(splits):
        raise FslvizError(f"Some classes have a split, but not {some(blank)}. Give all of them one, or none.")
    splits = splits.copy()
    if blank and _is_cub(blank):
        report.notes.append(
            "CUB is split as by Chen et al. (2019): odd classes train, and even ones alternate val and test."
        )
        return splits.index.to_series().map(
            lambda label: ("test", "train", "val", "train")[int(label[:3]) % 4]
        )
    if blank:
        splits[:] = "train" if len(splits) >= FEWEST_TO_SPLIT else "test"
    if set(splits) == {"train", "val"}:
        report.notes.append("There are no test classes, so the val classes serve as those.")
        splits = splits.replace("val", "test")
    # Classes are ordered by a hash of the name, so that every machine draws alike and a new class moves few others.
    train = sorted(splits.index[splits == "train"], key=lambda label: key_of(name_key(label)))
    shares = {
        split: share
        for split, share in (("test", _TEST_SHARE), ("val", _VAL_SHARE))
        if split not in set(splits)
    }
    counts = {split: max(_FEWEST_HELD_OUT, round(share * len(splits))) for split, share in shares.items()}
    if counts and len(train) - sum(counts.values()) >= FEWEST_TO_TRAIN["train"]:
        for split, count in counts.items():
            splits[train[:count]], train = split, train[count:]
        report.notes.append(
            f"The {' and '.join(counts)} classes were drawn with a fixed seed. A class table sets your own."
        )
    elif "test" in counts:
        splits[:] = "test"
    return splits


def _is_cub(labels: list[str]) -> bool:
    numbered = all(re.match(r"\d{3}\.", label) for label in labels)
    return len(labels) == 200 and numbered and labels[0] == "001.Black_footed_Albatross"
