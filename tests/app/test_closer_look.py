"""The closer look and its heat maps, in a browser."""

import pytest
from huggingface_hub.constants import HF_HOME
from playwright.sync_api import expect

import fslviz
from served import fslviz_app, serving
from tests.browser import settle, visit

PAINTED = "canvas => canvas.toDataURL()"


@pytest.fixture(scope="module")
def app(hub, tmp_path_factory):
    with serving(fslviz_app(), tmp_path_factory.mktemp("closer"), HF_HOME=HF_HOME) as url:
        yield url


def requests_of(page):
    made = []
    page.on("request", lambda request: "/look/" in request.url and made.append(request.url))
    return made


def test_a_picture_opens_large_with_its_map_and_its_matches(app, page, demo):
    asked = requests_of(page)
    visit(page, f"{app}/?methods=protonet")
    assert not asked
    tile = page.locator(".fv-tile").nth(12)
    query = int(tile.get_attribute("data-image")) - 5
    tile.click()
    figure = fslviz.heat_map(demo, demo.episode(), query, label=0, against=1)
    page.get_by_label("Evidence for").select_option("0")
    page.get_by_label("against", exact=True).select_option("1")
    expect(page.locator(".fv-look-sums tr").last).to_contain_text(f"{figure.score:+.2f}".replace("-", "−"))
    expect(page.locator(".fv-look-tools")).to_contain_text("128 × 128 px")

    stage, veil = page.locator(".fv-zoom"), page.locator(".fv-look-examples canvas").first
    veil.wait_for(state="attached")
    stage.hover()
    in_the_middle = veil.evaluate(PAINTED)
    stage.hover(position={"x": 200, "y": 30})
    assert veil.evaluate(PAINTED) != in_the_middle

    stage.press("+")
    expect(stage).to_have_attribute("data-zoom", "1.50")
    before = page.locator(".fv-zoomed").bounding_box()
    stage.press("ArrowDown")
    assert page.locator(".fv-zoomed").bounding_box()["y"] < before["y"]
    page.mouse.wheel(0, 500)
    expect(stage).to_have_attribute("data-zoom", "1.00")
    page.get_by_role("button", name="As DINOv2-S gets it").click()
    expect(page.locator(".fv-look-given")).to_contain_text("126 × 126 px")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)


def test_the_map_follows_lam_with_no_request(app, page):
    visit(page, f"{app}/gpn")
    page.get_by_role("button", name="Heat map").click()
    canvas, slider = page.locator(".fv-lam-heat canvas"), page.get_by_role("slider", name="λ", exact=True)
    canvas.wait_for()
    asked, seen = requests_of(page), set()
    for lam in ("0", "50", "100"):
        slider.fill(lam)
        seen.add(canvas.evaluate(PAINTED))
    assert len(seen) == 3 and not asked


def test_the_player_why_and_compare_show_maps(app, page):
    visit(page, f"{app}/gml?step=30&tab=heat")
    expect(page.locator(".fv-details")).to_contain_text("centroid factors at step 30")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".fv-details")).to_contain_text("centroid factors at step 31")
    visit(page, f"{app}/diagnose?view=why")
    expect(page.locator(".fv-worst canvas")).to_have_count(3)
    visit(page, f"{app}/diagnose?view=compare&episodes=100")
    expect(page.locator(".fv-heat-pair canvas")).to_have_count(4)


def test_a_download_is_announced_and_waits_for_the_readers_word(page, tmp_path):
    with serving(fslviz_app(), tmp_path, HF_HOME=str(tmp_path / "empty"), HF_HUB_OFFLINE="1") as url:
        visit(page, f"{url}/diagnose?view=why")
        status = page.locator(".fv-heat-status").first
        expect(status).to_contain_text("downloads ResNet-18 (47 MB) and DINOv2-S (88 MB)")
        status.get_by_role("button").click()
        expect(status).to_contain_text("Cannot reach huggingface.co")
        settle(page)


def test_a_saved_map_and_a_report_play_offline(demo, hub, page, tmp_path):
    fslviz.heat_map(demo, demo.episode(), 0, "gpn").save(tmp_path / "map.html")
    page.goto((tmp_path / "map.html").as_uri())
    before = page.locator(".fv-look-heat").evaluate(PAINTED)
    page.get_by_label("against", exact=True).select_option("4")
    assert page.locator(".fv-look-heat").evaluate(PAINTED) != before
    expect(page.locator(".fv-look-examples img")).to_have_count(2)
    (tmp_path / "report.html").write_text(
        fslviz.report(fslviz.diagnose(demo, "protonet", 2)), encoding="utf-8"
    )
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".fv-worst canvas")).to_have_count(6)
