"""The sentences of a diagnosis stay true where figures differ, tie, or have nothing to show."""

import re

import numpy as np
import pandas as pd
import pytest

import fslviz
from fslviz.figures import failures, grids
from fslviz.figures.remedy_list import suspect_strip


def lead_of(probes):
    table = pd.DataFrame({"same domain": 50.0, "domain probe": pd.Series(probes | {"by chance": 50.0})})
    return grids.measures_grid(table).data["lead"]


def test_the_probe_contrasts_features_only_where_their_scores_differ():
    assert "99% right on the features “b”, and 70% on “a”. Guessing gets 50%." in lead_of({"a": 70, "b": 99})
    assert "100% right on each of these features." in lead_of({"a": 99.8, "b": 100})
    assert "70% right on the features “a”. Guessing" in lead_of({"a": 70})


def test_several_domains_without_a_probe_are_not_called_one_domain():
    table = pd.DataFrame({"same domain": [90.0, 50.0]}, ["a", "by chance"])
    assert "one domain" not in grids.measures_grid(table).data["lead"]


def separate_classes(noise):
    rng, (domain, label, _) = np.random.default_rng(0), np.indices((2, 5, 20)).reshape(3, -1)
    features = np.eye(16)[label] + noise * rng.normal(size=(200, 16))
    return fslviz.open({"features": features, "labels": label, "domains": np.array(["a", "b"])[domain]})


@pytest.mark.parametrize(("episodes", "fewer"), [(160, True), (20, False)])
def test_the_report_says_why_its_accuracies_differ(episodes, fewer):
    run = fslviz.diagnose(separate_classes(0.3), "protonet", episodes)
    page = fslviz.report(run)
    assert f"over the whole run of {episodes} episodes" in page and "is a separate run" in page
    assert ("measured on only 150 of the run" in page) == fewer == ("Remedies are measured on only" in page)
    count, accuracy = re.search(r"On (\d+) episodes, ProtoNet gets ([\d.]+)%", page).groups()
    assert accuracy == f"{run.accuracies['protonet'][: int(count)].mean():.1f}"


def test_a_run_without_mistakes_has_no_worst_of_anything():
    workspace = separate_classes(0.01)
    run, dataset = fslviz.diagnose(workspace, "protonet", 5), workspace.dataset
    assert grids.confusion_grid(dataset, run.confusion()).data["lead"].endswith("Every query is right.")
    assert "never labelled" in failures.cell_strip(run, *grids.worst_confusion(run.confusion())).data["lead"]
    assert failures.harmful_strip(run).data["lead"].startswith("No support image")
    assert suspect_strip(dataset, fslviz.suspect_labels(workspace)).data["lead"].startswith("No picture")
    assert grids.causes_grid(run.cause_counts([0]), "protonet").data["lead"].endswith("makes 0 mistakes.")
