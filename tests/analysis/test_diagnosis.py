import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.class_weight import compute_sample_weight

import fslviz
from fslviz.analysis.edits import redrawn, unused
from fslviz.analysis.shift import mmd
from fslviz.data.episodes.sampler import EpisodeSampler
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.data.synthetic import with_synthetic_domains
from tests.support import toy_dataset


@pytest.fixture(scope="module")
def run(demo):
    return fslviz.diagnose(demo, "protonet,gpn", 120, seed=3)


def test_rankings_agree_with_episodes_opened_alone(run, demo):
    worst = run.ranking("gpn")
    assert worst["gpn"].is_monotonic_increasing and len(worst) == 120
    assert demo.run("gpn", demo.episode(worst.index[0], seed=3)).accuracy == pytest.approx(
        worst["gpn"].iloc[0]
    )
    apart = run.ranking("gpn", against="protonet")
    first, second = (demo.run(name, run.episode(apart.index[0])).labels for name in ("gpn", "protonet"))
    assert (first != second).sum() == apart["disagreements"].max()


def test_filters(run, demo):
    images = demo.dataset.images
    supports = [images.iloc[run.episode(index).support] for index in range(120)]
    expected = {
        i for i, s in enumerate(supports) if "cat" in set(s["label"]) and "clipart" in set(s["domain"])
    }
    assert set(run.ranking(label="cat", domain="clipart").index) == expected != set()
    for index in run.ranking(mistakes_in="sketch").index[::10]:
        wrong = run.explain(index).table()["domain"]
        assert (wrong == "sketch").mean() > 0.5
    assert 10 < len(run.ranking(mistakes_in="sketch")) < 120
    by_cause = run.ranking(label="cat", cause="unlucky support")
    assert 0 < len(by_cause) < len(run.ranking(label="cat"))
    for index in by_cause.index:
        counts = run.explain(index).counts()
        assert counts["unlucky support"] == max(counts.values())


def test_confusions_match_scikit_learn_and_lead_to_their_pictures(run):
    answers = (
        run.evaluation.per_query().query("method == 'gpn'").astype({"truth": str, "label": str, "file": str})
    )
    confusion = run.confusion("gpn")
    assert np.array_equal(
        confusion, confusion_matrix(answers["truth"], answers["label"], labels=list(confusion.index))
    )
    assert run.per_class("gpn")["accuracy"]["dog"] == pytest.approx(
        100 * answers.query("truth == 'dog'")["correct"].mean()
    )
    expected = answers.query("truth == 'dog' and label == 'cat'")["file"].value_counts().to_dict()
    assert run.behind("dog", "cat", "gpn").set_index("file")["times"].to_dict() == expected != {}


def test_a_mislabelled_image_is_the_most_harmful_support(tmp_path):
    labels = np.arange(60) % 5
    features = np.eye(5)[labels] + np.random.default_rng(0).normal(0, 0.1, (60, 5))
    features[7] = features[8] * 1.01
    np.savez(tmp_path / "f.npz", features=features, labels=labels)
    harm = fslviz.diagnose(fslviz.open(tmp_path / "f.npz"), "protonet", 100, queries=5).harmful_support()
    assert harm["row"].iloc[0] == 7 and harm["extra_errors"].iloc[0] > 5 * harm["extra_errors"].iloc[1]


def test_mmd_against_scikit_learns_kernel(demo):
    dataset = demo.dataset
    a, b = (demo.vectors(dataset.pool(3, domain)) for domain in ("icon", "sketch"))

    def mean(x, y):
        values = rbf_kernel(x, y, gamma=1)
        return values[~np.eye(len(x), dtype=bool)].mean() if x is y else values.mean()

    apart = mmd(torch.cat([a, b]), np.repeat([0, 1], [len(a), len(b)]))[0, 1]
    assert apart == pytest.approx(np.sqrt(mean(a, a) + mean(b, b) - 2 * mean(a, b)), abs=1e-3)
    assert mmd(b, np.arange(len(b)) % 2)[0, 1] < apart / 2
    episode = demo.episode(1)
    s, q = demo.vectors(episode.support), demo.vectors(episode.query)
    biased = rbf_kernel(s, gamma=1).mean() + rbf_kernel(q, gamma=1).mean() - 2 * mean(s, q)
    assert fslviz.episode_shift(demo, 2)["within"][1] == pytest.approx(np.sqrt(biased), abs=1e-3)


