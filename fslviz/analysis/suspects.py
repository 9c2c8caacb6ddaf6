"""Find pictures that are probably mislabelled, or of none of the classes."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.analysis.shift import sample_rows
from fslviz.errors import FslvizError
from fslviz.features.sources import DEFAULT_BACKBONES
from fslviz.progress import progress
from fslviz.workspace import Workspace, require_workspace
from fslviz.workspace.readiness import needs_of

MISLABELLED, OFF_TOPIC = "mislabelled", "off topic"
_NEIGHBOURS = 5
# Limits on the number of reference images that the others are compared with.
_REFERENCES, _FEWEST_OF_A_CLASS, _MOST_OF_A_CLASS = 10_000, 10, 200
_RIVALS = 24  # classes that an image is compared with in full: those with the nearest centres
_IMAGES_AT_ONCE = 8_192
_RIVAL_WEIGHT = 0.75  # A picture that is unlike its class is suspect even if it is like no other.
# These thresholds are shares of the median likeness within a class.
_CLEAR_LEAD, _AT_HOME, _STRANGER = 0.25, 0.6, 0.35


def suspect_labels(workspace: Workspace) -> pd.DataFrame:
    """List pictures whose nearest neighbours speak against their label, the most suspect first.

    It adds the default backbones and the aligned space, where those are at hand. It never uses an adapter, which has
    learnt the wrong labels too.

    Args:
        workspace: From `open`. All its classes are examined, whatever their split.

    Returns:
        `row, file, label, suspicion, suggested, score`. The suspicion is `mislabelled`, with the class that the picture
        seems to be of, or `off topic`. `suspect_strip` draws it.

    Example:
        >>> fslviz.suspect_labels(fslviz.open("demo"))["suspicion"].iloc[0]
        'mislabelled'
    """
    require_workspace(workspace)
    dataset = workspace.dataset
    if not dataset.labelled:
        raise FslvizError("Only labelled pictures can be mislabelled.")
    view = workspace.using(space="raw")
    if not (workspace.models or dataset.features):
        at_hand = [name for name in DEFAULT_BACKBONES if not needs_of(view.using(name), False, workspace)]
        view = view.using([*view.backbones, *at_hand])
    if "aligned" in view.spaces and not needs_of(view.using(space="aligned"), False, workspace):
        view = view.using(space="aligned")
    class_of, (own, rival, suggested) = dataset.class_of, _likeness(view)
    usual = pd.Series(own).groupby(class_of).median().clip(lower=1e-3).to_numpy()
    at_home = rival >= _AT_HOME * usual[suggested]
    listed = np.where(at_home, rival - own > _CLEAR_LEAD * usual[class_of], own < _STRANGER * usual[class_of])
    table = pd.DataFrame(
        {
            "row": np.arange(len(dataset)),
            "file": dataset.images["name"].to_numpy(),
            "label": dataset.images["label"].to_numpy(),
            "suspicion": np.where(at_home, MISLABELLED, OFF_TOPIC),
            "suggested": np.where(at_home, np.array(dataset.labels, dtype=object)[suggested], ""),
            "score": (_RIVAL_WEIGHT * rival - own).astype(float).round(3),
        }
    )
    return table[listed].sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _likeness(view: Workspace) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each image's likeness to its own class, its likeness to the nearest other class, and that class.

    An image's own group is no evidence. If its class has no other, its likeness to the class is NaN.
    """
    dataset = view.dataset
    most = min(_MOST_OF_A_CLASS, max(_FEWEST_OF_A_CLASS, _REFERENCES // len(dataset.labels)))
    pools = [sample_rows(dataset.pool(each), most) for each in range(len(dataset.labels))]
    references = [(view.unit_vectors(pool), dataset.group_of[pool]) for pool in pools]
    centres = normalize(torch.stack([vectors.sum(0) for vectors, _ in references]))
    parts = list[tuple[Tensor, ...]]()
    with progress("Looking for wrong labels", len(dataset), "image") as advance:
        for rows in np.array_split(np.arange(len(dataset)), len(dataset) // _IMAGES_AT_ONCE + 1):
            vectors, groups = view.unit_vectors(rows), dataset.group_of[rows]
            labels = torch.from_numpy(dataset.class_of[rows, None])
            to_centres = (vectors @ centres.T).scatter_(1, labels, torch.inf)
            compared = to_centres.topk(min(1 + _RIVALS, len(pools)), sorted=False).indices
            wanted = torch.zeros_like(to_centres, dtype=torch.bool).scatter_(1, compared, True).T.contiguous()
            likeness = torch.full_like(to_centres, -2)
            for each, (theirs, their_groups) in enumerate(references):
                places = wanted[each].nonzero()[:, 0]
                cosines = vectors.index_select(0, places) @ theirs.T
                cosines[torch.from_numpy(groups[places.numpy(), None] == their_groups)] = -2
                nearest = cosines.topk(min(_NEIGHBOURS, len(theirs)), sorted=False).values
                likeness[places, each] = nearest.where(nearest > -2, torch.nan).nanmean(-1)
            parts.append(
                (likeness.gather(1, labels)[:, 0], *likeness.scatter(1, labels, -2).nan_to_num(-2).max(1))
            )
            advance(len(rows))
    own, rival, suggested = (torch.cat(each).numpy() for each in zip(*parts, strict=True))
    return own, rival, suggested
