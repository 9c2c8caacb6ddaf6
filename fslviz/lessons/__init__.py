"""Short lessons on the demo set. Each is one figure that plays in the app, a notebook or an offline page."""

from functools import cache
from importlib import import_module

from fslviz.data.demo import load_demo
from fslviz.errors import require_range
from fslviz.figures.widget import Widget
from fslviz.knowledge.senses import with_senses
from fslviz.workspace import Workspace, workspace_of

LESSONS = {  # by module
    "prototypes": "An episode, and nearest prototypes",
    "shift_within": "Shift inside an episode",
    "shift_between": "Shift between training and testing",
    "knowledge": "Mixing knowledge with the support",
    "easiest_first": "Easiest first",
    "misleading_queries": "When unlabelled queries mislead",
    "maps": "Reading t-SNE and UMAP",
    "more_shots": "More shots under a shift",
    "finding_styles": "Finding domains without being told",
    "names": "Names as knowledge",
    "backgrounds": "Right for the wrong reason",
}
WITH_UMAP = list(LESSONS).index("maps") + 1


def lesson(number: int, umap: bool = True) -> Widget:
    """Build a lesson of `/learn`, on the demo.

    Args:
        number: From 1 to 11.
        umap: Include UMAP in lesson 7. It compiles for about a minute on its first use.

    Returns:
        A `Widget`.
    """
    require_range("The lesson", number, 1, len(LESSONS))
    return _built(int(number), umap and number == WITH_UMAP)


@cache
def _built(number: int, umap: bool) -> Widget:
    build = import_module(f"fslviz.lessons.{list(LESSONS)[number - 1]}").build
    return (build(shipped_demo(), umap=True) if umap else build(shipped_demo())).widget(
        number, list(LESSONS.values())[number - 1]
    )


@cache
def shipped_demo() -> Workspace:
    """As shipped, whatever senses the user has changed."""
    return workspace_of(with_senses(load_demo(), checked=True))
