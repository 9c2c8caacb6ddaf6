"""Resolve a method that a user gives (a name, function, module or predictions) to the method and its features."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MappingView
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar, cast

from torch import nn

from fslviz.data.answers import Answers
from fslviz.data.names import names_joined_by
from fslviz.errors import FslvizError, kind_of
from fslviz.features.spaces import all_spaces
from fslviz.methods import METHODS, TRAINED, find_method, method_names_in, options_of, preset_of, with_options
from fslviz.methods.own import EasyFSL, OwnMethod, require_scorer
from fslviz.methods.task import Method, Task
from fslviz.training.saved.model import Model, under
from fslviz.workspace.view import FeatureView

View = TypeVar("View", bound=FeatureView)


@dataclass(frozen=True, repr=False)
class Binding(Generic[View]):
    name: str
    method: Method | Answers
    workspace: View


AnyMethod = str | Binding[Any] | Method | Callable[[Task], Any] | nn.Module | Answers
AnyMethods = AnyMethod | Iterable[AnyMethod] | Mapping[str, AnyMethod]


def bind(workspace: View, given: AnyMethod, options: Mapping[str, Any]) -> Binding[View]:
    if isinstance(given, str):
        names = method_names_in(given, dict(workspace.own_methods_by_name))
        if len(names) > 1 or names == ["all"]:
            raise FslvizError(f"This takes one method, not {given!r}.")
        bound = _bind_name(workspace, names[0])
    else:
        bound = given if isinstance(given, Binding) else _bind_object(workspace, given)
    if not workspace.dataset.has_same_images(bound.workspace.dataset):
        raise FslvizError(f"{bound.name} is bound to other data than {workspace.dataset.name}.")
    return Binding(bound.name, with_options(bound.method, bound.name, options), bound.workspace)


def bind_all(workspace: View, given: AnyMethods, options: Mapping[str, Any]) -> dict[str, Binding[View]]:
    """Bind several methods, and return them by name. Each method receives only those `options` that it accepts."""
    if isinstance(given, Mapping):
        entries = [(str(name), each) for name, each in given.items()]
    else:
        several: Any = given if isinstance(given, list | tuple | set | Iterator | MappingView) else [given]
        entries = [("", each) for one in several for each in _spelled_out(workspace, one)]
    if not entries:
        raise FslvizError(f"Name at least one method: {', '.join(METHODS)}.")
    methods: dict[str, Binding[View]] = {}
    for name, each in entries:
        bound = bind(workspace, each, {})
        own = {
            key: value
            for key, value in options.items()
            if value is not None and key in options_of(bound.method)
        }
        bound = bind(workspace, bound, own)
        stem = name = name or bound.name
        for count in range(2, len(entries) + 2):
            name = f"{stem} {count}" if methods.get(name, bound) != bound else name
        methods[name] = replace(bound, name=name)
    return methods


def method_names_of(workspace: FeatureView) -> list[str]:
    return list(
        dict.fromkeys([*METHODS, *methods_of_models(workspace.models), *dict(workspace.own_methods_by_name)])
    )


def methods_of_models(models: Iterable[Model]) -> list[str]:
    """Return the names of the methods that loaded models add.

    A name that would repeat a built-in method is left out.
    """
    counts, names = Counter(model.card.recipe.method for model in models), []
    for model in models:
        method = model.card.recipe.method
        if method in TRAINED and counts[method] == 1:
            names.append(method)
        elif counts.total() > 1:
            names.append(f"{method}@{model.name}")
    return names


def _spelled_out(workspace: View, given: Any) -> list[Any]:
    if not isinstance(given, str):
        return [given]
    names = []
    for name in method_names_in(given, dict(workspace.own_methods_by_name)):
        base, at, features = name.partition("@")
        every = list(METHODS) if at else method_names_of(workspace)
        names += [each + at + features for each in every] if base == "all" else [name]
    return names


def _bind_name(workspace: View, name: str) -> Binding[View]:
    own_methods_by_name, (base, at, features) = (
        dict[str, Any](workspace.own_methods_by_name),
        name.partition("@"),
    )
    if name in own_methods_by_name:
        return (
            own_methods_by_name[name]
            if isinstance(own_methods_by_name[name], Binding)
            else Binding(name, own_methods_by_name[name], workspace)
        )
    backbones, space = _features_named(workspace, features) if at else (None, None)
    if base in TRAINED:
        return _bind_trained(workspace, name, backbones, space)
    method = (
        getattr(own_methods_by_name[base], "method", own_methods_by_name[base])
        if base in own_methods_by_name
        else find_method(base)
    )
    view = workspace.using(backbones, space) if at else workspace
    if backbones and not space and workspace.providers.parts_of.keys() >= {*backbones}:
        # A saved model defaults to the space that it was trained for.
        view = view.using(space=view.spaces[0])
    return Binding(name, method, view)


def parse_features(text: str, known: Collection[str]) -> tuple[list[str], str | None]:
    """Parse `A+B:SPACE` into backbone names and a space. Either half may be left out.

    If the whole text is one of the `known` names, it is not split at its colon.
    """
    before, _, last = text.rpartition(":")
    space = last.strip().lower() if last.strip().lower() in all_spaces() and text not in known else None
    return names_joined_by("+", before if space else text, known), space


def _features_named(workspace: View, text: str) -> tuple[list[str] | None, str | None]:
    names, space = parse_features(text, workspace.providers.known)
    if not (names or space):
        raise FslvizError("After @, name features, a space or both, as in gml@resnet18+dinov2:raw.")
    try:
        workspace.using(names or None)
    except FslvizError as error:
        own = ", ".join([*workspace.providers.parts_of, *workspace.providers.modules])
        hint = (f" A space is one of {', '.join(all_spaces())}." if (":" in text) else "") + (
            f" Yours are {own}." if own else ""
        )
        raise FslvizError(f"{error}{hint or ' A model needs --model.'}") from error
    return names or None, space


def _bind_trained(
    workspace: View, name: str, backbones: list[str] | None, space: str | None
) -> Binding[View]:
    """Bind a method that belongs to a trained model. It runs in the model's default space unless `space` is given."""
    base = name.partition("@")[0]
    able = [m for m in workspace.models if m.card.recipe.method == base and backbones in (None, [m.name])]
    if not able:
        raise FslvizError(
            f"{base} needs a model of its own: run `fslviz train --recipe {base}`, then give --model."
        )
    if len(able) > 1:
        raise FslvizError(f"Several models have {base}. Name one, as in {base}@{able[0].name}.")
    method, view = TRAINED[base].method, workspace.using([able[0].name])
    if base == "relationnet":
        method = replace(method, weights=under("relation", able[0].tensors[0]))
    return Binding(name, method, view.using(space=space or view.spaces[0]))


