"""Every recipe learns, and the model that is saved is the one that was chosen."""

from dataclasses import replace

import pytest
import torch

import fslviz
from fslviz.errors import FslvizError
from fslviz.training.draws import validation_draws
from fslviz.training.recipes import RECIPES
from fslviz.workspace import workspace_of

ON_FEATURES = sorted(set(RECIPES) - {"quick", "easy", "gpn-scratch"})
SMALL = {"backbone": "convnet", "validate_every": 100}


def val_accuracy_as_loaded(data, model, **options):
    loaded = fslviz.open(data, model=model.folder, **options)
    method = loaded.method(model.card.recipe.method)
    view = method.workspace
    dataset, (fit,) = view.dataset, (view.providers[name] for name in view.backbones)
    known = fit.knowledge(view.space) if method.needs_knowledge else None
    return validation_draws(dataset, 0).accuracy(method, fit.features(view.space), known)


@pytest.mark.parametrize("recipe", ON_FEATURES)
def test_on_frozen_features(saved, recipe):
    model = saved(recipe)
    accuracies = [accuracy for _, accuracy in model.card.history["val"]]
    assert (
        model.card.val_accuracy == max(accuracies) > accuracies[0] + (1 if recipe == "gpn-rand" else 3)
    )  # which memorises
    assert val_accuracy_as_loaded("demo", model) == pytest.approx(model.card.val_accuracy, abs=0.05)


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("gpn-scratch", {"queries": 3, "steps": 40}),
        ("easy", {"batch": 16, "steps": 40, "lr": 0.03, "augment": "crop"}),
    ],
)
def test_end_to_end(tints, glove, tmp_path, recipe, settings):
    model = fslviz.train(fslviz.open(tints, glove=glove), recipe, tmp_path, **SMALL, **settings)
    assert model.card.val_accuracy > model.card.history["val"][0][1] + 15
    assert val_accuracy_as_loaded(tints, model) == pytest.approx(model.card.val_accuracy, abs=0.05)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "model.safetensors"]


def test_training_never_reads_a_test_picture(tints, tmp_path):
    dataset = fslviz.open(tints).dataset
    read = set()
    watched = replace(dataset, picture=lambda row, size: read.add(row) or dataset.picture(row, size))
    fslviz.train(workspace_of(watched), "easy", tmp_path, steps=2, batch=64, precision="bf16", **SMALL)
    assert read == {*dataset.rows_in("train"), *dataset.rows_in("val")}


def test_no_recipe_reads_domains(worded, saved, tmp_path, same_weights):
    blind = replace(worded.dataset, images=worded.dataset.images.assign(domain="all"))
    settings = {"frozen": True, "steps": 60, "lr": 1e-3, "validate_every": 30}
    model = fslviz.train(workspace_of(blind), "protonet+dann", tmp_path, **settings)
    same_weights(model.tensors[0], saved("protonet+dann").tensors[0])


def test_the_quick_recipe_saves_the_quick_fit(demo, tmp_path):
    model = fslviz.train(demo, "quick", tmp_path / "q")
    loaded, episode = fslviz.open("demo", model=model.folder), demo.episode(3)
    for backbones, space in [(None, "adapted"), ("dinov2", "raw")]:
        theirs = fslviz.open("demo", backbones, space, model=model.folder)
        expected = demo.using(backbones, space).run("gpn", episode).probabilities
        assert theirs.run("gpn", episode).probabilities == pytest.approx(expected, abs=1e-6)
    assert loaded.backbones == ("q:resnet18", "q:dinov2")


def test_a_run_can_start_from_the_quick_fit_or_a_model(demo, hub, saved, worded, tmp_path):
    warm = fslviz.train(worded, "gpn-finetune", tmp_path / "warm", frozen=True, steps=0)
    quick = worded.providers["resnet18"].stage("knowledge")[1]["val_accuracy"]["adapted"]
    assert warm.card.val_accuracy == pytest.approx(quick, abs=0.05)
    earlier = saved("relationnet")
    later = fslviz.train(
        worded, "relationnet", tmp_path / "later", frozen=True, steps=0, start=str(earlier.folder)
    )
    assert later.card.val_accuracy == earlier.card.val_accuracy
    with pytest.raises(FslvizError, match=r"Cannot start from.*frozen resnet18 at 128 px"):
        fslviz.train(demo, "protonet", tmp_path / "other", backbone="convnet", start=str(earlier.folder))


def test_a_run_leaves_the_callers_random_numbers_alone(demo, tmp_path):
    before = torch.get_rng_state()
    fslviz.train(demo, "protonet", tmp_path, frozen=True, steps=2)
    assert torch.equal(before, torch.get_rng_state())


def test_a_step_too_large_for_memory_is_refused(demo, tmp_path):
    with pytest.raises(FslvizError, match="GB of memory"):
        fslviz.train(demo, "easy", tmp_path / "big", backbone="convnet", size=1024, batch=5000)
    assert not (tmp_path / "big").exists()
