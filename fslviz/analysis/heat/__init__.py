"""Heat maps: where in a picture the evidence for a class lies.

`evidence.py` writes a method's scores as linear functions of the query's vectors. `regions.py` then splits each
vector over the picture: exactly where it is a sum of patches, and otherwise by hiding one region at a time.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fslviz.analysis.heat.evidence import QueryEvidence, evidence_of
from fslviz.analysis.heat.geometry import canvas_of
from fslviz.analysis.heat.regions import by_occlusion, by_patches, is_sum_of_patches
from fslviz.analysis.heat.seeing import require_pictures, seen_by
from fslviz.data.episodes.episode import Episode
from fslviz.errors import FslvizError, require_count
from fslviz.workspace import BoundMethod
from fslviz.workspace.workspace import BoundTrace

# Hiding regions costs a dozen passes, which a vector with less than this share of the evidence is not worth.
_WORTH_HIDING = 0.03


@dataclass(frozen=True)
class Heat:
    """The maps of one query. Each array has a row for each row of `evidence`."""

    evidence: QueryEvidence
    exact: np.ndarray  # (rows, height, width): the terms of the vectors that are sums of patches
    occluded: (
        np.ndarray
    )  # the same shape: the other vectors' terms, shared out by hiding one region at a time
    unsplit: (
        np.ndarray
    )  # (rows,): those others' whole terms, also of those with too little weight to be mapped
    sources: dict[str, list[str]]  # for `exact` and `occluded`, the titles of the backbones behind it

    @property
    def maps(self) -> np.ndarray:
        return self.exact + self.occluded


def heat_of(method: BoundMethod, episode: Episode, query: int, trace: BoundTrace | None = None) -> Heat:
    """Compute the maps of the query at this position. A GML preset is traced, unless `trace` is given."""
    workspace = method.workspace
    workspace.require_own([episode])
    require_count("The query's position", query, 0, len(episode.query) - 1)
    require_pictures(workspace)
    if not method.can_rerun:
        raise FslvizError(f"{method.name} is a table of answers, so there is no network to look into.")
    evidence, row = evidence_of(method, episode, query, trace), int(episode.query[query])
    shape = len(evidence.directions[0][workspace.pooled.names[0][0]]), *canvas_of(workspace.dataset, row)
    maps = {"exact": torch.zeros(shape), "occluded": torch.zeros(shape)}
    sources, unsplit = {kind: dict[str, None]() for kind in maps}, torch.zeros(shape[0])
    whole = sum(_spread(each) for own in evidence.directions for each in own.values())
    for provider, directions, terms in zip(
        workspace.in_use, evidence.directions, evidence.terms, strict=True
    ):
        for name, direction in directions.items():
            if not direction.any():
                continue
            seen = seen_by(provider, row)
            if is_sum_of_patches(seen, name):
                maps["exact"] += by_patches(
                    seen, provider, row, name, workspace.space, direction, terms[name]
                )
                sources["exact"][provider.title] = None
                continue
            unsplit += terms[name]
            if _spread(direction) >= _WORTH_HIDING * whole:
                maps["occluded"] += by_occlusion(seen, provider, row, workspace.space, direction, terms[name])
                sources["occluded"][provider.title] = None
    titles = {kind: list(each) for kind, each in sources.items()}
    return Heat(evidence, maps["exact"].numpy(), maps["occluded"].numpy(), unsplit.numpy(), titles)


def _spread(directions: Tensor) -> float:
    """Return how much the rows differ from their mean. Only differences between scores decide a label."""
    return float((directions - directions.mean(0)).norm())
