"""Read a person's answers from a dict or a table, and match them with the pictures and classes."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fslviz.analysis.classification.label_tables import Answer, answers_of
from fslviz.data.files import Files, Folder
from fslviz.data.names import means_no_value, name_key, shortened, some, value_key, words_in
from fslviz.data.opening import existing, is_path
from fslviz.data.tables import read_table
from fslviz.data.tables.records import table_of
from fslviz.data.tables.seals import NONE_OF_THESE
from fslviz.data.unlabelled import Originals
from fslviz.errors import FslvizError, kind_of

MOST_CHARACTERS = 200  # of a new class's name
_NO_CLASS = (NONE_OF_THESE, "none", "outsider")
_PLAIN_NAME = re.compile(r"[^\[\]{}\"?!;|]*[^\[\]{}\"?!;|.,:]")
_ALIKE = 0.8  # by difflib's ratio

Verdicts = dict[str, str | None]


class UnknownClasses(FslvizError):
    """An error for answers that name classes which the job lacks. The app offers to add them."""

    def __init__(self, message: str, names: list[str]) -> None:
        super().__init__(message)
        self.names = names


@dataclass(frozen=True, eq=False)
class Pictures:
    """The pictures to classify, which can be looked up by name, path or digest."""

    digests: Mapping[str, str]  # by name
    originals: Originals | None = None

    @classmethod
    def of(cls, images: pd.DataFrame, originals: Originals | None) -> "Pictures":
        return cls(dict(zip(images["name"], images["digest"], strict=True)), originals)

    def find(self, file: str, digest: str = "", folder: Path | None = None) -> str | None:
        """Return the name of the picture with this digest or, if none is given, this path. Return None if none fits.

        A relative path may also start from `folder`.
        """
        named = file if file in self.digests else self._by_path.get(_path_key(file))
        for start in (Path(), *filter(None, [folder])) if named is None else ():
            named = named or self._by_path.get(_whole_key(start / file.replace("\\", "/")))
        if named is None and (title := self.originals and self.originals.pictures.title):
            # The pictures' folder has moved, or the table was written on another machine.
            _, found, rest = f"/{_path_key(file)}".rpartition(f"/{name_key(title)}/")
            named = self._by_path.get(rest) if found else None
        return (
            named if not digest or (named and self.digests[named] == digest) else self._by_digest.get(digest)
        )

    def is_example(self, answer: Answer) -> bool:
        """Return whether the row is one of a manifest's examples. Raise an error if its label was typed over."""
        path = Path(answer.file)
        if _whole_key(path) not in self._examples or _whole_key(path) in self._by_path:
            return False
        if answer.digest and value_key(answer.label or "") not in map(value_key, path.parts):
            raise FslvizError(
                f"The label of the example {shortened(answer.file)!r} was changed in the table. An example takes its "
                "label from its folder, so move the picture there, or give this table as the support."
            )
        return True

    @cached_property
    def _by_digest(self) -> dict[str, str]:
        return {digest: name for name, digest in reversed(list(self.digests.items()))}

    @cached_property
    def _by_path(self) -> dict[str, str]:
        files = self.originals and self.originals.pictures
        paths = {name: files.path_of(name) for name in self.digests} if files else {}
        whole = {_whole_key(path): name for name, path in paths.items() if path}
        return whole | {_path_key(name): name for name in self.digests}

    @cached_property
    def _examples(self) -> set[str]:
        files = self.originals and self.originals.examples
        return {_whole_key(path) for path in map(files.path_of, files.names) if path} if files else set()


def _path_key(path: str) -> str:
    return name_key(posixpath.normpath(path.replace("\\", "/")))


def _whole_key(path: Path) -> str:
    return _path_key(os.path.realpath(path) if "\0" not in str(path) else "")


