"""Each peer against its recipe written out plainly on the features, one episode at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from fslviz.methods import find_method
from tests.support import toy_task


def means(features, weights):
    return weights.T @ features / weights.sum(0)[:, None]


def cosine(a, b):
    return 1 - cdist(a, b, "cosine")


def matchingnet(s, y, q, o):
    return softmax(o.temperature * cosine(q, s), axis=1) @ y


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
