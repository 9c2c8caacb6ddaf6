from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestCentroid

from fslviz.errors import FslvizError
from fslviz.methods.gpn import GPN, default_lam, sweep
from fslviz.methods.protonet import TEMPERATURE, ProtoNet
from fslviz.methods.task import Task
from tests.support import toy_task

seeds, shots = st.integers(0, 9999), st.integers(1, 5)


@given(seeds, st.integers(2, 5))
def test_protonet_is_scikit_learns_nearest_centroid(seed, shot):
    task, _ = toy_task(seed, episodes=1, shot=shot)
    joined = torch.cat(task.features, dim=-1)[0].numpy()
    peer = NearestCentroid().fit(joined[: task.n_support], task.support_labels[0])
    assert ProtoNet()(task).labels[0].tolist() == peer.predict(joined[task.n_support :]).tolist()


@given(seeds, shots)
def test_lam_one_is_exactly_protonet(seed, shot):
    task, _ = toy_task(seed, shot=shot)
    assert torch.equal(GPN(lam=1)(task).probabilities, ProtoNet()(task).probabilities)


@given(seeds)
def test_lam_zero_ignores_the_support(seed):
    task, _ = toy_task(seed)
    mislabelled = replace(task, support_labels=task.support_labels.flip(1))
    assert torch.equal(GPN(lam=0)(task).probabilities, GPN(lam=0)(mislabelled).probabilities)


def test_by_hand():
    # Prototypes (0.25, 0.75) and (0, 0.25); the query (0.6, 0.8) is 0.125 and 0.6625 from them, squared.
    features = torch.tensor([[[1.0, 0], [0, 1], [0.6, 0.8]]])
    task = Task((features,), torch.tensor([[0, 1]]), 2, (torch.tensor([[[0.0, 1], [0, 0]]]),))
    expected = 1 / (1 + np.exp(-TEMPERATURE * (0.6625 - 0.125)))
    assert GPN(lam=0.25)(task).probabilities[0, 0, 0].item() == pytest.approx(expected)


@given(seeds, shots)
def test_the_sweep_equals_gpn_at_every_lam(seed, shot):
    task, _ = toy_task(seed, shot=shot, noise=0.6)
    lams = torch.linspace(0, 1, 11, dtype=torch.float64)
    assert torch.equal(sweep(task, lams), torch.stack([GPN(lam.item())(task).labels for lam in lams]))


def test_lam_defaults_to_the_papers_and_stays_in_range():
    assert (default_lam(1), default_lam(5), default_lam(500)) == (0.5, 0.7, 0.9)
    with pytest.raises(FslvizError, match="between 0 and 1"):
        GPN(lam=1.5)
