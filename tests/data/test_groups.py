"""Pictures of one patient or part must never be on both sides of an episode."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fslviz
from fslviz.analysis.edits import redrawn
from fslviz.cli import main
from fslviz.data.episodes.limits import query_limit, shot_limit
from fslviz.errors import FslvizError
from tests.support import write_tree


def grouped(sizes, shared=False, spread=3.0, seed=0, **more):
    """`sizes` has each class's group sizes. A group's pictures are alike, and the classes are not."""
    rng = np.random.default_rng(seed)
    rows = [
        (c, g if shared else 100 * c + g)
        for c, own in enumerate(sizes)
        for g, n in enumerate(own)
        for _ in range(n)
    ]
    labels, groups = np.transpose(rows)
    features = spread * rng.normal(size=(1000, 32))[groups] + rng.normal(size=(len(rows), 32))
    return {"features": features, "labels": labels, "groups": groups} | more


def assert_apart(groups, episode):
    assert set(groups[episode.support]).isdisjoint(groups[np.append(episode.query, episode.outsiders)])


@given(
    st.lists(st.lists(st.integers(1, 7), min_size=2, max_size=5), min_size=2, max_size=4), st.integers(1, 6)
)
def test_whatever_the_limits_allow_is_drawn_whole_and_apart(sizes, shot):
    data = grouped(sizes)
    workspace = fslviz.open(data)
    shot = min(shot, shot_limit(workspace.dataset, "test", None, None).most)
    queries = query_limit(workspace.dataset, "test", None, None, shot).most
    for episode in workspace.episodes(5, way=len(sizes), shot=shot, queries=queries):
        assert_apart(data["groups"], episode)
        assert set(np.bincount(episode.query_labels)) == {queries} and len(
            set(episode.support)
        ) == shot * len(sizes)


def test_groups_that_span_classes_stay_apart_in_episodes_edits_and_suggestions():
    data = grouped([[4] * 4] * 4, shared=True)
    workspace, groups = fslviz.open(data), data["groups"]
    for episode in workspace.episodes(30, way=3, shot=3, queries=4, outsiders=2):
        assert_apart(groups, episode)
    episode = workspace.episode(way=3, shot=3, queries=4)
    for other in (
        *redrawn(workspace.dataset, episode, 5, 0),
        fslviz.with_support_domain(workspace.dataset, episode, "all"),
    ):
        assert_apart(groups, other)
    suggested = fslviz.suggest_support(workspace, episode, "protonet", 0)["row"]
    assert len(suggested) and set(groups[suggested]).isdisjoint(groups[episode.query])
    mate = next(
        row for row in workspace.dataset.pool(episode.classes[0]) if groups[row] in groups[episode.query]
    )
    with pytest.raises(FslvizError, match="query's group"):
        fslviz.with_support_image(workspace.dataset, episode, mate)


def test_groups_bring_meaningless_classes_down_to_chance_and_twins_find_them():
    data, drawn = grouped([[4] * 10] * 3), {"way": 3, "shot": 5, "queries": 5}
    runs = {
        name: fslviz.evaluate(fslviz.open(data, **options), "matchingnet", 200, **drawn)
        for name, options in {
            "groups": {},
            "ignored": {"columns": "group="},
            "twins": {"columns": "group=", "group_twins": True},
        }.items()
    }
    accuracy = {name: run.accuracies.mean().item() for name, run in runs.items()}
    assert accuracy["ignored"] > 50 and max(accuracy["groups"], accuracy["twins"]) < 40
    assert "120 of 120 pictures have a near twin" in runs["ignored"].notes[0]
    assert not runs["groups"].notes and not runs["twins"].notes and "near chance" in repr(runs["groups"])


@pytest.mark.parametrize("dimensions", [2, 3, 8, 64])
def test_chance_neighbours_are_not_twins_even_in_few_dimensions(dimensions):
    features = np.random.default_rng(0).normal(size=(400, dimensions))
    assert not fslviz.evaluate(
        fslviz.open({"features": features, "labels": np.arange(400) % 5}), "protonet", 2
    ).notes


def test_many_copies_of_each_picture_are_still_twins():
    workspace = fslviz.open(grouped([[15] * 8] * 2, spread=5), columns="group=")
    workspace.prepare(False)
    assert workspace.near_twins().count == 240


def test_a_whole_group_with_the_wrong_label_is_not_its_own_evidence():
    data = grouped([[8] * 6] * 3, spread=0.7)
    data["features"] += 8 * np.eye(32)[data["labels"]]
    data["labels"][:8] = 1
    assert set(fslviz.suspect_labels(fslviz.open(data))["row"][:8]) == set(range(8))


@pytest.mark.parametrize("heading", ["group", "Patient ID", "lesion_id", "SLIDE", "sequence", "part"])
@pytest.mark.parametrize("with_labels", [True, False])
def test_a_column_of_groups_is_used_and_said(tmp_path, capsys, heading, with_labels):
    paths = sorted(path.relative_to(tmp_path) for path in write_tree(tmp_path, "ab", count=6).rglob("*.png"))
    groups = ["P1", "p1", "007", "7", "", "?"] * 2
    table = pd.DataFrame({"path": paths, "label": [path.parts[0] for path in paths], heading: groups})
    table.drop(columns=[] if with_labels else "label").to_csv(tmp_path / "metadata.csv", sep=";", index=False)
    for data in (tmp_path, tmp_path / "metadata.csv")[: 1 + with_labels]:
        dataset = fslviz.open(data, columns="group=part" if heading == "part" else None).dataset
        assert pd.factorize(dataset.group_of)[0].tolist() == [0, 0, 1, 1, 2, 3, 0, 0, 1, 1, 4, 5]
        assert (
            f"2 groups, by the column {heading!r} of metadata.csv, and 4 have no group"
            in dataset.report.notes[-1]
        )
    assert not fslviz.open(tmp_path, columns="group=").dataset.has_groups
    assert main(["evaluate", str(tmp_path), "--way", "2", "--queries", "9"]) == 2


def test_every_kind_of_data_gives_groups(tmp_path):
    data = grouped([[2, 3], [3, 2]])
    np.savez(tmp_path / "f.npz", features=data["features"], labels=data["labels"], patient_id=data["groups"])
    frame = pd.DataFrame(
        {"features": list(data["features"]), "label": data["labels"], "group": data["groups"]}
    )
    items = [row | {"features": torch.tensor(row["features"])} for row in frame.to_dict("records")]
    for given_as in (data, tmp_path / "f.npz", frame, items):
        assert (
            pd.factorize(fslviz.open(given_as).dataset.group_of)[0].tolist()
            == pd.factorize(data["groups"])[0].tolist()
        )


def test_a_class_of_one_group_is_left_out_and_named():
    workspace = fslviz.open(grouped([[3, 3], [3, 3], [6]]))
    assert workspace.dataset.report.notes[-1].endswith("all of one group: '2'.")
    assert {*workspace.episodes(9, way=2, queries=2).classes} == {0, 1}
    with pytest.raises(
        FslvizError, match=r"0 classes with pictures of more than one group.*--columns group="
    ):
        fslviz.open(grouped([[6], [6]])).episode(way=2)


def test_listed_episodes_that_share_a_group_are_said_to():
    data = grouped([[6, 6]] * 2)
    table = fslviz.open(data, columns="group=").episodes(4, way=2, queries=11).table()
    assert (
        fslviz.evaluate(fslviz.open(data), "protonet", table)
        .notes[-1]
        .startswith("In 4 of the listed episodes")
    )
