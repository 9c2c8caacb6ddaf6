import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import fslviz
from fslviz.analysis.remedies import search
from fslviz.cli import main
from fslviz.errors import FslvizError
from fslviz.training.quick import stages
from fslviz.workspace import workspace_of

SHIFT = ["--support-domain", "clipart", "--query-domain", "sketch"]


@pytest.fixture(scope="module")
def table(tmp_path_factory, demo):
    path = tmp_path_factory.mktemp("few") / "a few.csv"
    demo.dataset.classes.query("split == 'val'")[["label", "synset"]].assign(split="test").to_csv(
        path, index=False
    )
    return path


def printed(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return json.loads(capsys.readouterr().out)


def test_each_remedys_options_give_its_gain_and_the_best_holds_on_another_seed(table, capsys):
    given = ["demo", "--classes", table, "--method", "protonet", "--episodes", 40, *SHIFT, "--json"]
    found, before = (
        printed(capsys, "remedies", *given),
        printed(capsys, "evaluate", *given)["results"][0]["accuracy"],
    )
    gains = [each["gain"] for each in found["remedies"]]
    assert gains == sorted(gains, reverse=True) and gains[0] > 25
    assert {"5 shots", "Support from sketch"} < {each["name"] for each in found["remedies"]}
    for each in found["remedies"]:
        after = printed(capsys, "evaluate", "demo", *each["options"], "--json")["results"][0]["accuracy"]
        assert after - before == pytest.approx(each["gain"], abs=0.01) and each["assumes"].startswith(
            "It assumes"
        )
    best = found["remedies"][0]
    other = [
        printed(capsys, "evaluate", *each, "--seed", 5)["results"][0]["accuracy"]
        for each in (given, ["demo", *best["options"], "--json"])
    ]
    assert other[1] - other[0] > best["gain"] - 2 * best["ci95"]


def test_no_episode_both_chooses_and_measures_and_the_python_runs(table, monkeypatch):
    seen, real = {True: set(), False: set()}, search.evaluate

    def watched(workspace, method, episodes, keep_queries):
        seen[keep_queries] |= {episode.rows.tobytes() for episode in episodes}
        return real(workspace, method, episodes, keep_queries)

    monkeypatch.setattr(search, "evaluate", watched)
    workspace = fslviz.open("demo", "dinov2", classes=table)
    found = fslviz.remedies(workspace, "protonet", 20)
    assert seen[True] and seen[False] and seen[True].isdisjoint(seen[False])
    *lines, last = found[0].python.splitlines()
    exec("\n".join(lines), scope := {"fslviz": fslviz})
    assert eval(last, scope).accuracies.mean().item() == pytest.approx(found[0].accuracy)
    assert shlex.split(found[0].command)[3:] == found[0].options
    listed = fslviz.remedies(workspace, "protonet", list(workspace.episodes(12)))
    assert (
        listed.summary().startswith("On 8 episodes,")
        and "were chosen on 4 others" in listed.summary()
        and listed[0].command is None
    )


def test_downloads_and_long_fits_are_offered_and_not_started(demo, tmp_path, monkeypatch):
    rows = demo.dataset.rows_in("val")
    pictures = replace(
        demo.dataset.only(rows), name="mine", report=replace(demo.dataset.report, layout="folders")
    )
    monkeypatch.setattr("fslviz.features.hub._on_disk", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("a download"))
    monkeypatch.setattr(stages, "kept", lambda *_: pytest.fail("a fit"))
    colours = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(4), torch.nn.Flatten())
    workspace = workspace_of(pictures.only(np.arange(0, len(pictures), 4)), colours)
    found = fslviz.remedies(workspace, "protonet", 10, queries=3, split="val")
    needs = " ".join(each.needs for each in found.offered)
    assert "a download of" in needs and "CLIP (605 MB)" in needs
    assert all(each.run.backbones == workspace.backbones and each.command is None for each in found)


def test_a_protonet_report_runs_no_wordnet_fit(demo, monkeypatch):
    monkeypatch.setattr(stages, "fit_knowledge", lambda *_: pytest.fail("the fit"))
    dataset, rows = demo.dataset, np.flatnonzero(demo.dataset.class_of < 30)
    arrays = {
        "features": demo.using("dinov2", "given").vectors(rows),
        "labels": dataset.images["label"][rows],
    }
    html = fslviz.report(fslviz.diagnose(fslviz.open(arrays), "protonet", 12))
    assert "<h2>Remedies</h2>" in html and "knowledge to be prepared" in html


