"""A matplotlib figure that keeps a paper's style however it is saved."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # A class may be called $5.
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "fslviz",
    "ps.fonttype": 42,
    "savefig.dpi": 300,
    "savefig.bbox": "tight",  # A matrix's headings lie outside its axes.
    "savefig.pad_inches": 0.02,
}


class PaperFigure(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Fonts are embedded and ticks are made only now, after the style that drew it has ended."""
        with styled():
            super().savefig(*arguments, **options)


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("once", "Glyph .* missing from font")
        yield
