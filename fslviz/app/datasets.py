"""The data sets that this server has open. All visitors share them, and those opened on `/data` outlast it."""

import json
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from fslviz.data.names import OWN_PICTURES
from fslviz.errors import FslvizError
from fslviz.progress import listening, relay
from fslviz.storage import data_dir, key_of, write_json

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
    group_twins: bool = False
    pooling: str | None = None

    def absolute(self) -> "Request":
        """The same from any working directory, however its paths were typed."""
        from fslviz.data.opening import absolute

        return replace(
            self,
            data=absolute(self.data),
            backbones=self.backbones
            and ",".join(
                absolute(each) if Path(each).is_file() else each for each in self.backbones.split(",")
            ),
            classes=self.classes and absolute(self.classes),
            glove=self.glove and absolute(self.glove),
            answers=tuple(map(absolute, self.answers)),
        )


DEMO = Request("demo")


@dataclass
class OpenDataset:
    name: str
    request: Request | None  # None for a workspace that the user's own code made
    opened: "Workspace | None" = None
    remembered: bool = False
    from_earlier_release: bool = False
    preview: "Workspace | None" = None  # of a few pictures, until it is opened
    _opening: threading.Lock = field(default_factory=threading.Lock, compare=False)
    _stage: tuple[str, int, int] = "Opening", 0, 1

    def open(self, afresh: bool) -> None:
        """Whoever comes while it is being opened waits, and sees the same progress."""
        while not self._opening.acquire(timeout=0.3):
            relay(*self._stage)
        try:
            if self.request and (self.opened is None or afresh):
                with listening(lambda *stage: setattr(self, "_stage", stage), also=True):
                    self.opened, self.preview = self._opened_as_stored(self.request), None
        finally:
            self._opening.release()

    def _opened_as_stored(self, request: Request) -> "Workspace":
        """An earlier release went by the folders in some cases where fslviz now asks. That reading is kept."""
        from fslviz.data.tables.columns import UnclearColumns

        try:
            return _open(request)
        except UnclearColumns as error:
            if not (self.from_earlier_release and error.layout):
                raise
            self.request = replace(request, layout=error.layout)
            return _open(self.request)

    @property
    def source(self) -> str | None:
        """What tells it from other data of its name, in a link that shows no path."""
        return key_of(self.request.data)[:8] if self.request and self.request.data != DEMO.data else None


class DatasetRegistry:
    def __init__(self) -> None:
        self._entries = {"demo": OpenDataset("demo", DEMO)}
        self._at_launch: list[str] = []
        self._lock = threading.RLock()

    def __getitem__(self, name: str) -> OpenDataset:
        try:
            return self._entries[name]
        except KeyError:
            raise FslvizError(f"{name} has been closed.") from None

    @property
    def at_launch(self) -> list[OpenDataset]:
        return [self._entries[name] for name in dict.fromkeys(self._at_launch or ["demo"])]

    @property
    def entries(self) -> list[OpenDataset]:
        """The default comes first."""
        with self._lock:
            return [self._entries[name] for name in dict.fromkeys([*self._at_launch, *self._entries])]

    def request_of(self, name: str) -> Request | None:
        return self._entries[name].request if name in self._entries else None

    def add(self, request: Request, at_launch: bool = False, may_wait: bool = False) -> OpenDataset:
        """Open a data set afresh. A request that fails changes nothing.

        With `may_wait`, a folder that is slow to check gets a preview, and opens when it is first asked for.
        """
        request = request.absolute()
        preview = _preview(request) if may_wait else None
        workspace = preview or _open(request)
        with self._lock:
            name = self._name_for(request, workspace.dataset.name)
            entry = OpenDataset(name, request, None if preview else workspace, preview=preview)
            if at_launch:
                self._at_launch.append(entry.name)
            elif request == DEMO:
                _file_of(request).unlink(missing_ok=True)
            else:
                with suppress(FslvizError):  # It is open all the same, and /data says that it will not last.
                    write_json(
                        _file_of(request), {"name": entry.name, "request": asdict(request), "asks": True}
                    )
                    entry.remembered = True
            self._entries[entry.name] = entry
        return entry

    def put(self, workspace: "Workspace") -> str:
        """One that was made in this process. It becomes the default, and replaces one of the same `open`."""
        with self._lock:
            same = (
                each.name
                for each in self._entries.values()
                if not each.request and each.opened and each.opened.providers is workspace.providers
            )
            name = next(same, None) or self._free_name(workspace.dataset.name)
            self._entries[name] = OpenDataset(name, None, workspace)
            self._at_launch.insert(0, name)
        return name

    def recall(self) -> None:
        """List what earlier servers had open. What was named at launch has its way."""
        for path in sorted(data_dir().glob("opened/*.json")):
            with suppress(OSError, ValueError, KeyError, TypeError):
                stored = json.loads(path.read_bytes())
                request = Request(**stored["request"] | {"answers": tuple(stored["request"]["answers"])})
                if (name := self._name_for(request, stored["name"])) not in self._at_launch:
                    self._entries[name] = OpenDataset(
                        name, request, remembered=True, from_earlier_release="asks" not in stored
                    )

    def can_close(self, name: str) -> bool:
        return name not in self._at_launch and self.request_of(name) not in (None, DEMO)

    def close(self, name: str) -> None:
        """Its own files, its models and its changed senses stay. The demo returns to how it came."""
        with self._lock:
            request = self[name].request
            assert request
            try:
                _file_of(request).unlink(missing_ok=True)
            except OSError as error:
                raise FslvizError(f"Cannot remove {error.filename}: {error.strerror}.") from error
            if request.data == DEMO.data:
                self._entries[name] = OpenDataset(name, DEMO)
            else:
                del self._entries[name]

    def workspace(self, name: str, afresh: bool = False) -> "Workspace":
        entry = self[name]
        if entry.opened is None or afresh:
            entry.open(afresh)
        assert entry.opened
        return entry.opened

    def _name_for(self, request: Request, name: str) -> str:
        known = (
            each for each in self._entries.values() if each.request and each.request.data == request.data
        )
        return next((each.name for each in known), None) or self._free_name(name)

    def _free_name(self, stem: str) -> str:
        name, count = stem, 1
        while name == OWN_PICTURES or name in self._entries:
            count += 1
            name = f"{stem} ({count})"
        return name


def _file_of(request: Request) -> Path:
    return data_dir() / "opened" / f"{key_of(request.data)}.json"


def _preview(request: Request) -> "Workspace | None":
    """Other options need all the classes, and a mistake in them should be told at once."""
    from fslviz.workspace.provisional import preview_workspace

    plain = Request(request.data, request.backbones, layout=request.layout, columns=request.columns)
    return (
        preview_workspace(plain.data, plain.backbones, plain.layout, plain.columns)
        if request == plain
        else None
    )


def _open(request: Request) -> "Workspace":
    from fslviz.workspace import open_workspace  # so that the server starts before torch is loaded

    arguments = asdict(request)
    tables = arguments.pop("answers")
    workspace = open_workspace(**arguments)
    answers = [workspace.load_answers(table) for table in tables]
    return workspace.offering([*answers, *workspace.default_methods]) if answers else workspace


DATASETS = DatasetRegistry()
