from dataclasses import replace

import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

import fslviz

NAME = "</script><img src=x onerror=boom()> href *猫*"
FIGURES = {
    "board": lambda w, e: fslviz.episode_board(w, e, w.run("protonet", e)),
    "lam": fslviz.lam_view,
    "paths": fslviz.wordnet_paths,
    "player": fslviz.gml_player,
    "map": lambda w, e: fslviz.shift_map(w, e, "pca", colour="class"),
}


@pytest.mark.parametrize("kind", FIGURES)
def test_a_figure_opens_offline_and_names_stay_text(page, demo, tmp_path, kind):
    episode, dataset = demo.episode(), demo.dataset
    renaming = {"label": {dataset.labels[episode.classes[0]]: NAME}}
    renamed = replace(
        dataset,
        images=dataset.images.replace(renaming),
        classes=dataset.classes.replace(renaming).drop(columns="title"),
    )
    path = tmp_path / "figure.html"
    path.write_text(FIGURES[kind](replace(demo, dataset=renamed), episode).html(), encoding="utf-8")
    page.goto(path.as_uri())
    expect(page.locator(".fv")).to_contain_text(NAME)
    assert page.requests_made == [path.as_uri()]


@pytest.mark.parametrize("settings", [{}, {"way": 2, "queries": 1}, {"way": 10, "shot": 5, "imbalance": 0.5}])
def test_no_picture_in_the_factor_graph_covers_another(demo, settings):
    episode = demo.episode(**settings)
    graph = fslviz.gml_player(demo, episode).data["graph"]
    places = [(node["x"], node["y"]) for node in graph["nodes"][: len(episode.rows)]]
    assert pdist(places, "chebyshev").min() > graph["size"]