def _bind_easyfsl(workspace: View, classifier: Any) -> Binding[View]:
    """Bind an easyfsl classifier. If its backbone is one of the workspace's, the workspace's features are reused."""
    providers, name = workspace.providers, type(classifier).__name__
    own = [each for each, module in providers.modules.items() if module is classifier.backbone]
    fresh = [each for each in own if cast(Any, providers[each]).source.is_copy_of(classifier.backbone)]
    if own and not fresh:
        raise FslvizError(
            f"The backbone of {name} has changed since it was opened as {own[-1]}. Give it to fslviz.open again."
        )
    return Binding(name, OwnMethod(name, EasyFSL(classifier, bool(own))), workspace.using(fresh[-1:] or None))


def _bind_object(workspace: View, given: Any) -> Binding[View]:
    if isinstance(given, Answers):
        if not workspace.dataset.has_same_images(given.dataset):
            raise FslvizError(f"{given.name} was loaded for other data than {workspace.dataset.name}.")
        return Binding(given.name, given, workspace)
    if EasyFSL.recognises(given):
        return _bind_easyfsl(workspace, given)
    for name, entry in METHODS.items():
        if given is entry.method or given is getattr(entry.method, "scorer", ...):
            return Binding(name, entry.method, workspace)
    if isinstance(given, OwnMethod):
        return Binding(given.name, given, workspace)
    if type(given).__module__.startswith("fslviz.methods") and callable(given):
        preset = preset_of(given)
        return Binding(preset[0] if preset else type(given).__name__.lower(), given, workspace)
    require_scorer(given)
    name = getattr(getattr(given, "func", given), "__name__", kind_of(given)).strip("<>")
    asks = bool(getattr(given, "needs_knowledge", False)), str(getattr(given, "device", "cpu"))
    return Binding(name, OwnMethod(name, given, *asks), workspace)
