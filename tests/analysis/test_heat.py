"""Heat maps against hand calculations, the methods' own probabilities, and brute force."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch import nn
from torch.nn.functional import normalize
from torchvision import transforms

import fslviz
from fslviz.analysis.heat import heat_of
from fslviz.analysis.heat.geometry import Framing
from fslviz.analysis.heat.seeing import seen_by
from fslviz.errors import FslvizError
from fslviz.figures.closer import Closer
from fslviz.lessons import backgrounds
from fslviz.methods.gml.destyling import destyled
from fslviz.workspace.joining import joined
from tests.support import write_demo_classes, write_features

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}
PLAIN = transforms.Compose([transforms.Resize((64, 64)), transforms.ToTensor()])


def spots(root, size=(64, 64), at=(0.75, 0.25)):
    """Noisy grey pictures, whose class is the colour of one spot. `at` is across and down."""
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (root / name).mkdir(parents=True)
        for number in range(8):
            coarse = rng.integers(110, 146, (size[1] // 8, size[0] // 8, 1), np.uint8)
            picture = Image.fromarray(coarse.repeat(3, 2)).resize(size, Image.Resampling.NEAREST)
            x, y = (int(share * side) for share, side in zip(at, size, strict=True))
            picture.paste(colour, (x - 8, y - 8, x + 8, y + 8))
            picture.save(root / name / f"{number}.png")
    return root


def patchwise():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 24, 8, 8), nn.Tanh())


def opened(root, module, transform=PLAIN, **options):
    workspace = fslviz.open(root, backbones=module, transform=transform, **options)
    return workspace, workspace.episode(way=3, shot=2, queries=3)


def log_odds(result, query, label, other):
    return np.log(result.probabilities[query, label]) - np.log(result.probabilities[query, other])


def peak(values):
    return (np.array(np.unravel_index(values.argmax(), values.shape))[::-1] + 0.5) / values.shape[::-1]


def test_each_patch_has_the_term_that_a_hand_calculation_gives(tmp_path):
    workspace, episode = opened(spots(tmp_path), module := patchwise(), pooling="global")
    with torch.no_grad():
        maps = module(torch.stack([PLAIN(workspace.dataset.picture(row, 64)) for row in range(24)]))
    vectors = maps.mean((2, 3))
    centre = normalize(vectors).mean(0)
    features, row = normalize(normalize(vectors) - centre), episode.query[0]
    first, second = (features[episode.support[episode.support_labels == way]].mean(0) for way in (0, 1))
    patches, unit = maps[row].flatten(1).T / 64 / vectors[row].norm(), normalize(vectors)[row]
    terms = (patches - (patches @ unit)[:, None] * centre) / (unit - centre).norm() @ (20 * (first - second))
    figure = fslviz.heat_map(workspace, episode, 0, "protonet", 0, 1)
    np.testing.assert_allclose(figure.values.reshape(8, 4, 8, 4).sum((1, 3)).ravel(), terms, atol=2e-3)
    assert figure.terms["rest"] == pytest.approx(float(10 * (second @ second - first @ first)), abs=1e-3)


@pytest.mark.parametrize("pooling", ["auto", "centre", "unusual", "texture", "peaks", "global,peaks"])
@pytest.mark.parametrize("space", ["raw", "given"])
@pytest.mark.parametrize("method", ["protonet", "linear"])
def test_the_patches_add_up_to_the_methods_own_log_odds(tmp_path, pooling, space, method):
    workspace, episode = opened(spots(tmp_path), patchwise(), pooling=pooling, space=space)
    result, figures = (
        workspace.run(method, episode),
        [fslviz.heat_map(workspace, episode, query, method, 0, 1) for query in (0, 4)],
    )
    # The rest is the same for every query, so two queries' maps differ by what their log odds do.
    assert figures[0].values.sum() - figures[1].values.sum() == pytest.approx(
        log_odds(result, 0, 0, 1) - log_odds(result, 4, 0, 1), abs=0.02
    )
    assert figures[0].score == pytest.approx(log_odds(result, 0, 0, 1), abs=1e-3)


@pytest.mark.parametrize("pooling", ["global", "unusual", "peaks", "auto"])
def test_the_peak_is_on_the_spot_that_makes_the_class(tmp_path, pooling):
    workspace, episode = opened(spots(tmp_path), patchwise(), pooling=pooling)
    values = fslviz.heat_map(workspace, episode, 0, "protonet").values
    assert np.abs(peak(values) - (0.75, 0.25)).max() <= 0.125


def test_a_crop_in_the_users_transform_is_followed(tmp_path):
    crop = transforms.Compose(
        [
            transforms.CenterCrop(64),
            transforms.RandomHorizontalFlip(1),
            transforms.ToTensor(),
            transforms.Normalize(0.4, 0.2),
        ]
    )
    workspace, episode = opened(
        spots(tmp_path, (128, 64), (0.625, 0.25)), patchwise(), crop, pooling="global"
    )
    values = fslviz.heat_map(workspace, episode, 0, "protonet").values
    assert values.shape == (32, 64) and np.abs(peak(values) - (0.625, 0.25)).max() <= 0.125
    assert not values[:, :15].any() and not values[:, 49:].any()
    (given_to_it,) = Closer(workspace).about(int(episode.query[0]))["inputs"]
    assert given_to_it["size"] == [64, 64]


def test_a_long_picture_is_mapped_through_all_its_tiles(tmp_path):
    module = nn.Sequential(nn.AvgPool2d(2), patchwise())
    workspace, episode = opened(spots(tmp_path, (64, 192), (0.5, 0.875)), module, None, pooling="global")
    values = fslviz.heat_map(workspace, episode, 0, "protonet").values
    assert values.shape == (96, 32) and np.abs(peak(values) - (0.5, 0.875)).max() <= 0.125
    assert len(Closer(workspace).about(0)["inputs"][0]["views"]) == 3


@given(st.lists(st.floats(-0.5, 1.5), min_size=4, max_size=4), st.integers(1, 17), st.integers(1, 40))
def test_moving_a_map_onto_the_picture_keeps_its_sum(ends, parts, cells):
    if min(abs(ends[0] - ends[1]), abs(ends[2] - ends[3])) > 0.05:
        maps = torch.rand(2, 1, parts, parts + 1, generator=torch.Generator().manual_seed(0))
        moved = Framing(torch.tensor(ends).view(1, 2, 2), (cells, 32), None).onto_picture(maps)
        torch.testing.assert_close(moved.sum((1, 2)), maps.sum((1, 2, 3)), atol=1e-2, rtol=1e-3)


def test_occlusion_gives_each_region_the_fall_of_a_real_run_without_it(tmp_path):
    workspace, episode = opened(
        spots(tmp_path), nn.Sequential(patchwise(), nn.AdaptiveMaxPool2d(1), nn.Flatten())
    )
    figure, row = fslviz.heat_map(workspace, episode, 0, "protonet", 0, 1), int(episode.query[0])
    assert "occlusion" in figure.data["heat"][str(row)][0]["about"] and not figure.terms["patches"]
    falls, terms, before = [], [], workspace.vectors([row])[0]
    for region in seen_by(workspace.in_use[0], row).hidden[0][0].bool().numpy():
        pixels = np.array(workspace.dataset.picture(row, 64))
        pixels[region.repeat(4, 0).repeat(4, 1)] = np.quantile(pixels.reshape(-1, 3), 0.5, 0, method="lower")
        private, with_it = joined(workspace, episode, Image.fromarray(pixels), 0, as_support=False)
        fall = figure.score - log_odds(private.run("protonet", with_it), -1, 0, 1)
        falls.append((fall, (before - private.vectors(with_it.query[-1:])[0]).numpy()))
        terms.append(figure.values[region.repeat(2, 0).repeat(2, 1)].sum())
    falls, moves = map(np.array, zip(*falls, strict=True))
    falls, sizes = falls / max(1, np.linalg.norm(moves.sum(0))), np.square(moves).sum(1)
    wanted = falls + (figure.terms["whole_picture"] - falls.sum()) * sizes / sizes.sum()
    np.testing.assert_allclose(terms, wanted, atol=0.01)
    assert np.abs(falls).max() > 1


def test_a_map_with_a_class_token_adds_up_to_the_score_of_one_shot(demo, hub):
    for query in (0, 28, 44):
        figure = fslviz.heat_map(demo, demo.episode(), query)
        assert figure.terms["whole_picture"] and figure.values.sum() == pytest.approx(figure.score, abs=1e-3)


@pytest.mark.parametrize("space", ["adapted", "raw", "aligned", "by-domain"])
def test_a_resnet_is_exact_in_every_space_and_two_maps_give_every_lam(demo, hub, space):
    view, episode = demo.using("resnet18", space), demo.episode(1, queries=3)
    for lam in (0, 0.333, 1):
        result = view.run("gpn", episode, lam=lam)
        first, second = (fslviz.heat_map(view, episode, query, "gpn", 2, 0, lam=lam) for query in (0, 1))
        assert first.score == pytest.approx(log_odds(result, 0, 2, 0), abs=1e-3)
        assert first.values.sum() - second.values.sum() == pytest.approx(first.score - second.score, abs=1e-3)
    at_zero, between, at_one = (
        fslviz.heat_map(view, episode, 0, "gpn", 2, 0, lam=lam).values for lam in (0, 0.25, 1)
    )
    np.testing.assert_allclose(between, 0.75 * at_zero + 0.25 * at_one, atol=1e-5)


def test_text_knowledge_beside_poolings_is_linear_in_the_query(demo, hub, tmp_path):
    write_demo_classes(tmp_path, demo, ["apple", "bus", "cat"], 6)
    workspace = fslviz.open(tmp_path)
    episode = workspace.episode(way=3, shot=3, queries=2)
    figures = [fslviz.heat_map(workspace, episode, query, "gpn", 0, 1, lam=0.4) for query in (0, 3)]
    assert figures[0].score == pytest.approx(
        log_odds(workspace.run("gpn", episode, lam=0.4), 0, 0, 1), abs=1e-3
    )
    assert figures[0].terms["rest"] == pytest.approx(figures[1].terms["rest"], abs=1e-3)


@pytest.mark.parametrize("shot", [1, 3])
def test_gml_maps_the_centroid_factors_of_the_step_and_its_strongest_neighbour(demo, hub, shot):
    view, episode = demo.using("resnet18"), demo.episode(3, shot=shot, queries=4)
    method, features = view.method("gml-paper"), view.vectors(episode.rows)
    trace, supports = method.trace(episode), len(episode.support)
    centroids = normalize(
        torch.stack([features[:supports][episode.support_labels == way].mean(0) for way in range(5)])
    )
    step = trace.steps[-1]
    (term,) = (each for each in step.terms if each.kind == "ccd")
    (fit,) = (each for each in step.fits if each.kind == "ccd")
    heat, cosines = heat_of(method, episode, step.variable - supports), centroids @ features[step.variable]
    np.testing.assert_allclose(
        heat.maps.sum((1, 2))[:5], -fit.strength * fit.tau * term.theta * cosines.numpy(), atol=1e-3
    )
    np.testing.assert_allclose(heat.evidence.linear.scores[0], term.weights, atol=1e-5)
    strongest = max(step.links, key=lambda link: link.weight * link.membership[step.label])
    assert heat.evidence.linear.neighbour[0] == strongest.other
    assert heat.maps[5].sum() == pytest.approx(strongest.slope * strongest.similarity, abs=1e-3)


def test_gml_is_mapped_without_the_style_that_it_took_out(demo, hub):
    view = demo.using("resnet18", "raw")
    episode, method = (
        view.episode(0, queries=12, support_domain="sketch", query_domain="clipart"),
        view.method("gml", following=0),
    )
    trace = method.trace(episode)
    grams = destyled(method.task([episode]), 1.0, method.method.constants)[0][0, 0]
    plain, mapped, wanted = [], [], []
    for step in trace.steps[::10]:
        slopes = next(term.slopes for term in step.terms if term.kind == "ccd")
        mapped += list(heat_of(method, episode, step.variable - 5, trace).maps.sum((1, 2))[:5] / slopes)
        wanted += grams[step.variable, :5].tolist()
        plain += (view.vectors(episode.support) @ view.vectors(episode.rows)[step.variable]).tolist()
    assert trace.recentred > 0.5
    assert np.abs(np.subtract(mapped, wanted)).mean() < 0.02 < np.abs(np.subtract(plain, wanted)).mean() / 3


def test_another_method_gets_a_stand_in_that_says_so(tmp_path):
    workspace, episode = opened(spots(tmp_path), patchwise())
    figure = fslviz.heat_map(workspace, episode, 1, "tim")
    assert "explains a linear classifier" in figure.data["heat"][str(episode.query[1])][0]["about"]
    assert figure.data["label"] == workspace.run("tim", episode).labels[1] and figure.score > 0
    assert np.abs(peak(figure.values) - (0.75, 0.25)).max() <= 0.125


def test_classes_are_chosen_by_name_and_the_default_is_against_the_mean(tmp_path):
    workspace, episode = opened(spots(tmp_path), patchwise())
    given_class = workspace.run("protonet", episode).table()["label"][0]
    pairs = [
        fslviz.heat_map(workspace, episode, 0, label=given_class, against=other).values
        for other in set(COLOURS) - {given_class}
    ]
    figure = fslviz.heat_map(workspace, episode, 0)
    np.testing.assert_allclose(figure.values, np.mean(pairs, axis=0), atol=1e-5)
    for suffix in ("svg", "pdf", "png", "html"):
        figure.save(tmp_path / f"map.{suffix}")
    assert f"Evidence for {given_class}" in (tmp_path / "map.svg").read_text(encoding="utf-8")
    for options, message in (
        ({"query": 9}, "position"),
        ({"query": 0, "label": "pink"}, "no class 'pink'"),
        ({"query": 0, "label": 1, "against": 1}, "another class"),
        ({"query": 0, "against": 0.5}, "name or its position"),
    ):
        with pytest.raises(FslvizError, match=message):
            fslviz.heat_map(workspace, episode, **options)


def test_outsiders_and_synthetic_domains_do_not_move_the_map(tmp_path):
    workspace = fslviz.open(
        spots(tmp_path, (128, 64)),
        backbones=nn.Sequential(nn.AvgPool2d(2), patchwise()),
        synthetic="blur:0.1",
    )
    episode = workspace.episode(
        way=2, shot=2, queries=3, outsiders=2, support_domain="blur", query_domain="blur"
    )
    values = fslviz.heat_map(workspace, episode, 2).values
    assert values.shape == (32, 64) and np.abs(peak(values) - (0.75, 0.25)).max() <= 0.125 + 1 / 16  # blurred
    np.testing.assert_allclose(
        values,
        fslviz.heat_map(workspace, replace(episode, outsiders=episode.outsiders[:0]), 2).values,
        atol=1e-5,
    )


def test_data_without_pictures_says_why_it_has_no_map(demo, tmp_path):
    workspace = fslviz.open(write_features(tmp_path / "mine.npz", demo))
    with pytest.raises(FslvizError, match="needs the pictures"):
        fslviz.heat_map(workspace, workspace.episode(), 0)


def test_the_lessons_bundled_maps_are_what_the_network_gives_today(demo, hub):
    stored = json.loads(backgrounds.MAPS.read_bytes())
    fresh = backgrounds.example_maps(backgrounds.through_the_network(demo.dataset), stored["episode"])
    for old, new in zip(stored["frames"], fresh, strict=True):
        np.testing.assert_allclose([each["split"] for each in old], [each["split"] for each in new], atol=0.2)
    # With swapped backgrounds, the object speaks for the true class, and the background outweighs it.
    (on_object, around), *_ = (each["split"] for each in fresh[2])
    assert 0 < on_object < -around
    accuracy, sureness = (each["values"] for each in fslviz.lesson(11).data["average"]["series"])
    assert accuracy[2] < 30 and sureness[2] > 85 and accuracy[3] > accuracy[0] - 5
