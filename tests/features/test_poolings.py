import json
import shlex
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import open_clip
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import multivariate_normal
from torch import nn
from torch.nn.functional import normalize, one_hot

import fslviz
from fslviz.analysis.causes import POOLING
from fslviz.cli import main
from fslviz.data.framing import WHOLE, squares
from fslviz.features.poolings import checked_pooling, patch_poolings
from fslviz.features.sources.clip import Clip
from fslviz.methods import mixture
from fslviz.methods.two_sample import difference
from fslviz.methods.weighing import WEIGHING, Shrinking, log_evidence
from fslviz.progress import listening
from fslviz.workspace.choosing import PoolingWeights

LABELS = torch.arange(3).repeat_interleave(4)[None]


def noise(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


@given(st.integers(0, 1000))
def test_evidence_is_the_gaussian_likelihood_at_its_best_scale(seed):
    members = one_hot(LABELS).double()
    targets = (members - members.mean(1, keepdim=True))[0].numpy()

    def by_scipy(support):
        kernel = (support[0] @ support[0].T).numpy() + 0.5 * np.eye(12)
        # Three centred columns span two directions.
        columns = targets @ np.linalg.svd(targets)[2][:2].T
        scale = np.trace(columns.T @ np.linalg.solve(kernel, columns)) / columns.size
        return multivariate_normal(cov=scale * kernel).logpdf(columns.T).sum()

    one, other = (normalize(noise(seed + each, 1, 12, 6).double(), dim=-1) for each in (0, 1))
    found = log_evidence(one, members, 0.5) - log_evidence(other, members, 0.5)
    assert found.item() == pytest.approx(by_scipy(one) - by_scipy(other), abs=1e-6)


@given(st.integers(0, 1000))
def test_shrinking_is_the_inverse_root_of_the_scatter_in_classes(seed):
    support, vectors = noise(seed, 1, 12, 20).double(), noise(seed + 1, 1, 5, 20).double()
    rest = (support[0].view(3, 4, 20) - support[0].view(3, 4, 20).mean(1, keepdim=True)).flatten(0, 1)
    scatters, axes = torch.linalg.eigh(rest.T @ rest)
    half = WEIGHING.halving_scatter
    expected = vectors @ axes @ (half / (half + scatters)).sqrt().diag() @ axes.T
    found = Shrinking.of(support, one_hot(LABELS).double())(vectors)
    assert torch.allclose(normalize(found, dim=-1), normalize(expected, dim=-1), atol=1e-6)


def test_the_support_finds_the_pooling_that_has_the_classes_and_silences_a_useless_backbone():
    useless = [normalize(noise(seed, 1, 12, 30), dim=-1) for seed in range(3)]
    telling = normalize(noise(3, 3, 30)[LABELS] + 0.2 * noise(4, 1, 12, 30), dim=-1)
    parts = [{"global": useless[0], "centre": telling}, {"global": useless[1], "centre": useless[2]}]
    choice = PoolingWeights.of(parts, LABELS, 3)
    assert choice.weights[0][0, 1] > 0.9
    assert choice.backbone_weights[0, 1] < 0.05


def test_one_shot_keeps_to_the_global_vectors():
    parts = [{"global": normalize(noise(0, 1, 3, 8), dim=-1), "centre": normalize(noise(1, 1, 3, 8), dim=-1)}]
    choice = PoolingWeights.of(parts, torch.arange(3)[None], 3)
    assert choice.weights[0][0].tolist() == pytest.approx([1 / 1.05, 0.05 / 1.05])
    assert choice.shrinkings is None


def test_unusual_gives_the_one_patch_that_other_pictures_lack():
    maps = normalize(torch.eye(16)[0] + 0.05 * noise(0, 17, 1, 8, 8, 16), dim=-1)
    maps[0, 0, 7, 0] = torch.eye(16)[5]
    pooling = patch_poolings()["unusual"]
    summaries = pooling.summarise([maps])
    vector = pooling.compare_with(summaries[1:])(summaries[:1], torch.zeros(1, 16, dtype=torch.bool))
    assert normalize(vector)[0, 5] > 0.95


@pytest.mark.parametrize("size", [(90, 60), (60, 90), (80, 60)])
@pytest.mark.parametrize("corner", [(0, 0), (-1, -1)])
def test_a_corner_of_a_picture_is_seen(size, corner):
    pixels = np.zeros((*size, 3), np.uint8)
    pixels[corner] = 255
    assert np.stack(squares(Image.fromarray(pixels), 64, WHOLE)).max() > 50


def test_poolings_are_named_as_people_type_them():
    assert checked_pooling(" Center,GLOBAL") == "global,centre"
    for wrong in ("auto,centre", "middle", "", 3):
        with pytest.raises(fslviz.FslvizError):
            checked_pooling(wrong)


@pytest.fixture(scope="module")
def dots(tmp_path_factory):
    """The class is the colour of a dot in the middle. The background's colour is large and means nothing."""
    folder, random = tmp_path_factory.mktemp("dots"), np.random.default_rng(0)
    for channel, name in enumerate(["red", "green", "blue"]):
        (folder / name).mkdir()
        for number in range(14):
            pixels = np.clip(random.uniform(40, 215, 3) + random.normal(0, 20, (64, 64, 3)), 0, 255)
            pixels[24:40, 24:40] = 255 * np.eye(3)[channel]
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def with_map(dots):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 32, 16, 16), nn.ReLU())
    return lambda pooling: fslviz.open(dots, backbones=module, pooling=pooling, space="raw")


