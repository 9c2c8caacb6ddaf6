"""Our GML on features in which style shows."""

import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA

import fslviz
from fslviz.methods.gml.constants import GMLConstants
from fslviz.methods.gml.destyling import _leading_scores, destyled
from tests.support import toy_task


@pytest.mark.parametrize(("support", "query"), [("clipart", "sketch"), ("sketch", "icon")])
def test_across_a_shift_more_shots_help_and_no_class_swallows_the_rest(demo, support, query):
    raw, settings = demo.using(space="raw"), {"support_domain": support, "query_domain": query, "queries": 12}
    one, five = (
        fslviz.evaluate(raw, "gml,bd-cspn", 40, shot=shot, **settings).accuracies.mean() for shot in (1, 5)
    )
    assert five["gml"] > one["gml"] > one["bd-cspn"] and five["gml"] > five["bd-cspn"]
    labels = raw.method("gml").predict([raw.episode(index, shot=5, **settings) for index in range(40)]).labels
    assert max(row.bincount().max() for row in labels) < 0.8 * 60


def test_a_shift_is_recentred_and_uneven_classes_are_not(demo):
    def recentred(workspace, **settings):
        return destyled(
            workspace.task([workspace.episode(i, **settings) for i in range(30)]), 1, GMLConstants()
        )[1].mean()

    assert recentred(demo.using(space="raw"), support_domain="clipart", query_domain="sketch") > 0.95
    assert recentred(demo, imbalance=0.2) < 0.05


def test_a_few_queries_leave_the_cosines_alone(demo):
    raw = demo.using(space="raw")
    task = raw.task([raw.episode(support_domain="clipart", query_domain="sketch", queries=1)])
    assert torch.equal(destyled(task, 1, GMLConstants())[0], task.grams())


def test_the_leading_axes_are_scikit_learns():
    features = toy_task(0, episodes=1, way=4, queries=60, noise=0.1)[0].features[0]
    scores = _leading_scores((features @ features.mT)[:, None], [features], axes=9)[0, 0, :, -3:].numpy()
    expected = PCA(3).fit_transform(features[0].numpy())
    np.testing.assert_allclose(np.abs(scores - scores.mean(0))[:, ::-1], np.abs(expected), atol=1e-3)
