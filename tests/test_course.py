"""The lessons' numbers against the explorer's, their prose against their numbers, and the site that holds them."""

import re
from dataclasses import replace
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

import fslviz
from fslviz.cli import main
from fslviz.errors import FslvizError
from fslviz.glossary import TERMS
from fslviz.knowledge.wording import phrases_of
from fslviz.lessons import LESSONS, easiest_first, finding_styles, names, parts
from fslviz.methods.gml import BEST, PaperGML, paper
from fslviz.site.explorer import linked_view
from fslviz.tensor_files import load_tensors
from fslviz.training.quick.text import DEMO_TEXT
from tests.browser import watched_page
from tests.support import write_features


def lesson(number):
    return fslviz.lesson(number, umap=False).data


def averages(number):
    return [np.array(each["values"]) for each in lesson(number)["average"]["series"]]


def figures(text):
    return [float(each.replace("−", "-")) for each in re.findall(r"[+−]?\d+(?:\.\d+)?", text)]


def words_of(number):
    """All the text of a lesson, with the definitions that it shows."""
    data = lesson(number)
    texts = [data[part] for part in ("title", "setup", "question", "why", "control", "note")]
    texts += [*data["choices"], *(each["definition"] for each in data["terms"]), data["average"]["title"]]
    texts += [each["name"] for each in data["average"]["series"]]
    for frame in data["frames"]:
        texts += [frame["name"], frame["lead"], frame["rule"], *frame["working"], frame["link_title"]]
        texts += [group["name"] for group in frame["panel"].get("groups", ())]
    return "\n".join(texts)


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
    assert answers == ["Clearly less", "Higher, for more support", "Next to none", "It is narrower"]


def test_no_lesson_uses_a_term_of_the_glossary_before_it_is_introduced():
    # "Way" is also an everyday word, which other definitions use.
    patterns = {term: rf"\b{term}s?\b" for term in TERMS} | {"query": r"\bquer(y|ies)\b", "way": r"\d-way\b"}
    introduced = []
    for number in range(1, len(LESSONS) + 1):
        shown = {each["term"]: each["definition"] for each in lesson(number)["terms"]}
        assert shown.items() <= TERMS.items()
        introduced += shown
        used = {
            term for term, pattern in patterns.items() if re.search(pattern, words_of(number), re.IGNORECASE)
        }
        assert used <= set(introduced), number
    assert len(introduced) == len(set(introduced))


def test_terms_keep_their_names():
    for number in range(1, len(LESSONS) + 1):
        text = words_of(number)
        for each in lesson(number)["terms"]:  # A definition may give another name for its term.
            text = text.replace(each["definition"], "")
        assert (
            re.findall(
                r"(?i)\b(style|example|task|hint|network)s?\b", text.replace("Prototypical Networks", "")
            )
            == []
        )


def test_lesson_ones_sums_add_up_as_printed(demo):
    for frame in lesson(1)["frames"]:
        gaps, (sharpness, least, one, *weights, percent) = (
            np.array(figures(line)) for line in frame["working"]
        )
        np.testing.assert_allclose(weights, np.exp(sharpness * (gaps - least)), atol=0.00051)
        assert percent == round(100 * one / sum(weights))
        view, episode, _ = linked(demo, frame)
        marked = frame["panel"]["queries"][frame["panel"]["focus"]]
        alone = replace(episode, query=np.array([marked]), query_labels=np.array([0]))
        assert percent == pytest.approx(100 * view.run("protonet", alone).probabilities.max(), abs=1)


def test_lesson_fives_sums_add_up_as_printed():
    for frame in lesson(5)["frames"][1:]:
        for *factors, total in map(figures, frame["working"]):
            assert sum(factors) == pytest.approx(total, abs=1e-6)


def test_more_shots_bring_the_support_mean_nearer_to_its_class_and_leave_knowledge_alone(demo):
    one, five = (parts.distance_from_centre(demo.using("resnet18"), shot) for shot in (1, 5))
    assert five == pytest.approx(one / 5, rel=0.2)
    assert f"from {one:.2f} to {five:.2f}" in lesson(4)["why"]
    by_one, by_five = averages(4)
    assert by_one[0] == pytest.approx(by_five[0], abs=1.5)


def test_lesson_five_measures_what_a_mistake_costs_and_what_the_order_is_worth(demo):
    task = demo.task([demo.episode(index) for index in range(20)])
    order, usual = BEST.in_order(task)
    same, reversed_order = (
        easiest_first.InGivenOrder(order=each).in_order(task) for each in (order, order.flip(1))
    )
    torch.testing.assert_close(same[1].probabilities, usual.probabilities)
    assert torch.equal(reversed_order[0], order.flip(1))
    first, planted, _, _, easiest, gain, interval, at_once, protonet = figures(lesson(5)["why"])
    assert 0 < first < 1 and 0 < planted < 1
    assert interval < gain < (easiest - protonet) / 4
    assert at_once == pytest.approx(easiest, abs=1)
    assert all("variant of GML, not the published one" in lesson(number)["setup"] for number in (5, 6))


