import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import softmax

from tests.browser import choose, filled_in, query_of, settle, visit


def test_the_first_page_shows_what_the_library_computes(page, app, demo):
    visit(page, app)
    episode = demo.episode()
    for method in ("protonet", "gpn", "gml"):
        expected = demo.run(method, episode)
        expect(page.locator(f"[data-method='{expected.title}']")).to_contain_text(
            f"{expected.correct.sum()} of 75"
        )
    expect(page.locator(".fv-support b")).to_have_text([demo.dataset.labels[c] for c in episode.classes])
    page.locator(".fv-bin .fv-tile").first.hover()
    expect(page.get_by_role("tooltip")).to_contain_text("ProtoNet: ")


def test_everything_follows_lam_while_it_is_dragged(page, app, demo):
    visit(page, f"{app}/gpn?episode=3")
    episode = demo.episode(3)
    protonet = demo.run("protonet", episode)
    slider = page.get_by_role("slider", name="λ")
    box = slider.bounding_box()
    traffic = len(page.frames_sent), len(page.requests_made)
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    places = set()
    for share in (1.0, 0.0, 0.3):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=4)
        lam = int(slider.input_value()) / 100
        assert lam == pytest.approx(share, abs=0.03)
        gpn = demo.run("gpn", episode, lam=lam)
        assert (
            page.locator(".fv-query").evaluate_all("all => all.map(q => +q.dataset.label)")
            == gpn.labels.tolist()
        )
        expect(page.locator("[data-count=fixed]")).to_have_text(str((gpn.correct & ~protonet.correct).sum()))
        expect(page.locator("[data-count=broken]")).to_have_text(str((~gpn.correct & protonet.correct).sum()))
        places.add(page.locator(".fv-prototype").first.get_attribute("transform"))
    assert len(places) == 3
    page.mouse.up()
    page.wait_for_url(f"**lam={lam}*")
    assert (len(page.frames_sent), len(page.requests_made)) == traffic

    expect(page.locator(".fv-paths")).to_contain_text("optical instrument")
    page.get_by_role("link", name="Episode").click()
    expect(page.locator("[data-method=GPN]")).to_contain_text(f"λ = {lam}")
    expect(page.locator("[data-method=GPN]")).to_contain_text(f"{gpn.correct.sum()} of 75")
    settle(page)
    assert (query_of(page)["lam"], query_of(page)["episode"]) == (str(lam), "3")


@pytest.mark.parametrize("preset", ["gml", "gml-paper"])
def test_gml_steps_in_the_browser_and_shows_its_sums(page, app, demo, preset):
    visit(page, f"{app}/gml?preset={preset}")
    steps = demo.trace(preset, demo.episode()).steps
    counter, layout = page.locator(".fv-counter"), "document.querySelector('.fv-vis').network.getPositions()"
    before = len(page.frames_sent), len(page.requests_made), page.evaluate(layout)

    def assert_shows(position):
        expect(counter).to_have_text(f"{position} / 75")
        step = steps[position - 1]
        assert page.locator(".fv-verdict .fv-tile").get_attribute("data-image") == str(step.variable)
        expect(page.locator(".fv-verdict")).to_contain_text(f"entropy {round(step.entropy, 4):.3f}")
        cells = page.locator(".fv-evidence td").all_inner_texts()
        table = np.array([float(cell.replace("−", "-").replace("·", "0")) for cell in cells]).reshape(-1, 5)
        np.testing.assert_allclose(table[:-1].sum(0), table[-1], atol=0.005 * len(table))
        np.testing.assert_allclose(softmax(table[-1]), step.probabilities, atol=0.005)

    page.get_by_role("button", name="Step", exact=True).click()
    assert_shows(2)
    for key, position in (("ArrowRight", 3), ("End", 75), ("ArrowLeft", 74)):
        page.keyboard.press(key)
        assert_shows(position)
    page.get_by_role("slider", name="Step").fill("40")
    assert_shows(40)
    for key in "+++ ":
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    assert_shows(75)
    page.get_by_role("button", name="Step back").click()
    page.wait_for_url("**step=74*")
    assert (len(page.frames_sent), len(page.requests_made), page.evaluate(layout)) == before
    page.reload()
    assert_shows(74)
    page.get_by_role("button", name="New episode").click()
    expect(counter).to_have_text("1 / 75")


