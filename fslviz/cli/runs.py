"""What the commands that run episodes share: their options become a `Run`, which is then opened."""

from dataclasses import asdict, replace
from typing import Any

from typer import Context

from fslviz.analysis.evaluating import episodes_for
from fslviz.cli.telling import tell_understood
from fslviz.data.episodes.sets import Episodes
from fslviz.data.episodes.settings import EpisodeOptions, EpisodeSettings
from fslviz.errors import FslvizError
from fslviz.methods import method_names_in
from fslviz.workspace import AnyMethod, BoundMethod, Run, Workspace, open_workspace
from fslviz.workspace.run import OPENING, Edits


def run_of(context: Context, settings: dict[str, Any]) -> Run:
    """Its `method` may name several, and what the options leave open gets its default when the data is opened."""
    given: dict[str, Any] = context.params
    opening = {name: given[name] for name in OPENING} | {"model": tuple(given["model"] or ())}
    return replace(
        Run.of_data(given["data"], **opening),
        plugins=tuple(given["plugin"] or ()),
        senses=_edits(given["sense"], "sense"),
        wordings=_edits(given["wording"], "wording"),
        backbones=() if given["backbone"] is None else (given["backbone"],),
        space=given["space"],
        pooling=given["pooling"],
        found_styles=bool(given["support_domain"] or given["query_domain"]),
        method="" if given["method"] is None else ",".join(method_names_in(given["method"])),
        options=() if given.get("lam") is None else (("lam", given["lam"]),),
        settings=EpisodeSettings.of(settings) if settings else None,
        episodes=given["episodes"],
        episodes_from=given.get("episodes_from"),
    )


def typed_settings(context: Context) -> dict[str, Any]:
    """The episode settings that the user gave, without the defaults."""
    sources = {name: context.get_parameter_source(name) for name in EpisodeOptions.__annotations__}
    return {
        name: context.params[name]
        for name, source in sources.items()
        if source and source.name == "COMMANDLINE"
    }


def workspace_for(run: Run) -> Workspace:
    assert run.data is not None
    workspace = open_workspace(
        run.data, next(iter(run.backbones), None), run.space, pooling=run.pooling, **run.opening()
    )
    labels = workspace.dataset.labels
    workspace = workspace.with_classes(_by_label(run.senses, labels), _by_label(run.wordings, labels))
    return workspace.with_found_styles() if run.found_styles else workspace


def opened(
    context: Context, default_methods: str | None = None, default_episodes: int | None = None
) -> tuple[Workspace, dict[str, BoundMethod], Episodes]:
    """Every refusal comes before anything is told or embedded."""
    run = run_of(context, settings := typed_settings(context))
    if run.episodes_from and settings:
        idle = next(iter(settings)).replace("_", "-")
        raise FslvizError(f"--episodes-from lists the episodes. Leave out --{idle}.")
    workspace = workspace_for(run)
    answers = [workspace.load_answers(table) for table in context.params.get("answers") or ()]
    usual = workspace.default_methods if default_methods is None else [] if answers else [default_methods]
    chosen: list[AnyMethod] = [run.method, *answers] if run.method else [*answers, *usual]
    methods = workspace.methods(chosen, **dict(run.options))
    count = default_episodes if run.episodes is None else run.episodes
    episodes = episodes_for(workspace, methods.values(), run.episodes_from or count, settings)
    tell_understood(workspace.dataset)
    return workspace, methods, episodes if run.episodes is None else episodes.first(run.episodes)


def _edits(entries: list[str] | None, option: str) -> Edits:
    for entry in (entry for entry in entries or () if "=" not in entry):
        raise FslvizError(
            f"--{option} takes a class's label, an equals sign and the {option}, and not {entry!r}."
        )
    return tuple(entry.partition("=")[::2] for entry in entries or ())


def _by_label(edits: Edits, labels: list[str]) -> dict[str, str]:
    """A label may hold an equals sign too, so the place to split an edit is known only with the data's labels."""
    by_label = {}
    for first, rest in edits:
        entry = f"{first}={rest}"
        label = max((each for each in labels if entry.startswith(f"{each}=")), key=len, default=first)
        by_label[label if label in labels else label.strip()] = entry[len(label) + 1 :].strip()
    return by_label


def settings_of(
    context: Context, workspace: Workspace, methods: dict[str, BoundMethod], episodes: Episodes
) -> dict[str, Any]:
    """For JSON."""
    given = context.params
    passed_on = ("lam", "classes", "layout", "columns", "synthetic", "glove", "seen_classes", "episodes_from")
    return {
        "data": given["data"],
        **(asdict(episodes.settings) if episodes.settings else {}),
        "episodes": len(episodes),
        "backbone": list(workspace.backbones),
        "space": workspace.space,
        "pooling": workspace.pooling,
        "features": {
            name: each.workspace.describe_features() for name, each in methods.items() if each.can_rerun
        },
        **{name: given[name] for name in passed_on},
        **{name: list(given[name]) for name in ("sense", "wording") if given[name]},
        "target": workspace.dataset.target,
        "setting": workspace.dataset.setting,
        "model": [str(each.folder) for each in workspace.models] or None,
    }
