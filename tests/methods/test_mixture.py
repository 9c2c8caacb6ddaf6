"""The mixture's parts, each against an independent calculation."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.kernel_ridge import KernelRidge

from fslviz.methods import find_method
from fslviz.methods.mixture import regression as regression_module
from fslviz.methods.mixture.belonging import belonging
from fslviz.methods.mixture.constants import MIXTURE
from fslviz.methods.mixture.inference import infer
from fslviz.methods.mixture.neighbours import Neighbours
from fslviz.methods.mixture.pool import Known, Names, Pool
from fslviz.methods.mixture.regression import regression
from fslviz.methods.mixture.stacking import fitted_weights
from fslviz.methods.task import Task
from fslviz.methods.two_sample import difference


def made_up(seed, pictures=150, labelled=12, ways=3, noise=1.5):
    rng = np.random.default_rng(seed)
    truth = np.arange(pictures) % ways
    vectors = rng.normal(size=(ways, 30))[truth] + noise * rng.normal(size=(pictures, 30))
    vectors = torch.tensor((vectors - vectors.mean(0)) / vectors.var(0).sum() ** 0.5).float()[None]
    rows = torch.arange(labelled)
    pool = Pool(vectors, Neighbours.of(vectors), ways, torch.tensor([False]), ways, None)
    return pool, Known(rows, torch.tensor(truth[:labelled])[None], rows[:0]), torch.tensor(truth)


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_a_labelled_pictures_regression_is_that_of_a_fit_without_it(seed):
    pool, known, truth = made_up(seed, 20)
    kernel, targets = (pool.vectors[0] @ pool.vectors[0].T).numpy() + 0.1, np.eye(3)[truth] - 1 / 3
    found = regression(pool, known, MIXTURE)[0].numpy()
    for row in range(20):
        others = [each for each in range(12) if each != row]
        peer = KernelRidge(alpha=MIXTURE.noise, kernel="precomputed").fit(
            kernel[np.ix_(others, others)], targets[others]
        )
        assert found[row] == pytest.approx(peer.predict(kernel[[row]][:, others])[0], abs=1e-4)


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_weights_are_the_most_probable_that_are_not_negative(seed):
    rng = np.random.default_rng(seed)
    labels, counts = rng.integers(4, size=40), rng.random(40)
    scores = rng.normal(size=(40, 4, 3)) + np.eye(4)[labels][..., None] * [1.5, 0, -1]

    def loss(weights):
        likelihoods = log_softmax(scores @ weights, axis=1)[np.arange(40), labels]
        return ((weights - 0.5) ** 2).sum() / (2 * 0.4**2) - counts @ likelihoods

    expected = minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    found = fitted_weights(
        *(torch.tensor(each)[None] for each in (scores, labels, counts, np.full(3, 0.5))), 0.4
    )
    assert found[0].numpy() == pytest.approx(expected, abs=2e-3)


def test_answers_silence_names_that_mislead_and_keep_those_that_help():
    pool, known, truth = made_up(0, labelled=45)

    def trust(named):
        names = Names(0.2 * torch.eye(3)[named][None], torch.ones(1))
        return infer(replace(pool, names=names), known).weights[0, 1]

    assert trust((truth + 1) % 3) < 0.1 and trust(truth) > 0.9


def test_working_in_parts_changes_nothing(monkeypatch):
    pool, known, _ = made_up(1)
    whole = infer(pool, known)
    monkeypatch.setattr(regression_module, "_VALUES_AT_ONCE", 1)
    assert len(regression_module.parts_of(pool, 3)) > 1
    torch.testing.assert_close(infer(pool, known).probabilities, whole.probabilities, atol=1e-4, rtol=0)
    torch.testing.assert_close(infer(pool, known).belongs, whole.belongs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("draw", ["normal", "exponential", "uniform"])
def test_about_a_twentieth_of_members_is_set_aside_whatever_their_distribution(draw):
    members, others = torch.tensor(getattr(np.random.default_rng(0), draw)(size=(2, 400, 60)))
    assert 0.02 < (belonging(others, members, torch.ones_like(members)) < 0.5).float().mean() < 0.075


def batches(shares, offset, shots, count=300):
    rng = np.random.default_rng(0)
    spread = np.arange(1, 61) ** -0.5  # Few directions hold most of the variance, as in real features.
    centres, labels = 0.6 * spread * rng.normal(size=(count, 4, 60)), np.arange(4).repeat(shots)
    examples = centres[:, labels] + spread * rng.normal(size=(count, len(labels), 60))
    batch = centres[:, rng.choice(4, 100, p=shares)] + spread * rng.normal(size=(count, 100, 60))
    batch += offset * spread * rng.normal(size=(count, 1, 60))
    return torch.tensor(examples), torch.tensor(labels).expand(count, -1), torch.tensor(batch)


@pytest.mark.parametrize("shots", [1, 5, 100])
@pytest.mark.parametrize("shares", [[0.25] * 4, [0.85, 0.05, 0.05, 0.05], [1, 0, 0, 0]])
def test_other_class_shares_are_not_taken_for_shift(shares, shots):
    assert difference(*batches(shares, 0, shots)).shifted.float().mean() <= 0.05


def test_a_shift_is_found():
    assert difference(*batches([0.25] * 4, 1.0, 5)).shifted.float().mean() > 0.9


def test_a_class_that_dominates_the_batch_is_not_cut_in_two():
    labels = torch.tensor([0] * 5 + [1] * 5 + [0] * 57 + [1] * 3).expand(100, -1)
    features = torch.randn(100, 70, 100, generator=torch.Generator().manual_seed(0))
    features[..., 0] += 4 * labels
    task = Task((features,), labels[:, :10], 2, unit_length=False)
    ours, protonet = (
        (find_method(name)(task).labels == labels[:, 10:]).float().mean() for name in ("mixture", "protonet")
    )
    assert ours > protonet - 0.01
