"""The demo set that ships in the package."""

import pandas as pd

from fslviz.data.dataset import Dataset
from fslviz.data.images import decode
from fslviz.storage import BUNDLED, digest

DEMO_DIR = BUNDLED / "demo"
DEMO_SIDE = 128


def load_demo() -> Dataset:
    """5,761 pictures of 90 classes as clipart, icons and sketches, each with its credit and licence."""
    images = pd.read_parquet(DEMO_DIR / "images.parquet")
    contents: list[bytes] = images.pop("image").tolist()
    images["digest"] = [digest(content) for content in contents]
    classes = pd.read_csv(DEMO_DIR / "classes.csv")
    return Dataset("demo", images, classes, lambda row, size: decode(contents[row], size), DEMO_SIDE)
