"""Weighted sums over each image's few neighbours, without a table of all pairs."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def sum_over_neighbours(values: Tensor, neighbours: Tensor, weights: Tensor) -> Tensor:
    """Return, for each image, the weighted sum of its neighbours' rows of `values`, which is (batch, images, any).

    `neighbours` holds their places among the images. It and `weights` are (batch, images, neighbours).
    """
    first_rows = values.shape[1] * torch.arange(len(values), device=values.device).view(-1, 1, 1)
    rows = (neighbours + first_rows).flatten(0, 1)
    sums = embedding_bag(rows, values.flatten(0, 1), per_sample_weights=weights.flatten(0, 1), mode="sum")
    return sums.view(values.shape)
