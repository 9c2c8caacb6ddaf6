"""Clean up the labels and domains as they were written, so that every picture has one of each."""

import re

import pandas as pd

from fslviz.data.dataset import Report
from fslviz.data.names import means_no_value, name_key, names_joined_by, respellings, some, value_key
from fslviz.data.readers.layouts import NO_LABEL
from fslviz.data.readers.manifests import several_labels
from fslviz.data.tables.table import line_of
from fslviz.errors import FslvizError

_PERHAPS_MISSING = ("NA", "None", "none")  # as R and Python write it, though a class may be called so


def settle_labels(images: pd.DataFrame, report: Report, one_row_each: bool = True) -> pd.DataFrame:
    """Return the images with one label and domain each, and with one spelling of every name.

    Rows that lack either are left out and reported. A conflict raises an error that names its lines.
    """
    images = images.assign(label=_single_labels(images, report))
    for role in images.columns.intersection(["label", "domain"]):
        missing = _missing(images, role)
        left_out = images[missing]
        if one_row_each:  # Another row may have what this one lacks.
            left_out = left_out[~left_out["name"].isin(images["name"][~missing])].drop_duplicates("name")
        report.skipped += [
            (row["name"], f"no {role}{_where(row, role, ' ({})')}") for row in left_out.to_dict("records")
        ]
        images = images[~missing]
        if spellings := respellings(images[role]):
            images = images.assign(**{role: images[role].map(spellings).fillna(images[role])})
            rare, usual = next(iter(spellings.items()))
            report.notes.append(f"Spellings of one {role} are read as one, as {rare!r} is with {usual!r}.")
        if one_row_each:
            _require_one_each(images, role)
    if "group" in images:  # A picture without a group is a group of its own.
        keys = {each: "" if means_no_value(each) else value_key(each) for each in images["group"].unique()}
        keys |= dict.fromkeys(_PERHAPS_MISSING, "")
        first_spellings = {key: each for each, key in reversed(keys.items())} | {"": ""}
        images = images.assign(group=images["group"].map(keys).map(first_spellings))
        if one_row_each:
            _require_one_each(images[images["group"] != ""], "group")
    for what in (NO_LABEL, "no domain"):
        if count := sum(reason.startswith(what) for _, reason in report.skipped):
            report.notes.append(f"Left out, with {what}: {count:,} image{'s' * (count > 1)}.")
    if "domain" in images:
        sizes = images["domain"].map(images["domain"].value_counts())
        for _, row in images[(sizes == 1) & (sizes.max() > 2)][:1].iterrows():
            place = _where(row, "domain", "{}") or row["name"]
            report.notes.append(f"{place} alone has the domain {some([row['domain']])}.")
    if not one_row_each:
        return images
    # A picture that is listed in two splits keeps both rows, for the class table to judge.
    return images.drop_duplicates(images.columns.intersection(["name", "split", "synset"]))


def where(row: pd.Series, role: str = "label") -> str:
    """Return the table and line that gave a row its `role`, or else the picture's name."""
    return _where(row, role, "{}") or row["name"]


def _where(row: pd.Series | dict, role: str, form: str) -> str:
    table, line = (row.get(f"{role} {key}", row.get(key)) for key in ("table", "line"))
    return form.format(line_of(table, int(line))) if isinstance(table, str) and line else ""


def _missing(images: pd.DataFrame, role: str) -> pd.Series:
    values = set(images[role].unique())
    missing = set(filter(means_no_value, values))
    keys = {value_key(value) for value in values - missing}
    if keys == {"1"}:  # two classes, called 1 and −1
        missing = {value for value in missing if value_key(value) != "-1"}
    missing -= {"-"} if "+" in values else set()  # positive and negative
    others = values - missing - set(_PERHAPS_MISSING)
    for word in values.intersection(_PERHAPS_MISSING):
        names = images["name"][images[role] == word]
        is_a_folder = names.map(
            lambda name, word=word: name_key(word) in map(name_key, name.split("/"))
        ).any()
        among_numbers = all(value_key(value).isdecimal() for value in others)
        among_codes = any(len(value) == 2 and value.isupper() for value in others)  # EU, NA
        if not is_a_folder and (among_numbers or (word == "NA" and not among_codes)):
            missing.add(word)
    return images[role].isin(missing)


def _single_labels(images: pd.DataFrame, report: Report) -> pd.Series:
    """Return the labels with any list of one unwrapped. Raise an error if a cell holds several labels."""
    labels = images["label"]
    if "table" not in images:
        return labels
    values, single, joined = set(labels.unique()), {}, []
    for value in sorted(values):
        listed = re.fullmatch(r"\[(.*)\]", value)
        if listed:
            quoted = re.findall(r"""(["'])(.*?)\1""", listed[1])
            parts = [text for _, text in quoted] or listed[1].replace(",", " ").split()
        else:
            words = names_joined_by(" ", re.sub(r"\s*(\band\b|[/+&\s])\s*", " ", value), values - {value})
            if len(words) > 1 and values.issuperset(words):
                joined.append(value)
            numbers = re.fullmatch(r"\d+( +\d+)+", value) and not re.fullmatch(r"\d{1,3}( 000)+", value)
            parts = value.split() if numbers else [part.strip() for part in re.split("[|;,]", value)]
            if not (numbers or values.issuperset(parts)) or value_key(value).isdecimal():
                continue
        if len(set(parts)) > 1:
            raise several_labels(where(images[labels == value].iloc[0]), parts)
        single[value] = "".join(parts[:1])
    if joined:  # They are not refused, since a sea lion is neither a sea nor a lion.
        report.notes.append(
            f"{some(joined)} could be several labels in one cell, as in {where(images[labels == joined[0]].iloc[0])}. "
            "fslviz takes each for a class of its own. If that is wrong, give those pictures one label or none."
        )
    return labels.map(single).fillna(labels) if single else labels


def _require_one_each(images: pd.DataFrame, role: str) -> None:
    said = images.drop_duplicates(["name", role])
    for name in said["name"][said["name"].duplicated()][:1]:
        first, second = (row for _, row in said[said["name"] == name][:2].iterrows())
        way_out = (
            "Keep one."
            if first.get("table") == second.get("table")
            else "Keep one, or open one table by name."
        )
        raise FslvizError(
            f"{name} has the {role} {some([first[role]])} in {where(first, role)}, and {some([second[role]])} in "
            f"{where(second, role)}. {way_out}"
        )
