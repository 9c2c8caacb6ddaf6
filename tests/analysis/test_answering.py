"""The loop, on made-up features and pictures."""

import json
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import fslviz
from fslviz.analysis.classification.jobs import LOG, Job, stored_jobs
from fslviz.analysis.classification.opening import begin, workspace_for
from fslviz.analysis.classification.session import LabellingSession
from fslviz.data.files import Folder, Uploads
from fslviz.data.unlabelled import Originals, load_unlabelled
from fslviz.methods.mixture import neighbours
from tests.support import write_pictures

LABELS = ["ant", "=bee", "çat", "007"]


def clusters(seed=0, count=200, noise=1.6):
    """Four classes with an example each, and outsiders from twenty others."""
    rng = np.random.default_rng(seed)
    truth = np.where(rng.random(count) < 0.2, rng.integers(4, 24, count), rng.integers(4, size=count))
    features = rng.normal(size=(24, 40))[[*range(4), *truth]] + noise * rng.normal(size=(4 + count, 40))
    answers = {f"query {place}": LABELS[way] if way < 4 else None for place, way in enumerate(truth)}
    return features[:4], features[4:], pd.Series(answers, dtype=object)


def started(method="mixture", **shape):
    examples, queries, truth = clusters(**shape)
    return fslviz.classify(examples, queries, method, labels=LABELS), truth


def error(done, truth):
    return 100 * (done.table()["label"] != truth.to_numpy())[truth.notna().to_numpy()].mean()


def test_chosen_questions_teach_more_than_random_ones():
    found = []
    for seed in range(12):
        first, truth = started(seed=seed, noise=2.0)
        done = first
        for _ in range(4):
            done = done.answer(truth[done.questions(5)])
        at_random = first.answer(truth.sample(20, random_state=seed))
        found.append([error(first, truth), error(at_random, truth), error(done, truth)])
    before, at_random, after = np.mean(found, axis=0)
    assert after < at_random < before


@settings(max_examples=15)
@given(
    st.sampled_from(["mixture", "protonet", "gml", "oslo"]),
    st.dictionaries(st.integers(0, 29), st.sampled_from([*LABELS, None, "new"])),
)
def test_answers_stand_whatever_their_order_and_are_never_asked_again(method, said):
    first, _ = started(method, count=30)
    before, answers = first.table(), {f"query {place}": label for place, label in said.items()}
    done, step_by_step = first.answer(answers), first
    for name in reversed(answers):
        step_by_step = step_by_step.answer({name: answers[name]})
    table = done.table().set_index("file")
    pd.testing.assert_frame_equal(step_by_step.table(), done.table())
    pd.testing.assert_frame_equal(first.table(), before)
    assert set(table.index[table["by_person"]]) == set(answers)
    assert done.verdicts[list(answers)].tolist() == list(answers.values())
    assert table["belongs"][list(answers)].tolist() == [label is not None for label in answers.values()]
    assert sorted(done.questions(99)) == sorted(set(table.index) - set(answers))
    changed = {
        name for name in table.index if name not in answers and first.verdicts[name] != done.verdicts[name]
    }
    assert set(done.changes_since(first)["file"]) == changed


@pytest.mark.parametrize("method", ["mixture", "gml"])
def test_outsiders_do_not_drag_a_class(method):
    examples, queries, truth = clusters(noise=1.0)
    inside = truth.notna().to_numpy()
    done = fslviz.classify(examples, queries, method, labels=LABELS)
    belongs = done.table()["belongs"]
    assert (belongs[inside].to_numpy()[:, None] > belongs[~inside].to_numpy()).mean() > 0.95
    assert error(done, truth) < 1


