import socket
import sys
import tomllib
from urllib.parse import urlsplit

import pytest

from fslviz.app.server import CONFIG
from tests.browser import ROOT, serving, visit


def assert_private(url):
    port = urlsplit(url).port
    # A server on every interface would answer at this other loopback address too.
    with pytest.raises(OSError):
        socket.create_connection(("127.0.0.2", port), timeout=2)

    def handshake(host):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            headers = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
            connection.sendall(f"GET /_stcore/stream HTTP/1.1\r\nHost: {host}\r\n{headers}{key}\r\n".encode())
            return connection.recv(12).split()[1]

    assert (handshake("localhost"), handshake("elsewhere.example")) == (b"101", b"403")


def test_both_ways_to_start_have_the_same_settings():
    assert CONFIG.read_bytes() == (ROOT / ".streamlit" / "config.toml").read_bytes()
    assert tomllib.loads(CONFIG.read_text(encoding="utf-8"))["browser"] == {"gatherUsageStats": False}


def test_streamlit_run_serves_this_machine_only(app):
    assert_private(app)


def test_so_does_fslviz_app_from_any_folder(page, tmp_path):
    with serving(
        [sys.executable, "-m", "fslviz", "app", "--no-browser", "--port"], tmp_path, cwd=tmp_path
    ) as url:
        visit(page, f"{url}/gml")
        assert_private(url)
    assert [path.name for path in tmp_path.iterdir()] == ["server.log"]
