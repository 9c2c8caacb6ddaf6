"""Load plugins: Python files that register methods or backbones for the command line."""

import runpy
import sys
from pathlib import Path

from fslviz.data.opening import existing
from fslviz.errors import FslvizError
from fslviz.features.sources.modules import REGISTERED
from fslviz.methods import METHODS

_PLUGINS: dict[object, str] = {}  # maps each entry that a plugin registered to the plugin's path


def load_plugin(path: str | Path) -> None:
    file, before = existing(path, "plugin"), _registered()
    if file.suffix.lower() != ".py":
        raise FslvizError(f"A plugin is a .py file, and {file.name} is not.")
    sys.path.append(str(file.resolve().parent))  # so that it can import the files beside it
    runpy.run_path(str(file))
    added = _registered() - before
    _PLUGINS.update(dict.fromkeys(added, str(path)))
    if not added:
        raise FslvizError(
            f"{file.name} registers no method and no backbone. "
            "Use @fslviz.register_method(NAME) or @fslviz.register_backbone(NAME)."
        )


def plugin_of(entry: object) -> str | None:
    """Return the path of the plugin that registered this value of `METHODS` or `REGISTERED`, if one did."""
    return _PLUGINS.get(entry)


def _registered() -> set[object]:
    return {*METHODS.values(), *REGISTERED.values()}
