"""Build fslviz's table of labels, and read a person's answers from any table of labels."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fslviz.data.names import shortened, value_key
from fslviz.data.tables.columns import heading_key, recognise, ticks_in
from fslviz.data.tables.seals import (
    GUESS,
    NONE_OF_THESE,
    PERSON,
    breaks_seal,
    sealed,
    sealed_columns,
    seals_for,
)
from fslviz.data.tables.table import Table, line_of
from fslviz.errors import FslvizError
from fslviz.outputs import unguarded
from fslviz.workspace.result import BELONGS_ABOVE

LEADING = (
    "file",
    "label",
    "probability",
    "second_label",
    "second_probability",
    "belongs",
    "by_person",
    "answer",
    "digest",
)
_SURENESS = re.compile("prob|conf|score|certain")  # matches the heading of a column of confidences


class Answer(NamedTuple):
    file: str
    digest: str  # of the picture, or empty if the table does not give it
    label: str | None
    of_known_class: bool = False  # The table shows that the job had this class, so it is no slip of the hand.
    may_be_missorted: bool = False  # The changed labels are the table's own, in another order.


def table_of(
    pictures: pd.DataFrame,
    classes: Sequence[str],
    labels: np.ndarray,
    probabilities: np.ndarray,
    belongs: np.ndarray,
    by_person: np.ndarray | bool = False,
) -> pd.DataFrame:
    """Build the table of labels for `pictures`, which has `name` and `digest`.

    There may be many millions of probabilities, so they are copied only once.
    """
    rows, names, values = (
        np.arange(len(pictures)),
        np.array(classes, dtype=object),
        probabilities.astype(float),
    )
    values[rows, labels] = -1
    second = values.argmax(1)
    values[rows, labels] = probabilities[rows, labels]
    aside, by_person = belongs < BELONGS_ABOVE, np.broadcast_to(by_person, len(rows))
    values[aside & by_person] = np.nan
    table = pd.DataFrame(values.round(4, out=values), columns=[f"p({name})" for name in names], copy=False)
    given = np.where(aside, "", names[labels])
    leading = (
        pictures["name"].tolist(),
        given,
        np.where(aside, np.nan, values[rows, labels]),
        np.where(aside, "", names[second]),
        np.where(aside, np.nan, values[rows, second]),
        belongs.astype(float).round(4),
        by_person.copy(),
        np.where(by_person, np.where(aside, NONE_OF_THESE, given), ""),
        sealed(pictures["digest"].tolist(), given.tolist(), np.where(by_person, PERSON, GUESS).tolist()),
    )
    for place, (heading, column) in enumerate(zip(LEADING, leading, strict=True)):
        table.insert(place, heading, column)
    return table


def answers_of(table: Table) -> list[Answer]:
    """Return a table's answers: every labelled row of a plain table, but only a person's own in one with guesses."""
    table.require_whole()
    roles, own = recognise(table, {}).roles, {heading_key(each): each for each in reversed(table.headings)}
    if "path" not in roles or not ("label" in roles or "answer" in own):
        raise FslvizError(f"{table.name} needs the columns file and label. {table.describe_columns()}")
    rows = sealed_columns(table).assign(
        file=table.text(roles["path"]).map(unguarded),
        label=table.text(roles["label"]).map(unguarded) if "label" in roles else "",
    )
    others = [
        each
        for each in table.cells
        if each not in roles.values() and heading_key(each) not in map(heading_key, LEADING)
    ]
    classes = {value_key(each[2:-1]): each for each in table.cells if re.fullmatch(r"(?is)p\(.*\)", each)}
    has_sureness = any(
        _SURENESS.search(heading_key(each)) and _numbers(table, each).notna().any() for each in others
    )
    if (
        classes
        or has_sureness
        or own.keys() & {"byperson", "answer", "probability"}
        or rows["seal"].ne("").any()
    ):
        names = {*classes, *rows["label"].map(value_key)} - {""}
        rows = _by_a_person(table, rows, own, classes)
        _require_no_further_answers(table, others, names)
    else:
        rows = rows[rows["label"] != ""].assign(known=False, missorted=False)
    return [
        Answer(row.file, row.digest, row.label or None, row.known, row.missorted)
        for row in rows.itertuples()
        if row.file or row.digest
    ]


def _by_a_person(
    table: Table, rows: pd.DataFrame, own: dict[str, str], classes: dict[str, str]
) -> pd.DataFrame:
    """Return the rows whose label a person gave, confirmed or typed over.

    `own` maps keys to the table's headings, and `classes` maps class keys to the headings of their probabilities.
    """
    labels, said, unsealed = rows["label"], rows["answer"], rows["seal"] == ""

    def as_written(column: pd.Series, origin: str) -> pd.Series:
        return rows["seal"] == seals_for(column, origin)

    guessed, earlier = as_written(labels, GUESS), as_written(labels, PERSON)
    typed_over = breaks_seal(labels, rows["seal"]) & labels.ne("").any()
    confirmed = unsealed | guessed
    confirmed &= ticks_in(table, own["byperson"], strict=unsealed.any()) if "byperson" in own else False
    if unsealed.any() and labels.ne("").any():
        typed_over |= unsealed & _typed_over_by_probabilities(table, labels, own, classes)
    if "belongs" in own:  # An earlier fslviz wrote a class beside *none of these*.
        labels = labels.mask(unsealed & confirmed & ~typed_over & (_numbers(table, own["belongs"]) == 0), "")
    # An earlier answer stands in both columns. If the label was then typed over, that is the later word.
    said = said.mask(typed_over & as_written(said, PERSON), "")
    torn = typed_over & (said != "") & (labels != "") & (labels.map(value_key) != said.map(value_key))
    for line in rows.index[torn][:1]:
        raise FslvizError(
            f"{line_of(table.name, line)}: the label was changed to {shortened(labels[line])!r}, but the answer is "
            f"{shortened(said[line])!r}. Keep one."
        )
    standing = confirmed | (earlier & ("answer" not in own))
    final = said.where(said != "", labels)
    known = (
        final.map(value_key).isin(classes)
        | as_written(final, PERSON)
        | (standing & ~typed_over & (said == ""))
    )
    changed = typed_over & ~unsealed
    reordered = sorted(seals_for(labels[changed], GUESS)) == sorted(rows["seal"][changed])
    return rows.assign(label=final, known=known, missorted=changed & reordered)[
        (said != "") | typed_over | standing
    ]


def _require_no_further_answers(table: Table, headings: list[str], names: set[str]) -> None:
    """Refuse a column of the person's own that holds classes, since their corrections would be passed over."""
    for heading in headings:
        if re.fullmatch(r"(?is)p\(.*\)|unnamed.*|", heading):
            continue
        cells = table.text(heading)
        keys = cells[cells != ""].map(value_key)
        if 2 * keys.isin(names).sum() > len(keys):
            raise FslvizError(
                f"The column {shortened(heading)!r} of {table.name} holds names of classes. If those are your answers, "
                "move them to a column called answer. If they are not, remove that column."
            )


