import os
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from served import fslviz_app, serving
from tests.browser import choose, query_of, settle, visit
from tests.support import write_demo_classes, write_features, write_pictures

ODD = "<b>*é猫* :red[x] $a$ :smile: www.b.c a@b.cd -> http://b.c"


@pytest.fixture(scope="module")
def app(tmp_path_factory, demo, hub, glove):
    """`fslviz app FEATURES`, with the weights that are on this machine."""
    from huggingface_hub.constants import HF_HOME

    folder = tmp_path_factory.mktemp("own")
    labels = ["apple", "bus", "cat"]
    features = write_features(folder / "mine.npz", demo, labels, [*labels[:2], ODD])
    command = fslviz_app(str(features))
    with serving(command, folder, HF_HOME=HF_HOME) as url:
        yield url


@pytest.mark.parametrize("path", ["", "gpn", "gml", "shift", "shift?scope=class&projection=pca"])
def test_features_without_pictures_draw_markers(page, app, path):
    visit(page, f"{app}/{path}")
    assert query_of(page)["data"] == "mine"
    assert (
        page.locator(".fv-tile img, .fv-query image")
        .first.evaluate("e => e.src ?? e.href.baseVal")
        .startswith("data:image/svg")
    )
    expect(page.get_by_test_id("stAlert")).to_have_count(0)


def test_names_stay_text_in_streamlits_markdown(page, app):
    visit(page, f"{app}/?queries=200&query_domain=clipart")
    sidebar = page.get_by_test_id("stSidebarUserContent")
    assert ODD in sidebar.inner_text().replace("\u2060", "")
    expect(sidebar.locator("a, b, em, .katex")).to_have_count(0)


