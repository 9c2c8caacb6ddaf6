"""Knowledge from a text encoder: the prompts that it reads for each class, and the prototypes that result."""

import re
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.data.dataset import Dataset
from fslviz.knowledge.senses import EDITED, NOTHING, wordings_of
from fslviz.knowledge.wordnet import wordnet

KINDS_OF_PICTURE = ("photo", "sketch", "painting", "clipart", "icon")
# The prompts' weights, relative to the name's weight of one. A sense that the user chose counts for more.
_HYPERNYM, _GLOSS, _SYNONYMS, _WHEN_CHOSEN = 0.3, 0.2, 0.2, 4.0
_LONGEST_GLOSS = 110  # characters

Phrases = dict[str, float]
"""Prompts for a text encoder, each with its weight in the class's vector."""


def phrases_of(dataset: Dataset) -> list[Phrases]:
    """Return the weighted prompts for each class. A meaningless name that was not reworded gets none."""
    classes = dataset.classes
    rows = zip(dataset.titles, classes["synset"], classes["sense_from"], wordings_of(dataset), strict=True)
    return [
        _pictured(wording)
        if wording
        else {}
        if origin == NOTHING
        else _described(title, synset, origin == EDITED)
        for title, synset, origin, wording in rows
    ]


def class_vectors(phrases: Sequence[Phrases], read_texts: Callable[[list[str]], Tensor]) -> Tensor:
    """Embed each class's prompts, and return their weighted sums as unit vectors (classes, dimensions)."""
    vectors = read_texts([text for each in phrases for text in each]).split([len(each) for each in phrases])
    sums = [torch.tensor([*each.values()]) @ own for each, own in zip(phrases, vectors, strict=True)]
    return normalize(torch.stack(sums), dim=-1)


def _pictured(name: str) -> Phrases:
    return {f"{_a(kind)} of {_a(name)}": 1 / len(KINDS_OF_PICTURE) for kind in KINDS_OF_PICTURE}


def _described(title: str, synset: str, chosen: bool) -> Phrases:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", title).lower()
    phrases, nouns, weight = _pictured(name), wordnet(), _WHEN_CHOSEN if chosen else 1.0
    if not synset:
        return phrases
    broader = [nouns.lemmas(each)[0] for each in nouns.hypernyms(synset)[:1]]
    synonyms = [lemma for lemma in nouns.lemmas(synset) if lemma.lower() != name][:2] or [name]
    for share, texts in (
        (
            _HYPERNYM,
            [
                f"{_a(kind)} of {_a(name)}, a type of {each}"
                for kind in KINDS_OF_PICTURE[:2]
                for each in broader
            ],
        ),
        (_GLOSS, [f"a picture of {_a(name)}, {nouns.gloss(synset)[:_LONGEST_GLOSS]}"]),
        (_SYNONYMS, [f"a picture of {_a(each)}" for each in synonyms]),
    ):
        phrases |= {text: weight * share / len(texts) for text in texts}
    return phrases


def _a(noun: str) -> str:
    return (
        noun
        if re.match(r"(an?|the) ", noun, re.IGNORECASE)
        else f"{'an' if noun[0].lower() in 'aeiou' else 'a'} {noun}"
    )
