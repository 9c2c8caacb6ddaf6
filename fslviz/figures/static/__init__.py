"""Figures for a paper, drawn with matplotlib from the very data that the interactive ones replay."""

from collections.abc import Callable
from typing import Any, BinaryIO

from matplotlib.figure import Figure

from fslviz.errors import FslvizError
from fslviz.figures.static import charts, pictures, player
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
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def draw(kind: str, data: dict[str, Any]) -> Figure:
    if kind not in _DRAWERS:
        raise FslvizError(
            "This figure is interactive only: save it as .html. Boards, curves, maps, matrices and steps are not."
        )
    with styled():
        figure = _DRAWERS[kind](data)
        if data.get("edited"):
            figure.text(0, 1, "Edited episode: a what-if, not a measurement.", va="bottom", style="italic")
        return figure


def write(figure: Figure, file: BinaryIO, kind: str) -> None:
    """The same figure gives the same bytes."""
    figure.savefig(file, format=kind, metadata={"Creator": FIGURE_MARK, **_NO_DATE[kind]})
