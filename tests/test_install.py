"""How `scripts/run.py` makes its environment, and which build of torch it takes."""

import ast
import os
import subprocess
import sys
import threading
import tomllib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import run


@pytest.mark.parametrize(
    ("platform", "card", "build"),
    [
        ("linux", None, "cpu"),
        ("linux", (8.6, 580), None),
        ("linux", (6.1, 580), "cu126"),
        ("linux", (8.6, 550), "cu126"),
        ("linux", (12.0, 570), "cpu"),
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


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """An empty place for `.venv`. An install ends where it would download torch, as if at Ctrl-C."""

    def stop():
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "PYTHON", tmp_path / ".venv" / run.PYTHON.relative_to(run.VENV))
    monkeypatch.setattr(run, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(run, "install_torch", stop)
    monkeypatch.setattr(run, "nvidia_card", lambda: None)
    monkeypatch.setattr(sys, "argv", ["run.py", "setup"])
    monkeypatch.delenv("FSLVIZ_DEVICE", raising=False)
    return run.VENV


def test_an_old_python_is_told_so_before_anything_is_made(environment, monkeypatch):
    script = ast.parse(Path(run.__file__).read_text(encoding="utf-8"), feature_version=(3, 8))
    assert ast.unparse(script.body[1]) == "from __future__ import annotations"
    project = tomllib.loads((run.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["requires-python"] == ">={}.{}".format(*run.OLDEST_PYTHON)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 10, 14))
        said = run.main()
    assert "needs Python 3.11 or later, and this is Python 3.10" in said and not environment.exists()


def test_a_broken_environment_is_made_again(environment, monkeypatch):
    environment.mkdir()
    for name in ("pyvenv.cfg", "installed-0"):
        (environment / name).touch()
    assert run.main() == 130 and not (environment / "installed-0").exists()
    assert run.is_sound() and run.PYTHON.is_symlink() == (os.name != "nt")
    monkeypatch.setattr(run, "OLDEST_PYTHON", (4, 0))
    assert not run.is_sound()


def test_a_users_environment_without_pip_is_kept(environment):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (environment / "installed-0").touch()
    assert not run.is_sound()
    (environment / "installed-0").rename(environment / "mine")
    assert run.main() == 130 and (environment / "mine").exists() and run.succeeds("-c", "import pip")


def test_a_new_card_with_an_old_driver_stops_the_install_before_any_download(environment, monkeypatch):
    monkeypatch.setattr(run, "make_environment", lambda: None)
    monkeypatch.setattr(run, "nvidia_card", lambda: (12.0, 570))
    with pytest.raises(SystemExit, match=r"Update your NVIDIA driver first.*580 or later.*you have 570"):
        run.main()
    with monkeypatch.context() as patch:  # An environment that has torch already needs no download of it.
        patch.setattr(run, "PYTHON", sys.executable)
        assert run.main() == 130
    monkeypatch.setenv("FSLVIZ_DEVICE", "cpu")
    assert run.main() == 130
