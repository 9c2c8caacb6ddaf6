"""Look up the WordNet senses that a class's name could have, however the name is written."""

import re
import unicodedata
from collections import Counter
from functools import cache

from fslviz.knowledge.wordnet import wordnet

_NOT_ALPHANUMERIC = re.compile("[^a-z0-9]")
_ENDINGS = (
    ("ies", "y"),
    ("ves", "f"),
    ("ves", "fe"),
    ("s", ""),
    ("es", ""),
    ("men", "man"),
    ("i", "us"),
    ("ae", "a"),
)
_IRREGULAR = {
    "mice": "mouse",
    "geese": "goose",
    "feet": "foot",
    "teeth": "tooth",
    "children": "child",
    "oxen": "ox",
}
# Words that number classes without saying what they are.
_PLACEHOLDERS = {
    "class",
    "label",
    "category",
    "type",
    "group",
    "cluster",
    "set",
    "kind",
    "item",
    "object",
    "id",
}
_EMPTY_NAMES = {
    "other",
    "others",
    "unknown",
    "misc",
    "none",
    "negative",
    "positive",
    "good",
    "bad",
    "yes",
    "no",
}


def words_of(name: str) -> list[str]:
    """Split a name into lower-case Latin words without accents: `001.Black_footedAlbatross` gives three words."""
    plain = (
        name
        if name.isascii()
        else "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    )
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain.replace("'", "")).lower())


def synset_in(name: str) -> str | None:
    """Return the synset that a name such as `n01930112`, `n02085620-Chihuahua` or `dog.n.01` spells out, or None."""
    if match := re.match(r"n\d{8}(?!\d)", name.lower()):
        return match[0] if match[0] in wordnet() else None
    if match := re.fullmatch(r"(.+)\.n\.(\d{1,2})", name.lower()):
        found = [
            synset
            for synset, rank, lemma in _index().get(_key(match[1]), [])
            if (lemma, rank + 1) == (match[1], int(match[2]))
        ]
        return found[0] if found else None
    return None


def senses_of(name: str) -> dict[str, float]:
    """Return the synsets that the name could mean, each with how unusual it is (0 for the usual sense).

    The whole name is tried first, then without its leading words: a desk chair is a chair.
    """
    found: dict[str, float] = {}
    words = words_of(name)
    for start in range(len(words)):
        phrase = "".join(words[start:])
        for form, cost in _singulars(phrase) if len(phrase) > 1 + bool(start) else ():
            for synset, rank, _ in _index().get(form, []):
                found.setdefault(synset, rank + cost)
        if found:
            return (_kinds_of(found, words[:start]) if start else {}) or found
    return found


def _kinds_of(heads: dict[str, float], words: list[str]) -> dict[str, float]:
    """Return the senses of the leading words that are kinds of the last word: a maple tree is a maple."""
    senses = _index().get("".join(words), [])
    return {synset: rank for synset, rank, _ in senses if heads.keys() & wordnet().with_ancestors([synset])}


def meaningless(labels: list[str]) -> set[str]:
    """Return the names that say nothing of a class: `class_3`, `7`, `B`, `sku0042`, or any in a non-Latin script."""
    stems = {
        label: tuple(w for w in words_of(label) if len(w) > 1 and w not in _PLACEHOLDERS) for label in labels
    }
    uses = Counter(stems.values())

    def empty(label: str, stem: tuple[str, ...]) -> bool:
        numbered = uses[stem] > 1 and not re.match(r"\d+\W", label)  # "defect_1", "defect_2"
        unreadable = not any(len(word) > 2 and re.search("[aeiouy]", word) for word in stem)
        code = bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", label)) or unreadable
        return not stem or numbered or " ".join(stem) in _EMPTY_NAMES or (code and not senses_of(label))

    return {label for label, stem in stems.items() if not synset_in(label) and empty(label, stem)}


def looks_english(name: str) -> bool:
    """Return whether any word of the name is a WordNet noun, or occurs in its glosses as adjectives and verbs do."""
    stems = (re.sub("(ing|ed)$", ending, word) for word in words_of(name) for ending in (r"\1", "", "e"))
    return any(senses_of(stem) or stem in _words_of_definitions() for stem in stems if len(stem) > 2)


@cache
def _words_of_definitions() -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", " ".join(wordnet().table["gloss"]).lower()))


def _singulars(phrase: str) -> list[tuple[str, float]]:
    """Return the word and its possible singulars, each with a penalty. The word comes first: glasses before glass."""
    stems = [
        phrase.removesuffix(ending) + start
        for ending, start in (*_ENDINGS, *_IRREGULAR.items())
        if phrase.endswith(ending)
    ]
    return [(phrase, 0), *((stem, 2 if phrase in _index() else 0) for stem in stems if len(stem) > 1)]


def _key(lemma: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", lemma)  # back_pack, back-pack and backpack are one word


@cache
def _index() -> dict[str, list[tuple[str, int, str]]]:
    """Map each word to its senses as (synset, rank among the lemma's senses, lemma), with the most usual first."""
    table, index = wordnet().table, dict[str, list[tuple[str, int, str]]]()
    for synset, lemmas, ranks in zip(
        *(table[column].tolist() for column in ("synset", "lemmas", "ranks")), strict=True
    ):
        for lemma, rank in zip(lemmas.lower().split(), ranks.split(), strict=True):
            index.setdefault(_key(lemma), []).append((synset, int(rank), lemma))
    for senses in index.values():
        senses.sort(key=lambda sense: sense[1])
    return index
