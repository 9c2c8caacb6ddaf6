"""Set up `.venv` if it needs it, then start the app or run the tests.

python scripts/run.py app [STREAMLIT_OPTIONS]
python scripts/run.py test [PYTEST_OPTIONS]
python scripts/run.py setup
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {  # name: (what to install, the module to run with its arguments)
    "app": (".", ["streamlit", "run", "app.py"]),
    "test": (".[dev]", ["pytest", "--numprocesses=2", "--dist=loadfile"]),
    "setup": (".[dev]", []),
}


def install(target: str) -> None:
    """Skipped while the lists of dependencies are unchanged, so later runs need no network."""
    lists = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    stamp = VENV / f"installed-{hashlib.sha256(lists + target.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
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
