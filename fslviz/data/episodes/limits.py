"""The most ways, shots, queries and outsiders that a data set can give, and why."""

from dataclasses import dataclass

import numpy as np

from fslviz.data.dataset import Dataset, Domains
from fslviz.data.episodes.settings import EpisodeSettings, each_domain
from fslviz.data.names import some
from fslviz.errors import FslvizError


@dataclass(frozen=True)
class Limit:
    """The most that a setting can be, and the reason in words."""

    most: int
    reason: str


def way_limit(dataset: Dataset, split: str) -> Limit:
    count = len(dataset.drawn_classes(split))
    which = "" if count == len(dataset.classes_in(split)) else " with pictures of more than one group"
    return Limit(count, f"the {split} split has {count} classes{which}")


def shot_limit(dataset: Dataset, split: str, support_domain: Domains, query_domain: Domains) -> Limit:
    """Return the most support images per class that still leave one query."""

    def most(class_id: int) -> int:
        as_support, as_queries = _shared_groups(dataset, class_id, support_domain, query_domain)
        if as_queries.sum() < len(stock(dataset, class_id, query_domain)):
            return len(stock(dataset, class_id, support_domain))
        return int(as_support[:-1].sum())

    scarcest = min(dataset.drawn_classes(split), key=most, default=None)
    if scarcest is None:
        return Limit(0, way_limit(dataset, split).reason)
    shared = most(scarcest) < len(stock(dataset, scarcest, support_domain))
    no_query = not len(stock(dataset, scarcest, query_domain))
    domain = query_domain if no_query else support_domain or (query_domain if shared else None)
    return Limit(most(scarcest), _stock_in_words(dataset, scarcest, domain))


def query_limit(
    dataset: Dataset, split: str, support_domain: Domains, query_domain: Domains, shot: int
) -> Limit:
    """Return the most queries per class, even if its support comes from the groups that hold the most queries."""

    def most(class_id: int) -> int:
        as_support, as_queries = _shared_groups(dataset, class_id, support_domain, query_domain)
        taken = as_support.cumsum() - as_support < shot
        return len(stock(dataset, class_id, query_domain)) - int(as_queries[taken].sum())

    scarcest = min(dataset.drawn_classes(split), key=most, default=None)
    if scarcest is None:
        return Limit(0, way_limit(dataset, split).reason)
    return Limit(most(scarcest), _stock_in_words(dataset, scarcest, query_domain))


def outsider_limit(dataset: Dataset, split: str, query_domain: Domains, way: int) -> Limit:
    """Return the most outsiders that can be drawn, whichever classes an episode takes."""
    sizes = sorted(len(stock(dataset, class_id, query_domain)) for class_id in dataset.drawn_classes(split))
    left = sizes[: max(0, len(sizes) - way)]
    if not left:
        return Limit(0, f"the {split} split has no class beyond an episode's {way}")
    return Limit(sum(left), f"the other classes of the {split} split may have only {sum(left)} images")


def stock(dataset: Dataset, class_id: int, domain: Domains) -> np.ndarray:
    """Return the rows that a class can draw from in a domain.

    Synthetic domains all draw from the originals, so that no picture meets a copy of itself.
    """
    return dataset.pool(class_id, dataset.domains[0] if dataset.synthetic else domain)


def _shared_groups(
    dataset: Dataset, class_id: int, support_domain: Domains, query_domain: Domains
) -> tuple[np.ndarray, np.ndarray]:
    """For each group that could serve on either side, count its images as support and as queries, the most first."""
    support, query = (stock(dataset, class_id, domain) for domain in (support_domain, query_domain))
    if support is query and not dataset.has_groups:  # the usual case, which needs no counting
        return np.ones(len(query), dtype=int), np.ones(len(query), dtype=int)
    (own, as_support), (other, as_queries) = (
        np.unique_counts(dataset.group_of[rows]) for rows in (support, query)
    )
    _, first, second = np.intersect1d(own, other, assume_unique=True, return_indices=True)
    order = np.argsort(-as_queries[second], kind="stable")
    return as_support[first[order]], as_queries[second[order]]


def _stock_in_words(dataset: Dataset, class_id: int, domain: Domains) -> str:
    count = len(stock(dataset, class_id, domain))
    where = (
        f"in domain{'s' * isinstance(domain, tuple)} {some(list(each_domain(domain)))}"
        if domain and not dataset.synthetic
        else "in all"
    )
    groups = len(np.unique(dataset.group_of[stock(dataset, class_id, domain)]))
    grouped = "" if groups == count else f", of {groups} group{'' if groups == 1 else 's'}"
    return f"class {dataset.labels[class_id]!r} has {count} image{'' if count == 1 else 's'} {where}{grouped}"


def require_drawable(dataset: Dataset, settings: EpisodeSettings) -> None:
    domains = settings.support_domain, settings.query_domain
    limits = {"way": way_limit(dataset, settings.split)}
    if limits["way"].most:
        limits["shot"] = shot_limit(dataset, settings.split, *domains)
        shot = min(settings.shot, limits["shot"].most)
        limits["queries"] = query_limit(dataset, settings.split, *domains, shot)
    exceeded = {name: limit for name, limit in limits.items() if getattr(settings, name) > limit.most}
    _refuse_exceeded(
        settings,
        exceeded,
        "To ignore the groups, give --columns group=." if "group" in dataset.images else "",
    )
    if count := settings.outsider_count:
        limit = outsider_limit(dataset, settings.split, settings.query_domain, settings.way)
        if count > limit.most:
            raise FslvizError(
                f"Cannot draw episodes with {count} outsiders: {limit.reason}. Ask for fewer ways."
            )


def _refuse_exceeded(settings: EpisodeSettings, exceeded: dict[str, Limit], other_way_out: str) -> None:
    """Raise one error that names every exceeded limit, so that the next try works."""
    if not exceeded:
        return
    asked = ", ".join(f"{name}={getattr(settings, name)}" for name in exceeded)
    reasons = ", and ".join(dict.fromkeys(limit.reason for limit in exceeded.values()))
    most = ", ".join(f"{name}={limit.most}" for name, limit in exceeded.items())
    possible = all(limit.most > (name == "way") for name, limit in exceeded.items())
    way_out = (
        f"The most that works is {most}."
        if possible
        else f"Choose another domain or split. {other_way_out}".strip()
    )
    raise FslvizError(f"Cannot draw episodes with {asked}: {reasons}. {way_out}")
