"""The link is the view: after Back, Forward or a reload, in a second browser, and in an export.

For a longer walk: WALK_STEPS=60 WALK_SEED=1 pytest tests/app/test_links.py
"""

import os
import random
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from fslviz.analysis.edits import with_support_domain
from fslviz.app.sidebar.editing import encoded
from tests.browser import choose, download, filled_in, query_of, settle, visit, watched_page

STEPS, SEED = int(os.environ.get("WALK_STEPS", 14)), int(os.environ.get("WALK_SEED", 0))
# All that the main figure says and how its controls stand, but for what only the app or only an export has.
VIEW = """() => {
  const figure = document.querySelector(".fv:has(.fv-screen)")?.cloneNode(true);
  if (!figure) return null;
  const extras =
    ".fv-tooltip, .fv-title, .fv-actions, .fv-plot, .fv-on-screen, :is(.fv-mistake, .fv-what-if) .fv-button";
  for (const extra of figure.querySelectorAll(extras)) extra.remove();
  const all = (selector) => [...document.querySelectorAll(`.fv-screen ${selector}`)];
  const chosen = all(":is([aria-selected=true], [aria-pressed=true])").map((each) => each.textContent);
  return [figure.textContent, ...chosen, ...all(":is(input, select)").map((each) => each.value)].join("|");
}"""


def view_of(page):
    filled_in(page)
    return page.wait_for_function(VIEW).json_value()


def assert_shows(page, view):
    page.wait_for_function(f"wanted => ({VIEW})() === wanted", arg=view, timeout=30_000)


def press(name):
    return lambda page, rng: page.get_by_role("button", name=name).locator("visible=true").first.click()


def any_of(selector):
    return lambda page, rng: page.locator(selector).nth(rng.randrange(page.locator(selector).count())).click()


def slide(page, rng):
    slider = page.locator(".fv-screen input[type=range]")
    slider.click(position={"x": rng.uniform(0.1, 0.9) * slider.bounding_box()["width"], "y": 10})


def lasso(page, rng):
    box = page.locator("[data-ready]").first.bounding_box()
    corners = [(rng.uniform(0.4, 0.9), 0.02), (0.9, 0.98), (0.02, 0.98), (0.02, 0.02)]
    points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point, steps=4)
    page.mouse.up()


def in_lesson(page, rng):
    if page.locator(".fv-control[inert]").count():
        return any_of(".fv-choice")(page, rng)
    return (any_of(".fv-control button") if page.locator(".fv-control button").count() else slide)(page, rng)


def keys(page, rng):
    page.keyboard.press(rng.choice(["h", "+", "m", "ArrowRight", "End"]))


IN_THE_FIGURE = {  # These change the present entry of the history.
    "gpn": [slide],
    "gml": [slide, keys, keys, any_of(".fv-tabs button")],
    "shift": [lasso],
    "learn": [in_lesson],
}
LINKS = {"gpn": "GPN", "gml": "GML", "shift": "Shift", "learn": "Learn"}


def test_a_random_walk_through_the_history(browser, page, app, tmp_path):
    rng = random.Random(SEED)
    visit(page, f"{app}/gml?queries=4&projection=pca")
    entries, place = [view_of(page)], 0
    for _ in range(STEPS):
        here, luck = urlsplit(page.url).path[1:], rng.random()
        if luck < 0.2 and place:
            page.go_back()
            assert_shows(page, entries[(place := place - 1)])
        elif luck < 0.35 and entries[place + 1 :]:
            page.go_forward()
            assert_shows(page, entries[(place := place + 1)])
        elif luck < 0.65:
            if luck < 0.5 or here == "learn":
                page.get_by_role(
                    "link", name=LINKS[rng.choice([each for each in LINKS if each != here])]
                ).click()
            else:
                press("New episode")(page, rng)
            page.wait_for_function(f"last => ![last, null].includes(({VIEW})())", arg=entries[place])
            entries[(place := place + 1) :] = [view_of(page)]
            rng.choice(IN_THE_FIGURE[urlsplit(page.url).path[1:]])(page, rng)
        else:
            rng.choice(IN_THE_FIGURE[here])(page, rng)
        entries[place] = view_of(page)
    with watched_page(browser) as second:
        for number in reversed(range(place + 1)):
            assert_shows(page, entries[number])
            settle(page)
            second.goto(page.url)
            assert_shows(second, entries[number])
            second.goto(download(page, "Export", tmp_path / f"{number}.html").as_uri())
            assert_shows(second, entries[number])
            if number % 3 == 0:
                page.reload()
                assert_shows(page, entries[number])
            if number:
                page.go_back()
    assert place > 1


def test_back_never_shows_a_truth_that_was_hidden_nor_a_what_if_unasked(page, app):
    visit(page, f"{app}/gml")
    counter, banner = page.locator(".fv-counter"), page.locator(".fv-what-if")
    page.keyboard.press("m")
    step = counter.inner_text()
    press("What if this one")(page, None)
    expect(banner).to_be_visible()
    expect(counter).to_have_text(step)
    press("Hide truth")(page, None)
    press("New episode")(page, None)
    expect(counter).to_have_text("1 / 75")
    press("Show truth")(page, None)
    page.go_back()
    expect(counter).to_have_text(step)
    expect(page.get_by_role("button", name="Show truth")).to_be_visible()
    page.go_forward()
    expect(counter).to_have_text("1 / 75")
    page.get_by_role("spinbutton", name="Episode").fill("0")
    page.keyboard.press("Enter")
    expect(counter).to_have_text(step)
    expect(banner).to_have_count(0)


