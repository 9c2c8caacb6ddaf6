"""Check whether groups of images have classes in common. This reads labels, so only warnings may use it."""

import numpy as np

from fslviz.data.dataset import Dataset


def groups_with_no_shared_class(dataset: Dataset, groups: np.ndarray) -> list[int]:
    """Return the groups that share no class with any other. A group without labelled images is never listed."""
    labelled = dataset.class_of >= 0
    has_class = np.zeros((groups.max() + 1, len(dataset.labels)), dtype=bool)
    has_class[groups[labelled], dataset.class_of[labelled]] = True
    has_labels, shares_one = has_class.any(1), has_class[:, has_class.sum(0) > 1].any(1)
    return np.flatnonzero(has_labels & ~shares_one).tolist() if has_labels.sum() > 1 else []
