"""A figure that plays in the browser: data from Python, and a script that draws it."""

import html
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fslviz.errors import FslvizError, require_kind
from fslviz.outputs import FIGURE, PAGE, write_text, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WEB = Path(__file__).parent / "web"

_OTHER_PICTURES = ("jpg", "jpeg", "eps", "ps", "pgf", "tif", "tiff", "webp", "gif", "bmp", "svgz")
_PLAYER_PARTS = ("graph", "decision", "funnel", "sigmoids", "timeline", "mistake", "keys")
# Each kind of widget: its scripts in order (each with any style sheet of its name), and its library.
KINDS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "board": (("board",), None),
    "lam": (("lam", "lam-chart"), None),
    "paths": (("paths",), None),
    "player": (("player", *(f"player-{part}" for part in _PLAYER_PARTS)), "vis"),
    "lesson": (("lesson", "lesson-panels", "lesson-averages"), None),
    "gallery": (("gallery", "cards"), None),
    "labelling": (("labelling", "cards", "labelling-outbox", "labelling-questions", "labelling-group"), None),
    "chart": (("chart",), "Plotly"),
    **{
        kind: ((kind,), None)
        for kind in ("grid", "episodes", "strip", "causes", "compare", "styles", "remedies")
    },
    "map": (("map",), "Plotly"),
}
# By the global name that each defines: the copies inside the Python packages, so no CDN is ever asked.
LIBRARIES = {
    "vis": ("pyvis", "lib/vis-9.1.2/vis-network.min.js"),
    "Plotly": ("plotly", "package_data/plotly.min.js"),
}


def library_file(name: str) -> Path:
    package, path = LIBRARIES[name]
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / path


@cache
def script(kind: str) -> str:
    """JavaScript that defines `draw(root, data, host)`."""
    return "\n".join(_read(f"{name}.js") for name in ("common", "snapshot", *KINDS[kind][0]))


@cache
def style(kind: str) -> str:
    """Every font size follows `--fv-scale`, which presentation mode sets."""
    rules = "".join(
        _read(f"{name}.css") for name in ("common", *KINDS[kind][0]) if (WEB / f"{name}.css").is_file()
    )
    return re.sub(r"(font(?:-size)?: )([\d.]+px)", r"\1calc(\2 * var(--fv-scale, 1))", rules)


def _read(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")


@dataclass(frozen=True, eq=False, repr=False)
class Widget:
    """A figure. It shows itself in a notebook, and needs no server and no network."""

    kind: str
    data: dict[str, Any]
    height: int = 660  # of the frame in a notebook

    def html(self) -> str:
        """The figure as one page."""
        return page([self])

    def figure(self) -> "Figure":
        """The same data as a matplotlib `Figure`, to change and to save as you like.

        Of the λ view it is the curve, and of the player the step that it starts at.
        """
        from fslviz.figures import static

        return static.draw(self.kind, self.data)

    def save(self, path: str | Path) -> None:
        """Write `figure()` as `.svg`, `.pdf` or `.png`, or else one HTML file that opens offline.

        It replaces an earlier figure of fslviz's, and no other file.
        """
        require_kind(path, str | os.PathLike, "the path of a file to write")
        suffix = Path(path).suffix.lower().removeprefix(".")
        if suffix in _OTHER_PICTURES:
            raise FslvizError(
                f"A figure is saved as .html, .svg, .pdf or .png. For .{suffix}, use .figure().savefig()."
            )
        if suffix not in ("svg", "pdf", "png"):
            return write_text(self.html(), path, PAGE)
        from fslviz.figures import static

        figure = self.figure()
        with writing(path, FIGURE) as file:
            return static.write(figure, file, suffix)

    def _repr_html_(self) -> str:
        return (
            f'<div><iframe srcdoc="{html.escape(self.html())}" sandbox="allow-scripts allow-downloads" '
            f'title="fslviz figure" style="width:100%;height:{self.height}px;border:0"></iframe></div>'
        )

    def __repr__(self) -> str:
        return f"<fslviz figure: {self.kind}>"


Part = Widget | tuple[str, str]  # a figure, or an HTML tag and its text


def page(parts: Sequence[Part], title: str | None = None) -> str:
    """One offline page. Each script and library is in it once."""
    kinds = list(dict.fromkeys(part.kind for part in parts if isinstance(part, Widget)))
    libraries = sorted(set(filter(None, (KINDS[kind][1] for kind in kinds))))

    def markup(part: Part) -> str:
        if not isinstance(part, Widget):
            return f"<{part[0]}>{html.escape(part[1])}</{part[0]}>"
        # With no "<" left, no class name can close the script element.
        data = json.dumps(part.data, allow_nan=False).replace("<", "\\u003c")
        return (
            f'<div class="fv" data-kind="{part.kind}"></div><script type="application/json">{data}</script>'
        )

    body = "\n".join(map(markup, parts))
    return _read("page.html").format(
        title=html.escape(title or "fslviz"),
        style="".join(map(style, kinds)),
        body=f'<main class="fv-report">{markup(("h1", title))}{body}</main>' if title else body,
        libraries="".join(
            f"<script>{library_file(name).read_text(encoding='utf-8')}</script>" for name in libraries
        ),
        scripts=", ".join(
            f"{kind}: (() => {{\n{script(kind)}\nreturn offered(draw); }})()" for kind in kinds
        ),
    )
