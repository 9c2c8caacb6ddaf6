import json

import pytest
import torch

import fslviz
from fslviz.cli import main
from fslviz.errors import FslvizError

PLUGIN = '''
import torch
import fslviz

@fslviz.register_method("nearest", title="My *own*")
def nearest(task):
    """The nearest support mean."""
    return -torch.cdist(task.queries()[0], task.support_means()[0]).numpy()
'''


def test_a_plugin_is_evaluated_like_any_method(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(PLUGIN)
    command = [
        "evaluate",
        "demo",
        "--backbone=dinov2",
        "--episodes=20",
        "--json",
        f"--plugin={tmp_path / 'mine.py'}",
    ]
    assert main(command) == 0
    accuracies = {row["method"]: row["accuracy"] for row in json.loads(capsys.readouterr().out)["results"]}
    assert accuracies["nearest"] == accuracies["protonet"]
    (tmp_path / "mine.py").write_text("pass")
    assert main(command) == 2 and "registers no method" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (lambda task: torch.zeros(1, 75), r"\(1, 75, 5\), not the shape \(1, 75\)"),
        (lambda task: None, "not None"),
        (lambda task: torch.full((1, 75, 5), torch.nan), "not numbers"),
    ],
)
def test_a_wrong_answer_is_named(demo, scorer, message):
    fslviz.register_method("mine")(scorer)
    with pytest.raises(FslvizError, match=message):
        demo.run("mine", demo.episode())


@pytest.mark.parametrize("name", ["gpn", "ktn", "all", "My Method", "a@b", len])
def test_a_name_must_be_free_and_plain(name):
    with pytest.raises(FslvizError):
        fslviz.register_method(name)


def test_a_plugin_that_changes_its_task_changes_no_other_score(demo):
    before = fslviz.evaluate(demo, "protonet,gpn", 5).accuracies

    @fslviz.register_method("in-place", needs_knowledge=True)
    def in_place(task):
        scores = task.queries()[0] @ task.support_means()[0].mT
        for tensor in (*task.features, *task.knowledge, task.support_labels):
            tensor.numpy()[:] = 0
        return scores

    assert fslviz.evaluate(demo, "in-place,protonet,gpn", 5).accuracies[["protonet", "gpn"]].equals(before)
    assert fslviz.evaluate(demo, "protonet,gpn", 5).accuracies.equals(before)
