"""Intervals for new pictures, class shares, and the metrics beside accuracy."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fslviz
from fslviz.cli import main
from fslviz.data.episodes.shares import rounded_at_random
from fslviz.errors import FslvizError


def sample(rng, groups=8, size=4, classes=4, shared=False):
    """New pictures from one fixed population."""
    labels = np.arange(classes).repeat(groups * size)
    group = np.tile(np.arange(groups).repeat(size), classes)
    centres, effects = (
        np.random.default_rng(1).normal(0, 0.45, (classes, 16)),
        rng.normal(0, 0.7, (classes * groups, 16)),
    )
    group = group if shared else group + groups * labels
    features = centres[labels] + effects[group] + rng.normal(0, 0.7, (len(labels), 16))
    return {"features": features, "labels": labels, "groups": group}


@pytest.mark.parametrize(
    ("groups", "size", "shared", "shot"), [(12, 1, False, 5), (8, 4, False, 5), (10, 3, True, 1)]
)
def test_the_interval_for_new_pictures_covers_and_the_usual_one_does_not(groups, size, shared, shot):
    rng, rows = np.random.default_rng(0), []
    for seed in range(60):
        workspace = fslviz.open(sample(rng, groups, size, shared=shared), space="given")
        run = fslviz.evaluate(workspace, "protonet,matchingnet", 120, way=4, shot=shot, queries=5, seed=seed)
        rows.append(run.summary().iloc[1])
    for value, interval in (("accuracy", "ci95"), ("difference", "difference_ci95")):
        values, usual, wider = np.array([row[[value, interval, f"{interval}_data"]] for row in rows]).T
        off = np.abs(values - values.mean())
        assert (off < wider).mean() >= 0.88 and wider.mean() < 2 * 1.96 * values.std()
        assert value == "difference" or (off < usual).mean() < 0.7


def test_a_difference_within_the_wider_interval_is_not_called_real():
    workspace = fslviz.open(sample(np.random.default_rng(3), 12, 1), space="given")
    both = fslviz.compare(workspace, "protonet", "matchingnet", 1500, way=4, shot=5, queries=5)
    assert both.ci95 < abs(both.difference) < both.ci95_data and "no clear difference" in both.summary()
    table = both.by_class()
    assert len(both.harmed()) < (table["difference"] + table["ci95"] < -1).sum()


@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=5), st.integers(2, 40))
def test_rounding_keeps_the_total_and_on_average_the_shares(weights, total):
    shares, rng = np.array(weights) / sum(weights), np.random.default_rng(0)
    counts = np.array([rounded_at_random(shares, total, rng) for _ in range(600)])
    assert (counts.sum(1) == total).all() and np.abs(counts - shares * total).max() <= 1 + 1e-9
    np.testing.assert_allclose(counts.mean(0), shares * total, atol=0.1)


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    rng, labels = np.random.default_rng(0), np.repeat(["bad", "good"], [40, 160])
    path = tmp_path_factory.mktemp("rare") / "parts.npz"
    np.savez(path, features=rng.normal(size=(200, 8)) + 0.8 * (labels == "bad")[:, None], labels=labels)
    return path


@pytest.mark.parametrize(("imbalance", "share"), [("natural", 0.2), ("Bad = 5%", 0.05), ({"good": 0.9}, 0.1)])
def test_queries_come_in_the_shares_asked_for(rare, imbalance, share):
    asked = fslviz.evaluate(
        fslviz.open(rare), "protonet", 300, way=2, queries=7, imbalance=imbalance
    ).per_class()
    assert asked["queries"]["bad"] / asked["queries"].sum() == pytest.approx(share, abs=0.006)


@pytest.mark.parametrize(
    "imbalance", ["bad=1.5", "ugly=0.1", "bad=0.7,good=0.7", "bad", "bad=0.1,bad=0.2", "bad=x"]
)
def test_shares_that_make_no_sense_are_refused(rare, imbalance):
    with pytest.raises(FslvizError):
        fslviz.open(rare).episode(way=2, imbalance=imbalance)


def test_the_metrics_equal_counts_made_by_hand(rare, capsys):
    drawn = {"way": 2, "shot": 3, "imbalance": "bad=0.1"}
    run = fslviz.evaluate(fslviz.open(rare), "protonet", 50, keep_queries=True, **drawn)
    rows = run.per_query()
    bad, flagged = rows["truth"] == "bad", rows["label"] == "bad"
    precision, recall = bad[flagged].mean(), flagged[bad].mean()
    expected = 100 * np.array([precision, recall, 2 * precision * recall / (precision + recall)])
    np.testing.assert_allclose(run.per_class().loc["bad", ["precision", "recall", "f1"]], expected)
    balanced = 50 * (recall + (~flagged[~bad]).mean())
    assert (
        run.summary()["balanced_accuracy"].item() == pytest.approx(balanced) == run.scores("protonet").mean()
    )
    score = np.where(flagged, rows["probability"], 1 - rows["probability"].astype(float))
    point = run.threshold(80)
    assert (score[bad] >= point["threshold"]).mean() >= 0.8 > (score[bad] > point["threshold"]).mean()
    assert point["false_alarms"] == pytest.approx(100 * (score[~bad] >= point["threshold"]).mean())
    assert run.curve().attrs["auroc"] == pytest.approx((score[bad][:, None] > score[~bad]).mean(), abs=1e-3)
    assert run.reliability().loc[90, "accuracy"] == pytest.approx(
        100 * rows["correct"][rows["probability"] >= 0.9].mean()
    )
    given = ["evaluate", str(rare), "--method", "protonet", "--episodes", "50", "--recall", "80"]
    given += [f"--{name}={value}" for name, value in drawn.items()]
    assert main([*given, "--json"]) == 0
    (record,) = json.loads(capsys.readouterr().out)["results"]
    assert record["chance"] == 50 and record["classes"]["bad"]["f1"] == pytest.approx(expected[2], abs=1e-3)
    assert record["two_classes"]["threshold"] == pytest.approx(point["threshold"]) and record["ci95_data"] > 0
    assert main(given) == 0 and "To find 80% of “bad”" in capsys.readouterr().out
    html = fslviz.report(fslviz.diagnose(fslviz.open(rare), "protonet", 12, **drawn))
    assert (
        "Of the labels given with a probability of 90% or more" in html and "area under the ROC curve" in html
    )


def test_with_fixed_shares_remedies_go_by_balanced_accuracy(rare):
    def always_good(task):
        return (task.support_means()[0].sum(-1) < 0)[:, None].expand(-1, task.n_query, -1).float()

    workspace, drawn = fslviz.open(rare), {"way": 2, "shot": 5, "imbalance": "bad=0.05"}
    found = fslviz.remedies(workspace, always_good, 40, **drawn)
    assert fslviz.evaluate(workspace, always_good, 40, **drawn).accuracies.mean().item() > 80
    assert found.accuracy < 60 and found[0].gain > 15 and "balanced accuracy" in found.summary()


def test_a_sense_is_measured_on_other_pictures_than_chose_it(demo, hub, monkeypatch):
    view, seen = demo.using("clip").with_classes(wordings={"dog": "teapot"}), []
    real = type(view).unit_vectors
    monkeypatch.setattr(type(view), "unit_vectors", lambda self, rows: seen.extend(rows) or real(self, rows))
    found = fslviz.remedies(view, "zero-shot", 30, way=10, queries=5)
    (mended,) = (each for each in found if each.run.wordings != found.run.wordings)
    changed = mended.comparison.fixed()["row"]
    assert (
        len(changed) and seen and set(changed).isdisjoint(seen) and "measured on the others" in mended.costs
    )