def test_auto_finds_the_class_in_the_map_of_a_users_module(with_map):
    def accuracy(pooling):
        summary = fslviz.evaluate(with_map(pooling), "protonet", 30, way=3, shot=5, queries=5).summary()
        return summary.accuracy.item()

    assert accuracy("global") < 70
    assert accuracy("auto") > 95


def test_the_choice_does_not_depend_on_the_queries(with_map):
    view = with_map("auto")
    episode = view.episode(way=3, shot=5, queries=5)
    relabelled = replace(episode, query_labels=episode.query_labels[::-1].copy())
    assert not np.array_equal(episode.query_labels, relabelled.query_labels)
    assert np.array_equal(view.run("gml", episode).probabilities, view.run("gml", relabelled).probabilities)


@pytest.mark.parametrize("backbone", ["resnet18", "dinov2"])
def test_the_centre_of_pretrained_networks_sees_the_dot(hub, dots, backbone):
    view = fslviz.open(dots, backbones=backbone, pooling="centre", space="raw")
    assert fslviz.evaluate(view, "protonet", 20, way=3, shot=5, queries=5).summary().accuracy.item() > 90


def test_another_pooling_is_offered_as_a_remedy_and_named_as_the_cause(hub, with_map):
    view, settings = with_map("global"), {"way": 3, "shot": 1, "queries": 5}
    best = fslviz.remedies(view, "protonet", episodes=40, **settings)[0]
    assert best.run.pooling == "centre" and best.gain > 25
    assert fslviz.evaluate(view, view.following(best.run), 40, **settings).accuracies.mean().item() > 90
    episode = view.episode(**settings)
    mended = episode.query[view.using(pooling="centre").run("protonet", episode).correct]
    table = fslviz.explain(view, episode, "protonet").table()
    causes = set(table[table["file"].isin(view.dataset.images["name"].iloc[mended])]["cause"])
    assert POOLING in causes and "overlap or odd image" not in causes


def test_adding_a_picture_embeds_only_that_one_for_all_poolings(dots, tmp_path):
    def pictures_embedded():
        view = fslviz.open(folder, backbones=module)
        with listening(lambda title, done, total: title.startswith("Embedding") and totals.append(total)):
            view.prepare(knowledge=False)
        assert view.vectors([0]).shape[1] > 4 * 32
        return totals.pop()

    folder, totals = shutil.copytree(dots, tmp_path / "dots"), []
    module = nn.Conv2d(3, 32, 16, 16)
    assert pictures_embedded() == 42
    Image.new("RGB", (64, 64), "red").save(folder / "red" / "new.png")
    assert pictures_embedded() == 1


def test_a_printed_command_keeps_the_pooling(hub, dots, capsys):
    view = fslviz.open(dots, "resnet18", pooling="centre,peaks")
    episodes = view.episodes(5, way=3, shot=2, queries=4)
    run = view.method("protonet").describe(episodes)
    assert main([*shlex.split(run.command())[1:], "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["settings"]["pooling"] == "centre,peaks" and view.following(run).describe(episodes) == run
    expected = fslviz.evaluate(view, "protonet", episodes).accuracies.mean().item()
    assert printed["results"][0]["accuracy"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("mode", ["squash", "longest"])
@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_an_open_clip_model_is_given_what_open_clip_would_give_it(tmp_path, mode, interpolation):
    own = {"resize_mode": mode, "interpolation": interpolation}
    config = {"model_cfg": {"vision_cfg": {"image_size": 32}, "text_cfg": {}}, "preprocess_cfg": own}
    (tmp_path / "open_clip_config.json").write_text(json.dumps(config))
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 48, 3), dtype=np.uint8))
    inputs = Clip("mine", tmp_path).inputs(SimpleNamespace(picture=lambda row, size: picture))
    theirs = open_clip.image_transform(32, is_train=False, mean=(0, 0, 0), std=(1, 1, 1), **own)(picture)
    assert (inputs(0)[0].permute(2, 0, 1) / 255 - theirs).abs().max() < 0.01


def test_the_mixture_does_not_take_weighed_features_for_shift(with_map, monkeypatch):
    view, tested = with_map("auto"), []
    monkeypatch.setattr(mixture, "difference", lambda *sides: tested.append(sides[0]) or difference(*sides))
    episode = view.episode(way=3, shot=5, queries=5)
    view.run("mixture", episode)
    torch.testing.assert_close(tested[0][0], view.using(pooling="global").vectors(episode.support))