def _typed_over_by_probabilities(
    table: Table, labels: pd.Series, own: dict[str, str], classes: dict[str, str]
) -> pd.Series:
    """Return which labels were typed over, judging by the probabilities beside them. It serves rows without a seal."""
    keys = labels.map(value_key)
    if not classes and not own.keys() & {"byperson", "answer"}:
        raise FslvizError(
            f"{table.name} has probabilities, so it holds guesses, and nothing shows which labels a person gave. "
            "Put your answers into a column called answer."
        )
    second = table.text(own["secondlabel"]).map(unguarded).map(value_key) if "secondlabel" in own else None
    typed = pd.Series(False, labels.index) if second is None else (keys == second) & (keys != "")
    if classes:
        shares = pd.DataFrame({key: _numbers(table, heading) for key, heading in classes.items()})
        top, places = shares.max(axis=1), shares.columns.get_indexer(keys)
        its_own = pd.Series(shares.to_numpy()[np.arange(len(keys)), places], labels.index)
        written = _numbers(table, own["probability"]) if "probability" in own else top
        # The probabilities may have been rounded, so the nearer of the two counts.
        moved = (its_own < top) & ((written - top).abs() < (written - its_own).abs())
        typed |= (moved | (places < 0) | written.isna()) & ((keys != "") | ("answer" not in own))
    return typed


def _numbers(table: Table, heading: str) -> pd.Series:
    """Read a column as shares from 0 to 1, even if it was saved in percent or with a decimal comma."""
    text = table.text(heading)
    values = pd.to_numeric(text.str.replace(",", ".").str.rstrip("% \u00a0\u202f"), errors="coerce")
    return values / 100 if text.str.endswith("%").any() or values.max() > 1 else values
