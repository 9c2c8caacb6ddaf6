"""Build the `Run` that describes a method on a workspace."""

from dataclasses import replace
from typing import Any

from fslviz.data.episodes.sets import Episodes
from fslviz.features.sources.modules import REGISTERED
from fslviz.methods import METHODS, TRAINED, preset_of
from fslviz.methods.own import OwnMethod
from fslviz.workspace.binding import Binding
from fslviz.workspace.plugins import plugin_of
from fslviz.workspace.run import Run
from fslviz.workspace.view import FeatureView


def describe(bound: Binding[Any], episodes: Episodes | None) -> Run:
    """Return the `Run` that describes a bound method. It is the same however the method was named or passed in."""
    view: FeatureView = bound.workspace
    providers, base = view.providers, bound.name.partition("@")[0]
    run = replace(
        _with_method(providers.opened, bound),
        backbones=view.backbones,
        space=view.space,
        pooling=view.pooling,
    )
    registered: list[object] = [
        REGISTERED[name]
        for name in view.backbones
        if name in REGISTERED and name not in view.dataset.features
    ]
    if isinstance(bound.method, OwnMethod) and run.unnamed is None:
        registered.append(METHODS[run.method])
    plugins = list(map(plugin_of, registered))
    run = replace(
        run,
        data=run.data if providers.handed_in.isdisjoint(view.backbones) else None,
        alias=base if base in dict(view.own_methods_by_name) and base != run.method else None,
        plugins=tuple(dict.fromkeys(filter(None, plugins))),
        needs_python=None in plugins,
    )
    if episodes is None:
        return run
    drawn = episodes.settings
    return replace(
        run,
        settings=drawn,
        episodes=len(episodes),
        episodes_from=episodes.listed_in,
        found_styles=bool(
            drawn and episodes.dataset.find_styles and (drawn.support_domain or drawn.query_domain)
        ),
    )


def _with_method(run: Run, bound: Binding[Any]) -> Run:
    name, options = preset_of(bound.method, bound.name.partition("@")[0]) or (None, {})
    if name in TRAINED:
        parts_of = bound.workspace.providers.parts_of
        owners = (model for model, parts in parts_of.items() if parts == bound.workspace.backbones)
        name = next((f"{name}@{model}" for model in owners), None)
    if name is None:
        return replace(run, method=bound.name, unnamed=bound.method)
    return replace(run, method=name, options=tuple(options.items()))
