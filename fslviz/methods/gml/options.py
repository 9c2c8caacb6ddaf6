"""The knobs of the GML engine. The defaults are the paper's."""

from dataclasses import dataclass

from fslviz.errors import FslvizError, require_range

_MOST = 10_000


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
    shares: float = 0.0  # a pull towards classes that hold few queries

    prior_width: float = 4.0  # the prior's standard deviation of τ: how far evidence may move it
    soft: bool = False  # unlabelled queries count as evidence, by their probabilities
    mutual: bool = False  # neighbours must each be among the other's k nearest
    smoothing: float = 0.0  # `following` sees each image blended with this much of each neighbour
    seeds: bool = True  # with one shot, start from the query nearest to each centroid
    warm_up: int = 0  # rounds before the first label
    rounds: int | None = None  # refits while labelling; None is one before every step

    def __post_init__(self) -> None:
        for name in ("k", "m", "n"):
            require_range(name, getattr(self, name), 1, _MOST)
        require_range("labels_per_step", self.labels_per_step, 1, min(self.m, self.n))
        for name in ("ccd", "knn", "following", "knowledge", "shares", "smoothing", "warm_up"):
            require_range(name, getattr(self, name), 0, 100)
        require_range("prior_width", self.prior_width, 0.001, 100)
        if self.rounds is not None:
            require_range("rounds", self.rounds, 1, _MOST)
        if not (self.ccd or self.knn or self.following or self.knowledge):
            raise FslvizError("GML needs at least one of the factors ccd, knn, following and knowledge.")
