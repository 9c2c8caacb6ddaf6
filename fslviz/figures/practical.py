"""Figures for deciding whether to trust a classifier: its reliability, each class's metrics, and two-class curves."""

import numpy as np
import plotly.graph_objects as go

from fslviz.analysis.evaluation import Evaluation
from fslviz.analysis.metrics import reliability_in_words, threshold_in_words
from fslviz.figures.charts import figure
from fslviz.figures.grids import MOST_CLASSES, cell, grid
from fslviz.figures.style import ACCENT, BAD, GREY
from fslviz.figures.widget import Widget

USUAL_RECALL = 90
_MOST_POINTS = 300
_SPAN = [-2.0, 102.0]
_METRICS = {
    "precision": "Of the queries that were given this class, the share that are of it.",
    "recall": "Of the queries of this class, the share that were given it.",
    "f1": "The harmonic mean of precision and recall.",
}


def reliability_diagram(run: Evaluation, method: str) -> Widget | None:
    """Plot how often a label is right against the probability that it was given, if the method gives any."""
    table = run.reliability(method)
    if not (lead := reliability_in_words(table)):
        return None
    share = table["labels"] / table["labels"].sum()
    points = go.Scatter(
        x=table["probability"].round(1).tolist(),
        y=table["accuracy"].round(1).tolist(),
        text=[f"{count:,} labels" for count in table["labels"]],
        mode="lines+markers",
        line={"color": ACCENT, "width": 1},
        marker={"color": ACCENT, "size": (6 + 22 * share**0.5).round(1).tolist()},
        hovertemplate="%{text}: %{y:.0f}% right<extra></extra>",
    )
    lead += " On the dotted line, a probability is the chance of being right. Larger points hold more labels."
    panel = figure(
        [_dotted([0, 100], [0, 100]), points],
        "probability of the label, %",
        "labels that are right, %",
        _SPAN,
    )
    return Widget("chart", {"figures": [panel], "lead": lead}, height=330)


def metrics_grid(run: Evaluation, method: str) -> Widget:
    dataset, table = run.episodes.dataset, run.per_class(method).sort_values("f1", kind="stable")
    shown = {
        dataset.titles[dataset.labels.index(label)]: row
        for label, row in table[: MOST_CLASSES // 2].iterrows()
    }
    rows = [
        (title, [cell(f"{row[name]:.0f}", row[name] / 200) for name in _METRICS])
        for title, row in [("macro mean", table.mean()), *shown.items()]
    ]
    lead = f"Averaged over the classes, F1 is {table['f1'].mean():.0f}%."
    if len(shown) < len(table):
        lead += f" Of the {len(table):,} classes, these {len(shown)} have the lowest."
    return grid(
        lead, "in percent", [[name.replace("f1", "F1"), about] for name, about in _METRICS.items()], rows
    )


def two_class_charts(
    run: Evaluation, method: str, positive: str | None = None, recall: float = USUAL_RECALL
) -> Widget:
    """Plot the ROC and precision-recall curves, and mark the threshold that reaches `recall`."""
    curve, point = run.curve(positive, method), run.threshold(recall, positive, method)
    about, drawn = (
        curve.attrs,
        curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _MOST_POINTS).astype(int))],
    )
    guessing = {
        "false_alarms": _dotted([0, 100], [0, 100]),
        "recall": _dotted([0, 100], [curve["precision"].iloc[-1]] * 2),
    }
    titles = {
        "false_alarms": "others that are flagged, %",
        "recall": "recall, %",
        "precision": "precision, %",
    }
    panels = [
        figure(
            [
                guessing[x],
                go.Scatter(
                    x=drawn[x].round(2).tolist(),
                    y=drawn[y].round(2).tolist(),
                    mode="lines",
                    line_color=ACCENT,
                ),
                go.Scatter(
                    x=[float(point[x])],
                    y=[float(point[y])],
                    mode="markers",
                    marker={"color": BAD, "size": 10},
                ),
            ],
            titles[x],
            titles[y],
            _SPAN,
        )
        for x, y in (("false_alarms", "recall"), ("recall", "precision"))
    ]
    lead = (
        f"{threshold_in_words(point, about['positive'])} The area under the ROC curve is {about['auroc']:.2f}, and the "
        f"average precision is {about['average_precision']:.2f}. The dotted lines are what guessing gets."
    )
    return Widget("chart", {"figures": panels, "lead": lead}, height=350)


def _dotted(x: list[float], y: list[float]) -> go.Scatter:
    line = {"color": GREY, "width": 1, "dash": "dot"}
    return go.Scatter(x=x, y=list(map(float, y)), mode="lines", line=line, hoverinfo="skip")
