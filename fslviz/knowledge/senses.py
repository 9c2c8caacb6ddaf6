"""Each class's place in WordNet: given with the data, chosen from its name, or changed by the user."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fslviz.data.dataset import Dataset
from fslviz.data.findings import cached_rows
from fslviz.data.names import name_key
from fslviz.errors import FslvizError, require_choice, require_kind
from fslviz.knowledge.disambiguation import choose_senses
from fslviz.knowledge.lookup import meaningless, synset_in, words_of
from fslviz.knowledge.wordnet import wordnet
from fslviz.storage import BUNDLED, FORMAT_VERSION, data_dir, key_of, result_key, write_json

# Values of the column `sense_from`. The last two have no synset.
GIVEN, CHOSEN, EDITED, TEXT, NOTHING = "the data", "the name", "you", "text alone", "meaningless name"
NO_SENSE = "none"  # in a class table, or as an edit: use the name's text alone
_MEANING = ["synset", "sense_from", "wording"]
_OFFICE_HOME = BUNDLED / "office-home-senses.csv"


def with_senses(dataset: Dataset, checked: bool = False, remember: bool = False) -> Dataset:
    """Return the data set with each class's `synset`, `sense_from` and `title` filled in.

    With `checked`, the given senses are trusted and WordNet is not loaded. Choosing senses takes seconds, so `remember`
    caches the choice.

    Choosing takes seconds, so with `remember` the choice goes into the cache.
    """
    labels, given = dataset.labels, dataset.classes["synset"].tolist()
    if checked:
        senses = {label: (synset, GIVEN) for label, synset in zip(labels, given, strict=True)}
    else:
        senses = _senses(labels, given, remember)
    synsets, origins = zip(*(senses[label] for label in labels), strict=True)
    return replace(
        dataset, classes=dataset.classes.assign(synset=synsets, sense_from=origins, title=_titles(labels))
    )


def nodes_of(dataset: Dataset) -> list[str | None]:
    """Return each class's node in the knowledge graph: its synset, or else its name's words, or else None."""
    rows = zip(dataset.labels, dataset.classes["synset"], dataset.classes["sense_from"], strict=True)
    return [
        synset or (None if origin == NOTHING else " ".join(words_of(label))) for label, synset, origin in rows
    ]


def with_edits(dataset: Dataset, senses: Mapping[str, str], wordings: Mapping[str, str]) -> Dataset:
    """Return the data set with the user's senses (a synset or `none`) and wordings, both keyed by label.

    A wording is what a text encoder reads in place of the class name.
    """
    classes = dataset.classes.assign(wording=wordings_of(dataset))
    for label, text in (*senses.items(), *wordings.items()):
        require_choice("class", label, dataset.labels)
        require_kind(text, str, "senses and wordings as text")
    for label, text in senses.items():
        no_sense = "", NOTHING if meaningless([label]) else TEXT
        sense = no_sense if text == NO_SENSE else (checked_synset(text, label), EDITED)
        classes.loc[dataset.labels.index(label), ["synset", "sense_from"]] = sense
    for label, text in wordings.items():
        classes.loc[dataset.labels.index(label), "wording"] = " ".join(text.split())
    return replace(dataset, classes=classes)


def meanings_of(dataset: Dataset, labels: Sequence[str]) -> dict[str, list[str]]:
    """Return, for each of these classes, its synset, where that came from, and its wording."""
    classes = dataset.classes.assign(wording=wordings_of(dataset)).set_index("label")
    return {label: classes.loc[label, _MEANING].tolist() for label in labels}


def with_meanings(dataset: Dataset, meanings: Mapping[str, Sequence[str]]) -> Dataset:
    """Put back what `meanings_of` returned. Unlike an edit, that does not mark a sense as the user's choice."""
    classes = dataset.classes.assign(wording=wordings_of(dataset))
    for label, (synset, origin, wording) in meanings.items():
        require_choice("class", label, dataset.labels)
        classes.loc[dataset.labels.index(label), _MEANING] = (
            synset and checked_synset(synset, label),
            origin,
            wording,
        )
    return replace(dataset, classes=classes)


def with_added(dataset: Dataset, labels: Sequence[str]) -> Dataset:
    """Return the data set with further test classes, whose senses are chosen in the context of the others."""
    if not labels:
        return dataset
    own = dataset.classes.assign(wording=wordings_of(dataset), added=False)
    senses = _senses([*dataset.labels, *labels], [*own["synset"].replace("", NO_SENSE), *[""] * len(labels)])
    new = pd.DataFrame(
        [(label, *senses[label]) for label in labels], columns=["label", "synset", "sense_from"]
    )
    new = new.assign(
        split="test", title=_titles([*dataset.labels, *labels])[len(own) :], wording="", added=True
    )
    return replace(dataset, classes=pd.concat([own, new], ignore_index=True))


