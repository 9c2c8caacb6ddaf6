"""Show a first episode while the data is still being embedded, by embedding only its pictures with one backbone."""

from dataclasses import replace

from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.limits import query_limit
from fslviz.data.preview import preview_of
from fslviz.features.embedding import embed_rows
from fslviz.knowledge.senses import with_senses
from fslviz.workspace.opening import workspace_of
from fslviz.workspace.workspace import Workspace

_WAYS, _QUERIES = 5, 7


def preview_workspace(
    data: str, backbones: str | None, layout: str | None, columns: str | None
) -> Workspace | None:
    """Return a workspace on a few of the pictures, or None if `preview_of` makes no preview of this data."""
    preview = preview_of(data, layout, columns)
    return None if preview is None else workspace_of(with_senses(preview, checked=True), backbones, "raw")


def provisional_episode(workspace: Workspace, index: int) -> tuple[Workspace, Episode]:
    """Return a small one-shot test episode, with a raw-space workspace that holds only the episode's pictures."""
    dataset, source = workspace.providers.dataset, workspace.in_use[0].source
    shape = {
        "way": min(_WAYS, len(dataset.drawn_classes("test"))),
        "queries": min(_QUERIES, query_limit(dataset, "test", None, None, 1).most),
    }
    rows = replace(workspace, dataset=dataset).episode(index, **shape).rows  # type: ignore[arg-type]
    features = embed_rows(source, source.inputs(dataset), rows.tolist()).numpy()
    sample = workspace_of(
        replace(dataset.only(rows), features={source.title: features}), [source.title], "raw"
    )
    return sample, sample.episode(**shape)  # type: ignore[arg-type]
