"""Load the demo's precomputed features, which ship with the package."""

from pathlib import Path

import pandas as pd
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.demo import load_demo
from fslviz.tensor_files import load_tensors


def demo_features(dataset: Dataset, path: Path, size: int) -> Tensor | None:
    """Return the bundled features for the data set's pictures, or None if they do not apply.

    They also serve a part of the demo, or the demo with other splits. Every framing gives the same demo pictures.
    """
    if dataset.name != "demo" or not path.is_file() or load_tensors(path, only=[])[1]["size"] != size:
        return None
    digests = load_demo().images["digest"].drop_duplicates()
    places = pd.Index(digests).get_indexer(dataset.images["digest"])
    return (
        load_tensors(path)[0]["features"][digests.index.to_numpy()[places]] if (places >= 0).all() else None
    )
