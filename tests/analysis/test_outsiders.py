"""Episodes with queries of none of their classes."""

import json

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

import fslviz
from fslviz.cli import main
from fslviz.methods import find_method
from tests.support import toy_task


def test_outsiders_are_added_to_the_same_episode(demo):
    plain, episode = (
        demo.episode(3, query_domain="sketch"),
        demo.episode(3, query_domain="sketch", outsiders=0.2),
    )
    assert np.array_equal(plain.rows, episode.rows)
    images = demo.dataset.images.iloc[episode.outsiders]
    assert (len(set(episode.outsiders)), set(images["domain"])) == (19, {"sketch"})
    assert set(demo.dataset.class_of[episode.outsiders]) <= set(demo.dataset.classes_in("test")) - set(
        episode.classes
    )
    places = np.flatnonzero(episode.mixed().query_labels < 0)
    assert places.min() < 30 < 60 < places.max()
    assert len(demo.episode(outsiders=40).outsiders) == 40


def test_accuracy_leaves_them_out_and_auroc_is_scikit_learns(demo):
    methods, episodes = ["protonet", "mixture", "oslo"], demo.episodes(6, outsiders=20)
    run = fslviz.evaluate(demo, methods, episodes, keep_queries=True)
    assert run.accuracies["protonet"].equals(fslviz.evaluate(demo, "protonet", 6).accuracies["protonet"])
    assert len(run.per_query()) == 3 * 6 * 75
    for name in methods:
        results = [demo.run(name, episode) for episode in episodes]
        scores = [
            each.mixed.probabilities.max(1) if name == "protonet" else each.mixed.belongs for each in results
        ]
        expected = [
            roc_auc_score(each.mixed().query_labels >= 0, own)
            for each, own in zip(episodes, scores, strict=True)
        ]
        assert run.summary().loc[name, "auroc"] == pytest.approx(np.mean(expected), abs=1e-3)
        assert [each.auroc for each in results] == pytest.approx(expected)
        assert run.accuracies[name].tolist() == pytest.approx([each.accuracy for each in results])


def test_what_would_ignore_them_refuses(demo, tmp_path):
    episode = demo.episode(outsiders=5)
    for call in (
        lambda: fslviz.explain(demo, episode),
        lambda: demo.trace("gml", episode),
        lambda: fslviz.lam_view(demo, episode),
        lambda: demo.save_episode(episode, tmp_path / "a.json"),
        lambda: demo.episodes(2, outsiders=5).table(),
    ):
        with pytest.raises(fslviz.FslvizError, match="leave outsiders out"):
            call()
    with pytest.raises(fslviz.FslvizError, match="no class beyond"):
        demo.episode(way=20, outsiders=5)


def test_the_command(capsys):
    assert (
        main(
            [
                "evaluate",
                "demo",
                "--method",
                "oslo,mixture",
                "--outsiders",
                "25",
                "--episodes",
                "40",
                "--json",
            ]
        )
        == 0
    )
    oslo, ours = json.loads(capsys.readouterr().out)["results"]
    assert ours["auroc"] > oslo["auroc"] > 0.6


def test_oslo_by_its_equations():
    task, _ = toy_task(0, episodes=1, shot=2, queries=12)
    x = task.joined()[0].numpy()
    x = (x - x.mean(0)) / np.linalg.norm(x - x.mean(0), axis=1, keepdims=True)
    support, queries, labels = x[:6], x[6:], task.support_labels[0].numpy()
    sums, z = np.array([support[labels == k].sum(0) for k in range(3)]), np.full((12, 3), 1 / 3)
    centroids, inlier = sums.copy(), np.zeros(12)
    for _ in range(2):
        for i, query in enumerate(queries):
            cosines = centroids @ query / np.linalg.norm(centroids, axis=1)
            inlier[i] = 1 / (1 + np.exp(-z[i] @ cosines / 0.05))
            z[i] = np.exp(inlier[i] * cosines / 0.1) / np.exp(inlier[i] * cosines / 0.1).sum()
        centroids = sums + (inlier[:, None] * z).T @ queries
    torch.testing.assert_close(
        find_method("oslo", inlier_entropy=0.05, rounds=2)(task).belongs[0], torch.from_numpy(inlier)
    )
