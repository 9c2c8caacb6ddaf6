"""The data sets that this server has open. All visitors share them."""

import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fslviz.data.names import OWN_PICTURES

if TYPE_CHECKING:
    from fslviz.workspace import Workspace


@dataclass(frozen=True)
class Request:
    """What to open: the arguments of `fslviz.open`."""

    data: str
    backbones: str | None = None
    classes: str | None = None
    layout: str | None = None
    synthetic: str | None = None
    glove: str | None = None
    target: str | None = None
    setting: str | None = None
    columns: str | None = None
    answers: tuple[str, ...] = ()  # tables, to offer as methods


class Shelf:
    def __init__(self) -> None:
        self.requests = {"demo": Request("demo")}
        self.models: list[Path] = []  # named at launch
        self.trusts_visitors = False
        self.shares_process = False  # with the user's own code
        self._at_launch: list[str] = []
        self._open: dict[str, Workspace] = {}
        self._lock = threading.RLock()

    @property
    def names(self) -> list[str]:
        """The default comes first."""
        return list(dict.fromkeys([*self._at_launch, *self.requests, *self._open]))

    @property
    def names_at_launch(self) -> list[str]:
        return list(dict.fromkeys(self._at_launch)) or ["demo"]

    def add(self, request: Request, at_launch: bool = False) -> str:
        """Open a data set afresh, and return its name. A request that fails changes nothing."""
        workspace = _open(request)
        with self._lock:
            name, count = workspace.dataset.name, 1
            while name == OWN_PICTURES or self.requests.get(name, request).data != request.data:
                count += 1
                name = f"{workspace.dataset.name} ({count})"
            self.requests[name], self._open[name] = request, workspace
            if at_launch:
                self._at_launch.append(name)
        return name

    def put(self, workspace: "Workspace") -> str:
        """One that was made in this process. It becomes the default, and replaces one of the same `open`."""
        with self._lock:
            name, count, self.shares_process = workspace.dataset.name, 1, True
            while (
                name in self.requests or self._open.get(name, workspace).providers is not workspace.providers
            ):
                count += 1
                name = f"{workspace.dataset.name} ({count})"
            self._open[name] = workspace
            self._at_launch.insert(0, name)
        return name

    def request_for(self, dataset: str) -> Request | None:
        """By the data set's own name."""
        opened = (name for name, each in self._open.items() if each.dataset.name == dataset)
        return next((self.requests[name] for name in opened if name in self.requests), None)

    def workspace(self, name: str) -> "Workspace":
        with self._lock:
            if name not in self._open:
                self._open[name] = _open(self.requests[name])
            return self._open[name]


def _open(request: Request) -> "Workspace":
    from fslviz.workspace import open_workspace  # so that the server starts before torch is loaded

    arguments = asdict(request)
    tables = arguments.pop("answers")
    workspace = open_workspace(**arguments)
    answers = [workspace.load_answers(table) for table in tables]
    return workspace.offering([*answers, *workspace.default_methods]) if answers else workspace


SHELF = Shelf()
