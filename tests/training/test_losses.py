"""Each loss against the same thing written out the slow way."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from torch.nn.functional import binary_cross_entropy_with_logits

from fslviz.methods.trained import KTN
from fslviz.training.loop.alignment import MMD, Adversary, Coral
from fslviz.training.loop.assembly import assemble
from fslviz.training.loop.batches import Batches
from fslviz.training.recipes import recipe_for
from tests.support import toy_task


def two_batches(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(7, 4)), rng.normal(1, 2, size=(5, 4))


@given(st.integers(0, 999))
def test_mmd_and_coral(seed):
    first, second = two_batches(seed)
    both = [*first, *second]
    typical = sum(((a - b) ** 2).sum() for a, b in product(both, both)) / (12 * 11)

    def alike(some, others):
        cases = product(some, others, (0.25, 0.5, 1, 2, 4))
        return np.mean([np.exp(-((a - b) ** 2).sum() / (typical * width)) for a, b, width in cases])

    tensors = torch.tensor(first), torch.tensor(second)
    assert MMD()(*tensors) == pytest.approx(
        alike(first, first) + alike(second, second) - 2 * alike(first, second)
    )
    assert Coral()(*tensors) == pytest.approx(
        np.linalg.norm(np.cov(first.T) - np.cov(second.T)) ** 2 / (4 * 4**2)
    )


def test_the_adversary_learns_one_way_and_the_features_the_other():
    adversary = Adversary(4).double()
    both = torch.tensor(np.concatenate(two_batches(0)), requires_grad=True)
    watched = both, adversary.judge[0].weight
    plain = binary_cross_entropy_with_logits(adversary.judge(both)[:, 0], (torch.arange(12) >= 7).double())
    usual, actual = (torch.autograd.grad(loss, watched) for loss in (plain, adversary(both[:7], both[7:])))
    torch.testing.assert_close(actual, (-usual[0], usual[1]))


@pytest.mark.parametrize("name", ["protonet", "gpn-finetune", "matchingnet"])
def test_an_episodes_loss_is_the_papers(worded, name):
    dataset = worded.dataset
    recipe = recipe_for(name, dataset, frozen=True, start="none", way=3, shot=2, queries=4)
    assembly = assemble(dataset, recipe, worded.providers.vectors)
    learner, batch = assembly.learner.eval(), Batches(dataset, recipe, assembly.features, None)[5]
    with torch.no_grad():
        vectors = learner.encoder(batch.inputs).numpy().reshape(6, 3, -1)
        prototypes = vectors[:2].mean(0)
        if learner.knowledge:
            known = learner.knowledge()[dataset.classes_in("train")[batch.classes]].numpy()
            prototypes = 0.55 * prototypes + 0.45 * known
        losses = []
        for query, way in product(vectors[2:], range(3)):
            chances = softmax(-5 * ((query[way] - prototypes) ** 2).sum(-1))
            if name == "matchingnet":
                chances = softmax(10 * vectors[:2] @ query[way]).sum(0)
            losses.append(-np.log(chances[way]))
        assert float(learner(batch)) == pytest.approx(np.mean(losses), rel=1e-4)


def test_ktn_adds_two_cosines():
    task, _ = toy_task(0, episodes=1, shot=2, backbones=1)
    features, known = task.features[0][0].numpy(), task.knowledge[0][0].numpy()

    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    scores = [
        [
            cosine(query, features[2 * way : 2 * way + 2].sum(0)) + cosine(query, known[way]) / 2
            for way in range(3)
        ]
        for query in features[6:]
    ]
    np.testing.assert_allclose(KTN()(task).probabilities[0], softmax(10 * np.array(scores), axis=1))
