"""The web server around the app's script."""

import socket
import sys
import tomllib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import psutil
import segno
import streamlit as st
from starlette.middleware import Middleware

from fslviz.app.access import LOOPBACK, VISITOR_MEGABYTES, Gate, on_this_machine
from fslviz.app.assets import Assets
from fslviz.app.datasets import DATASETS
from fslviz.app.launch import LAUNCH
from fslviz.storage import SEALED

USUAL_PORT = 8501
SCRIPT = Path(__file__).with_name("script.py")
CONFIG = Path(__file__).with_name("config.toml")
MIDDLEWARE = [Middleware(Gate), Middleware(Assets)]


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    if on_this_machine():
        DATASETS.recall()
    else:
        SEALED.set()
    yield


def serve(
    port: int | None,
    open_browser: bool,
    host: str | None = None,
    changes: dict[str, Any] | None = None,
) -> None:
    config = dict(_flattened(tomllib.loads(CONFIG.read_text(encoding="utf-8")))) | (changes or {})
    beyond_loopback = host is not None and host not in LOOPBACK
    if host is not None:
        config |= {"server.address": host, "server.allowedHosts": [*config["server.allowedHosts"], host]}
    if public_url := LAUNCH.public_url:
        config |= {
            "server.allowedHosts": [*config["server.allowedHosts"], LAUNCH.public_address()[0]],
            "server.corsAllowedOrigins": [public_url],
            "server.baseUrlPath": "",
        }
    if beyond_loopback:
        config["server.allowedHosts"] = []  # A class reaches this machine by names that it cannot know.
    if public_url or beyond_loopback:
        config["server.maxUploadSize"] = 200 if LAUNCH.trusts_visitors else VISITOR_MEGABYTES
        # Streamlit's own greeting would ask an outside service for this machine's public address.
        config["logger.hideWelcomeMessage"], port = True, port or USUAL_PORT
        own = [f"http://{address}:{port}" for address in _addresses(config["server.address"])]
        print("Visitors can open:", *[public_url] if public_url else own, flush=True)
        LAUNCH.class_url = public_url or own[0]
        # Block characters halve its height, but not every terminal's encoding has them.
        segno.make_qr(LAUNCH.class_url).terminal(compact="utf" in str(sys.stdout.encoding).lower(), border=2)
        sys.stdout.flush()
        if public_url:
            print("Point the proxy, with WebSockets, at:", own[0], flush=True)
    if port is not None:
        config["server.port"] = port
    if not open_browser or public_url:
        config["server.headless"] = True
    st.App(SCRIPT, lifespan=lifespan, middleware=MIDDLEWARE).run(config=config)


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
