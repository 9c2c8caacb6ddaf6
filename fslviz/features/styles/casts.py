"""Colour casts, such as two labs' stains, from the colours of the pictures' backgrounds.

A stain or a lamp gives nearly every picture one of a few background colours. Scenes and objects do not.
"""

import numpy as np
from torch import Tensor

from fslviz.features.styles.constants import StyleConstants
from fslviz.features.styles.offsets import FEWEST_OF_A_GROUP

_FOG = 0.02  # is added to each channel, so that noise gives a black background no hue


def casts_of(backgrounds: Tensor, fitted: Tensor, constants: StyleConstants) -> np.ndarray:
    """Return each picture's colour cast, from background colours (pictures, 3).

    Only the rows `fitted` are clustered.
    """
    from sklearn.cluster import DBSCAN
    from sklearn.metrics import pairwise_distances_argmin

    hues = ((backgrounds + _FOG) / (backgrounds + _FOG).sum(1, keepdim=True)).numpy()
    sample = hues[fitted.numpy()]
    casts = DBSCAN(constants.cast_step, min_samples=FEWEST_OF_A_GROUP).fit_predict(sample)
    in_a_cast = casts >= 0
    if casts.max() < 1 or 1 - in_a_cast.mean() > constants.most_strays:
        return np.zeros(len(hues), dtype=np.int64)
    return casts[in_a_cast][pairwise_distances_argmin(hues, sample[in_a_cast])].astype(np.int64)
