from dataclasses import replace

import numpy as np
import pytest
import torch

from fslviz.knowledge.wordnet import wordnet
from fslviz.methods.gpn import GPN
from fslviz.training.draws import draw, validation_draws
from fslviz.training.quick.adapter import AdapterRecipe, fit_adapter
from fslviz.training.quick.knowledge import KnowledgeRecipe, fit_knowledge, imagenet_teachers


def scrambled_test_classes(dataset, features):
    features = features.clone()
    features[dataset.rows_in("test")] = float("nan")
    return features


def test_draws_stay_in_their_split_and_class(demo):
    draws = draw(demo.dataset, "train", episodes=50, way=10, queries=20, seed=0)
    assert (demo.dataset.class_of[draws.rows] == draws.classes[:, None].numpy()).all()
    assert np.isin(draws.classes, demo.dataset.classes_in("train")).all()
    assert (draws.rows[:, 1:] != draws.rows[:, :1]).all()


def test_the_adapter_learns_without_the_test_classes(demo):
    raw = scrambled_test_classes(demo.dataset, demo.providers["resnet18"].features("raw"))
    _, before = fit_adapter(demo.dataset, raw, AdapterRecipe(steps=0))
    adapter, after = fit_adapter(demo.dataset, raw, AdapterRecipe(steps=100))
    assert adapter.isfinite().all()
    assert after["val_accuracy"] > before["val_accuracy"] + 10


def test_the_gcn_learns_without_the_test_classes(demo):
    dataset, fit = demo.dataset, demo.providers["dinov2"]
    spaces = {"adapted": scrambled_test_classes(dataset, fit.features("adapted"))}
    # Random node vectors keep this quick. The GCN can still learn the train classes by heart.
    noise = torch.randn(5000, 64, generator=torch.Generator().manual_seed(0)) / 8
    fitted = fit_knowledge(dataset, spaces, None, None, lambda nodes: noise[: len(nodes)], KnowledgeRecipe())
    train = dataset.classes_in("train")
    means = torch.stack([spaces["adapted"][dataset.pool(c)].mean(0) for c in train])
    assert fitted.directions.isfinite().all()
    assert ((fitted.directions[train] @ means.T).argmax(1) == torch.arange(len(train))).float().mean() > 0.8


@pytest.mark.parametrize("shot", [1, 5])
def test_the_search_for_a_scale_scores_gpn_itself(demo, shot):
    fit, draws = demo.providers["resnet18"], validation_draws(demo.dataset, 0, shot)
    features, directions = fit.features("adapted"), fit.stage("knowledge")[0]["directions"]
    expected = [draws.accuracy(GPN(), features, scale * directions) for scale in (0.2, 2.0)]
    assert draws.accuracy_by_scale(features, directions, (0.2, 2.0)).tolist() == pytest.approx(
        expected, abs=0.02
    )


def test_classifier_rows_of_held_out_classes_and_their_kinds_are_left_out(demo):
    kept = imagenet_teachers(demo.dataset)
    names = {wordnet().lemmas(synset)[0] for synset in kept}
    assert names.isdisjoint({"pizza", "beagle", "electric guitar", "goldfish", "laptop"})  # test and val
    assert {"banana", "volcano"} <= names


def test_other_data_does_not_get_the_shipped_model(demo):
    fit = demo.providers["resnet18"]
    resplit = replace(
        demo.dataset,
        classes=demo.dataset.classes.assign(split=demo.dataset.classes["split"].to_numpy()[::-1]),
    )
    assert type(fit)(resplit, fit.source, demo.providers.vectors).inputs("adapter") != fit.inputs("adapter")
