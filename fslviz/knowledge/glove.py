"""The GPN paper's node vectors: GloVe, read from a text file with a word and its numbers on each line."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fslviz.errors import FslvizError
from fslviz.features.normalising import unit_length
from fslviz.knowledge.wordnet import wordnet


@dataclass(frozen=True)
class Glove:
    path: Path

    def __post_init__(self) -> None:
        self.dimensions  # noqa: B018 (a file of the wrong kind is refused before any long work)

    @property
    def title(self) -> str:
        return f"GloVe from {self.path.name}"

    @cached_property
    def key(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def dimensions(self) -> int:
        try:
            with self.path.open(encoding="utf-8-sig") as file:
                lines = [fields for _ in range(5) if (fields := file.readline(100_000).split())]
            # word2vec's text format has the counts on a first line of their own.
            return len(np.array(next(fields for fields in lines if len(fields) > 2)[1:], dtype=float))
        except (ValueError, StopIteration, OSError) as error:
            raise FslvizError(
                f"{self.path.name} is not GloVe text: a word and then its numbers on each line."
            ) from error

    def __call__(self, nodes: Sequence[str]) -> Tensor:
        """Return each node's unit vector, from the mean over its lemmas. It is zero if no word of them is known.

        A lemma that the file lacks gets the mean of its parts.
        """
        nouns = wordnet()
        lemmas = [
            [lemma.lower().replace(" ", "_") for lemma in (nouns.lemmas(n) if n in nouns else [n])]
            for n in nodes
        ]
        known = self._read({word for names in lemmas for lemma in names for word in (lemma, *_parts(lemma))})
        vectors = np.zeros((len(nodes), self.dimensions), dtype=np.float32)
        for row, names in enumerate(lemmas):
            words = [
                [lemma] if lemma in known else [part for part in _parts(lemma) if part in known]
                for lemma in names
            ]
            means = [np.mean([known[word] for word in parts], axis=0) for parts in words if parts]
            if means:
                vectors[row] = np.mean(means, axis=0)
        if not vectors.any():
            raise FslvizError(f"{self.path.name} has none of the words that the classes need. Is it English?")
        return unit_length(torch.from_numpy(vectors))

    def _read(self, wanted: set[str]) -> dict[str, np.ndarray]:
        known = {}
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, start=1):
                word = line.partition(" ")[0]
                # A longer line is a phrase that begins with the word, as some releases have.
                if (
                    word in wanted
                    and word not in known
                    and len(fields := line.split()[1:]) <= self.dimensions
                ):
                    try:
                        known[word] = np.asarray_chkfinite(fields, dtype=np.float32).reshape(self.dimensions)
                    except ValueError as error:
                        raise FslvizError(
                            f"{self.path.name}, line {number}: expected {self.dimensions} numbers."
                        ) from error
        return known


def _parts(lemma: str) -> list[str]:
    return re.split(r"[_-]", lemma)
