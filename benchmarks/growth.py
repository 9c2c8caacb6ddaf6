"""Time and peak memory at the edges of the stated limits, each case in a process of its own.

python benchmarks/growth.py [adapter ways explain diagnose pictures queries csv]
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch
from PIL import Image

import fslviz
from fslviz.training.quick.adapter import AdapterRecipe, fit_adapter


def made_up(classes: int, each: int, dimensions: int, split: str | None = "test") -> fslviz.Workspace:
    torch.manual_seed(0)
    labels = torch.arange(classes).repeat(each)
    features = torch.randn(classes, dimensions)[labels] + 2.2 * torch.randn(len(labels), dimensions)
    splits = {"splits": [split] * len(labels)} if split else {}
    return fslviz.open({"features": features, "labels": labels, **splits}, space="raw")


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def adapter() -> Iterator[str]:
    for dimensions in (512, 4_096, 8_192):
        data = made_up(100, 40, dimensions, None)
        fit = partial(fit_adapter, data.dataset, data.in_use[0].features("raw"), AdapterRecipe())
        yield f"{dimensions:,} dimensions: {seconds(fit):.1f} s"


def ways() -> Iterator[str]:
    data = made_up(200, 20, 512)
    for way in (5, 50, 200):
        run = partial(data.run, "gml", data.episode(way=way))
        yield f"{way} ways: {min(seconds(run), seconds(run)):.3f} s"


def explain() -> Iterator[str]:
    data = made_up(50, 100, 256)
    for queries in (15, 99):
        episode = data.episode(way=50, queries=queries)
        yield f"50 ways, {len(episode.rows):,} images: {seconds(partial(fslviz.explain, data, episode, 'gml')):.1f} s"


def diagnose() -> Iterator[str]:
    """What `fslviz diagnose --way 50 --method gml` does."""
    data, runs = made_up(50, 100, 256), []
    running = seconds(lambda: runs.append(fslviz.diagnose(data, "gml,protonet", way=50)))
    yield f"1,000 episodes of 50 ways: {running:.0f} s, the report {seconds(partial(fslviz.report, runs[0])):.0f} s"


def _write_huge(path: Path) -> None:
    Image.new("RGBA", (13_000, 13_000), (int(path.stem), 90, 40, 200)).save(path, compress_level=1)


def pictures() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2) as elsewhere:
        paths = [Path(folder, name, f"{200 * n}.png") for n, name in enumerate("ab")]
        for path in paths:
            path.parent.mkdir()
            for number in range(2):  # A class needs more than one picture.
                Image.effect_noise((64, 64), 60).save(path.with_name(f"small{number}.png"))
        list(elsewhere.map(_write_huge, paths))
        yield f"two 169-megapixel PNGs: {seconds(partial(fslviz.open, folder)):.1f} s"


def queries() -> Iterator[str]:
    run = fslviz.evaluate(made_up(5, 1_000, 8), "protonet", 10_010, keep_queries=True, queries=999)
    with tempfile.TemporaryDirectory() as folder:
        yield f"50 million rows as Parquet: {seconds(partial(run.save_per_query, Path(folder, 'q.parquet'))):.0f} s"


def csv() -> Iterator[str]:
    torch.manual_seed(0)
    centres, done = torch.randn(2_000, 256), []
    support = {"features": centres, "labels": torch.arange(2_000)}
    asked = centres.repeat(3, 1) + torch.randn(6_000, 256)
    classifying = seconds(lambda: done.append(fslviz.classify(support, asked)))
    yield f"6,000 pictures of 2,000 classes: classifying {classifying:.1f} s, the CSV {seconds(done[0].csv):.1f} s"


CASES = {case.__name__: case for case in (adapter, ways, explain, diagnose, pictures, queries, csv)}


def measure(name: str) -> str:
    found = "; ".join(CASES[name]())
    return f"{name}: {found}. Peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(measure, name).result(), flush=True)
