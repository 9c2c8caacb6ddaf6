"""Weights load whole, or are refused."""

import shutil

import pytest
import timm
import torch
import torchvision
from safetensors.torch import load_file, save_file
from timm.models import save_for_hf

from fslviz.errors import FslvizError
from fslviz.features.hub import hub_file
from fslviz.features.sources.timm_models import find_backbone
from fslviz.features.sources.weights import read_weights
from fslviz.knowledge import vectors

PICTURES = torch.randint(256, (2, 160, 160, 3), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


def renamed(prefix, tensors):
    return {prefix + name: tensor.clone() for name, tensor in tensors.items()}


def saved_folder(folder, architecture, change, classes=1000):
    model = timm.create_model(architecture, num_classes=classes).eval()
    save_for_hf(model, folder, safe_serialization=True)
    save_file(change(model.state_dict()), folder / "model.safetensors")
    return model, find_backbone(f"{folder}@160", 160)


@pytest.mark.parametrize("prefix", ["", "backbone.", "module.model.encoder."])
@pytest.mark.parametrize(
    ("architecture", "classes"), [("test_resnet", 1000), ("test_vit", 1000), ("test_vit", 0)]
)
def test_a_timm_folder_gives_its_own_model_s_features(tmp_path, architecture, classes, prefix):
    projector = {"projector.weight": torch.ones(2)} if prefix else {}
    model, backbone = saved_folder(
        tmp_path, architecture, lambda own: renamed(prefix, own) | projector, classes
    )
    mean, std = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    maps = model.forward_features((PICTURES.permute(0, 3, 1, 2) / 255 - mean) / std)
    expected = model.forward_head(maps, pre_logits=True)
    torch.testing.assert_close(backbone.network()(PICTURES), expected, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(
        backbone.classifier_rows(), model.get_classifier().weight.data if classes else None
    )


@pytest.mark.parametrize("classes", [0, 1000])
@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (
            lambda own: {name: own[name] for name in own if name != "bn1.running_var"},
            "lacks 1 of.*bn1.running_var",
        ),
        (lambda own: {name.replace(".", "/"): tensor for name, tensor in own.items()}, "lacks"),
        (lambda own: renamed("student.", own) | renamed("teacher.", own), "both 'student.' and 'teacher.'"),
        (lambda own: own | {"layer1.7.conv1.weight": torch.ones(1)}, "layer1.7.conv1.weight"),
        (
            lambda own: own | {"bn1.bias": own["bn1.bias"] + torch.nan},
            "bn1.bias holds values that are not finite",
        ),
        (lambda own: own | {"bn1.bias": torch.ones(1, 2)}, "size mismatch"),
        (lambda own: {}, "no tensors"),
    ],
)
def test_a_timm_folder_that_is_not_whole_is_refused(tmp_path, classes, harm, message):
    with pytest.raises(FslvizError, match=message):
        saved_folder(tmp_path, "test_resnet", harm, classes)[1].network()


def test_a_file_s_classifier_rows_are_found_under_a_prefix_and_tell_files_apart(tmp_path):
    weights, rows = torchvision.models.resnet18().state_dict(), torch.randn(1000, 512)

    def read(name, rows):
        path = tmp_path / f"{name}.safetensors"
        save_file(
            renamed("backbone.", weights | {"fc.weight": rows}) | {"fc.weight": torch.ones(3, 512)}, path
        )
        return read_weights(str(path), 32)

    first = read("first", rows)
    assert torch.equal(first.classifier_rows(), rows) and first.identity != read("second", -rows).identity
    with pytest.raises(FslvizError, match="not finite"):
        read("third", rows / 0)


@pytest.mark.parametrize(
    "harm",
    [
        lambda own: renamed("backbone.", own),
        lambda own: own | {"embeddings.LayerNorm.bias": torch.full((384,), torch.nan)},
    ],
)
def test_a_sentence_encoder_that_is_not_whole_is_refused(hub, tmp_path, monkeypatch, harm):
    for name in vectors._FILES:
        shutil.copyfile(hub_file(vectors.TEXT_MODEL, name), tmp_path / name)
    monkeypatch.setattr(vectors, "hub_file", lambda repo, name, way_out: tmp_path / name)
    save_file(
        harm(load_file(hub_file(vectors.TEXT_MODEL, "model.safetensors"))), tmp_path / "model.safetensors"
    )
    with pytest.raises(FslvizError, match=r"damaged|not finite"):
        vectors.encode(["a cat"])
