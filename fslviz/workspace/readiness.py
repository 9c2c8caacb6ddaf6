"""Find out what a view of the data would have to download, embed or fit before it could run."""

from fslviz.data.dataset import Dataset
from fslviz.features.downloads import work_before
from fslviz.features.pooled import Pooled
from fslviz.features.sources import Source
from fslviz.features.sources.timm_models import Backbone
from fslviz.features.styles.found import CONTENT, embedders_for_groups
from fslviz.workspace.workspace import Workspace

_QUICK_ADAPTER = 1_024  # the most dimensions on which an adapter is fitted within seconds


def needs_of(view: Workspace, knowledge: bool, beside: Workspace) -> list[str]:
    """List the slow work that `view` needs once `beside` has run, as phrases that follow the word "needs".

    The list is empty if the view would run within seconds.
    """
    dataset = view.providers.dataset
    needs = [work_before(each, dataset) for each in view.embedders if not _is_computed_by(each, beside)]
    if view.space in ("aligned", "by-domain") and view.space != beside.space:
        needs += _for_groups(dataset, view, beside)
    if any(needs):
        return list(dict.fromkeys(filter(None, needs)))
    wide = [each.title for each in view.in_use if each.given().shape[1] > _QUICK_ADAPTER]
    slow = [
        f"an adapter to be fitted on {title}" for title in wide if view.space == "adapted" != beside.space
    ]
    return slow + [
        f"knowledge to be prepared on {each.title}"
        for each in view.in_use
        if knowledge and not each.knowledge_at_hand(view.space)
    ]


def _is_computed_by(embedder: Source | Pooled, view: Workspace) -> bool:
    return any(embedder is each for each in (*view.embedders, *(provider.source for provider in view.in_use)))


def _for_groups(dataset: Dataset, view: Workspace, beside: Workspace) -> list[str | None]:
    embedders = embedders_for_groups(dataset, styles=view.space == "aligned")
    return [
        work_before(each, dataset)
        for each in embedders
        if not (isinstance(each, Backbone) and each.name == CONTENT and CONTENT in beside.backbones)
    ]
