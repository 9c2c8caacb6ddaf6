"""The description of a run, from which command lines, Python calls, captions, links and cache keys are made."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.data.opening import absolute
from fslviz.data.tables.columns import format_columns
from fslviz.features.spaces import space_named
from fslviz.methods import title_of
from fslviz.progress import command_line
from fslviz.storage import result_key

Edits = tuple[tuple[str, str], ...]  # (a class's label, its synset or wording)
OPENING = (
    "classes",
    "layout",
    "columns",
    "synthetic",
    "glove",
    "target",
    "setting",
    "model",
    "seen_classes",
    "group_twins",
)
_SIGNS = {"lam": "λ"}


@dataclass(frozen=True)
class Run:
    """The settings of a run: the data, its features, a method and the episodes.

    A workspace holds one that describes its data alone, and `BoundMethod.describe` fills in the rest.
    """

    data: str | None = None  # None if the data or its backbones exist only in the caller's Python process
    classes: str | None = None
    layout: str | None = None
    columns: str | None = None
    synthetic: str | None = None
    glove: str | None = None
    target: str | None = None
    setting: str | None = None
    model: tuple[str, ...] = ()
    seen_classes: str = "refuse"
    group_twins: bool = False
    plugins: tuple[str, ...] = ()
    senses: Edits = ()
    wordings: Edits = ()

    backbones: tuple[str, ...] = ()
    space: str | None = None
    pooling: str | None = None
    found_styles: bool = (
        False  # The domains that `settings` names are styles that were found in the pictures.
    )

    method: str = ""  # A name such as `gpn`, or `ktn@MODEL` for a method that belongs to a model.
    options: tuple[tuple[str, Any], ...] = ()  # only the options that differ from the method's defaults
    unnamed: Any = None  # the method object, if it has no registered name
    alias: str | None = None  # the name under which `explore` offers the method in the app
    needs_python: bool = False  # The method or a backbone was registered in Python, and not by a plugin.

    settings: EpisodeSettings | None = None  # None for listed episodes
    episodes: int | None = None
    episodes_from: str | None = None  # the path of the table that lists the episodes

    @classmethod
    def of_data(cls, data: object, **opening: Any) -> "Run":
        """Describe the arguments of `fslviz.open`, with paths and dicts written as a command would have them."""

        def as_text(value: Any) -> Any:
            if isinstance(value, Mapping):
                return format_columns(value)
            return os.fspath(value) if isinstance(value, os.PathLike) else value

        path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
        return cls(path, **{name: as_text(value) for name, value in opening.items() if value})

    def with_method(self, name: str) -> "Run":
        return replace(self, method=name, options=(), unnamed=None, alias=None)

    def with_options(self, **options: Any) -> "Run":
        return replace(self, options=tuple((dict(self.options) | options).items()))

    def with_classes(self, senses: Mapping[str, str], wordings: Mapping[str, str]) -> "Run":
        return replace(
            self,
            senses=tuple({**dict(self.senses), **senses}.items()),
            wordings=tuple({**dict(self.wordings), **wordings}.items()),
        )

    @property
    def lam(self) -> float | str | None:
        return dict(self.options).get("lam")

    @property
    def has_own_features(self) -> bool:
        """Whether the method belongs to a trained model, and so runs only on that model's features."""
        return self.unnamed is None and "@" in self.method

    @property
    def full_name(self) -> str:
        """The method's name together with its features, as in `gml@resnet18+dinov2:raw`."""
        features = "" if self.has_own_features else f"@{'+'.join(self.backbones)}"
        return f"{self.method}{features}:{self.space}"

    @property
    def typed_name(self) -> str:
        """The name to type for this method in a workspace that already has the run's features."""
        return self.full_name if self.has_own_features else self.method

    def opening(self) -> dict[str, Any]:
        """Return the arguments that were given to `fslviz.open`, apart from the data, the backbones and the space."""
        given = {name: getattr(self, name) for name in OPENING if getattr(self, name) != getattr(Run, name)}
        return given | ({"model": list(self.model)} if self.model else {})

    def opening_from_anywhere(self) -> dict[str, Any] | None:
        """Return the data and the arguments of `opening` with absolute paths, or None for data that is in memory."""
        if self.data is None:
            return None
        given = self.opening() | {"data": self.data}
        return given | {name: absolute(given[name]) for name in ("data", "classes", "glove") if name in given}

    def arguments(self, **instead: Any) -> list[str]:
        """Return the options that make `fslviz evaluate DATA` repeat the run. `instead` replaces or adds options."""
        features = {"method": self.method, "backbone": ",".join(self.backbones), "space": self.space}
        if self.model:  # Beside a model, `--backbone` would pick among the model's parts.
            features = {"method": self.full_name}
        drawn = self.settings.changed() if self.settings else {}
        options = {
            **features,
            "pooling": self.pooling,
            "lam": self.lam,
            **drawn,
            "episodes": self.episodes,
            "episodes_from": self.episodes_from,
            **self.opening(),
            "plugin": self.plugins,
            "sense": list(map("=".join, self.senses)),
            "wording": list(map("=".join, self.wordings)),
        } | instead
        return [
            part
            for name, values in options.items()
            for value in (values if isinstance(values, list | tuple) else [values])
            if value is not None
            for part in (f"--{name.replace('_', '-')}", str(value))[: 1 if value is True else 2]
        ]

    def command(self, verb: str = "evaluate", **instead: Any) -> str | None:
        """Return the command line that repeats the run, or None if no command can."""
        in_python = self.needs_python or self.unnamed is not None or dict(self.options).keys() - {"lam"}
        if self.data is None or in_python or not (self.settings or self.episodes_from):
            return None
        return command_line(["fslviz", verb, self.data, *self.arguments(**instead)])

    def python(self) -> str:
        """Return Python code that repeats the run.

        The caller supplies any `workspace`, `method` or `episodes` in it.
        """
        lines = [f"import runpy; runpy.run_path({path!r})" for path in self.plugins]
        if self.data is not None:
            lines.append(f"workspace = fslviz.open({_call(self.data, **self.opening())})")
        edits = {kind: dict(each) for kind in ("senses", "wordings") if (each := getattr(self, kind))}
        view = f"workspace.with_classes({_call(**edits)})" if edits else "workspace"
        view += f".using({_call(list(self.backbones), self.space, pooling=self.pooling)})"
        lines.append(f"view = {view}.with_found_styles()" if self.found_styles else f"view = {view}")
        method = _call(self.typed_name, **dict(self.options)) if self.unnamed is None else "method"
        if self.settings:
            episodes = _call(self.episodes, **self.settings.changed())
        else:
            listed = repr(self.episodes_from) if self.episodes_from else "episodes"
            episodes = f"list(view.episodes({listed}))[:{self.episodes}]"
        return "\n".join([*lines, f"fslviz.evaluate(view, view.method({method}), {episodes})"])

    def link(self) -> dict[str, Any]:
        """Return the URL parameters that show the run in the app, once its data is chosen. None resets a parameter."""
        link = {
            "method": self.alias or self.typed_name,
            "backbone": ",".join(self.backbones),
            "space": self.space,
            "pooling": self.pooling,
            "lam": self.lam,
            "episodes": self.episodes,
        }
        return link | (self.settings.link() if self.settings else {})

    def caption(self, title: str) -> list[str]:
        """Return caption sentences about the changed options, senses and wordings. `title` is the method's title."""
        return [
            *([f"{title} has {self._options_in_words()}."] if self.options else []),
            *(f"The class “{label}” has the sense {synset}." for label, synset in self.senses),
            *(f"The class “{label}” is worded “{text}”." for label, text in self.wordings),
        ]

    def title_beside(self, other: "Run", backbone_titles: list[str]) -> str:
        """Return the method's title, followed by whatever sets this run apart from `other`."""
        differences = []
        if set(self.backbones) != set(other.backbones):
            differences.append(" + ".join(backbone_titles))
        if self.space and self.space != other.space:
            differences.append(f"{space_named(self.space).title} space")
        if self.pooling != other.pooling:
            differences.append(f"pooling {self.pooling}")
        if self.options and (self.method, self.options) != (other.method, other.options):
            differences.append(self._options_in_words())
        if self.settings and other.settings:
            differences += self.settings.differences_from(other.settings)
        if (self.senses, self.wordings) != (other.senses, other.wordings) and (self.senses or self.wordings):
            differences.append("changed meanings")
        title = title_of(self.alias or self.method)
        return f"{title} ({', '.join(differences)})" if differences else title

    def key(self, *contents: object) -> str:
        """Return a cache key for the run's scores. `contents` must identify the data, the features and the method."""
        return result_key(contents, self.settings and asdict(self.settings), self.episodes)

    def _options_in_words(self) -> str:
        return ", ".join(f"{_SIGNS.get(name, name)} = {value}" for name, value in self.options)


def _call(*values: object, **keywords: object) -> str:
    return ", ".join([*map(repr, values), *(f"{name}={value!r}" for name, value in keywords.items())])
