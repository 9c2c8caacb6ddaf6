"""The knobs of the GML engine. The defaults are the paper's."""

from dataclasses import dataclass, replace
from typing import Any

from fslviz.errors import FslvizError, require_range

_MOST = 10_000
_MOST_SHOTS = 25
FACTORS = ("ccd", "knn", "following", "knowledge", "shares")


@dataclass(frozen=True)
class Options:
    k: int = 6  # neighbours of an image, for each backbone
    m: int = 50  # candidates kept by evidential support
    n: int = 10  # of those, candidates kept by approximate entropy
    labels_per_step: int = 1

    # The strength of each kind of factor, summed over the backbones. Zero leaves the kind out.
    ccd: float = 2.0  # distance to the support centroid
    knn: float = 2.0  # agreement with a neighbour
    following: float = 0.0  # distance to the centroid of all the evidence so far
    knowledge: float = 0.0  # distance to GPN's knowledge prototype
    shares: float = 0.0  # how the queries are shared among the classes

    by_shots: bool = False  # multiply `ccd` and `support_weight` by √shots, and divide `smoothing` by it
    soft: bool = False  # unlabelled queries count as evidence, by their probabilities
    sharpening: float = 1.0  # those probabilities are from this multiple of the logits
    mutual: bool = False  # neighbours must each be among the other's k nearest
    smoothing: float = 0.0  # `following` sees each image blended with this much of each neighbour
    support_weight: float = 1.0  # in `following`, how many queries a support image counts for
    cohesion: float = 0.0  # in `following`, this share of a class's own tightness is taken off
    seeds: bool = True  # with one shot, start from the query nearest to each centroid
    prior_width: float = 4.0  # the prior's standard deviation of τ: how far evidence may move it
    rounds: int | None = None  # how often all the sums are made afresh; None is before every step
    refit_every: int = 1  # rounds

    # Two things that a quick rehearsal of the episode settles first. Both need `following`.
    even_within: float = 0.0  # hold the shares even if that costs fewer nats a query than this
    trust: float = 0.0  # a backbone's weight grows as this power of how well it separates the classes

    def __post_init__(self) -> None:
        for name in ("k", "m", "n", "refit_every"):
            require_range(name, getattr(self, name), 1, _MOST)
        require_range("labels_per_step", self.labels_per_step, 1, min(self.m, self.n))
        for name in (*FACTORS, "smoothing", "even_within", "trust", "cohesion"):
            require_range(name, getattr(self, name), 0, 100)
        for name in ("prior_width", "support_weight", "sharpening"):
            require_range(name, getattr(self, name), 0.01, 100)
        if self.rounds is not None:
            require_range("rounds", self.rounds, 1, _MOST)
        if not (self.ccd or self.knn or self.following or self.knowledge):
            raise FslvizError("GML needs at least one of the factors ccd, knn, following and knowledge.")

    def at(self, shots: float) -> "Options":
        """With `by_shots` applied: the more support, the more it is believed."""
        if not self.by_shots:
            return self
        root = min(shots, _MOST_SHOTS) ** 0.5
        more: dict[str, Any] = {
            name: min(100, getattr(self, name) * root) for name in ("ccd", "support_weight")
        }
        return replace(self, **more, smoothing=self.smoothing / root, by_shots=False)
