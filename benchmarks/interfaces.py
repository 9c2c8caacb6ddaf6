"""Every command, call and page on a small and a large data set, which nothing was tuned on.

python benchmarks/interfaces.py FOLDER [--part commands,calls,pages] [--size small,large] [--only WORD]

FOLDER keeps the made-up data and the cache. Pictures come with features, as benchmarks/embedding.py times networks.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub.constants import HF_HOME
from PIL import Image
from playwright.sync_api import Page

import fslviz
from common import print_table
from fslviz.knowledge.wordnet import wordnet
from fslviz.storage import cache_dir
from served import PROJECTOR, chromium, fslviz_app, serving

SIZES = {
    "small": (24, 2, 20, 128),
    "large": (345, 6, 30, 768),
}  # classes, domains, pictures of each, dimensions
Cases = Iterator[tuple[str, Callable[[], object]]]

COMMANDS = [
    "prepare DATA",
    "evaluate DATA",
    "evaluate DATA --method all --episodes 200",
    "evaluate DATA --way 10 --shot 5 --split train --episodes 200 --per-query OUT/q.csv",
    "diagnose DATA --out OUT/report.html",
    "remedies DATA --suspects OUT/suspects.csv",
    "sweep DATA --shot 1,5 --domains pairs --episodes 200 --out OUT/table.md",
    "train DATA --recipe protonet --out OUT/model",
    "reproduce gpn-figure3c DATA --out OUT/results",
    "reproduce gml-table1 DATA --episodes 200 --out OUT/results",
    "site DATA --out OUT/site",
]
PAGES = [
    *("", "?episode=1", "?space=aligned", "?space=by-domain", "gpn", "gml", "gml?preset=gml-paper"),
    *("shift", "shift?scope=class", "shift?scope=split", "shift?scope=split&split=train&projection=pca"),
    *(
        f"diagnose?view={view}"
        for view in ("episodes", "confusions", "causes", "remedies", "compare", "why", "what-if")
    ),
    *("data", "classify", "train", "learn"),
]


def write_data(folder: Path, classes: int, domains: int, each: int, dimensions: int) -> None:
    """A domain shifts the features, and gives the pictures a tint and a grain."""
    rng, nouns = np.random.default_rng(0), wordnet()
    names = rng.permutation(sorted({nouns.lemmas(each)[0].lower() for each in nouns.imagenet_1k}))[:classes]
    label, domain, number = np.indices((classes, domains, each)).reshape(3, -1)
    features = rng.normal(size=(classes, dimensions))[label] + rng.normal(size=(domains, dimensions))[domain]
    features += dimensions**0.25 / 1.4 * rng.normal(size=features.shape)
    paths = [f"d{d}/{c}/{n}.png" for c, d, n in zip(label, domain, number, strict=True)]
    tints = rng.integers(128, size=(domains, 3))
    for path, its_domain in zip(paths, domain, strict=True):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        pixels = tints[its_domain] + rng.integers(128, size=(4 + 4 * its_domain, 4 + 4 * its_domain, 3))
        Image.fromarray(pixels.astype(np.uint8)).resize((32, 32)).save(folder / path)
    np.savez(
        folder / "data.npz",
        features=features.astype(np.float32),
        labels=names[label],
        domains=domain,
        paths=paths,
    )


def commands(data: Path, out: Path) -> Cases:
    yield "importing torch", partial(subprocess.run, [sys.executable, "-c", "import torch"], check=True)
    shutil.rmtree(cache_dir() / "scores", ignore_errors=True)  # or a second sweep would compute nothing
    for line in COMMANDS:
        words = [word.replace("DATA", str(data)).replace("OUT", str(out)) for word in line.split()]
        run = [sys.executable, "-m", "fslviz", *words]
        yield (
            line,
            partial(subprocess.run, run, check=True, stdout=subprocess.DEVNULL),
        )


def calls(data: Path, out: Path) -> Cases:
    workspace = fslviz.open(data)
    workspace.prepare()
    dataset, episode = workspace.dataset, workspace.episode()
    run = fslviz.diagnose(workspace)
    support = dataset.images.groupby("label").head(3).index.to_numpy()
    vectors = workspace.providers[workspace.backbones[0]].given()
    asked = vectors[np.setdiff1d(np.arange(len(dataset)), support)[::3]]
    classify = partial(
        fslviz.classify, vectors[support], asked, labels=dataset.images["label"][support].tolist()
    )
    yield "open", partial(fslviz.open, data)
    yield "dataset.duplicates", dataset.duplicates
    for space in ("raw", "aligned", "by-domain"):
        yield f"using({space})", workspace.using(space=space).prepare
    for call in (
        fslviz.evaluate,
        fslviz.diagnose,
        fslviz.accuracy_by_lam,
        fslviz.domain_matrix,
        fslviz.episode_shift,
    ):
        yield call.__name__, partial(call, workspace)
    yield "shift_measures", partial(fslviz.shift_measures, workspace)
    yield "remedies", partial(fslviz.remedies, workspace)
    yield "suspect_labels", partial(fslviz.suspect_labels, workspace)
    yield "compare", lambda: fslviz.class_changes(fslviz.compare(workspace, "protonet", "gml")).html()
    yield "explain", lambda: fslviz.failure_cards(fslviz.explain(workspace, episode, "gml")).html()
    yield "suggest_support", partial(fslviz.suggest_support, workspace, episode, "gml", 0)
    yield "Diagnosis.ranking", run.ranking
    yield "Evaluation.per_query", run.evaluation.per_query
    yield "classify", classify
    yield (
        "classify, a question and its answer",
        lambda: (done := classify()).answer({done.questions(1)[0]: None}).csv(),
    )
    figures: dict[str, Callable[[], fslviz.Widget]] = {
        "episode_board": lambda: fslviz.episode_board(workspace, episode, workspace.run("gml", episode)),
        "lam_view": lambda: fslviz.lam_view(workspace, episode),
        "gml_player": lambda: fslviz.gml_player(workspace, episode),
        "wordnet_paths": lambda: fslviz.wordnet_paths(workspace, episode),
        "confusion_grid": lambda: fslviz.confusion_grid(dataset, run.confusion()),
        "harmful_strip": lambda: fslviz.harmful_strip(run),
        "shift_map": lambda: fslviz.shift_map(workspace, fslviz.Selection.of_split(dataset, "test")),
        "style_gallery": lambda: fslviz.style_gallery(workspace),
    }
    for name, figure in figures.items():
        yield name, lambda figure=figure: figure().save(out / "figure.html")  # type: ignore[misc]
    yield "report", partial(fslviz.report, run)
    yield "episode_board as a PDF", lambda: figures["episode_board"]().save(out / "figure.pdf")


def pages(data: Path, out: Path) -> Cases:
    """Each in a new tab, until the parts that fill in later are there too."""

    def load(tab: Page, url: str) -> None:
        tab.goto(url)
        tab.wait_for_selector(".st-key-heading")
        tab.wait_for_function("""() => document.querySelector("[data-test-script-state=notRunning]")
            && !document.querySelector("[data-testid=stProgress], .st-key-waiting p, .fv-loading")""")
        assert not tab.locator("[data-testid=stException]").count()

    kept = {"FSLVIZ_HOME": os.environ["FSLVIZ_HOME"], "HF_HOME": HF_HOME}
    with chromium() as browser, serving(fslviz_app(data), out, **kept) as url:  # type: ignore[arg-type]
        for path in PAGES:
            tab = browser.new_page(viewport=PROJECTOR)
            tab.set_default_timeout(900_000)
            yield f"/{path}", partial(load, tab, f"{url}/{path}")
            tab.close()


def main() -> None:
    parts = {part.__name__: part for part in (commands, calls, pages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", default=",".join(parts))
    parser.add_argument("--size", default=",".join(SIZES))
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    os.environ |= {"FSLVIZ_HOME": str(options.folder.resolve() / "home"), "TQDM_DISABLE": "1"}
    sizes, seconds = options.size.split(","), dict[str, list[float]]()
    for size in sizes:
        if not (data := options.folder.resolve() / size / "data.npz").exists():
            write_data(data.parent, *SIZES[size])
        for part in options.part.split(","):
            with tempfile.TemporaryDirectory() as out:
                for name, case in (each for each in parts[part](data, Path(out)) if options.only in each[0]):
                    start = time.perf_counter()
                    case()
                    seconds.setdefault(name, []).append(time.perf_counter() - start)
                    print(f"{size}, {name}: {seconds[name][-1]:.2f} s", file=sys.stderr)
    rows = [
        [f"`{name}`", *(f"{s:.1f}" for s in each), f"{each[-1] / each[0]:.1f}"]
        for name, each in seconds.items()
    ]
    print_table(["", *(f"{size}, s" for size in sizes), "Ratio"], rows)


if __name__ == "__main__":
    main()
