from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from fslviz.errors import FslvizError
from fslviz.methods import METHODS, find_method
from fslviz.methods.gml import BEST, GML, PAPER, OurGML, PaperGML
from fslviz.methods.gml.constants import GMLConstants
from fslviz.methods.gml.engine import FACTORS
from fslviz.methods.gml.factors import MovingCentroid, smoothed
from fslviz.methods.gml.influence import PRIORS
from fslviz.methods.gml.shares import sinkhorn_bias
from fslviz.methods.task import Task
from tests.support import toy_task
from tune import changed

presets = pytest.mark.parametrize(
    "preset", [name for name, entry in METHODS.items() if isinstance(entry.method, GML)]
)
seeds = st.integers(0, 9999)
few = settings(max_examples=6)


def started(task, engine):
    graph = engine.graph(task)
    return graph, engine.choices(graph)


def factors_of(run):
    """The graph as numbers: unary log potentials (ways, images) and {(backbone, i, j): weight}."""
    unary = 0 if run.shares is None else run.shares[0].numpy().copy()
    for family in run.unary:
        sigmoid = family.sigmoid
        for backbone, x in enumerate(family.x[0]):
            slope = family.strength[0, backbone] * family.theta[0, backbone] * sigmoid.tau[0, backbone]
            unary = unary + (slope * (x - sigmoid.alpha[0, backbone])).numpy()
    knn = run.neighbours
    pairs = {}
    for backbone, slot, image in knn.filled[0].nonzero().tolist():
        ends = sorted([image, int(knn.other[0, backbone, slot, image])])
        pairs[backbone, *ends] = float(knn.weights[0, backbone, slot, image])
    return unary, pairs


def log_potential(assignment, unary, pairs):
    """Eq. 2, over every factor in the graph."""
    agreeing = sum(weight for (_, i, j), weight in pairs.items() if assignment[i] == assignment[j])
    return unary[assignment, range(len(assignment))].sum() + agreeing


def assignments(run):
    """Every way to label the unlabelled, with the evidence clamped."""
    free = np.flatnonzero(~run.labelled[0].numpy())
    for values in product(range(run.task.n_way), repeat=len(free)):
        assignment = run.labels[0].numpy().copy()
        assignment[free] = values
        yield assignment


@few
@given(seeds, st.integers(1, 2))
def test_the_papers_marginals_equal_enumeration_of_the_subgraph(seed, shot):
    run, choices = started(
        toy_task(seed, episodes=1, shot=shot, queries=5 + 3 * (shot == 1))[0], PaperGML(k=3)
    )
    checked = 0
    for choice in choices:
        if choice.supported is None:
            continue
        variable, (unary, pairs) = int(choice.variables), factors_of(run)
        # The subgraph has the variable and the evidence: no factor reaches another unlabelled image.
        inside = {variable, *run.labelled[0].nonzero().flatten().tolist()}
        pairs = {key: weight for key, weight in pairs.items() if set(key[1:]) <= inside}
        marginal = np.zeros(3)
        for assignment in assignments(run):
            marginal[assignment[variable]] += np.exp(log_potential(assignment, unary, pairs))
        np.testing.assert_allclose(choice.logits.flatten().softmax(0), marginal / marginal.sum(), atol=1e-9)
        checked += 1
    assert checked == 5


@pytest.mark.parametrize("seed", range(5))
def test_soft_marginals_equal_the_enumerated_mean_field_update(seed):
    run, choices = started(
        toy_task(seed, episodes=1, queries=5)[0], OurGML(k=3, constants=GMLConstants(rounds=3))
    )
    # In the first round the unlabelled have no probabilities yet. The second has a step after a label, too.
    for choice in islice(choices, 2, None):
        variable, (unary, pairs) = int(choice.variables), factors_of(run)
        beliefs = run.membership[0].numpy().copy()
        beliefs[:, variable] = 1
        expected = np.zeros(3)
        for assignment in assignments(run):
            chance = beliefs[assignment, range(len(assignment))].prod()
            expected[assignment[variable]] += chance * log_potential(assignment, unary, pairs)
        np.testing.assert_allclose(choice.logits.flatten().softmax(0), softmax(expected), atol=1e-9)


