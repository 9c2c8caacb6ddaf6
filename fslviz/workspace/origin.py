"""How a workspace was opened, so that a result can say how to get it again."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fslviz.data.opening import absolute

_EDITS = {"senses": "--sense", "wordings": "--wording"}


@dataclass(frozen=True)
class Origin:
    data: str | None = None  # None for data from memory
    options: Mapping[str, Any] = field(default_factory=dict)  # of `open`, but for the backbones and the space
    edits: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # of `with_classes`
    plugins: Sequence[str] = ()
    episodes_from: str | None = None

    @classmethod
    def of(cls, data: object, **options: Any) -> "Origin":
        given = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in options.items()
        }
        path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
        return cls(
            path,
            {
                name: value
                for name, value in given.items()
                if value and (name, value) != ("seen_classes", "refuse")
            },
        )

    def arguments(self) -> list[str]:
        """For a command, after DATA."""
        listed = [part for plugin in self.plugins for part in ("--plugin", plugin)]
        for name, value in self.options.items():
            joined = ",".join(map("=".join, value.items())) if isinstance(value, Mapping) else value
            for each in joined if isinstance(joined, list) else [joined]:
                listed += [f"--{name.replace('_', '-')}", each]
        for kind, edits in self.edits.items():
            for edit in edits.items():
                listed += [_EDITS[kind], "=".join(edit)]
        return listed

    def from_anywhere(self) -> dict[str, Any] | None:
        """The arguments of `open` as text, with absolute paths. None for data from memory."""
        if self.data is None:
            return None
        texts = {
            name: ",".join(map("=".join, value.items())) if isinstance(value, Mapping) else value
            for name, value in self.options.items()
        }
        paths = {name: absolute(texts[name]) for name in ("classes", "glove") if name in texts}
        return texts | paths | {"data": absolute(self.data)}

    def listed_episodes(self) -> list[str]:
        return ["--episodes-from", self.episodes_from] if self.episodes_from else []

    def python(self) -> str:
        """A line that defines `workspace`, or none if the caller has it."""
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        edits = ", ".join(f"{kind}={dict(each)!r}" for kind, each in self.edits.items() if each)
        return (
            f"workspace = fslviz.open({self.data!r}{options}){f'.with_classes({edits})' * bool(edits)}\n"
            * bool(self.data)
        )
