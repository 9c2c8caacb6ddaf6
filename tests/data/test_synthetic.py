import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fslviz.data.episodes.sampler import EpisodeSampler
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.data.synthetic import DEFAULT_STRENGTHS, parse_synthetic, transform, with_synthetic_domains
from fslviz.errors import FslvizError
from tests.support import toy_dataset

SHIFTED = with_synthetic_domains(
    toy_dataset({"ant": {"all": 6}, "bee": {"all": 7}}), parse_synthetic("noise, Blur:0.2")
)
domains = st.sampled_from([None, "original", "blur", "noise"])


@given(domains, domains, st.integers(0, 999))
def test_no_picture_meets_a_copy_of_itself(support_domain, query_domain, index):
    episode = EpisodeSampler(SHIFTED, EpisodeSettings(2, 2, 4, "test", support_domain, query_domain))[index]
    assert SHIFTED.images["name"][episode.rows].is_unique
    assert (SHIFTED.class_of[episode.rows] == episode.classes[episode.labels]).all()
    for rows, domain in ((episode.support, support_domain), (episode.query, query_domain)):
        assert domain is None or set(SHIFTED.images["domain"][rows]) == {domain}


def test_they_are_marked_and_repeatable():
    assert "original, noise (synthetic), blur (synthetic)" in SHIFTED.describe()
    assert SHIFTED.images["digest"].is_unique
    assert SHIFTED.picture(14, 8).tobytes() == SHIFTED.picture(14, 8).tobytes()


@pytest.mark.parametrize("kind", DEFAULT_STRENGTHS)
def test_more_strength_is_more_change(demo, kind):
    picture = demo.dataset.picture(demo.dataset.pool(3, "clipart")[0], 128)
    changes = [
        np.abs(np.asarray(transform(picture, kind, s, 0), float) - np.asarray(picture)).mean()
        for s in (0.05, 0.4, 1)
    ]
    assert changes[0] < changes[1] < changes[2] and changes[2] > 10


def test_mistakes(demo):
    for text in ("fog", "blur:2", "blur:x", "blur,blur:0.1"):
        with pytest.raises(FslvizError):
            parse_synthetic(text)
    with pytest.raises(FslvizError, match="one domain"):
        with_synthetic_domains(demo.dataset, {"blur": 1})
