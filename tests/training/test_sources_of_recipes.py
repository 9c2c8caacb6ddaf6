"""Details that the papers' own code settles."""

import pytest
import timm
import torch
from safetensors.torch import save_file
from timm.models import save_for_hf
from torch.nn.functional import normalize

import fslviz
from fslviz.data.framing import CENTRAL_SQUARE
from fslviz.features.networks import IMAGENET_STD, ResNet12, WideResNet
from fslviz.features.sources.timm_models import find_backbone
from fslviz.features.sources.weights import read_weights
from fslviz.training.loop.learners import CosineHead
from fslviz.training.recipes import recipe_for


def test_wrn_mixes_at_the_input_and_after_each_group():
    shapes = []
    with torch.device("meta"):
        network = WideResNet()
        for stage in range(4):
            network(
                torch.zeros(2, 3, 32, 32), lambda maps: shapes.append(tuple(maps.shape[1:3])) or maps, stage
            )
    assert shapes == [(3, 32), (160, 32), (320, 16), (640, 8)]


def test_easy_has_an_optimiser_and_a_head_for_each_network(demo):
    narrow, wide = (recipe_for("easy", demo.dataset, backbone=name) for name in ("resnet12", "wrn28-10"))
    assert (narrow.optimiser, narrow.lr, narrow.head, narrow.weight_decay) == ("sgd", 0.1, "linear", 5e-4)
    assert (wide.optimiser, wide.lr, wide.head, wide.weight_decay) == ("adam", 1e-3, "cosine", 0)


def test_the_cosine_head_is_a_weight_normed_layer_on_unit_features():
    torch.manual_seed(0)
    layer = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(8, 3, bias=False))
    torch.manual_seed(0)
    head, features = CosineHead(8, 3), 5 * torch.randn(4, 8)
    torch.testing.assert_close(head(features), 2 * layer(normalize(features)))


def test_easys_miniimagenet_weights_get_their_own_colours(tmp_path):
    path = str(tmp_path / "mini1.safetensors")
    save_file(ResNet12().state_dict() | {"linear.weight": torch.zeros(64, 640)}, path)
    assert [round(255 * each, 1) for each in read_weights(path, 84).std] == [63.0, 62.1, 66.7]
    assert read_weights(path, 32).std == read_weights(path, 84, CENTRAL_SQUARE).std == IMAGENET_STD


@pytest.mark.parametrize("name", ["deit_tiny_distilled_patch16_224", "crossvit_tiny_240"])
def test_a_model_with_two_heads_has_classifier_rows(tmp_path, name):
    model = timm.create_model(name)
    save_for_hf(model, tmp_path, safe_serialization=True)
    backbone = find_backbone(str(tmp_path), 224)
    features = backbone.network()(torch.zeros(1, backbone.size, backbone.size, 3, dtype=torch.uint8))
    assert backbone.classifier_rows().shape == (1000, features.shape[1])


def test_a_timm_model_that_is_not_on_the_hub_is_said_to_be_so():
    name = next(each for each in timm.list_pretrained() if not timm.get_pretrained_cfg(each).hf_hub_id)
    with pytest.raises(fslviz.FslvizError, match="timm knows"):
        find_backbone(name, 224)
    with pytest.raises(fslviz.FslvizError, match="There is no backbone"):
        find_backbone("resnet19", 224)
