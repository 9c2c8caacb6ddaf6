"""Who may do what. If other machines can reach the app, however it was started, they may only look and upload."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

import streamlit as st
from cachetools import LRUCache
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from fslviz.app.launch import LAUNCH

LOOPBACK = ("127.0.0.1", "localhost", "::1")
UPLOAD_ROUTE = "/_stcore/upload_file/"  # Streamlit's, followed by the visit's id
VISITOR_MEGABYTES = 40  # of uploads, in one visit
VISITOR_PICTURES = 300
VISITOR_MEGAPIXELS = 52  # A small file can hold a picture that fills the memory.


def on_this_machine() -> bool:
    """Or else the visitors were declared trusted. Only then may they name the server's files, or change any.

    A proxy's requests come from loopback too. It gives itself away by the host or origin that must be allowed.
    """
    origins = st.get_option("server.corsAllowedOrigins")
    names = [
        st.get_option("server.address"),
        st.get_option("browser.serverAddress"),
        *(st.get_option("server.allowedHosts") or ["*"]),
        *(urlsplit(origin if "//" in origin else f"//{origin}").hostname for origin in origins),
    ]
    private = st.get_option("server.enableCORS") and set(names) <= set(LOOPBACK) and not LAUNCH.public_url
    return LAUNCH.trusts_visitors or private


def _is_allowed(host: str) -> bool:
    """Whether a Host header fits `server.allowedHosts`, as Streamlit documents that option."""
    allowed = [pattern.strip().lower().rstrip(".") for pattern in st.get_option("server.allowedHosts")]
    parts = re.fullmatch(r"(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?", host.lower())
    return not allowed or any(parts and fnmatchcase(parts[1] or parts[2], pattern) for pattern in allowed)


class Gate:
    """Middleware. Streamlit checks the Host of its socket alone, and the size of an upload one file at a time."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._uploaded = app, LRUCache[str, int](10_000)  # bytes, by visit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(HTTPConnection(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        if not _is_allowed(request.headers.get("host", "")):
            return PlainTextResponse(
                "This app does not answer to that host name. Behind a proxy, start it with "
                "`fslviz app --public-url URL`, where URL is the address that visitors open.",
                403,
            )
        if request.scope["method"] not in ("PUT", "POST", "PATCH") or on_this_machine():
            return None
        # Whatever is sent to another route shares one allowance, so the limit holds if Streamlit moves its own.
        visitor = request.scope["path"].partition(UPLOAD_ROUTE)[2].partition("/")[0]
        size = request.headers.get("content-length", "")
        if (
            not size.isdecimal()
            or (total := self._uploaded.get(visitor, 0) + int(size)) > VISITOR_MEGABYTES * 10**6
        ):
            return PlainTextResponse(f"Uploads are limited to {VISITOR_MEGABYTES} MB a visit.", 413)
        self._uploaded[visitor] = total
        return None
