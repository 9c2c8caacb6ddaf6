"""Data sets, runs and models outlast the server."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import fslviz
from fslviz.app.datasets import DatasetRegistry, Request
from fslviz.app.views.train import jobs
from fslviz.training.loop.run import Stopped
from fslviz.training.loop.run_folder import RunFolder
from served import fslviz_app, serving
from tests.browser import query_of, settle, visit
from tests.support import write_features

FIRST, SECOND = ["apple", "bus", "cat"], ["dog", "house", "pizza"]


@pytest.fixture
def namesakes(demo, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    return [
        write_features(tmp_path / folder / "photos.npz", demo, labels)
        for folder, labels in (("a", FIRST), ("b", SECOND))
    ]


def click(page, name):
    page.get_by_role("button", name=re.compile(f"{name}$")).locator("visible=true").first.click()
    settle(page)


def open_data(page, url, path):
    page.goto(f"{url}/data")
    page.get_by_role("textbox", name="Path").fill(str(path))
    click(page, "Open data")
    expect(page.locator(".st-key-whereabouts")).to_contain_text(re.compile(f"{path.parent.name}.photos"))


def classes_on(page):
    return sorted(page.locator(".fv-support b").all_inner_texts())


def test_links_and_an_open_tab_outlast_a_restart(page, namesakes, tmp_path):
    links = []
    with serving(fslviz_app(), tmp_path) as url:
        for path in namesakes:
            open_data(page, url, path)
            click(page, "Explore")
            page.wait_for_selector(".fv-board")
            settle(page)
            links.append(page.url)
    with serving(
        fslviz_app(namesakes[1]), tmp_path, port=urlsplit(url).port
    ):  # which takes the first one's name
        page.wait_for_url(re.compile(r"data=photos&"))
        settle(page)
        click(page, "New episode")
        page.wait_for_url("**episode=1*")
        for link, labels in zip(links, (FIRST, SECOND), strict=True):
            visit(page, link)
            assert classes_on(page) == labels
        page.goto(links[0].replace("/?", "/data?"))
        click(page, "Close")
        page.goto(links[0])
        expect(page.get_by_test_id("stMain")).to_contain_text("not the one that is open here")
        expect(page.locator(".fv")).to_have_count(0)
        assert f"source={query_of(page)['source']}" in links[0]
    assert namesakes[0].exists()


def test_a_path_is_one_data_set_however_it_is_typed(namesakes, tmp_path, monkeypatch):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path))
    monkeypatch.chdir(namesakes[0].parent)
    registry = DatasetRegistry()
    spellings = ["photos.npz", f'"{namesakes[0]}"', "../a/./photos.npz", str(namesakes[1])]
    assert [registry.add(Request(each)).name for each in spellings] == [*["photos"] * 3, "photos (2)"]
    monkeypatch.chdir(namesakes[1].parent)
    later = DatasetRegistry()
    later.recall()
    assert later.workspace("photos").dataset.labels == FIRST


def test_runs_and_models_on_the_train_page(page, demo, namesakes, tmp_path, monkeypatch):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path / "home"))
    models, everything = tmp_path / "home/data/models", tmp_path / "all.csv"
    demo.dataset.classes.assign(split=["val"] * 5 + ["train"] * 85).to_csv(everything, index=False)
    whole = fslviz.open(write_features(tmp_path / "b" / "photos.npz", demo), classes=everything)
    fslviz.train(whole, "protonet", models / "omniscient", frozen=True, steps=2)
    with serving(fslviz_app(namesakes[0]), tmp_path) as url:
        for path, sign in (("data", "Open data"), ("classify", "Try sample pictures"), ("train", "Unload")):
            page.goto(f"{url}/{path}?model=omniscient")
            expect(page.get_by_role("button", name=sign)).to_be_visible()
        page.locator(".st-key-models [data-testid=stPopoverButton]").first.click()
        click(page, "Delete this model")
        expect(page.get_by_text("No model is saved yet")).to_be_visible()
        assert list(models.iterdir()) == [] and query_of(page)["model"] == ""


def test_resume_takes_the_data_that_the_run_began_with(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo.dataset.classes.to_csv("classes.csv", index=False)
    workspace = fslviz.open(write_features(tmp_path / "photos.npz", demo).name, classes="classes.csv")
    run, asked = RunFolder(tmp_path / "run"), iter([False] * 3)
    monkeypatch.setattr(RunFolder, "stop_asked", property(lambda _: run.status() != {} and next(asked, True)))
    with pytest.raises(Stopped):
        fslviz.train(workspace, "protonet", run.path, frozen=True, steps=50)
    paths = {"data": str(tmp_path / "photos.npz"), "classes": str(tmp_path / "classes.csv")}
    assert jobs.request_to_resume(run.status()) == Request(**paths)
    assert not jobs.cleared_if_empty(run.path)

    quick = RunFolder(tmp_path / "quick")
    quick.log.parent.mkdir(parents=True)
    for words, cleared in (("fslviz: Out of memory.", False), ("Stopped before the first step.", True)):
        quick.log.write_text(words)
        assert jobs.cleared_if_empty(quick.path) == cleared != quick.path.exists()
