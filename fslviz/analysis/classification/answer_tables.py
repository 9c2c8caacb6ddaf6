"""A person's answers, from a dict or a table, as a label or None for each file."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fslviz.data.files import Files, Folder
from fslviz.data.names import means_no_value, name_key, shortened, some, value_key
from fslviz.data.opening import existing, is_path
from fslviz.data.tables import read_table
from fslviz.data.tables.columns import find_heading, recognise
from fslviz.data.tables.table import Table, distinct
from fslviz.errors import FslvizError, kind_of
from fslviz.outputs import unguarded

NONE_OF_THESE = "none of these"
MOST_CHARACTERS = 200  # of a new class's name
_NO_CLASS = (NONE_OF_THESE, "none", "outsider")
_YES = ("true", "1", "yes", "y", "x")

Verdicts = dict[str, str | None]


def verdicts_in(given: Any, places: Collection[str], labels: Sequence[str]) -> Verdicts:
    """Files and classes get their known spelling. Any other label is a new class."""
    given = _by_file(given)
    spellings = {value_key(label): label for label in labels} | {label: label for label in labels}
    return dict(zip(_files(given, places), (_label(each, spellings) for each in given.values()), strict=True))


def truth_in(given: Any, places: Collection[str], labels: Sequence[str]) -> Verdicts:
    """As `verdicts_in`, but the known labels may cover further pictures too, such as the examples."""
    given = _by_file(given)
    meant = dict(zip(given, _meant(given, places), strict=True))
    # A full name goes before a longer path that only ends in it.
    ranked = sorted((name for name in given if meant[name]), key=lambda name: str(name) in places)
    ours = {meant[name]: given[name] for name in ranked}
    return verdicts_in(ours or given, places, labels)


def _by_file(given: Any) -> Mapping[Any, Any]:
    if is_path(given):
        path = existing(given, "table of answers")
        given = answers_in(Folder(path.parent), path.name)
    elif isinstance(given, pd.DataFrame):
        given = _answers_of(Table("the table", given.set_axis(distinct(list(given.columns)), axis=1)))
    elif isinstance(given, pd.Series):
        given = given.to_dict()
    if not isinstance(given, Mapping):
        raise FslvizError(
            f"Answers are a dict from file to class or None, or a table, and not {kind_of(given)}."
        )
    return given


def answers_in(files: Files, name: str) -> Verdicts:
    return _answers_of(read_table(files, name))


def _answers_of(table: Table) -> Verdicts:
    """Every row that has a label. But of fslviz's own table, only those that a person gave or has typed over."""
    table.require_whole()
    roles = recognise(table, {}).roles
    if not {"path", "label"} <= roles.keys():
        raise FslvizError(f"{table.name} needs the columns file and label. {table.describe_columns()}")
    files, labels = (table.text(roles[role]).map(unguarded) for role in ("path", "label"))
    marked, belongs, probability = (
        find_heading(table, name) for name in ("by_person", "belongs", "probability")
    )
    taken = table.text(marked).map(value_key).isin(_YES) if marked else labels != ""
    if marked and probability:
        typed_over = _typed_over(table, labels, probability)
        if belongs:
            refused = taken & ~typed_over & (table.text(belongs).map(value_key) == "0")
            labels = labels.mask(refused, "")
        taken |= typed_over
    answers = pd.DataFrame({"file": files, "label": labels, "key": labels.map(value_key)})[
        taken & (files != "")
    ]
    answers = answers.drop_duplicates(["file", "key"])
    for name in answers["file"][answers["file"].duplicated()][:1]:
        raise FslvizError(f"{table.name} gives {shortened(name)!r} two labels. Keep one.")
    return {name: label or None for name, label in zip(answers["file"], answers["label"], strict=True)}


def _typed_over(table: Table, labels: pd.Series, probability: str) -> pd.Series:
    """A label that fslviz wrote has its own probability in its class's column."""
    columns = {
        value_key(each[2:-1]): each for each in table.cells if each.startswith("p(") and each.endswith(")")
    }
    written, keys, sure = pd.Series(not columns, labels.index), labels.map(value_key), table.text(probability)
    for key in columns.keys() & set(keys):
        written |= (keys == key) & (table.text(columns[key]) == sure)
    return ~written


def _files(given: Collection[Any], places: Collection[str]) -> list[str]:
    meant = _meant(given, places)
    if unknown := [str(name) for name, found in zip(given, meant, strict=True) if found is None]:
        raise FslvizError(
            f"The pictures to classify have no {some(unknown)}. Their names are like {some([*places][:1])}."
        )
    return list(map(str, meant))


def _meant(given: Iterable[Any], places: Collection[str]) -> Sequence[str | None]:
    names = [os.fspath(each) if is_path(each) else str(each) for each in given]
    if all(name in places for name in names):
        return names
    by_key = {name_key(Path(name).as_posix()): name for name in places}

    def meant(name: str) -> str | None:
        """A longer path, as a manifest has it, ends in the file's name."""
        parts = name_key(name.replace("\\", "/")).split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return name if name in places else next((by_key[each] for each in endings if each in by_key), None)

    return list(map(meant, names))


def _label(given: Any, spellings: dict[str, str]) -> str | None:
    if given is None or given is pd.NA or (isinstance(given, float) and np.isnan(given)):
        return None
    given = given.item() if getattr(given, "ndim", 1) == 0 else given
    if not isinstance(given, str | int | float) or isinstance(given, bool):
        raise FslvizError(f"An answer is a class's name, or None for none of them, and not {kind_of(given)}.")
    text = " ".join(str(given).split())
    if known := spellings.get(str(given)) or spellings.get(value_key(text)):
        return known
    if name_key(text) in _NO_CLASS:
        return None
    if means_no_value(text) or len(text) > MOST_CHARACTERS:
        raise FslvizError(
            f"A class cannot be called {shortened(text)!r}. For a picture of no class, answer “{NONE_OF_THESE}”."
        )
    return spellings.setdefault(value_key(text), text)
