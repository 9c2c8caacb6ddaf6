"""Choose which WordNet sense of each class name is meant, from the names alone.

WordNet's first sense is often wrong for a picture (ruler, otter, television). A sense scores for being a
thing that can be pictured, for being a usual sense, and for resembling the senses of the other classes.
"""

import math
from collections import Counter, defaultdict
from functools import cache

import numpy as np
from scipy import sparse

from fslviz.knowledge.lookup import senses_of, words_of
from fslviz.knowledge.wordnet import wordnet

# By lexicographer file: animal, artifact, body, communication, food, group, location, natural object, person, plant.
_PICTURABLE = {5: 2.5, 6: 2.5, 8: 1.5, 10: 0.5, 13: 2.0, 14: 0.5, 15: 0.5, 17: 2.5, 18: 1.5, 20: 2.0}
_IN_IMAGENET = 1.2
_PER_LOG_RANK = 0.8
_PER_LOG_KINDS = 0.45  # a sense with many kinds is a basic-level category
_OWN_WORDS = 8.0
_RESEMBLANCE = 10.0
_COMPANY = 0.7
_MOST_KINDS = 10
_CLOSEST = 2  # the number of other classes that a sense is compared with
_MOST_CONTEXT = 500  # the most classes used as context; more would only add time


def choose_senses(names: list[str], settled: list[str]) -> list[str | None]:
    """Choose a synset for each name, or None if it has none. `settled` holds the senses of the other classes."""
    options = [senses_of(name) for name in names] + [{synset: 0.0} for synset in settled]
    synsets = [synset for senses in options for synset in senses]
    if not synsets:
        return [None] * len(names)
    owner = np.repeat(np.arange(len(options)), [len(senses) for senses in options])
    priors = np.array([_prior(synset, rank) for senses in options for synset, rank in senses.items()])
    words = _weighted([_terms(synset) for synset in synsets])
    hints = _weighted([_hints(name) for name in names] + [[]] * len(settled))
    priors += _OWN_WORDS * np.asarray(words.multiply(hints[owner]).sum(1)).ravel()
    members = sparse.csr_array(
        (np.ones(len(owner)), (owner, np.arange(len(owner)))), (len(options), len(owner))
    )
    compared = np.arange(len(options))[:: math.ceil(len(options) / _MOST_CONTEXT)]
    categories = np.array([_facts()[synset][0] for synset in synsets])
    scores = priors
    for _ in range(3):
        beliefs = np.exp(scores)
        beliefs /= (members @ beliefs)[owner]
        likeness = (
            words @ (members.multiply(beliefs) @ words).tocsr()[compared].T
        ).toarray()  # (senses, classes)
        likeness[owner[:, None] == compared] = 0
        resemblance = np.sort(likeness, axis=1)[:, -_CLOSEST:].sum(1) / _CLOSEST
        # How many of the other classes are animals, say, if this sense is one.
        held = np.zeros((len(options), categories.max() + 1))
        np.add.at(held, (owner, categories), beliefs)
        company = (held.sum(0)[categories] - held[owner, categories] + 0.5) / (len(options) + 0.5)
        scores = priors + _RESEMBLANCE * resemblance + _COMPANY * np.log(company + 0.02)
    best = {owner[place]: synsets[place] for place in np.argsort(scores, kind="stable")}
    return [best.get(place) for place in range(len(names))]


def _prior(synset: str, rank: float) -> float:
    category, pictured, kinds = _facts()[synset]
    usual = -_PER_LOG_RANK * math.log1p(rank)
    return (
        _PICTURABLE.get(category, 0)
        + _IN_IMAGENET * pictured
        + _PER_LOG_KINDS * math.log1p(len(kinds))
        + usual
    )


def _terms(synset: str) -> list[str]:
    """Return the terms that describe a sense: its gloss, its own and its relatives' names, and its ancestors."""
    nouns = wordnet()
    relatives = [synset, *nouns.hypernyms(synset), *_facts()[synset][2][:_MOST_KINDS]]
    texts = [nouns.gloss(synset), *(lemma for relative in relatives for lemma in nouns.lemmas(relative))]
    return [*words_of(" ".join(texts)), *nouns.with_ancestors([synset])]


def _hints(name: str) -> list[str]:
    """Return terms that hint at the sense of a name's last word: in paper_notebook, "paper" and its glosses."""
    words = words_of(name)[:-1]
    usual = [synset for word in words for synset in list(senses_of(word))[:2]]
    return words + [term for synset in usual for term in words_of(wordnet().gloss(synset))]


def _weighted(documents: list[list[str]]) -> sparse.csr_array:
    """Return unit IDF vectors of the documents, in which a term counts for more the rarer it is in WordNet."""
    rarity = _rarity()
    entries = []
    for row, terms in enumerate(documents):
        known = [
            rarity[term] for term in sorted({term.removesuffix("s") for term in terms}) if term in rarity
        ]
        length = math.hypot(*(weight for _, weight in known)) or 1
        entries += [(weight / length, row, column) for column, weight in known]
    weights, rows, columns = np.array(entries).reshape(-1, 3).T
    return sparse.csr_array((weights, (rows.astype(int), columns.astype(int))), (len(documents), len(rarity)))


@cache
def _facts() -> dict[str, tuple[int, bool, list[str]]]:
    """Return each synset's lexicographer file, whether ImageNet has it, and its direct hyponyms ("kinds")."""
    table = wordnet().table
    kinds = defaultdict(list)
    for synset, parents in zip(table["synset"].tolist(), table["hypernyms"].tolist(), strict=True):
        for parent in parents.split():
            kinds[parent].append(synset)
    pictured = (table["imagenet_21k"] | table["imagenet_1k"]).tolist()
    rows = zip(table["synset"].tolist(), table["category"].tolist(), pictured, strict=True)
    return {synset: (category, shown, kinds[synset]) for synset, category, shown in rows}


@cache
def _rarity() -> dict[str, tuple[int, float]]:
    """Return the column and inverse document frequency of each word and ancestor, over ImageNet's synsets."""
    nouns = wordnet()
    synsets = nouns.imagenet_21k
    counts: Counter[str] = Counter()
    for synset in synsets:
        words = words_of(" ".join([nouns.gloss(synset), *nouns.lemmas(synset)]))
        counts.update({word.removesuffix("s") for word in words} | nouns.with_ancestors([synset]))
    return {
        term: (column, math.log(len(synsets) / count))
        for column, (term, count) in enumerate(sorted(counts.items()))
    }
