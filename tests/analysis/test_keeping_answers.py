"""A person's answers are never guessed at and never lost, whatever is done to the tables and the folders."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import fslviz
from fslviz.analysis.classification.jobs import CARD, Job, jobs_dir, stored_jobs
from fslviz.analysis.classification.opening import begin, workspace_for
from fslviz.analysis.classification.session import LabellingSession
from fslviz.cli import main
from fslviz.data.files import Folder
from fslviz.data.opening import load_dataset
from fslviz.data.unlabelled import Originals, load_unlabelled
from fslviz.errors import FslvizError
from fslviz.site.folder import SiteFolder
from tests.support import write_pictures

STORED = Path(__file__).parent.parent / "format_1"
COLOURS = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten())


def with_spaces(table):
    return table.rename(columns=lambda heading: heading.replace("_", " ").upper())


def in_percent(table):
    return table.assign(probability=table["probability"].map("{:.0%}".format, na_action="ignore"))


def in_german(table):
    return table.assign(by_person=table["by_person"].map({True: "WAHR", False: "FALSCH"}))


SAVINGS = {
    "as it is": lambda table: table,
    "rounded": lambda table: table.round({"probability": 1}),
    "all rounded": lambda table: table.round(2),
    "in percent": in_percent,
    "times 100": lambda table: table.assign(probability=100 * table["probability"]),
    "in capitals": with_spaces,
    "in German": in_german,
    "sorted": lambda table: table.sort_values("probability"),
    "without the classes' columns": lambda table: table.drop(columns=table.filter(like="p(").columns),
}


@pytest.fixture(scope="module")
def started():
    """The job whose table `aca8548` wrote as format_1/labels.csv."""
    examples = np.eye(3, 8)
    queries = (examples[np.arange(12) % 3] + 0.25 * np.random.default_rng(0).normal(size=(12, 8))).round(2)
    return fslviz.classify(examples, queries, labels=["crack", "dent", "rust"])


EARLIER = {"query 0": "dent", "query 1": None, "query 2": "scratch"}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("release", ["this", "aca8548"])
def test_only_what_a_person_said_counts_however_the_table_was_saved(started, release, saving, tmp_path):
    table = started.answer(EARLIER).table() if release == "this" else pd.read_csv(STORED / "labels.csv")
    row = table.index[~table["by_person"] & (table["belongs"] > 0.5)][0]
    table.loc[row, "label"] = corrected = table.loc[row, "second_label"]
    wanted = EARLIER | {table.loc[row, "file"]: corrected}
    if release == "this":
        table.loc[11, "answer"], wanted["query 11"] = "None of these", None
    SAVINGS[saving](table).to_csv(tmp_path / "saved.csv", index=False, sep=";", decimal=",")
    assert started.answer(tmp_path / "saved.csv").answers == wanted


def test_guesses_with_nothing_to_tell_them_from_answers_are_refused(started):
    with pytest.raises(FslvizError, match="holds guesses"):
        started.answer(started.table()[["file", "label", "probability"]])
    table = pd.read_csv(STORED / "labels.csv").astype({"by_person": str})
    table.loc[4, "by_person"] = "perhaps"
    with pytest.raises(FslvizError, match="by_person is 'perhaps'"):
        started.answer(table)


@pytest.mark.parametrize(
    "slip", ['["crack"]', "dent.", "dnet", "cracks", "crack or dent", "rust?", "crack/dent"]
)
def test_a_slip_is_no_new_class(started, slip):
    for given in ({"query 0": slip}, pd.DataFrame({"file": ["query 0"], "label": [slip]})):
        with pytest.raises(FslvizError, match="no such class"):
            started.answer(given)
    assert started.answer({"query 0": slip}, new_classes=[slip]).answers == {"query 0": slip}


def test_a_table_adds_a_class_only_on_purpose(started):
    table = pd.DataFrame({"file": ["query 0"], "answer": ["unsure"]})
    with pytest.raises(FslvizError, match="--new-classes"):
        started.answer(table)
    assert "unsure" in started.answer(table, "unsure").workspace.dataset.labels


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    fslviz.register_backbone("colours")(COLOURS)
    examples = (f"examples/{label}/{number}.png" for label in ("cat", "dog") for number in (1, 2))
    return write_pictures(tmp_path, *examples, *(f"new/{number}.png" for number in range(1, 7)))


def classified(examples="examples"):
    return fslviz.classify(examples, "new", backbones="colours")


def command(*options):
    return main(["classify", "examples", "new", "--backbone", "colours", *options])


def test_a_picture_that_is_set_aside_has_no_label_in_any_export(job):
    done = classified().answer({"1.png": None})
    row = done.table().iloc[0]
    assert (row["label"], row["second_label"], row["answer"]) == ("", "", "none of these")
    assert row.filter(regex=r"probability|^p\(").isna().all()
    table = done.table()
    assert ((table["label"] == "") == (table["belongs"] < 0.5)).all()
    assert done.manifest()["label"].iloc[4:].tolist() == table["label"].tolist()


def test_typed_corrections_are_not_overwritten(job, capsys):
    assert command("--out", "labels.csv") == command("--out", "labels.csv") == 0
    table = pd.read_csv("labels.csv", dtype=str)
    table.loc[0, "label"] = first = "dog" if table.loc[0, "label"] == "cat" else "cat"
    table.loc[1, "answer"] = "dog"
    with_spaces(table).to_csv("labels.csv", index=False, sep=";")
    typed = Path("labels.csv").read_bytes()
    assert command("--out", "labels.csv") == 2 and "would be lost" in capsys.readouterr().err
    assert Path("labels.csv").read_bytes() == typed
    assert command("--out", "labels.csv", "--answers", "labels.csv") == 0
    assert pd.read_csv("labels.csv")["answer"].dropna().tolist() == [first, "dog"]
    assert command("--out", "labels.csv") == 2


def test_an_answer_follows_its_picture_or_lapses_and_is_kept(job, capsys):
    Path("labels.csv").write_text(classified().answer({"1.png": "cat", "2.png": "dog", "3.png": "dog"}).csv())
    Path("new/1.png").rename("new/9.png")
    Path("new/4.png").rename("new/1.png")
    Path("new/3.png").rename("away.png")
    done = classified().answer("labels.csv")
    assert done.answers == {"9.png": "cat", "2.png": "dog"} and "1 answer has lapsed" in done.summary()
    assert command("--out", "labels.csv", "--answers", "labels.csv") == 0
    Path("away.png").rename("new/back.png")
    assert classified().answer("labels-lapsed.csv").answers == {"back.png": "dog"}


@pytest.mark.parametrize(
    "columns", [["path", "label", "by_person", "digest"], ["path", "label", "by_person"]]
)
def test_a_manifest_gives_answers_and_never_its_examples_or_guesses(job, columns):
    manifest = classified().answer({"3.png": "cat", "4.png": None}).manifest()[columns]
    manifest.to_csv("examples/manifest.csv", index=False)
    assert classified().answer("examples/manifest.csv").answers == {"3.png": "cat", "4.png": None}
    assert len(classified().episode.support) == 4
    assert len(classified("examples/manifest.csv").episode.support) == 5


def test_a_table_gives_the_examples(job):
    Path("mine.csv").write_text("Image;Class\nexamples/cat/1.png;tabby\nexamples/dog/2.png;terrier\n")
    done = classified("mine.csv")
    assert done.workspace.dataset.labels == ["tabby", "terrier"]
    done.copy_to("sorted")
    assert Path("sorted/tabby/1.png").read_bytes() == Path("examples/cat/1.png").read_bytes()


def opened(examples="examples", pictures="new"):
    return sit(Job.of(Originals(Folder(Path(examples)), Folder(Path(pictures))), [], "mine", stored=True))


def sit(job):
    given = load_unlabelled(job.originals())
    session, start = (
        LabellingSession(job, given),
        begin(workspace_for(given, backbones=COLOURS), given.episode, given.originals),
    )
    return session, lambda: session.classification(start).answers


def test_a_job_is_found_again_after_its_folders_were_renamed(job):
    session, _ = opened()
    session.record({"id": "a", "answers": {"1.png": "cat"}})
    Path("new").rename("renamed")
    assert sit(Job.stored(session.job.id))[1]() == {"1.png": "cat"}
    Path("elsewhere").mkdir()
    Path("examples").rename("elsewhere/mine")
    with pytest.raises(FslvizError, match="examples are no longer at"):
        Job.stored(session.job.id).originals()
    assert opened("elsewhere/mine", "renamed")[1]() == {"1.png": "cat"}
    write_pictures(job / "other", "new/1.png", "new/22.png", "examples/cat/7.png", "examples/dog/7.png")
    for name in ("new", "examples"):
        (job / "other" / name).rename(job / name)
    assert opened()[1]() == {} and len(stored_jobs()[0]) == 1


def test_a_job_that_is_deleted_elsewhere_says_so_and_stores_all_again(job):
    session, answers = opened()
    session.record({"id": "a", "answers": {"1.png": "cat"}})
    assert answers() and not session.job.deleted
    Job.stored(session.job.id).delete()
    assert session.job.deleted
    session.record({"id": "b", "answers": {"2.png": "dog"}})
    assert answers() == opened()[1]() == {"1.png": "cat", "2.png": "dog"} and not session.job.deleted


def test_a_damaged_or_newer_job_is_listed_with_its_reason(job):
    session, _ = opened()
    session.record({"id": "a", "answers": {"1.png": "cat"}})
    card = session.job.folder / CARD
    card.write_text(json.dumps({"format_version": 99}))
    assert "newer fslviz" in stored_jobs()[1][0]
    with pytest.raises(FslvizError, match="newer fslviz"):
        opened()
    card.write_text("{")
    assert "is damaged" in stored_jobs()[1][0]
    session, answers = opened()
    session.job.keep()
    assert answers() == {"1.png": "cat"} and stored_jobs()[0]


def test_a_job_of_the_last_release_opens_whole(job):
    shutil.copytree(STORED / "jobs", jobs_dir())
    ((stored,), faults) = stored_jobs()
    assert sit(stored)[1]() == {"0.png": "cat", "1.png": "dog.", "2.png": None} and not faults


def test_a_manifest_may_go_into_the_copy(job):
    assert command("--copy", "sorted", "--manifest", "sorted/m.csv", "--out", "sorted/labels.csv") == 0
    assert len(list(Path("sorted").rglob("*.png"))) == len(pd.read_csv("sorted/m.csv")) == 10


@pytest.mark.skipif(os.name == "nt", reason="no SIGKILL")
def test_a_killed_copy_leaves_nothing_behind(tmp_path):
    code = (
        "import os, pathlib, signal; from fslviz.storage import scratch_folder\n"
        "with scratch_folder(pathlib.Path('sorted').resolve()) as folder:\n"
        "    (folder / 'a.png').touch(); os.killpg(0, signal.SIGKILL)"
    )
    ended = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, start_new_session=True, check=False)
    for _ in range(100):
        time.sleep(0.1 if any(tmp_path.iterdir()) else 0)
    assert ended.returncode == -signal.SIGKILL and not any(tmp_path.iterdir())


def test_a_full_disk_leaves_the_earlier_site_whole(tmp_path, monkeypatch):
    def write(text):
        with (site := SiteFolder(tmp_path / "site")).writing():
            site.add("a.html", text)
            site.add("b.html", text)

    write("old")
    written = Path.write_bytes

    def full(path, content):
        if path.name == "b.html":
            raise OSError(28, "No space left on device")
        return written(path, content)

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(FslvizError, match="No space left"):
        write("new")
    assert {each.name: each.read_text() for each in (tmp_path / "site").glob("[!.]*")} == {
        "a.html": "old",
        "b.html": "old",
    }


def test_a_control_character_in_a_name_leaves_an_svg_whole(tmp_path):
    labels = ["a\x01b", "c\x0bd"] * 10
    workspace = fslviz.open({"features": torch.randn(20, 4), "labels": labels})
    run = fslviz.diagnose(workspace, "protonet", 3, way=2, queries=3)
    episode = workspace.episode(way=2, queries=3)
    for figure in (
        fslviz.episode_board(workspace, episode),
        fslviz.confusion_grid(workspace.dataset, run.confusion()),
    ):
        figure.save(tmp_path / "figure.svg")
        assert "a\ufffdb" in "".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())


def test_an_example_that_is_relabelled_in_a_manifest_is_not_lost(job, capsys):
    assert command("--manifest", "m.csv") == 0
    table = pd.read_csv("m.csv", dtype=str)
    table.loc[0, "label"], table.loc[5, "label"] = "dog", "cat" if table.loc[5, "label"] == "dog" else "dog"
    table.to_csv("m.csv", index=False)
    for options in (["--manifest", "m.csv"], ["--answers", "m.csv"]):
        assert command(*options) == 2 and "label of the example" in capsys.readouterr().err
    examples = classified("m.csv").workspace.dataset.images.query("label != ''")
    assert sorted(examples["label"]) == sorted(table["label"][[0, 1, 2, 3, 5]])


def test_answers_overrule_guesses_when_the_table_is_opened_as_data(job):
    table = classified().table().assign(answer=["cat", "dog", "none of these", "dog", "cat", ""])
    table.to_csv("new/labels.csv", index=False)
    labels = load_dataset("new/labels.csv").images.set_index("name")["label"]
    assert labels[["1.png", "2.png", "4.png"]].tolist() == ["cat", "dog", "dog"] and "3.png" not in labels
    assert len(classified("new/labels.csv").episode.support) == 4


def test_tables_that_could_be_misread_are_refused(started):
    table = started.table()
    with pytest.raises(FslvizError, match="holds guesses"):
        started.answer(table[["file", "label"]].assign(Confidence=0.8))
    with pytest.raises(FslvizError, match="column 'corrected'"):
        started.answer(table.assign(corrected=["dent"] + [""] * 11))
    assert started.answer(table.assign(notes=["blurred"] + [""] * 11)).answers == {}
    table[["file", "label"]] = table[["file", "label"]].sort_values("label").to_numpy()
    with pytest.raises(FslvizError, match="only some columns were sorted"):
        started.answer(table)


def test_a_persons_own_checksums_are_not_taken_for_digests(started):
    table = pd.DataFrame({"file": ["query 0"], "label": ["dent"], "digest": ["0" * 32]})
    assert started.answer(table).answers == {"query 0": "dent"}
