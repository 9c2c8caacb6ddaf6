"""The lessons' numbers against the explorer's, and their prose against their numbers."""

import re
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

import fslviz
from fslviz.errors import FslvizError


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


@pytest.mark.parametrize("number", range(1, 8))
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


def test_there_are_seven():
    with pytest.raises(FslvizError, match="between 1 and 7"):
        fslviz.lesson(8)
