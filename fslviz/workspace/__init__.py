"""The workspace: a data set with its features and models. The app, the command line and notebooks all use it."""

from fslviz.workspace.binding import AnyMethod, AnyMethods
from fslviz.workspace.opening import Models, open_workspace, sense_edits, train, workspace_of
from fslviz.workspace.providers import Backbones
from fslviz.workspace.result import Result
from fslviz.workspace.run import Run
from fslviz.workspace.view import AnyEpisodes
from fslviz.workspace.workspace import BoundMethod, Workspace, require_workspace

open = open_workspace  # the public name, `fslviz.open`

__all__ = [
    "AnyEpisodes",
    "AnyMethod",
    "AnyMethods",
    "Backbones",
    "BoundMethod",
    "Models",
    "Result",
    "Run",
    "Workspace",
    "open",
    "open_workspace",
    "require_workspace",
    "sense_edits",
    "train",
    "workspace_of",
]
