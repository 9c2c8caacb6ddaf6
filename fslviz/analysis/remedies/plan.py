"""One way to run: a method, its features and its episodes. A remedy is the difference between two."""

from dataclasses import dataclass

from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.methods import METHODS, find_method
from fslviz.workspace import BoundMethod

Edits = tuple[tuple[str, str], ...]  # (label, a synset or a wording)


@dataclass(frozen=True)
class Plan:
    method: str
    lam: float | str | None
    backbones: tuple[str, ...]
    space: str
    settings: EpisodeSettings | None  # None for listed episodes
    senses: Edits = ()
    wordings: Edits = ()

    @classmethod
    def of(cls, bound: BoundMethod, settings: EpisodeSettings | None) -> "Plan":
        base = bound.name.partition("@")[0]
        view, name = bound.workspace, base if base in METHODS else bound.name
        return cls(name, bound.options.get("lam"), view.backbones, view.space, settings)

    def bound(self, start: BoundMethod) -> BoundMethod:
        """`start` is the run that is to be mended. It lends its data, and its method if that stays."""
        view = start.workspace.with_classes(dict(self.senses), dict(self.wordings)).using(
            self.backbones, self.space
        )
        stays = self.method == Plan.of(start, None).method
        method = BoundMethod(self.method, start.method if stays else find_method(self.method), view)
        return method if self.lam is None else view.method(method, lam=self.lam)

    def arguments(self) -> list[str]:
        """The options of `fslviz evaluate`, without those that open the data and count the episodes."""
        listed = ["--method", self.method, "--backbone", ",".join(self.backbones), "--space", self.space]
        listed += [] if self.lam is None else ["--lam", str(self.lam)]
        listed += self.settings.arguments() if self.settings else []
        for option, edits in (("--sense", self.senses), ("--wording", self.wordings)):
            for label, text in edits:
                listed += [option, f"{label}={text}"]
        return listed

    def python(self, episodes: str) -> str:
        """Lines that run it on a `workspace`."""
        edits = ", ".join(
            f"{name}={dict(each)!r}" for name in ("senses", "wordings") if (each := getattr(self, name))
        )
        lam = "" if self.lam is None else f", lam={self.lam!r}"
        changed = self.settings.changed() if self.settings else {}
        settings = "".join(f", {name}={value!r}" for name, value in changed.items())
        renamed = f".with_classes({edits})" if edits else ""
        return (
            f"view = workspace{renamed}.using({list(self.backbones)!r}, {self.space!r})\n"
            f"fslviz.evaluate(view, view.method({self.method!r}{lam}), {episodes}{settings})"
        )
