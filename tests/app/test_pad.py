"""A picture from outside joins an episode."""

import sys

import numpy as np
import pytest
import torch
from huggingface_hub.constants import HF_HOME
from playwright.sync_api import expect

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


def test_without_the_backbones_it_says_so_and_shows_the_board(page, app):
    visit(page, f"{app}/?mode=draw")
    expect(page.get_by_test_id("stAlert")).to_contain_text("Drawing is not possible now")
    expect(page.locator(".fv-board")).to_be_visible()
    assert query_of(page)["mode"] == "draw"
