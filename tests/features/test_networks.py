import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file

import fslviz
from fslviz.errors import FslvizError
from fslviz.features.networks import ARCHITECTURES
from fslviz.features.sources.timm_models import SIZES
from fslviz.features.sources.weights import read_weights
from tests.support import write_tree


@pytest.mark.parametrize(
    ("name", "dimensions", "millions"),
    [("convnet", 1600, 0.113), ("resnet12", 640, 12.42), ("wrn28-10", 640, 36.47)],
)
def test_the_networks_have_their_published_sizes(name, dimensions, millions):
    with torch.device("meta"):
        network = ARCHITECTURES[name].build()
        assert network(torch.zeros(2, 3, 84, 84)).shape == (2, dimensions)
    assert sum(each.numel() for each in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.006)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_network_takes_the_smallest_size_that_is_allowed(name):
    with torch.device("meta"):
        assert ARCHITECTURES[name].build()(torch.zeros(2, 3, SIZES[0], SIZES[0])).shape[1] >= 64


@pytest.mark.parametrize("prefix", ["module.", "encoder.", "model.backbone."])
def test_your_own_resnet18_gives_torchvisions_features(tmp_path, prefix):
    theirs = torchvision.models.resnet18(num_classes=3).eval()
    weights = {prefix + name: tensor for name, tensor in theirs.state_dict().items()}
    save_file(
        weights, tmp_path / "mine.safetensors", {"mean": "[0.5, 0.5, 0.5]", "std": "[0.25, 0.25, 0.25]"}
    )
    workspace = fslviz.open(write_tree(tmp_path / "data", ["cat", "dog"]), f"{tmp_path}/mine.safetensors@32")
    pixels = np.array(workspace.dataset.picture(0, 32).resize((32, 32)))
    theirs.fc = torch.nn.Identity()
    expected = theirs((torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255 - 0.5) / 0.25)
    features = workspace.providers[workspace.backbones[0]].stage("features")[0]["features"]
    torch.testing.assert_close(features[:1], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (
            lambda weights: weights.pop("encoder.2.0.weight"),
            "ConvNet: it lacks the tensor 'encoder.2.0.weight'",
        ),
        (
            lambda weights: weights.update({"encoder.0.0.weight": torch.zeros(64, 1, 3, 3)}),
            r"not \[64, 3, 3, 3\]",
        ),
        (lambda weights: weights.update({"attention": torch.zeros(1)}), "extra tensor 'attention'"),
        (lambda weights: weights["encoder.0.1.bias"].fill_(torch.nan), "not finite"),
        (lambda weights: weights.clear(), "tensors of none of"),
    ],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, harm, message):
    weights = ARCHITECTURES["convnet"].build().state_dict()
    harm(weights)
    save_file(weights, tmp_path / "mine.safetensors")
    with pytest.raises(FslvizError, match=message):
        read_weights(str(tmp_path / "mine.safetensors"), 84)
