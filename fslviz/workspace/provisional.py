"""A real episode from data that is still being embedded: only its own pictures go through one backbone."""

from dataclasses import replace

from fslviz.data.episodes import Episode, query_limit
from fslviz.features.embedding import embed_rows
from fslviz.workspace.opening import workspace_of
from fslviz.workspace.view import Workspace

_WAYS, _QUERIES = 5, 7


def provisional_episode(workspace: Workspace, index: int) -> tuple[Workspace, Episode]:
    """A small one-shot episode of the test classes, and a workspace of its pictures alone, in the raw space."""
    dataset, source = workspace.providers.dataset, workspace.in_use[0].source
    shape = {
        "way": min(_WAYS, len(dataset.classes_in("test"))),
        "queries": min(_QUERIES, query_limit(dataset, "test", None, None, 1).most),
    }
    rows = replace(workspace, dataset=dataset).episode(index, **shape).rows  # type: ignore[arg-type]
    features = embed_rows(source, source.inputs(dataset), rows.tolist()).numpy()
    sample = workspace_of(
        replace(dataset.only(rows), features={source.title: features}), [source.title], "raw"
    )
    return sample, sample.episode(**shape)  # type: ignore[arg-type]
