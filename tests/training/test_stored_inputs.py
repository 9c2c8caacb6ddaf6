"""What was stored goes with the inputs that made it, and with no others."""

import hashlib
import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from timm.models import save_for_hf

import fslviz
from fslviz.analysis.experiments.lab import Lab
from fslviz.errors import FslvizError
from fslviz.methods.own import OwnMethod
from fslviz.storage import key_of
from fslviz.training.loop import starts
from tests.training.test_interruptions import stopped_at

FIRST_STEPS = "upright, on white, central square, bicubic"
PROTONET = {"protonet": fslviz.find_method("protonet")}
SHORT = {"steps": 4, "queries": 2, "validate_every": 2}


def two_arrays(path, names):
    """30 classes. The first array tells them apart, and the second is noise."""
    rng, labels = np.random.default_rng(0), np.arange(30).repeat(16)
    arrays = np.eye(32)[labels] + rng.normal(0, 0.05, (480, 32)), rng.normal(size=(480, 32))
    np.savez(path, labels=labels, **{f"features_{name}": a for name, a in zip(names, arrays, strict=True)})
    return fslviz.open(path, "a")


def test_arrays_that_swap_names_share_no_fit_score_or_run(tmp_path):
    before, after = (two_arrays(tmp_path / "f.npz", names) for names in ("ba", "ab"))
    assert before.identity != after.identity
    for workspace, good in ((before, False), (after, True)):
        lab = Lab(workspace, tmp_path, episodes=10)
        assert (workspace.providers["a"].stage("adapter")[1]["val_accuracy"] > 90) == good
        assert (lab.scores(workspace, PROTONET)["protonet"].mean() > 90) == good
        assert (lab.trained(workspace.dataset, "quick", backbone="a").card.val_accuracy > 90) == good
    stopped_at(0, before, "protonet", tmp_path / "run", backbone="a", **SHORT)
    with pytest.raises(FslvizError, match="began with other"):
        fslviz.train(after, "protonet", tmp_path / "run", resume=True)
    fslviz.train(before, "protonet", tmp_path / "run", resume=True)
    with pytest.raises(FslvizError, match="finished model of other data"):
        fslviz.train(after, "protonet", tmp_path / "run", resume=True)


def test_scores_of_your_own_method_are_not_kept(tmp_path):
    workspace, sign = two_arrays(tmp_path / "f.npz", "ab"), [1]
    mine = {
        "mine": OwnMethod(
            "mine", lambda task: sign[0] * task.queries()[0] @ task.support_means()[0].mT, False
        )
    }
    lab = Lab(workspace, tmp_path, episodes=4)
    assert lab.scores(workspace, mine)["mine"].mean() > 90
    sign[0] = -1
    assert lab.scores(workspace, mine)["mine"].mean() < 10


def test_a_damaged_fit_is_made_again_and_a_damaged_checkpoint_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path))
    workspace = two_arrays(tmp_path / "f.npz", "ab")
    features = workspace.providers["a"].features("adapted")
    stopped_at(0, workspace, "protonet", tmp_path / "run", **SHORT)
    fit, checkpoint = next(tmp_path.glob("cache/fits/*")), tmp_path / "run" / "checkpoint.safetensors"
    for path in (fit, checkpoint):
        path.write_bytes(path.read_bytes()[:-500] + b"<" * 500)
    assert torch.equal(fslviz.open(tmp_path / "f.npz").providers["a"].features("adapted"), features)
    with pytest.raises(FslvizError, match=r"is damaged.*--overwrite"):
        fslviz.train(workspace, "protonet", tmp_path / "run", resume=True)


@pytest.fixture(scope="module")
def wide(tints, tmp_path_factory):
    """The tints, each between two squares of noise."""
    root, rng = tmp_path_factory.mktemp("wide"), np.random.default_rng(0)
    for path in tints.glob("*/*.png"):
        canvas = Image.fromarray(rng.integers(0, 256, (32, 96, 3), dtype=np.uint8))
        canvas.paste(Image.open(path), (32, 0))
        (root / path.parent.name).mkdir(exist_ok=True)
        canvas.save(root / path.parent.name / path.name)
    return root


