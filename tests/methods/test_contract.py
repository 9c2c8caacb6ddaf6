"""What every method must do."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fslviz.methods import METHODS, find_method
from fslviz.methods.task import Task
from tests.support import toy_task

pytestmark = pytest.mark.parametrize("name", METHODS)
few = settings(max_examples=8)
seeds = st.integers(0, 10_000)


def assert_same(first, second):
    assert torch.equal(first[0], second[0])
    torch.testing.assert_close(first[1], second[1], atol=1e-6, rtol=0)


@few
@given(seeds, st.sampled_from([1, 3]), st.sampled_from([9, 70]))
def test_permuting_the_queries_permutes_the_answer(name, seed, shot, queries):
    task, _ = toy_task(seed, shot=shot, queries=queries)
    order = torch.randperm(queries, generator=torch.Generator().manual_seed(seed))
    rows = torch.cat([torch.arange(task.n_support), task.n_support + order])
    before = find_method(name)(task)
    after = find_method(name)(replace(task, features=tuple(f[:, rows] for f in task.features)))
    assert_same(
        (after.labels, after.probabilities), (before.labels[:, order], before.probabilities[:, order])
    )


@few
@given(seeds)
def test_renaming_the_classes_renames_the_answer(name, seed):
    task, _ = toy_task(seed)
    renamed = torch.tensor([2, 0, 1])
    knowledge = tuple(k[:, renamed.argsort()] for k in task.knowledge)
    before = find_method(name)(task)
    after = find_method(name)(replace(task, support_labels=renamed[task.support_labels], knowledge=knowledge))
    assert_same(
        (after.labels, after.probabilities[..., renamed]), (renamed[before.labels], before.probabilities)
    )


@few
@given(seeds)
def test_an_episode_gets_the_same_answer_alone_as_in_a_batch(name, seed):
    task, _ = toy_task(seed, episodes=3)
    last = Task(
        tuple(f[2:] for f in task.features), task.support_labels[2:], 3, tuple(k[2:] for k in task.knowledge)
    )
    together, alone = find_method(name)(task), find_method(name)(last)
    assert_same((alone.labels, alone.probabilities), (together.labels[2:], together.probabilities[2:]))


@given(
    seeds,
    st.integers(2, 6),
    st.integers(1, 3),
    st.integers(1, 8),
    st.integers(1, 3),
    st.sampled_from([0, 0.3]),
)
def test_any_shape_gives_probabilities_and_leaves_the_task_alone(
    name, seed, way, shot, queries, backbones, noise
):
    task, _ = toy_task(seed, 2, way, shot, queries, backbones, noise)
    task = Task(
        tuple(f.float() for f in task.features),
        task.support_labels,
        way,
        tuple(k.float() for k in task.knowledge),
    )
    copies = [features.clone() for features in task.features]
    prediction = find_method(name)(task)
    assert prediction.labels.shape == (2, queries)
    assert prediction.probabilities.shape == (2, queries, way)
    torch.testing.assert_close(prediction.probabilities.sum(-1), torch.ones(2, queries))
    assert all(map(torch.equal, copies, task.features))


def test_clear_clusters_are_sorted(name):
    task, truth = toy_task(0, episodes=4, shot=2, queries=90, noise=0.08)
    assert (find_method(name)(task).labels == truth).float().mean() > 0.9


def test_it_computes_on_the_tasks_device(name):
    """Any tensor made on the default device would land on "meta" here, as it would on the CPU beside a GPU."""
    task, _ = toy_task(0)
    expected = find_method(name)(task)
    with torch.device("meta"):
        assert torch.equal(find_method(name)(task).probabilities, expected.probabilities)
