"""The spaces that need no train classes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from sklearn.metrics import adjusted_mutual_info_score

import fslviz
from fslviz.data.opening import load_dataset
from fslviz.errors import FslvizError
from fslviz.features.styles.constants import STYLE
from fslviz.features.styles.found import found_styles
from fslviz.features.styles.grouping import group_by_style
from fslviz.features.styles.looks import Looks, parts_of
from fslviz.features.styles.means import balanced_means
from fslviz.workspace import workspace_of


def part(demo, keep, label=None, named=False):
    """Some of the demo's pictures, as test classes. `keep` takes each image's class and domain."""
    dataset = demo.dataset
    dataset = dataset.only(np.flatnonzero(keep(dataset.class_of, dataset.domain_of)))
    images, classes = dataset.images, dataset.classes.assign(split="test")
    if label:
        images = images.assign(label=images[label])
        classes = classes[:3].assign(label=dataset.domains)
    return workspace_of(
        replace(dataset, images=images if named else images.assign(domain="all"), classes=classes)
    )


def accuracy(workspace, space, **settings):
    return (
        fslviz.evaluate(workspace.using(space=space), "protonet", 100, queries=5, **settings)
        .accuracies.mean()
        .item()
    )


def test_styles_are_found_without_names_and_become_marked_domains(demo):
    nameless, named = (part(demo, lambda c, d: c < 12, named=named) for named in (False, True))
    aligned = nameless.using(space="aligned")
    assert torch.equal(aligned.vectors([0, 99]), named.using(space="aligned").vectors([0, 99]))
    assert adjusted_mutual_info_score(aligned.dataset.domain_of, named.dataset.domain_of) > 0.5
    assert (
        nameless.dataset.domains == ["all"] and aligned.dataset.domain_title("style 1") == "style 1 (found)"
    )
    assert aligned.episode(3).rows.tolist() == nameless.episode(3).rows.tolist()
    result = aligned.run("protonet", aligned.episode(query_domain="style 1", queries=3))
    assert set(result.table()["domain"]) == {"style 1"}
    assert accuracy(nameless, "aligned") > max(
        accuracy(nameless, "raw") + 15, accuracy(named, "by-domain") - 3
    )


def test_labels_have_no_say(demo):
    workspace = part(demo, lambda c, d: c < 12, named=True)
    images = workspace.dataset.images
    shuffled = workspace_of(
        replace(
            workspace.dataset,
            images=images.assign(label=images["label"].sample(frac=1, random_state=0).to_numpy()),
        )
    )
    for space in ("aligned", "by-domain"):
        assert torch.equal(*(each.using(space=space).vectors(range(50)) for each in (workspace, shuffled)))


@pytest.mark.parametrize(
    ("keep", "label", "reason"),
    [
        (lambda c, d: (c < 15) & (d == 2), None, "do not fall into clearly distinct looks"),
        (lambda c, d: c < 12, "domain", "3 looks and 3 classes"),
        (lambda c, d: (c < 12) & (c % 3 == d), None, "show different things"),
    ],
    ids=["one style", "the styles are the classes", "each style has classes of its own"],
)
def test_aligned_does_nothing_where_it_cannot_help(demo, keep, label, reason):
    aligned = part(demo, keep, label).using(space="aligned")
    assert torch.equal(aligned.vectors(range(80)), aligned.using(space="raw").vectors(range(80)))
    assert aligned.dataset.domains == ["all"] and any(
        "aligned equals raw" in note and reason in note for note in aligned.notes()
    )


def test_classes_that_differ_only_in_colour_are_not_styles(hub, tmp_path):
    rng = np.random.default_rng(0)
    for colour in ("red", "green", "blue", "orange", "purple", "black"):
        (tmp_path / colour).mkdir()
        for n in range(20):
            picture, (x, y), side = (
                Image.new("RGB", (64, 64), "white"),
                rng.integers(2, 25, 2),
                rng.integers(20, 38),
            )
            getattr(ImageDraw.Draw(picture), ("ellipse", "rectangle")[n % 2])(
                (x, y, x + side, y + side), colour
            )
            picture.save(tmp_path / colour / f"{n}.png")
    workspace = fslviz.open(tmp_path, "dinov2")
    assert accuracy(workspace, "aligned") >= accuracy(workspace, "raw") - 0.5


WARM, COLD = (1.0, 0.9, 0.5), (0.9, 0.7, 0.9)


def stained(demo, folder, stain_of, classes=4):
    """Sketches of a few classes. `stain_of` takes a picture's class and number, and gives each channel's gain."""
    dataset = demo.dataset
    for label, each in enumerate(dataset.classes_in("test")[:classes]):
        (folder / f"class{label}").mkdir()
        for number, row in enumerate(dataset.pool(each, "sketch")[:14]):
            picture = np.array(dataset.picture(row, 64).resize((64, 64))) * stain_of(label, number)
            Image.fromarray(picture.astype(np.uint8)).save(folder / f"class{label}" / f"{number}.png")
    return fslviz.open(folder, "dinov2", "aligned")


def test_two_stains_are_found_and_removed(hub, demo, tmp_path):
    workspace = stained(demo, tmp_path, lambda label, number: (WARM, COLD)[number % 2])
    stains = [int(Path(name).stem) % 2 for name in workspace.dataset.images["name"]]
    assert adjusted_mutual_info_score(stains, found_styles(workspace.dataset).of) == pytest.approx(1)
    assert accuracy(workspace, "aligned", way=4) > accuracy(workspace, "raw", way=4) + 3
    assert not any("share no class" in note for note in workspace.notes(knowledge=False))


def test_a_background_colour_for_each_class_is_left_alone(hub, demo, tmp_path):
    aligned = stained(demo, tmp_path, lambda label, number: (WARM, COLD, (1, 1, 1))[label], classes=3)
    assert torch.equal(aligned.vectors(range(40)), aligned.using(space="raw").vectors(range(40)))
    assert "3 background colours and 3 classes" in found_styles(aligned.dataset).why_none


def test_a_note_warns_of_a_stain_that_has_classes_of_its_own(hub, demo, tmp_path):
    aligned = stained(demo, tmp_path, lambda label, number: (WARM, COLD)[label % 2])
    aligned.vectors([0])
    assert any("share no class" in note for note in aligned.notes(knowledge=False))


def test_backgrounds_of_many_colours_are_no_casts():
    generator = torch.Generator().manual_seed(0)
    statistics, content = (
        torch.randn(300, 512, generator=generator),
        torch.randn(300, 32, generator=generator),
    )
    backgrounds = torch.tensor([WARM, COLD]).repeat(150, 1)
    assert group_by_style(torch.cat([statistics, backgrounds], dim=1), content, 10)[0].max() == 1
    backgrounds[:100] = torch.rand(100, 3, generator=generator)
    assert group_by_style(torch.cat([statistics, backgrounds], dim=1), content, 10)[0].max() == 0


def test_the_padding_of_a_long_picture_is_not_its_background(hub, tmp_path):
    for label, size in (("long", (200, 50)), ("square", (64, 64))):
        (tmp_path / label).mkdir()
        for number in range(2):
            picture = Image.new("RGB", size, (204, 102, 51))
            ImageDraw.Draw(picture).text((25, 20), f"{label[number]}{number}", "black")
            picture.save(tmp_path / label / f"{number}.png")
    backgrounds = parts_of(Looks().features(load_dataset(tmp_path)))[2]
    torch.testing.assert_close(backgrounds, torch.tensor([0.8, 0.4, 0.2]).expand(4, 3), atol=0.01, rtol=0)


def test_a_space_is_recommended_only_if_it_is_sure_to_change_the_features(demo):
    for named in (False, True):
        notes = " ".join(part(demo, lambda c, d: c < 5, named=named).notes(knowledge=False))
        assert "Too few classes" in notes and "aligned" not in notes
        assert ("by-domain" in notes) == named


def test_domains_that_hold_different_classes_are_not_centred_on_them(demo):
    overlapping = part(demo, lambda c, d: (c < 18) & (c % 3 != d), named=True)
    for space in ("aligned", "by-domain"):
        assert accuracy(overlapping, space) > accuracy(overlapping, "raw")


def test_by_domain_always_aligns_and_warns_of_domains_that_share_no_class(demo):
    dataset = demo.dataset
    classes = dataset.classes_in("test")[:10]
    rows = np.flatnonzero(np.isin(dataset.class_of, classes))
    labels = dataset.class_of[rows]
    arrays = {"features": demo.using("dinov2", "given").vectors(rows).numpy(), "labels": labels}
    sites = np.where(np.isin(labels, classes[:5]), "north", "south")
    for domains, warnings in ((sites, 1), (labels, 1), (dataset.domain_of[rows], 0)):
        workspace = fslviz.open(arrays | {"domains": domains}, space="by-domain")
        assert not torch.allclose(workspace.vectors([0]), workspace.using(space="raw").vectors([0]))
        assert sum("share no class" in note for note in workspace.notes(knowledge=False)) == warnings


def test_domains_too_unlike_or_too_small_to_match_are_aligned_by_their_means():
    rng = np.random.default_rng(0)
    domains = np.repeat(["large", "other", "small", "single"], [60, 60, 6, 1])
    shifts = {name: 3 * rng.normal(size=256) for name in ("large", "other", "small", "single")}
    features = np.stack([shifts[name] for name in domains]) + rng.normal(size=(len(domains), 256))
    features[:120] += np.kron(np.eye(4), np.full((30, 64), 0.5))  # Each large domain has clusters of its own.
    arrays = {"features": features, "labels": np.arange(len(domains)) % 2, "domains": domains}
    workspace = fslviz.open(arrays, space="by-domain")
    vectors = workspace.vectors(range(len(domains)))
    torch.testing.assert_close(vectors.norm(dim=1), torch.ones(len(domains)))
    for name in ("large", "other", "small"):
        rows = np.flatnonzero(workspace.dataset.images["domain"] == name)
        assert vectors[rows].mean(0).norm() < 0.6 * workspace.using(space="raw").vectors(rows).mean(0).norm()
    (note,) = [each for each in workspace.notes(knowledge=False) if "by-domain" in each]
    assert "by the mean alone" in note


@settings(max_examples=6)
@given(st.integers(0, 9999), st.integers(2, 6))
def test_by_domain_undoes_planted_offsets_in_bare_features(seed, classes):
    rng = np.random.default_rng(seed)
    labels, domains = np.tile(np.arange(classes), 60), np.repeat(np.arange(3), 20 * classes)
    features = rng.normal(size=(classes, 64))[labels] + 2 * rng.normal(size=(3, 64))[domains]
    features += 0.4 * rng.normal(size=features.shape)
    workspace = fslviz.open({"features": features, "labels": labels, "domains": domains})
    assert accuracy(workspace, "by-domain", way=classes) > 98 > accuracy(workspace, "raw", way=classes)
    with pytest.raises(FslvizError, match="Styles are found in pictures"):
        workspace.using(space="aligned")


def test_by_domain_needs_domains_and_a_few_pictures_have_no_styles(demo):
    workspace = part(demo, lambda c, d: (c < 2) & (d == 0))
    with pytest.raises(FslvizError, match="no named domains"):
        workspace.using(space="by-domain")
    assert "it takes 40 pictures" in found_styles(workspace.dataset).why_none


@settings(max_examples=10)
@given(st.integers(0, 9999))
def test_balanced_means_leave_out_each_domains_mix_of_classes(seed):
    rng = np.random.default_rng(seed)
    centres, shifts = rng.normal(size=(3, 64)), 2 * rng.normal(size=(2, 64))
    samples = [
        torch.tensor(centres.repeat(counts, 0) + shift + 0.7 * rng.normal(size=(sum(counts), 64))).float()
        for counts, shift in zip([(120, 40, 40), (40, 40, 120)], shifts, strict=True)
    ]

    def miss(means):
        return np.linalg.norm((means[0] - means[1]).numpy() - (shifts[0] - shifts[1]))

    assert miss(balanced_means(samples, 3, STYLE)) < 0.6 * miss([each.mean(0) for each in samples])
