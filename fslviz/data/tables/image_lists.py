"""Read lists whose lines are `path label`, separated by spaces. A path or a label may itself hold spaces."""

import re

import pandas as pd

from fslviz.data.images import EXTENSIONS
from fslviz.data.names import name_key, split_named
from fslviz.data.tables.columns import WHOLE_LABEL, known_heading
from fslviz.data.tables.table import Table, distinct, line_of

_LINE = re.compile(rf'"?(.+?(?:{"|".join(map(re.escape, EXTENSIONS))}))"?(?:[\s,;]+(.*))?', re.IGNORECASE)
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def read_image_list(text: str, name: str) -> Table | None:
    """Read the text as an image list. Return None if too few of its lines begin with a picture's path."""
    numbered = enumerate(text.splitlines(), start=1)
    lines = {number: line.strip(" \t,;") for number, line in numbered if line.strip(" \t,;")}
    matches = {number: _LINE.fullmatch(line) for number, line in lines.items() if not line.startswith("#")}
    rows = {number: (found[1], _words(found[2] or "")) for number, found in matches.items() if found}
    if 2 * len(rows) < len(matches) - 5 or not rows:
        return None
    first, fault = min(rows), None
    for number in matches:
        if number not in rows and (number > first or re.search(r"[/\\]\S+\s+\S", lines[number])):
            fault = f"{line_of(name, number)}: {lines[number][:60]!r} does not begin with a picture's path."
            break
    cells = pd.DataFrame({"1": [path for path, _ in rows.values()]}, list(rows))
    words = [each for _, each in rows.values()]
    header = next((_words(lines[number]) for number in reversed(matches) if number < first), [])
    if len(header) > 1 and known_heading(header[0]) and all(len(each) < len(header) for each in words):
        columns = pd.DataFrame(words, cells.index).reindex(columns=range(len(header) - 1)).fillna("")
        return Table(name, pd.concat([cells, columns], axis=1).set_axis(distinct(header), axis=1), fault)
    whole, further = [" ".join(each) for each in words], []
    folders = [name_key(re.split(r"[/\\]", f"/{path}")[-2]) for path in cells["1"]]
    while (verdict := _last_word_is_a_column(words, folders)) is not False:
        if verdict is None:
            fault = fault or (
                f"{line_of(name, first)}: the label could be {words[0][0]!r} or {whole[0]!r}. "
                f"Give --columns label=2 or --columns label={WHOLE_LABEL}."
            )
        further.append([each[-1] if each else "" for each in words])
        words = [each[:-1] for each in words]
    if any(words):
        for place, column in enumerate([[" ".join(each) for each in words], *reversed(further)], start=2):
            cells[str(place)] = column
    return Table(name, cells.assign(**{WHOLE_LABEL: whole}) if further else cells, fault, has_header=False)


def _words(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(text)]


def _last_word_is_a_column(words: list[list[str]], folders: list[str]) -> bool | None:
    """Return whether the last word is a column and not part of a label such as `ice cream`, or None if unclear."""
    labelled = [(each, folder) for each, folder in zip(words, folders, strict=True) if each]
    if not labelled or any(len(each) < 2 for each, _ in labelled):
        return False
    if all(name_key(" ".join(each)) == folder for each, folder in labelled):
        return False
    table = pd.DataFrame([(" ".join(each[:-1]), each[-1]) for each, _ in labelled], columns=["start", "last"])
    pairs = table.drop_duplicates()
    if pairs["start"].nunique() == 1:  # class 1, class 2
        return False
    numbers = pd.to_numeric(pairs["last"], errors="coerce").notna().all()
    in_folder = any(name_key(each[0]) == folder for each, folder in labelled)
    if in_folder or pairs["last"].map(split_named).notna().all() or pairs["last"].nunique() == 1:
        return True
    if pairs["start"].is_unique:  # Either reading gives the same classes: `cat 0`, or `sea lion`.
        return bool(numbers)
    recurring = pairs["last"].duplicated(keep=False).all() and pairs["start"].duplicated(keep=False).all()
    codes = numbers and (not pairs["last"].is_unique or pairs["start"].str.fullmatch(r"[-\d. ]+").all())
    return True if recurring or codes or 2 * len(pairs) > len(table) else None
