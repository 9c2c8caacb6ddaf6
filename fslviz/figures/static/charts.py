"""Static figures that are made of numbers: the λ curve, shaded tables, and charts."""

import html
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from fslviz.figures.static.paper import PaperFigure
from fslviz.figures.static.parts import WIDTH, Data, short
from fslviz.figures.style import ACCENT, BAD, GREY

_CHARACTER = 0.062  # inches


def lam_curve(data: Data) -> Figure:
    labels, figure = np.array(data["labels"]), PaperFigure((WIDTH / 2, 2.7), layout="constrained")
    truth = (
        [image["truth"] for image in data["images"][data["supports"] :]] if data["labelled"] else labels[-1]
    )
    axes, lams = figure.subplots(), np.linspace(0, 1, len(labels))
    axes.plot(lams, 100 * (labels == truth).mean(1), color=ACCENT, label="this episode")
    if many := data["many"]:
        mean, interval = np.array(many["mean"]), np.array(many["interval"])
        axes.plot(lams, mean, color="#444", label=f"mean of {many['count']} episodes")
        axes.fill_between(lams, mean - interval, mean + interval, color=GREY, alpha=0.3, linewidth=0)
    axes.axvline(
        data["state"]["lam"],
        color="black",
        linewidth=0.7,
        linestyle="--",
        label=f"λ = {data['state']['lam']:g}",
    )
    if data["auto"] not in (None, data["state"]["lam"]):
        axes.axvline(data["auto"], color=GREY, linewidth=0.7, linestyle=":", label=f"auto: {data['auto']:g}")
    axes.set(
        xlim=(0, 1),
        xlabel="λ (0: knowledge alone, 1: ProtoNet)",
        ylabel="accuracy, %" if data["labelled"] else "agreement with ProtoNet, %",
    )
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def grid(data: Data) -> Figure:
    titles, rows, dense = [short(title, 24) for title, *_ in data["columns"]], data["rows"], data.get("dense")
    widths = np.array(
        [
            0.1
            + _CHARACTER * max(3, len(title) * (not dense), *(len(cells[place]["text"]) for _, cells in rows))
            for place, title in enumerate(titles)
        ]
    )
    edges, height = np.concatenate([[0], widths.cumsum()]), 0.24 if dense else 0.3
    figure = PaperFigure((max(0.5, edges[-1]), height * max(1, len(rows))))
    axes = figure.add_axes((0, 0, 1, 1))
    for down, (_, cells) in enumerate(rows):
        for left, width, cell in zip(edges, widths, cells, strict=False):
            shade = to_rgba(BAD if cell.get("bad") else ACCENT, 0.55 * min(1, cell["shade"]))
            axes.add_patch(Rectangle((left, down), width, 1, facecolor=shade, edgecolor="white", linewidth=1))
            axes.text(
                left + width / 2, down + 0.5, cell["text"], ha="center", va="center", size=7 if dense else 8
            )
    axes.set(xlim=(0, max(0.5, edges[-1])), ylim=(max(1, len(rows)), 0))
    axes.set_xticks(edges[:-1] + widths / 2, titles, rotation=90 if dense else 0)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [short(title, 36) for title, _ in rows])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    down, _, across = data["corner"].partition("↓")
    axes.set_ylabel(down.strip())
    axes.set_xlabel(across.strip(" →"))
    axes.xaxis.set_label_position("top")
    return figure


def chart(data: Data) -> Figure:
    """From the Plotly figures that the browser gets."""
    panels = data["figures"]
    figure = PaperFigure(
        (min(WIDTH, WIDTH / 2 * len(panels) + 1), data.get("height", 300) / 125), layout="constrained"
    )
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        bars = [trace for trace in panel["data"] if trace["type"] == "bar"]
        for place, trace in enumerate(bars):
            width = 0.85 * (trace["x"][1] - trace["x"][0]) / len(bars)
            axes.bar(
                np.add(trace["x"], width * (place - (len(bars) - 1) / 2)),
                trace["y"],
                width,
                color=trace["marker"]["color"],
                label=_name(trace),
            )
        for trace in (trace for trace in panel["data"] if trace["type"] != "bar"):
            _scatter(axes, trace)
        for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
            given = panel["layout"][f"{name}axis"]
            axis.set_label_text(html.unescape(given["title"]["text"]))
            if "tickvals" in given:
                axis.set_ticks(
                    given["tickvals"],
                    [
                        short(html.unescape(text), 40) * given.get("showticklabels", True)
                        for text in given["ticktext"]
                    ],
                )
            else:
                axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            if given.get("range"):
                axes.set(**{f"{name}lim": given["range"]})
        if panel["layout"].get("showlegend"):
            axes.legend()
    return figure


def _scatter(axes: Axes, trace: dict[str, Any]) -> None:
    marker, line = trace.get("marker", {}), trace.get("line", {})
    colour, hollow = marker.get("color") or line.get("color"), marker.get("symbol") == "circle-open"
    errors = {f"{name}err": trace[f"error_{name}"]["array"] for name in "xy" if f"error_{name}" in trace}
    axes.errorbar(
        trace["x"],
        trace["y"],
        **errors,
        color=colour,
        alpha=marker.get("opacity"),
        linewidth=1,
        label=_name(trace),
        linestyle=(":" if line.get("dash") else "-") if "lines" in trace["mode"] else "",
        marker="o" if "markers" in trace["mode"] else "",
        markersize=0.5 * np.min(marker.get("size", 6)),
        markerfacecolor="none" if hollow else colour,
        markeredgewidth=hollow,
    )


def _name(trace: dict[str, Any]) -> str | None:
    """matplotlib leaves a label out of the legend if it starts with an underscore."""
    return " " + html.unescape(trace["name"]) if trace.get("name") else None
