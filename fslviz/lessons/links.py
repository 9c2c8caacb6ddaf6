"""What the lessons' links open."""

from dataclasses import replace
from functools import lru_cache

from fslviz.data.demo import is_demo
from fslviz.lessons.shift_between import TRAINED_ON, trained_methods
from fslviz.workspace import Workspace


@lru_cache(16)
def _offering(workspace: Workspace) -> Workspace:
    raw = workspace.using("resnet18", "raw")
    methods = {TRAINED_ON + name: raw.method(each) for name, each in trained_methods().items()}
    return replace(
        workspace,
        own_methods_by_name=(
            *workspace.own_methods_by_name,
            *((name, replace(each, name=name)) for name, each in methods.items()),
        ),
    )


def with_lessons_methods(workspace: Workspace, wanted: str | None) -> Workspace:
    """Lesson 3's layers, if `wanted` names one. They stay on the features that they were trained on."""
    fits = is_demo(workspace.dataset) and not workspace.models
    return _offering(workspace) if fits and TRAINED_ON in (wanted or "") else workspace
