"""The history of a training run: its losses, and its accuracies on val."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

_MOST_POINTS = 100


@dataclass
class History:
    losses: list[float] = field(default_factory=list)  # one a step
    val: list[list[float]] = field(default_factory=list)  # [step, accuracy in percent]

    @property
    def step(self) -> int:
        return len(self.losses)

    def validated(self, accuracy: float) -> bool:
        """Record the accuracy at this step, and say whether it is the best so far."""
        best = all(accuracy > earlier for _, earlier in self.val)
        self.val.append([self.step, accuracy])
        return best

    def summary(self) -> dict[str, Any]:
        """Return the best `step`, its `val_accuracy`, and the `history`, with the losses averaged to a short curve."""
        windows = np.array_split(self.losses, min(_MOST_POINTS, self.step)) if self.losses else []
        ends = np.cumsum([len(window) for window in windows]).tolist()
        loss = [[end, round(float(window.mean()), 4)] for end, window in zip(ends, windows, strict=True)]
        step, accuracy = max(self.val, key=lambda point: point[1], default=[0, None])
        return {"step": step, "val_accuracy": accuracy, "history": {"loss": loss, "val": self.val}}
