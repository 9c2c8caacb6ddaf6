"""The changes to a plan that are worth trying, by kind."""

from collections.abc import Iterator
from dataclasses import replace

from fslviz.analysis.remedies.plan import Plan
from fslviz.data.episodes.limits import query_limit, shot_limit
from fslviz.data.episodes.settings import Domains, EpisodeSettings, each_domain
from fslviz.features.sources import DEFAULT_BACKBONES, DEMO_BACKBONES
from fslviz.methods.gpn import AUTO
from fslviz.workspace import Workspace

METHODS_TRIED = ("protonet", "gpn", "gml", "gpn+gml", "bd-cspn", "transclip", "zero-shot")
LAMS_TRIED = (AUTO, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85)
_MOST_SINGLE_BACKBONES, _MORE_SHOTS = 4, 5


def spaces(plan: Plan, workspace: Workspace) -> Iterator[Plan]:
    for space in workspace.using(plan.backbones).spaces:
        if space != "given":
            yield replace(plan, space=space)


def backbones(plan: Plan, workspace: Workspace) -> Iterator[Plan]:
    """Each alone, and the usual sets. A model or a features file has no others."""
    dataset = workspace.dataset
    if workspace.models or dataset.features:
        every = workspace.providers.defaults
        sets = [every, *((name,) for name in every[:_MOST_SINGLE_BACKBONES])]
    else:
        singles = [(name,) for name in workspace.backbones[:_MOST_SINGLE_BACKBONES]]
        own = [name for name in workspace.backbones if name not in (*DEFAULT_BACKBONES, *DEMO_BACKBONES)]
        sets = [DEFAULT_BACKBONES, DEMO_BACKBONES, ("clip",), *singles, *[(*own, "clip")] * bool(own)]
    for names in dict.fromkeys(sets):
        if plan.space in workspace.using(names).spaces:
            yield replace(plan, backbones=names)


def methods(plan: Plan, workspace: Workspace) -> Iterator[Plan]:
    for name in METHODS_TRIED:
        if name != plan.method and (name != "zero-shot" or workspace.using(plan.backbones).reads_text):
            yield replace(plan, method=name, lam=None)


def lams(plan: Plan, workspace: Workspace) -> Iterator[Plan]:
    for lam in LAMS_TRIED if plan.method == "gpn" else ():
        if lam != (AUTO if plan.lam is None else plan.lam):
            yield replace(plan, lam=lam)


def more_shots(plan: Plan, workspace: Workspace) -> Iterator[Plan]:
    if given := plan.settings:
        most = shot_limit(workspace.dataset, given.split, given.support_domain, given.query_domain).most
        if (shot := min(max(_MORE_SHOTS, 2 * given.shot), most)) > given.shot:
            yield from _fitted(plan, workspace, replace(given, shot=shot))


def support_of_queries(plan: Plan, workspace: Workspace) -> Iterator[Plan]:
    if (given := plan.settings) and given.query_domain and given.query_domain != given.support_domain:
        yield from _fitted(plan, workspace, replace(given, support_domain=given.query_domain))


def support_of_several(plan: Plan, workspace: Workspace) -> Iterator[Plan]:
    """All domains but the queries', which may have no labels; and all."""
    if not ((given := plan.settings) and given.support_domain):
        return
    others = tuple(name for name in workspace.dataset.domains if name not in each_domain(given.query_domain))
    wider: list[Domains] = [others] * (given.query_domain is not None and len(others) > 1)
    for domains in (*wider, None):
        if domains != given.support_domain:
            yield from _fitted(plan, workspace, replace(given, support_domain=domains))


def _fitted(plan: Plan, workspace: Workspace, settings: EpisodeSettings) -> Iterator[Plan]:
    """The support may use up some queries, but not half of them: few queries are another problem."""
    where = workspace.dataset, settings.split, settings.support_domain, settings.query_domain
    queries = min(settings.queries, query_limit(*where, settings.shot).most)
    if shot_limit(*where).most >= settings.shot and 2 * queries >= settings.queries:
        yield replace(plan, settings=replace(settings, queries=queries))
