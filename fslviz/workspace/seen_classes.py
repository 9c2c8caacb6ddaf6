"""Keep the classes that a model was trained on out of its evaluation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fslviz.data.dataset import Dataset
from fslviz.data.names import some
from fslviz.errors import require_choice
from fslviz.training.saved.model import Model

POLICIES = ("refuse", "skip", "allow")


class SeenClasses:
    """Applies the policy (`refuse`, `skip` or `allow`) for val and test classes that a model was trained on.

    `self.dataset` is the data set given, except that `skip` moves those classes to the train split.
    """

    def __init__(self, dataset: Dataset, models: Sequence[Model], policy: str) -> None:
        require_choice("choice for seen classes called", policy, POLICIES)
        self._allowed = policy == "allow"
        self._trained_on, self._chosen_on = (
            {
                model: model.card.classes_among(dataset, split) if dataset.labelled else set()
                for model in models
            }
            for split in ("train", "val")
        )
        moved = sorted(set().union(*self._trained_on.values()) - {*dataset.classes_in("train").tolist()})
        self.dataset, self.notes = dataset, []
        if moved and policy == "skip":
            classes = dataset.classes.copy()
            classes.loc[moved, "split"] = "train"
            labels = some([dataset.labels[class_id] for class_id in moved])
            self.dataset = replace(dataset, classes=classes)
            self.notes.append(f"Left out of val and test, because a model was trained on them: {labels}.")

    def __bool__(self) -> bool:
        return any(self._trained_on.values())

    def refusal(self, split: str, classes: np.ndarray | None = None) -> str | None:
        """Return why episodes may not use a split's classes (or the given `classes`), or None if they may."""
        drawn = self.dataset.classes_in(split) if classes is None else classes
        for model, seen in () if self._allowed else self._trained_on.items():
            if labels := [self.dataset.labels[class_id] for class_id in drawn.tolist() if class_id in seen]:
                can_skip = len(labels) < len(drawn) and split != "train" and classes is None
                return (
                    f"The model {model.name} was trained on {len(labels):,} of these {len(drawn):,} {split} classes "
                    f"({some(labels)}), so they would flatter it. "
                    f"Give --seen-classes {'skip to leave them out, or ' * can_skip}allow to go on."
                )
        return None

    def leakage_warnings(self, split: str) -> list[str]:
        """Return a warning for each model that was trained or selected on classes of this split."""
        notes, classes = [], {*self.dataset.classes_in(split).tolist()}
        for model, seen in self._trained_on.items():
            if count := len(seen & classes):
                notes.append(
                    f"{model.name} was trained on {count:,} of the {split} classes, which flatters it."
                )
            elif count := len(self._chosen_on[model] & classes):
                notes.append(
                    f"{model.name} was chosen on {count:,} of the {split} classes, which flatters it a little."
                )
        return notes
