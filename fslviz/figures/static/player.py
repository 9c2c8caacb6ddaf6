"""One step of GML: the graph as it then stands, beside the evidence for that label."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fslviz.errors import require_range
from fslviz.figures.static.paper import PaperFigure
from fslviz.figures.static.parts import WIDTH, Data, bare, colour_of, picture, short
from fslviz.figures.style import GREY

_MOST_COLUMNS = 5


def step(data: Data) -> Figure:
    position, supports, images = data["state"].get("step", 1), data["supports"], data["images"]
    require_range("The step to draw", position, 1, len(data["steps"]))
    now, graph, shows_truth = data["steps"][position - 1], data["graph"], data["state"]["truth"] == "shown"
    labels = {index: images[index]["truth"] for index in range(supports)}
    labels |= {each["variable"]: each["label"] for each in data["steps"][:position]}
    places, (width, height) = np.array([(node["x"], node["y"]) for node in graph["nodes"]]), graph["canvas"]
    figure = PaperFigure((WIDTH, 3.3))
    axes, size = bare(figure.add_axes((0, 0, 0.57, 0.94)), width, height), graph["size"]
    axes.add_collection(
        LineCollection(
            [places[[edge["from"], edge["to"]]] for edge in graph["edges"]],
            colors="#DDD",
            linewidths=0.4,
            zorder=0,
        )
    )
    here = places[now["variable"]]
    for link in now["links"]:
        colour = colour_of(data, link["label"]) if link["labelled"] else GREY
        axes.plot(
            *np.array([here, places[link["other"]]]).T,
            color=colour,
            linewidth=1.1,
            linestyle="-" if link["labelled"] else ":",
            zorder=3,
        )
    near = {link["other"] for link in now["links"]}
    for index, image in enumerate(images):
        wrong = shows_truth and index in labels and image["truth"] not in (None, labels[index])
        chosen, colour = (
            index == now["variable"],
            colour_of(data, labels[index]) if index in labels else "#CCC",
        )
        layer, edge = (
            6 if chosen else 4 if index in near else 1,
            2 if chosen or index < supports else 1 if index in labels else 0.4,
        )
        picture(
            axes, data, index, places[index], size * (1.5 if chosen else 0.92), colour, wrong, layer, edge
        )
    for kind, (x, y) in zip(data["classes"], places[len(images) :], strict=True):
        axes.text(
            x,
            y,
            short(kind["name"], 14),
            ha="center",
            va="center",
            size=7,
            zorder=8,
            bbox={"boxstyle": "round", "facecolor": "white", "edgecolor": kind["colour"]},
        )
    given = ", in a what-if with true labels" if (data["uncorrected"] is not None) else ""
    name, sure = data["classes"][now["label"]]["name"], now["probabilities"][now["label"]]
    axes.set_title(f"Step {position} of {len(data['steps'])}{given}: {short(name)}, {sure:.0%}")
    _evidence(figure.add_axes((0.6, 0, 0.4, 0.94)), data, now)
    return figure


def _evidence(axes: Axes, data: Data, now: Data) -> None:
    likeliest = sorted(
        range(len(data["classes"])), key=lambda way: (way != now["label"], -now["probabilities"][way])
    )
    ways = sorted(likeliest[:_MOST_COLUMNS])
    rows = [
        (
            data["kinds"][term["kind"]]["title"]
            + (
                ""
                if term["backbone"] is None or len(data["backbones"]) < 2
                else f"\n{short(data['backbones'][term['backbone']], 16)}"
            ),
            term["weights"],
        )
        for term in now["terms"]
    ]
    widest = max(1e-9, *(max(weights) - np.mean(weights) for _, weights in rows))
    axes.set(xlim=(-2.7, len(ways)), ylim=(max(len(rows), 8) + 1, -2.2))
    axes.set_axis_off()
    for along, way in enumerate(ways):
        axes.text(
            along + 0.3,
            -0.1,
            short(data["classes"][way]["name"], 12),
            rotation=50,
            rotation_mode="anchor",
            size=7,
        )
    for down, (title, weights) in enumerate([*rows, ("Sum", now["total"])]):
        weight = "bold" if down == len(rows) else "normal"
        axes.text(
            -0.1,
            down + 0.5,
            title,
            ha="right",
            va="center",
            size=5.5 if "\n" in title else 6.5,
            weight=weight,
            linespacing=1,
        )
        for along, way in enumerate(ways):
            lift = min(1, max(0, weights[way] - np.mean(weights)) / widest)
            axes.add_patch(
                Rectangle(
                    (along, down),
                    1,
                    1,
                    facecolor=to_rgba(colour_of(data, way), 0.5 * lift),
                    edgecolor="#EEE",
                    linewidth=0.4,
                )
            )
            axes.text(
                along + 0.5,
                down + 0.5,
                f"{weights[way]:+z.2f}".replace("-", "−") if weights[way] else "·",
                ha="center",
                va="center",
                size=6,
                weight=weight,
            )
