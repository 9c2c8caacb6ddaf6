"""Make a first classification of new pictures from examples or class names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from fslviz.analysis.classification.evidence import Evidence
from fslviz.analysis.classification.state import Classification
from fslviz.data.episodes.episode import Episode
from fslviz.data.names import some
from fslviz.data.opening import existing, is_path
from fslviz.data.tables.columns import parse_columns
from fslviz.data.to_classify import Examples, load_to_classify
from fslviz.data.unlabelled import Originals, ToClassify
from fslviz.errors import FslvizError
from fslviz.features.downloads import download_notice
from fslviz.features.sources.modules import Transform
from fslviz.features.sources.timm_models import find_backbone
from fslviz.features.styles.found import CONTENT
from fslviz.knowledge.senses import with_senses
from fslviz.knowledge.wording import phrases_of
from fslviz.methods import entry_of, method_names_in
from fslviz.methods.mixture import Mixture
from fslviz.methods.task import require_few_for_pairs
from fslviz.progress import tell
from fslviz.storage import SEALED
from fslviz.workspace import AnyMethod, Backbones, BoundMethod, Models, Workspace, sense_edits, workspace_of

DEFAULT_METHOD = "mixture"


def classify(
    support: Examples | None,
    queries: Examples,
    method: AnyMethod = DEFAULT_METHOD,
    backbones: Backbones | None = None,
    layout: str | None = None,
    model: Models | None = None,
    columns: str | Mapping[str, str] | None = None,
    *,
    labels: Sequence[Any] | np.ndarray | Tensor | None = None,
    names: str | Sequence[str] = (),
    space: str | None = None,
    transform: Transform | None = None,
    pooling: str | Sequence[str] | None = None,
    **options: Any,
) -> Classification:
    """Label new pictures, or their features, from a few examples of each class, from the classes' names, or both.

    Args:
        support: A folder or zip with a folder for each class. Or a dict from each class to its examples, or
            examples with their `labels`. Examples are paths, PIL images, or features (examples, dimensions).
            Or a list of class names, or None.
        queries: A folder, a zip or one picture; a list of paths or PIL images; or features (queries, dimensions).
        method: As for `Workspace.method`. The default uses the queries together; `protonet` labels each alone.
        backbones: As for `open`, and so are `layout`, `model`, `columns` and `transform`.
        labels: (examples,), if `support` is a list or an array.
        names: Classes that have no example. They need a backbone with a text encoder, as the default has.
        space: The default is `aligned` if the method uses the queries together and DINOv2-S is in use, else `raw`.
        pooling: As for `open`. The default is `auto` if the method uses the queries together, else `global`.
        **options: Of the method.

    Returns:
        A `Classification`, with `table()`, `questions()` and `answer()`.

    Example:
        >>> examples = {"near": [[1.0, 0.1], [0.9, 0.0]], "far": [[0.0, 1.0]]}
        >>> fslviz.classify(examples, torch.tensor([[0.1, 0.8], [1.0, 0.2]])).table()["label"].tolist()
        ['far', 'near']
    """
    if isinstance(method, str):
        method_names_in(method)  # a mistake here should not wait for the files
    given = load_to_classify(support, queries, labels, layout, parse_columns(columns), names)
    workspace = workspace_for(
        given, support, backbones=backbones, space=space, model=model, transform=transform
    )
    done = begin(
        workspace.using(pooling=pooling), given.episode, given.originals, method, space is None, **options
    )
    done.result  # noqa: B018 (The work is done now, and not at the first look.)
    tell(*done.misread_names)
    return done


def workspace_for(given: ToClassify, support: object = None, **features: Any) -> Workspace:
    """Make the workspace for a classification, with any senses that were edited for the folder `support`."""
    dataset = with_senses(given.dataset)
    if is_path(support):
        dataset = sense_edits(existing(support, "folder of examples")).apply(dataset)
    return workspace_of(dataset, **features)


def begin(
    workspace: Workspace,
    episode: Episode,
    originals: Originals | None,
    method: AnyMethod = DEFAULT_METHOD,
    best_space: bool = True,
    **options: Any,
) -> Classification:
    """Start a classification. The method and the classes are checked before any picture is embedded."""
    bound = workspace.method(method, **options)
    entry = entry_of(bound.name)
    if entry and entry.transductive and "@" not in bound.name:
        view = workspace.using(space="aligned") if best_space and _aligns_cheaply(workspace) else workspace
        bound = replace(bound, workspace=view.using(pooling=view.chosen_pooling or view.best_pooling))
    if entry and entry.compares_all_pairs:
        require_few_for_pairs(len(episode.rows))
    _require_known(bound, episode)
    bound.prepare()
    return Classification(Evidence(bound, replace(episode, dataset=bound.workspace.dataset), originals))


def _aligns_cheaply(workspace: Workspace) -> bool:
    """Return whether the aligned space can be used without loading another large backbone.

    Finding styles needs DINOv2-S and ResNet-18's first layers, which a classroom's server cannot download.
    """
    able = CONTENT in workspace.backbones and "aligned" in workspace.spaces and not workspace.models
    return able and not (SEALED.is_set() and download_notice([find_backbone("resnet18", 0)]))


def _require_known(bound: BoundMethod, episode: Episode) -> None:
    """Raise an error unless each class has an example, or a name that a text encoder and the method can use."""
    dataset, bare = bound.workspace.dataset, np.delete(episode.classes, episode.support_labels)
    if not len(bare):
        return
    if not bound.workspace.reads_text:
        names = some([dataset.labels[each] for each in bare])
        raise FslvizError(
            f"There is no example of {names}. Add one, or a backbone that reads names, such as clip."
        )
    phrases = phrases_of(dataset)
    if empty := [dataset.labels[each] for each in bare if not phrases[each]]:
        raise FslvizError(
            f"There is no example of {some(empty)}, and such a name says nothing. Add one, or use English words."
        )
    if not isinstance(bound.method, Mixture):
        bound.require_examples(episode)
