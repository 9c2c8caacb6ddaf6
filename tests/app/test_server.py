import socket
import sys
import tomllib
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from fslviz.app.server import CONFIG
from fslviz.cli.app import with_host_spelled_out
from served import ROOT, fslviz_app, serving
from tests.browser import visit
from tests.support import write_features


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
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(url, headers={"Host": "elsewhere.example"}))


def test_both_ways_to_start_have_the_same_settings():
    assert CONFIG.read_bytes() == (ROOT / ".streamlit" / "config.toml").read_bytes()
    assert tomllib.loads(CONFIG.read_text(encoding="utf-8"))["browser"] == {"gatherUsageStats": False}


def test_streamlit_run_serves_this_machine_only(app):
    assert_private(app)


def test_so_does_fslviz_app_from_any_folder(page, tmp_path):
    with serving(fslviz_app(), tmp_path, cwd=tmp_path) as url:
        visit(page, f"{url}/gml")
        assert_private(url)
    assert [path.name for path in tmp_path.iterdir()] == ["server.log"]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address")
def test_beyond_loopback_a_visitor_can_only_look_and_upload(demo, page, tmp_path):
    """127.0.0.2 counts as another machine's view, and exposes nothing."""
    labels = demo.dataset.labels[:6]
    data = write_features(tmp_path / "course.npz", demo, labels)
    command, large = fslviz_app("--host", "127.0.0.2", data), [tmp_path / "0.png", tmp_path / "1.png"]
    for file in large:
        file.write_bytes(bytes(21 * 10**6))
    with serving(command, tmp_path, address="127.0.0.2") as url:
        page.goto(f"{url}/?data=demo")
        expect(page.get_by_text("which is not open here")).to_be_visible()
        visit(page, url)
        stored = sorted(tmp_path.rglob("*"))
        page.goto(f"{url}/data")
        expect(page.get_by_role("button", name="Explore")).to_be_visible()
        assert (
            page.get_by_role("button", name="Open data").count() == page.get_by_text("Sense of").count() == 0
        )
        page.goto(f"{url}/train")
        expect(page.get_by_text("Training is for the machine")).to_be_visible()
        page.goto(f"{url}/classify")
        upload = page.locator("input[type=file]").last
        statuses = []
        for file in large:
            with page.expect_response(lambda response: response.request.method == "PUT") as answered:
                upload.set_input_files(file)
            statuses.append(answered.value.status)
        assert statuses == [204, 413]
        page.get_by_role("button", name="Try sample pictures").click()
        expect(page.get_by_text("visitors cannot download it")).to_be_visible()
        assert sorted(tmp_path.rglob("*")) == stored


def test_host_may_stand_alone():
    assert with_host_spelled_out(["app", "--host", "photos"]) == ["app", "--host=0.0.0.0", "photos"]
    assert with_host_spelled_out(["app", "--host"]) == ["app", "--host=0.0.0.0"]
    for address in ("192.168.1.7", "::", "localhost"):
        assert with_host_spelled_out(["--host", address]) == ["--host", address]
