"""The app behind nginx, on loopback. 127.0.0.3 stands for its public name."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from fslviz.app.access import UPLOAD_ROUTE
from served import free_port, fslviz_app, serving, streamlit_run
from tests.browser import download, query_of, visit
from tests.support import missing

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address")
PUBLIC = "127.0.0.3"
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; client_max_body_size 0;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{
    listen {address}:{port};
    location /course/ {{
      proxy_pass {upstream}; proxy_http_version 1.1; {host}
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection "upgrade";
    }}
  }}
}}
"""


@contextmanager
def proxy(folder, port, upstream, keeps_host):
    """With a slash at the end of `upstream`, nginx takes /course off."""
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        missing("No nginx: install nginx-light.")
    host = "proxy_set_header Host $http_host;" * keeps_host
    (folder / "nginx.conf").write_text(NGINX.format(address=PUBLIC, port=port, upstream=upstream, host=host))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection((PUBLIC, port)):
                break
            time.sleep(0.02)
        try:
            yield f"http://{PUBLIC}:{port}/course"
        finally:
            process.kill()


def assert_works_and_only_shows(page, url, folder):
    visit(page, f"{url}/gml?queries=3")
    expect(page.locator(".fv-vis canvas")).to_be_visible()
    assert b'data-kind="player"' in download(page, "Export", folder / "gml.html").read_bytes()
    page.get_by_role("link", name="Episode").click()
    expect(page.locator(".fv-board")).to_be_visible()
    assert page.url.startswith(f"{url}/?") and query_of(page)["queries"] == "3"
    visit(page, f"{url}/shift?projection=pca&queries=3")
    expect(page.locator(".fv-plot-area[data-ready]").first).to_be_attached()
    page.get_by_role("link", name="Data").click()
    assert (
        download(page, "Class table CSV", folder / "classes.csv").read_text("utf-8-sig").startswith("label,")
    )
    expect(page.get_by_role("button", name="Open data")).to_have_count(0)
    page.get_by_role("link", name="Classify").click()
    with page.expect_response(lambda response: response.request.method == "PUT") as answered:
        page.locator("input[type=file]").last.set_input_files(
            {"name": "a.png", "mimeType": "image/png", "buffer": b"a"}
        )
    assert answered.value.status == 204 and UPLOAD_ROUTE in answered.value.url


def test_a_public_url_works_through_any_proxy_and_implies_a_classs_limits(page, tmp_path):
    port = free_port()
    with serving(fslviz_app("--public-url", f"http://{PUBLIC}:{port}/course/"), tmp_path) as own:
        for slash, keeps_host in (("", True), ("/", False)):
            with proxy(tmp_path, port, own + slash, keeps_host) as url:
                assert_works_and_only_shows(page, url, tmp_path)
                page.goto("about:blank")
    assert not (tmp_path / "home").exists()


def test_so_do_streamlits_own_options(page, tmp_path):
    *command, port_option = streamlit_run()
    command += ["--server.baseUrlPath=course", f"--server.allowedHosts={PUBLIC}", port_option]
    with serving(command, tmp_path) as own, proxy(tmp_path, free_port(), own, keeps_host=True) as url:
        assert_works_and_only_shows(page, url, tmp_path)


def test_without_it_the_refusal_names_the_option(app, tmp_path):
    with proxy(tmp_path, free_port(), f"{app}/", keeps_host=True) as url, pytest.raises(HTTPError) as refusal:
        urlopen(f"{url}/")
    assert refusal.value.code == 403 and b"--public-url" in refusal.value.read()
