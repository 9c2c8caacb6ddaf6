"""Which pictures to ask a person about."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fslviz.methods.mixture import Pool

_OF_BELONGING = 0.05  # Whether a picture belongs at all teaches less than which class it is of.
_OF_NEIGHBOURS = 0.3


def most_telling(
    pool: Pool, wrong: Tensor, belongs: Tensor, askable: Tensor, count: int, waiting: Sequence[int]
) -> list[int]:
    """Pictures that are in doubt, among others that are. No two are close neighbours, nor close to those `waiting`.

    `wrong` is each picture's probability that its label is wrong, if it belongs.
    """
    doubt = belongs * wrong + _OF_BELONGING * torch.minimum(belongs, 1 - belongs)
    worth = doubt + _OF_NEIGHBOURS * pool.around(doubt[None, :, None], pool.closeness)[0, :, 0]
    worth = worth.where(askable, -1)
    chosen: list[int] = []

    def take(row: int) -> None:
        near = pool.neighbours[0, row]
        worth[near] = torch.minimum(worth[near], worth[near] * (1 - pool.closeness[0, row]).clamp(min=0))
        worth[row] = -1

    for row in waiting:
        take(row)
    while len(chosen) < count and worth[row := int(worth.argmax())] >= 0:
        chosen.append(row)
        take(row)
    return chosen
