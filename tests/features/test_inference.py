from copy import deepcopy

import open_clip
import pytest
import timm
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from fslviz.features.inference import QuickNetwork
from fslviz.features.networks import IMAGENET_MEAN, IMAGENET_STD, Normalised
from fslviz.features.sources import find_source

PICTURES = torch.randint(256, (3, 32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
VIT = {"img_size": 32, "patch_size": 8, "depth": 2}


def from_timm(name, **options):
    return lambda: timm.create_model(name, num_classes=0, **options)


def tower(**options):
    return lambda: open_clip.transformer.VisionTransformer(32, 8, 32, 2, 2, 4.0, **options)


def normalised(build):
    torch.manual_seed(0)
    model = build().eval()
    for values in model.state_dict().values():  # New norms and layer scales would hide a mistake.
        if values.ndim == 1 and values.is_floating_point():
            values.uniform_(0.5, 1)
    return Normalised(model, IMAGENET_MEAN, IMAGENET_STD).eval()


def work_of(network):
    with FlopCounterMode(display=False) as counter:
        network(PICTURES)
    return counter.get_total_flops(), sum(isinstance(layer, nn.BatchNorm2d) for layer in network.modules())


@pytest.mark.parametrize(
    ("build", "saves"),
    [
        (from_timm("resnet10t"), True),
        (from_timm("resnet18"), True),
        (from_timm("seresnext26d_32x4d"), True),
        (from_timm("test_efficientnet"), False),
        (from_timm("vit_tiny_patch16_224", **VIT), True),
        (from_timm("vit_small_patch14_reg4_dinov2", **VIT), True),
        (from_timm("vit_tiny_patch16_224", **VIT, global_pool="avg"), False),
        (from_timm("deit_tiny_distilled_patch16_224", **VIT), False),
        (tower(), True),
        (tower(pool_type="avg"), False),
    ],
)
def test_the_features_are_the_librarys_own(build, saves):
    plain = normalised(build)
    quick = QuickNetwork(deepcopy(plain))
    assert (quick(PICTURES) - plain(PICTURES)).norm() < 1e-4 * plain(PICTURES).norm()
    assert (work_of(quick) < work_of(plain)) == saves


@pytest.mark.parametrize(("half", "size", "exact"), [(torch.bfloat16, 1, False), (torch.float16, 1e6, True)])
def test_half_precision_is_close_and_yields_to_float32_on_overflow(monkeypatch, half, size, exact):
    monkeypatch.setattr("fslviz.features.inference.half_type", lambda device: half)
    monkeypatch.delenv("FSLVIZ_FLOAT32")
    plain = normalised(lambda: nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 16)))
    plain.std /= size
    features = QuickNetwork(deepcopy(plain))(PICTURES)
    assert features.dtype == torch.float32 and torch.equal(features, plain(PICTURES)) == exact
    assert torch.cosine_similarity(features, plain(PICTURES)).min() > 0.999


@pytest.mark.parametrize(("name", "least"), [("resnet18@64", 0.998), ("dinov2@56", 0.999), ("clip", 0.9998)])
@torch.no_grad()
def test_a_backbone_in_bfloat16_keeps_its_features(hub, demo, monkeypatch, name, least):
    source = find_source(demo.dataset, name)
    network, pictures = source.network(), torch.cat(list(map(source.inputs(demo.dataset), (0, 4000))))
    exact = network(pictures)
    monkeypatch.setattr("fslviz.features.inference.half_type", lambda device: torch.bfloat16)
    monkeypatch.delenv("FSLVIZ_FLOAT32")
    half = network(pictures)
    assert not torch.equal(half, exact) and torch.cosine_similarity(half, exact).min() > least
