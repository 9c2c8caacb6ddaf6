"""`/classify`, in a browser."""

import re
import shutil
import sys

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import fslviz
from served import ROOT, fslviz_app, serving
from tests.browser import choose, download, query_of, settle, visit, watched_page

SAMPLES = ROOT / "assets" / "classify"
QUERIES = sorted((SAMPLES / "queries").iterdir())


@pytest.fixture(scope="module")
def weights(hub):
    from huggingface_hub.constants import HF_HOME

    return {"HF_HOME": HF_HOME}


@pytest.fixture(scope="module")
def app(tmp_path_factory, weights):
    with serving(fslviz_app(), tmp_path_factory.mktemp("classify"), **weights) as url:
        yield url


def fill_in(page, classes, queries):
    """`classes` has each name with the folder of its examples, or None."""
    for place, (name, folder) in enumerate(classes.items()):
        page.get_by_role("textbox", name=f"Name of class {place + 1}").fill(name)
        page.keyboard.press("Enter")
        if folder:
            page.locator("input[type=file]").nth(place).set_input_files(
                sorted((SAMPLES / "support" / folder).iterdir())
            )
        settle(page)
    page.locator("input[type=file]").last.set_input_files(queries)
    expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
    settle(page)


def classify(page):
    page.get_by_role("button", name="Classify").click()
    expect(page.locator(".fv-ask")).to_be_visible(timeout=120_000)
    settle(page)


def after(page, steps):
    expect(page.locator("[data-steps]")).to_have_attribute("data-steps", str(steps))
    settle(page)


def asked(page):
    return page.locator(".fv-asked img").get_attribute("alt")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Labels CSV").click()
    return pd.read_csv(download.value.path()).set_index("file")


def test_from_a_form_that_outlasts_another_page_to_the_player(page, app, browser):
    visit(page, f"{app}/gpn?lam=0.13")
    page.get_by_role("link", name="Classify").click()
    fill_in(page, {"=cats/kittens": "cat", "bus": "bus"}, QUERIES[:8])
    expect(page.get_by_role("button", name="New episode")).to_have_count(0)
    page.get_by_role("link", name="Data").click()
    expect(page.get_by_role("button", name="Explore")).to_be_visible()
    page.get_by_role("link", name="Classify").click()
    expect(page.get_by_role("textbox", name="Name of class 1")).to_have_value("=cats/kittens")
    classify(page)
    shares = page.locator(".fv-answer").evaluate_all(
        "all => all.map(a => parseInt(a.style.getPropertyValue('--share')))"
    )
    assert (len(shares), shares) == (8, sorted(shares))
    table = downloaded(page)
    assert set(table["label"].dropna()) == {"'=cats∕kittens", "bus"}

    choose(page, "Classifier", "GPN")
    assert query_of(page)["classifier_lam"] == "auto"
    choose(page, "Classifier", "GML (paper)")
    page.get_by_role("button", name="Look inside").click()
    page.get_by_role("button", name="Open in the GML player").click()
    expect(page.locator(".fv-counter")).to_have_text(f"1 / {(table['belongs'] >= 0.5).sum()}")
    expect(page.locator(".fv-wrong, .fv-right")).to_have_count(0)
    settle(page)
    assert (query_of(page)["preset"], query_of(page)["lam"]) == ("gml-paper", "auto")
    stranger = browser.new_page()
    visit(stranger, page.url)
    expect(stranger.locator(".fv-counter")).to_have_text(page.locator(".fv-counter").inner_text())
    stranger.close()
    page.go_back()
    expect(page.locator(".fv-ask")).to_be_visible()


def test_look_inside_follows_later_answers(page, app):
    page.goto(f"{app}/classify")
    fill_in(page, {"cat": "cat", "bus": "bus"}, QUERIES)
    classify(page)
    page.get_by_role("button", name="Look inside").click()
    page.get_by_role("button", name="Open in the GML player").click()
    counter = page.locator(".fv-counter")
    expect(counter).to_contain_text("1 / ")
    settle(page)
    before = counter.inner_text()
    page.get_by_role("link", name="Classify").click()
    after(page, 0)
    for steps in (1, 2):
        page.keyboard.press("1")
        after(page, steps)
    page.get_by_role("link", name="GML").click()
    expect(counter).to_contain_text("1 / ")
    settle(page)
    now = counter.inner_text()
    assert now != before
    page.reload()  # which reads the stored job afresh
    expect(counter).to_have_text(now)


