"""Replace an earlier table of labels without losing what a person typed into it."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from fslviz import outputs
from fslviz.analysis.classification.answers import Pictures, Said
from fslviz.analysis.classification.label_tables import Answer
from fslviz.data.names import name_key, some, value_key
from fslviz.data.opening import PathLike
from fslviz.data.tables.seals import NONE_OF_THESE, PERSON, sealed
from fslviz.data.unlabelled import Originals
from fslviz.errors import FslvizError


def require_no_answer_lost(
    path: PathLike, kind: outputs.OutputKind, kept: Iterable[Answer], originals: Originals | None = None
) -> Path:
    """Do as `outputs.require_writable`, and also refuse to replace a table with answers that are not among `kept`."""
    target = outputs.require_writable(path, kind)
    if not target.is_file() or not target.stat().st_size:
        return target
    safe = {(name, _meaning(each.label)) for each in kept for name in (each.file, each.digest)}
    try:
        pictures = Pictures({}, originals)
        earlier = [each for each in Said.of(target).answers if not pictures.is_example(each)]
    except FslvizError as error:
        raise FslvizError(f"{os.fspath(path)} was edited, and is not replaced. {error}") from error
    if lost := [
        each.file for each in earlier if (each.digest or each.file, _meaning(each.label)) not in safe
    ]:
        raise FslvizError(
            f"{os.fspath(path)} holds a person's answers that would be lost, for {some(lost)}. "
            "Give that table as the answers too, or choose another name."
        )
    return target


def keep_lapsed(lapsed: list[Answer], beside: Path) -> Path:
    """Add answers whose pictures are gone to a table of their own, which can be given as answers later."""
    path = beside.with_name(f"{beside.stem}-lapsed.csv")
    earlier = Said.of(path).answers if outputs.require_writable(path, outputs.LAPSED).is_file() else []
    rows = [(each.file, each.label or NONE_OF_THESE, each.digest) for each in (*earlier, *lapsed)]
    table = pd.DataFrame(rows, columns=outputs.LAPSED.pattern.split(",")).drop_duplicates(
        ["file", "digest"], keep="last"
    )
    digests = sealed(table["digest"].tolist(), table["answer"].tolist(), [PERSON] * len(table))
    outputs.write_table(
        table.assign(digest=table["digest"].mask(table["digest"] != "", digests)), path, outputs.LAPSED
    )
    return path


def _meaning(label: str | None) -> str:
    return "" if label is None or name_key(label) == NONE_OF_THESE else value_key(label)
