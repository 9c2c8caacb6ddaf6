"""What the static figures share: a page's width, and framed pictures."""

import io
from base64 import b64decode
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from fslviz.figures.static.paper import PaperFigure
from fslviz.figures.style import BAD, GREY

WIDTH = 7.0  # inches: the text of a two-column paper

Data = dict[str, Any]


def canvas(width: float, height: float, inches: float = WIDTH) -> tuple[Figure, Axes]:
    """Bare axes that fill the figure, with y running down."""
    figure = PaperFigure((inches, inches * height / width))
    return figure, bare(figure.add_axes((0, 0, 1, 1)), width, height)


def bare(axes: Axes, width: float, height: float) -> Axes:
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    axes.set_autoscale_on(False)
    axes.set_axis_off()
    return axes


def colour_of(data: Data, way: int | None) -> str:
    return GREY if way is None else data["classes"][way]["colour"]


def picture(
    axes: Axes,
    data: Data,
    index: int,
    at: Any,
    side: float,
    colour: str,
    wrong: bool = False,
    layer: float = 2,
    width: float = 1.0,
) -> None:
    """Centred on `at`. Data without pictures gets its domain's marker."""
    (x, y), image, half = at, data["images"][index], side / 2
    kind, _, content = image["src"].partition(",")
    if kind.endswith("base64"):
        pixels = np.asarray(Image.open(io.BytesIO(b64decode(content))).convert("RGB"))
        axes.imshow(
            pixels, extent=(x - half, x + half, y + half, y - half), zorder=layer, interpolation="antialiased"
        )
    else:
        marker = data["domains"][image["domain"]]["marker"]
        axes.plot(x, y, marker=marker, markersize=4, color=colour_of(data, image["truth"]), zorder=layer)
    axes.add_patch(
        Rectangle(
            (x - half, y - half), side, side, fill=False, edgecolor=colour, linewidth=width, zorder=layer
        )
    )
    if wrong:
        axes.plot(
            x + 0.8 * half,
            y - 0.8 * half,
            marker="X",
            markersize=5,
            color=BAD,
            markeredgecolor="white",
            markeredgewidth=0.4,
            zorder=layer + 1,
        )


def judged(axes: Axes, data: Data, index: int, at: Any, side: float, label: int) -> None:
    """Framed in the label that it was given. A wrong one has a cross, and a dot for its true class."""
    truth = data["images"][index]["truth"]
    wrong = truth not in (None, label)
    picture(
        axes,
        data,
        index,
        at,
        side,
        colour_of(data, None if truth is None and data["labelled"] else label),
        wrong,
    )
    if wrong:
        corner = at[0] - 0.42 * side, at[1] + 0.42 * side
        axes.plot(*corner, "o", markersize=4, color=colour_of(data, truth), mec="white", mew=0.4, zorder=3)


def short(text: str, most: int = 18) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