def test_a_saved_table_gives_its_answers_back_as_a_spreadsheet_saves_it(tmp_path):
    first, _ = started(count=30)
    done = first.answer({"query 0": "=bee", "query 1": None, "query 2": "Dog", "query 3": "7"})
    assert list(done.answers.values()) == ["=bee", None, "Dog", "007"]
    (tmp_path / "a.csv").write_text(done.csv(), encoding="utf-8")
    assert first.answer(tmp_path / "a.csv").answers == first.answer(done.table()).answers == done.answers
    table = done.table()
    table.loc[5, "label"] = other = table.loc[5, "second_label"]
    table.loc[6, "label"] = ""
    table.assign(by_person=table["by_person"].astype(str).str.upper()).to_csv(
        tmp_path / "b.csv", sep=";", decimal=",", index=False
    )
    assert first.answer(tmp_path / "b.csv").answers == done.answers | {"query 5": other, "query 6": None}
    (tmp_path / "c.csv").write_text("My labels\n\nFile,Class\nQuery 4,ANT\nquery 5,\nquery 6,none of these\n")
    assert first.answer(tmp_path / "c.csv").answers == {"query 4": "ant", "query 6": None}
    for bad, reason in (
        ({"nothing.jpg": "ant"}, "have no 'nothing.jpg'"),
        ({"query 0": ["ant"]}, "a class's name"),
        ({"query 0": "?"}, "no such class"),
        ({"query 0": "n/a"}, "cannot be called"),
        (pd.DataFrame({"file": ["query 0"] * 2, "label": ["ant", "çat"]}), "two labels"),
        (["ant"], "a dict from file"),
    ):
        with pytest.raises(fslviz.FslvizError, match=reason):
            first.answer(bad)


def test_neighbours_in_blocks_are_the_nearest_of_their_block(monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_COMPARED", 20)
    monkeypatch.setattr(neighbours, "_COSINES_AT_ONCE", 100)
    vectors = torch.randn(50, 6, generator=torch.Generator().manual_seed(0))
    cosines = torch.cosine_similarity(vectors[:, None], vectors, dim=-1)
    rows = torch.arange(50)
    cosines[(rows[:, None] % 3 != rows % 3) | (rows[:, None] == rows)] = -2
    assert torch.equal(
        neighbours.Neighbours.of(vectors[None]).places[0], cosines.topk(neighbours.NEIGHBOURS).indices
    )


class Counting(torch.nn.Module):
    seen = 0

    def forward(self, pictures):
        Counting.seen += len(pictures)
        return torch.nn.functional.adaptive_avg_pool2d(pictures, 3).flatten(1)


@pytest.fixture
def folders(tmp_path):
    root = write_pictures(
        tmp_path / "mine",
        "cat/a.png",
        "a:b/a.png",
        "new/a.png",
        "new/b.png",
        "new/deep/A.png",
        "new/=c.png",
        "new/d.png",
        "new/e.png",
        "new/f.png",
        "new/g.png",
    )
    return root, root / "new"


def test_too_many_pictures_for_gml_are_refused_before_any_is_embedded(folders, monkeypatch):
    monkeypatch.setattr("fslviz.methods.task.MAX_EPISODE_IMAGES", 6)
    module, Counting.seen = Counting(), 0
    with pytest.raises(fslviz.FslvizError, match="takes at most 6"):
        fslviz.classify(*folders, "gml", module)
    assert Counting.seen < 5


def test_exports_open_as_data_and_leave_the_originals_alone(folders, tmp_path):
    def contents(root):
        return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}

    before = contents(folders[0])
    answers = {"a.png": "cat", "deep/A.png": "cat", "b.png": "../up", "=c.png": "=sum", "d.png": None}
    answers |= {"e.png": "../up", "f.png": "=sum", "g.png": "a:b"}
    done = fslviz.classify(*folders, backbones=Counting()).answer(answers)
    done.save_manifest(tmp_path / "manifest.csv")
    done.copy_to(tmp_path / "copy")
    assert fslviz.open(tmp_path / "manifest.csv").dataset.counts()["all"].to_dict() == {
        "../up": 2,
        "=sum": 2,
        "a:b": 2,
        "cat": 3,
    }
    assert fslviz.open(tmp_path / "copy").dataset.counts()["all"].to_dict() == {
        "∕up": 2,
        "=sum": 2,
        "a_b": 2,
        "cat": 3,
    }
    copied = contents(tmp_path / "copy")
    assert sorted(copied.values()) == sorted(before.values())
    assert (tmp_path / "copy" / "_unlabeled" / "d.png") in copied
    assert {tmp_path / "copy" / name for name in zipfile.ZipFile(BytesIO(done.zipped())).namelist()} == set(
        copied
    )
    for target, reason in (
        (folders[1] / "sorted", "is inside"),
        (tmp_path / "copy", "exists"),
        (folders[0], "is inside"),
    ):
        with pytest.raises(fslviz.FslvizError, match=reason):
            done.copy_to(target)
    assert contents(folders[0]) == before


