"""The files that a browser gets from fslviz and not from Streamlit, under whatever path the app is served."""

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fslviz.app import WEB
from fslviz.app.launch import LAUNCH
from fslviz.app.looks import look
from fslviz.figures import pages
from fslviz.storage import digest

_SCRIPTS = {
    path.relative_to(WEB.parent.parent).as_posix(): path
    for folder in (WEB, pages.WEB)
    for path in sorted(folder.glob("*.js"))
}
_STYLE = pages.style(pages.KINDS)
_VERSION = b"".join([_STYLE.encode(), *(path.read_bytes() for path in _SCRIPTS.values())])
FOLDER = f"assets-{digest(_VERSION)[:12]}"  # named after its contents, so that a browser can keep them


def component_script(name: str) -> str:
    """The `js` of a component whose module is `web/NAME`. Inline code could not import its neighbours."""
    address = f'new URL("{FOLDER}/app/web/{name}", document.baseURI)'
    # No top-level await: Safari fails when two figures import such a module at once (WebKit bug 242740).
    return (
        f"const loading = import({address});\n"  # Streamlit would take a single line for a path.
        "export default async (component) => (await loading).default(component);"
    )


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
                response = _response(scope, base) or await _look(scope, base)
        await (response or self._app)(scope, receive, send)


async def _look(scope: Scope, base: str) -> Response | None:
    match scope["path"].removeprefix(f"{base}/").split("/"):
        case ["look", address, what]:
            return await run_in_threadpool(look, address, what, QueryParams(scope["query_string"]))
    return None


def _response(scope: Scope, base: str) -> Response | None:
    if scope["path"] == base:  # Relative addresses need the slash.
        query = scope["query_string"].decode("latin-1")
        return RedirectResponse(
            f"./{(LAUNCH.public_address()[1] or base).rpartition('/')[2]}/" + (f"?{query}" if query else "")
        )
    inside, _, name = scope["path"].removeprefix(f"{base}/").partition("/")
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
