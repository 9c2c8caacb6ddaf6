"""A figure that plays in the browser: data from Python, and a script that draws it."""

import html
import os
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fslviz.errors import FslvizError, require_kind
from fslviz.figures.pages import KINDS, page
from fslviz.outputs import FIGURE, PAGE, write_text, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fslviz.figures.closer import Closer

_OTHER_PICTURES = ("jpg", "jpeg", "eps", "ps", "pgf", "tif", "tiff", "webp", "gif", "bmp", "svgz")


@dataclass(frozen=True, eq=False, repr=False)
class Widget:
    """A figure. It shows itself in a notebook, and needs no server and no network."""

    kind: str
    data: dict[str, Any]
    height: int = 660  # of the frame in a notebook
    closer: "Closer | None" = None  # what the app asks for the originals and heat maps of its pictures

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

    @cached_property
    def _preview(self) -> bytes:
        from fslviz.figures import static

        return static.preview(self.kind, self.data)

    def _repr_png_(self) -> bytes:
        return self._preview

    def _repr_html_(self) -> str:
        """The live figure covers its picture, which shows where frames are removed: on GitHub, or if untrusted."""
        source, about = b64encode(self._preview).decode(), html.escape(self.data.get("lead", "fslviz figure"))
        size = f"max-width:100%;max-height:{self.height}px"
        picture = f'<img src="data:image/png;base64,{source}" alt="{about}" style="{size}">'
        if KINDS[self.kind] == "Plotly":  # which would add 5 MB to the notebook, for tooltips alone
            return picture
        frame = (
            f'<iframe srcdoc="{html.escape(self.html())}" sandbox="allow-scripts allow-downloads" '
            f'title="fslviz figure" style="position:relative;display:block;width:100%;height:{self.height}px;'
            f'margin-bottom:-{self.height}px;border:0"></iframe>'
        )
        return f'<div style="height:{self.height}px">{frame}{picture}</div>'

    def __repr__(self) -> str:
        return f"<fslviz figure: {self.kind}>"
