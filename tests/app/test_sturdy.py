"""Whatever a visitor does, no traceback: the fixtures fail on one in the page, its scripts or the server's log.

For a longer walk: WALK_STEPS=500 WALK_SEED=1 pytest tests/app/test_sturdy.py
"""

import os
import random
import re
import shutil
from urllib.parse import urlencode

import pytest
from huggingface_hub.constants import HF_HOME
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

from fslviz.app.pages import PAGES
from fslviz.app.parameters import OF_PAGE
from fslviz.app.sidebar.editing import tag_of
from served import fslviz_app, serving
from tests.browser import settle, visit
from tests.support import write_demo_classes, write_features
from visitor import visiting

STEPS, SEED = int(os.environ.get("WALK_STEPS", 6)), int(os.environ.get("WALK_SEED", 0))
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


@pytest.fixture(scope="module")
def app(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("sturdy")
    count = demo.dataset.images["label"].isin(["apple", "bus"]).sum()
    bare = write_features(folder / "bare.npz", demo, ["apple", "bus"], ["0", "1"], domains=["one"] * count)
    with serving(fslviz_app("demo", bare), folder) as url:
        yield url


def use_any_control(page, rng):
    """Those of the page itself three times as often as the sidebar's. Menus go to an end half of the time.

    Returns its name, or None if it must not be pressed or went with a rerun first.
    """
    parts = "stPopoverBody", rng.choice(["stSidebar", *["stMain"] * 3]), "stMain"
    offered = [page.get_by_test_id(part).locator(CONTROLS).element_handles() for part in parts]
    controls = next(filter(None, offered))
    kinds = page.evaluate("all => all.map(each => each.tagName + each.type)", controls)
    kind = rng.choice(sorted(set(kinds)))
    control = rng.choice([each for each, own in zip(controls, kinds, strict=True) if own == kind])
    name, role = control.evaluate("each => [each.ariaLabel || each.textContent, each.role]")
    control.evaluate("each => each.scrollIntoView({block: 'center', inline: 'center'})")
    box = control.bounding_box()
    if NOT_PRESSED.search(name) or not box:
        return None
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    if role == "combobox":
        page.wait_for_timeout(300)
        if not (options := page.get_by_role("option").count()):
            return None
        place = rng.choice([0, options - 1, *rng.choices(range(options), k=2)])
        try:
            page.get_by_role("option").nth(place).click(timeout=10_000)
        except BrowserTimeout:  # A rerun has closed the menu.
            return None
    elif kind.startswith("INPUT"):
        page.keyboard.type(rng.choice(["0", "7", "99999999999", "x"]))
        page.keyboard.press(rng.choice(["Enter", "End", "Home"]))
    if rng.random() < 0.4:
        page.keyboard.press("Escape")
    return name


@pytest.mark.parametrize("view", PAGES)
def test_a_random_walk_from_the_extremes(page, app, view):
    rng, used = random.Random(f"{SEED} {view}"), []
    for start in rng.sample(EXTREMES, 1 if STEPS < 10 else len(EXTREMES)):
        page.goto(f"{app}/{view.replace('episode', '')}?{urlencode(start)}")
        page.wait_for_selector(".st-key-heading")
        for _ in range(STEPS):
            for _ in range(20):
                settle(page)
                assert page.get_by_test_id("stException").all_inner_texts() == [], (start, used)
                if (name := use_any_control(page, rng)) is not None:
                    used.append(name)
                    break
            else:
                pytest.fail(f"No control could be used after {used}.")
    settle(page)
    print(f"Used {len(used)} controls, {len(set(used))} by name.")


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
            names = OF_PAGE[view]
            cases = [
                {name: rng.choice(NONSENSE) for name in names if rng.random() < 0.4} for _ in range(STEPS)
            ]
            cases += [{"images": edit, "what_if": edit} for edit in rng.sample(edits, min(STEPS // 2, 8))]
            for case in cases:
                visitor.open(visitor.page, urlencode(link | case))
                assert [each.message for each in visitor.all("exception")] == [], (view, case)
                assert visitor.link.keys() <= set(names)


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