@presets
@few
@given(seeds, st.integers(1, 3), st.sampled_from([1, 4]))
def test_a_steps_terms_sum_to_its_decision(preset, seed, shot, labels_per_step):
    task, _ = toy_task(seed, episodes=1, shot=shot, queries=40)
    engine = find_method(preset, labels_per_step=labels_per_step)
    prediction, trace = engine(task), engine.trace(task)
    assert sorted(step.variable - task.n_support for step in trace.steps) == list(range(40))
    for step in trace.steps:
        query, total = step.variable - task.n_support, sum(term.weights for term in step.terms)
        np.testing.assert_allclose(softmax(total), prediction.probabilities[0, query], atol=1e-9)
        assert step.label == prediction.labels[0, query]
        assert step.seed or step.label == total.argmax()


@few
@given(seeds, st.integers(1, 6))
def test_knn_factors_join_scikit_learns_neighbours(seed, k):
    task, _ = toy_task(seed, episodes=1)
    edges = PaperGML(k=k).trace(task).edges.tolist()
    for backbone, features in enumerate(task.features):
        peer = kneighbors_graph(features[0].numpy(), k, metric="cosine").nonzero()
        assert {(i, j) for b, i, j in edges if b == backbone} == {
            tuple(sorted(pair)) for pair in zip(*peer, strict=True)
        }


def test_a_support_images_own_centroid_leaves_it_out():
    task, _ = toy_task(0, episodes=1, shot=3)
    x, features = PAPER.graph(task).unary[0].x[0, 0], task.features[0][0]
    for image, centroid in (
        (0, features[1:3].mean(0)),
        (3, features[:3].mean(0)),
        (12, features[:3].mean(0)),
    ):
        torch.testing.assert_close(x[0, image], 1 - torch.cosine_similarity(features[image], centroid, dim=0))


def test_one_shot_starts_with_a_different_query_for_each_class():
    task, _ = toy_task(3, episodes=1)
    steps = PAPER.trace(task).steps
    assert [step.seed for step in steps] == [True] * 3 + [False] * 9
    assert sorted(step.label for step in steps[:3]) == [0, 1, 2]
    cosines = task.grams()[0].mean(0)[:3, 3:]
    assert cosines[steps[0].label, steps[0].variable - 3] == cosines.max()


def test_each_step_narrows_by_support_then_by_entropy():
    run, choices = started(toy_task(1, episodes=1, shot=2, queries=30)[0], PaperGML(m=12, n=4))
    taus = set()

    def doubt(logits):
        return logits.softmax(0).sort().values[:-1].sum()

    for choice in choices:
        free = np.flatnonzero(~run.labelled[0].numpy())
        top_m = sorted(free, key=lambda v: -run.support[0, v])[:12] if len(free) > 12 else free
        top_n = sorted(top_m, key=lambda v: doubt(run.guesses[0, :, v]))[:4]
        assert set(top_m) == set(np.flatnonzero(choice.supported[0]))
        assert set(top_n) == set(np.flatnonzero(choice.promising[0]))
        assert choice.variables.item() == min(top_n, key=lambda v: doubt(run.logits[0, :, v]))
        taus.add(run.neighbours.sigmoid.tau[0, 0].item())
    assert len(taus) > 20, "τ is refitted as evidence accrues"


@presets
@few
@given(seeds, st.integers(1, 2))
def test_every_recorded_weight_is_strength_theta_tau_x_minus_alpha(preset, seed, shot):
    task, _ = toy_task(seed, episodes=1, shot=shot, queries=40)
    checked = 0
    for step in find_method(preset).trace(task).steps:
        fits = {fit.kind: fit for fit in step.fits}
        factors = [(t.kind, t.backbone, t.x, t.theta, t.weights) for t in step.terms if t.x is not None]
        for kind, backbone, x, _, _ in factors:
            assert np.array_equal(fits[kind].x[backbone, :, step.variable], x), (
                "the curves' x is this round's"
            )
        factors += [("knn", link.backbone, link.similarity, link.theta, link.weight) for link in step.links]
        for kind, backbone, x, theta, weight in factors:
            fit, checked = fits[kind], checked + 1
            np.testing.assert_allclose(
                weight,
                fit.strength[backbone] * theta * fit.tau[backbone] * (x - fit.alpha[backbone]),
                atol=1e-9,
            )
    assert checked > 100


@presets
@pytest.mark.parametrize("labels_per_step", [1, 3])
def test_a_step_labels_the_surest_of_its_funnel(preset, labels_per_step):
    engine = find_method(preset, m=12, n=5, labels_per_step=labels_per_step)
    run, choices = started(toy_task(2, episodes=1, shot=2, queries=40)[0], engine)
    for choice in choices:
        top, candidates = run.logits[0].softmax(0).amax(0), choice.promising[0].nonzero().flatten()
        assert len(candidates) == min(5, run.remaining) and choice.supported.sum() == min(12, run.remaining)
        assert set(choice.variables[0].tolist()) == set(
            candidates[top[candidates].argsort()[-labels_per_step:]].tolist()
        )


