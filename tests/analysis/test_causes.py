"""Faults are planted in made-up features, where nothing else is wrong, so the true cause is known."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

import fslviz
from fslviz.analysis import causes
from fslviz.analysis.edits import unused
from fslviz.analysis.interventions import Interventions
from fslviz.training.quick.fit import QuickFit

CLASSES, PER_DOMAIN, ODD = 8, 30, 2
SAME_DOMAIN = {"support_domain": "a", "query_domain": "a", "queries": 8}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Classes that stand apart in each of two unlike domains. The last images of each are just noise."""
    rng = np.random.default_rng(0)
    domain, label, number = np.indices((2, CLASSES, PER_DOMAIN)).reshape(3, -1)
    centres, styles = rng.normal(size=(CLASSES, 48)), rng.normal(size=(2, 48))
    ordinary = (number < PER_DOMAIN - ODD)[:, None]
    features = (
        np.where(ordinary, centres[label], 0)
        + 1.6 * styles[domain]
        + 0.75 * rng.normal(size=(len(label), 48))
    )
    path = tmp_path_factory.mktemp("world") / "world.npz"
    np.savez(path, features=features, labels=label, domains=np.array(["a", "b"])[domain])
    return fslviz.open(path)


def chief_causes(world, method, plant, episodes=20, **options):
    """Of the ordinary queries that were right until `plant` gave an episode and any forced labels."""
    counts = Counter()
    for index in range(episodes):
        clean = world.episode(index, **SAME_DOMAIN)
        was_right = world.run(method, clean, **options).correct & (
            clean.query % PER_DOMAIN < PER_DOMAIN - ODD
        )
        episode, forced = plant(clean)
        was_right[list(forced)] = False
        found = fslviz.explain(world, episode, method, forced, **options)
        counts.update(failure.causes[0].name for failure in found.failures if was_right[failure.query])
    return counts


def assert_named_first(counts, cause):
    assert counts.total() >= 20 and counts[cause] >= 0.9 * counts.total(), counts


def test_a_swapped_domain(world):
    def plant(episode):
        return fslviz.with_support_image(
            world.dataset, episode, unused(world.dataset, episode, 0, "b")[0], episode.support[0]
        ), {}

    assert_named_first(chief_causes(world, "protonet", plant), causes.DOMAIN)


@pytest.mark.parametrize("method", ["protonet", "gml-paper"])
def test_an_outlier_support(world, method):
    def plant(episode):
        return fslviz.with_support_image(
            world.dataset, episode, unused(world.dataset, episode, 0, "a")[-1], episode.support[0]
        ), {}

    assert_named_first(chief_causes(world, method, plant, 20 if method == "protonet" else 8), causes.UNLUCKY)


def test_a_wrong_sense(world, monkeypatch):
    means = normalize(
        torch.stack([world.vectors(world.dataset.pool(c, "a")).mean(0) for c in range(CLASSES)])
    )
    planted = []

    def knowledge(fit, space):
        """Only once a fault is planted: the episode's first two classes then have each other's sense."""
        senses = means.clone()
        if planted:
            senses[planted] = means[planted[::-1]]
        return senses

    def plant(episode):
        planted[:] = episode.classes[:2].tolist()
        return episode, {}

    def explain(*arguments):
        found = real_explain(*arguments)
        planted.clear()
        return found

    real_explain = fslviz.explain
    monkeypatch.setattr(QuickFit, "knowledge", knowledge)
    monkeypatch.setattr(fslviz, "explain", explain)
    assert_named_first(chief_causes(world, "gpn", plant), causes.KNOWLEDGE)


def test_a_forced_early_mistake(world):
    def plant(episode):
        first = world.trace("gml-paper", episode, knn=8).steps[0]
        return episode, {first.variable - 5: (first.label + 1) % 5}

    # Strong KNN factors, so that one label has others to mislead.
    assert_named_first(chief_causes(world, "gml-paper", plant, 14, knn=8), causes.INHERITED)


def test_overlap_is_the_leave_one_out_nearest_centroid(world):
    dataset, flagged = world.dataset, 0
    for episode in map(world.episode, range(6)):
        for failure in fslviz.explain(world, episode).failures:
            row = episode.query[failure.query]
            wrong = all(
                torch.cdist(
                    world.vectors([row]),
                    torch.stack(
                        [
                            world.vectors(np.setdiff1d(dataset.pool(c, domain), row)).mean(0)
                            for c in episode.classes
                        ]
                    ),
                ).argmin()
                != failure.truth
                for domain in (None, dataset.domains[dataset.domain_of[row]])
            )
            assert (causes.OVERLAP in [cause.name for cause in failure.causes]) == wrong
            flagged += bool(wrong)
    assert flagged > 3