def test_in_lesson_six_it_is_the_domains_that_take_gmls_lead():
    gml, protonet, gml_on_sketches, protonet_on_sketches = figures(lesson(6)["why"])
    assert gml - protonet < 3 and gml_on_sketches - protonet_on_sketches > 8
    adapted, raw, uneven = lesson(6)["frames"]
    assert "gather by class" in adapted["working"][0] and "gather by domain" in raw["working"][0]
    given = np.bincount(uneven["panel"]["labels"], minlength=5)
    assert np.ptp(given) < np.ptp(figures(uneven["working"][0])[:5]) / 2


def test_in_lesson_eight_it_is_the_neighbours_that_give_one_class_the_queries(demo):
    raw = demo.using(space="raw")
    episodes = [
        raw.episode(index, shot=5, queries=8, support_domain="clipart", query_domain="sketch")
        for index in range(30)
    ]
    task = raw.task(episodes)
    neighbours = task.gram()[:, task.n_support :].topk(1 + PaperGML().k).indices[..., 1:]
    assert (neighbours >= task.n_support).double().mean() > 0.9
    largest, without_neighbours = (
        np.mean([np.bincount(labels).max() / len(labels) for labels in method(task).labels.numpy()])
        for method in (PaperGML(), PaperGML(knn=0))
    )
    assert largest > 0.8 and without_neighbours < largest - 0.25


def test_in_lesson_nine_the_harm_comes_from_groups_that_follow_the_classes(demo):
    def following(trials, kind):
        """The share of pictures that are of their group's commonest kind."""
        return np.mean(
            [
                sum(np.bincount(kind[each.rows][each.groups == group]).max() for group in range(3))
                / len(each.rows)
                for each in trials
            ]
        )

    dataset = demo.dataset
    mixed, sketches, confounded = runs = [
        finding_styles.trials(demo, each) for each in finding_styles.SITUATIONS
    ]
    assert following(mixed, dataset.domain_of) > 0.8
    assert following(mixed, dataset.class_of) < 0.5 < following(sketches, dataset.class_of)
    assert following(confounded, dataset.class_of) > 0.8
    for run, frame, *bars in zip(runs, lesson(9)["frames"], *averages(9), strict=True):
        assert np.mean([each.control - each.before for each in run]) == pytest.approx(0, abs=2)
        assert len(frame["panel"]["classes"]) == 3 and figures(frame["lead"]) == bars
    assert [sum(each.accepted for each in run) > 0 for run in runs] == [True, False, False]
    plain, subtracted = averages(9)
    assert subtracted[1] < plain[1] - 5


def test_lesson_ten_shows_the_texts_that_are_run_and_what_they_are_worth(demo):
    frame = lesson(10)["frames"][1]
    phrases = phrases_of(demo.dataset)[frame["panel"]["classes"][0]]
    assert re.findall("“(.*?)”", frame["working"][0]) == list(phrases)
    ours = names.zero_shot(demo.using("clip", "raw"), load_tensors(DEMO_TEXT)[0]["vectors"].float()).mean()
    assert ours == pytest.approx(averages(10)[0][1], abs=0.06)
    by_names, by_support, lead_in_one_domain, plain, gain, *_ = figures(lesson(10)["why"])
    assert 0 < lead_in_one_domain < (by_names - by_support) / 2
    assert plain + gain == pytest.approx(ours, abs=0.11) and abs(gain) < 2


def test_lesson_tens_plain_texts_are_what_clip_gives_today(demo, hub):
    stored = load_tensors(names.PLAIN_TEXTS)[0]["vectors"].float()
    torch.testing.assert_close(stored, names.plain_vectors(demo.dataset), atol=2e-3, rtol=0)


def test_what_the_lessons_on_remedies_claim(demo, monkeypatch):
    ((one, five, ten, _, removed),) = averages(8)
    assert max(five, ten) < one < removed / 2
    plain, subtracted = averages(9)
    assert subtracted[0] > plain[0] + 5 and subtracted[2] < plain[2] - 30
    ((examples, by_names, both, trusted, checked),) = averages(10)
    assert trusted < 20 and examples - 1 < checked < min(by_names, both)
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


def test_there_are_eleven():
    with pytest.raises(FslvizError, match="between 1 and 11"):
        fslviz.lesson(12)


def test_the_teachers_guide_has_every_lesson_under_its_title():
    guide = (Path(__file__).parent.parent / "docs" / "teaching.md").read_text(encoding="utf-8")
    for number, title in enumerate(LESSONS.values(), start=1):
        assert f"[{number}. {title}](http://localhost:8501/learn?lesson={number}&" in guide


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
                assert address.hostname != "localhost", (path, target)
                continue
            file = (path.parent / unquote(address.path)).resolve() if address.path else path
            assert file.is_file() and site in file.parents, (path, target)
            if address.fragment and "=" not in address.fragment:
                assert f'id="{unquote(address.fragment)}"' in pages[file], (path, target)
    assert 'href="../../lesson-11.html"' in pages[site / "manual/docs/teaching.html"]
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
            for each in data["terms"]:
                expect(page.get_by_text(each["definition"])).to_be_in_viewport()
            page.locator(".fv-choice").nth(data["answer"]).press("Enter")
            expect(page.locator(".fv-verdict")).to_contain_text("Yes.")
            expect(page.locator(".fv-verdict")).to_be_in_viewport(ratio=0.99)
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
        page.reload()
        page.get_by_role("link", name="Back to the lesson").click()
        expect(page.locator(".fv-verdict")).to_contain_text("Yes.")
        expect(page.locator(".fv-value")).to_have_text("20")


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
