"""Python files that register methods or backbones for the command line."""

import runpy
import sys
from pathlib import Path

from fslviz.data.opening import existing
from fslviz.errors import FslvizError
from fslviz.features.sources.modules import REGISTERED
from fslviz.methods import METHODS


def load_plugin(path: str | Path) -> None:
    file, before = existing(path, "plugin"), (dict(METHODS), dict(REGISTERED))
    if file.suffix.lower() != ".py":
        raise FslvizError(f"A plugin is a .py file, and {file.name} is not.")
    sys.path.append(str(file.resolve().parent))  # so that it can import the files beside it
    runpy.run_path(str(file))
    if before == (METHODS, REGISTERED):
        raise FslvizError(
            f"{file.name} registers no method and no backbone. "
            "Use @fslviz.register_method(NAME) or @fslviz.register_backbone(NAME)."
        )
