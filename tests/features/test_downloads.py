"""Downloads that go wrong, from a stand-in server on this machine."""

import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants
from torchvision.datasets import CIFAR100

import fslviz
from fslviz.errors import FslvizError
from fslviz.features.hub import hub_file


class Faulty(BaseHTTPRequestHandler):
    """Announces a file, and then fails as `server.fault` says."""

    def do_HEAD(self):
        if self.server.fault == "absent":
            self.answer(404, {"X-Error-Code": "RepoNotFound"})
        else:
            self.answer(200, {"Content-Length": "1000"})

    def do_GET(self):
        if self.server.fault == "cut":
            self.answer(200, {"Content-Length": "1000"})
        elif self.server.fault == "cut chunk":
            self.answer(200, {"Transfer-Encoding": "chunked"}, b"ff\r\nhalf")
        elif self.server.fault == "short":
            self.answer(200, {}, b"half")
        else:
            self.answer(502, {})

    def do_CONNECT(self):
        self.answer(407, {})

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"X-Repo-Commit": "a" * 40, "ETag": '"abc"'}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def address(fault, tmp_path, monkeypatch):
    """Where the hub and CIFAR-100 now are. With the fault "proxy", the server is also the proxy to itself."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Faulty) as server:
        server.fault, host = fault, f"127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        if fault == "proxy":
            monkeypatch.setenv("https_proxy", f"http://{host}")
        url = f"{'https' if fault == 'proxy' else 'http'}://{host}"
        monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path))
        monkeypatch.setattr("urllib.request._opener", None)  # It remembers the proxies.
        monkeypatch.setattr(CIFAR100, "url", f"{url}/cifar.tar.gz")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        download = huggingface_hub.hf_hub_download
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_download", lambda *names: download(*names, endpoint=url, token=False)
        )
        monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between retries
        huggingface_hub.close_session()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield url
        server.shutdown()
    huggingface_hub.close_session()


FAULTS = ["proxy", "cut", "cut chunk", "short", "bad gateway"]


@pytest.mark.parametrize("fault", [*FAULTS, "absent"])
def test_a_failed_download_of_weights_is_one_line_and_is_not_kept(address, fault):
    message = "Check the model's name" if fault == "absent" else "The download of some/model failed.*proxy"
    with pytest.raises(FslvizError, match=message) as raised:
        hub_file("some/model", "model.safetensors")
    assert "\n" not in str(raised.value)
    assert not isinstance(huggingface_hub.try_to_load_from_cache("some/model", "model.safetensors"), str)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_download_of_cifar_is_one_line(address):
    with pytest.raises(FslvizError, match=r"^The download of CIFAR-100 failed"):
        fslviz.open("cifar100")
