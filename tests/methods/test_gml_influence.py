import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from fslviz.methods.gml.influence import Prior, fit_line, refit, student_within, support_logit


def cases(seed, count=30):
    rng = np.random.default_rng(seed)
    match = np.arange(count) < count // 4
    return rng.normal(np.where(match, 0.4, 0.9), 0.2), match


def tensors(x, match):
    return torch.tensor(x), torch.tensor(match).double(), torch.tensor(~match).double()


@pytest.mark.parametrize(("freedom", "error"), [(2, 1e-3), (4, 1e-4), (30, 1e-6), (5000, 1e-6)])
def test_students_distribution_matches_scipy(freedom, error):
    t = torch.linspace(0, 20, 400, dtype=torch.float64)
    actual = student_within(t**2, torch.tensor(float(freedom)))
    np.testing.assert_allclose(actual, 2 * stats.t.cdf(t, freedom) - 1, atol=error)


@given(st.integers(0, 999))
def test_theta_is_the_regression_error_bound(seed):
    x, match = cases(seed)
    count, targets = len(x), np.where(match, 10.0, -10.0)
    weights = count / 2 / np.where(match, match.sum(), (~match).sum())
    fitted = np.polyval(np.polyfit(x, targets, 1, w=weights**0.5), x)
    deviation = np.sqrt(weights @ (targets - fitted) ** 2 / (count - 2))
    offsets = (x - np.average(x, weights=weights)) ** 2
    theta = (
        2 * stats.t.cdf(2 / (deviation * np.sqrt(1 + 1 / count + offsets / (weights @ offsets))), count - 2)
        - 1
    )

    line = fit_line(*tensors(x, match))
    np.testing.assert_allclose(line.predict(torch.tensor(x)), fitted, atol=1e-6)
    np.testing.assert_allclose(line.confidence(torch.tensor(x)), theta, atol=1e-6)


def test_without_a_match_the_line_explains_nothing():
    x, _ = cases(0)
    line = fit_line(*tensors(x, np.zeros(len(x), dtype=bool)))
    assert (line.predict(torch.tensor(x)) == 0).all()
    np.testing.assert_allclose(line.confidence(torch.tensor(x)), 2 * stats.norm.cdf(2 / 10) - 1, atol=1e-6)


def test_summed_logits_are_dempsters_rule():
    theta = torch.tensor([0.2, 0.5, 0.9])
    e = (1 + theta) / 2
    torch.testing.assert_close(support_logit(theta).sum().sigmoid(), e.prod() / (e.prod() + (1 - e).prod()))


@given(st.integers(0, 999), st.sampled_from([8, 60]))
def test_the_refit_finds_scipys_optimum(seed, count):
    x, match = cases(seed, count)
    prior = Prior(tau=-15, alpha=0.85, tau_deviation=4, offset_deviation=3)

    def loss(parameters):
        tau, offset = parameters
        weight = tau * (x - prior.alpha) + offset
        return (
            (np.log(np.exp(weight) + 4) - match * weight).sum()
            + ((tau + 15) / 4) ** 2 / 2
            + (offset / 3) ** 2 / 2
        )

    tau, offset = optimize.minimize(loss, [-15, 0], tol=1e-9).x
    start = prior.sigmoid(like=torch.zeros(1, dtype=torch.float64))
    fitted = refit(start, *tensors(x, match), prior, ways=5, steps=15)
    assert (fitted.tau.item(), fitted.alpha.item()) == pytest.approx(
        (tau, prior.alpha - offset / tau), abs=1e-3
    )
