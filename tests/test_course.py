"""The lessons' numbers against the explorer's, their prose against their numbers, and the site that holds them."""

import re
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import fslviz
from fslviz.cli import main
from fslviz.errors import FslvizError
from fslviz.methods.gml import paper
from fslviz.site.explorer import linked_view
from tests.browser import watched_page
from tests.support import write_features


def lesson(number):
    return fslviz.lesson(number, umap=False).data


def averages(number):
    return [np.array(each["values"]) for each in lesson(number)["average"]["series"]]


def linked(demo, frame):
    link = dict(parse_qsl(urlsplit(frame["link"]).query))
    settings = {name: int(link[name]) for name in ("way", "shot", "queries", "seed")}
    settings |= {name: link.get(name) for name in ("support_domain", "query_domain")}
    view = demo.using(link["backbone"], link["space"])
    return (
        view,
        view.episode(int(link["episode"]), imbalance=float(link["imbalance"]) or None, **settings),
        link,
    )


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 6, 7, 8, 10])
def test_its_link_opens_the_episode_that_it_shows(demo, number):
    data = lesson(number)
    frame = data["frames"][data["start"]]
    _, episode, _ = linked(demo, frame)
    panel = frame["panel"]
    assert panel["classes"] == episode.classes.tolist() and set(panel["queries"]) <= set(episode.rows)
    assert np.ravel(panel.get("support", episode.support)).tolist() == episode.support.tolist()
    assert all(re.search(r"\d", " ".join(each["working"])) for each in data["frames"][1:])


def test_the_nearest_in_the_table_is_protonets_answer(demo):
    for frame in [*lesson(1)["frames"], *lesson(2)["frames"]]:
        panel = frame["panel"]
        gaps = np.array(panel["distances"])
        assert (gaps[np.arange(len(gaps)), panel["labels"]] == gaps.min(1)).all()
    (by_shots,) = averages(1)
    assert (np.diff(by_shots) > 0).all()
    measured = fslviz.evaluate(demo.using("resnet18"), "protonet", 300).accuracies["protonet"].mean()
    assert by_shots[0] == pytest.approx(measured, abs=0.05)


def test_figure_one_has_its_three_panels(demo):
    dataset, panels = demo.dataset, [frame["panel"] for frame in lesson(2)["frames"]]
    (query,) = panels[0]["queries"]
    truth = panels[0]["classes"].index(dataset.class_of[query])
    assert [panel["labels"] == [truth] for panel in panels] == [True, False, True]
    alike = [
        (dataset.domain_of[np.ravel(panel["support"])] == dataset.domain_of[query]).tolist()
        for panel in panels
    ]
    assert alike[0] == [True, True] and alike[1] == alike[2] == [way != truth for way in range(2)]
    ((same, lured, knowing),) = averages(2)
    assert lured < 50 < knowing < same


def test_what_the_prose_claims_is_what_was_measured():
    ((nothing, clipart, icon, sketch),) = averages(3)
    assert nothing < min(clipart, icon) <= max(clipart, icon) < sketch
    one, five = averages(4)
    assert 0 < one.argmax() < five.argmax()
    (by_step,) = averages(5)
    assert by_step[:10].mean() > by_step[-10:].mean() + 10
    protonet, gml, pt_map = averages(6)
    assert gml[0] > protonet[0] and gml[1] < protonet[1] + 3 and pt_map[0] > protonet[0] > pt_map[2]
    answers = [lesson(number)["choices"][lesson(number)["answer"]] for number in (3, 4, 6, 7)]
    assert answers == ["Clearly less", "Higher: more support", "Next to none", "Narrower"]


def test_what_the_lessons_on_remedies_claim(demo, monkeypatch):
    ((one, five, ten, _, removed),) = averages(8)
    assert max(five, ten) < one < removed / 2
    plain, subtracted = averages(9)
    assert subtracted[0] > plain[0] + 5 and subtracted[2] < plain[2] - 30
    checks = [frame["working"][0] for frame in lesson(9)["frames"]]
    assert ["remove styles" in each for each in checks] == [True, False, False]
    ((examples, names, both, trusted, checked),) = averages(10)
    assert trusted < 20 and examples - 1 < checked < min(names, both)
    # Lesson 8 puts one shot's lead down to the sketch that each class gets first.
    monkeypatch.setattr(paper, "_seeds", lambda graph: iter(()))
    settings = {"queries": 8, "support_domain": "clipart", "query_domain": "sketch"}
    assert (
        fslviz.evaluate(demo.using(space="raw"), "gml-paper", 60, **settings).accuracies.mean().item() <= five
    )


@pytest.mark.parametrize("number", [3, 6, 8])
def test_each_link_opens_the_very_board(number):
    for frame in lesson(number)["frames"]:
        board = linked_view(frame["link"])[2]()[1]
        assert frame["panel"]["labels"] in [row["labels"] for row in board.data["rows"]]


def test_lesson_sevens_links_open_its_maps():
    for frame in lesson(7)["frames"]:
        (panel,) = linked_view(frame["link"])[2]()[1].data["panels"]
        for ours, theirs in zip(
            np.transpose(frame["panel"]["points"]) * [[1], [-1]], np.transpose(panel["points"]), strict=True
        ):
            assert np.corrcoef(ours, theirs)[0, 1] > 0.95  # The explorer nudges pictures apart.


