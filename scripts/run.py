"""Set up `.venv` if it needs it, then start the app or run the tests.

python scripts/run.py app [STREAMLIT_OPTIONS]
python scripts/run.py test [PYTEST_OPTIONS]
python scripts/run.py setup
"""

from __future__ import annotations  # so that an old Python gets as far as the check of its version

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH_INDEX = "https://download.pytorch.org/whl"
OLDEST_PYTHON = (3, 11)
CUDA_13_DRIVER = 580
COMMANDS = {  # name: (what to install, the module to run with its arguments)
    "app": (".", ["streamlit", "run", "app.py"]),
    "test": (".[dev]", ["pytest", "--numprocesses=2", "--dist=loadfile"]),
    "setup": (".[dev]", []),
}


def succeeds(*arguments: str) -> bool:
    """Run the environment's Python with these arguments, and return whether it ended without an error."""
    try:
        return subprocess.run([PYTHON, *arguments], capture_output=True).returncode == 0
    except OSError:
        return False


def is_sound() -> bool:
    """Return whether the environment's Python starts, is new enough and has pip."""
    if not succeeds("-c", f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"):
        return False
    # uv makes environments without pip. One of ours that has lost pip has lost its other packages too.
    return succeeds("-c", "import pip") or (not any(VENV.glob("installed-*")) and succeeds("-m", "ensurepip"))


def make_environment() -> None:
    """Make `.venv` with `python -m venv`, which links the interpreter. A copy of uv's aborts on macOS."""
    clear = ["--clear"] if (VENV / "pyvenv.cfg").exists() else []
    if clear:
        print(f"The Python in {VENV} is too old or broken, so that folder is made again.", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", *clear, VENV], check=True)


def nvidia_card() -> tuple[float, int] | None:
    """The first card's compute capability and its driver's major version. Zeros, if an old driver does not say."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    query = [program, "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    found = re.match(r"(\d+\.\d+), (\d+)", subprocess.run(query, capture_output=True, text=True).stdout)
    return (float(found[1]), int(found[2])) if found else (0.0, 0)


def needs_newer_driver(card: tuple[float, int] | None) -> bool:
    """Return whether only the CUDA 13 build has kernels for this card, and the driver is too old for that build."""
    return card is not None and card[0] >= 10 and card[1] < CUDA_13_DRIVER


def require_usable_driver() -> None:
    """Stop before torch is downloaded for a card that it could not use."""
    card = nvidia_card()
    if not card or not needs_newer_driver(card) or os.environ.get("FSLVIZ_DEVICE") == "cpu":
        return
    if not succeeds("-c", "from importlib.metadata import version; version('torch')"):
        sys.exit(
            f"Update your NVIDIA driver first. torch needs version {CUDA_13_DRIVER} or later for this card, and "
            f"you have {card[1]}. To install for the CPU alone, set FSLVIZ_DEVICE=cpu and run this again."
        )


def torch_build(platform: str, card: tuple[float, int] | None) -> str | None:
    """The folder of PyTorch's index to install from, if PyPI's build is the wrong one.

    PyPI's is for CUDA on Linux, at several gigabytes, and for the CPU elsewhere.
    """
    if card is None:
        return "cpu" if platform == "linux" else None
    if needs_newer_driver(card):
        return "cpu"
    if card[0] < 7.5 or card[1] < CUDA_13_DRIVER:  # CUDA 13 supports neither.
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
    if not is_sound():
        make_environment()
    elif stamp.exists():
        return
    require_usable_driver()
    install_torch()
    subprocess.run([PYTHON, "-m", "pip", "install", "--editable", target], cwd=ROOT, check=True)
    if "dev" in target:  # The tests compare with its methods, which need none of its own dependencies.
        subprocess.run([PYTHON, "-m", "pip", "install", "--no-deps", "easyfsl==1.5.0"], check=True)
    stamp.touch()


def main() -> int | str | None:
    if sys.version_info < OLDEST_PYTHON:
        needed, found = (".".join(map(str, version[:2])) for version in (OLDEST_PYTHON, sys.version_info))
        return (
            f"fslviz needs Python {needed} or later, and this is Python {found}. Run this with a newer one."
        )
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        return __doc__
    target, module = COMMANDS[sys.argv[1]]
    try:
        install(target)
        return subprocess.call([PYTHON, "-m", *module, *sys.argv[2:]], cwd=ROOT) if module else 0
    except subprocess.CalledProcessError:
        return "The install failed. The message above says why."
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