def test_the_command_line_rewords_a_class(demo, hub, tmp_path, capsys):
    for label, name in (
        ("cat", "cat"),
        ("bus", "bus"),
        ("guitar", "axe"),
        ("apple", "apple"),
        ("hammer", "hammer"),
    ):
        (tmp_path / name).mkdir()
        for n, row in enumerate(demo.dataset.pool(demo.dataset.labels.index(label), "clipart")[:6]):
            demo.dataset.picture(row, 128).save(tmp_path / name / f"{n}.png")
    given = [
        "evaluate",
        tmp_path,
        "--backbone",
        "clip",
        "--method",
        "zero-shot",
        "--queries",
        4,
        "--episodes",
        5,
        "--json",
    ]
    scores = [
        printed(capsys, *given, *more)["results"][0]["accuracy"]
        for more in ([], ["--wording", "axe=guitar"], ["--wording", "axe=apple"])
    ]
    assert scores[1] > max(scores[0], scores[2])
    assert main([*map(str, given), "--sense", "dog=dog.n.01"]) == 2


def test_a_wrong_wording_is_mended(demo, hub):
    found = fslviz.remedies(
        demo.using("clip").with_classes(wordings={"dog": "teapot"}), "zero-shot", 60, way=10, queries=5
    )
    (mended,) = (each for each in found if each.run.wordings != found.run.wordings)
    assert mended.gain > mended.ci95 and mended.comparison.by_class().index[-1] == "dog"
    assert mended.options.count("--wording") == 1 and "dog=dog" in mended.options


def test_answers_cannot_be_mended(demo):
    episodes = demo.episodes(3).table()
    answers = demo.load_answers(
        episodes.assign(prediction=episodes.groupby("episode")["label"].transform("first"))
    )
    with pytest.raises(FslvizError, match="need reruns"):
        fslviz.remedies(demo, answers, 3)


def test_planted_wrong_labels_lead_the_list_and_noise_is_off_topic(demo):
    dataset, rng = demo.dataset, np.random.default_rng(0)
    rows = dataset.rows_in("val")
    features, labels = (
        demo.using("dinov2,clip", "aligned").vectors(rows).numpy().copy(),
        dataset.class_of[rows].copy(),
    )
    wrong, strangers = np.split(rng.permutation(len(rows))[:45], [40])
    labels[wrong] = [rng.choice(np.setdiff1d(labels, label)) for label in labels[wrong]]
    features[strangers] = rng.normal(size=(5, features.shape[1]))
    suspects = fslviz.suspect_labels(fslviz.open({"features": features, "labels": labels}))
    assert suspects["row"][:40].isin([*wrong, *strangers]).mean() > 0.8
    kinds = suspects.set_index("row")
    assert set(kinds["suspicion"][strangers]) == {"off topic"}
    named = kinds.reindex(wrong).dropna().query("suspicion == 'mislabelled'")
    assert (named["suggested"].astype(int) == pd.Series(dataset.class_of[rows])[named.index]).mean() > 0.85


def test_features_without_knowledge_get_no_remedy_that_reads_names_and_keep_their_spelling():
    rng, labels = np.random.default_rng(0), np.tile(np.arange(2), 48)
    domains = np.repeat([0, 1], 48)
    good = rng.normal(size=(2, 32))[labels] + 1.6 * rng.normal(size=(2, 32))[domains]
    good += 2.5 * rng.normal(size=good.shape)
    arrays = {"features_a": good, "features_b": rng.normal(size=good.shape), "domains": domains}
    workspace = fslviz.open(arrays | {"labels": np.array(["cat", "dog"])[labels]})
    found = fslviz.remedies(workspace, "protonet", 10, way=2)
    assert "a alone" in {each.name for each in found}
    assert {plan.method for plan in found._scores}.isdisjoint({"gpn", "gpn+gml"})
    with pytest.raises(FslvizError, match="two episodes or more"):
        fslviz.remedies(workspace, "protonet", 1, way=2)
