"""The files that a browser gets from fslviz and not from Streamlit, under whatever path the app is served."""

import re
from functools import cache
from pathlib import Path

import streamlit as st
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.file_util import get_static_dir

from fslviz.app import WEB
from fslviz.app.launch import LAUNCH
from fslviz.figures import pages
from fslviz.storage import digest

_SCRIPTS = {
    path.relative_to(WEB.parent.parent).as_posix(): path
    for folder in (WEB, pages.WEB)
    for path in sorted(folder.glob("*.js"))
}
_STYLE = pages.style(pages.KINDS) + (WEB / "shell.css").read_text(encoding="utf-8")
_VERSION = b"".join([_STYLE.encode(), *(path.read_bytes() for path in _SCRIPTS.values())])
FOLDER = f"assets-{digest(_VERSION)[:12]}"  # named after its contents, so that a browser can keep them


class Assets:
    """Middleware, because Streamlit prefixes only its own routes with `server.baseUrlPath`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = None
        if scope["type"] != "lifespan":
            base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
            # Some proxies take their own path off, and some do not.
            if (public := LAUNCH.public_address()[1]) and f"{scope['path']}/".startswith(f"{public}/"):
                scope = {**scope, "path": scope["path"].removeprefix(public)}
            if scope.get("method") in ("GET", "HEAD"):
                response = _response(scope, base)
        await (response or self._app)(scope, receive, send)


def _response(scope: Scope, base: str) -> Response | None:
    if scope["path"] == base:  # Relative addresses need the slash.
        query = scope["query_string"].decode("latin-1")
        return RedirectResponse(
            f"./{(LAUNCH.public_address()[1] or base).rpartition('/')[2]}/" + f"?{query}" * bool(query)
        )
    name = scope["path"].removeprefix(f"{base}/")
    if re.fullmatch(r"[\w-]*|index\.html", name):
        return HTMLResponse(_index(), headers={"Cache-Control": "no-cache"})
    inside, _, name = name.partition("/")
    if not inside.startswith("assets-"):
        return None
    # A tab from before an upgrade gets today's files, and must not keep them under its own name.
    headers = {"Cache-Control": "max-age=86400" if inside == FOLDER else "no-store"}
    kind = name.removesuffix(".html")
    if name == "style.css":
        return Response(_STYLE, media_type="text/css", headers=headers)
    if kind in pages.KINDS:  # an offline page with no data yet, for the browser to fill and save
        from fslviz.figures.widget import Widget  # which loads pandas

        return HTMLResponse(Widget(kind, {}).html())
    library = name.removesuffix(".js")
    path = pages.library_file(library) if library in pages.LIBRARIES else _SCRIPTS.get(name)
    return (
        FileResponse(path, media_type="text/javascript", headers=headers)
        if path
        else Response(status_code=404)
    )


@cache
def _index() -> str:
    """Streamlit's own page, with what must be there before the first answer comes."""
    added = (
        f"<script>{(WEB / 'address.js').read_text(encoding='utf-8')}</script>"
        f'<script type="module" src="./{FOLDER}/app/web/start.js"></script>'
        f'<link rel="modulepreload" href="./{FOLDER}/app/web/component.js">'
    )
    page = Path(get_static_dir(), "index.html").read_text(encoding="utf-8")
    style = (
        f'<link rel="stylesheet" href="./{FOLDER}/style.css">'  # after those that Streamlit adds to the head
    )
    return page.replace("</head>", f"{added}</head>").replace("</body>", f"{style}</body>")
