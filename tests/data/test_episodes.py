from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fslviz.data.episodes.limits import query_limit, shot_limit
from fslviz.data.episodes.sampler import EpisodeSampler
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.errors import FslvizError
from tests.support import toy_dataset

TOY = toy_dataset({"ant": {"a": 9, "b": 7}, "bee": {"a": 6, "b": 12}, "cow": {"a": 8, "b": 4}})
domains = st.sampled_from([None, "a", "b"])


@given(
    st.integers(2, 3),
    st.integers(1, 4),
    st.integers(1, 8),
    domains,
    domains,
    st.sampled_from([None, 0.3, 2]),
    st.integers(0, 9999),
)
def test_episodes_hold_what_was_asked(way, shot, queries, support_domain, query_domain, imbalance, index):
    shot = min(shot, shot_limit(TOY, "test", support_domain, query_domain).most)
    queries = min(queries, query_limit(TOY, "test", support_domain, query_domain, shot).most)
    episode = EpisodeSampler(
        TOY, EpisodeSettings(way, shot, queries, "test", support_domain, query_domain, imbalance)
    )[index]
    assert len(set(episode.rows)) == way * (shot + queries)
    assert (TOY.class_of[episode.rows] == episode.classes[episode.labels]).all()
    assert np.bincount(episode.support_labels).tolist() == [shot] * way
    if imbalance is None:
        assert np.bincount(episode.query_labels).tolist() == [queries] * way
    for rows, domain in ((episode.support, support_domain), (episode.query, query_domain)):
        assert domain is None or set(TOY.images["domain"][rows]) == {domain}


@given(domains, domains, st.integers(1, 14))
def test_the_limits_are_exact(support_domain, query_domain, shot):
    def works(shot, queries):
        """In the worst case: the support takes all that it can from the queries' pool."""
        pools = [(set(TOY.pool(c, support_domain)), set(TOY.pool(c, query_domain))) for c in range(3)]
        return all(len(s) >= shot and len(q) - min(shot, len(s & q)) >= queries for s, q in pools)

    most_shots = shot_limit(TOY, "test", support_domain, query_domain).most
    assert works(most_shots, 1) and not works(most_shots + 1, 1)
    assume(shot <= most_shots)
    most = query_limit(TOY, "test", support_domain, query_domain, shot).most
    assert works(shot, most) and not works(shot, most + 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"queries": 5, "support_domain": "a", "query_domain": "b"},
            "'cow' has 4 images in domain 'b'.*queries=4",
        ),
        ({"queries": 4, "query_domain": "b"}, "'cow' has 4 images in domain 'b'.*queries=3"),
        ({"shot": 7, "support_domain": "a", "query_domain": "b"}, "'bee' has 6 images in domain 'a'.*shot=6"),
        ({"way": 4}, "3 classes.*way=3"),
        ({"support_domain": "c"}, "no domain 'c'.*a, b"),
        ({"imbalance": float("nan")}, "imbalance must be between"),
        ({"queries": 5000}, "at most 5,000 images"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(settings, message):
    with pytest.raises(FslvizError, match=message):
        EpisodeSampler(TOY, EpisodeSettings(**{"way": 3, "queries": 1} | settings))


def test_identical_images_never_meet():
    twins = replace(TOY, images=TOY.images.assign(digest=TOY.images.index // 2))
    sampler = EpisodeSampler(twins, EpisodeSettings(way=3, shot=2, queries=3))
    for index in range(50):
        assert twins.images["digest"][sampler[index].rows].is_unique


def test_an_episode_is_the_same_on_every_machine(demo):
    episode = demo.episode(4217, way=2, queries=2, seed=3)
    assert episode.rows.tolist() == [616, 276, 3692, 1617, 2126, 624]


def test_changing_the_queries_keeps_the_support(demo):
    first, second = demo.episode(7), demo.episode(7, queries=5, query_domain="icon", imbalance=1)
    assert first.support.tolist() == second.support.tolist()


def test_dirichlet_shares_have_the_right_variance(demo):
    sampler = EpisodeSampler(demo.dataset, EpisodeSettings(imbalance=2))
    shares = np.array([np.bincount(sampler[i].query_labels, minlength=5) / 75 for i in range(600)])
    assert shares.var() == pytest.approx(0.2 * 0.8 / (5 * 2 + 1), rel=0.1)


def test_a_share_that_the_data_cannot_fill_is_flagged():
    sampler = EpisodeSampler(TOY, EpisodeSettings(3, 1, 4, "test", "a", "b", imbalance=0.1))
    episodes = [sampler[index] for index in range(40)]
    assert {len(episode.query) for episode in episodes} == {12}
    assert {episode.capped for episode in episodes} == {True, False}