def test_a_playing_player_is_in_the_link_and_a_quick_change_of_page_keeps_lam(page, app):
    visit(page, f"{app}/gml?speed=8")
    page.keyboard.press("Space")
    page.wait_for_url(re.compile(r"step=[12]\d"))
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.get_by_role("link", name="GPN").click()
    page.get_by_role("slider", name="λ").wait_for()
    page.evaluate("""() => {
      const slider = Object.assign(document.querySelector("[aria-label=λ]"), { value: 13 });
      slider.dispatchEvent(new Event("input"));
      document.querySelector("[data-testid=stTopNavLink]").click();
    }""")
    expect(page.locator("[data-method=GPN]")).to_contain_text("λ = 0.13")


def test_a_point_of_the_scatter_opens_with_its_method_and_back_returns(page, app):
    visit(page, f"{app}/shift?projection=pca&queries=2&method=pt-map")
    before = view_of(page)
    point = page.locator(".fv-plot-area[data-ready] .point").nth(40)
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()  # Plotly clicks the point that it has found hovered.
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("[data-method='PT-MAP']")).to_be_visible()
    assert query_of(page)["episode"] != "0"
    page.go_back()
    assert_shows(page, before)
    assert query_of(page)["episode"] == "0"


def test_a_saved_what_if_opens_whole_from_its_own_tab(page, app, tmp_path):
    what_if = f"{app}/diagnose?view=what-if&method=gpn"
    visit(page, f"{what_if}&episode=4&lam_after=0.05&backbone_after=resnet18")
    after = page.locator("[data-side=After] .fv-side-title")
    saved = after.inner_text()
    press("Keep")(page, None)
    path = download(page, "Save this episode", tmp_path / "episode.json")
    visit(page, what_if)
    press("Keep")(page, None)
    page.locator("input[type=file]").set_input_files(path)
    expect(after).to_have_text(saved, use_inner_text=True)
    assert "ResNet-18, λ = 0.05" in saved


@pytest.mark.parametrize("path", ["", "gpn", "gml", "shift", "diagnose"])
def test_an_edited_episode_says_so_in_the_figure(page, app, demo, tmp_path, path):
    drawn = demo.episode(queries=3)
    images = encoded(demo.dataset, drawn, with_support_domain(demo.dataset, drawn, "icon"))
    visit(page, f"{app}/{path}?queries=3&images={images}&present=1&view=why&projection=pca")
    expect(page.locator(".fv-edited")).to_be_visible()
    if path not in ("", "diagnose"):
        page.goto(download(page, "Export", tmp_path / "figure.html").as_uri())
        expect(page.locator(".fv-edited")).to_be_visible()


def test_a_report_is_kept_for_all_who_wait_for_it(browser, page, app, tmp_path):
    address = f"{app}/diagnose?view=why&episodes=100&methods=protonet&queries=2&way=2"
    visit(page, address)
    press("Keep")(page, None)
    press("Report on the run")(page, None)
    expect(page.get_by_text("Making the report")).to_be_visible()
    page.goto("about:blank")
    with watched_page(browser) as second:
        second.goto(address)
        page.goto(address)
        files = [download(each, "Download the report", tmp_path / str(id(each))) for each in (second, page)]
    assert files[0].read_bytes() == files[1].read_bytes() and b"Summary" in files[0].read_bytes()


def test_each_click_makes_one_entry_and_no_link_on_the_way_loses_the_step(page, app):
    visit(page, f"{app}/gml?step=20&truth=hidden&embed_options=light_theme")
    first, addresses = page.evaluate("history.length"), []
    assert first == 2  # with the blank page before it
    page.on("framenavigated", lambda frame: addresses.append(frame.url))
    press("Present")(page, None)
    page.wait_for_url("**present=1*")
    settle(page)
    assert addresses and all("step=20" in each and "embed_options=" in each for each in addresses)
    page.keyboard.press("End")
    page.get_by_role("link", name="GPN").click()
    page.get_by_role("slider", name="λ").wait_for()
    settle(page)
    assert page.evaluate("history.length") == first + 2
    page.go_back()
    expect(page.locator(".fv-counter")).to_have_text("75 / 75")
    page.go_back()
    expect(page.locator(".fv-counter")).to_have_text("20 / 75")
    settle(page)
    assert page.evaluate("history.length") == first + 2 and "present" not in query_of(page)


def test_a_menu_takes_lam_along_and_back_across_pages_restores_the_sidebar(page, app):
    visit(page, f"{app}/gpn")
    page.get_by_role("slider", name="λ").fill("13")
    choose(page, "Way", "3")
    page.get_by_role("link", name="Episode").click()
    expect(page.locator("[data-method=GPN]")).to_contain_text("λ = 0.13")
    choose(page, "Way", "4")
    expect(page.locator(".fv-support b")).to_have_count(4)
    page.evaluate("history.go(-3)")
    expect(page.locator(".fv-value")).to_have_text("λ = 0.13")
    settle(page)
    assert query_of(page)["way"] == "5"
    expect(page.locator(".fv-prototype")).to_have_count(5)