def test_one_domain_never_yields_a_domain_mismatch(demo):
    from fslviz.workspace import workspace_of

    dataset = replace(demo.dataset, images=demo.dataset.images.assign(domain="all"))
    features = {"dinov2": demo.providers["dinov2"].stage("features")[0]["features"].float().numpy()}
    one = workspace_of(replace(dataset, features=features), space="raw")
    named = Counter(
        c.name for i in range(15) for f in fslviz.explain(one, one.episode(i)).failures for c in f.causes
    )
    assert named.total() > 300 and causes.DOMAIN not in named


@pytest.mark.parametrize("method", ["protonet", "gml"])
def test_an_episode_of_sketches_alone_has_no_domain_mismatch(demo, method):
    run = fslviz.diagnose(demo.using(space="raw"), method, 40, support_domain="sketch", query_domain="sketch")
    named = [c for index in run.ranking().index[:4] for f in run.explain(index).failures for c in f.causes]
    assert causes.DOMAIN not in {cause.name for cause in named}
    assert {cause.name for cause in named if "of all domains" in cause.sentence} == {causes.FEW}


def test_a_domain_mismatch_needs_support_from_another_domain_in_one_of_the_two_classes(demo):
    raw, domain_of, mismatches = demo.using(space="raw"), demo.dataset.domain_of, 0
    for episode in map(raw.episode, range(25)):
        for failure in fslviz.explain(raw, episode).failures:
            for cause in (cause for cause in failure.causes if cause.name == causes.DOMAIN):
                theirs = domain_of[episode.support[[failure.truth, failure.label]]]
                assert (theirs != domain_of[episode.query[failure.query]]).any()
                assert "its own domain" in cause.sentence
                mismatches += 1
    assert mismatches > 300


def test_the_domain_is_tested_even_when_the_queries_have_used_it_up(world):
    episode = world.episode(support_domain="b", query_domain="a", queries=PER_DOMAIN)
    trials = Interventions(world.method("protonet"), episode, {})
    moved, ordinary = trials.in_domain(0), episode.query % PER_DOMAIN < PER_DOMAIN - ODD
    assert moved.right[ordinary].sum() > 0.8 * moved.tried[ordinary].sum()
    assert (moved.tried.max() - moved.tried).sum() > 0, (
        "a query that is lent to the support is not judged then"
    )


def test_a_diffuse_class_attracts_shifted_queries_by_its_short_prototype():
    rng = np.random.default_rng(0)
    domain, label, _ = np.indices((2, 5, 30)).reshape(3, -1)
    spread = np.where((label == 0) & (domain == 0), 2.2, 0.3)[:, None]
    features = rng.normal(size=(5, 64))[label] + spread * rng.normal(size=(300, 64))
    features += 2 * domain[:, None] * rng.normal(size=(300, 64))
    workspace = fslviz.open({"features": features, "labels": label, "domains": np.array(["a", "b"])[domain]})
    episode = workspace.episode(shot=5, support_domain="a", query_domain="b")
    why = fslviz.explain(workspace, episode)
    assert why.counts().most_common(1)[0][0] == causes.ATTRACTING and "“0” takes" in why.summary
    by_cosine = workspace.run("simpleshot", episode)  # It has prototypes of one length.
    assert why.summary.endswith(f"at equal lengths {(~by_cosine.correct).sum()} would be wrong.")
    assert (
        causes.ATTRACTING
        not in fslviz.explain(workspace, workspace.episode(shot=1, support_domain="b")).counts()
    )


def test_a_biased_method_collapses(world):
    def biased(task):
        return 4 * task.queries()[0] @ task.support_means()[0].mT + torch.tensor([5.0, 0, 0, 0, 0])

    episode = world.episode(**SAME_DOMAIN, shot=3)
    why = fslviz.explain(world, episode, biased)
    assert why.counts()[causes.COLLAPSE] > 0.75 * len(why.failures) > 20
    assert "takes 40 queries, where it should have 8" in fslviz.failure_cards(why).data["lead"]
    assert (
        causes.COLLAPSE
        not in fslviz.explain(world, world.episode(**SAME_DOMAIN, imbalance=0.05), "protonet").counts()
    )


def test_gml_on_the_demos_raw_features_fails_chiefly_by_domain_mismatch(demo):
    """docs/diagnose.md says so."""
    run = fslviz.diagnose(demo.using(space="raw"), "gml", 100)
    for indices in (run.ranking().index[:1], range(6)):
        assert run.cause_counts(indices).sum().idxmax() == causes.DOMAIN