def test_the_map_shows_pictures_on_hover_and_under_a_lasso(page, app):
    visit(page, f"{app}/shift")
    filled_in(page)
    box = page.locator("[data-space=raw][data-ready]").bounding_box()
    tiles = page.locator(".fv-map").first.locator(".fv-tile")
    centres = tiles.evaluate_all(
        "all => all.map(t => t.getBoundingClientRect()).map(r => [r.x + r.width / 2, r.y + r.height / 2])"
    )
    page.mouse.move(*centres[20], steps=3)
    expect(page.locator(".fv-card img")).to_have_attribute(
        "src", tiles.nth(20).locator("img").get_attribute("src")
    )

    xs = np.sort([x for x, _ in centres])
    gap = 20 + int(np.diff(xs[20:60]).argmax())
    left, right, top, bottom = (
        box["x"] + 3,
        (xs[gap] + xs[gap + 1]) / 2,
        box["y"] + 3,
        box["y"] + box["height"] - 3,
    )
    page.mouse.move(right, top)
    page.mouse.down()
    for corner in ((right, bottom), (left, bottom), (left, top)):
        page.mouse.move(*corner, steps=5)
    page.mouse.up()
    expect(page.locator(".fv-strip .fv-tile")).to_have_count(gap + 1)
    chosen = page.locator(".fv-strip .fv-tile").evaluate_all("all => all.map(t => +t.dataset.image)")
    assert sorted(chosen) == [index for index, (x, _) in enumerate(centres) if x < right]


def test_the_map_of_a_class_and_of_a_split(page, app, demo):
    visit(page, f"{app}/shift?scope=class&class=cat&projection=pca")
    expect(page.locator(".fv-map-legend")).to_contain_text("knowledge prototype")
    cats = demo.dataset.pool(demo.dataset.labels.index("cat"))
    expect(page.locator("[data-space=raw] img")).to_have_count(len(cats))
    expect(page.locator("[data-space=raw] .fv-star")).to_have_count(1)
    page.get_by_role("radio", name="Split", exact=True).click()
    expect(page.locator("[data-space=adapted] .point")).to_have_count(len(demo.dataset.rows_in("test")))
    as_pca = page.locator(".fv[data-figure]").first.get_attribute("data-figure")
    page.get_by_role("radio", name="t-SNE").click()
    expect(page.get_by_text("This is PCA")).to_be_visible()
    expect(page.get_by_text("This is PCA")).to_be_hidden(timeout=120_000)
    expect(page.locator(".fv[data-figure]").first).not_to_have_attribute("data-figure", as_pca)


def test_controls_offer_only_what_the_data_can_give(page, app):
    visit(page, app)
    choose(page, "Query from", "clipart")
    expect(page.get_by_test_id("stSidebar")).to_contain_text(
        "at most 13, because class 'alarm_clock' has 14 images"
    )
    assert query_of(page)["queries"] == "13"
    page.keyboard.press("Escape")
    choose(page, "Query from", "sketch")
    page.wait_for_url("**queries=15*")
    assert query_of(page)["query_domain"] == "clipart,sketch"
    page.keyboard.press("Escape")
    choose(page, "Shot", "5")
    expect(page.locator(".fv-board")).to_contain_text("λ = 0.7")


def test_a_link_reopens_the_same_view(page, app):
    visit(page, f"{app}/?way=3&imbalance=2&backbone=dinov2&space=raw&seed=9")
    first = page.locator(".fv").get_attribute("data-figure")
    page.get_by_role("button", name="New episode").click()
    expect(page.locator(".fv")).not_to_have_attribute("data-figure", first)
    settle(page)
    figure, url = page.locator(".fv").get_attribute("data-figure"), page.url
    page.go_back()
    expect(page.locator(".fv")).to_have_attribute("data-figure", first)
    visit(page, url)
    expect(page.locator(".fv")).to_have_attribute("data-figure", figure)


