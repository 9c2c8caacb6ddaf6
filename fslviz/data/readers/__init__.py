"""The readers of data sets, with one module for each kind of input. Each reader returns a `Listing`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fslviz.data.dataset import OwnInputs, PictureReader, Report


@dataclass
class Listing:
    """The images that a reader found, before the class table is built."""

    images: pd.DataFrame  # name, label, digest, side, and any of domain, group, split, synset
    report: Report
    # Given the rows that are kept, with the index that they have here, the way to their pictures.
    pictures: Callable[[pd.DataFrame], PictureReader | None]
    features: dict[str, np.ndarray] = field(default_factory=dict)  # rows follow the index of `images`
    own_inputs: OwnInputs | None = None