def test_from_a_folder_to_an_episode(page, app, demo, glove, tmp_path):
    root = write_demo_classes(
        tmp_path / "pets", demo, ["cat", "dog", "rabbit"], 5, ["mouse", "dog", "rabbit"]
    )
    (root / "dog" / "broken.jpg").write_bytes(b"no")
    page.goto(f"{app}/data")
    page.get_by_role("textbox", name="Path").fill(str(tmp_path / "nowhere"))
    page.get_by_role("button", name="Open data").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("There is no file or folder")
    page.get_by_role("textbox", name="Path").fill(str(root))
    page.get_by_role("button", name="Options").click()
    page.get_by_role("textbox", name="GloVe file").fill(str(glove))
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Open data").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("pets: 15 images, 3 classes")
    expect(page.get_by_role("tab", name="Skipped (1)")).to_be_visible()
    settle(page)

    choose(page, "Sense of", "mouse")
    page.get_by_text("mouse, computer mouse").click()
    expect(page.get_by_role("button", name="Undo my change")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Synthetic domains").click()
    page.get_by_role("slider", name="Blur").press("End")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("blur (synthetic)")
    page.keyboard.press("Escape")
    settle(page)
    page.get_by_role("button", name="Explore").click()
    expect(page.locator(".fv-support b")).to_have_count(3, timeout=180_000)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("Every class is a test class")
    page.get_by_role("link", name="GPN").click()
    expect(page.get_by_test_id("stDataFrame")).to_contain_text("a type of electronic device")
    page.get_by_role("link", name="Data").click()
    choose(page, "Sense of", "mouse")
    page.get_by_role("textbox", name="Wording").fill("tabby cat")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("link", name="GPN").click()
    expect(page.get_by_test_id("stDataFrame")).to_contain_text("a sketch of a tabby cat")


def test_embedding_shows_the_time_left_and_can_be_stopped_and_resumed(page, app, demo, tmp_path):
    root = write_demo_classes(
        tmp_path / "many", demo, demo.dataset.labels[:19], 8, [f"class_{n}" for n in range(19)]
    )
    page.goto(f"{app}/data")
    page.get_by_role("textbox", name="Path").fill(str(root))
    page.get_by_role("button", name="Options").click()
    page.get_by_role("textbox", name="Backbones").fill("resnet18@320")  # slow enough to catch in the middle
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Open data").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("many: 152 images")
    settle(page)
    page.get_by_role("button", name="Explore").click()
    expect(page.get_by_test_id("stProgress")).to_contain_text(re.compile(r"of 152, about \d+ s left"))
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("Stopped")
    page.get_by_role("button", name="Go on").click()
    expect(page.get_by_test_id("stProgress")).to_contain_text(re.compile(r"Embedding.* of (?!152)\d+"))
    expect(page.locator(".fv-board")).to_be_visible(timeout=120_000)


def test_an_unclear_table_is_settled_with_the_pickers(page, app, tmp_path):
    names = [f"{['north', 'south'][n % 2]}/{n}.png" for n in range(12)]
    root = write_pictures(tmp_path / "survey", *names)
    table = {"ID": names, "SPECIES": ["cat", "dog", "owl"] * 4, "SITE": ["day"] * 6 + ["night"] * 6}
    pd.DataFrame(table).to_csv(root / "sheet.csv", index=False)
    main = page.get_by_test_id("stMain")

    def refused():
        page.goto(f"{app}/data")
        page.get_by_role("textbox", name="Path").fill(str(root))
        page.get_by_role("button", name="Open data").click()
        expect(page.get_by_test_id("stAlert")).to_contain_text("could be the folders")
        settle(page)

    refused()
    choose(page, "Labels", "SPECIES")
    page.get_by_role("button", name="Use these columns").click()
    expect(main).to_contain_text("12 images, 3 classes")
    expect(page.get_by_test_id("stAlert")).to_have_count(0)
    settle(page)
    page.get_by_role("button", name="Columns", exact=True).click()
    choose(page, "Domains", "SITE")
    page.get_by_role("button", name="Use these columns").click()
    expect(main).to_contain_text("night")
    expect(main).to_contain_text("the column 'SPECIES' of sheet.csv")
    settle(page)
    page.get_by_test_id("stSelectbox").filter(has_text="Domains").get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Use these columns").click()
    expect(main).to_contain_text("one domain")

    settle(page)
    page.keyboard.press("Escape")
    main.get_by_role("button", name="Close").click()  # or the path would open with the columns just picked
    expect(main).not_to_contain_text("survey")
    refused()
    page.get_by_role("button", name="Go by the folders").click()
    expect(main).to_contain_text("12 images, 2 classes")


def test_many_pictures_show_a_provisional_episode_while_they_are_embedded(page, app, demo, tmp_path):
    names = [f"class_{n}" for n in range(22)]
    root = write_demo_classes(tmp_path / "plenty", demo, demo.dataset.labels[20:42], 20, names)
    page.goto(f"{app}/data")
    page.get_by_role("textbox", name="Path").fill(str(root))
    page.get_by_role("button", name="Options").click()
    page.get_by_role("textbox", name="Backbones").fill("resnet18@224")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Open data").click()
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("22 classes")
    settle(page)
    page.get_by_role("button", name="Explore").click()
    expect(page.locator(".fv-board")).to_be_visible()
    main.get_by_role("button", name="Stop").click()
    expect(main).to_contain_text("Stopped")
    expect(main).to_contain_text("Provisional: a small episode of your pictures, on ResNet-18")
    main.get_by_role("button", name="Go on").click()
    expect(main).not_to_contain_text("Provisional", timeout=120_000)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("More settings")
    expect(page.locator(".fv-board")).to_be_visible()


def test_the_provisional_episode_outlasts_the_check_and_data_shows_the_embedding(page, demo, hub, tmp_path):
    from huggingface_hub.constants import HF_HOME

    names = [f"{'largest' if n < 5 else 'smaller'}_{n}" for n in range(40)]
    root = write_demo_classes(tmp_path / "heavy", demo, demo.dataset.labels[20:60], 8, names)
    for name in names[5:]:  # The preview takes the five largest classes.
        next((root / name).iterdir()).unlink()
    for path in root.rglob("*.png"):
        os.truncate(path, 3_000_000)
    with serving(fslviz_app(root, "--backbone", "resnet18@320"), tmp_path, HF_HOME=HF_HOME) as url:
        page.goto(url)
        main, board = page.get_by_test_id("stMain"), page.locator(".fv-board")
        expect(main).to_contain_text("until every picture is embedded")
        settle(page)
        expect(main).not_to_contain_text("Embedding the episode's pictures")
        assert set(re.findall("largest|smaller", board.inner_text())) == {"largest"}
        page.get_by_role("link", name="Data").click()
        expect(main).to_contain_text("40 classes")
        expect(main.get_by_test_id("stProgress")).to_contain_text("to go")
        main.get_by_role("button", name="Stop").click()
        expect(main.get_by_test_id("stProgress")).to_have_count(0)


def test_a_folder_that_is_slow_to_check_is_served_first(page, demo, hub, tmp_path):
    from huggingface_hub.constants import HF_HOME

    root = write_demo_classes(tmp_path / "heavy", demo, demo.dataset.labels[20:32], 10, list("abcdefghijkl"))
    for path in root.rglob("*.png"):
        os.truncate(path, 3_000_000)  # with zeros, which a decoder never reaches
    (root / "a" / "broken.png").write_bytes(b"no picture")
    with serving(fslviz_app(root, "--backbone", "resnet18@32"), tmp_path, HF_HOME=HF_HOME) as url:
        assert "checked once the app is open" in (tmp_path / "server.log").read_text()
        page.goto(url)
        expect(page.get_by_test_id("stMain")).to_contain_text("until every picture is checked and embedded")
        expect(page.get_by_test_id("stSidebar")).to_contain_text("More settings")
        page.get_by_role("link", name="Data").click()
        expect(page.get_by_test_id("stMain")).to_contain_text("12 classes")
        expect(page.get_by_test_id("stMain")).to_contain_text(re.compile("1 skipped|Skipped.*1", re.I))
