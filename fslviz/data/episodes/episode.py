"""One few-shot problem, as rows of a data set."""

from dataclasses import dataclass, field, replace

import numpy as np

from fslviz.data import display
from fslviz.data.dataset import Dataset
from fslviz.errors import FslvizError


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    """One few-shot problem: a support set and queries. A notebook displays its pictures.

    Attributes:
        classes: (ways,), rows of `dataset.classes`.
        support: (supports,), rows of `dataset.images`.
        support_labels: (supports,), positions in `classes`.
        query: (queries,), rows of `dataset.images`, in random order.
        query_labels: (queries,), positions in `classes`, or −1 where the truth is unknown.
        capped: A class had too few images for its share of the queries.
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
        """Whether the queries' true classes are known."""
        return bool((self.query_labels >= 0).all())

    @property
    def rows(self) -> np.ndarray:
        """The rows of all the episode's images: `support`, then `query`."""
        return np.concatenate([self.support, self.query])

    @property
    def labels(self) -> np.ndarray:
        """The labels of `rows`."""
        return np.concatenate([self.support_labels, self.query_labels])

    def mixed(self) -> "Episode":
        """Return the episode as a method gets it, with the outsiders at random among the queries and labelled −1."""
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
        counts += f", {len(self.outsiders)} outsiders" if len(self.outsiders) else ""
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
