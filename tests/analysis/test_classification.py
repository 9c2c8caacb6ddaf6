import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import fslviz
from fslviz.cli import main
from fslviz.data.demo import sample_table
from fslviz.data.to_classify import load_to_classify
from fslviz.methods import find_method
from fslviz.methods.gpn import GPN, sweep
from served import ROOT
from tests.support import toy_task, write_pictures, write_tree

SAMPLES = ROOT / "assets" / "classify"
TRUTH = pd.read_csv(SAMPLES / "credits.csv").set_index("file")["label"]


@pytest.fixture(scope="module")
def table(hub):
    return fslviz.classify(SAMPLES / "support", SAMPLES / "queries").table().set_index("file")


def test_the_sample_files_are_the_apps_samples():
    for name, content in sample_table()[["file", "image"]].to_numpy():
        assert (SAMPLES / name).read_bytes() == content


def test_the_samples_are_mostly_right(table):
    assert (table["label"] == TRUTH["queries/" + table.index].to_numpy()).mean() >= 0.8
    np.testing.assert_allclose(table.filter(like="p(").sum(axis=1), 1, atol=1e-3)
    inside = table[table["belongs"] >= 0.5]
    np.testing.assert_allclose(
        np.sort(inside.filter(like="p("))[:, -2:], inside[["second_probability", "probability"]]
    )


def test_one_query_and_queries_of_one_class_are_labelled_soundly(table, tmp_path):
    cats = [SAMPLES / "queries" / name for name in table.index if TRUTH[f"queries/{name}"] == "cat"]
    alone = pd.concat(fslviz.classify(SAMPLES / "support", cat).table() for cat in cats)
    for found in (alone, fslviz.classify(SAMPLES / "support", cats).table()):
        assert ((found["label"] == "cat") & (found["belongs"] > 0.5)).sum() >= len(cats) - 1


def test_protonet_labels_a_query_the_same_alone_or_among_its_own_class(hub, tmp_path):
    def labelled(queries):
        table = fslviz.classify(SAMPLES / "support", queries, "protonet").table()
        return table.set_index("file").filter(like="p(")

    table = labelled(SAMPLES / "queries")
    cats = [name for name in table.index if TRUTH[f"queries/{name}"] == "cat"]
    for name in cats:
        shutil.copy(SAMPLES / "queries" / name, tmp_path)
    for queries, names in ((tmp_path, cats), (tmp_path / cats[0], cats[:1])):
        pd.testing.assert_frame_equal(
            labelled(queries),
            table.loc[names],
            atol=1e-3,
        )


def test_a_class_with_one_example_is_not_drowned_by_one_with_thirty():
    task, truth = toy_task(0, episodes=100, way=2, shot=30, queries=40, noise=0.45)
    kept = [0, *range(30, 100)]
    task = replace(
        task,
        features=tuple(f[:, kept] for f in task.features),
        support_labels=task.support_labels[:, kept[:31]],
    )
    labels = find_method("protonet")(task).labels
    assert (labels == 0).float().mean() == pytest.approx(0.5, abs=0.08)
    assert (labels == truth).float().mean() > 0.75
    assert torch.equal(
        sweep(task, torch.tensor([0.5, 1], dtype=torch.float64)), torch.stack([GPN(0.5)(task).labels, labels])
    )
    unknowing = replace(task, knowledge=tuple(task.support_means()))
    torch.testing.assert_close(GPN(0.3)(unknowing).probabilities, find_method("protonet")(task).probabilities)


def test_the_command_writes_text_that_stays_text(table, tmp_path, capsys):
    support, queries = shutil.copytree(SAMPLES / "support", tmp_path / "s"), tmp_path / "q"
    (support / "cat").rename(support / "=猫, é")
    (queries / "deep").mkdir(parents=True)
    cat = table["p(cat)"].idxmax()
    for name in ("=1+1.WEBP", "deep/again.webp"):
        shutil.copy(SAMPLES / "queries" / cat, queries / name)
    (queries / "broken.jpg").write_bytes(b"no")
    command = ["classify", str(support), str(queries), "--out", str(tmp_path / "labels.csv")]
    assert main(command) == main(command) == 0
    written = pd.read_csv(tmp_path / "labels.csv")
    assert list(written)[:3] == ["file", "label", "probability"]
    assert written[["file", "label"]].to_numpy().tolist() == [
        ["'=1+1.WEBP", "'=猫, é"],
        ["deep/again.webp", "'=猫, é"],
    ]
    told = capsys.readouterr().err
    assert "Skipped broken.jpg: not a readable image" in told
    assert "Mixture uses the pictures together" in told

    (tmp_path / "labels.csv").write_text("path,label\nmine.png,cat\n")
    assert main(command) == 2
    assert "mine.png" in (tmp_path / "labels.csv").read_text()


