"""How long the app makes one wait in a real browser, against a bare Streamlit page in the same run.

python benchmarks/instant.py [--large FOLDER]

--large adds a data set of 60,000 pictures, which is made in FOLDER if it is not there.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from huggingface_hub.constants import HF_HOME
from playwright.sync_api import Browser, Page

import fslviz
from common import print_table
from fslviz.data.demo import load_demo
from served import PROJECTOR, chromium, fslviz_app, serving, streamlit_run

PAGES = ("/", "/gpn", "/gml")
LARGE_IMAGES, LARGE_PIXELS = 60_000, 256
HERE = Path(__file__).parent
PROBES = HERE / "instant.js"


def opened(browser: Browser, url: str) -> Page:
    """With an empty browser cache."""
    page = browser.new_page(viewport=PROJECTOR)
    page.add_init_script(path=PROBES)
    page.goto(url, wait_until="commit")
    page.evaluate("painted(null)")
    return page


def launch(browser: Browser, command: list[object], folder: Path, **environment: str) -> float:
    start = time.perf_counter()
    with serving(command, folder, **environment) as url:  # type: ignore[arg-type]
        page = opened(browser, url)
        seconds = time.perf_counter() - start
        page.close()
    return seconds


def clicks(pages: dict[str, Page], count: int) -> dict[str, float]:
    """In turn, so that all meet the same load. Median milliseconds of the second of two clicks with no pause."""
    times = defaultdict(list)
    for _ in range(count):
        for name, page in pages.items():
            page.evaluate("newEpisode()")
            times[name].append(page.evaluate("newEpisode()"))
            page.wait_for_selector("[data-test-script-state=notRunning]", state="attached")
            time.sleep(0.7)
    return {name: median(values) for name, values in times.items()}


def scrub(browser: Browser, url: str, label: str) -> list[str]:
    """Drag a slider over all its length with the mouse, and let go."""
    page, calls = browser.new_page(viewport=PROJECTOR), list[Any]()
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: calls.append(frame)))
    page.on("request", lambda request: calls.extend([request] * request.url.startswith("http")))
    page.add_init_script(path=PROBES)
    page.goto(url)
    page.evaluate("painted(null)")
    time.sleep(2)
    box = page.get_by_role("slider", name=label, exact=True).bounding_box()
    assert box
    page.mouse.move(box["x"] + 2, box["y"] + box["height"] / 2)
    page.evaluate("timeScripts()")
    calls.clear()
    page.mouse.down()
    for place in np.linspace(2, box["width"] - 2, 70):
        page.mouse.move(box["x"] + place, box["y"] + box["height"] / 2)
        page.evaluate("endOfMove()")
    page.mouse.up()
    page.wait_for_timeout(1000)
    times = page.evaluate("moves")
    page.close()
    return [str(len(calls)), f"{median(times):.1f} ms", f"{max(times):.1f} ms"]


def strokes(browser: Browser, url: str, count: int) -> float:
    """Median milliseconds from lifting the pen to the methods' answers."""
    page, rng, times = browser.new_page(viewport=PROJECTOR), np.random.default_rng(0), []
    page.add_init_script(path=PROBES)
    page.goto(f"{url}/?mode=draw")
    box = page.get_by_role("img", name="The drawing pad").bounding_box()
    assert box
    for _ in range(count + 1):
        for place, (x, y) in enumerate(rng.uniform(0.1, 0.9, (3, 2))):
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if not place:
                page.mouse.down()
        page.evaluate("void (window.answered = nextAnswer())")
        page.mouse.up()
        times.append(page.evaluate("answered"))
        time.sleep(0.5)
    page.close()
    return median(times[1:])


def large_data(folder: Path) -> Path:
    """The demo many times over, as JPEG files, with its features plus noise: the same classes, and 10× the images."""
    path, demo, rng = folder / "large.npz", fslviz.open("demo"), np.random.default_rng(0)
    if not path.exists():
        rows, dataset = np.arange(LARGE_IMAGES) % len(demo.dataset), demo.dataset
        names = [f"{number // 1000}/{number}.jpg" for number in range(len(rows))]
        assert dataset.picture
        for name, row in zip(names, rows.tolist(), strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            dataset.picture(row, LARGE_PIXELS).resize((LARGE_PIXELS,) * 2).save(folder / name, comment=name)
        arrays = {
            f"features_{name}": (features + rng.normal(0, 0.01, features.shape)).astype(np.float16)
            for name in demo.backbones
            for features in [demo.providers[name].features("raw").numpy()[rows]]
        }
        splits = dataset.classes["split"].to_numpy(str)[dataset.class_of[rows]]
        columns = {f"{name}s": dataset.images[name].to_numpy(str)[rows] for name in ("label", "domain")}
        np.savez(path, paths=names, splits=splits, **columns, **arrays)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--launches", type=int, default=5)
    parser.add_argument("--clicks", type=int, default=15)
    parser.add_argument("--large", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with ExitStack() as stack:
        browser, scratch = (
            stack.enter_context(chromium()),
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
        )
        demo, thumbnails = load_demo(), scratch / "thumbnails.json"
        thumbnails.write_text(json.dumps([demo.thumbnail(row) for row in range(0, len(demo), 10)]), "utf-8")
        commands = {"bare": streamlit_run(HERE / "bare_page.py"), "app": streamlit_run()}
        launches = [
            [launch(browser, command, scratch, THUMBNAILS=str(thumbnails)) for command in commands.values()]
            for _ in range(options.launches)
        ]
        if launches:
            bare, app = np.median(launches, axis=0)
            print_table(
                ["Launch", "Bare page", "Ratio"], [[f"{app:.1f} s", f"{bare:.1f} s", f"{app / bare:.2f}"]]
            )

        environment = {"THUMBNAILS": str(thumbnails), "HF_HOME": HF_HOME}
        if options.large:
            fslviz.open(path := large_data(options.large)).prepare()
            commands["large"] = fslviz_app(path)
            environment["FSLVIZ_HOME"] = ""  # where it has just been prepared
        urls = {}
        for name, command in commands.items():
            (scratch / name).mkdir()
            urls[name] = stack.enter_context(serving(command, scratch / name, **environment))  # type: ignore[arg-type]
        rows = []
        for number, path_ in enumerate(PAGES):
            # Other episodes on each page, so that none finds another's work done.
            address = f"{path_}?episode={1000 * number}"
            pages = {name: opened(browser, url + address * (name != "bare")) for name, url in urls.items()}
            times = clicks(pages, options.clicks)
            app, bare = times["app"], times["bare"]
            rows.append([f"`{path_}`", f"{app:.0f} ms", f"{bare:.0f} ms", f"{app / bare:.2f}"])
            if large := times.get("large"):
                rows[-1] += [f"{large:.0f} ms", f"{large / app:.2f}"]
            for page in pages.values():
                page.close()
        more = ["60,000 images", "Ratio to the demo"] * bool(options.large)
        print_table(["New episode on", "Demo", "Bare page", "Ratio", *more], rows)
        sliders = {"λ drag": ("/gpn", "λ"), "GML step": ("/gml", "Step")}
        rows = [
            [title, *scrub(browser, urls["app"] + page, label)] for title, (page, label) in sliders.items()
        ]
        print_table(["", "Requests", "Script, median", "Script, worst"], rows)
        print(f"A stroke on the pad is answered in {strokes(browser, urls['app'], options.clicks):.0f} ms.")


if __name__ == "__main__":
    main()
