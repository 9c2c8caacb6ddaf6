"""Describe each place in some pictures by a vector, so that similar places can be matched across the pictures."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from fslviz.analysis.heat.seeing import seen_by
from fslviz.features.normalising import leading_axes
from fslviz.workspace import Workspace

_DIMENSIONS, _MOST_CELLS = 16, 16  # the cells are those along a picture's shorter side


def place_vectors(workspace: Workspace, rows: Sequence[int]) -> tuple[str, list[np.ndarray]]:
    """Return the title of the backbone with the finest patches, and each row's unit vectors for its places.

    The vectors are (height, width, dimensions). The title is empty if no backbone has maps, so colours are used.
    """
    first = {provider: seen_by(provider, rows[0]) for provider in workspace.in_use}
    provider = max(first, key=lambda each: (bool(first[each].maps), first[each].patches.shape[1]))
    seen = [seen_by(provider, row) for row in rows]
    every = torch.cat([each.patches.flatten(0, 2) for each in seen])
    axes, grids = leading_axes(every - every.mean(0), _DIMENSIONS)[1], []
    for each in seen:
        scores = ((each.patches - every.mean(0)) @ axes).permute(3, 0, 1, 2)
        framing = each.framing.with_shorter_side(min(_MOST_CELLS, scores.shape[2]))
        grids.append(normalize(framing.onto_picture(scores).permute(1, 2, 0), dim=-1).numpy())
    return provider.title if seen[0].maps else "", grids
