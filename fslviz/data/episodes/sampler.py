"""Drawing episodes. Each is a pure function of (data set, settings, index)."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from fslviz.data.dataset import Dataset, Domains
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.limits import require_drawable, stock
from fslviz.data.episodes.settings import MAX_SEED, EpisodeSettings, domains_in, each_domain
from fslviz.errors import FslvizError, require_range


class EpisodeSampler:
    """All the episodes of one setting: `sampler[index]`. Refuses a setting that any class cannot meet."""

    def __init__(self, dataset: Dataset, settings: EpisodeSettings) -> None:
        domains = domains_in(dataset, settings.support_domain), domains_in(dataset, settings.query_domain)
        self.dataset = dataset
        self.settings = settings = replace(settings, support_domain=domains[0], query_domain=domains[1])
        require_drawable(dataset, settings)

    def __getitem__(self, index: int) -> Episode:
        if not isinstance(index, Integral):
            raise FslvizError(f"An episode's index must be a whole number, not {index!r}.")
        require_range("The episode index", index, 0, MAX_SEED)
        dataset, settings = self.dataset, self.settings
        # A stream for each choice, so that changing the query domain, say, keeps the classes and the support.
        class_rng, support_rng, query_rng = (
            np.random.default_rng([settings.seed, index, stream]) for stream in range(3)
        )
        classes, others = np.split(class_rng.permutation(dataset.classes_in(settings.split)), [settings.way])
        support = [
            support_rng.permutation(stock(dataset, class_id, settings.support_domain))[: settings.shot]
            for class_id in classes
        ]
        candidates = []
        for class_id, taken in zip(classes, support, strict=True):
            pool = query_rng.permutation(stock(dataset, class_id, settings.query_domain))
            candidates.append(
                pool[(dataset.original_of(pool)[:, None] != dataset.original_of(taken)).all(axis=1)]
            )
        counts, capped = self._query_counts(query_rng, np.array([len(pool) for pool in candidates]))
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
            outsiders=self._outsiders(others, class_rng),
        )

    def _outsiders(self, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw outsiders from as many other classes as there are ways, or more if they have too few images."""
        settings, rows = self.settings, np.empty(0, dtype=np.int64)
        if not (count := settings.outsider_count):
            return rows
        for taken, class_id in enumerate(others):
            if taken >= settings.way and len(rows) >= count:
                break
            rows = np.concatenate([rows, stock(self.dataset, class_id, settings.query_domain)])
        return self._in_domain(rng.permutation(rows)[:count], settings.query_domain, rng)

    def _in_domain(self, rows: np.ndarray, domain: Domains, rng: np.random.Generator) -> np.ndarray:
        """From originals to their copies in a synthetic domain."""
        dataset = self.dataset
        if not dataset.synthetic:
            return rows
        copies = np.array([dataset.domains.index(name) for name in each_domain(domain) or dataset.domains])
        copy = copies[rng.integers(len(copies), size=len(rows))] if len(copies) > 1 else copies[0]
        return rows + copy * (len(dataset) // len(dataset.domains))

    def _query_counts(self, rng: np.random.Generator, available: np.ndarray) -> tuple[np.ndarray, bool]:
        settings = self.settings
        if settings.imbalance is None:
            return np.full(settings.way, settings.queries), False
        shares = rng.dirichlet(np.full(settings.way, settings.imbalance))
        # Sainte-Laguë apportionment: each query goes to the class furthest below its share that has an
        # image left, so the total is exact.
        total = settings.way * settings.queries
        seats = np.arange(total)
        priority = shares[:, None] / (seats + 0.5)  # (ways, total)

        def apportion(claims: np.ndarray) -> np.ndarray:
            winners = np.argsort(-claims, axis=None, kind="stable")[:total] // total
            return np.bincount(winners, minlength=settings.way)

        wanted = apportion(priority)
        if (wanted <= available).all():
            return wanted, False
        return apportion(np.where(seats < available[:, None], priority, -1)), True