@pytest.mark.parametrize("path", ["", "gpn", "gml", "shift"])
@pytest.mark.parametrize(
    "query",
    [
        "",
        "way=2&queries=1",
        "way=99&shot=x&queries=-1&lam=nan&imbalance=1e-9&seed=1e99&backbone=,&step=²&split=no",
    ],
)
def test_every_page_fits_a_projector_whatever_the_link(page, app, path, query):
    visit(page, f"{app}/{path}?{query}")
    box = page.locator(".fv-screen").bounding_box()
    assert box["y"] + box["height"] <= 768 and box["x"] + box["width"] <= 1366


def test_a_figure_stays_if_its_data_changes_while_the_script_loads(page, app):
    held = []
    page.route("**/component.js", lambda route: held.append(route))
    page.goto(app, wait_until="commit")
    page.get_by_text("More settings").wait_for()
    settle(page)
    page.get_by_test_id("stSidebar").get_by_role("button", name="New episode").click()
    page.wait_for_url(re.compile("episode=1"), wait_until="commit")
    settle(page)
    held[0].continue_()
    page.wait_for_selector(".fv-board")
    page.wait_for_timeout(500)
    expect(page.locator(".fv-board")).to_be_visible()


def test_the_players_keys_work_after_any_click(page, app):
    visit(page, app)
    page.get_by_role("link", name="GML").click()
    counter = page.locator(".fv-counter")
    expect(counter).to_be_visible()
    page.get_by_text("More settings").click()
    settle(page)
    for click in (
        page.get_by_role("button", name="New episode").click,
        page.get_by_role("radio", name="raw").click,
        lambda: choose(page, "Shot", "2"),
    ):
        expect(counter).to_be_visible()
        figure = page.locator(".fv[data-figure]").get_attribute("data-figure")
        click()
        expect(page.locator(".fv[data-figure]")).not_to_have_attribute("data-figure", figure)
        settle(page)
        page.keyboard.press("Space")
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        page.keyboard.press("End")
        expect(counter).to_have_text("75 / 75")
    assert query_of(page)["episode"] == "1"

    for link, figure in (("GPN", ".fv-lam"), ("Shift", ".fv-maps")):
        page.get_by_role("link", name=link).click()
        expect(page.locator(figure)).to_be_visible()
        settle(page)
    page.go_back()
    expect(page.locator(".fv-lam")).to_be_visible()
    settle(page)
    page.go_back()
    expect(counter).to_have_text("75 / 75")


def test_a_change_of_page_may_overtake_a_figures_report(page, app):
    visit(page, f"{app}/gpn")
    page.get_by_role("slider", name="λ").click(position={"x": 30, "y": 10})
    page.get_by_role("link", name="Episode").click()
    expect(page.locator("[data-method=GPN]")).to_be_visible()


def test_back_after_a_drag_and_a_link_after_presenting(page, app):
    visit(page, f"{app}/gpn")
    page.get_by_role("button", name="New episode").click()
    page.wait_for_url("**episode=1*")
    settle(page)
    page.get_by_role("slider", name="λ").click(position={"x": 30, "y": 10})
    page.go_back()
    settle(page)
    assert (query_of(page)["episode"], query_of(page)["lam"]) == ("0", "auto")
    expect(page.locator(".fv-value")).to_have_text("λ = 0.50")

    visit(page, f"{app}/gml?truth=hidden&step=20")
    page.wait_for_timeout(400)
    page.get_by_role("button", name="Present").click()
    page.wait_for_url("**present=1*")
    assert (query_of(page)["step"], query_of(page)["truth"]) == ("20", "hidden")


def test_the_first_stop_for_tab_leads_past_the_sidebar(page, app):
    visit(page, f"{app}/gpn")
    # The heading's help, Export, Present and two terms come before λ.
    for key in ("Tab", "Enter", *["Tab"] * 6, "End"):
        page.keyboard.press(key)
    expect(page.locator(".fv-value")).to_have_text("λ = 1.00")
