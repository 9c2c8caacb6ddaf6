"""WordNet 3.0's nouns. A synset is named as in ImageNet: `n` and its eight-digit offset."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from fslviz.storage import BUNDLED

NOUNS_FILE = BUNDLED / "wordnet-nouns.parquet"


class WordNet:
    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._row = {synset: row for row, synset in enumerate(table["synset"].tolist())}
        self._lemmas, self._hypernyms, self._glosses = (
            table[column].tolist() for column in ("lemmas", "hypernyms", "gloss")
        )

    def __contains__(self, synset: object) -> bool:
        return synset in self._row

    def lemmas(self, synset: str) -> list[str]:
        return [lemma.replace("_", " ") for lemma in self._lemmas[self._row[synset]].split()]

    def gloss(self, synset: str) -> str:
        return self._glosses[self._row[synset]]

    def hypernyms(self, synset: str) -> list[str]:
        return self._hypernyms[self._row[synset]].split()

    def with_ancestors(self, synsets: Iterable[str]) -> set[str]:
        found: set[str] = set()
        frontier = set(synsets)
        while frontier:
            found |= frontier
            frontier = {parent for synset in frontier for parent in self.hypernyms(synset)} - found
        return found

    @property
    def imagenet_1k(self) -> list[str]:
        """The synsets of ImageNet-1K, in the order of an ImageNet classifier's rows."""
        return sorted(self.table.loc[self.table["imagenet_1k"], "synset"])

    @property
    def imagenet_21k(self) -> list[str]:
        return self.table.loc[self.table["imagenet_21k"], "synset"].tolist()


@cache
def wordnet() -> WordNet:
    return WordNet(pd.read_parquet(NOUNS_FILE))


def read_database(folder: Path) -> pd.DataFrame:
    """Read the table of nouns from the `data.noun` and `index.noun` files that wndb(5) describes."""
    from timm.data import ImageNetInfo

    def records(name: str) -> list[str]:
        lines = (folder / name).read_text(encoding="ascii").splitlines()
        return [line for line in lines if not line.startswith(" ")]  # Indented lines are the licence.

    senses = {}
    for line in records("index.noun"):
        fields = line.split()
        senses[fields[0]] = fields[-int(fields[2]) :]
    rows = []
    for line in records("data.noun"):
        head, gloss = line.split(" | ", 1)
        offset, category, _, count, *rest = head.split()
        lemmas, pointers = rest[: 2 * int(count, 16) : 2], rest[2 * int(count, 16) + 1 :]
        parents = [f"n{pointers[i + 1]}" for i in range(0, len(pointers), 4) if pointers[i] in ("@", "@i")]
        rows.append(
            {
                "synset": f"n{offset}",
                "category": int(category),  # the lexicographer file: animal, artifact, food and so on
                "lemmas": " ".join(lemmas),
                "ranks": " ".join(str(senses[lemma.lower()].index(offset)) for lemma in lemmas),
                "hypernyms": " ".join(parents),
                "gloss": gloss.split('; "')[0].strip(" ;"),  # without the example sentences
            }
        )
    table = pd.DataFrame(rows)
    table["imagenet_1k"] = table["synset"].isin(ImageNetInfo("imagenet-1k").label_names())
    table["imagenet_21k"] = table["synset"].isin(ImageNetInfo("imagenet-21k-goog").label_names())
    return table
