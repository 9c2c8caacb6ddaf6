from copy import deepcopy

import pytest
import torch
from torch import nn

from fslviz.features.inference import QuickNetwork
from fslviz.features.networks import IMAGENET_MEAN, IMAGENET_STD, Normalised
from fslviz.features.sources import find_source

PICTURES = torch.randint(256, (3, 32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("half", "size", "exact"), [(torch.bfloat16, 1, False), (torch.float16, 1e6, True)])
def test_half_precision_is_close_and_yields_to_float32_on_overflow(monkeypatch, half, size, exact):
    monkeypatch.setattr("fslviz.features.inference.half_type", lambda device: half)
    monkeypatch.delenv("FSLVIZ_FLOAT32")
    torch.manual_seed(0)
    plain = Normalised(
        nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 16)), IMAGENET_MEAN, IMAGENET_STD
    ).eval()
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
