"""Figures for a paper, drawn with matplotlib from the very data that the interactive ones replay."""

import io
import re
import textwrap
from collections.abc import Callable
from typing import Any, BinaryIO

from matplotlib.figure import Figure
from PIL import Image

from fslviz.figures.static import charts, heat, lesson, lists, pictures, player
from fslviz.figures.static.paper import styled
from fslviz.outputs import FIGURE_MARK

_DRAWERS: dict[str, Callable[[dict[str, Any]], Figure]] = {
    "board": pictures.board,
    "map": pictures.maps,
    "strip": pictures.strip,
    "styles": pictures.styles,
    "lam": charts.lam_curve,
    "grid": charts.grid,
    "chart": charts.chart,
    "player": player.step,
    "lesson": lesson.lesson,
    "causes": lists.causes,
    "compare": lists.compare,
    "gallery": lists.gallery,
    "episodes": lists.episodes,
    "remedies": lists.remedies,
    "heat": heat.heat,
    "paths": lists.paths,
}
_PREVIEW_DPI, _PREVIEW_COLOURS = 115, 128
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def draw(kind: str, data: dict[str, Any]) -> Figure:
    with styled():
        figure = _DRAWERS[kind](_printable(data))
        if data.get("edited"):
            figure.text(0, 1, "Edited episode: a what-if, not a measurement.", va="bottom", style="italic")
        return figure


def _printable(data: Any) -> Any:
    """XML, and so SVG, cannot hold a control character, and no font draws one."""
    if isinstance(data, dict):
        return {_printable(key): _printable(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return type(data)(map(_printable, data))
    return _CONTROL.sub("\ufffd", data) if isinstance(data, str) else data


def write(figure: Figure, file: BinaryIO, kind: str) -> None:
    """The same figure gives the same bytes."""
    figure.savefig(file, format=kind, metadata={"Creator": FIGURE_MARK, **_NO_DATE[kind]})


def preview(kind: str, data: dict[str, Any]) -> bytes:
    """A small PNG under the figure's sentence, for where no script runs."""
    figure, drawn, small = draw(kind, data), io.BytesIO(), io.BytesIO()
    with styled():
        lead = textwrap.fill(data.get("lead", ""), int(17 * max(4, figure.get_figwidth())))
        top = max(1, figure.get_tightbbox().y1 / figure.get_figheight())
        figure.text(0, top + 0.01, lead, va="bottom", in_layout=True)
    figure.savefig(drawn, format="png", dpi=_PREVIEW_DPI, pad_inches=0.06)
    picture = Image.open(drawn).convert("RGB").quantize(_PREVIEW_COLOURS, Image.Quantize.FASTOCTREE)
    picture.save(small, "PNG", optimize=True)
    return small.getvalue()
