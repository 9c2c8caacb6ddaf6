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
from fslviz.progress import listening

REFUSALS = {
    "absent": (404, {"X-Error-Code": "RepoNotFound"}, "Check the model's name"),
    "absent or private": (401, {}, "Check the model's name"),
    "gated": (401, {"X-Error-Code": "GatedRepo"}, "is a gated model"),
    "bad token": (401, {}, "rejected your token"),
    "rate limit": (429, {}, "rate limit"),
}


class Faulty(BaseHTTPRequestHandler):
    """Announces a file, and then fails as `server.fault` says."""

    def do_HEAD(self):
        if self.server.fault == "silent":
            threading.Event().wait(2)
        elif self.server.fault in REFUSALS:
            self.answer(*REFUSALS[self.server.fault][:2])
        elif self.server.fault == "slow":
            self.answer(200, {"Content-Length": "3000000"})
        else:
            self.answer(200, {"Content-Length": "1000"})

    def do_GET(self):
        if self.server.fault == "slow":
            self.answer(200, {"Content-Length": "3000000"})
            for _ in range(3):
                self.wfile.write(bytes(1_000_000))
                threading.Event().wait(0.7)
        elif self.server.fault == "cut":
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
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        monkeypatch.setenv("HF_TOKEN", "hf_wrong" if fault == "bad token" else "")
        monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between retries
        huggingface_hub.close_session()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield url
        server.shutdown()
    huggingface_hub.close_session()


FAULTS = ["proxy", "cut", "cut chunk", "short", "bad gateway"]


@pytest.mark.parametrize("fault", [*FAULTS, *REFUSALS])
def test_a_failed_download_of_weights_is_one_line_and_is_not_kept(address, fault):
    message = REFUSALS[fault][2] if fault in REFUSALS else "The download of some/model failed.*proxy"
    with pytest.raises(FslvizError, match=message) as raised:
        hub_file("some/model", "model.safetensors")
    assert "\n" not in str(raised.value)
    assert not isinstance(huggingface_hub.try_to_load_from_cache("some/model", "model.safetensors"), str)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_download_of_cifar_is_one_line(address):
    with pytest.raises(FslvizError, match=r"^The download of CIFAR-100 failed"):
        fslviz.open("cifar100")


@pytest.mark.parametrize("fault", ["silent"])
def test_a_silent_hub_is_shown_as_a_wait_and_then_given_up(address, monkeypatch):
    monkeypatch.setattr("fslviz.features.hub._SECONDS_TO_ANSWER", 1.5)
    told = []
    with listening(lambda *step: told.append(step)), pytest.raises(FslvizError, match="Cannot reach"):
        hub_file("some/model", "model.safetensors")
    assert told.count(("Asking huggingface.co for some/model", 0, 1)) > 1


@pytest.mark.parametrize("fault", ["slow"])
def test_a_download_counts_its_megabytes(address, monkeypatch):
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 100_000)
    told = []
    with listening(lambda *step: told.append(step)):
        assert hub_file("some/model", "model.safetensors").stat().st_size == 3_000_000
    counts = [done for title, done, total in told if (title, total) == ("Downloading some/model (3 MB)", 3)]
    assert counts == sorted(counts) and {1, 2} & set(counts) and counts[-1] == 3