@dataclass(frozen=True)
class Said:
    """Answers as the user gave them, before they are matched with pictures and classes."""

    answers: list[Answer]
    in_table: bool
    folder: Path | None = None  # of the table's file

    @classmethod
    def of(cls, given: Any) -> "Said":
        if isinstance(given, Said):
            return given
        if is_path(given):
            path = existing(given, "table of answers")
            return cls.in_file(Folder(path.parent), path.name, path.parent)
        if isinstance(given, pd.DataFrame):
            return cls(answers_of(table_of(given, "the table")), True)
        given = given.to_dict() if isinstance(given, pd.Series) else given
        if not isinstance(given, Mapping):
            raise FslvizError(
                f"Answers are a dict from file to class or None, or a table, and not {kind_of(given)}."
            )
        files = (os.fspath(file) if is_path(file) else str(file) for file in given)
        return cls(
            [Answer(file, "", _text(label)) for file, label in zip(files, given.values(), strict=True)], False
        )

    @classmethod
    def in_file(cls, files: Files, name: str, folder: Path | None = None) -> "Said":
        return cls(answers_of(read_table(files, name)), True, folder)

    def about(self, pictures: Pictures) -> tuple[dict[str, Answer], list[Answer]]:
        """Return the answers by picture name, and those that lapsed because their pictures are gone or changed."""
        found, lapsed = dict[str, Answer](), list[Answer]()
        for answer in self.answers:
            if answer.file not in pictures.digests and pictures.is_example(answer):
                continue
            if answer.may_be_missorted and pictures.digests.get(answer.file, answer.digest) != answer.digest:
                raise FslvizError(
                    f"In the answers, {shortened(answer.file)!r} stands beside another picture's digest, "
                    "as it would if "
                    "only some columns were sorted. Sort whole rows, or keep only the columns file and answer."
                )
            if (name := pictures.find(answer.file, answer.digest, self.folder)) is None:
                lapsed.append(answer)
            elif value_key(found.setdefault(name, answer).label or "") != value_key(answer.label or ""):
                raise FslvizError(f"The answers give {shortened(name)!r} two labels. Keep one.")
        if lapsed and not (self.in_table and (found or any(each.digest for each in lapsed))):
            raise _not_among(pictures, lapsed)
        return found, lapsed

    def verdicts(
        self, pictures: Pictures, labels: Sequence[str], new_classes: Collection[str] = ()
    ) -> tuple[Verdicts, list[Answer]]:
        """Return each answered picture's label in its class's own spelling, and the lapsed answers.

        A new class must be among `new_classes`, unless it comes in a dict and does not look like a typing mistake.
        """
        found, lapsed = self.about(pictures)
        spellings, given = (
            _spellings(labels),
            dict.fromkeys(each.label for each in found.values() if each.label),
        )
        meant = [
            *labels,
            *new_classes,
            *_NO_CLASS,
            *(each.label or "" for each in found.values() if each.of_known_class),
        ]
        allowed = set(map(value_key, meant))
        unknown = [text for text in given if value_key(text) not in allowed]
        if doubtful := [text for text in unknown if self.in_table or _looks_like_a_slip(text, labels)]:
            nearest = nearest_class(doubtful[0], labels)
            raise UnknownClasses(
                f"The answers name {some(doubtful)}, and there is no such class. "
                + (
                    f"Did you mean {shortened(nearest)!r}? "
                    if nearest
                    else f"The classes are {some([*labels], 6)}. "
                )
                + f"Correct the answer, or write “{NONE_OF_THESE}”. --new-classes or new_classes= adds one.",
                doubtful,
            )
        return {name: _label(each.label, spellings) for name, each in found.items()}, lapsed

    def truth(self, pictures: Pictures, labels: Sequence[str]) -> Verdicts:
        """Return the true labels by picture name. Other pictures are ignored, and other classes are allowed."""
        found, lapsed = Said(self.answers, True, self.folder).about(pictures)
        if not found and lapsed:
            raise _not_among(pictures, lapsed)
        spellings = _spellings(labels)
        return {name: _label(each.label, spellings) for name, each in found.items()}


def nearest_class(text: str, labels: Sequence[str]) -> str | None:
    """Return the class that a misspelt name probably means, or None. Names with different numbers never match."""
    numbers, words = re.findall(r"\d+", text), " ".join(words_in(text))
    keys = {" ".join(words_in(label)): label for label in labels if re.findall(r"\d+", label) == numbers}
    jumbled = [key for key in keys if sorted(key) == sorted(words) and key[:1] == words[:1]]
    return next((keys[key] for key in (*get_close_matches(words, keys, 1, _ALIKE), *jumbled)), None)


def _looks_like_a_slip(text: str, labels: Sequence[str]) -> bool:
    listed = {value_key(each) for each in re.split(r"\s+or\s+|[\s,/+&]+", text)} & set(map(value_key, labels))
    return (
        not _PLAIN_NAME.fullmatch(text.strip()) or len(listed) > 1 or nearest_class(text, labels) is not None
    )


def _not_among(pictures: Pictures, lapsed: list[Answer]) -> FslvizError:
    return FslvizError(
        f"The pictures to classify have no {some([each.file for each in lapsed])}. "
        f"Their names are like {some([*pictures.digests][:1])}."
    )


def _spellings(labels: Sequence[str]) -> dict[str, str]:
    return {value_key(label): label for label in labels} | {label: label for label in labels}


def _text(given: Any) -> str | None:
    if given is None or given is pd.NA or (isinstance(given, float) and np.isnan(given)):
        return None
    given = given.item() if getattr(given, "ndim", 1) == 0 else given
    if not isinstance(given, str | int | float) or isinstance(given, bool):
        raise FslvizError(f"An answer is a class's name, or None for none of them, and not {kind_of(given)}.")
    return str(given)


def _label(given: str | None, spellings: dict[str, str]) -> str | None:
    if given is None:
        return None
    text = " ".join(given.split())
    if known := spellings.get(given) or spellings.get(value_key(text)):
        return known
    if name_key(text) in _NO_CLASS:
        return None
    if means_no_value(text) or len(text) > MOST_CHARACTERS:
        raise FslvizError(
            f"A class cannot be called {shortened(text)!r}. For a picture of no class, answer “{NONE_OF_THESE}”."
        )
    return spellings.setdefault(value_key(text), text)
