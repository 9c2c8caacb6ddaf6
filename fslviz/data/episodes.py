"""N-way K-shot episodes. Each is a pure function of (data set, settings, index)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, TypedDict

import numpy as np

from fslviz.data import display
from fslviz.data.dataset import SPLITS, Dataset, Domains
from fslviz.data.names import names_joined_by, some
from fslviz.errors import FslvizError, require_choice, require_range

MAX_EPISODE_IMAGES = 5_000
MAX_SEED = 2**32 - 1


class EpisodeOptions(TypedDict, total=False):
    """The keywords that choose episodes. `EpisodeSettings` has their meanings and defaults."""

    way: int
    shot: int
    queries: int
    split: str
    support_domain: str | Sequence[str] | None
    query_domain: str | Sequence[str] | None
    imbalance: float | None
    seed: int
    outsiders: float


@dataclass(frozen=True)
class EpisodeSettings:
    """What episodes to draw. Every call that draws some takes these as keywords.

    Attributes:
        way: Classes in an episode.
        shot: Support images of each class.
        queries: Queries of each class.
        split: Whose classes to draw: `train`, `val` or `test`.
        support_domain: A domain, or several in a list or with commas between. None mixes all.
        query_domain: Likewise for the queries.
        imbalance: With α, the `way × queries` queries are shared among the classes by a draw from Dirichlet(α).
            The smaller α, the more uneven.
        seed: The same seed draws the same episodes.
        outsiders: Further queries of other classes of the split: how many, or if under 1, their share of all queries.
            Accuracy is that of the other queries.

    Example:
        >>> fslviz.EpisodeSettings(shot=5, support_domain=("clipart", "icon"), query_domain="sketch").describe()
        '5-way 5-shot, 15 queries a class, clipart + icon to sketch, test classes'
    """

    way: int = 5
    shot: int = 1
    queries: int = 15
    split: str = "test"
    support_domain: Domains = None
    query_domain: Domains = None
    imbalance: float | None = None
    seed: int = 0
    outsiders: float = 0

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "EpisodeSettings":
        for name in options:
            require_choice("episode setting", name, EpisodeOptions.__annotations__)
        return cls(**options)

    def __post_init__(self) -> None:
        for side in ("support_domain", "query_domain"):
            given = getattr(self, side)
            names = (
                [given]
                if given is None or isinstance(given, str) or not isinstance(given, Iterable)
                else given
            )
            names = tuple(dict.fromkeys(name for name in names if name is not None and name != ""))
            if not all(isinstance(name, str) for name in names):
                raise FslvizError(
                    f"{side} must be a domain's name as text, or a list of them, not {given!r}."
                )
            object.__setattr__(self, side, names if len(names) > 1 else next(iter(names), None))
        for name in ("way", "shot", "queries", "seed"):
            if not isinstance(getattr(self, name), Integral):
                raise FslvizError(f"{name} must be a whole number, not {getattr(self, name)!r}.")
        require_range("way", self.way, 2, MAX_EPISODE_IMAGES)
        require_range("shot", self.shot, 1, MAX_EPISODE_IMAGES)
        require_range("queries", self.queries, 1, MAX_EPISODE_IMAGES)
        require_range("seed", self.seed, 0, MAX_SEED)
        require_choice("split", self.split, SPLITS)
        if self.imbalance is not None:
            require_range("imbalance", self.imbalance, 0.01, 10_000)
        require_range("outsiders", self.outsiders, 0, MAX_EPISODE_IMAGES)
        if self.outsiders > 1 and self.outsiders % 1:
            raise FslvizError(f"outsiders is a share under 1 or a whole number, not {self.outsiders:g}.")
        if self.size > MAX_EPISODE_IMAGES:
            raise FslvizError(f"An episode holds at most {MAX_EPISODE_IMAGES:,} images, not {self.size:,}.")

    @property
    def size(self) -> int:
        """Images in an episode."""
        return self.way * (self.shot + self.queries) + self.outsider_count

    @property
    def outsider_count(self) -> int:
        """`outsiders` as a number of images."""
        if 0 < (share := self.outsiders) < 1:
            return max(1, round(self.way * self.queries * share / (1 - share)))
        return int(self.outsiders)

    def changed(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != getattr(EpisodeSettings, name)}

    def arguments(self) -> list[str]:
        listed = []
        for name, value in self.changed().items():
            for each in each_domain(value) if name.endswith("domain") else [value]:
                listed += [f"--{name.replace('_', '-')}", str(each)]
        return listed

    def describe(self) -> str:
        """The settings in words."""
        support, query = (" + ".join(each_domain(side)) for side in (self.support_domain, self.query_domain))
        domains = (
            f"{support or 'mixed'} to {query or 'mixed'}" if support != query else support or "mixed domains"
        )
        spread = "" if self.imbalance is None else f" on average, Dirichlet({self.imbalance:g})"
        if count := self.outsider_count:
            spread += f" and {count} outsider{'s' * (count > 1)}"
        return (
            f"{self.way}-way {self.shot}-shot, {self.queries} queries a class{spread}, "
            f"{domains}, {self.split} classes"
        )


def each_domain(domains: Domains) -> tuple[str, ...]:
    return (domains,) if isinstance(domains, str) else domains or ()


def domains_in(dataset: Dataset, domains: Domains) -> Domains:
    """Checked, with any commas read, and in the data set's order, so that the order given makes no difference."""
    names = {name for each in each_domain(domains) for name in names_joined_by(",", each, dataset.domains)}
    for name in sorted(names):
        require_choice("domain", name, dataset.domains)
    ordered = tuple(name for name in dataset.domains if name in names)
    return ordered if len(ordered) > 1 else next(iter(ordered), None)


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    """One few-shot problem. It shows itself in a notebook.

    Attributes:
        classes: (ways,), rows of `dataset.classes`.
        support: (supports,), rows of `dataset.images`.
        support_labels: (supports,), positions in `classes`.
        query: (queries,), rows of `dataset.images`, in random order.
        query_labels: (queries,), positions in `classes`, or −1 where the truth is unknown.
        capped: A class had too few images for its Dirichlet share.
        edited: It was changed after it was drawn, so that its results measure nothing.
        index: Its number in its run, if it has one.
        outsiders: Rows of none of the classes, which a method gets among the queries.
    """

    classes: np.ndarray
    support: np.ndarray
    support_labels: np.ndarray
    query: np.ndarray
    query_labels: np.ndarray
    capped: bool = False
    edited: bool = False
    dataset: Dataset | None = None
    index: int | None = None
    outsiders: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    @property
    def labelled(self) -> bool:
        """The queries' true classes are known."""
        return bool((self.query_labels >= 0).all())

    @property
    def rows(self) -> np.ndarray:
        """`support`, then `query`."""
        return np.concatenate([self.support, self.query])

    @property
    def labels(self) -> np.ndarray:
        """The labels of `rows`."""
        return np.concatenate([self.support_labels, self.query_labels])

    def mixed(self) -> "Episode":
        """As a method gets it: the outsiders stand at random among the queries, and have the label −1."""
        if not len(self.outsiders):
            return self
        places = np.sort(
            np.random.default_rng(self.outsiders).integers(len(self.query) + 1, size=len(self.outsiders))
        )
        query, labels = (
            np.insert(self.query, places, self.outsiders),
            np.insert(self.query_labels, places, -1),
        )
        return replace(self, query=query, query_labels=labels, outsiders=self.outsiders[:0])

    def require_no_outsiders(self) -> None:
        if len(self.outsiders):
            raise FslvizError(
                "Episodes with outsiders can be run, evaluated and put on the board. For this, leave outsiders out."
            )

    def __repr__(self) -> str:
        counts = f"{len(self.classes)} classes, {len(self.support)} support images, {len(self.query)} queries"
        counts += f", {len(self.outsiders)} outsiders" * bool(len(self.outsiders))
        return f"Episode({counts}{', edited' * self.edited})"

    def _repr_html_(self) -> str | None:
        if not (dataset := self.dataset):
            return None
        rows = []
        for way, class_id in enumerate(self.classes):
            sides = self.support[self.support_labels == way], self.query[self.query_labels == way]
            rows.append(
                (dataset.titles[class_id], [display.pictures(dataset, side.tolist()) for side in sides])
            )
        if len(self.outsiders):
            rows.append(("none of these", ["", display.pictures(dataset, self.outsiders.tolist())]))
        if not self.labelled:
            rows.append(("unknown", ["", display.pictures(dataset, self.query.tolist())]))
        return display.table(repr(self), ("class", "support", "queries"), rows)


