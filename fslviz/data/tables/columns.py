"""Find the roles of a table's columns: by their headings, by their contents, or as `--columns` says."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from fslviz.data.images import is_image
from fslviz.data.names import means_no_value, name_key, some, split_named, value_key, words_in
from fslviz.data.tables.table import Table, line_of
from fslviz.errors import FslvizError, require_kind

ROLES = ("path", "label", "domain", "group", "split", "synset", "features")
WHOLE_LABEL = "rest"  # in an image list: all that follows the path
_HEADINGS = {  # for each role, best first, and without their spaces
    "path": "path filepath imagepath filename file image imgpath imagename imagefile imagefilename img imgname "
    "paths files images filenames fname relativepath picture photo",
    "label": "label class classname labels category labelname classlabel categoryname finelabel groundtruth "
    "truelabel trueclass truth target targets classes classid labelid categoryid classidx classindex",
    "domain": "domain domains domainname",
    # The wider kinds of group come first, since a patient's lesions must all be on one side.
    "group": "group groups groupid patientid patient subjectid lesionid slide slideid sequence sequenceid",
    "split": "split splits",
    "synset": "synset wnid",
}
_KNOWN = {role: headings.split() for role, headings in _HEADINGS.items()}
GROUP_HEADINGS = _KNOWN["group"]
_IDS = ("imageid", "imgid", "fileid", "photoid", "pictureid", "idcode", "id", "name", "uid", "uuid")
_SPLIT_IF_IT_HOLDS_ONE = ("set", "subset", "dataset", "partition", "phase", "usage", "fold", "stage", "mode")
# As people type them, and as spreadsheets write TRUE and FALSE in their languages.
_YES = "1 true yes y x wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz doğru истина"
_NO = "0 false no n falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis yanliş ложь"
_FLAGS = dict.fromkeys(_YES.split(), 1) | dict.fromkeys(["", *_NO.split()], 0)
# One role=heading. A comma ends it if another role follows, outside any quotes or brackets.
_ENTRY = re.compile(r"""((?:(?<==)"(?:[^"]|"")*"|\([^()]*\)|[^,]|,(?!\s*[A-Za-z]+\s*=))+)""")
_SAMPLE = 200  # rows


class UnclearColumns(FslvizError):
    """An error that `--columns` or `--layout` can resolve. The app offers its headings and `layout` as choices."""

    def __init__(self, message: str, columns: "Columns", layout: str | None = None) -> None:
        super().__init__(message)
        self.columns, self.layout = columns, layout


@dataclass(frozen=True)
class Columns:
    headings: list[str]  # all that the table has
    roles: dict[str, str]  # the heading of each role that has one
    one_hot: list[str] = field(default_factory=list)  # a column for each class, in place of a label


def parse_columns(given: str | Mapping[str, str] | None) -> dict[str, str]:
    """Parse text such as `path=ID,label=SPECIES` into a heading for each role. A blank heading leaves its role out."""
    require_kind(given, str | Mapping | None, "columns as in 'path=ID,label=SPECIES', or a dict")
    if isinstance(given, str):
        entries = [each.partition("=") for each in _ENTRY.findall(given) if each.strip()]
        pairs = [
            (role.strip().lower() if sign else "", _unquoted(heading.strip()))
            for role, sign, heading in entries
        ]
    else:
        pairs = list((given or {}).items())
    roles = {{"class": "label", "file": "path"}.get(role, role): str(heading) for role, heading in pairs}
    if not roles.keys() <= set(ROLES) or len(roles) < len(pairs):
        raise FslvizError(
            f"--columns must be like path=ID,label=SPECIES, naming each of {', '.join(ROLES)} at most once."
        )
    return roles


def format_columns(roles: Mapping[str, str]) -> str:
    """Return the roles as text that `parse_columns` reads back, with quotes around headings that need them."""
    quoted = {
        role: '"' + each.replace('"', '""') + '"' if re.search("[,\"'(]", each) else each
        for role, each in roles.items()
    }
    return ",".join(f"{role}={heading}" for role, heading in quoted.items())


def _unquoted(heading: str) -> str:
    found = re.fullmatch(r"""(["'])(.*)\1""", heading, re.DOTALL)
    return found[2].replace('""', '"') if found else heading


def heading_key(heading: str) -> str:
    return "".join(words_in(heading))


def known_heading(cell: str) -> bool:
    key = heading_key(cell) if len(cell) < 40 else ""
    return key in _IDS or any(key in headings for headings in _KNOWN.values())


def is_id(heading: str) -> bool:
    return heading_key(heading) in _IDS


def find_heading(table: Table, wanted: str) -> str | None:
    """Return the heading that matches `wanted` in any letter case, or None. An exact match is preferred."""
    found = [heading for heading in table.headings if name_key(heading) == name_key(wanted)]
    return wanted if wanted in found else next(iter(found), None)


