"""The web server around the app's script."""

import socket
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route
from streamlit.file_util import get_static_dir

from fslviz.app import WEB
from fslviz.app.access import LOOPBACK, VISITOR_MEGABYTES, Gate
from fslviz.app.pages import PAGES
from fslviz.app.shelf import SHELF
from fslviz.figures.widget import KINDS, LIBRARIES, Widget, library_file

USUAL_PORT = 8501
SCRIPT = Path(__file__).with_name("script.py")
CONFIG = Path(__file__).with_name("config.toml")


def routes() -> list[Route]:
    """The figures' libraries, which a browser fetches once; offline pages with no data yet, for it to fill and
    save; and Streamlit's own page with `start.js` in its head, which must run before the first answer comes."""
    script = f"<script>{(WEB / 'start.js').read_text(encoding='utf-8')}</script></head>"
    page = Path(get_static_dir(), "index.html").read_text(encoding="utf-8").replace("</head>", script)

    def blank(request: Request) -> Response:
        kind = request.path_params["kind"]
        return HTMLResponse(Widget(kind, {}).html()) if kind in KINDS else Response(status_code=404)

    def index(request: Request) -> Response:
        return HTMLResponse(page, headers={"Cache-Control": "no-cache"})

    def library(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in LIBRARIES:
            return Response(status_code=404)
        return FileResponse(
            library_file(name), media_type="text/javascript", headers={"Cache-Control": "max-age=3600"}
        )

    pages = [Route(f"/{view}", index) for view in ("", *list(PAGES)[1:])]
    return [Route("/libraries/{name}.js", library), Route("/blank/{kind}.html", blank), *pages]


def middleware() -> list[Middleware]:
    return [Middleware(Gate)]


def serve(
    port: int | None, open_browser: bool, host: str | None = None, changes: dict[str, Any] | None = None
) -> None:
    config = dict(_flattened(tomllib.loads(CONFIG.read_text(encoding="utf-8")))) | (changes or {})
    if host is not None:
        config |= {"server.address": host, "server.allowedHosts": [*config["server.allowedHosts"], host]}
    if host is not None and host not in LOOPBACK:
        # A class reaches this machine by names that it cannot know.
        config |= {
            "server.allowedHosts": [],
            "server.maxUploadSize": 200 if SHELF.trusts_visitors else VISITOR_MEGABYTES,
        }
        # Streamlit's own greeting would ask an outside service for this machine's public address.
        config["logger.hideWelcomeMessage"], port = True, port or USUAL_PORT
        print("Visitors can open:", *(f"http://{address}:{port}" for address in _addresses(host)), flush=True)
    if port is not None:
        config["server.port"] = port
    if not open_browser:
        config["server.headless"] = True
    st.App(SCRIPT, routes=routes(), middleware=middleware()).run(config=config)


def _addresses(host: str) -> list[str]:
    if host not in ("0.0.0.0", "::"):
        return [f"[{host}]" if ":" in host else host]
    found = (
        each for card in psutil.net_if_addrs().values() for each in card if each.family == socket.AF_INET
    )
    return [each.address for each in found if not each.address.startswith("127.")] or ["localhost"]


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
