"""Each peer against its recipe written out plainly on the features, one episode at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from fslviz.errors import FslvizError
from fslviz.methods import find_method
from tests.support import toy_task


def means(features, weights):
    return weights.T @ features / weights.sum(0)[:, None]


def cosine(a, b):
    return 1 - cdist(a, b, "cosine")


def matchingnet(s, y, q, o):
    return softmax(o.temperature * cosine(q, s), axis=1) @ y


def simpleshot(s, y, q, o):
    return softmax(o.temperature * cosine(q, means(s, y)), axis=1)


def linear(s, y, q, o):
    return (
        LogisticRegression(C=o.c, fit_intercept=False, tol=1e-12, max_iter=10_000, solver="newton-cg")
        .fit(s, y.argmax(1))
        .predict_proba(q)
    )


def transported(s, y, q, o):
    cost = cdist(s, q, "sqeuclidean")
    plan = np.exp(-cost / cost.max() / o.regularisation)
    for _ in range(500):
        plan /= plan.sum(0) * len(q)
        plan /= plan.sum(1, keepdims=True) * len(s)
    return softmax(-10 * cdist(q, means(len(s) * plan @ q, y), "sqeuclidean"), axis=1)


def rectified(s, y, q, o):
    moved = q + s.mean(0) - q.mean(0)
    both = np.vstack([s, moved])
    logits = o.temperature * cosine(both, means(s, y))
    if o.hard:
        weights = np.vstack([y, np.eye(y.shape[1])[logits[len(s) :].argmax(1)]]) * np.exp(logits)
    else:
        weights = np.vstack([y, softmax(logits[len(s) :], axis=1)])
    return (moved if o.keep_shift else q), means(both, weights)


def bd_cspn(s, y, q, o):
    return softmax(o.temperature * cosine(*rectified(s, y, q, o)), axis=1)


def laplacianshot(s, y, q, o):
    q, prototypes = rectified(s, y, q, o)
    distances, links = cdist(q, prototypes, "sqeuclidean"), kneighbors_graph(q, o.neighbours)
    beliefs = softmax(-distances, axis=1)
    for _ in range(o.rounds):
        beliefs = softmax(o.weight / y[:, 0].sum() * (links @ beliefs) - distances, axis=1)
    return beliefs


def soft_kmeans(s, y, q, o):
    prototypes = means(s, y)
    for _ in range(o.rounds + 1):
        beliefs = softmax(-o.temperature * cdist(q, prototypes, "sqeuclidean"), axis=1)
        prototypes = means(np.vstack([s, q]), np.vstack([y, beliefs]))
    return beliefs


def pt_map(s, y, q, o):
    if o.centre:
        s, q = (normalize(part - np.vstack([s, q]).mean(0)) for part in (s, q))
    prototypes = means(s, y)
    for _ in range(o.rounds + 1):
        plan = np.exp(-o.temperature * cdist(q, prototypes, "sqeuclidean"))
        for _ in range(300):
            plan /= plan.sum(0)
            plan /= plan.sum(1, keepdims=True)
        prototypes += o.step * (means(np.vstack([s, q]), np.vstack([y, plan])) - prototypes)
    return plan


def tim(s, y, q, o):
    alpha = o.alpha_at_five if hasattr(o, "alpha_at_five") and y[:, 0].sum() == 5 else o.alpha
    prototypes = torch.tensor(means(s, y), requires_grad=True)
    s, y, q = map(torch.tensor, (s, y, q))

    def logits(x):
        return o.temperature * x @ torch.nn.functional.normalize(prototypes).T

    def entropy(p):
        return -(p * p.log()).sum(-1) if alpha == 1 else (1 - (p**alpha).sum(-1)) / (alpha - 1)

    optimiser = torch.optim.Adam([prototypes], o.learning_rate)
    for _ in range(o.steps):
        p = logits(q).softmax(1)
        loss = o.support_weight * torch.nn.functional.cross_entropy(logits(s), y)
        optimiser.zero_grad()
        (loss + o.conditional_weight * entropy(p).mean() - o.marginal_weight * entropy(p.mean(0))).backward()
        optimiser.step()
    return logits(q).softmax(1).detach().numpy()


@pytest.mark.parametrize(
    ("name", "options", "recipe"),
    [
        ("matchingnet", {}, matchingnet),
        ("simpleshot", {}, simpleshot),
        ("linear", {}, linear),
        ("transported", {}, transported),
        ("bd-cspn", {}, bd_cspn),
        ("bd-cspn", {"hard": True, "keep_shift": True}, bd_cspn),
        ("laplacianshot", {}, laplacianshot),
        ("laplacianshot", {"keep_shift": True}, laplacianshot),
        ("soft-kmeans", {}, soft_kmeans),
        ("pt-map", {"sinkhorn_steps": 100}, pt_map),
        ("pt-map", {"sinkhorn_steps": 100, "centre": True}, pt_map),
        ("tim", {}, tim),
        ("alpha-tim", {}, tim),
    ],
)
@settings(max_examples=4)
@given(st.integers(0, 9999), st.sampled_from([1, 5]))
def test_a_peer_follows_its_recipe(name, options, recipe, seed, shot):
    task, _ = toy_task(seed, episodes=1, shot=shot)
    method, features = find_method(name, **options), task.joined()[0].numpy()
    expected = recipe(
        features[: task.n_support], task.support_one_hot()[0].numpy(), features[task.n_support :], method
    )
    np.testing.assert_allclose(method(task).probabilities[0], expected, atol=1e-4)


@pytest.mark.parametrize("shot", [1, 3])
def test_zero_shot_and_transclip_follow_their_recipes(shot):
    task, o = toy_task(shot, episodes=1, shot=shot, backbones=1)[0], find_method("transclip")
    x, names, y = task.features[0][0].numpy(), task.knowledge[0][0].numpy(), task.support_one_hot()[0].numpy()
    q = x[len(y) :]
    z = prior = softmax(-o.temperature * cdist(q, names, "sqeuclidean"), axis=1)
    np.testing.assert_allclose(
        find_method("zero-shot", temperature=o.temperature)(task).probabilities[0], prior
    )
    near = kneighbors_graph(x, o.neighbours, metric="cosine").toarray() * cosine(x, x).clip(min=0)
    variances = np.full(x.shape[1], 1 / x.shape[1])
    for turn in range(o.rounds + 1):
        weights = np.vstack([o.support_weight * len(q) / len(y) * y, z])
        centres = normalize(weights.T @ x)
        if turn:
            variances = np.einsum("ik,ikd->d", weights, (x[:, None] - centres) ** 2) / weights.sum()
        likelihood = -((q[:, None] - centres) ** 2 / variances).sum(-1) / 2
        for _ in range(o.inner_rounds):
            votes = ((near + near.T) @ np.vstack([y, z]))[len(y) :] / (2 * o.neighbours)
            z = softmax(o.text_weight * np.log(prior) + o.likelihood_weight * likelihood + votes, axis=1)
    np.testing.assert_allclose(o(task).probabilities[0], z, atol=1e-8)


def test_transclip_runs_without_neighbours_and_refuses_fewer():
    assert find_method("transclip", neighbours=0)(toy_task(0)[0]).probabilities.isfinite().all()
    with pytest.raises(FslvizError, match="neighbours must be between"):
        find_method("transclip", neighbours=-1)
