"""Which build of torch `scripts/run.py` takes."""

import os
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import run


@pytest.mark.parametrize(
    ("platform", "card", "build"),
    [
        ("linux", None, "cpu"),
        ("linux", (8.6, 580), None),
        ("linux", (6.1, 580), "cu126"),
        ("linux", (8.6, 550), "cu126"),
        ("win32", None, None),
        ("win32", (12.0, 581), "cu130"),
        ("win32", (0.0, 0), "cu126"),
        ("darwin", None, None),
    ],
)
def test_the_build_for_a_machine(platform, card, build):
    assert run.torch_build(platform, card) == build


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A stand-in for PyTorch's index, on a Linux machine with no card and no settings for pip."""
    for name in ("torch", "torchvision"):
        (folder := tmp_path / "index" / "cpu" / name).mkdir(parents=True)
        with zipfile.ZipFile(folder / f"{name}-9+cpu-py3-none-any.whl", "w") as wheel:
            about = f"{name}-9+cpu.dist-info"
            wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 9+cpu\n")
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{about}/RECORD", "")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    settings = {
        "CONFIG_FILE": os.devnull,
        "TARGET": str(tmp_path / "installed"),
        "DISABLE_PIP_VERSION_CHECK": "1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    monkeypatch.setattr(run, "TORCH_INDEX", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(run, "PYTHON", sys.executable)
    monkeypatch.setattr(run, "nvidia_card", lambda: None)
    monkeypatch.setattr(run.sys, "platform", "linux")
    yield tmp_path / "installed"
    server.shutdown()


def test_without_a_card_the_cpu_build_is_installed(index):
    run.install_torch()
    assert {each.name for each in index.iterdir()} == {"torch-9+cpu.dist-info", "torchvision-9+cpu.dist-info"}


def test_a_users_own_index_is_respected(index, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{run.TORCH_INDEX}/mine")
    run.install_torch()
    assert not index.exists()


def test_a_build_that_cannot_be_had_is_no_failure(index, monkeypatch, capsys):
    monkeypatch.setattr(run, "nvidia_card", lambda: (6.1, 550))
    run.install_torch()
    assert "cu126 build of torch could not be had" in capsys.readouterr().err and not index.exists()
