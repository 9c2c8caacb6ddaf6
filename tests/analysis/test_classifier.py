"""The classifier that is taken from a job."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageFilter
from safetensors import safe_open
from torch import nn

import fslviz
from fslviz.cli import main
from fslviz.features.poolings import patch_poolings
from served import ROOT

SAMPLES = ROOT / "assets" / "classify"
LABELS = np.array(["ant", "=bee", "çat"])


def drawn(rng, centres, count, shares=None):
    truth = rng.choice(3, count, p=shares)
    return centres[truth] + 2 * rng.normal(size=(count, 40)), LABELS[truth]


def shifted_job(seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(3, 40))
    moved = centres + 3 * rng.normal(size=40)
    examples, (batch, truth) = centres.repeat(5, 0) + 2 * rng.normal(size=(15, 40)), drawn(rng, moved, 300)
    return fslviz.classify(examples, batch, labels=LABELS.repeat(5)), truth, moved, centres


@pytest.fixture(scope="module")
def shifted():
    return shifted_job(0)


def test_it_keeps_the_jobs_accuracy_on_average():
    losses = []
    for done, truth, moved, _ in map(shifted_job, range(8)):
        new, labels = drawn(np.random.default_rng(9), moved, 1000)
        right = done.classifier().predict(new)["label"] == labels
        losses.append((done.table()["label"] == truth).mean() - right.mean())
    assert np.mean(losses) < 0.01


def test_it_answers_each_picture_alone_and_sets_few_aside(shifted, tmp_path):
    done, _, moved, _ = shifted
    done.save(tmp_path / "mine")
    classifier, (new, labels) = (
        fslviz.load_classifier(tmp_path / "mine"),
        drawn(np.random.default_rng(1), moved, 600),
    )
    table = classifier.predict(new)
    assert list(table) == list(done.table()) and not table["by_person"].any()
    assert (table["label"] == labels).mean() > 0.9
    assert 0.01 < (table["belongs"] < 0.5).mean() < 0.1
    alone = pd.concat([classifier.predict(new[[row]]) for row in range(5)], ignore_index=True)
    pd.testing.assert_frame_equal(alone.drop(columns="file"), table[:5].drop(columns="file"), atol=2e-4)
    with pytest.raises(fslviz.FslvizError, match="takes 40 dimensions"):
        classifier.predict(new[:, :7])


def test_drift_is_another_source_and_not_other_shares(shifted):
    done, _, moved, centres = shifted
    classifier, rng = done.classifier(), np.random.default_rng(2)
    assert not any(
        classifier.drift(drawn(rng, moved, 200, shares)[0]).shifted for shares in (None, [1, 0, 0])
    )
    assert classifier.drift(drawn(rng, centres, 30)[0]).shifted


def test_it_replaces_only_a_classifier_and_refuses_other_files(shifted, tmp_path):
    done, path = shifted[0], tmp_path / "file"
    done.save(path)
    done.save(path)
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    with pytest.raises(fslviz.FslvizError, match="damaged"):
        fslviz.load_classifier(path)
    path.write_text("My notes on the fslviz classifier")
    with pytest.raises(fslviz.FslvizError, match="exists"):
        done.save(path)
    with pytest.raises(fslviz.FslvizError, match="not a classifier"):
        fslviz.load_classifier(tmp_path)


def test_a_users_module_is_asked_for_again(tmp_path):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 16, 16, 16), nn.ReLU())
    done = fslviz.classify(SAMPLES / "support", SAMPLES / "queries", backbones=module)
    done.save(tmp_path / "own")
    with pytest.raises(fslviz.FslvizError, match="your own backbone Sequential"):
        fslviz.load_classifier(tmp_path / "own").predict(SAMPLES / "queries")
    again = fslviz.load_classifier(tmp_path / "own", backbones=module).predict(SAMPLES / "queries")
    pd.testing.assert_frame_equal(again, done.classifier().predict(SAMPLES / "queries"))


def test_the_command_saves_a_classifier_that_needs_no_text_and_holds_no_path(hub, tmp_path, capsys):
    file, queries, first, second = (
        tmp_path / "sorter.bin",
        SAMPLES / "queries",
        tmp_path / "a.csv",
        tmp_path / "b.csv",
    )
    assert (
        main(
            list(
                map(
                    str,
                    [
                        "classify",
                        SAMPLES / "support",
                        queries,
                        "--save",
                        file,
                        "--out",
                        first,
                        "--map",
                        tmp_path / "map.png",
                    ],
                )
            )
        )
        == 0
    )
    with safe_open(file, "pt") as opened:
        assert "/" not in opened.metadata()["fslviz"] and (tmp_path / "map.png").exists()
    labels = pd.read_csv(first)[["file", "label"]]
    labels.to_csv(tmp_path / "truth.csv", index=False)
    assert (
        main(list(map(str, ["classify", file, queries, "--out", second, "--truth", tmp_path / "truth.csv"])))
        == 0
    )
    differ = (pd.read_csv(second).filter(like="p(").idxmax(axis=1).str[2:-1] != labels["label"])[
        labels["label"].notna()
    ].mean()
    assert differ < 0.15 and f"{100 * differ:.1f}% have the wrong label" in capsys.readouterr().err
    assert main(list(map(str, ["classify", file, queries, "--answers", first]))) != 0
    assert "Leave out --answers" in capsys.readouterr().err
    script = f"""
import gc, fslviz
from fslviz.knowledge.wordnet import wordnet
classifier = fslviz.load_classifier({str(file)!r})
table = classifier.predict({str(queries)!r})
alone = classifier.predict({str(queries)!r} + "/" + table["file"][3])
assert alone["label"][0] == table["label"][3] and abs(alone["probability"][0] - table["probability"][3]) < 0.01
assert wordnet.cache_info().currsize == 0
assert not any("token_embedding" in name for _, network in classifier._loaded for name in network.state_dict())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    blurred = [
        Image.open(path).convert("RGB").filter(ImageFilter.GaussianBlur(12)) for path in queries.iterdir()
    ]
    assert fslviz.load_classifier(file).drift(blurred).shifted


def test_poolings_stay_what_saved_classifiers_learnt_from():
    """A pooling that gives other vectors needs another name, or the stored classifiers would go wrong."""
    generator = torch.Generator().manual_seed(0)
    layers = [
        nn.functional.normalize(torch.randn(2, 1, 4, 4, 300, generator=generator), dim=-1) for _ in range(3)
    ]
    found = {}
    for name, pooling in patch_poolings().items():
        vectors = pooling.summarise(layers)
        if pooling.compare_with:
            vectors = pooling.compare_with(vectors)(vectors, torch.eye(2, dtype=torch.bool))
        found[name] = float(vectors[0] @ torch.linspace(-1, 1, vectors.shape[1]))
    assert found == pytest.approx(
        {"centre": -0.2962, "unusual": -0.0535, "texture": 0.1354, "peaks": -0.1765}, abs=1e-3
    )


def test_names_that_the_text_encoder_would_misread_are_told(hub, capsys):
    done = fslviz.classify(None, SAMPLES / "queries", names="chat,chien,rolled-in scale,scratched")
    assert "'chien' does not look like English" in capsys.readouterr().err
    for words, is_told in ((20, False), (90, True)):
        notes = done.with_classes(wordings={"chien": "small dog " * (words // 2)}).workspace.notes()
        assert ("wording of 'chien' is too long" in capsys.readouterr().err) == is_told
        assert not any("English" in note for note in notes)
