"""Metrics other than accuracy: precision and recall, ROC and precision-recall curves, and reliability."""

import numpy as np
import pandas as pd

_NEAR_CHANCE = 0.2  # Accuracy counts as near chance within this share of the way from chance to 100%.
_FEWEST_SURE = 0.02  # the least share of the labels that a sentence on high probabilities must cover


def class_metrics(confusion: pd.DataFrame) -> pd.DataFrame:
    """Compute each class's `queries, accuracy, precision, recall, f1` from a confusion matrix. Rates are in percent."""
    # Imported late, as it takes most of a second.
    from sklearn.metrics import precision_recall_fscore_support

    truths, labels = np.nonzero(counts := confusion.to_numpy())
    precision, recall, f1, queries = precision_recall_fscore_support(
        truths, labels, labels=np.arange(len(counts)), sample_weight=counts[truths, labels], zero_division=0
    )
    scores = {"accuracy": recall, "precision": precision, "recall": recall, "f1": f1}
    table = 100 * pd.DataFrame(scores, confusion.index)
    table.insert(0, "queries", queries.astype(int))
    return table


def two_class_curve(is_positive: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """Compute `recall`, `precision` and `false_alarms` in percent for each `threshold`, from the highest down."""
    from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

    false_alarms, recall, thresholds = (
        each[1:] for each in roc_curve(is_positive, scores, drop_intermediate=False)
    )
    found, flagged = recall * is_positive.sum(), false_alarms * (~is_positive).sum()
    rates = {"recall": recall, "precision": found / (found + flagged), "false_alarms": false_alarms}
    curve = 100 * pd.DataFrame(rates)
    curve.insert(0, "threshold", thresholds)
    curve.attrs = {
        "auroc": float(roc_auc_score(is_positive, scores)),
        "average_precision": float(average_precision_score(is_positive, scores)),
    }
    return curve


def threshold_in_words(point: pd.Series, positive: str) -> str:
    return (
        f"To find {point['recall']:.0f}% of “{positive}” in these episodes, flag every picture whose probability of it "
        f"is at least {point['threshold']:.3g}. That also flags {point['false_alarms']:.0f}% of the others, and "
        f"{point['precision']:.0f}% of the flagged pictures are then “{positive}”."
    )


def reliability_in_words(table: pd.DataFrame) -> str:
    """Say how often the labels with the highest probabilities are right. Return "" if there are no probabilities."""
    if table["probability"].isna().all():
        return ""
    above = table["labels"][::-1].cumsum()
    top = table[table.index >= above.index[above >= _FEWEST_SURE * above.max()][0]]
    right = np.average(top["accuracy"], weights=top["labels"])
    return f"Of the labels given with a probability of {top.index[0]}% or more, {right:.0f}% are right."


def is_near_chance(accuracy: float, chance: float, half_width: float) -> bool:
    return bool(accuracy - chance < max(np.nan_to_num(half_width), _NEAR_CHANCE * (100 - chance)))
