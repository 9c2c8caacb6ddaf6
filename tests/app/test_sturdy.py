"""Whatever a visitor does, no traceback: the fixtures fail on one in the page, its scripts or the server's log.

For a longer walk: WALK_STEPS=500 WALK_SEED=1 pytest tests/app/test_sturdy.py
"""

import os
import random
import re
import shutil
from contextlib import suppress
from urllib.parse import urlencode

import pytest
from huggingface_hub.constants import HF_HOME
from playwright.sync_api import Error as NoSuchControl
from playwright.sync_api import expect

from fslviz.app.pages import PAGES
from fslviz.app.sidebar.editing import tag_of
from served import fslviz_app, serving
from tests.browser import settle, visit
from tests.support import write_demo_classes, write_features
from visitor import visiting

STEPS, SEED = int(os.environ.get("WALK_STEPS", 4)), int(os.environ.get("WALK_SEED", 0))
EXTREMES = [
    {"data": "demo", "way": 2, "queries": 1},
    {"data": "demo", "way": 20, "queries": 1, "imbalance": 0.5},
    {"data": "demo", "way": 2, "shot": 20, "support_domain": "icon", "space": "raw", "backbone": "resnet18"},
    {"data": "bare"},  # two classes in one domain, with neither pictures nor meaningful names
]
CONTROLS = (
    ":is(button, input, select, [role=slider], .fv [data-image], .fv td, .fv tr, .fv canvas):visible"
    ":not([type=file], [disabled], [data-testid=stHeader] *, [data-testid=stSidebarHeader] *)"
)
NOT_PRESSED = re.compile("Start|Upload|Help for")  # Training and uploading have tests of their own.
NONSENSE = [
    "",
    "nan",
    "-inf",
    "-1",
    "0",
    "1e400",
    "9" * 5000,
    "²",
    "٣",
    "\0",
    "<b>",
    "a,b",
    ",",
    ":",
    "0.004",
    "demo",
]
UNLISTED = ["images", "what_if", "step", "truth", "model", "seen_classes", "present", "lam_after", "class"]


@pytest.fixture(scope="module")
def app(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("sturdy")
    count = demo.dataset.images["label"].isin(["apple", "bus"]).sum()
    bare = write_features(folder / "bare.npz", demo, ["apple", "bus"], ["0", "1"], domains=["one"] * count)
    with serving(fslviz_app("demo", bare), folder) as url:
        yield url


def use_any_control(page, rng):
    """Those of the page itself three times as often as the sidebar's. Menus go to an end half of the time."""
    parts = "stPopoverBody", rng.choice(["stSidebar", *["stMain"] * 3]), "stMain"
    offered = [page.get_by_test_id(part).locator(CONTROLS) for part in parts]
    controls = next(filter(lambda each: each.count(), offered), offered[-1])
    kinds = controls.evaluate_all("all => all.map(each => each.tagName + each.type)")
    kind = rng.choice(sorted(set(kinds)))
    control = controls.nth(rng.choice([place for place, each in enumerate(kinds) if each == kind]))
    name = control.evaluate("each => each.ariaLabel || each.textContent", timeout=2000)
    if NOT_PRESSED.search(name):
        return name
    control.click(timeout=2000, force=True)
    if control.get_attribute("role", timeout=2000) == "combobox":
        options = page.get_by_role("option")
        options.first.wait_for(timeout=2000)
        options.nth(rng.choice([0, -1, *rng.choices(range(options.count()), k=2)])).click(timeout=2000)
    elif kind.startswith("INPUT"):
        page.keyboard.type(rng.choice(["0", "7", "99999999999", "x"]))
        page.keyboard.press(rng.choice(["Enter", "End", "Home"]))
    if rng.random() < 0.4:
        page.keyboard.press("Escape")
    return name


@pytest.mark.parametrize("view", PAGES)
def test_a_random_walk_from_the_extremes(page, app, view):
    rng, used = random.Random(f"{SEED} {view}"), []
    for start in rng.sample(EXTREMES, 2 if STEPS < 10 else len(EXTREMES)):
        page.goto(f"{app}/{view.replace('episode', '')}?{urlencode(start)}")
        page.wait_for_url(re.compile("lam=|lesson="))
        for _ in range(STEPS):
            settle(page)
            assert page.get_by_test_id("stException").all_inner_texts() == [], (start, used)
            with suppress(NoSuchControl, IndexError):  # It is hidden, or went with a rerun.
                used.append(use_any_control(page, rng))
    settle(page)
    print(f"Used {len(used)} controls, {len(set(used))} by name.")
    assert len(used) >= STEPS


def test_mangled_links(app, demo):
    rng, tag = random.Random(SEED), tag_of(demo.dataset, demo.episode())
    edits = [
        f"{tag}{rest}" for rest in ("_", "_1", "_-1.2", "_1.1_1", "_99999999.1", "_0.1.2_3", ":0,0,99", ":x")
    ]
    views = [f"view={view}" for view in ("confusions", "why", "what-if")]
    starts = [*((view, "") for view in PAGES), *(("diagnose", f"{view}&episodes=100") for view in views)]

    with visiting(app) as visitor:
        for view, query in starts:
            visitor.open(view.replace("episode", ""), query or "data=demo")
            link = visitor.link
            names = [*link, *UNLISTED]
            cases = [
                {name: rng.choice(NONSENSE) for name in names if rng.random() < 0.4} for _ in range(STEPS)
            ]
            cases += [{"images": edit, "what_if": edit} for edit in rng.sample(edits, min(STEPS // 2, 8))]
            for case in cases:
                visitor.open(visitor.page, urlencode(link | case))
                assert [each.message for each in visitor.all("exception")] == [], (view, case)
                assert visitor.link.keys() & {"lam", "lesson"}


def test_a_deleted_folder_and_a_damaged_cache(page, demo, hub, glove, tmp_path):
    photos = write_demo_classes(tmp_path / "photos", demo, ["apple", "bus", "cat"], 6)
    command = fslviz_app(photos, "--backbone=resnet18", f"--glove={glove}")
    with serving(command, tmp_path, HF_HOME=HF_HOME) as url:
        visit(page, url)
        scores = page.locator(".fv-score").all_inner_texts()
    stored = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert {path.suffix for path in stored} == {".json", ".safetensors"}
    for path in stored:
        path.write_bytes(path.read_bytes()[:-20])
    with serving(command, tmp_path, HF_HOME=HF_HOME) as url:
        visit(page, url)
        assert page.locator(".fv-score").all_inner_texts() == scores
    with serving(command, tmp_path, HF_HOME=HF_HOME) as url:
        shutil.rmtree(photos)
        for view in ("", "gpn", "gml", "shift", "diagnose", "data"):
            page.goto(f"{url}/{view}")
            expect(page.get_by_text("Open photos again")).to_be_visible()