def test_the_probe_is_scikit_learns_ridge_on_unseen_classes(demo):
    view, dataset = demo.using("dinov2"), demo.dataset
    rows = dataset.rows_in("val")
    x, domains = torch.nn.functional.pad(view.vectors(rows), (0, 1), value=1).numpy(), dataset.domain_of[rows]
    half, guesses = np.isin(dataset.class_of[rows], dataset.classes_in("val")[::2]), np.empty(len(rows))
    for fitted in (half, ~half):
        weights = compute_sample_weight("balanced", domains)[fitted]
        guesses[~fitted] = (
            Ridge(fit_intercept=False)
            .fit(x[fitted], np.eye(3)[domains[fitted]], weights)
            .predict(x[~fitted])
            .argmax(1)
        )
    table = fslviz.shift_measures(view, "val")
    assert table["domain probe"]["DINOv2-S, adapted"] == pytest.approx(
        100 * balanced_accuracy_score(domains, guesses), abs=0.3
    )
    assert (table.iloc[0].drop("same class") > table.iloc[1].drop("same class")).all(), (
        "the adapter lessens shift"
    )


def test_a_cell_of_the_domain_matrix_is_that_evaluation(demo):
    cell = fslviz.domain_matrix(demo, "protonet", 20).set_index(["support", "query"]).loc["sketch", "icon"]
    alone = fslviz.evaluate(demo, "protonet", 20, support_domain="sketch", query_domain="icon", queries=13)
    assert (cell["queries"], cell["accuracy"]) == (13, pytest.approx(alone.accuracies["protonet"].mean()))


TOY = toy_dataset({"ant": {"a": 9, "b": 3}, "bee": {"a": 6, "b": 8}})
SYNTHETIC = with_synthetic_domains(toy_dataset({"ant": {"all": 9}, "bee": {"all": 7}}), {"blur": 1})


@given(
    st.sampled_from([TOY, SYNTHETIC]), st.integers(0, 999), st.integers(1, 3), st.sampled_from([None, 0, 1])
)
def test_a_redraw_keeps_the_classes_and_never_takes_a_query(dataset, index, shot, domain):
    episode = EpisodeSampler(dataset, EpisodeSettings(2, shot, 3))[index]
    for other in redrawn(dataset, episode, 5, index, domain):
        assert dataset.class_of[other.support].tolist() == dataset.class_of[episode.support].tolist()
        assert set(dataset.original_of(other.support)).isdisjoint(dataset.original_of(episode.query))
        assert (
            domain is not None
            or dataset.domain_of[other.support].tolist() == dataset.domain_of[episode.support].tolist()
        )


def test_a_suggestions_gain_is_what_the_edit_gives(demo):
    episode = demo.episode(2)
    for replacing in (episode.support[1], None):
        row, gain = fslviz.suggest_support(demo, episode, fslviz.find_method("protonet"), 1, replacing).iloc[
            0
        ]
        after = demo.run("protonet", fslviz.with_support_image(demo.dataset, episode, row, replacing))
        assert after.correct.sum() - demo.run("protonet", episode).correct.sum() == gain > 0
        assert "edited" in repr(after)
    with pytest.raises(fslviz.FslvizError, match="in the episode already"):
        fslviz.with_support_image(demo.dataset, episode, episode.query[0])


def test_a_saved_episode_finds_its_images_by_content_or_says_that_it_cannot(demo, tmp_path):
    dataset, path = demo.dataset, tmp_path / "episode.json"
    episode = demo.episode(5, imbalance=1)
    episode = fslviz.with_support_image(dataset, episode, unused(dataset, episode, 2)[0])
    demo.save_episode(episode, path)
    assert path.stat().st_size < 10_000

    reordered = replace(demo, dataset=replace(dataset, images=dataset.images[::-1].reset_index(drop=True)))
    loaded = reordered.load_episode(path)
    assert (len(dataset) - 1 - loaded.rows).tolist() == episode.rows.tolist()
    assert (loaded.labels.tolist(), loaded.classes.tolist(), loaded.edited) == (
        episode.labels.tolist(),
        episode.classes.tolist(),
        True,
    )

    for column, value in (("digest", "other"), ("label", "snail")):
        images = dataset.images.copy()
        images.loc[episode.query[3], column] = value
        with pytest.raises(fslviz.FslvizError, match=f"has changed.*{images['name'][episode.query[3]]}"):
            replace(demo, dataset=replace(dataset, images=images)).load_episode(path)
    saved = json.loads(path.read_text())
    for change, cause in (
        ({"format_version": 2}, "newer"),
        ({"query": 3}, "damaged"),
        ({"query": saved["support"]}, "no episode"),
    ):
        path.write_text(json.dumps(saved | change))
        with pytest.raises(fslviz.FslvizError, match=cause):
            demo.load_episode(path)
