"""The figures' scripts and styles, and pages that hold all that they need."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

WEB = Path(__file__).parent / "web"
# Each kind of figure is a module in `web/`. This is the library that it needs.
KINDS: dict[str, str | None] = {
    **dict.fromkeys(["board", "lam", "paths", "lesson", "gallery", "labelling", "grid", "episodes"]),
    **dict.fromkeys(["strip", "causes", "compare", "styles", "remedies", "map", "pad", "newcomer"]),
    **dict.fromkeys(["heat", "pair"]),
    "player": "vis",
    "chart": "Plotly",
}
# By the global name that each defines: the copies inside the Python packages, so no CDN is ever asked.
LIBRARIES = {
    "vis": ("pyvis", "lib/vis-9.1.2/vis-network.min.js"),
    "Plotly": ("plotly", "package_data/plotly.min.js"),
}
_IMPORT = re.compile(r'(?<=from ")\./([\w-]+)\.js(?=";)')


class Drawable(Protocol):
    """What a page needs of a `Widget`."""

    @property
    def kind(self) -> str: ...

    @property
    def data(self) -> dict[str, Any]: ...


Part = Drawable | tuple[str, str]  # a figure, or an HTML tag and its text


def library_file(name: str) -> Path:
    package, path = LIBRARIES[name]
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / path


def _read(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")


def _modules(kinds: Iterable[str]) -> dict[str, str]:
    """Those of the figures and all that they import, each after its imports."""
    found: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in found:
            source = _read(f"{name}.js")
            for imported in _IMPORT.findall(source):
                add(imported)
            found[name] = source

    for name in ("figure", *kinds):
        add(name)
    return found


def import_map(kinds: Iterable[str]) -> str:
    """The modules as data, since a page on a disk may not fetch any. Data has no folder, so `./x.js` is `fslviz/x`."""
    sources = {name: _IMPORT.sub(r"fslviz/\1", source).encode() for name, source in _modules(kinds).items()}
    addresses = {
        f"fslviz/{name}": f"data:text/javascript;base64,{b64encode(source).decode()}"
        for name, source in sources.items()
    }
    return json.dumps({"imports": addresses})


def style(kinds: Iterable[str]) -> str:
    """A module's style sheet has its name. Every font size follows `--fv-scale`, which presentation mode sets."""
    rules = "".join(_read(f"{name}.css") for name in _modules(kinds) if (WEB / f"{name}.css").is_file())
    return re.sub(r"(font(?:-size)?:\s+)([\d.]+px)", r"\1calc(\2 * var(--fv-scale, 1))", rules)


def markup(part: Part) -> str:
    if isinstance(part, tuple):
        return f"<{part[0]}>{html.escape(part[1])}</{part[0]}>"
    # With no "<" left, no class name can close the script element.
    data = json.dumps(part.data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    return f'<div class="fv" data-kind="{part.kind}"></div><script type="application/json">{data}</script>'


def page(parts: Sequence[Part], title: str | None = None) -> str:
    """One offline page. Each script and library is in it once."""
    kinds = list(dict.fromkeys(part.kind for part in parts if not isinstance(part, tuple)))
    libraries = sorted(set(filter(None, map(KINDS.__getitem__, kinds))))
    body = "\n".join(map(markup, parts))
    return _read("page.html").format(
        title=html.escape(title or "fslviz"),
        style=style(kinds),
        body=f'<main class="fv-report">{markup(("h1", title))}{body}</main>' if title else body,
        libraries="".join(
            f"<script>{library_file(name).read_text(encoding='utf-8')}</script>" for name in libraries
        ),
        modules=import_map(kinds),
    )