def test_names_alone_or_beside_examples(hub, tmp_path, capsys):
    def right(table):
        return (table["label"] == TRUTH["queries/" + table["file"]].to_numpy()).mean()

    queries = SAMPLES / "queries"
    assert (
        main(["classify", str(queries), "--names", "cat, bus,apple,guitar", "--out", str(tmp_path / "a.csv")])
        == 0
    )
    assert right(pd.read_csv(tmp_path / "a.csv")) >= 0.8
    assert right(fslviz.classify(["cat", "bus", "apple", "guitar"], queries, "zero-shot").table()) >= 0.7
    shutil.copytree(SAMPLES / "support" / "cat", tmp_path / "s" / "cat")
    both = fslviz.classify(tmp_path / "s", queries, names=["Cat", "bus", "apple", "guitar"])
    assert right(both.table()) >= 0.8
    for options, reason in (
        ({"method": "protonet"}, "needs an example of every class"),
        ({"backbones": "dinov2"}, "a backbone that reads names"),
        ({"names": ["class_1", "class_2"]}, "such a name says nothing"),
        ({"names": ["cat"]}, "two or more classes"),
    ):
        with pytest.raises(fslviz.FslvizError, match=reason):
            fslviz.classify(None, queries, **{"names": ["cat", "bus"]} | options)


def test_a_pizza_is_none_of_these_until_it_is_a_class(demo, hub):
    dataset = demo.dataset
    pizzas = dataset.pool(dataset.labels.index("pizza"), "clipart")[:5]
    queries = [*sorted((SAMPLES / "queries").iterdir()), *(dataset.picture(row, 128) for row in pizzas)]
    done = fslviz.classify(SAMPLES / "support", queries)
    belongs = done.table()["belongs"]
    assert belongs[-5:].max() < 0.5 < belongs[:-5].quantile(0.2)
    assert done.verdicts[-5:].isna().all()
    more = done.answer({"query 24": "pizza"})
    assert more.verdicts[-5:].tolist() == ["pizza"] * 5
    workspace, episode = more.unanswered()
    assert (
        fslviz.episode_board(workspace, episode, workspace.run("gpn", episode)).data["images"][
            len(episode.support) - 1
        ]["truth"]
        == 4
    )


def test_answers_overrule_names_that_are_wrong(hub):
    """The person calls apples "bus", and so on."""
    called = {"apple": "bus", "bus": "cat", "cat": "guitar", "guitar": "apple"}
    done = fslviz.classify(list(called), SAMPLES / "queries")
    truth = TRUTH["queries/" + done.verdicts.index].map(called).set_axis(done.verdicts.index)
    reworded = done.with_classes(wordings={name: meant for meant, name in called.items()})
    assert (reworded.table()["label"] == truth.to_numpy()).mean() >= 0.8
    done = done.answer(truth.groupby(truth).head(3))
    assert (done.table()["label"] == truth.to_numpy())[~done.by_person].mean() > 0.5


def test_a_class_never_vanishes_quietly(tmp_path):
    support = shutil.copytree(SAMPLES / "support", tmp_path / "s")
    (guitar,) = (support / "guitar").iterdir()
    guitar.write_bytes(b"")
    with pytest.raises(fslviz.FslvizError, match="'guitar' has no usable example"):
        fslviz.classify(support, SAMPLES / "queries")
    shutil.copy(next((support / "cat").iterdir()), guitar)
    with pytest.raises(fslviz.FslvizError, match="same picture in two classes"):
        fslviz.classify(support, SAMPLES / "queries")


def test_how_the_support_folder_is_read(tmp_path):
    def labels(support, queries=SAMPLES / "queries", layout=None):
        return load_to_classify(support, queries, None, layout, {}).dataset.counts()["all"].to_dict()

    root = write_pictures(
        tmp_path / "a", "mug/1.png", "keys/from phone/1.png", "keys/2.png", "unsorted/1.png"
    )
    assert labels(root, root / "unsorted") == {"keys": 2, "mug": 1}
    (root / "bike").mkdir()
    with pytest.raises(fslviz.FslvizError, match="'bike' holds no picture"):
        labels(root)
    with pytest.raises(fslviz.FslvizError, match="'bike' holds no picture"):
        fslviz.classify(shutil.make_archive(root, "zip", root), SAMPLES / "queries")
    root = write_tree(tmp_path / "b", ["bike", "mug"], ["front", "side"])
    with pytest.raises(fslviz.FslvizError, match="could be the classes"):
        labels(root)
    assert labels(root, layout="class/*") == {"bike": 4, "mug": 4}
