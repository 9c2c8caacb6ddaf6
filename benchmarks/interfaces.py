"""Every command, call and page on a small and a large data set, which nothing was tuned on.

python benchmarks/interfaces.py FOLDER [--part commands,calls,figures,pages] [--size small,large] [--only WORD]

FOLDER keeps the made-up data and the cache. Pictures come with features, as benchmarks/embedding.py times networks.
Only the command `classify` embeds, the first time.
"""

import argparse
import os
import re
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

# Classes, domains, pictures of each, and dimensions.
SIZES = {"small": (24, 2, 20, 128), "large": (345, 6, 30, 768)}
Case = tuple[str, Callable[[], object]]
Cases = Iterator[Case]

COMMANDS = [
    "prepare DATA",
    "evaluate DATA",
    "evaluate DATA --method all --episodes 200",
    "evaluate DATA --way 10 --shot 5 --split train --episodes 200 --per-query OUT/q.csv",
    "diagnose DATA --out OUT/report.html",
    "remedies DATA --suspects OUT/suspects.csv",
    "sweep DATA --shot 1,5 --domains pairs --episodes 200 --out OUT/table.md",
    "classify PICTURES/d0 PICTURES/d1 --backbone resnet18@32 --out OUT/labels.csv --manifest OUT/manifest.csv",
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
    paths = {"DATA": data, "PICTURES": data.parent, "OUT": out}
    for line in COMMANDS:
        words = [re.sub("|".join(paths), lambda name: str(paths[name[0]]), word) for word in line.split()]
        run = [sys.executable, "-m", "fslviz", *words]
        yield line, partial(subprocess.run, run, check=True, stdout=subprocess.DEVNULL)


def prepared(data: Path) -> fslviz.Workspace:
    workspace = fslviz.open(data)
    workspace.prepare()
    return workspace


def classifying(workspace: fslviz.Workspace) -> Callable[[], fslviz.Classification]:
    """A third of the pictures, from three examples of each class."""
    images, vectors = workspace.dataset.images, workspace.providers[workspace.backbones[0]].given()
    support = images.groupby("label").head(3).index.to_numpy(copy=True)
    asked = vectors[np.setdiff1d(np.arange(len(images)), support)[::3]]
    return partial(fslviz.classify, vectors[support], asked, labels=images["label"][support].tolist())


def named(call: Callable[..., object], *arguments: object, **options: object) -> Case:
    return call.__qualname__, partial(call, *arguments, **options)


def calls(data: Path, out: Path) -> Cases:
    workspace = prepared(data)
    dataset, episode, episodes = workspace.dataset, workspace.episode(), workspace.episodes()
    yield "open", partial(fslviz.open, data)
    yield from map(named, (dataset.duplicates, dataset.counts, workspace.notes))
    for space in ("raw", "aligned", "by-domain"):
        yield f"using({space})", workspace.using(space=space).prepare
    yield "with_classes", lambda: workspace.with_classes({dataset.labels[0]: "dog.n.01"}).prepare()
    for call in (
        *(fslviz.evaluate, fslviz.diagnose, fslviz.accuracy_by_lam, fslviz.domain_matrix),
        *(fslviz.episode_shift, fslviz.shift_measures, fslviz.remedies, fslviz.suspect_labels),
    ):
        yield named(call, workspace)
    shutil.rmtree(cache_dir() / "scores", ignore_errors=True)
    yield "sweep", lambda: fslviz.sweep(workspace, episodes=200, shot=[1, 5]).latex()
    yield named(fslviz.compare, workspace, "protonet", "gml")
    yield named(fslviz.explain, workspace, episode, "gml")
    yield named(fslviz.suggest_support, workspace, episode, "gml", 0)
    yield named(fslviz.with_support_domain, dataset, episode, dataset.domains[1])
    unused = np.setdiff1d(dataset.pool(episode.classes[0]), episode.rows)
    yield named(fslviz.with_support_image, dataset, episode, unused[0])
    yield named(workspace.trace, "gml", episode)
    yield named(workspace.save_episode, episode, out / "episode.json")
    yield named(workspace.load_episode, out / "episode.json")
    yield named(episodes.save, out / "episodes.csv")
    yield "episodes from a table", partial(workspace.episodes, out / "episodes.csv")
    table = episodes.table()
    table["prediction"] = table.groupby("episode")["label"].transform("first")
    yield named(workspace.load_answers, table)
    run = fslviz.diagnose(workspace)
    yield from map(named, (run.ranking, run.confusion, run.per_class, run.harmful_support))
    yield from map(named, (run.evaluation.summary, run.evaluation.per_query))
    yield named(run.cause_counts, range(20))
    yield named(fslviz.train, workspace, "quick", out / "model")
    yield named(fslviz.load_model, out / "model")
    yield "open with a model", lambda: fslviz.open(data, model=out / "model").prepare()
    yield "classify", (classify := classifying(workspace))
    done = classify()
    yield from (named(done.questions), named(done.csv))
    yield "Classification.answer", lambda: done.answer({done.questions(1)[0]: None}).table()
    yield named(fslviz.explore, workspace, browser=False, wait=False)


def figures(data: Path, out: Path) -> Cases:
    """From results that are ready, to a saved page."""
    workspace = prepared(data)
    dataset, episode, run = workspace.dataset, workspace.episode(), fslviz.diagnose(workspace)
    results, done = (
        [workspace.run(method, episode) for method in ("protonet", "gml")],
        classifying(workspace)(),
    )

    def saved(figure: Callable[..., fslviz.Widget], *arguments: object, ending: str = "html") -> Case:
        return f"{figure.__name__} as {ending}", lambda: figure(*arguments).save(out / f"figure.{ending}")

    for figure in (fslviz.lam_view, fslviz.gml_player, fslviz.wordnet_paths):
        yield saved(figure, workspace, episode)
    for ending in ("html", "svg", "pdf", "png"):
        yield saved(fslviz.episode_board, workspace, episode, *results, ending=ending)
    yield saved(fslviz.before_and_after, dataset, *results)
    yield saved(fslviz.failure_cards, fslviz.explain(workspace, episode, "gml"))
    yield saved(fslviz.class_changes, run.compare("protonet", "gml"))
    yield saved(fslviz.confusion_grid, dataset, run.confusion())
    yield saved(fslviz.domain_grid, dataset, fslviz.domain_matrix(workspace))
    yield saved(fslviz.harmful_strip, run)
    yield saved(fslviz.suspect_strip, dataset, fslviz.suspect_labels(workspace))
    yield saved(fslviz.shift_map, workspace, fslviz.Selection.of_split(dataset, "test"))
    yield saved(fslviz.style_gallery, workspace)
    yield saved(fslviz.doubt_gallery, done.workspace, done.result)
    yield saved(fslviz.training_curves, fslviz.train(workspace, "quick", out / "model"))
    yield named(fslviz.report, run)
    yield "all lessons, without UMAP", lambda: [fslviz.lesson(number, umap=False) for number in range(1, 11)]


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
    parts = {part.__name__: part for part in (commands, calls, figures, pages)}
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