def test_keys_taps_undo_and_many_at_once(page, app):
    page.goto(f"{app}/classify")
    fill_in(page, {"cat": None, "bus": None}, QUERIES)
    classify(page)
    choose(page, "Classifier", "ProtoNet")
    expect(page.get_by_test_id("stAlert")).to_contain_text("needs an example of every class")
    choose(page, "Classifier", "Mixture")
    files = []
    for key in "120s":  # with no wait for the server
        files.append(asked(page))
        page.keyboard.press(key)
    after(page, 4)
    assert len({*files, asked(page)}) == 5
    page.keyboard.press("u")
    after(page, 3)
    assert asked(page) == files[3]
    page.keyboard.press("n")
    page.keyboard.type("<b>guitar 2\n")
    expect(page.locator(".fv-new")).to_contain_text("There is no class “<b>guitar 2” yet")
    page.get_by_role("button", name="Add it as a new class").click()
    after(page, 4)
    expect(page.locator(".fv-changes")).to_contain_text(re.compile("“<b>guitar 2” changed (no|\\d+) other"))
    table = downloaded(page)
    assert set(table.index[table["by_person"]]) == set(files)
    assert table["label"][[files[0], files[1], files[3]]].tolist() == ["bus", "cat", "<b>guitar 2"]
    assert table["belongs"][files[2]] == 0

    page.locator(".fv-groups button", has_text="cat").click()
    expect(page.locator(".fv-groups [aria-pressed=true]")).to_contain_text("cat")
    moved = [page.locator(".fv-answer img").nth(place).get_attribute("alt") for place in (0, 1, 2)]
    page.locator(".fv-answer").first.click()
    page.locator(".fv-answer").nth(2).click(modifiers=["Shift"])
    as_in_safari = """menu => {
        menu.showPicker = undefined;
        Object.defineProperty(navigator, "platform", { value: "MacIntel", configurable: true });
        const keys = ["ArrowDown", "End", "b"];
        const left = keys.filter(key => menu.dispatchEvent(new KeyboardEvent("keydown", { key, cancelable: true })));
        delete navigator.platform;
        return left;
    }"""
    assert page.get_by_role("combobox", name="Move to").evaluate(as_in_safari) == ["ArrowDown"]
    page.get_by_role("combobox", name="Move to").select_option("none of these")
    after(page, 5)
    left = page.locator(".fv-answer img").evaluate_all("all => all.map(each => each.alt)")
    page.get_by_role("button", name="Accept all").click()
    after(page, 6)
    table = downloaded(page)
    assert table["belongs"][moved].tolist() == [0, 0, 0]
    assert table["by_person"][left].all()
    assert set(table["label"][left]) == {"cat"}