def recognise(table: Table, given: Mapping[str, str]) -> Columns:
    """Find each role's column. The roles in `given` take precedence.

    Raise `UnclearColumns` if `given` names a missing column, or if a role's heading occurs twice.
    """
    roles, nothing = {}, Columns(table.headings, {})
    for role, wanted in given.items():
        if wanted and role != "features":
            if not (heading := find_heading(table, wanted)):
                raise UnclearColumns(
                    f"{table.name} has no column {wanted!r}. {table.describe_columns()}", nothing
                )
            roles[role] = heading
    by_key = defaultdict(list)
    for heading in table.headings if table.has_header else ():
        if heading not in roles.values():
            by_key[heading_key(re.sub(r" \(\d+\)$", "", heading))].append(heading)
    if table.pictures and "path" not in given:
        roles["path"] = table.pictures[0]
    for role in (role for role in _KNOWN if role not in given and role not in roles):
        found = next((by_key[key] for key in _KNOWN[role] if key in by_key), [])
        if len(found) > 1:
            raise UnclearColumns(f"{table.name} has two columns called {found[0]!r}. Keep one.", nothing)
        if found and (role == "path" or found[0] not in table.pictures):
            roles[role] = found[0]
    if "label" in roles and "label" not in given:
        others = [by_key[key][0] for key in _KNOWN["label"] if key in by_key]
        roles["label"] = _in_words(table, roles["label"], others)
    roles = _by_content(table, roles, given)
    guessed = None if "group" in given else roles.get("group")
    free = [heading for heading in table.cells if heading not in roles.values() or heading == guessed]
    one_hot = _one_hot(table, free) if table.has_header and "label" not in {*roles, *given} else []
    if guessed in one_hot:  # It is a class, such as a playground's slide.
        del roles["group"]
    return Columns(table.headings, roles, one_hot)


def flags(table: Table, headings: list[str]) -> pd.DataFrame:
    """Read yes/no columns as ones and zeros, with NaN for a cell that is neither."""

    def flag(heading: str) -> pd.Series:
        column = table.text(heading)
        return column.map({value: _FLAGS.get(value_key(value)) for value in column.unique()}).astype(float)

    return pd.DataFrame({heading: flag(heading) for heading in headings})


def ticks_in(table: Table, heading: str, strict: bool = True) -> pd.Series:
    """Return whether each cell says yes. If `strict`, a cell that says neither yes nor no is an error."""
    ticks = flags(table, [heading])[heading]
    for line in ticks.index[ticks.isna() & strict][:1]:
        cell = some([table.text(heading)[line]])
        raise FslvizError(f"{line_of(table.name, line)}: {heading} is {cell}. Write true or false there.")
    return ticks == 1


def advice(table: Table, columns: Columns) -> str:
    wanted = ",".join(f"{role}=COLUMN" for role in ("path", "label") if role not in columns.roles)
    return f"Give --columns {wanted or 'path=COLUMN'}, of {some(table.headings, 8)}."


def _in_words(table: Table, label: str, others: list[str]) -> str:
    """Prefer a column of class names, such as `label_name`, to the numbers that it matches one to one."""
    for heading in (each for each in others if each != label and each in table.cells):
        pairs = pd.DataFrame({"number": table.text(label), "name": table.text(heading)}).drop_duplicates()
        named = all(
            means_no_value(name)
            if means_no_value(number)
            else value_key(number).isdecimal() and name[:1].isalpha()
            for number, name in pairs.to_numpy()
        )
        if named and pairs["number"].is_unique and pairs["name"].is_unique:
            return heading
    return label


def _by_content(table: Table, roles: dict[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Return `roles` with any path and split columns that can be recognised by their cells."""
    roles = dict(roles)
    for heading in list(table.cells)[:_SAMPLE]:
        wants_path, wants_split = ("path" not in {*roles, *given}), ("split" not in {*roles, *given})
        if heading in roles.values() or not (wants_path or wants_split):
            continue
        sample = table.text(heading, _SAMPLE)
        if wants_path and 2 * sum(map(is_image, sample)) > len(sample):
            roles["path"] = heading
        elif wants_split and (not table.has_header or heading_key(heading) in _SPLIT_IF_IT_HOLDS_ONE):
            values = [value for value in table.text(heading).unique() if value]
            if values and all(map(split_named, values)):
                roles["split"] = heading
    return roles


def _one_hot(table: Table, free: list[str]) -> list[str]:
    """Return the one-hot label columns, if most rows tick exactly one of them and few tick several."""
    named = [heading for heading in free if not split_named(heading.lower().removeprefix("is"))]
    likely = [h for h in named if all(value_key(cell) in _FLAGS for cell in table.text(h, 20))]
    ticks = flags(table, likely).dropna(axis=1)
    ticks = ticks.loc[:, ticks.any() & ~ticks.all()]
    counts = ticks.sum(axis=1)
    if ticks.shape[1] > 1 and (counts == 1).mean() > 0.5 and (counts > 1).mean() <= 0.1:
        return list(ticks.columns)
    return []
