"""One method's predictions for one episode."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fslviz.data import display
from fslviz.data.episodes.episode import Episode
from fslviz.methods import title_of

BELONGS_ABOVE = 0.5


def auroc(scores: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Compute the AUROC over the last axis: the chance that an insider outscores an outsider. Ties count as half."""
    from scipy.stats import rankdata  # Imported late, because it takes half a second.

    insiders, outsiders = inside.sum(-1), (~inside).sum(-1)
    return ((rankdata(scores, axis=-1) * inside).sum(-1) - insiders * (insiders + 1) / 2) / (
        insiders * outsiders
    )


@dataclass(frozen=True, eq=False)
class Result:
    """One method's predictions for one episode. A notebook displays them as a table.

    Attributes:
        method: The run's name.
        episode: The episode.
        labels: (queries,), positions in the episode's classes.
        probabilities: (queries, ways). NaN where answers from elsewhere give none.
        options: Those that were changed from the method's defaults.
        belongs: (queries,), the probability of being of any of the classes, if the method gives one.
        mixed: If the episode has outsiders, the result for them and the queries together.
    """

    method: str
    episode: Episode
    labels: np.ndarray
    probabilities: np.ndarray
    options: dict[str, Any]
    belongs: np.ndarray | None = None
    mixed: "Result | None" = None
    by: Any = None  # the `BoundMethod` that ran, from which figures make heat maps

    def without_outsiders(self, episode: Episode) -> "Result":
        inside = self.episode.query_labels >= 0
        belongs = None if self.belongs is None else self.belongs[inside]
        return Result(
            self.method,
            episode,
            self.labels[inside],
            self.probabilities[inside],
            self.options,
            belongs,
            self,
            self.by,
        )

    @property
    def aside(self) -> np.ndarray:
        """A mask (queries,) of the queries that the method rejects as belonging to none of the classes."""
        return (
            np.zeros(len(self.labels), dtype=bool) if self.belongs is None else self.belongs < BELONGS_ABOVE
        )

    @property
    def auroc(self) -> float:
        """The AUROC, from 0 to 1, of telling outsiders from the other queries. It is NaN without outsiders."""
        if (whole := self.mixed) is None:
            return math.nan
        scores = whole.probabilities.max(1) if whole.belongs is None else whole.belongs
        return float(auroc(scores, whole.episode.query_labels >= 0))

    @property
    def title(self) -> str:
        return title_of(self.method)

    @property
    def correct(self) -> np.ndarray:
        """A mask (queries,) of the queries that were classified correctly."""
        return self.labels == self.episode.query_labels

    @property
    def accuracy(self) -> float:
        """The accuracy on the queries, in percent. It is NaN if the true labels are unknown."""
        return 100 * float(self.correct.mean()) if self.episode.labelled else math.nan

    def table(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each query: `file, domain, truth, label, probability, correct`."""
        episode, dataset = self.episode, self.episode.dataset
        assert dataset, "The episode was not drawn by fslviz."
        images = dataset.images.iloc[episode.query].reset_index(drop=True)
        return pd.DataFrame(
            {
                "file": images["name"],
                "domain": dataset.domain_names.to_numpy()[episode.query],
                "truth": images["label"],
                "label": np.array(dataset.labels, dtype=object)[episode.classes[self.labels]],
                "probability": self.probabilities[np.arange(len(self.labels)), self.labels],
                "correct": self.correct,
            }
        )

    def _repr_html_(self) -> str | None:
        """Render a table with a row for each class, showing its false negatives and its false positives."""
        episode, rows = self.episode, []
        if not (dataset := episode.dataset):
            return None
        for way, class_id in enumerate(episode.classes):
            own, given = episode.query_labels == way, self.labels == way
            groups = (own & ~given, given & ~own) if episode.labelled else (given,)
            count = f"{(own & given).sum()} of {own.sum()}" if episode.labelled else f"{given.sum()}"
            shown = [display.pictures(dataset, episode.query[group].tolist(), 32) for group in groups]
            rows.append((dataset.titles[class_id], [count, *shown]))
        headings = ("right", "missed", "wrongly taken") if episode.labelled else ("count", "labelled so")
        return display.table(repr(self), ("class", *headings), rows)

    def __repr__(self) -> str:
        if not self.episode.labelled:
            return f"Result({self.title}: {len(self.labels)} queries)"
        edited = ", on an edited episode" if self.episode.edited else ""
        return f"Result({self.title}: {self.correct.sum()} of {len(self.labels)} queries right{edited})"
