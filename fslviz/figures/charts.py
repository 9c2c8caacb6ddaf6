"""Plotly charts of a run. In the app, a click on a point opens its episode."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from fslviz.analysis.evaluation import Evaluation
from fslviz.analysis.uncertainty import plus_minus
from fslviz.figures.style import ACCENT, GREY
from fslviz.figures.widget import Widget
from fslviz.methods import title_of

MOST_POINTS = 3_000


def accuracy_charts(run: Evaluation, method: str, against: str | None = None) -> Widget:
    """The spread of accuracy over episodes, and one method against another."""
    accuracies, row = run.accuracies, run.summary().loc[method]
    own, name = accuracies[method], title_of(method)
    shown = {method: ACCENT} | ({against: GREY} if against else {})
    edges = np.linspace(0, 100, 21)
    bars = [
        go.Bar(
            x=(edges[1:] - 2.5).tolist(),
            y=np.histogram(accuracies[key], edges)[0].tolist(),
            name=escape(title_of(key), quote=False),
            marker_color=colour,
        )
        for key, colour in shown.items()
    ]
    figures = [figure(bars, "accuracy of an episode, %", "episodes", showlegend=True, bargap=0.15)]
    low, high = own.quantile([0.1, 0.9])
    interval = plus_minus(row["ci95"], row["ci95_data"])
    lead = f"{name} averages {own.mean():.1f}%{interval}, where chance is {run.chance:.0f}%."
    lead = " ".join([lead, *run.verdict(method), f"One episode in ten is at or under {low:.0f}%"])
    if against:
        other = accuracies[against]
        # Accuracies are whole numbers of queries, so without a little scatter most points would coincide.
        jitter = np.random.default_rng(0).uniform(-0.4, 0.4, (2, len(own)))
        line = go.Scatter(
            x=[0, 100],
            y=[0, 100],
            mode="lines",
            line={"color": GREY, "width": 1, "dash": "dot"},
            hoverinfo="skip",
        )
        span = [min(own.min(), other.min()) - 3, 103]
        figures.append(
            figure(
                [line, _points(other + jitter[0], own + jitter[1])],
                f"{title_of(against)}, %",
                f"{name}, %",
                span,
            )
        )
        lead += f". {name} beats {title_of(against)} in {(own > other).mean():.0%} of episodes"
        lead += f" and trails it in {(own < other).mean():.0%}"
    else:
        lead += f", and one in ten at or over {high:.0f}%"
    return Widget("chart", {"figures": figures, "lead": lead + "."}, height=330)


def shift_charts(shift: pd.DataFrame, accuracies: pd.Series, method: str) -> Widget:
    """Episode accuracy against `episode_shift`, with a least-squares line."""
    titles = {"within": "support against queries", "between": "episode against train images"}
    figures, findings = [], []
    for kind, values in shift.items():
        traces = [_points(values, accuracies)]
        if len(values) > 3 and values.std() > 0 and accuracies.std() > 0:
            ends, r = [float(values.min()), float(values.max())], values.corr(accuracies)
            fitted = np.polyval(np.polyfit(values, accuracies, 1), ends).tolist()
            traces.append(go.Scatter(x=ends, y=fitted, mode="lines", line_color=GREY, hoverinfo="skip"))
            low, high = np.tanh(
                np.arctanh(np.clip(r, -0.999, 0.999)) + np.array([-1.96, 1.96]) / (len(values) - 3) ** 0.5
            )
            trend = "lower" if high < 0 else "higher" if low > 0 else "not clearly different"
            where = "between support and queries" if kind == "within" else "from the train images"
            findings.append(f"{trend} with more shift {where} (r = {r:.2f})".replace("-", "−"))
        figures.append(figure(traces, f"MMD, {titles[kind]}", "accuracy, %"))
    lead = f"{title_of(method)}'s accuracy is {', and '.join(findings) or 'the same throughout'}."
    lead += (
        " Each point is an episode. Episodes also differ in their classes, so this does not prove a cause."
        if findings
        else ""
    )
    return Widget("chart", {"figures": figures, "lead": lead}, height=330)


def _points(x: pd.Series, y: pd.Series) -> go.Scatter:
    return go.Scatter(
        x=x[:MOST_POINTS].astype(float).round(3).tolist(),
        y=y[:MOST_POINTS].astype(float).round(1).tolist(),
        customdata=x.index[:MOST_POINTS].tolist(),
        mode="markers",
        marker={"color": ACCENT, "size": 5, "opacity": 0.45},
        hovertemplate="episode %{customdata}<extra></extra>",
    )


def figure(
    traces: list[Any], x: str, y: str, span: list[float] | None = None, **layout: Any
) -> dict[str, Any]:
    """The axes' titles are text, though Plotly would read some markup in them."""
    axis = {"zeroline": False, "fixedrange": True, "range": span and [float(end) for end in span]}
    base = {
        "template": "none",
        "xaxis": axis | {"title": {"text": escape(x, quote=False), "standoff": 4}},
        "yaxis": axis | {"ticklabelstandoff": 8, "title": {"text": escape(y, quote=False), "standoff": 4}},
        "margin": {"l": 48, "r": 10, "t": 8, "b": 40},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "showlegend": False,
        "legend": {"x": 0.02, "y": 0.98},
        "hovermode": "closest",
    }
    return go.Figure(traces, base | layout).to_plotly_json()
