"""What the commands that run episodes share: from their options to a workspace, methods and episodes."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from typer import Context

from fslviz.analysis.evaluation import episodes_for
from fslviz.cli.telling import tell_understood
from fslviz.data.episodes.sets import Episodes
from fslviz.data.episodes.settings import EpisodeOptions, EpisodeSettings
from fslviz.errors import FslvizError
from fslviz.methods import method_names_in
from fslviz.workspace import AnyMethod, BoundMethod, Workspace, open_workspace

OPENING = ("classes", "layout", "columns", "synthetic", "glove", "target", "setting", "seen_classes", "space")


@dataclass(frozen=True)
class Plan:
    workspace: Workspace
    methods: dict[str, BoundMethod]
    episodes: Episodes


def plan_of(
    context: Context, default_methods: str | None = None, default_episodes: int | None = None
) -> Plan:
    """Every refusal comes before anything is told or embedded."""
    given: dict[str, Any] = context.params
    settings = typed_settings(context)
    EpisodeSettings.of(settings)
    names = None if given["method"] is None else method_names_in(given["method"])
    if given["episodes_from"] and (idle := [*settings] + ["episodes"] * (given["episodes"] is not None)):
        raise FslvizError(f"--episodes-from lists the episodes. Leave out --{idle[0].replace('_', '-')}.")
    workspace = workspace_for(context)
    answers = [workspace.load_answers(table) for table in given.get("answers") or ()]
    usual = workspace.default_methods if default_methods is None else [default_methods] * (not answers)
    chosen: list[AnyMethod] = [*names, *answers] if names else [*answers, *usual]
    methods = workspace.methods(chosen, lam=given["lam"])
    count = default_episodes if given["episodes"] is None else given["episodes"]
    episodes = episodes_for(workspace, methods.values(), given["episodes_from"] or count, settings)
    tell_understood(workspace.dataset)
    return Plan(workspace, methods, episodes)


def typed_settings(context: Context) -> dict[str, Any]:
    sources = {name: context.get_parameter_source(name) for name in EpisodeOptions.__annotations__}
    return {
        name: context.params[name]
        for name, source in sources.items()
        if source and source.name == "COMMANDLINE"
    }


def workspace_for(context: Context) -> Workspace:
    given: dict[str, Any] = context.params
    workspace = open_workspace(
        given["data"],
        given["backbone"],
        model=given["model"] or None,
        **{name: given[name] for name in OPENING},
    )
    providers = workspace.providers
    providers.origin = replace(
        providers.origin, plugins=given["plugin"] or (), episodes_from=given.get("episodes_from")
    )
    workspace = workspace.with_classes(
        *(_by_label(given[name], name, workspace.dataset.labels) for name in ("sense", "wording"))
    )
    return workspace.with_found_styles() if given["support_domain"] or given["query_domain"] else workspace


def _by_label(entries: list[str] | None, option: str, labels: list[str]) -> dict[str, str]:
    """A label may hold an equals sign too."""
    edits = {}
    for entry in entries or ():
        if "=" not in entry:
            raise FslvizError(
                f"--{option} takes a class's label, an equals sign and the {option}, and not {entry!r}."
            )
        label = max(
            (each for each in labels if entry.startswith(f"{each}=")),
            key=len,
            default=entry.partition("=")[0],
        )
        edits[label.strip() if label not in labels else label] = entry[len(label) + 1 :].strip()
    return edits


def settings_of(context: Context, plan: Plan) -> dict[str, Any]:
    """For JSON."""
    given, workspace, drawn = context.params, plan.workspace, plan.episodes.settings
    passed_on = ("lam", "classes", "layout", "columns", "synthetic", "glove", "seen_classes", "episodes_from")
    return {
        "data": given["data"],
        **(asdict(drawn) if drawn else {}),
        "episodes": len(plan.episodes),
        "backbone": list(workspace.backbones),
        "space": workspace.space,
        "features": {
            name: each.workspace.describe_features() for name, each in plan.methods.items() if each.can_rerun
        },
        **{name: given[name] for name in passed_on},
        **{name: list(given[name]) for name in ("sense", "wording") if given[name]},
        "target": workspace.dataset.target,
        "setting": workspace.dataset.setting,
        "model": [str(each.folder) for each in workspace.models] or None,
    }
