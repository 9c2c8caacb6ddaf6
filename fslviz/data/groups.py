"""Describe a data set's groups to the user. Episodes keep each group on one side."""

import numpy as np

from fslviz.data.dataset import SPLITS, Dataset
from fslviz.data.names import some


def notes_on_groups(dataset: Dataset) -> list[str]:
    notes, images = [], dataset.images
    if "group" in images and (named := images["group"][images["group"] != ""]).duplicated().any():
        without = len(images) - len(named)
        notes.append(
            f"The pictures come in {named.nunique():,} groups, by {dataset.report.groups}"
            + (f", and {without:,} have no group. " if without else ". ")
            + "No group is in both the support and the queries of an episode. "
            + "To ignore the groups, give --columns group=."
        )
    if "turned" in images and (turned := images["turned"][images["turned"] != ""]).size:
        notes.append(
            f"{len(turned) - turned.nunique():,} of the pictures are mirrored or turned copies of others. "
            "A picture and its copies are never on opposite sides of an episode."
        )
    single = [np.setdiff1d(dataset.classes_in(split), dataset.drawn_classes(split)) for split in SPLITS]
    if labels := [dataset.labels[each] for each in np.concatenate(single)]:
        notes.append(f"Episodes leave out the classes whose pictures are all of one group: {some(labels)}.")
    return notes
