"""Look up and cache a data set's feature providers by name."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from torch import nn

from fslviz.data.dataset import Dataset
from fslviz.data.names import names_joined_by
from fslviz.errors import FslvizError, kind_of
from fslviz.features.memo import Memo
from fslviz.features.provider import Provider
from fslviz.features.sources import default_sources, find_source
from fslviz.features.sources.modules import OwnModule, Transform
from fslviz.features.styles.found import with_found_styles
from fslviz.knowledge.senses import with_added, with_edits
from fslviz.knowledge.vectors import NodeVectors
from fslviz.training.quick.fit import QuickFit
from fslviz.training.saved.model import Model
from fslviz.training.saved.part import SavedPart
from fslviz.workspace.run import Run
from fslviz.workspace.seen_classes import SeenClasses

Backbone = str | Path | nn.Module | tuple[nn.Module, Transform]
Backbones = Backbone | Iterable[Backbone] | Mapping[str, Backbone]


class Providers:
    """A data set's feature providers. All workspaces from one `open` share them, so that nothing is computed twice."""

    def __init__(
        self,
        dataset: Dataset,
        vectors: NodeVectors,
        models: Sequence[Model] = (),
        seen_classes: str = "refuse",
    ) -> None:
        self.seen = SeenClasses(dataset, models, seen_classes)
        self.dataset, self.vectors, self.models = self.seen.dataset, vectors, tuple(models)
        self.parts_of = {model.name: _part_names(model) for model in models}
        self._parts = {
            name: SavedPart(self.dataset, model, place, vectors)
            for model in models
            for place, name in enumerate(self.parts_of[model.name])
        }
        self._providers: dict[str, Provider] = dict(self._parts)
        self.modules: dict[str, nn.Module] = {}  # the user's own modules, as they were passed in
        self.handed_in: set[str] = set()  # names that mean something only in this process
        self.borrowed = (
            False  # The features come from other providers, and nothing may be embedded into the cache.
        )
        self.opened = Run()  # describes the arguments that opened the data
        self.twins = Memo()  # caches the near duplicates found with each set of backbones
        self.embedded: set[object] = set()  # the views whose pictures have already been embedded
        self._renamed: LRUCache[object, Providers] = LRUCache(8)
        self._lock = threading.RLock()

    def __getitem__(self, name: str) -> Provider:
        """Return the provider called `name`. A new name is looked up as a frozen backbone or an array of features."""
        with self._lock:
            if name not in self._providers:
                self._providers[name] = QuickFit(self.dataset, find_source(self.dataset, name), self.vectors)
            return self._providers[name]

    @property
    def known(self) -> set[str]:
        """The names that already stand for a provider, a model or an array of features."""
        return {*self._providers, *self.parts_of, *self.dataset.features}

    def with_classes(
        self, senses: Mapping[str, str], wordings: Mapping[str, str], added: Sequence[str] = ()
    ) -> "Providers":
        """Return providers with new senses or wordings for some classes, plus `added` classes without images."""
        key = tuple(senses.items()), tuple(wordings.items()), tuple(added)
        with self._lock:
            if key not in self._renamed:
                other = self.on(with_edits(with_added(self.dataset, added), senses, wordings))
                other.opened = self.opened.with_classes(senses, wordings)
                self._renamed[key] = other
            return self._renamed[key]

    def on(self, dataset: Dataset) -> "Providers":
        """Return a copy for a data set with the same images. Features are reused, but class knowledge is recomputed."""
        with self._lock:
            other = copy(self)
            vars(other).pop("styled_dataset", None)
            other.dataset, other._renamed = dataset, LRUCache(8)
            other._providers = {name: each.with_classes(dataset) for name, each in self._providers.items()}
            return other

    def through(self, dataset: Dataset, wrap: Callable[[Provider], Provider]) -> "Providers":
        """Return a copy for a data set with other images, in which each provider is replaced by `wrap(provider)`."""
        with self._lock:
            other = copy(self)
            other.dataset = other.styled_dataset = dataset
            other.twins, other.borrowed = Memo(), True
            other._providers = {name: wrap(each) for name, each in self._providers.items()}
            return other

    @cached_property
    def styled_dataset(self) -> Dataset:
        return with_found_styles(self.dataset)

    @property
    def defaults(self) -> tuple[str, ...]:
        return tuple(self._parts or default_sources(self.dataset))

    def names_for(self, backbones: Backbones, transform: Transform | None = None) -> tuple[str, ...]:
        """Resolve a `backbones=` argument to names. Modules are registered, and a model stands for its parts."""
        if isinstance(backbones, str):
            backbones = names_joined_by(",", backbones, self.known)
        elif not isinstance(backbones, Iterable) or _is_module(backbones):
            backbones = [backbones]  # type: ignore[list-item]
        entries = (
            backbones.items() if isinstance(backbones, Mapping) else ((None, each) for each in backbones)
        )
        names, modules = [], 0
        for name, given in entries:
            if _is_module(given):
                module, own = given if isinstance(given, tuple) else (given, transform)
                names.append(self._take_in(name, module, own))
                modules += 1
            elif isinstance(given, str | Path):
                names += [self._alias(name, str(given))] if name else self._named(str(given).strip())
            else:
                raise FslvizError(
                    "backbones takes names, a torch.nn.Module, a pair of module and transform, or a list or dict "
                    f"of those, and not {kind_of(given)}. Features go into the data: open({{'features': ...}})."
                )
        if transform and not modules:
            raise FslvizError("A transform is for your own nn.Module. Named backbones bring their own.")
        return tuple(dict.fromkeys(filter(None, names)))

    def parts_with(self, backbones: Sequence[str]) -> tuple[str, ...]:
        """Resolve backbone names to parts of the loaded models. A backbone's name selects the parts trained on it."""
        own = {name: part.part.backbone for name, part in self._parts.items()}
        for name in set(backbones) - {*own, *own.values(), *self.modules}:
            trained = ", ".join(dict.fromkeys(own.values()))
            raise FslvizError(f"The model was trained on {trained}, not on {name}. Leave out --backbone.")
        parts = [name for name, backbone in own.items() if {name, backbone} & {*backbones}]
        return (*parts, *(name for name in backbones if name in self.modules))

    def _named(self, name: str) -> tuple[str, ...]:
        return self.parts_of.get(name, (name,))

    def _take_in(self, name: str | None, module: nn.Module, transform: Transform | None) -> str:
        with self._lock:
            if name is None:
                stem = type(module).__name__
                name = next(
                    n for n in (stem, *(f"{stem}-{k}" for k in range(2, 10**4))) if n not in self.known
                )
            self._add(
                name,
                QuickFit(self.dataset, OwnModule.of(name, module, transform, self.dataset), self.vectors),
            )
            self.modules[name] = module
            return name

    def _alias(self, name: str, of: str) -> str:
        if name != of:
            self._add(name, self[of])
        return name

    def _add(self, name: str, provider: Provider) -> None:
        if name in self.known:
            raise FslvizError(f"This data has features called {name!r} already. Choose another name.")
        self._providers[name] = provider
        self.handed_in.add(name)


def _is_module(given: Any) -> bool:
    """Return whether `given` is a module, or a pair of a module and its transform (which may be a module too)."""
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], nn.Module):
        second = given[1]
        transforms = isinstance(second, nn.Module) and type(second).__module__.startswith(
            "torchvision.transforms"
        )
        return second is None or transforms or (callable(second) and not isinstance(second, nn.Module))
    return isinstance(given, nn.Module)


def _part_names(model: Model) -> tuple[str, ...]:
    backbones = [Path(part.backbone).name for part in model.card.parts]
    if len(backbones) == 1:
        return (model.name,)
    distinct = len(set(backbones)) == len(backbones)
    return tuple(f"{model.name}:{name if distinct else place + 1}" for place, name in enumerate(backbones))
