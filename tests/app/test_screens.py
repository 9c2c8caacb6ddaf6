"""Phones, tablets and small projectors, by touch; and a second browser engine."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fslviz.app.views.diagnose import VIEWS
from fslviz.lessons import LESSONS, WITH_UMAP
from tests.browser import filled_in, query_of, settle, visit, watched_page
from tests.firefox import firefox

SCREENS = {"phone": (390, 760), "tablet": (820, 1100), "old projector": (1024, 768)}
MAIN_PARTS = {  # path: what must be large enough to read
    "?way=10&queries=3": ".fv-board",
    "gpn": ".fv-prototypes > svg",
    "gml": ".fv-vis canvas",
    "shift?projection=pca": "[data-space]",
    "diagnose?view=why": ".fv-failure",
    "learn?lesson=2&choice=0": ".fv-stage",
}
SIDEWAYS = """() => [...document.querySelectorAll("[data-testid=stMain], .fv-screen, .fv-board")]
  .filter((each) => each.scrollWidth > each.clientWidth + 6).map((each) => each.className)"""


@contextmanager
def touched(browser, screen):
    size = dict(zip(("width", "height"), SCREENS[screen], strict=True))
    with watched_page(browser, viewport=size, has_touch=True, is_mobile=True) as page:
        yield page


@pytest.mark.parametrize("screen", SCREENS)
def test_nothing_is_squeezed_or_runs_off_the_side(browser, app, screen):
    with touched(browser, screen) as page:
        for path, part in MAIN_PARTS.items():
            visit(page, f"{app}/{path}")
            box = page.locator(part).first.bounding_box()
            assert box["width"] > 300 and box["height"] > 90, path
            assert page.evaluate(SIDEWAYS) == [], path
            expect(page.locator(".st-key-heading h3")).to_be_in_viewport()


def test_a_phone_can_do_all_by_touch(browser, app):
    with touched(browser, "phone") as page:
        visit(page, f"{app}/?present=1")
        page.locator(".fv-bin .fv-tile").first.tap()
        expect(page.get_by_role("tooltip")).to_contain_text("ProtoNet: ")
        page.get_by_test_id("stMain").get_by_role("button", name="New episode").tap()
        page.wait_for_url("**episode=1*")
        expect(page.get_by_role("tooltip")).to_be_hidden()
        expect(page.get_by_test_id("stExpandSidebarButton")).to_be_visible()

        visit(page, f"{app}/gml")
        stage = page.locator(".fv-vis")
        stage.tap(position=stage.evaluate("({ network }) => network.canvasToDOM(network.getPosition(40))"))
        expect(page.locator(".fv-verdict .fv-tile")).to_have_attribute("data-image", "40")

        visit(page, f"{app}/shift?projection=pca")
        page.get_by_role("button", name="Draw a loop").tap()
        page.locator("[data-ready]").first.scroll_into_view_if_needed()
        box, finger = page.locator("[data-ready]").first.bounding_box(), page.context.new_cdp_session(page)
        for turn, (x, y) in enumerate([(0.1, 0.1), (0.5, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)]):
            point = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
            kind = "touchMove" if turn else "touchStart"
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
            page.wait_for_timeout(120)
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(page.locator(".fv-strip .fv-tile").first).to_be_visible()
        assert query_of(page)["lasso"]


def test_classes_that_do_not_fit_are_announced(page, app):
    visit(page, f"{app}/?way=20&queries=5")
    assert page.evaluate(SIDEWAYS) == []
    expect(page.locator(".fv-more")).to_contain_text("more classes")
    page.locator(".fv-support").last.scroll_into_view_if_needed()
    page.locator(".fv-board").evaluate("board => board.scrollTo(0, board.scrollHeight)")
    expect(page.locator(".fv-more")).to_be_hidden()


def test_a_presented_lesson_shows_all_its_bars_and_its_footnote(page, app):
    page.set_viewport_size({"width": 1280, "height": 720})
    visit(page, f"{app}/learn?lesson=6&choice=0&present=1")
    filled_in(page)
    for part in (".fv-group", ".fv-note"):
        expect(page.locator(part).last).to_be_in_viewport(ratio=0.99)


def test_the_main_pages_in_firefox(app, tmp_path):
    shows = "document.querySelector('.fv-counter')?.textContent === '{} / 75'".format
    with firefox(tmp_path) as browser:
        for turn, (path, part) in enumerate(MAIN_PARTS.items()):
            browser.open(f"{app}/{path}", *SCREENS["phone" if turn % 2 else "old projector"])
            browser.until(f"document.querySelector('{part}')?.getBoundingClientRect().width > 300")
            assert browser.evaluate(f"({SIDEWAYS})()") == [], path
        browser.open(f"{app}/gml", 1366, 768)
        browser.until(shows(1))
        for button in (
            '[aria-label="To the end"]',
            "[data-testid=stSidebar] [data-testid=stBaseButton-primary]",
        ):
            browser.evaluate(f"document.querySelector('{button}').click()")
        browser.until(f"{shows(1)} && location.search.includes('episode=1')")
        browser.evaluate("history.back()")
        browser.until(shows(75))


EVERY_PAGE = [
    "",
    "?way=10&queries=3&methods=protonet,gml@resnet18:raw",
    "?mode=draw",
    "gpn",
    *(f"gml?step=30&tab={tab}" for tab in ("evidence", "funnel", "sigmoids")),
    "shift?projection=pca",
    *(f"diagnose?view={view}&episodes=20" for view in VIEWS if view != "remedies"),
    "data",
    "classify",
    "train",
    *(f"learn?lesson={number}&choice=0" for number in LESSONS if number != WITH_UMAP),
]
UNREADABLE = (Path(__file__).parent / "unreadable_text.js").read_text(encoding="utf-8").partition("\n")[2]


def test_no_text_is_cut_off_or_covered_on_any_page(browser, app):
    faults = {}
    with touched(browser, "phone") as phone, watched_page(browser) as desk:
        for path in EVERY_PAGE:
            for page, widths in ((phone, [390]), (desk, [1024, 1280])):
                page.goto(f"{app}/{path}")
                page.wait_for_selector(".st-key-heading h3")
                settle(page)
                filled_in(page)
                for width in widths:
                    page.set_viewport_size({"width": width, "height": 760})
                    page.wait_for_timeout(500)
                    faults[path, width] = page.evaluate(UNREADABLE)
    assert {place: found for place, found in faults.items() if found} == {}


def test_the_search_for_unreadable_text_finds_both_kinds(page):
    page.set_content(
        "<div data-testid=stMain><p style='width:30px;overflow:hidden'>truncated</p>"
        "<p>below</p><p style='margin-top:-34px'>above</p><p>fine</p></div>"
    )
    assert page.evaluate(UNREADABLE) == ['"truncated" is cut off', '"below" lies over "above"']


def test_on_a_phone_the_players_verdict_is_in_view_with_its_buttons(browser, app):
    with touched(browser, "phone") as page:
        visit(page, f"{app}/gml?step=30")
        for part in (".fv-transport", ".fv-verdict"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
