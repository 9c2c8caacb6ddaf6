"""Draw episodes. Each is a pure function of (data set, settings, index)."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from fslviz.data.dataset import Dataset, Domains
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.limits import require_drawable, stock
from fslviz.data.episodes.settings import MAX_SEED, EpisodeSettings, domains_in, each_domain
from fslviz.data.episodes.shares import NATURAL, apportioned, completed, named_shares, rounded_at_random
from fslviz.data.names import name_key, some
from fslviz.errors import FslvizError, require_choice, require_range

_TRIES = 20


class EpisodeSampler:
    """Draws the episodes of one setting, as `sampler[index]`. It refuses a setting that any class cannot meet."""

    def __init__(self, dataset: Dataset, settings: EpisodeSettings) -> None:
        domains = domains_in(dataset, settings.support_domain), domains_in(dataset, settings.query_domain)
        self.dataset = dataset
        self.settings = settings = replace(settings, support_domain=domains[0], query_domain=domains[1])
        require_drawable(dataset, settings)
        self._shares = self._fixed_shares()

    def __getitem__(self, index: int) -> Episode:
        if not isinstance(index, Integral):
            raise FslvizError(f"An episode's index must be a whole number, not {index!r}.")
        require_range("The episode index", index, 0, MAX_SEED)
        dataset, settings = self.dataset, self.settings
        # A stream for each choice, so that changing the query domain, say, keeps the classes and the support.
        class_rng, support_rng, query_rng = (
            np.random.default_rng([settings.seed, index, stream]) for stream in range(3)
        )
        classes, others = np.split(
            class_rng.permutation(dataset.drawn_classes(settings.split)), [settings.way]
        )
        support, candidates = self._sides(classes, support_rng, query_rng)
        counts, capped = self._query_counts(classes, query_rng, np.array([len(pool) for pool in candidates]))
        query = np.concatenate([pool[:count] for pool, count in zip(candidates, counts, strict=True)])
        order = query_rng.permutation(len(query))
        ways = np.arange(settings.way)
        return Episode(
            classes,
            self._in_domain(np.concatenate(support), settings.support_domain, support_rng),
            ways.repeat(settings.shot),
            self._in_domain(query[order], settings.query_domain, query_rng),
            ways.repeat(counts)[order],
            capped,
            dataset=dataset,
            index=int(index),
            outsiders=self._outsiders(others, np.concatenate(support), class_rng),
        )

    def _sides(
        self, classes: np.ndarray, support_rng: np.random.Generator, query_rng: np.random.Generator
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Draw each class's support, and return it with the class's shuffled images that can still be queries.

        If the support's groups leave a class too few queries, some groups are set aside for the queries first.
        """
        dataset, settings = self.dataset, self.settings
        supports = [
            support_rng.permutation(stock(dataset, each, settings.support_domain)) for each in classes
        ]
        queries = [query_rng.permutation(stock(dataset, each, settings.query_domain)) for each in classes]
        tried, free = [], supports
        for attempt in range(_TRIES + 1):
            support = [pool[: settings.shot] for pool in free]
            taken = [np.concatenate(support)] * len(classes) if dataset.has_groups else support
            tried.append((support, list(map(self._apart, queries, taken))))
            if min(map(len, tried[-1][1])) >= settings.queries:
                return tried[-1]
            aside = self._set_aside(supports, queries, support_rng if attempt < _TRIES - 1 else None)
            free = [pool[~np.isin(dataset.group_of[pool], aside)] for pool in supports]
        return max(tried, key=lambda sides: sorted(map(len, sides[1])))

    def _apart(self, rows: np.ndarray, support: np.ndarray) -> np.ndarray:
        group_of = self.dataset.group_of
        return rows[(group_of[rows, None] != group_of[support]).all(axis=1)]

    def _set_aside(
        self, supports: list[np.ndarray], queries: list[np.ndarray], rng: np.random.Generator | None
    ) -> list[int]:
        """Choose groups for the queries that leave each class its support: at random, or else the smallest first."""
        pools = [self.dataset.group_of[pool] for pool in (*supports, *queries)]
        groups, places = np.unique(np.concatenate(pools), return_inverse=True)
        counts = np.zeros((len(groups), len(pools)), dtype=int)
        np.add.at(counts, (places, np.arange(len(pools)).repeat(list(map(len, pools)))), 1)
        as_support, as_queries = np.hsplit(counts, 2)
        spare, wanted = as_support.sum(0) - self.settings.shot, np.full(len(queries), self.settings.queries)
        aside = []
        for place in rng.permutation(len(groups)) if rng else np.argsort(as_queries.sum(1), kind="stable"):
            if as_queries[place, wanted > 0].any() and (as_support[place] <= spare).all():
                aside.append(groups[place])
                spare, wanted = spare - as_support[place], wanted - as_queries[place]
        return aside

    def _outsiders(self, others: np.ndarray, support: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw outsiders from as many other classes as there are ways, or more if they have too few images."""
        settings, rows = self.settings, np.empty(0, dtype=np.int64)
        if not (count := settings.outsider_count):
            return rows
        for taken, class_id in enumerate(others):
            if taken >= settings.way and len(rows) >= count:
                break
            rows = np.concatenate(
                [rows, self._apart(stock(self.dataset, class_id, settings.query_domain), support)]
            )
        if len(rows) < count:
            raise FslvizError(f"The support's groups leave only {len(rows)} outsiders. Ask for fewer.")
        return self._in_domain(rng.permutation(rows)[:count], settings.query_domain, rng)

    def _in_domain(self, rows: np.ndarray, domain: Domains, rng: np.random.Generator) -> np.ndarray:
        """Map the rows of originals to their copies in the synthetic `domain`. Other data keeps its rows."""
        dataset = self.dataset
        if not dataset.synthetic:
            return rows
        copies = np.array([dataset.domains.index(name) for name in each_domain(domain) or dataset.domains])
        copy = copies[rng.integers(len(copies), size=len(rows))] if len(copies) > 1 else copies[0]
        return rows + copy * (len(dataset) // len(dataset.domains))

    def _fixed_shares(self) -> np.ndarray | None:
        """Return each class's size or named share, or None unless `imbalance` fixes shares. Unnamed classes get NaN."""
        dataset, settings = self.dataset, self.settings
        if not isinstance(settings.imbalance, str):
            return None
        shares, classes = np.full(len(dataset.labels), np.nan), dataset.drawn_classes(settings.split)
        if settings.imbalance == NATURAL:
            shares[classes] = [len(stock(dataset, each, settings.query_domain)) for each in classes]
            return shares
        labels = {dataset.labels[each]: each for each in classes}
        spellings = {name_key(label): label for label in labels}
        for label, share in named_shares(settings.imbalance).items():
            label = label if label in labels else spellings.get(name_key(label), label)
            require_choice(f"{settings.split} class", label, labels)
            shares[labels[label]] = share
        return shares

    def _query_counts(
        self, classes: np.ndarray, rng: np.random.Generator, available: np.ndarray
    ) -> tuple[np.ndarray, bool]:
        settings, total = self.settings, self.settings.way * self.settings.queries
        if self._shares is not None:
            shares = completed(self._shares[classes])
            wanted = rounded_at_random(shares, total, rng)
        elif settings.imbalance is None:
            shares, wanted = np.ones(settings.way), np.full(settings.way, settings.queries)
        else:
            shares = rng.dirichlet(np.full(settings.way, settings.imbalance))
            wanted = apportioned(shares, total)
        if (wanted <= available).all():
            return wanted, False
        if available.sum() < total:
            labels = some([self.dataset.labels[each] for each in classes])
            raise FslvizError(
                f"The classes {labels} share so many groups that their support leaves {available.sum()} queries, "
                f"not {total}. Ask for fewer ways, shots or queries."
            )
        return apportioned(shares, total, available), True
