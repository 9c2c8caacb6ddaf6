"""Set up `.venv` if it needs it, then start the app or run the tests.

python scripts/run.py app [STREAMLIT_OPTIONS]
python scripts/run.py test [PYTEST_OPTIONS]
python scripts/run.py setup
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH_INDEX = "https://download.pytorch.org/whl"
COMMANDS = {  # name: (what to install, the module to run with its arguments)
    "app": (".", ["streamlit", "run", "app.py"]),
    "test": (".[dev]", ["pytest", "--numprocesses=2", "--dist=loadfile"]),
    "setup": (".[dev]", []),
}


def nvidia_card() -> tuple[float, int] | None:
    """The first card's compute capability and its driver's major version. Zeros, if an old driver does not say."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    query = [program, "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    found = re.match(r"(\d+\.\d+), (\d+)", subprocess.run(query, capture_output=True, text=True).stdout)
    return (float(found[1]), int(found[2])) if found else (0.0, 0)


def torch_build(platform: str, card: tuple[float, int] | None) -> str | None:
    """The folder of PyTorch's index to install from, if PyPI's build is the wrong one.

    PyPI's is for CUDA on Linux, at several gigabytes, and for the CPU elsewhere.
    """
    if card is None:
        return "cpu" if platform == "linux" else None
    if card[0] < 7.5 or card[1] < 580:  # which CUDA 13 needs
        return "cu126"
    return "cu130" if platform == "win32" else None


def has_own_index() -> bool:
    """`pip config` lists the PIP_ variables too."""
    settings = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    return bool(re.search(r"\.((extra-)?index-url|no-index|find-links)=", settings))


def install_torch() -> None:
    if (build := torch_build(sys.platform, nvidia_card())) and not has_own_index():
        index = ["--index-url", f"{TORCH_INDEX}/{build}", "--retries=1"]
        # Its dependencies follow with the rest, from PyPI, which has newer ones.
        if subprocess.call([PYTHON, "-m", "pip", "install", "--no-deps", *index, "torch", "torchvision"]):
            print(
                f"The {build} build of torch could not be had, so pip will take its usual one.",
                file=sys.stderr,
            )


def install(target: str) -> None:
    """Skipped while the lists of dependencies are unchanged, so later runs need no network."""
    lists = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    stamp = VENV / f"installed-{hashlib.sha256(lists + target.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    install_torch()
    subprocess.run([PYTHON, "-m", "pip", "install", "--editable", target], cwd=ROOT, check=True)
    if "dev" in target:  # The tests compare with its methods, which need none of its own dependencies.
        subprocess.run([PYTHON, "-m", "pip", "install", "--no-deps", "easyfsl==1.5.0"], check=True)
    stamp.touch()


def main() -> int | str | None:
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        return __doc__
    target, module = COMMANDS[sys.argv[1]]
    try:
        install(target)
        return subprocess.call([PYTHON, "-m", *module, *sys.argv[2:]], cwd=ROOT) if module else 0
    except subprocess.CalledProcessError:
        return "The install failed: see pip's message above. fslviz needs Python 3.11 or later."
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
