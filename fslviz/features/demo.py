"""The demo's features, which are in the package."""

from pathlib import Path

import pandas as pd
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.demo import load_demo
from fslviz.tensor_files import load_tensors


def demo_features(dataset: Dataset, path: Path, size: int) -> Tensor | None:
    """The demo with other splits, or a part of it, has the same pictures, and every framing agrees on them."""
    if dataset.name != "demo" or not path.is_file() or load_tensors(path, only=[])[1]["size"] != size:
        return None
    digests = load_demo().images["digest"].drop_duplicates()
    places = pd.Index(digests).get_indexer(dataset.images["digest"])
    return (
        load_tensors(path)[0]["features"][digests.index.to_numpy()[places]] if (places >= 0).all() else None
    )