def save_timm(folder, prefix=""):
    model = timm.create_model("test_resnet")
    model.init_weights(zero_init_last=False)
    save_for_hf(model, folder, safe_serialization=True)
    save_file({prefix + name: t for name, t in model.state_dict().items()}, folder / "model.safetensors")
    return f"{folder}@32"


def test_new_weights_in_the_same_folder_are_another_workspace(tints, tmp_path):
    assert len({fslviz.open(tints, save_timm(tmp_path)).identity for _ in range(2)}) == 2


def as_first_release(model, weights=None, steps=FIRST_STEPS):
    """Rewrite a card as fslviz 0.1 wrote it."""
    card = json.loads((model.folder / "model.json").read_text())
    card["parts"][0]["preprocessing"]["steps"] = steps
    if weights:
        content = hashlib.sha256((weights / "model.safetensors").read_bytes()).hexdigest()
        card["parts"][0]["frozen_key"] = key_of(
            content, json.loads((weights / "config.json").read_text()), 32, steps
        )
    (model.folder / "model.json").write_text(json.dumps(card))
    return model.folder


def features_with(data, model):
    workspace = fslviz.open(data, model=model)
    return workspace.vectors(np.arange(len(workspace.dataset)))


@pytest.mark.parametrize("frozen", [True, False])
def test_a_first_release_model_and_its_heirs_see_the_central_square(tints, wide, tmp_path, frozen):
    weights = tmp_path / "weights" if frozen else None
    settings = {"backbone": save_timm(weights) if frozen else "convnet", "frozen": frozen, **SHORT}
    model = fslviz.train(fslviz.open(tints), "protonet", tmp_path / "model", **settings)
    of_squares = features_with(tints, model)
    assert not torch.allclose(features_with(wide, model), of_squares, atol=1e-3)
    old = as_first_release(model, weights)
    torch.testing.assert_close(features_with(wide, old), of_squares, atol=1e-4, rtol=0)
    heir = fslviz.train(fslviz.open(wide), "protonet", tmp_path / "heir", start=old, frozen=frozen, **SHORT)
    assert heir.card.parts[0].preprocessing.steps == FIRST_STEPS
    torch.testing.assert_close(features_with(wide, heir), features_with(tints, heir), atol=1e-4, rtol=0)
    with pytest.raises(FslvizError, match="preprocessing that this fslviz does not know"):
        fslviz.load_model(as_first_release(model, steps="upside down"))


def test_a_first_release_model_on_weights_that_it_never_loaded_is_refused(tints, tmp_path):
    backbone = save_timm(tmp_path / "weights", "backbone.")
    model = fslviz.train(
        fslviz.open(tints), "protonet", tmp_path / "model", backbone=backbone, frozen=True, **SHORT
    )
    with pytest.raises(FslvizError, match="random weights"):
        features_with(tints, as_first_release(model, tmp_path / "weights"))


def test_a_first_release_checkpoint_resumes_with_its_own_framing(wide, tmp_path, monkeypatch, same_weights):
    data, settings = fslviz.open(wide), SHORT | {"backbone": "convnet"}
    with monkeypatch.context() as first_release:
        first_release.setattr(starts, "ONE_SQUARE", FIRST_STEPS)
        whole = fslviz.train(data, "protonet", tmp_path / "whole", **settings)
        stopped_at(0, data, "protonet", tmp_path / "run", **settings)
    path = tmp_path / "run" / "checkpoint.safetensors"
    with safe_open(path, framework="pt") as file:
        header = {"fslviz": file.metadata()["fslviz"]}
    save_file({name: tensor.clone() for name, tensor in load_file(path).items()}, path, header)
    resumed = fslviz.train(data, out=tmp_path / "run", resume=True)
    same_weights(resumed.tensors[0], whole.tensors[0])
    today = fslviz.train(data, "protonet", tmp_path / "today", **settings)
    assert resumed.card.history == whole.card.history != today.card.history