def test_lesson_five_has_the_players_scores(demo):
    frame = lesson(5)["frames"][20]
    view, episode, _ = linked(demo, frame)
    total = max(fslviz.gml_player(view, episode).data["steps"][19]["total"])
    assert frame["working"][0].endswith(f"{total:+.2f}".replace("-", "−"))


def test_boards_show_what_the_linked_page_computes(demo):
    frame = lesson(4)["frames"][7]
    view, episode, link = linked(demo, frame)
    assert frame["panel"]["labels"] == view.run("gpn", episode, lam=float(link["lam"])).labels.tolist()
    frames = lesson(5)["frames"]
    view, episode, _ = linked(demo, frames[-1])
    assert frames[-1]["panel"]["labels"] == view.run("gml", episode).labels.tolist()
    assert [len(each["panel"]["labels"]) - each["panel"]["labels"].count(None) for each in frames] == [
        *range(51)
    ]


def test_there_are_ten():
    with pytest.raises(FslvizError, match="between 1 and 10"):
        fslviz.lesson(11)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any path") / "site"
    assert main(["site", "--out", str(folder), "--episodes", "2", "--no-umap"]) == 0
    return folder


def test_no_link_of_the_site_is_broken(site):
    pages = {path: path.read_text(encoding="utf-8") for path in site.rglob("*.html")}
    for path, text in pages.items():
        for kind, target in re.findall(r'\b(href|src|link)"?[=:]"([^"]*)"', text):
            address = urlsplit(unescape(target))
            if address.scheme:
                assert kind == "href" or address.scheme == "data", (path, target)
                continue
            file = (path.parent / unquote(address.path)).resolve() if address.path else path
            assert file.is_file() and site in file.parents, (path, target)
            if address.fragment and "=" not in address.fragment:
                assert f'id="{unquote(address.fragment)}"' in pages[file], (path, target)
    assert "fslviz.classify" in unescape(re.sub("<.*?>", "", pages[site / "manual/docs/reference.html"]))


def test_a_page_is_small_and_asks_no_other_host(page, site):
    names = (
        "index",
        "lesson-5",
        "manual/index",
        *(f"episode-1-{view}" for view in ("board", "gpn", "gml", "shift")),
    )
    for name in names:
        page.requests_made.clear()
        page.goto((site / f"{name}.html").as_uri())
        page.wait_for_selector(".fv-screen, .cards, article")
        page.wait_for_load_state("networkidle")
        files = {Path(unquote(urlsplit(url).path)) for url in page.requests_made}
        assert sum(file.stat().st_size for file in files) < 1.5e6, name


@pytest.mark.parametrize("size", [(1366, 768), (390, 760)])
def test_every_lesson_plays_from_the_disk(browser, site, size):
    with watched_page(browser, viewport={"width": size[0], "height": size[1]}) as page:
        for number in range(1, 12):
            data = lesson(number)
            page.goto((site / f"lesson-{number}.html").as_uri())
            page.locator(".fv-choice").nth(data["answer"]).press("Enter")
            expect(page.locator(".fv-verdict")).to_contain_text("Yes.")
            for place in np.unique(np.linspace(0, len(data["frames"]) - 1, 3).astype(int)).tolist():
                if len(data["frames"]) > 5:
                    page.locator(".fv-control input").fill(str(place))
                else:
                    page.locator(".fv-control button").nth(place).click()
                expect(page.locator(".fv-lead")).to_have_text(data["frames"][place]["lead"])
                assert page.locator(".fv-stage > div").evaluate(
                    "node => node.scrollHeight <= node.clientHeight + 1"
                )
            assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        page.goto((site / "lesson-5.html").as_uri() + "#choice=0&frame=20")
        page.get_by_role("link", name="Open in the explorer").click()
        expect(page.locator(".fv-counter")).to_have_text("20 / 50")


def test_a_site_of_own_data_replaces_only_itself(demo, glove, page, tmp_path, capsys):
    odd, out = "</script><b>*é猫*", tmp_path / "out"
    data = write_features(
        tmp_path / "mine.npz",
        demo,
        ["apple", "bus"],
        ["0", odd],
        domains=["one"] * demo.dataset.images["label"].isin(["apple", "bus"]).sum(),
    )
    command = [
        "site",
        str(data),
        "--way",
        "2",
        "--queries",
        "3",
        "--method",
        "protonet",
        f"--glove={glove}",
        "--out",
    ]
    assert main([*command, str(tmp_path)]) == 2 and "no site of fslviz's" in capsys.readouterr().err
    assert main([*command, str(out), "--episodes", "2"]) == 0
    (out / "CNAME").write_text("mine")
    assert main([*command, str(out), "--episodes", "1"]) == 0
    assert {path.name for path in out.glob("[Cel]*")} == {
        "CNAME",
        *(f"episode-0-{view}.html" for view in ("board", "gpn", "gml", "shift")),
    }
    page.goto((out / "index.html").as_uri())
    page.get_by_role("link", name="Episode 0").click()
    expect(page.locator(".fv-board")).to_contain_text(odd)
