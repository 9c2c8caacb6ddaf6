"""A picture from outside joins an episode."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from huggingface_hub.constants import HF_HOME
from playwright.sync_api import expect

from fslviz.figures.newcomer import newcomer_view
from fslviz.workspace.joining import joined
from served import fslviz_app, serving
from tests.browser import query_of, settle, visit, watched_page

UMBRELLA = [
    [(0.5 + 0.38 * np.cos(turn), 0.5 - 0.36 * np.sin(turn)) for turn in np.linspace(0, np.pi, 12)]
    + [(0.88, 0.5)],
    [(0.5, 0.5), (0.5, 0.85), (0.45, 0.92), (0.38, 0.86)],
]


@pytest.mark.parametrize("space", ["adapted", "raw", "given", "aligned", "by-domain"])
def test_a_picture_of_the_data_lands_where_it_already_is(demo, hub, space):
    view, episode = demo.using(space=space), demo.episode(2, queries=3)
    row, way = int(episode.query[0]), int(episode.query_labels[0])
    private, with_it = joined(view, episode, demo.dataset.picture(row, 128), way, as_support=False)
    assert torch.cosine_similarity(private.vectors(with_it.query[-1:]), view.vectors([row])).item() > 0.97
    np.testing.assert_allclose(
        private.run("gpn", with_it).probabilities[:-1], view.run("gpn", episode).probabilities, atol=1e-4
    )
    private, with_it = joined(view, episode, demo.dataset.picture(row, 128), way, as_support=True)
    assert with_it.edited and private.run("protonet", with_it).correct[0]


def draw(page, strokes):
    box = page.get_by_role("img", name="The drawing pad").bounding_box()
    for stroke in strokes:
        for place, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if not place:
                page.mouse.down()
        page.mouse.up()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address")
def test_a_visitor_draws_in_private(browser, page, demo, hub, tmp_path):
    with serving(fslviz_app("--host", "127.0.0.2"), tmp_path, address="127.0.0.2", HF_HOME=HF_HOME) as url:
        visit(page, f"{url}/?mode=draw")
        page.get_by_role("combobox", name="Draw").select_option("umbrella")
        draw(page, UMBRELLA)
        expect(page.locator("[data-verdict=ProtoNet]")).to_contain_text("✓umbrella")
        expect(page.locator("[data-verdict=GML]")).to_contain_text("of 76")
        settle(page)
        page.reload()
        expect(page.locator("[data-verdict=ProtoNet]")).to_contain_text("✓umbrella")
        page.get_by_role("link", name="GML").click()
        expect(page.locator(".fv-counter")).to_have_text("1 / 76")
        settle(page)
        with watched_page(browser) as other:
            visit(other, page.url)
            expect(other.locator(".fv-counter")).to_have_text("1 / 75")
        for name in ("GPN", "Shift", "Diagnose"):  # A traceback would be in the server's log.
            page.get_by_role("link", name=name).click()
            page.wait_for_url(f"**/{name.lower()}?**")
            settle(page)
            expect(page.locator(".fv[data-figure]").first).to_be_visible()
        page.get_by_role("link", name="Episode").click()
        settle(page)
        demo.dataset.picture(demo.episode().query[0], 128).save(tmp_path / "photo.jpg")
        page.locator(".fv input[type=file]").set_input_files(tmp_path / "photo.jpg")
        page.get_by_role("button", name="As its support").click()
        right = demo.run("protonet", demo.episode()).correct.sum()
        expect(page.locator("[data-verdict=ProtoNet]")).to_contain_text(
            f"{right} with the picture that yours"
        )
        page.get_by_role("button", name="Remove it").click()
        expect(page.locator("[data-verdict]")).to_have_count(0)
        page.get_by_role("button", name="QR code").first.click()
        expect(page.get_by_role("dialog")).to_contain_text(url)
    assert not (tmp_path / "home").exists() and "▀" in (tmp_path / "server.log").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def drawing_app(tmp_path_factory, hub):
    with serving(fslviz_app(), tmp_path_factory.mktemp("pad"), HF_HOME=HF_HOME) as url:
        yield url


def draw_as(page, url, name):
    visit(page, url)
    page.get_by_role("combobox", name="Draw").select_option(name)
    for stroke in UMBRELLA:
        draw(page, [stroke])
        settle(page)
    expect(page.locator("[data-verdict=ProtoNet]")).to_contain_text("umbrella")


def has_ink(page):
    return page.get_by_role("img", name="The drawing pad").evaluate(
        "pad => pad.getContext('2d').getImageData(0, 0, pad.width, pad.height).data.includes(0)"
    )


def test_a_drawing_stays_with_its_episode_until_it_is_removed(page, drawing_app):
    verdicts, counter = page.locator("[data-verdict]"), page.locator(".fv-counter")
    draw_as(page, f"{drawing_app}/?mode=draw&outsiders=5", "umbrella")
    page.get_by_role("button", name="New episode").first.click()
    expect(verdicts).to_have_count(0)
    settle(page)
    assert not has_ink(page)
    page.go_back()
    expect(verdicts).to_have_count(3)
    settle(page)
    assert has_ink(page)

    page.get_by_role("link", name="GPN").click()
    expect(page.locator("[data-kind=lam] .fv-own-ring")).to_have_count(1)
    settle(page)
    page.get_by_role("link", name="GML").click()
    expect(counter).to_have_text("1 / 76")
    settle(page)
    page.keyboard.press("End")
    page.wait_for_url("**step=76*")
    page.reload()
    expect(counter).to_have_text("76 / 76")
    settle(page)

    page.get_by_role("button", name="Remove it").click()
    expect(counter).to_contain_text("/ 75")
    visit(page, f"{drawing_app}/?mode=draw")
    expect(page.get_by_text("Draw one of the episode's classes")).to_be_visible()
    assert not has_ink(page)
    draw(page, UMBRELLA)
    expect(verdicts).to_have_count(3)
    settle(page)
    page.get_by_role("button", name="Remove it").click()
    expect(verdicts).to_have_count(0)
    settle(page)
    assert not has_ink(page)
    page.reload()
    expect(page.get_by_text("Draw one of the episode's classes")).to_be_visible()
    expect(page.get_by_role("img", name="The drawing pad")).to_be_visible()
    assert not has_ink(page)


def test_gpn_s_card_follows_the_slider(page, drawing_app, demo):
    draw_as(page, f"{drawing_app}/?mode=draw", "umbrella")
    page.get_by_role("button", name="As its support").click()
    card = page.locator("[data-verdict=GPN]")
    expect(card).to_contain_text("with the picture that yours replaces")
    settle(page)
    for lam in (0, 1):
        page.get_by_role("slider", name="λ").fill(str(100 * lam))
        right = demo.run("gpn", demo.episode(), lam=lam).correct.sum()
        expect(card).to_contain_text(f"{right} with the picture")
        assert card.locator(".fv-said").inner_text() in page.locator(".fv-reading").inner_text()


@pytest.mark.parametrize("backbones", [["resnet18", "dinov2"], ["dinov2", "clip"]])
def test_gpn_s_answer_at_each_lam_is_that_of_a_run(demo, backbones):
    view, episode = demo.using(backbones), demo.episode(queries=3)
    # The figure is about the data set's last picture, so that one takes the first query's place.
    episode = replace(episode, query=np.append(len(demo.dataset) - 1, episode.query[1:]))
    (verdict,) = newcomer_view(view, episode, view.methods("gpn"), 0.5, None).data["verdicts"]
    for at in (0, 30, 100):
        result, answer = view.run("gpn", episode, lam=at / 100), verdict["answers"][at]
        assert (answer["label"], answer["right"]) == (result.labels[0], result.correct.sum())
        assert answer["sure"] == pytest.approx(result.probabilities[0].max(), abs=0.006)


def test_no_other_picture_s_mark_lies_on_a_drawing(page, demo, hub, tmp_path):
    episode = demo.episode()
    wrong = int(np.argmin(demo.run("gpn", episode).correct))  # A copy of this one lands among mistakes.
    picture = demo.dataset.picture(episode.query[wrong], 128)
    private, with_it = joined(demo, episode, picture, int(episode.query_labels[wrong]), as_support=False)
    figure = newcomer_view(private, with_it, private.methods("gpn"), 0.5, None)
    (tmp_path / "figure.html").write_text(figure.html(), encoding="utf-8")
    page.goto((tmp_path / "figure.html").as_uri())
    own = page.locator(".fv-query:has(.fv-own-ring)")
    expect(own.locator("xpath=following-sibling::*[contains(@class, 'fv-marks')]")).to_have_count(1)
    points, size = np.array(figure.data["queries"]), figure.data["size"]
    marks = points[:-1] + np.array([size / 2, -size / 2])
    assert np.abs(marks - points[-1]).max(1).min() > 0.75 * size  # half the drawing's side


def test_without_the_backbones_it_says_so_and_shows_the_board(page, app):
    visit(page, f"{app}/?mode=draw")
    expect(page.get_by_test_id("stAlert")).to_contain_text("Drawing is not possible now")
    expect(page.locator(".fv-board")).to_be_visible()
    assert query_of(page)["mode"] == "draw"
