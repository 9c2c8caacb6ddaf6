import numpy as np
import pytest
from scipy import stats

import fslviz

NAMES = "protonet@resnet18", "gpn@dinov2"


@pytest.fixture(scope="module")
def answers(demo):
    table = fslviz.evaluate(demo, list(NAMES), 60, keep_queries=True, support_domain="icon").per_query()
    table = table.astype({"method": str, "file": str, "truth": str, "domain": str})
    return table.pivot_table("correct", ["episode", "truth", "domain", "file"], "method").reset_index()


@pytest.fixture(scope="module")
def both(demo):
    return fslviz.compare(demo, *NAMES, 60, support_domain="icon")


def test_a_classs_difference_is_a_paired_t_interval_over_its_episodes(both, answers):
    for label, row in both.by_class().iterrows():
        own = 100 * answers[answers["truth"] == label].groupby("episode")[list(NAMES)].mean()
        interval = stats.ttest_rel(own[NAMES[1]], own[NAMES[0]]).confidence_interval()
        assert (row["difference"] - row["ci95"], row["difference"] + row["ci95"]) == pytest.approx(
            tuple(interval)
        )
    assert both.by_class()["difference"].is_monotonic_increasing


def test_domains_pictures_and_episodes_equal_a_count_of_the_answers(both, answers):
    change = answers.assign(change=answers[NAMES[1]] - answers[NAMES[0]])
    np.testing.assert_allclose(
        both.by_domains().loc["icon", "difference"], 100 * change.groupby("domain")["change"].mean()
    )
    net = change.groupby("file")["change"].sum()
    assert both.fixed().set_index("file")["times"].to_dict() == net[net > 0].to_dict()
    assert both.broken().set_index("file")["times"].to_dict() == (-net[net < 0]).to_dict()
    assert both.by_episode().index[0] == change.groupby("episode")["change"].mean().idxmin()


def test_a_class_that_falls_is_named_though_the_whole_gains():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(6), 30)
    old, new = (np.eye(6)[labels] + noise * rng.normal(size=(180, 6)) for noise in (0.45, 0.1))
    old[labels == 2], new[labels == 2] = (
        np.eye(6)[2] + 0.05 * rng.normal(size=(30, 6)),
        rng.normal(size=(30, 6)),
    )
    workspace = fslviz.open({"features_old": old, "features_new": new, "labels": labels})
    both = fslviz.compare(workspace, "protonet@old", "protonet@new", 100)
    assert (
        both.difference > 5 and both.harmed().index.tolist() == ["2"] and "“2” falls from" in both.summary()
    )
    assert fslviz.compare(workspace, "protonet", "protonet", 5).difference == 0
