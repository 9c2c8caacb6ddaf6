"""Runs as processes of their own. All that is known of one is in its folder, so a reload loses nothing."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from fslviz.app.datasets import DATASETS, Request
from fslviz.errors import FslvizError
from fslviz.training.loop.run_folder import RunFolder
from fslviz.training.recipes import option

_COMMAND = (sys.executable, "-m", "fslviz", "train")
_ENVIRONMENT = {"PYTHONIOENCODING": "utf-8", "TQDM_DISABLE": "1"}
# Its own console, unseen. With DETACHED_PROCESS, the python.exe behind a venv's launcher would open a window.
_APART_ON_WINDOWS = ("CREATE_NEW_PROCESS_GROUP", "CREATE_NO_WINDOW")
_started: dict[Path, subprocess.Popen[bytes]] = {}  # For the seconds before a run takes its lock.


def arguments(request: Request, settings: dict[str, Any]) -> list[str]:
    """For `fslviz train`. With the = sign, no value can be taken for an option."""
    given = {
        name: value
        for name, value in asdict(request).items()
        if name not in ("data", "backbones", "answers", "pooling", "group_twins")
        and value is not False  # Data flags have no --no- form.
    } | settings
    options = [
        option(name if value else f"no_{name}") if isinstance(value, bool) else f"{option(name)}={value}"
        for name, value in given.items()
        if value is not None
    ]
    return [*options, "--", request.data] if request.data.startswith("-") else [request.data, *options]


def estimate(given: list[str]) -> dict[str, Any]:
    done = subprocess.run(
        [*_COMMAND, "--estimate", "--json", *given],
        capture_output=True,
        env=os.environ | _ENVIRONMENT,
        check=False,
    )
    if done.returncode:
        raise FslvizError(last_words(done.stderr))
    return json.loads(done.stdout)


def start(folder: Path, given: list[str]) -> None:
    run = RunFolder(folder)
    run.ask_to_stop(False)
    try:
        run.log.parent.mkdir(parents=True, exist_ok=True)
        with run.log.open("wb") as log:
            _started[folder] = subprocess.Popen(
                [*_COMMAND, f"--out={folder}", *given],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | _ENVIRONMENT,
                # Neither Ctrl-C in the app's terminal nor closing that must reach it.
                start_new_session=True,
                creationflags=sum(getattr(subprocess, flag, 0) for flag in _APART_ON_WINDOWS),
            )
    except OSError as error:
        raise FslvizError(f"Cannot start a run in {folder}: {error.strerror or error}.") from error


def is_running(folder: Path) -> bool:
    return (folder in _started and _started[folder].poll() is None) or RunFolder(folder).running


def cleared_if_empty(folder: Path) -> bool:
    """A run that was stopped before it had anything to keep leaves only its log. One that failed stays, to say why."""
    run = RunFolder(folder)
    if run.has_model or run.checkpoint.exists() or is_running(folder) or not run.log.exists():
        return False
    if stopped := last_words(run.log.read_bytes()).startswith("Stopped"):
        run.clear()
    return stopped


def request_to_resume(status: dict[str, Any]) -> Request | None:
    """As the run's data was opened. A run that does not say has only a name, which must then be unambiguous."""
    if opened := status.get("opened"):
        return Request(
            **{field.name: opened[field.name] for field in fields(Request) if field.name in opened}
        )
    requests = [each.request for each in DATASETS.entries if each.request]
    named = [each for each in requests if status.get("data") in (Path(each.data).name, Path(each.data).stem)]
    return named[0] if len(named) == 1 else None


def last_words(log: bytes) -> str:
    lines = log.decode(errors="replace").strip().splitlines()
    return lines[-1].removeprefix("fslviz: ") if lines else "The run ended without a word."