def test_the_control_has_the_same_rounds_and_commits_nothing(demo, monkeypatch):
    task = demo.task([demo.episode(index, split="val") for index in range(20)])
    engine = find_method("gml")
    graph, labels = engine.graph(task), engine(task).labels
    monkeypatch.setattr(type(graph), "commit", lambda *_: pytest.fail("a label was committed"))
    assert 0.9 < (engine.without_committing(task).labels == labels).float().mean() < 1


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"k": 2.5}, {"labels_per_step": 11}, {"ccd": 0, "knn": 0}, {"kk": 1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(FslvizError):
        find_method("gml-paper", **options)


def test_the_moving_centroid_by_hand():
    task, _ = toy_task(5, episodes=1, queries=10)
    moving = MovingCentroid(task, smoothed(task, task.grams(), 3, 0.5), 1, PRIORS, support_weight=2)
    near = kneighbors_graph(task.joined()[0].numpy(), 3, metric="cosine").toarray()
    blend = np.eye(13) + 0.5 * near * near.T * task.gram()[0].numpy().clip(min=0)
    blended = normalize(blend @ task.features[1][0].numpy())
    members = np.random.default_rng(0).random((3, 13))
    moving.observe(torch.tensor(members)[None])
    others = members[2] * np.r_[[2] * 3, [1] * 10] * (np.arange(13) != 7)
    assert moving.x[0, 1, 2, 7].item() == pytest.approx(1 - np.average(blended @ blended[7], weights=others))


def test_evening_gives_every_class_an_equal_share():
    logits = torch.randn(2, 4, 30, generator=torch.Generator().manual_seed(0)) + torch.arange(4.0)[:, None]
    free, taken, term = torch.arange(30) >= 6, torch.tensor([[3.0], [2], [1], [0]]), torch.zeros(2, 4, 1)
    for _ in range(10):
        term = sinkhorn_bias(term, logits, free, taken)
    torch.testing.assert_close(
        ((logits + term).softmax(1) * free).sum(2, keepdim=True) + taken, torch.full((2, 4, 1), 7.5)
    )


def test_the_rough_clustering_tells_even_from_uneven_and_signal_from_noise(demo):
    def outlook(task):
        return find_method("gml").graph(task).findings

    even, uneven = (
        demo.task([demo.episode(i, split="val", imbalance=alpha) for i in range(40)]) for alpha in (None, 0.5)
    )
    assert outlook(even).even.float().mean() > 0.6 and outlook(uneven).even.float().mean() < 0.15
    noise = torch.nn.functional.normalize(
        torch.randn(even.features[0].shape, generator=torch.Generator().manual_seed(0)), dim=-1
    )
    assert outlook(replace(even, features=(noise, even.features[1]))).backbone_weights[:, 0].mean() < 0.1


def test_early_labels_are_right_more_often_than_late_ones(demo):
    right = np.array(
        [
            [s.label == e.labels[s.variable] for s in demo.trace("gml", e).steps]
            for e in map(demo.episode, range(15))
        ]
    )
    assert right[:, :25].mean() > right[:, 50:].mean() + 0.1


@pytest.mark.parametrize("factor", FACTORS)
def test_each_kind_of_factor_can_be_switched_off(factor):
    trace = find_method("gpn+gml", **{factor: 0}).trace(toy_task(0, episodes=1)[0])
    assert {term.kind.removeprefix("soft ") for step in trace.steps for term in step.terms} == set(
        FACTORS
    ) - {factor}


def test_a_rare_class_that_hardly_stands_out_is_found_as_well_as_by_protonet():
    generator = torch.Generator().manual_seed(0)
    labels = torch.tensor([0] * 5 + [1] * 5 + [0] * 38 + [1] * 2).expand(300, -1)
    features = torch.randn(300, 50, 200, generator=generator)
    features[..., 0] += 5 * labels - 2.5
    features[..., 1] *= 3  # The common class varies most in a way that means nothing.
    task, truth = Task((features / features.norm(dim=-1, keepdim=True),), labels[:, :10], 2), labels[:, 10:]

    def balanced_accuracy(method):
        given = method(task).labels
        return sum((given[truth == way] == way).float().mean() for way in (0, 1)) / 2

    protonet, following = balanced_accuracy(find_method("protonet")), changed(BEST, {"least_separation": -1})
    assert balanced_accuracy(BEST) > protonet - 0.005 > balanced_accuracy(following) + 0.02
    assert BEST.trace(task).clustered is False
