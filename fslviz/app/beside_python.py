"""The app, served from the user's own Python process, so that it can show what only that process holds."""

import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from types import ModuleType
from typing import Unpack
from urllib.parse import urlencode

from fslviz.app.launch import LAUNCH
from fslviz.data.episodes.settings import EpisodeOptions, EpisodeSettings
from fslviz.errors import FslvizError, require_range
from fslviz.progress import tell
from fslviz.workspace import AnyMethods, Workspace, require_workspace

_ADDRESS = "127.0.0.1"
_STARTS_WITHIN = 60  # seconds


@dataclass(frozen=True)
class _Server:
    thread: threading.Thread
    port: int
    main: ModuleType  # the user's


_servers: list[_Server] = []  # at most one, as Streamlit has one runtime in a process


class NotebookLink(str):
    """A URL, which a notebook shows as a link."""

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self)}" target="_blank">Open in fslviz</a>'


def explore(
    workspace: Workspace,
    methods: AnyMethods | None = None,
    port: int | None = None,
    browser: bool = True,
    wait: bool | None = None,
    **settings: Unpack[EpisodeOptions],
) -> str:
    """Open a workspace in the app, with its own modules and methods. The app listens on this machine only.

    It runs inside this Python process, and ends with it. A second call adds to the same app. It does not work on
    Google Colab, whose proxy does not carry the WebSocket that Streamlit needs.

    Args:
        workspace: From `open`.
        methods: Those to show, as for `evaluate`.
        port: The default is any free one.
        browser: Open the page in the web browser.
        wait: Return only at Ctrl-C. The default is to wait in a script, and not in a notebook or at a prompt.
        **settings: `EpisodeSettings`, for the sidebar to start from.

    Returns:
        The page's URL.
    """
    from fslviz.app.datasets import DATASETS

    require_workspace(workspace)
    if not workspace.dataset.labelled:
        raise FslvizError("The app explores labelled data. For classified pictures, use doubt_gallery.")
    if "google.colab" in sys.modules:  # See googlecolab/colabtools issue 2529.
        raise FslvizError(
            "The app cannot be opened from Google Colab, whose proxy does not carry the WebSocket that it needs. "
            "Call explore on your own computer. Here, figures such as fslviz.episode_board show in the notebook."
        )
    link = workspace.sampler(EpisodeSettings.of(settings)).settings.link() if settings else {}
    LAUNCH.shares_process = True
    name = DATASETS.put(workspace if methods is None else workspace.offering(methods))
    server = _servers[0] if _servers else _started(port)
    url = NotebookLink(f"http://{_ADDRESS}:{server.port}/?{urlencode({'data': name} | link)}")
    if browser:
        webbrowser.open(url)
    interactive = hasattr(sys, "ps1") or "ipykernel" in sys.modules
    if not interactive if wait is None else wait:
        tell(f"fslviz is at {url}. Ctrl-C ends it.")
        with suppress(KeyboardInterrupt):
            while server.thread.is_alive():
                server.thread.join(0.5)
    return url


def restore_main() -> None:
    """Streamlit puts its script in the place of `__main__`, where pickle looks for a notebook's classes."""
    if _servers:
        sys.modules["__main__"] = _servers[0].main


def _started(port: int | None) -> _Server:
    from fslviz.app.server import serve

    require_range("port", port or 0, 0, 65_535)
    try:
        with socket.create_server((_ADDRESS, port or 0)) as probe:
            port = probe.getsockname()[1]
    except OSError as error:
        raise FslvizError(f"Port {port} is taken. Leave it out, or choose another.") from error
    quiet: dict[str, object] = {"logger.hideWelcomeMessage": True, "logger.level": "warning"}
    # Whatever the user's own Streamlit settings allow: a server for visitors would make this process read-only.
    quiet |= {"server.enableCORS": True, "server.corsAllowedOrigins": [], "browser.serverAddress": _ADDRESS}
    thread = threading.Thread(
        target=serve, args=(port, False, _ADDRESS, quiet), name="fslviz app", daemon=True
    )
    server, arguments, deadline = (
        _Server(thread, port, sys.modules["__main__"]),
        sys.argv,
        time.monotonic() + _STARTS_WITHIN,
    )
    thread.start()
    while thread.is_alive() and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((_ADDRESS, port)):
            sys.argv = arguments  # which Streamlit replaces too
            _servers.append(server)
            return server
        time.sleep(0.05)
    raise FslvizError("The app did not start. Its own message is above.")
