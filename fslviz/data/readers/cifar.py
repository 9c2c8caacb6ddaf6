"""Read CIFAR-100 through torchvision, with the class split of CIFAR-FS (Bertinetto et al., 2019)."""

from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pandas as pd
from PIL import Image

from fslviz.data.dataset import PictureReader, Report
from fslviz.data.readers import Listing
from fslviz.errors import FslvizError
from fslviz.storage import digest

FOLDER = "cifar-100-python"
_HELD_OUT = {
    "val": "beaver beetle butterfly camel cattle crab crocodile flatfish lamp maple_tree motorcycle otter sea "
    "shark television tractor",
    "test": "baby bed bicycle chimpanzee fox leopard man pickup_truck plain poppy rocket rose snail "
    "sweet_pepper table telephone wardrobe whale woman worm",
}


def read_cifar100(root: Path, download: bool) -> Listing:
    """Read CIFAR-100. Its files are pickles, which torchvision loads only if they have the published checksums."""
    from torchvision.datasets import CIFAR100

    try:
        parts = [CIFAR100(root, train=train, download=download) for train in (True, False)]
    except (RuntimeError, OSError, HTTPException, ValueError) as error:
        if isinstance(error, OSError) and error.filename and not isinstance(error, URLError):
            raise FslvizError(f"Cannot use {error.filename}: {error.strerror}.") from error
        if not download:
            raise FslvizError(
                f"{root / FOLDER} is not CIFAR-100 as published: its checksums differ."
            ) from error
        raise FslvizError(
            f"The download of CIFAR-100 failed. Check the connection and any proxy, or name a folder with {FOLDER}."
        ) from error
    pixels = np.concatenate([part.data for part in parts])
    labels = [parts[0].classes[target] for part in parts for target in part.targets]
    split_of = {label: split for split, names in _HELD_OUT.items() for label in names.split()}
    images = pd.DataFrame(
        {
            "name": [f"{label}/{row:05}" for row, label in enumerate(labels)],
            "label": labels,
            "split": [split_of.get(label, "train") for label in labels],
            "digest": [digest(picture.tobytes()) for picture in pixels],
            "side": pixels.shape[1],
        }
    )

    def pictures(kept: pd.DataFrame) -> PictureReader:
        return lambda row, size: Image.fromarray(pixels[kept.index[row]])

    return Listing(images, Report("CIFAR-100, split as CIFAR-FS"), pictures)
