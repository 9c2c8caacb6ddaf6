import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from fslviz.methods.gml.selection import nearest_others


@pytest.mark.parametrize("images", [2, 9, 256, 257])
@given(seed=st.integers(0, 999), k=st.integers(1, 12))
def test_the_nearest_agree_with_a_full_sort(images, seed, k):
    vectors = normalize(torch.randn(2, images, 3, generator=torch.Generator().manual_seed(seed)), dim=-1)
    vectors[:, 1] = (-1) ** seed * vectors[:, 0]  # cosines of one and minus one
    cosines, k = vectors @ vectors.mT, min(k, images - 1)
    others = cosines.masked_fill(torch.eye(images, dtype=torch.bool), -torch.inf)
    ordered, places = others.sort(descending=True).values, nearest_others(cosines, k)
    assert (places.sort().values.diff() > 0).all()
    assert torch.allclose(others.gather(-1, places).sort(descending=True).values, ordered[..., :k], atol=1e-6)
