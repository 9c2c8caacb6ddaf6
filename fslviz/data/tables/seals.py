"""The `digest` column of a table that fslviz writes: the picture's own digest, and a seal of the row's label.

The first follows the picture to another name. The second shows whether the label was typed over, however the table
was saved since.
"""

import re
from collections.abc import Sequence

import pandas as pd

from fslviz.data.names import name_key, value_key
from fslviz.data.tables.columns import find_heading
from fslviz.data.tables.table import Table
from fslviz.outputs import unguarded
from fslviz.storage import key_of

NONE_OF_THESE = "none of these"
GUESS, PERSON, EXAMPLE = "guess", "person", "example"  # where a label came from
_SEALED = re.compile(r"([0-9a-f]{32})-([0-9a-f]{6})")


def sealed(digests: Sequence[str], labels: Sequence[str], origins: Sequence[str]) -> list[str]:
    seals = {pair: _seal(*pair) for pair in set(zip(labels, origins, strict=True))}
    return [
        f"{digest}-{seals[label, origin]}"
        for digest, label, origin in zip(digests, labels, origins, strict=True)
    ]


def seals_for(labels: pd.Series, origin: str) -> pd.Series:
    return labels.map({text: _seal(text, origin) for text in labels.unique()})


def breaks_seal(labels: pd.Series, seals: pd.Series) -> pd.Series:
    """Return which rows have a seal, and a label other than the one that fslviz wrote."""
    broken = seals != ""
    for origin in (GUESS, PERSON, EXAMPLE):
        broken &= seals != seals_for(labels, origin)
    return broken


def _seal(label: str, origin: str) -> str:
    return key_of("" if name_key(label) == NONE_OF_THESE else value_key(label), origin)[:6]


def sealed_columns(table: Table) -> pd.DataFrame:
    """Return each row's `answer`, `digest` and `seal`, which are empty where the table has none."""
    answers, digests = (
        table.text(heading)
        if (heading := find_heading(table, name))
        else pd.Series("", table.cells.index, str)
        for name in ("answer", "digest")
    )
    parts = digests.str.lower().str.extract(_SEALED).fillna("")
    return pd.DataFrame({"answer": answers.map(unguarded), "digest": parts[0], "seal": parts[1]}, dtype=str)


def typed_labels(table: Table, labels: pd.Series) -> pd.Series:
    """Return the label that a person answered or typed over, for each sealed row that has one."""
    answers, _, seals = (column for _, column in sealed_columns(table).items())
    typed_over = breaks_seal(labels, seals)
    answered = (answers != "") & ~(typed_over & (seals == seals_for(answers, PERSON)))
    said = answers.where(answered, labels)[(seals != "") & (answered | typed_over)]
    return said.mask(said.map(name_key) == NONE_OF_THESE, "")
