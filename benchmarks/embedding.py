"""Embedding from photo files against timm's bare forward pass, in one run, with an empty cache.

python benchmarks/embedding.py --images 640 --pixels 500 [--backbone resnet18] [--space aligned] [--format png]
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

import fslviz
from fslviz.data.demo import load_demo
from fslviz.devices import chosen_device, half_type
from fslviz.features.embedding import BATCH
from fslviz.progress import listening

ARCHITECTURES = {
    "resnet18": ("resnet18", 224, {}),
    "dinov2": ("vit_small_patch14_dinov2", 224, {"img_size": 224}),
    "clip": ("vit_base_patch32_clip_224", 224, {}),
}
# The memory layout, and whether the network has the precision that fslviz uses on this device.
PEERS = {
    "as timm makes it": (torch.contiguous_format, False),
    "at our precision": (torch.channels_last, True),
}


def write_photos(folder: Path, count: int, pixels: int, suffix: str = "jpg") -> None:
    """Enlarged demo pictures with grain, so that each is different and as slow to decode as a photo."""
    demo, rng = load_demo(), np.random.default_rng(0)
    assert demo.picture
    size = (pixels, pixels * 3 // 4)
    grain = Image.fromarray(rng.integers(0, 256, (size[1], size[0], 3), dtype=np.uint8))
    for number in range(count):
        path = folder / f"class_{number % 10}" / f"{number}.{suffix}"
        path.parent.mkdir(exist_ok=True)
        photo = Image.blend(demo.picture(number % len(demo), pixels).resize(size), grain, 0.08)
        photo.save(path, quality=90, comment=str(number))


class BareTimer:
    """Times timm's networks on ready pixels, now and then during the run, so that both meet the same load."""

    def __init__(self, names: list[str]) -> None:
        device, self.half = chosen_device(), half_type(chosen_device()) or torch.float32
        self.networks = {
            peer: [
                (
                    timm.create_model(model, num_classes=0, **options)
                    .eval()
                    .to(device, self.half if half else torch.float32, memory_format=layout),
                    size,
                )
                for model, size, options in map(ARCHITECTURES.__getitem__, names)
            ]
            for peer, (layout, half) in PEERS.items()
        }
        self.seconds: dict[str, list[float]] = {peer: [] for peer in PEERS}
        self.spent = 0.0

    def __call__(self, title: str, done: int, total: int) -> None:
        if not title.startswith("Embedding") or done // BATCH % 10 != 1:
            return
        start = time.perf_counter()
        self._batch(next(iter(PEERS)))  # This one overlaps the run's own decoding.
        for peer in PEERS:
            self.seconds[peer].append(self._batch(peer))
        self.spent += time.perf_counter() - start

    @torch.no_grad()
    def _batch(self, peer: str) -> float:
        (layout, half), seconds = PEERS[peer], 0.0
        for network, size in self.networks[peer]:
            pictures = torch.randn(BATCH, 3, size, size)
            pictures = pictures.to(
                chosen_device(), self.half if half else torch.float32, memory_format=layout
            )
            start = time.perf_counter()
            network(pictures).cpu()
            seconds += time.perf_counter() - start
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=640)
    parser.add_argument("--pixels", type=int, default=500)
    parser.add_argument("--format", default="jpg")
    parser.add_argument("--backbone", default="dinov2,clip")
    parser.add_argument("--space", default="raw")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as photos, tempfile.TemporaryDirectory() as home:
        os.environ["FSLVIZ_HOME"] = home
        with ProcessPoolExecutor(1) as elsewhere:  # so that it does not count in the peak memory
            elsewhere.submit(
                write_photos, Path(photos), options.images, options.pixels, options.format
            ).result()
        start = time.perf_counter()
        workspace = fslviz.open(photos, options.backbone, space=options.space)
        checking = time.perf_counter() - start
        bare, marks = BareTimer(options.backbone.split(",")), []
        with listening(bare), listening(lambda *_: marks.append(time.perf_counter()), also=True):
            workspace.prepare(knowledge=False)
        rate = options.images / (marks[-1] - marks[0] - bare.spent)  # from when the weights are loaded
    print(f"{options.images:,} images of {options.pixels} px: {workspace.describe_features()}")
    print(
        f"{half_type(chosen_device()) or torch.float32}, {chosen_device()}, {torch.get_num_threads()} threads"
    )
    for peer, seconds in bare.seconds.items():
        bare_rate = BATCH / np.mean(seconds)
        print(f"{rate:.1f} images/s; {peer}, {bare_rate:.1f}: {rate / bare_rate:.2f} times")
    print(
        f"checking {checking:.1f} s, peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
    )


if __name__ == "__main__":
    main()
