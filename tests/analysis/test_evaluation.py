import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fslviz


def test_intervals_and_paired_differences_match_scipy(demo):
    result = fslviz.evaluate(demo, "protonet,gpn", episodes=40)
    protonet, gpn = result.accuracies["protonet"], result.accuracies["gpn"]
    row = result.summary().loc["gpn"]
    low, high = stats.ttest_1samp(gpn, 0).confidence_interval()
    assert (row.accuracy - row.ci95, row.accuracy + row.ci95) == pytest.approx((low, high))
    low, high = stats.ttest_rel(gpn, protonet).confidence_interval()
    assert (row.difference - row.difference_ci95, row.difference + row.difference_ci95) == pytest.approx(
        (low, high)
    )


def test_an_episode_of_a_run_opens_alone(demo):
    settings = {"seed": 5, "imbalance": 2, "shot": 2}
    result = fslviz.evaluate(demo, ["gpn", "gml"], episodes=140, **settings)
    for method in ("gpn", "gml"):
        assert demo.run(method, demo.episode(137, **settings)).accuracy == pytest.approx(
            result.accuracies[method][137]
        )


def test_the_lam_curve_passes_through_gpn_and_protonet(demo):
    curve = fslviz.accuracy_by_lam(demo, episodes=20)
    result = fslviz.evaluate(demo, "gpn,protonet", episodes=20)
    np.testing.assert_allclose(curve[[50, 100]].T, result.accuracies)


def test_the_demo_reaches_its_targets(demo):
    one = fslviz.evaluate(demo.using("resnet18"), "protonet,gpn").summary()
    assert one.accuracy["protonet"] >= 63
    assert one.difference["gpn"] >= 3
    assert fslviz.evaluate(demo, "protonet,gml").summary().difference["gml"] >= 8


def test_per_query_rows_add_up_to_the_summary(demo):
    result = fslviz.evaluate(demo, "protonet,gml", episodes=260, keep_queries=True, queries=4)
    table = result.per_query()
    np.testing.assert_allclose(
        100 * table.pivot_table("correct", "episode", "method", observed=True), result.accuracies
    )
    last, episode = table.tail(20), demo.episode(259, queries=4)
    assert last["file"].tolist() == demo.dataset.images["name"][episode.query].tolist()
    assert last["label"].tolist() == [
        demo.dataset.labels[c] for c in episode.classes[demo.run("gml", episode).labels]
    ]
    assert (table["file"].str.split("/").str[1] == table["truth"].astype(str)).all()

    ours = table[table["method"] == "gml"]
    bins = ours.groupby(pd.cut(ours["probability"], np.linspace(0, 1, 16)), observed=True)
    gaps = (bins["probability"].mean() - bins["correct"].mean()).abs()
    assert result.summary().calibration_error["gml"] == pytest.approx(
        100 * np.average(gaps, weights=bins.size()), abs=0.01
    )


@pytest.mark.parametrize(("split", "how"), [("train", "fitted"), ("val", "tuned")])
def test_a_split_that_the_fit_has_met_says_why_it_flatters(demo, split, how):
    adapter, knowledge = (f"{what} was {how} on these {split} classes" for what in ("adapter", "knowledge"))

    def said(workspace, method, split):
        evaluation = fslviz.evaluate(workspace, method, 2, split=split, queries=5)
        notes = " ".join(workspace.notes(method == "gpn", split))
        return {
            (adapter in text, knowledge in text)
            for text in (repr(evaluation), evaluation._repr_html_(), notes)
        }

    raw = demo.using(space="raw")
    assert said(demo, "gpn", split) == {(True, True)}
    assert said(demo, "protonet", split) == {(True, False)}
    assert said(raw, "gpn", split) == {(False, True)}
    assert said(raw, "protonet", split) == {(False, False)}
    assert demo.leakage_warnings("test") == []
    assert knowledge in fslviz.report(fslviz.diagnose(demo, "gpn", 2, split=split, queries=2))
