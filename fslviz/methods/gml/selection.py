"""Find each image's nearest neighbours. Short rows avoid `torch.topk`, which would slow `gml` by a tenth."""

import numpy as np
import torch
from torch import Tensor

_SHORT = 256


def nearest_others(cosines: Tensor, k: int) -> Tensor:
    """Return the unordered indices of the k largest off-diagonal entries in each row of (..., images, images)."""
    images = cosines.shape[-1]
    if not (cosines.is_cpu and cosines.dtype == torch.float32 and images <= _SHORT):
        others = cosines.clone()
        others.diagonal(dim1=-2, dim2=-1).fill_(-torch.inf)
        return others.topk(k, sorted=False).indices
    # Each cosine becomes an integer with its index in the last eight bits. That keeps 21 bits of precision.
    keys = np.multiply(cosines.numpy(), 2**29, out=np.empty(cosines.shape, np.int32), casting="unsafe")
    keys &= -_SHORT
    keys |= np.arange(images, dtype=np.int32)
    keys[..., range(images), range(images)] = np.iinfo(np.int32).min
    keys.sort()
    return torch.from_numpy(keys[..., -k:] & (_SHORT - 1)).long()