@dataclass(frozen=True)
class Limit:
    """The most that a setting can be, and the reason in words."""

    most: int
    reason: str


def way_limit(dataset: Dataset, split: str) -> Limit:
    count = len(dataset.classes_in(split))
    return Limit(count, f"the {split} split has {count} classes")


def shot_limit(dataset: Dataset, split: str, support_domain: Domains, query_domain: Domains) -> Limit:
    """The most support images a class that still leave one query."""

    def most(class_id: int) -> int:
        available = len(_stock(dataset, class_id, support_domain))
        if _overlap(dataset, class_id, support_domain, query_domain) < len(
            _stock(dataset, class_id, query_domain)
        ):
            return available
        return max(0, _overlap(dataset, class_id, support_domain, query_domain) - 1)

    scarcest = min(dataset.classes_in(split), key=most)
    shared = most(scarcest) < len(_stock(dataset, scarcest, support_domain))
    domain = support_domain or (query_domain if shared else None)
    return Limit(most(scarcest), _stock_in_words(dataset, scarcest, domain))


def query_limit(
    dataset: Dataset, split: str, support_domain: Domains, query_domain: Domains, shot: int
) -> Limit:
    """The most queries a class, wherever the support images happen to fall."""

    def most(class_id: int) -> int:
        taken = min(shot, _overlap(dataset, class_id, support_domain, query_domain))
        return len(_stock(dataset, class_id, query_domain)) - taken

    scarcest = min(dataset.classes_in(split), key=most)
    return Limit(most(scarcest), _stock_in_words(dataset, scarcest, query_domain))


