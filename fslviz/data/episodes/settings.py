"""The settings that choose which episodes to draw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypedDict

from fslviz.data.dataset import SPLITS, Dataset, Domains
from fslviz.data.episodes.shares import checked_imbalance, imbalance_in_words
from fslviz.data.names import names_joined_by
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
    imbalance: float | str | Mapping[str, float] | None
    seed: int
    outsiders: float


@dataclass(frozen=True)
class EpisodeSettings:
    """The settings that choose which episodes to draw. Every call that draws episodes takes them as keywords.

    Attributes:
        way: Classes in an episode.
        shot: Support images of each class.
        queries: Queries of each class.
        split: Whose classes to draw: `train`, `val` or `test`.
        support_domain: A domain, or several in a list or with commas between. None mixes all.
        query_domain: Likewise for the queries.
        imbalance: With α, the `way × queries` queries are shared among the classes by a draw from Dirichlet(α).
            The smaller α, the more uneven. `natural` shares them as the data does. `defective=0.05`, or a dict, fixes
            the shares of some classes, and the others divide the rest equally.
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
    imbalance: float | str | None = None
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
        object.__setattr__(self, "imbalance", checked_imbalance(self.imbalance))
        require_range("outsiders", self.outsiders, 0, MAX_EPISODE_IMAGES)
        if self.outsiders > 1 and self.outsiders % 1:
            raise FslvizError(f"outsiders is a share under 1 or a whole number, not {self.outsiders:g}.")
        if self.size > MAX_EPISODE_IMAGES:
            raise FslvizError(f"An episode holds at most {MAX_EPISODE_IMAGES:,} images, not {self.size:,}.")

    @property
    def size(self) -> int:
        """The number of images in an episode."""
        return self.way * (self.shot + self.queries) + self.outsider_count

    @property
    def outsider_count(self) -> int:
        """The number of outsiders in an episode, also if `outsiders` was given as a share."""
        if 0 < (share := self.outsiders) < 1:
            return max(1, round(self.way * self.queries * share / (1 - share)))
        return int(self.outsiders)

    def changed(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != getattr(EpisodeSettings, name)}

    def link(self) -> dict[str, Any]:
        return {
            name: ",".join(each_domain(value)) if name.endswith("domain") else value or 0
            for name, value in vars(self).items()
        }

    def differences_from(self, other: "EpisodeSettings") -> list[str]:
        words = {
            "shot": f"{self.shot} shot" if self.shot == 1 else f"{self.shot} shots",
            "support_domain": f"support from {' + '.join(each_domain(self.support_domain)) or 'all domains'}",
        }
        return [text for name, text in words.items() if getattr(self, name) != getattr(other, name)]

    def describe(self) -> str:
        """Describe the settings in words."""
        support, query = (" + ".join(each_domain(side)) for side in (self.support_domain, self.query_domain))
        domains = (
            f"{support or 'mixed'} to {query or 'mixed'}" if support != query else support or "mixed domains"
        )
        spread = imbalance_in_words(self.imbalance)
        if count := self.outsider_count:
            spread += f" and {count} outsider{'s' * (count > 1)}"
        return (
            f"{self.way}-way {self.shot}-shot, {self.queries} queries a class{spread}, "
            f"{domains}, {self.split} classes"
        )


def each_domain(domains: Domains) -> tuple[str, ...]:
    return (domains,) if isinstance(domains, str) else domains or ()


def domains_in(dataset: Dataset, domains: Domains) -> Domains:
    """Validate domain names, split them at commas, and return them in the data set's order."""
    names = {name for each in each_domain(domains) for name in names_joined_by(",", each, dataset.domains)}
    for name in sorted(names):
        require_choice("domain", name, dataset.domains)
    ordered = tuple(name for name in dataset.domains if name in names)
    return ordered if len(ordered) > 1 else next(iter(ordered), None)
