"""The changes to a run that are worth trying, by kind."""

from collections.abc import Iterator
from dataclasses import replace

from fslviz.data.episodes.limits import query_limit, shot_limit
from fslviz.data.episodes.settings import Domains, EpisodeSettings, each_domain
from fslviz.features.poolings import AUTO
from fslviz.features.sources import DEFAULT_BACKBONES, DEMO_BACKBONES, LARGER_BACKBONES
from fslviz.workspace import Run, Workspace

METHODS_TRIED = ("protonet", "gpn", "gml", "gpn+gml", "bd-cspn", "transclip", "zero-shot")
LAMS_TRIED = (0.1, 0.2, 0.35, 0.5, 0.7, 0.85)
_MOST_SINGLE_BACKBONES, _MORE_SHOTS = 4, 5


def spaces(run: Run, workspace: Workspace) -> Iterator[Run]:
    for space in workspace.using(run.backbones).spaces:
        if space != "given":
            yield replace(run, space=space)


def poolings(run: Run, workspace: Workspace) -> Iterator[Run]:
    for name in (AUTO, *workspace.using(run.backbones).poolings):
        yield replace(run, pooling=name)


def larger(run: Run, workspace: Workspace) -> Iterator[Run]:
    """Yield the runs that replace DINOv2-S by one with a larger input, or by a larger DINOv2."""
    if "dinov2" in run.backbones and not (workspace.models or workspace.dataset.features):
        for other in LARGER_BACKBONES:
            yield replace(run, backbones=tuple(other if name == "dinov2" else name for name in run.backbones))


def backbones(run: Run, workspace: Workspace) -> Iterator[Run]:
    """Yield runs with each backbone alone, and with the usual sets. A model or features file has only its own."""
    dataset = workspace.dataset
    if workspace.models or dataset.features:
        every = workspace.providers.defaults
        sets = [every, *((name,) for name in every[:_MOST_SINGLE_BACKBONES])]
    else:
        singles = [(name,) for name in workspace.backbones[:_MOST_SINGLE_BACKBONES]]
        own = [name for name in workspace.backbones if name not in (*DEFAULT_BACKBONES, *DEMO_BACKBONES)]
        sets = [DEFAULT_BACKBONES, DEMO_BACKBONES, ("clip",), *singles, *([(*own, "clip")] if (own) else [])]
    for names in dict.fromkeys(sets):
        view = workspace.using(names)
        if run.space in view.spaces and {*str(run.pooling).split(",")} <= {AUTO, *view.poolings}:
            yield replace(run, backbones=names)


def methods(run: Run, workspace: Workspace) -> Iterator[Run]:
    for name in METHODS_TRIED:
        if name != run.method and (name != "zero-shot" or workspace.using(run.backbones).reads_text):
            yield run.with_method(name)


def lams(run: Run, workspace: Workspace) -> Iterator[Run]:
    if run.method == "gpn":
        yield run.with_method("gpn")  # with the default, `auto`
        yield from (run.with_method("gpn").with_options(lam=lam) for lam in LAMS_TRIED)


def more_shots(run: Run, workspace: Workspace) -> Iterator[Run]:
    if given := run.settings:
        most = shot_limit(workspace.dataset, given.split, given.support_domain, given.query_domain).most
        if (shot := min(max(_MORE_SHOTS, 2 * given.shot), most)) > given.shot:
            yield from _with_queries_that_fit(run, workspace, replace(given, shot=shot))


def support_of_queries(run: Run, workspace: Workspace) -> Iterator[Run]:
    if (given := run.settings) and given.query_domain and given.query_domain != given.support_domain:
        yield from _with_queries_that_fit(run, workspace, replace(given, support_domain=given.query_domain))


def support_of_several(run: Run, workspace: Workspace) -> Iterator[Run]:
    """Yield runs with support from all domains but the queries' (which may have no labels), and from all domains."""
    if not ((given := run.settings) and given.support_domain):
        return
    others = tuple(name for name in workspace.dataset.domains if name not in each_domain(given.query_domain))
    wider: list[Domains] = [others] if (given.query_domain is not None and len(others) > 1) else []
    for domains in (*wider, None):
        if domains != given.support_domain:
            yield from _with_queries_that_fit(run, workspace, replace(given, support_domain=domains))


def _with_queries_that_fit(run: Run, workspace: Workspace, settings: EpisodeSettings) -> Iterator[Run]:
    """Yield the run with these settings and as many queries as still fit, unless that is under half of them."""
    where = workspace.dataset, settings.split, settings.support_domain, settings.query_domain
    queries = min(settings.queries, query_limit(*where, settings.shot).most)
    if shot_limit(*where).most >= settings.shot and 2 * queries >= settings.queries:
        yield replace(run, settings=replace(settings, queries=queries))
