"""Confidence intervals: over the draw of episodes, and over the draw of the data itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

IN_BRACKETS = "In brackets is the wider interval that holds for new pictures of the same kind."
_CLEARLY_WIDER = 1.5  # the ratio at which one interval counts as clearly wider
_FOLDS = 4
_MOST_CORRECTION = 3  # for a support that takes nearly all of a class's images


@dataclass(frozen=True)
class Uses:
    """Each use of an image in a run, on one side of the episodes."""

    episode: np.ndarray  # its episode's place in the run
    row: np.ndarray
    label: np.ndarray  # its class
    group: np.ndarray


def mean_and_interval(values: np.ndarray) -> tuple[Any, Any]:
    """Return the mean over the last axis, and the half-width of its 95% Student interval (NaN for one value)."""
    count = values.shape[-1]
    if count < 2:
        return values.mean(-1), values.mean(-1) * np.nan
    return values.mean(-1), stdtrit(count - 1, 0.975) * values.std(-1, ddof=1) / count**0.5


def clearly_wider(ci95_data: float, ci95: float) -> bool:
    return bool(ci95_data > _CLEARLY_WIDER * ci95)


def plus_minus(ci95: float, ci95_data: float) -> str:
    """Format the "± interval" after a figure, adding the interval for new pictures if that is clearly wider."""
    usual = "" if np.isnan(ci95) else f" ± {ci95:.1f}"
    return f"{usual} (± {ci95_data:.1f} on new pictures)" if clearly_wider(ci95_data, ci95) else usual


def effects(
    supports: Uses, queries: Uses, right: np.ndarray, weights: np.ndarray, by_class: bool = False
) -> pd.Series:
    """Measure how much each group moves the accuracy, in points, as a query and as support.

    A query counts by how far its outcome is from its class's accuracy. A support image counts by how far its episode
    is from the others that have its class. Effects are linear, so two runs' effects can be subtracted.

    Args:
        supports: The support images of the run.
        queries: Its queries.
        right: For each query, whether its label was right.
        weights: For each query, its share in the accuracy.
        by_class: Measure each class's own accuracy apart. The weights must then add up to one in each class.

    Returns:
        A value for each (part, group, fold). The part is the class, or else 0, and a fold is some of the episodes.
    """
    asked, shown = (
        pd.DataFrame(vars(side)).assign(part=side.label * by_class, fold=side.episode % _FOLDS)
        for side in (queries, supports)
    )
    asked["right"] = right.astype(float)
    asked["effect"] = 100 * weights * _centred(asked, "right", ["label", "fold"])
    # An easy image in the support is an easy query less. So an episode is judged by how its queries do elsewhere.
    asked["off"] = _centred(asked, "right", ["label"])
    by_image = asked.groupby("row")["off"]
    elsewhere = (by_image.transform("sum") - asked["off"]) / by_image.transform("size")
    luck = (100 * weights * (asked["off"] - elsewhere)).groupby([asked["part"], asked["episode"]]).sum()
    shown["luck"] = luck.reindex(
        pd.MultiIndex.from_frame(shown[["part", "episode"]]), fill_value=0
    ).to_numpy()
    # The more of its class an episode takes, the less the episodes with an image differ from the rest.
    by_label = shown.groupby("label")
    taken = by_label.size() / by_label["episode"].nunique() / by_label["row"].nunique()
    left = shown["label"].map((1 - taken).clip(lower=1 / _MOST_CORRECTION))
    shown["effect"] = _centred(shown, "luck", ["label", "fold"]) / left
    # Apply Bessel's correction, as effects are measured from a mean of the same few groups.
    for side in (asked, shown):
        groups = side.groupby("label")["group"].nunique()
        side["effect"] *= side["label"].map((groups / (groups - 1).clip(lower=1)) ** 0.5)
    return pd.concat([asked, shown]).groupby(["part", "group", "fold"])["effect"].sum()


def _centred(table: pd.DataFrame, column: str, within: list[str]) -> pd.Series:
    return table[column] - table.groupby(within)[column].transform("mean")


def data_interval(effects: pd.Series, ci95: Any) -> pd.Series:
    """For each part, widen the half-width `ci95` by what a bootstrap over the groups adds to it.

    The bootstrap gives each group a random weight, and the accuracy moves by the weighted sum of their effects. That
    sum's variance is the sum of their squares, so no resample need be drawn. A square is estimated by products of
    different folds' effects, which leaves out the noise of the episodes, as `ci95` covers that already.
    """
    by_group = effects.groupby(["part", "group"]).sum()
    squares, fourths = ((by_group**power).groupby("part").sum() for power in (2, 4))
    variance = (squares - (effects**2).groupby("part").sum()).clip(lower=0) * _FOLDS / (_FOLDS - 1)
    # Satterthwaite's degrees of freedom: few, if a few groups have most of the effect.
    freedom = (
        np.minimum(3 * squares**2 / fourths, by_group.groupby("part").size()).fillna(2).sub(1).clip(lower=1)
    )
    return (stdtrit(freedom, 0.975) ** 2 * variance + ci95**2) ** 0.5
