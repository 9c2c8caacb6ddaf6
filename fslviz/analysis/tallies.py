"""What an evaluation counts while it runs, so that it need not keep every answer."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fslviz.data.episodes.episode import Episode
from fslviz.methods.task import Prediction
from fslviz.workspace.result import auroc

CALIBRATION_BINS = 30  # Pairs of them make the usual 15, and threes make tenths.


@dataclass
class Tally:
    """One method's results so far. Each entry of a list covers one chunk of episodes."""

    classes: np.ndarray  # the rows of `dataset.classes` that the run draws on, in order
    accuracies: list[np.ndarray] = field(default_factory=list)
    answers: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # class rows, probabilities
    # By the probability of the label: the number of labels, the sum of their probabilities, and the number right.
    calibration: np.ndarray = field(default_factory=lambda: np.zeros((3, CALIBRATION_BINS)))
    aurocs: list[np.ndarray] = field(default_factory=list)  # if there are outsiders
    seconds: float = 0.0

    @classmethod
    def of_answers(
        cls, classes: np.ndarray, side: "Side", true: np.ndarray, given: np.ndarray, sure: np.ndarray
    ) -> "Tally":
        """Build a tally from kept answers. An episode that has no query left gets the mean accuracy."""
        right = true == given
        accuracies = np.where(side.counts, side.per_episode(right) / side.counts.clip(1), right.mean())
        tally = cls(classes, [100 * accuracies], [(given, sure)])
        tally._count(true, given, sure)
        return tally

    @cached_property
    def confusion(self) -> np.ndarray:
        """The confusion matrix, which counts queries by (true class, predicted class)."""
        return np.zeros((len(self.classes),) * 2, dtype=np.int64)

    def add(self, chunk: list[Episode], prediction: Prediction, keep: bool) -> None:
        labels = prediction.labels.numpy(force=True)
        sure = np.take_along_axis(prediction.probabilities.numpy(force=True), labels[..., None], 2)[..., 0]
        truths = np.stack([episode.query_labels for episode in chunk])
        if not (inside := truths >= 0).all():
            scores = sure if prediction.belongs is None else prediction.belongs.numpy(force=True)
            self.aurocs.append(auroc(scores, inside))
            labels, sure, truths = (each[inside].reshape(len(chunk), -1) for each in (labels, sure, truths))
        self.accuracies.append(100 * (labels == truths).mean(1))
        classes = np.stack([episode.classes for episode in chunk]).astype(np.int32)
        true, given = (np.take_along_axis(classes, each, 1).ravel() for each in (truths, labels))
        self._count(true, given, sure.ravel())
        if keep:
            self.answers.append((given, sure.ravel()))

    def _count(self, true: np.ndarray, given: np.ndarray, sure: np.ndarray) -> None:
        bins = np.minimum((np.nan_to_num(sure) * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        self.calibration += [
            np.bincount(bins, each, CALIBRATION_BINS) for each in (None, sure, true == given)
        ]
        np.add.at(
            self.confusion, (np.searchsorted(self.classes, true), np.searchsorted(self.classes, given)), 1
        )

    @property
    def calibration_error(self) -> float:
        count, believed, right = self.calibration.reshape(3, -1, 2).sum(2)
        return 100 * np.abs(believed - right).sum() / count.sum()

    @property
    def balanced_accuracy(self) -> float:
        asked = self.confusion.sum(1)
        return 100 * (np.diag(self.confusion)[asked > 0] / asked[asked > 0]).mean()


@dataclass(frozen=True)
class Side:
    """The support images or the queries of some episodes, concatenated."""

    rows: np.ndarray
    counts: np.ndarray  # the number of images in each episode

    @classmethod
    def of(cls, chunks: list[np.ndarray]) -> "Side":
        counts = np.concatenate([np.full(len(chunk), chunk.shape[1]) for chunk in chunks])
        return cls(np.concatenate([chunk.ravel() for chunk in chunks]), counts)

    @cached_property
    def places(self) -> np.ndarray:
        """The position in the run of each image's episode."""
        return np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)

    def per_episode(self, flags: np.ndarray) -> np.ndarray:
        """Count the flagged images in each episode."""
        return np.bincount(self.places[flags], minlength=len(self.counts))
