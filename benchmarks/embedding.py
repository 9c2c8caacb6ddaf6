"""Embedding from JPEG files against the backbone's float32 forward pass, in one run, with an empty cache.

python benchmarks/embedding.py --images 2000 --pixels 500 [--backbone resnet18]
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from fslviz.data.demo import load_demo
from fslviz.data.opening import load_dataset
from fslviz.devices import chosen_device, half_type
from fslviz.features.embedding import BATCH, HalfPrecision
from fslviz.features.sources.timm_models import Backbone, find_backbone
from fslviz.progress import listening


def write_photos(folder: Path, count: int, pixels: int) -> None:
    """Enlarged demo pictures with grain, so that each is different and as slow to decode as a photo."""
    demo, rng = load_demo(), np.random.default_rng(0)
    assert demo.picture
    size = (pixels, pixels * 3 // 4)
    grain = Image.fromarray(rng.integers(0, 256, (size[1], size[0], 3), dtype=np.uint8))
    for number in range(count):
        path = folder / f"class_{number % 10}" / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        photo = Image.blend(demo.picture(number % len(demo), pixels).resize(size), grain, 0.08)
        photo.save(path, quality=90, comment=str(number))


class BareTimer:
    """Times the network in float32 on ready pixels, now and then during the run, so both meet the same load."""

    def __init__(self, backbone: Backbone) -> None:
        network = backbone.network().to(chosen_device())
        self.network = network.network if isinstance(network, HalfPrecision) else network
        self.pictures = torch.randint(256, (BATCH, backbone.size, backbone.size, 3), dtype=torch.uint8)
        self.batches: list[float] = []
        self.spent = 0.0

    def __call__(self, title: str, done: int, total: int) -> None:
        if done // BATCH % 30 != 1:
            return
        marks = [time.perf_counter()]
        for _ in range(4):
            with torch.no_grad():
                self.network(self.pictures.to(chosen_device())).cpu()
            marks.append(time.perf_counter())
        self.batches += np.diff(marks)[1:].tolist()  # the first overlaps the run's own decoding
        self.spent += marks[-1] - marks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=2000)
    parser.add_argument("--pixels", type=int, default=500)
    parser.add_argument("--backbone", default="resnet18")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as photos, tempfile.TemporaryDirectory() as home:
        os.environ["FSLVIZ_HOME"] = home
        with ProcessPoolExecutor(1) as elsewhere:  # so that it does not count in the peak memory
            elsewhere.submit(write_photos, Path(photos), options.images, options.pixels).result()
        start = time.perf_counter()
        dataset = load_dataset(photos)
        checking = time.perf_counter() - start
        backbone = find_backbone(options.backbone, dataset.side)
        bare = BareTimer(backbone)
        start = time.perf_counter()
        with listening(bare):
            backbone.features(dataset)
        rate, bare_rate = (
            len(dataset) / (time.perf_counter() - start - bare.spent),
            BATCH / np.mean(bare.batches),
        )
        start = time.perf_counter()
        backbone.features(load_dataset(photos))
        again = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{options.images:,} images of {options.pixels} px, {backbone.title} at {backbone.size} px")
    print(f"in {half_type(chosen_device()) or torch.float32} on {chosen_device()}")
    print(
        f"{rate:.1f} images/s, bare {bare_rate:.1f}: {rate / bare_rate:.0%} on {torch.get_num_threads()} threads"
    )
    print(f"checking {checking:.1f} s, opening again {again:.1f} s, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    main()
