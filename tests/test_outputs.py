import csv

import pandas as pd
import pytest

import fslviz
from fslviz import outputs
from fslviz.cli import main
from fslviz.errors import FslvizError
from tests.support import write_features

USERS_FILES = [
    b"\nmy notes, below a blank line\n",
    b"\r\n",
    b"episode,method,accuracy,my remarks\n0,gml,50,odd\n",
    b"<!doctype html><title>mine</title>",
    b'{"my": "settings"}',
    bytes(range(256)),
]


@pytest.fixture
def writers(demo):
    episode = demo.episode()

    def command(*arguments):
        def write(path):
            if main([*arguments, str(path), "--method=protonet", "--episodes=2"]):
                raise FslvizError("refused")

        return write

    return {
        "episode": lambda path: demo.save_episode(episode, path),
        "figure": fslviz.episode_board(demo, episode).save,
        "per episode": command("evaluate", "demo", "--per-episode"),
        "per query": command("evaluate", "demo", "--per-query"),
    }


@pytest.mark.parametrize("content", USERS_FILES)
def test_no_output_replaces_a_users_file(writers, tmp_path, content):
    path = tmp_path / "mine"
    path.write_bytes(content)
    for write in writers.values():
        with pytest.raises(FslvizError):
            write(path)
    assert (
        main(["diagnose", "demo", "--out", str(path)]) == main(["classify", ".", ".", f"--out={path}"]) == 2
    )
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [content]


def test_an_output_replaces_its_own_kind_alone(writers, tmp_path):
    for name, write in writers.items():
        path = tmp_path / name
        path.touch()
        write(path)
        write(path)
        written = path.read_bytes()
        for other in writers.keys() - {name}:
            with pytest.raises(FslvizError):
                writers[other](path)
        assert path.read_bytes() == written != b""


@pytest.mark.parametrize("classes", [["a", 'b, "c"', "é"], [f"class number {n}" for n in range(9_000)]])
def test_labels_replace_labels_whatever_the_classes_are_called(tmp_path, classes):
    first = ["file", "label", "probability", "second_label", "second_probability"]
    table = pd.DataFrame(columns=first + [f"p({name})" for name in classes], dtype=float)
    for _ in range(2):
        outputs.write_table(table, tmp_path / "labels.csv", outputs.LABELS)
    assert pd.read_csv(tmp_path / "labels.csv").columns.equals(table.columns)


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    outputs.write_text(outputs.MARKDOWN_MARK, tmp_path / "link", outputs.MARKDOWN)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == outputs.MARKDOWN_MARK


@pytest.mark.parametrize(("name", "marked"), [("café 猫", True), ("cafe", False)])
def test_excel_is_told_that_names_are_utf8(demo, tmp_path, name, marked):
    data = write_features(tmp_path / "f.npz", demo, ["cat", "dog"], [name, "dog"])
    command = f"evaluate {data} --method protonet --way 2 --episodes 1 --per-query {tmp_path / 'q.csv'}"
    assert main(command.split()) == main(command.split()) == 0
    assert (tmp_path / "q.csv").read_bytes().startswith(b"\xef\xbb\xbf") == marked
    with (tmp_path / "q.csv").open(encoding="utf-8-sig") as file:
        assert {row["truth"] for row in csv.DictReader(file)} == {name, "dog"}


def test_formulas_stay_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"=head": ["=1+1", "@x", "-a", "a=b"], "p": [-0.5, 1, 2, 3]})
    assert outputs.to_csv(table).split() == ["'=head,p", "'=1+1,-0.5", "'@x,1.0", "'-a,2.0", "a=b,3.0"]