def wordings_of(dataset: Dataset) -> list[str]:
    """Return what a text encoder reads in place of each class's name, or "" where it reads the name."""
    return dataset.classes["wording"].tolist() if "wording" in dataset.classes else [""] * len(dataset.labels)


def checked_synset(text: str, label: str) -> str:
    synset = synset_in(text.strip())
    if synset is None:
        raise FslvizError(
            f"Class {label!r} has the synset {text!r}, which is not a noun of WordNet 3.0. "
            "Write it as n02084071 or dog.n.01, or leave it blank."
        )
    return synset


def _senses(labels: list[str], given: list[str], remember: bool = False) -> dict[str, tuple[str, str]]:
    office_home = {name_key(label): synset for label, synset in pd.read_csv(_OFFICE_HOME).to_numpy()}
    if set(office_home) != set(map(name_key, labels)):
        office_home = {}
    empty = meaningless(labels)
    senses = {}
    for label, text in zip(labels, given, strict=True):
        if text and text != NO_SENSE:
            senses[label] = checked_synset(text, label), GIVEN
        elif not text and (synset := synset_in(label) or office_home.get(name_key(label))):
            senses[label] = synset, GIVEN
        elif text or label in empty:
            senses[label] = "", NOTHING if label in empty else TEXT
    undecided = [label for label in labels if label not in senses]
    if undecided:
        settled = [synset for synset, _ in senses.values() if synset]
        with cached_rows("senses", result_key(undecided, settled) if remember else None) as kept:
            chosen = kept["chosen"] = kept.get("chosen") or choose_senses(undecided, settled)
        senses |= {
            label: (synset, CHOSEN) if synset else ("", TEXT)
            for label, synset in zip(undecided, chosen, strict=True)
        }
    return senses


def _titles(labels: list[str]) -> list[str]:
    """Return display names without ids, numbering or underscores. Labels whose names would clash stay as they are."""

    def title(label: str) -> str:
        if re.fullmatch(r"n\d{8}", label) and label in wordnet():
            return wordnet().lemmas(label)[0]
        return re.sub(r"^(\d{3}\.|n\d{8}-)(?=[^\W\d])", "", label).replace("_", " ").strip() or label

    titles = pd.Series([title(label) for label in labels])
    return titles.where(~titles.duplicated(keep=False), labels).tolist()


class SenseEdits:
    """The senses and wordings that the user changed for one data set. They apply wherever it is opened."""

    def __init__(self, source: str) -> None:
        self.source = source

    @property
    def path(self) -> Path:
        return data_dir() / "senses" / f"{key_of(self.source)}.json"

    def apply(self, dataset: Dataset) -> Dataset:
        """Apply the stored edits to the data set.

        A sense edit is ignored once the data gives that class a new sense.
        """
        edits, wordings = self._load()
        rows = dataset.classes[["label", "synset", "sense_from"]].itertuples(index=False)
        senses = {
            label: edits[label]["synset"]
            for label, synset, origin in rows
            if label in edits and (origin != GIVEN or synset == edits[label]["replaces"])
        }
        wordings = {label: wordings[label] for label in dataset.labels if label in wordings}
        return with_edits(dataset, senses, wordings) if senses or wordings else dataset

    def labels(self) -> list[str]:
        return list(self._load()[0])

    def set(self, label: str, synset: str | None, replaces: str) -> None:
        """Store the user's sense for a class, in place of the sense `replaces`. A `synset` of None undoes the edit."""
        edits, wordings = self._load()
        replaces = edits.pop(label, {}).get("replaces", replaces)  # what the data gave, not an earlier edit
        if synset is not None:
            edits[label] = {
                "synset": synset if synset == NO_SENSE else checked_synset(synset, label),
                "replaces": replaces,
            }
        self._save(edits, wordings)

    def reword(self, label: str, wording: str) -> None:
        """Store the user's wording for a class. An empty wording undoes the edit."""
        edits, wordings = self._load()
        wordings[label] = " ".join(wording.split())
        self._save(edits, {each: words for each, words in wordings.items() if words})

    def _save(self, edits: dict[str, dict[str, str]], wordings: dict[str, str]) -> None:
        write_json(self.path, {"data": self.source, "senses": edits, "wordings": wordings})

    def _load(self) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
        try:
            stored = json.loads(self.path.read_bytes())
            version, edits = stored["format_version"], stored["senses"]
        except (FileNotFoundError, NotADirectoryError):
            return {}, {}
        except (ValueError, KeyError, TypeError) as error:
            raise FslvizError(
                f"Your changed senses in {self.path} are damaged. Mend or delete that file."
            ) from error
        if version > FORMAT_VERSION:
            raise FslvizError(f"{self.path} was written by a newer fslviz. Upgrade to open it.")
        return edits, stored.get("wordings", {})
