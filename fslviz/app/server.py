"""The web server around the app's script."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from fslviz.figures.widget import LIBRARIES, library_file

SCRIPT = Path(__file__).with_name("script.py")
CONFIG = Path(__file__).with_name("config.toml")


def routes() -> list[Route]:
    """The figures' libraries as files, which a browser fetches once, not with every figure."""

    def library(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in LIBRARIES:
            return Response(status_code=404)
        return FileResponse(
            library_file(name), media_type="text/javascript", headers={"Cache-Control": "max-age=3600"}
        )

    return [Route("/libraries/{name}.js", library)]


def serve(port: int | None, open_browser: bool) -> None:
    config = dict(_flattened(tomllib.loads(CONFIG.read_text(encoding="utf-8"))))
    if port is not None:
        config["server.port"] = port
    if not open_browser:
        config["server.headless"] = True
    st.App(SCRIPT, routes=routes()).run(config=config)


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
