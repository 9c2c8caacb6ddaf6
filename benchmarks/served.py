"""A real server and a real Chromium, for the benchmarks and the tests of the app."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PROJECTOR: Any = {"width": 1366, "height": 768}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


def fslviz_app(*arguments: object) -> list[object]:
    return [sys.executable, "-m", "fslviz", "app", *arguments, "--no-browser", "--port"]


def streamlit_run(script: object = "app.py") -> list[object]:
    return [sys.executable, "-m", "streamlit", "run", script, "--server.headless", "true", "--server.port"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(
    command: Sequence[object],
    folder: Path,
    cwd: Path = ROOT,
    address: str = "127.0.0.1",
    port: int = 0,
    **environment: str,
) -> Iterator[str]:
    """Yield the URL of a server that keeps its files in `folder` and may not ask the hub.

    `command` ends with the option that names the port. A traceback in the server's log is an error.
    """
    port = port or free_port()
    offline = {"FSLVIZ_HOME": str(folder / "home"), "HF_HOME": str(folder / "hub"), "HF_HUB_OFFLINE": "1"}
    log = folder / "server.log"
    with log.open("wb") as output:
        server = psutil.Popen(
            [*map(str, command), str(port)],
            cwd=cwd,
            env=os.environ | offline | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection((address, port)):
                break
            time.sleep(0.02)
        assert server.poll() is None, log.read_text(encoding="utf-8")
        yield f"http://{address}:{port}"
    finally:
        server.kill()
        server.wait()
    assert "Traceback" not in (text := log.read_text(encoding="utf-8")), text


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        yield browser
        browser.close()
