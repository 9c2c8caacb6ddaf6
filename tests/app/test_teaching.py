import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import fslviz
from fslviz.glossary import TERMS
from served import fslviz_app, serving
from tests.browser import download, query_of, settle, visit


def test_a_lesson_reveals_nothing_before_the_prediction_and_then_needs_no_server(app, page):
    visit(page, f"{app}/learn")
    figure = page.locator(".fv-show")
    page.locator("[data-cell='0.1']").click()
    assert (
        not re.search(r"\d\.\d", figure.inner_text()) and figure.locator(".fv-stage .fv-wrong").count() == 0
    )
    sent, data = len(page.frames_sent), fslviz.lesson(1).data
    page.locator(".fv-choice").first.click()
    expect(page.locator(".fv-verdict")).to_have_text(f"Not so. {data['why']}")
    expect(page.locator("[data-cell='0.1']")).to_contain_text("you")
    figure.get_by_role("button", name="10", exact=True).click()
    expect(page.locator(".fv-formula")).to_contain_text(data["frames"][-1]["working"][1])
    assert len(page.frames_sent) == sent
    page.get_by_role("link", name="Open in the explorer").click()
    page.wait_for_selector(".fv-board")
    names = [style["name"] for style in data["frames"][0]["panel"]["styles"]]
    assert page.locator(".fv-support b").all_inner_texts() == names and query_of(page)["shot"] == "10"
    page.go_back()
    expect(page.locator(".fv-verdict")).to_be_visible()


def test_on_a_phone_the_verdict_is_on_screen_after_answering(app, page):
    page.set_viewport_size({"width": 390, "height": 760})
    visit(page, f"{app}/learn")
    expect(page.locator(".fv-terms")).to_contain_text(TERMS["episode"])
    page.locator(".fv-choice").last.click()
    expect(page.locator(".fv-verdict")).to_be_in_viewport(ratio=0.99)


def test_lesson_threes_layers_are_in_the_explorer(app, page):
    visit(page, f"{app}/?backbone=resnet18&space=raw&methods=trained+on+icon")
    expect(page.locator("[data-method='trained on icon']")).to_be_visible()


def test_presenting_hides_the_sidebar_enlarges_the_text_and_follows_the_page(app, page):
    def size():
        return page.locator(".fv-lead").first.evaluate("node => parseFloat(getComputedStyle(node).fontSize)")

    visit(page, f"{app}/")
    usual = size()
    visit(page, f"{app}/?present=1")
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    assert size() > 1.15 * usual
    page.get_by_test_id("stMain").get_by_role("button", name="New episode").click()
    page.wait_for_url(re.compile("episode=1"))
    page.get_by_role("link", name="GPN").click()
    page.wait_for_url(re.compile("gpn.*present=1"))
    page.get_by_role("button", name="Stop presenting").click()
    expect(page.get_by_test_id("stSidebar")).to_be_visible()


@pytest.mark.parametrize(("path", "control"), [("gpn", "input[type=range]"), ("gml", "canvas")])
def test_exports_play_offline_and_images_show_the_figure(app, page, tmp_path, path, control):
    visit(page, f"{app}/{path}")
    figure = page.locator(".fv[data-figure]").first
    figure.get_by_role("slider").press("End")
    if path == "gml":
        page.keyboard.press("h")
    lead = figure.locator(".fv-lead").first.inner_text()
    figure.screenshot(path=tmp_path / "seen.png")
    saved = Image.open(download(page, "Save as an image", tmp_path / "saved.png"))
    seen = Image.open(tmp_path / "seen.png")
    inner = saved.crop((24, 24, saved.width - 24, saved.height - 24))
    grey = [np.asarray(image.convert("L").resize((110, 64)), float).ravel() for image in (inner, seen)]
    assert np.corrcoef(grey)[0, 1] > 0.9
    exported = download(page, "Export", tmp_path / "figure.html")
    page.context.set_offline(True)
    page.goto(exported.as_uri())
    expect(page.locator(".fv-lead").first).to_have_text(lead)
    expect(page.locator(control).first).to_be_visible()


def test_a_plugins_method_is_in_the_app(page, tmp_path):
    code = (
        'import fslviz\nfslviz.register_method("first", "<i>Mine")(lambda task: task.queries()[0][..., :5])'
    )
    (tmp_path / "mine.py").write_text(code)
    command = fslviz_app(f"--plugin={tmp_path / 'mine.py'}")
    with serving(command, tmp_path) as url:
        visit(page, url)
        expect(page.locator("[data-method='<i>Mine']")).to_be_visible()
        settle(page)