def outsider_limit(dataset: Dataset, split: str, query_domain: Domains, way: int) -> Limit:
    """The most outsiders, whichever classes an episode takes."""
    sizes = sorted(len(_stock(dataset, class_id, query_domain)) for class_id in dataset.classes_in(split))
    left = sizes[: max(0, len(sizes) - way)]
    if not left:
        return Limit(0, f"the {split} split has no class beyond an episode's {way}")
    return Limit(sum(left), f"the other classes of the {split} split may have only {sum(left)} images")


def _stock(dataset: Dataset, class_id: int, domain: Domains) -> np.ndarray:
    """Synthetic domains all draw on the originals, so that no picture meets a copy of itself."""
    return dataset.pool(class_id, dataset.domains[0] if dataset.synthetic else domain)


def _overlap(dataset: Dataset, class_id: int, support_domain: Domains, query_domain: Domains) -> int:
    """How many images of a class could serve on either side."""
    if support_domain and query_domain and support_domain != query_domain and not dataset.synthetic:
        apart = set(each_domain(support_domain)).isdisjoint(each_domain(query_domain))
        if apart and not dataset.has_copies_across_domains:
            return 0
        support, query = (
            dataset.original_of(dataset.pool(class_id, domain)) for domain in (support_domain, query_domain)
        )
        return len(np.intersect1d(support, query))
    return len(_stock(dataset, class_id, support_domain or query_domain))


def _stock_in_words(dataset: Dataset, class_id: int, domain: Domains) -> str:
    count = len(_stock(dataset, class_id, domain))
    where = (
        f"in domain{'s' * isinstance(domain, tuple)} {some(list(each_domain(domain)))}"
        if domain and not dataset.synthetic
        else "in all"
    )
    return f"class {dataset.labels[class_id]!r} has {count} image{'' if count == 1 else 's'} {where}"


class EpisodeSampler:
    """All the episodes of one setting: `sampler[index]`. Refuses a setting that any class cannot meet."""

    def __init__(self, dataset: Dataset, settings: EpisodeSettings) -> None:
        domains = domains_in(dataset, settings.support_domain), domains_in(dataset, settings.query_domain)
        self.dataset = dataset
        self.settings = settings = replace(settings, support_domain=domains[0], query_domain=domains[1])
        limits = {"way": way_limit(dataset, settings.split)}
        if limits["way"].most:
            limits["shot"] = shot_limit(dataset, settings.split, *domains)
            shot = min(settings.shot, limits["shot"].most)
            limits["queries"] = query_limit(dataset, settings.split, *domains, shot)
        _require(
            settings, {name: limit for name, limit in limits.items() if getattr(settings, name) > limit.most}
        )
        if count := settings.outsider_count:
            limit = outsider_limit(dataset, settings.split, settings.query_domain, settings.way)
            if count > limit.most:
                raise FslvizError(
                    f"Cannot draw episodes with {count} outsiders: {limit.reason}. Ask for fewer ways."
                )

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
            support_rng.permutation(_stock(dataset, class_id, settings.support_domain))[: settings.shot]
            for class_id in classes
        ]
        candidates = []
        for class_id, taken in zip(classes, support, strict=True):
            pool = query_rng.permutation(_stock(dataset, class_id, settings.query_domain))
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
            rows = np.concatenate([rows, _stock(self.dataset, class_id, settings.query_domain)])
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


def _require(settings: EpisodeSettings, exceeded: dict[str, Limit]) -> None:
    """All that is wrong at once, so that the next try works."""
    if not exceeded:
        return
    asked = ", ".join(f"{name}={getattr(settings, name)}" for name in exceeded)
    reasons = ", and ".join(dict.fromkeys(limit.reason for limit in exceeded.values()))
    most = ", ".join(f"{name}={limit.most}" for name, limit in exceeded.items())
    possible = all(limit.most > (name == "way") for name, limit in exceeded.items())
    way_out = f"The most that works is {most}." if possible else "Choose another domain or split."
    raise FslvizError(f"Cannot draw episodes with {asked}: {reasons}. {way_out}")
