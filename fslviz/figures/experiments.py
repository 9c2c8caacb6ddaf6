"""An experiment's table as a figure: a panel for each column."""

import html

import pandas as pd
import plotly.graph_objects as go

from fslviz.analysis.tables.table import ResultTable
from fslviz.figures.charts import figure
from fslviz.figures.shift import Selection, shift_map
from fslviz.figures.style import DOMAIN_COLOURS
from fslviz.figures.widget import Widget


def experiment_figure(outcome: ResultTable) -> Widget:
    if outcome.mapped:
        workspace, label = outcome.mapped
        return shift_map(workspace, Selection.of_class(workspace.dataset, label))
    # Plotly reads some markup in labels.
    table = outcome.records().map(
        lambda cell: html.escape(cell, quote=False) if isinstance(cell, str) else cell
    )
    table["colour"] = [DOMAIN_COLOURS[code % len(DOMAIN_COLOURS)] for code in pd.factorize(table["group"])[0]]
    panels = []
    for place, (column, part) in enumerate(table.groupby("column", sort=False)):
        groups = [group for _, group in part.groupby("group", sort=False)]
        if outcome.curves:
            traces = [
                _points(group, x=group["row"].astype(float).tolist(), mode="lines+markers")
                for group in groups
            ]
            panel = figure(
                traces, outcome.headings[1], f"{column}, %", showlegend=place == 0 and len(groups) > 1
            )
            panel["layout"]["legend"] |= {"x": 0.98, "y": 0.02, "xanchor": "right"}
        else:
            traces = [
                _points(group, y=group.index.map(part.index.get_loc).tolist(), mode="markers")
                for group in groups
            ]
            panel = figure(traces, f"{column}, %", "")
            labels = (part["group"] + ": " + part["row"]).tolist()
            ticks = {"tickvals": list(range(len(part))), "ticktext": labels, "showticklabels": place == 0}
            panel["layout"]["yaxis"] |= ticks | {"range": [len(part) - 0.5, -0.5], "automargin": True}
            panel["layout"]["margin"]["l"] = 10
            panel["grow"] = 2.3 if place == 0 else 1  # for the labels
        panels.append(panel)
    height = 360 if outcome.curves else 70 + 26 * len(outcome.samples)
    lead = "Mean accuracy, with 95% intervals."
    return Widget("chart", {"figures": panels, "lead": lead, "height": height}, height + 70)


def _points(group: pd.DataFrame, **given: object) -> go.Scatter:
    axis, colour = "y" if "x" in given else "x", group["colour"].iat[0]
    bars = {"array": group["ci95"].fillna(0).tolist(), "color": colour, "thickness": 1.5, "width": 3}
    return go.Scatter(
        {axis: group["mean"].tolist(), f"error_{axis}": bars} | given,
        name=group["group"].iat[0],
        marker={"color": colour, "size": 8},
        hovertemplate=f"%{{{axis}:.1f}}%<extra></extra>",
    )
