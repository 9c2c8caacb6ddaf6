"""A heat map on paper: the picture, the same under its map, and the two classes' support."""

import io
import textwrap
from base64 import b64decode

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from PIL import Image, ImageEnhance

from fslviz.analysis.heat.evidence import contrasted
from fslviz.figures.static.paper import PaperFigure
from fslviz.figures.static.parts import WIDTH, Data, short

_FOR, _AGAINST, _MOST_OPAQUE = "#E66101", "#2166AC", 0.72  # as in web/heat-maps.js
_SCALE = LinearSegmentedColormap.from_list(
    "evidence",
    [
        (0, to_rgba(_AGAINST, _MOST_OPAQUE)),
        (0.5, to_rgba(_AGAINST, 0)),
        (0.5, to_rgba(_FOR, 0)),
        (1, to_rgba(_FOR, _MOST_OPAQUE)),
    ],
)


def heat(data: Data) -> Figure:
    own, label, other = data["heat"][str(data["images"][0]["row"])][0], data["label"], data["against"]
    names = [short(each["name"]) for each in own["classes"]]
    rival = "the others" if other is None else names[other]
    figure = PaperFigure((WIDTH, 3.3), layout="constrained")
    parts = figure.subplot_mosaic("pha;phb;ttt", width_ratios=(5, 5, 3), height_ratios=(3, 3, 1))
    for axes in parts.values():
        axes.set_axis_off()
    truth, lam = (
        data["images"][0]["truth"],
        f" at λ = {own['setting'] / 100:.2f}" if own["kind"] == "gpn" else "",
    )
    show_picture(
        parts["p"], own["src"], "The query" + ("" if truth is None else f", of the class\n{names[truth]}")
    )
    show_picture(parts["h"], own["src"], f"Evidence for {names[label]}\nagainst {rival}", pale=True)
    figure.colorbar(overlay(parts["h"], own, label, other), ax=parts["h"], shrink=0.7)
    firsts = {each["way"]: each["src"] for each in reversed(own["matches"]["examples"])}
    ways = dict.fromkeys(each["way"] for each in own["matches"]["examples"] if each["way"] is not None)
    for name, way in zip("ab", ways, strict=False):
        show_picture(parts[name], firsts[way], f"Support of\n{names[way]}")
    caption = (
        f"{own['title']}{lam} scores {names[label]} {data['score']:+.2f} against {rival}. {own['about']}"
    )
    parts["t"].text(0, 0.5, textwrap.fill(caption, 135), va="center", size=7, in_layout=False)
    return figure


def show_picture(axes: Axes, source: str, title: str, pale: bool = False) -> None:
    picture = Image.open(io.BytesIO(b64decode(source.partition(",")[2]))).convert("RGB")
    if pale:  # so that the heat shows on black and on red too
        picture = (
            ImageEnhance.Color(picture).enhance(0.3).point(lambda level: min(255, round(0.86 * level + 37)))
        )
    axes.imshow(np.asarray(picture), extent=(0, picture.width, picture.height, 0))
    axes.set_title(title)


def overlay(axes: Axes, heat: Data, label: int, other: int | None) -> ScalarMappable:
    """Lay the map over the picture that the axes show."""
    maps = np.frombuffer(b64decode(heat["maps"]), np.int8).reshape(-1, *heat["shape"]) / 127
    mix = np.array(heat["mixes"][heat["setting"]])
    values = contrasted(
        maps * np.reshape(heat["scales"], (-1, 1, 1)), mix, len(heat["classes"]), label, other
    )
    top = np.abs(values).max() + 1e-12
    extent = axes.images[0].get_extent()
    return axes.imshow(
        values,
        _SCALE,
        Normalize(-top, top),
        extent=extent,
        interpolation="bilinear",
        interpolation_stage="data",
    )