def test_a_meaning_can_be_changed_for_uploads(page, app):
    page.goto(f"{app}/classify")
    fill_in(page, {"mouse": "cat", "bus": "bus"}, QUERIES[:6])
    classify(page)
    page.get_by_role("button", name="Meanings").click()
    choose(page, "Sense of", "mouse")
    page.get_by_text("mouse, computer mouse").click()
    expect(page.get_by_role("button", name="Undo my change")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Look inside").click()
    page.get_by_role("button", name="Open in the λ view").click()
    expect(page.get_by_test_id("stDataFrame")).to_contain_text("a type of electronic device")


def test_meaningless_names_are_said_to_have_no_knowledge(page, app):
    page.goto(f"{app}/classify")
    fill_in(page, {"class_0": "cat", "class_1": "bus"}, QUERIES[:2])
    classify(page)
    choose(page, "Classifier", "Zero-shot")
    expect(page.get_by_test_id("stMain")).to_contain_text("Zero-shot can only guess")


def test_a_folders_job_outlasts_a_killed_server(page, weights, tmp_path):
    pictures = shutil.copytree(SAMPLES / "queries", tmp_path / "pictures")
    with serving(fslviz_app(), tmp_path, **weights) as url:
        page.goto(f"{url}/classify")
        page.get_by_role("radio", name="A path").click()
        page.get_by_role("textbox", name="Path of the examples").fill(str(SAMPLES / "support"))
        page.get_by_role("textbox", name="Or their path").fill(str(pictures))
        classify(page)
        first = asked(page)
        page.keyboard.press("4")
        after(page, 1)
        for child in psutil.Process().children():
            if any(each.laddr.port == int(url.rpartition(":")[2]) for each in child.net_connections()):
                child.kill()
    with serving(fslviz_app(), tmp_path, **weights) as url:
        page.goto(f"{url}/classify")
        expect(page.get_by_text("1 answer", exact=True)).to_be_visible()
        page.get_by_role("textbox", name="Or their path").fill(f"{pictures}/")
        classify(page)
        table = downloaded(page)
        assert table["label"][table["by_person"]].to_dict() == {first: "guitar"}
        page.get_by_role("button", name="Export").click()
        page.get_by_role("textbox", name="Copy into class folders in").fill(str(tmp_path / "sorted"))
        page.keyboard.press("Enter")
        expect(page.get_by_test_id("stAlert")).to_contain_text("Copied")
    assert (tmp_path / "sorted" / "guitar" / first).is_file()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address")
def test_a_visitors_answers_stay_in_their_tab(page, browser, weights, tmp_path):
    with serving(fslviz_app("--host", "127.0.0.2"), tmp_path, address="127.0.0.2", **weights) as url:
        other = browser.new_page()
        for visitor, steps, key in ((page, 0, "1"), (page, 1, None), (other, 0, None)):
            visitor.goto(f"{url}/classify")
            fill_in(visitor, {"cat": "cat", "bus": "bus"}, QUERIES[:4])
            classify(visitor)
            after(visitor, steps)
            if key:
                visitor.keyboard.press(key)
                after(visitor, 1)
        other.close()
        assert downloaded(page)["by_person"].sum() == 1
    assert not list(tmp_path.rglob("jobs"))


def test_random_answers_measure_the_error_and_the_classifier_can_be_taken_away(page, app, tmp_path):
    page.goto(f"{app}/classify")
    page.get_by_role("button", name="Try sample pictures").click()
    expect(page.locator(".fv-standing")).to_contain_text("not checked yet", timeout=120_000)
    page.get_by_label("Goal: errors under").select_option("30")
    expect(page.locator(".fv-standing")).to_contain_text("the error is under 30%")
    steps, checks = int(page.locator("[data-steps]").get_attribute("data-steps")), 0
    while checks < 10:
        assert "not checked yet" in page.locator(".fv-standing").inner_text()
        checks += "random check" in page.locator(".fv-ask").inner_text()
        page.locator(".fv-choice").first.click()
        after(page, steps := steps + 1)
    page.reload()
    expect(page.locator(".fv-standing")).to_contain_text("of the last 10 random questions")
    assert query_of(page)["goal"] == "30"
    page.get_by_role("button", name="Export").click()
    saved = download(page, "Classifier", tmp_path / "classifier")
    assert len(fslviz.load_classifier(saved).classes) > 1


def test_a_double_click_answers_once_and_each_tab_undoes_its_own_step(page, app, browser):
    page.goto(f"{app}/classify")
    fill_in(page, {"apple": "apple", "guitar": "guitar"}, QUERIES[:9])
    classify(page)
    first = asked(page)
    page.locator(".fv-choice").first.dblclick()
    after(page, 1)
    with watched_page(browser) as other:
        other.goto(page.url)
        expect(other.locator(".fv-ask")).to_be_visible(timeout=60_000)
        second = asked(other)
        other.keyboard.press("2")
        after(other, 2)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".fv-changes")).to_contain_text("Your last 2 steps")
    table = downloaded(page)
    assert first != second and table.index[table["by_person"]].tolist() == [second]

    page.get_by_role("button", name="Other pictures").click()
    settle(page)
    fill_in(page, {}, QUERIES[9:14])
    classify(page)
    assert downloaded(page).index.tolist() == [each.name for each in QUERIES[9:14]]