def sit(job):
    given = load_unlabelled(job.originals(), job.card["names"])
    session, start = (
        LabellingSession(job, given),
        begin(workspace_for(given, backbones=Counting()), given.episode, given.originals),
    )
    return session, lambda: session.classification(start)


def test_a_job_outlasts_a_torn_line_a_second_tab_and_renamed_files(folders):
    root, pictures = folders
    originals = Originals(Folder(root, pictures), Folder(pictures))
    job = Job.of(originals, [], "mine", stored=True)
    session, now = sit(job)
    now()
    asked = session.asked
    for event in (
        {"id": "1", "answers": {asked[0]: "cat"}},
        {"id": "2", "skip": asked[1]},
        {"id": "1", "answers": {asked[0]: None}},
    ):
        session.record(event)
    assert now().answers == {asked[0]: "cat"}
    assert session.asked[:2] == asked[2:]
    with (job.folder / LOG).open("ab") as log:
        log.write(b'{"id": "3", "answers": [{"fi')
    other, there = sit(Job.stored(job.id))
    other.record({"id": "4", "answers": {asked[2]: None, asked[3]: "owl"}, "new": ["owl"]})
    other.record({"id": "5", "answers": {asked[2]: "#N/A"}, "new": ["#N/A"]})
    assert "cannot be called" in other.refusals_to_tell()[0]
    assert now().answers == there().answers == {asked[0]: "cat", asked[2]: None, asked[3]: "owl"}
    for number, step in ((6, "4"), (7, "2")):
        session.record({"id": number, "undo": step})
    assert "owl" not in now().workspace.dataset.labels
    assert session.asked[0] == asked[1] and now().answers == {asked[0]: "cat"}

    (pictures / asked[0]).rename(pictures / "renamed.png")
    assert Job.of(originals, [], "again", stored=True).id == job.id == stored_jobs()[0][0].id
    assert sit(Job.stored(job.id))[1]().answers == {"renamed.png": "cat"}
    (pictures / "renamed.png").write_bytes((root / "cat" / "a.png").read_bytes())
    later, then = sit(Job.stored(job.id))
    assert (then().answers, later.lapsed, later.job.damaged_lines) == ({}, 1, 1)
    job.delete()
    assert (pictures / "renamed.png").exists()


def test_uploads_are_kept_with_their_job_unless_it_is_a_visitors(folders, tmp_path, monkeypatch):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path / "home"))
    sides = [Folder(folders[0], folders[1]), Folder(folders[1])]
    uploads = Originals(
        *(Uploads({name: side.read(name) for name in side.names}, "uploads") for side in sides)
    )
    for stored in (False, True):
        session, now = sit(job := Job.of(uploads, [], "uploads", stored))
        session.record({"id": "1", "answers": {"b.png": "cat"}})
        assert now().answers == {"b.png": "cat"}
        assert (tmp_path / "home" / "data").exists() == stored
    assert sit(Job.stored(job.id))[1]().answers == {"b.png": "cat"}
    card = job.folder / "job.json"
    card.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(fslviz.FslvizError, match="newer fslviz"):
        Job.stored(job.id)


def test_a_jobs_checks_are_logged_and_hold_only_for_the_same_pictures(folders):
    root, pictures = folders
    job = Job.of(Originals(Folder(root, pictures), Folder(pictures)), [], "checked", stored=True)
    session, now = sit(job)
    guesses = now().table().set_index("file")["label"]
    skipped, wrong, *_ = (name for name in session.asked if session.inquiry.asked[name])
    session.record({"id": "1", "skip": skipped})
    session.record({"id": "2", "answers": {wrong: ({"cat", "a:b"} - {guesses[wrong]}).pop()}})

    def reopened():
        audit = sit(Job.stored(job.id))[1]()._audit
        return audit.wrong, skipped in {each.file for each in audit.checks}

    assert reopened() == (1, True)
    (pictures / wrong).rename(pictures / "renamed.png")
    assert reopened() == (1, True)
    write_pictures(pictures, "another.png")
    assert reopened() == (0, False)
