"""Compute distances and cosines from an episode's Gram matrix alone, which is far smaller than its features.

A prototype is a weighted sum of the episode's images, so it is held as its weights: (episodes, ways, images).
"""

import torch
from torch import Tensor


def averaged(members: Tensor) -> Tensor:
    return members / members.sum(-1, keepdim=True)


def with_queries(support_members: Tensor, query_weights: Tensor) -> Tensor:
    return torch.cat([support_members[..., : -query_weights.shape[-1]], query_weights], dim=-1)


def closeness(gram: Tensor, prototypes: Tensor) -> Tensor:
    """Compute negative squared distances (episodes, ways, images), leaving out each image's own squared length."""
    dots = prototypes @ gram
    return 2 * dots - (dots * prototypes).sum(-1, keepdim=True)


def cosines(gram: Tensor, prototypes: Tensor) -> Tensor:
    """Compute the cosine between each prototype and each image, as (episodes, ways, images)."""
    dots = prototypes @ gram
    squared_lengths = (dots * prototypes).sum(-1, keepdim=True) * gram.diagonal(dim1=1, dim2=2).unsqueeze(1)
    return dots * squared_lengths.clamp(min=1e-12).rsqrt()


def centred(gram: Tensor) -> Tensor:
    """Return the Gram matrix after subtracting the episode's mean from every image and normalising again."""
    means = gram.mean(-1, keepdim=True)
    gram = gram - means - (means - means.mean(1, keepdim=True)).mT
    scales = gram.diagonal(dim1=1, dim2=2).clamp(min=1e-6).rsqrt()
    return gram * scales.unsqueeze(1) * scales.unsqueeze(2)
