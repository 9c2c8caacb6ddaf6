"""A site's pages. They share their scripts and pictures, and name them by relative addresses."""

import json
from base64 import b64decode
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

from fslviz.figures import pages
from fslviz.figures.widget import Widget
from fslviz.site.folder import SiteFolder
from fslviz.storage import BUNDLED, digest

WEB = Path(__file__).parent / "web"
_KINDS = "lesson", "board", "lam", "player", "map"
_PICTURE = "data:image/webp;base64,"


@dataclass(frozen=True)
class Anchor:
    title: str
    address: str

    def html(self, here: str = "") -> str:
        current = ' aria-current="page"' if self.address == here else ""
        return f'<a href="{self.address}"{current}>{escape(self.title)}</a>'


Card = tuple[Anchor, list[dict[str, Any]]]  # with pictures, each a `src` and a `name`


class Pages:
    def __init__(self, folder: SiteFolder, top: list[Anchor], credits: bool) -> None:
        self._folder, self._top, self._foot = folder, top, ""
        # A page on a disk may load no module from a file, but a plain script may hand it an import map.
        modules = f"const MODULES = {json.dumps(pages.import_map(_KINDS))};\n"
        folder.add("assets/site.js", modules + (WEB / "site.js").read_text(encoding="utf-8"))
        folder.add("assets/site.css", pages.style(_KINDS) + (WEB / "site.css").read_text(encoding="utf-8"))
        folder.add("assets/vis.js", pages.library_file("vis").read_bytes())
        folder.add(".nojekyll", "")  # or GitHub Pages drops the manual's folders whose names begin with _
        if credits:
            folder.add("credits/CREDITS.txt", (BUNDLED / "CREDITS.md").read_bytes())
            for licence in (BUNDLED / "licences").iterdir():
                folder.add(f"credits/licences/{licence.name}", licence.read_bytes())
            self._foot = f"<footer>{Anchor('The pictures’ makers and licences', 'credits/CREDITS.txt').html()}</footer>"

    def add_figure(self, name: str, title: str, figure: Widget, links: list[Anchor]) -> None:
        library = (
            f'<script src="assets/{pages.KINDS[figure.kind]}.js"></script>'
            if (pages.KINDS[figure.kind])
            else ""
        )
        shown = pages.markup(replace(figure, data=self._with_picture_files(figure.data)))
        menu = "".join(each.html(name) for each in links)
        heading = f'<div class="heading"><h1>{escape(title)}</h1><nav>{menu}</nav></div>'
        self._add(name, title, f'{heading}{shown}{library}<script src="assets/site.js"></script>')

    def add_index(self, name: str, about: str, lessons: list[Card], episodes: list[Card]) -> None:
        title = "Few-shot learning under data shift" if lessons else f"{name} in fslviz"
        body = [f"<h1>{escape(title)}</h1>"]
        if lessons:
            body.append(
                "<p>Short lessons on real pictures, for anyone who has met vectors and a softmax. Each asks for your "
                f'prediction before it shows what happens.</p><h2 id="lessons">Lessons</h2>{self._cards(lessons)}'
            )
        body.append(
            f'<h2 id="episodes">Episodes to explore</h2><p>{escape(about)}</p>{self._cards(episodes)}'
        )
        self._add("index.html", title, f'<div class="index">{"".join(body)}</div>')

    def _cards(self, cards: list[Card]) -> str:
        made = []
        for link, examples in cards:
            pictures = "".join(
                f'<img src="{escape(each["src"])}" alt="{escape(each["name"])}" loading="lazy">'
                for each in self._with_picture_files(examples)
            )
            made.append(f'<a href="{link.address}"><b>{escape(link.title)}</b><div>{pictures}</div></a>')
        return f'<div class="cards">{"".join(made)}</div>'

    def _add(self, name: str, title: str, body: str) -> None:
        page = (WEB / "page.html").read_text(encoding="utf-8")
        top = "".join(each.html() for each in self._top)
        self._folder.add(name, page.format(title=escape(title), top=top, body=body, foot=self._foot))

    def _with_picture_files(self, data: Any) -> Any:
        if isinstance(data, dict):
            if isinstance(source := data.get("src"), str) and source.startswith(_PICTURE):
                content = b64decode(source.removeprefix(_PICTURE))
                self._folder.add(name := f"pictures/{digest(content)[:16]}.webp", content)
                data = data | {"src": name}
            return {key: self._with_picture_files(value) for key, value in data.items()}
        if isinstance(data, list) and data and isinstance(data[0], dict):
            return list(map(self._with_picture_files, data))
        return data
