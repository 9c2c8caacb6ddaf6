import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

import fslviz
from fslviz.features.normalising import unit_length
from tests.support import write_features


@pytest.mark.parametrize("scale", [1e-36, 1e-20, 1e20, 1e36])
def test_the_magnitude_of_features_changes_no_score(demo, tmp_path, scale):
    labels = demo.dataset.labels[:6]
    plain = write_features(tmp_path / "plain.npz", demo, labels)
    features = np.load(plain)["features"].astype(float) * scale
    scaled = write_features(tmp_path / "scaled.npz", demo, labels, features=features)
    first, second = (
        fslviz.evaluate(fslviz.open(path), "protonet", 20).accuracies for path in (plain, scaled)
    )
    assert first["protonet"].mean() > 30
    assert second["protonet"].mean() == pytest.approx(first["protonet"].mean(), abs=0.1)


def test_unit_length_is_torchs_bit_for_bit_and_holds_at_the_ends_of_the_range():
    vectors = 37 * torch.randn(50, 20, generator=torch.Generator().manual_seed(0))
    assert torch.equal(unit_length(vectors), normalize(vectors, dim=-1))
    extreme = torch.tensor([[3.4e38, -3.4e38], [1e-45, 0], [0, 0]])
    torch.testing.assert_close(unit_length(extreme), normalize(extreme.double(), dim=-1, eps=1e-300).float())
