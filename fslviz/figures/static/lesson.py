"""A lesson as one picture: its question, its example and its answer."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fslviz.figures.static.paper import PaperFigure
from fslviz.figures.static.parts import WIDTH, Data, bare, colour_of, judged, picture, short
from fslviz.figures.style import ACCENT

_SERIES_COLOURS = ACCENT, "#12A5A5", "#C9A227"
_ACROSS, _DOWN = 15, 9  # of the example, in pictures
_LINE = 120  # characters
_LINE_HEIGHT, _EXAMPLE_HEIGHT = 0.15, 2.6  # inches


def lesson(data: Data) -> Figure:
    frame = data["frames"][data["start"]]
    if not any(label is not None for label in frame["panel"].get("labels", [0])):
        frame = data["frames"][-1]
    terms = "".join(textwrap.fill(each["definition"], _LINE) + "\n" for each in data["terms"])
    texts = (
        (terms and terms + "\n") + textwrap.fill(f"{data['setup']} {data['question']}", _LINE),
        textwrap.fill(f"{data['choices'][data['answer']]}. {data['why']}", _LINE),
    )
    above, below = (_LINE_HEIGHT * (text.count("\n") + 1) for text in texts)
    figure = PaperFigure((WIDTH, above + below + _EXAMPLE_HEIGHT + 0.8), layout="constrained")
    parts = figure.subplot_mosaic(
        "qq;ea;ww", width_ratios=(2, 1), height_ratios=(above, _EXAMPLE_HEIGHT, below)
    )
    for name, text in zip("qw", texts, strict=True):
        parts[name].set_axis_off()
        parts[name].text(0, 0.5, text, va="center", in_layout=False)
    _example(bare(parts["e"], _ACROSS, _DOWN), data, frame["panel"])
    _average(parts["a"], data)
    return figure


def _example(axes: Axes, data: Data, panel: Data) -> None:
    ways, queries = len(panel["classes"]), panel["queries"]
    rows = [*queries, *(row for own in panel.get("support", ()) for row in own)]
    images = {row: data["images"][str(row)] for row in rows}
    shown: Data = {"classes": panel["styles"], "domains": data["domains"], "labelled": True}
    shown["images"] = {
        row: each | {"truth": panel["classes"].index(each["class"])} for row, each in images.items()
    }
    if "labels" not in panel:
        for row, at in zip(queries, _places(panel), strict=True):
            picture(axes, shown, row, at, 0.85, colour_of(shown, shown["images"][row]["truth"]))
        return
    column = _ACROSS / ways
    counts = np.bincount([label for label in panel["labels"] if label is not None], minlength=ways)
    side = min(1.8 if ways == 2 else 1, (column * (_DOWN - 3.4) / max(1, counts.max())) ** 0.5)
    across = max(1, int(column / side))
    for way, own in enumerate(panel["support"]):
        middle = column * (way + 0.5)
        picture(axes, shown, own[0], (middle, 1), 1.8, colour_of(shown, way))
        axes.text(middle, 2.1, short(panel["styles"][way]["name"], 14), ha="center", va="top", weight="bold")
        members = [row for row, label in zip(queries, panel["labels"], strict=True) if label == way]
        for place, row in enumerate(members):
            at = (
                middle + side * (place % across - (min(across, len(members)) - 1) / 2),
                2.9 + side * (place // across + 0.5),
            )
            judged(axes, shown, row, at, 0.86 * side, way)


def _places(panel: Data) -> np.ndarray:
    if "groups" in panel:
        return np.array(
            [
                (0.6 + place, 1.5 + 3 * row)
                for row, group in enumerate(panel["groups"])
                for place in range(len(group["images"]))
            ]
        )
    points = np.array(panel["points"])
    points -= (points.max(0) + points.min(0)) / 2
    return points * ((_ACROSS - 1, _DOWN - 1) / np.ptp(points, axis=0)).min() + (_ACROSS / 2, _DOWN / 2)


def _average(axes: Axes, data: Data) -> None:
    average, names = data["average"], [frame["name"] for frame in data["frames"]]
    count = len(average["series"])
    for place, (series, colour) in enumerate(zip(average["series"], _SERIES_COLOURS, strict=False)):
        values, intervals = np.array(series["values"]), np.array(series["intervals"])
        if average["kind"] == "bars":
            downs = np.arange(len(names)) + 0.55 * (place + 0.5) / count
            axes.barh(
                downs,
                values,
                0.55 / count,
                xerr=intervals,
                color=colour,
                label=series["name"],
                error_kw={"linewidth": 0.6},
            )
        else:
            positions = np.array(names[average.get("first", 0) :], dtype=float)
            axes.plot(positions, values, color=colour, label=series["name"])
            axes.fill_between(
                positions, values - intervals, values + intervals, color=colour, alpha=0.2, linewidth=0
            )
    if average["kind"] == "bars":
        axes.set(xlim=(0, 100), ylim=(len(names) - 0.3, -0.4), yticks=[])
        for place, name in enumerate(names):
            axes.text(1, place - 0.06, name, size=7)
    axes.set_xlabel(average.get("axis", "%"))
    axes.set_title(textwrap.fill(average["title"], 36))
    if count > 1:
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.16),
            ncols=count,
            fontsize=6,
            columnspacing=0.8,
            handlelength=1,
        )
