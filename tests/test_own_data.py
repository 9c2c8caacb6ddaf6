"""From a user's files to results, through the real backbones."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from timm.models import save_for_hf

import fslviz
from fslviz.cli import main
from fslviz.data.framing import CENTRAL_SQUARE
from fslviz.features.networks import ARCHITECTURES
from fslviz.features.sources.timm_models import find_backbone
from tests.support import write_demo_classes, write_features, write_tree

SEVEN = ["apple", "bus", "camera", "cat", "guitar", "house", "umbrella"]


def gpn_minus_protonet(workspace, **settings):
    accuracies = fslviz.evaluate(workspace, "protonet,gpn", 60, **settings).accuracies
    return accuracies["gpn"] - accuracies["protonet"]


def test_seven_classes_work_without_training_and_say_so(demo, hub, glove, tmp_path, capsys):
    root = write_demo_classes(tmp_path, demo, SEVEN, count=6)
    assert (
        main(["evaluate", str(root), "--queries", "5", "--episodes", "50", "--glove", str(glove), "--json"])
        == 0
    )
    out, err = capsys.readouterr()
    assert json.loads(out)["settings"]["space"] == "raw"
    assert all(row["accuracy"] > 60 for row in json.loads(out)["results"])
    assert "Every class is a test class" in err and "GCN" not in err
    main(
        [
            "evaluate",
            str(root),
            "--queries",
            "5",
            "--glove",
            str(glove),
            "--method",
            "gpn",
            "--backbone",
            "resnet18,dinov2",
        ]
    )
    err = capsys.readouterr().err
    assert "On ResNet-18, the GCN learnt from the ImageNet classifier alone" in err
    assert "DINOv2-S has no ImageNet classifier" in err
    workspace = fslviz.open(root, glove=glove)
    assert gpn_minus_protonet(workspace.using("resnet18"), queries=5).any()
    assert not gpn_minus_protonet(workspace.using("dinov2"), queries=5).any()


def test_meaningless_names_leave_gpn_equal_to_protonet(demo, tmp_path):
    labels = demo.dataset.labels[:30]
    workspace = fslviz.open(
        write_features(tmp_path / "f.npz", demo, labels, [f"class_{n}" for n in range(30)])
    )
    assert workspace.space == "adapted"
    assert not gpn_minus_protonet(workspace).any()
    assert "GPN is ProtoNet" in workspace.notes()[0]


def test_one_meaningless_name_affects_only_its_episodes(demo, glove, tmp_path):
    table = demo.dataset.classes.replace({"label": {"cat": "class_3"}, "synset": {"n02121620": ""}})
    table.to_csv(tmp_path / "classes.csv")
    features = write_features(tmp_path / "f.npz", demo, demo.dataset.labels, table["label"].tolist())
    workspace = fslviz.open(features, classes=tmp_path / "classes.csv", glove=glove)
    gains = gpn_minus_protonet(workspace)
    has_it = np.array(
        [workspace.dataset.labels.index("class_3") in workspace.episode(i).classes for i in range(60)]
    )
    assert has_it.any() and not gains[has_it].any() and gains[~has_it].any()


def test_a_folder_of_weights_is_a_backbone(tmp_path):
    torch.manual_seed(0)
    model = timm.create_model("test_resnet", num_classes=3).eval()
    save_for_hf(model, tmp_path / "weights", safe_serialization=True)
    workspace = fslviz.open(write_tree(tmp_path / "set", ["a", "b"]), backbones=f"{tmp_path / 'weights'}@32")
    (fit,) = (workspace.providers[name] for name in workspace.backbones)
    pixels = (
        torch.tensor(np.asarray(workspace.dataset.picture(1, 32).resize((32, 32)))).permute(2, 0, 1) / 255
    )
    mean, std = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    expected = model.forward_head(model.forward_features(((pixels - mean) / std)[None]), pre_logits=True)
    torch.testing.assert_close(fit.stage("features")[0]["features"][1:2], expected, atol=1e-4, rtol=1e-3)

    torch.nn.init.normal_(next(model.parameters()))
    before = fit.source.key
    save_for_hf(model, tmp_path / "weights", safe_serialization=True)
    assert find_backbone(workspace.backbones[0], 8).key != before


def test_backbone_names(tmp_path):
    assert find_backbone("resnet50", 224).source == "timm/resnet50.a1_in1k"
    assert [find_backbone(name, 32).size for name in ("resnet18", "dinov2@224")] == [128, 224]
    (tmp_path / "weights.pth").touch()
    for name, cause in (
        ("resnet19", "no backbone"),
        ("resnet50.nope", "no backbone"),
        (str(tmp_path), "Pickled"),
        ("dinov2@5", "size"),
    ):
        with pytest.raises(fslviz.FslvizError, match=cause):
            find_backbone(name, 224)


@pytest.mark.parametrize(("asked", "taken"), [(16, 28), (41, 28), (42, 42)])
def test_a_transformer_sees_the_whole_picture_at_any_size(hub, asked, taken):
    backbone = find_backbone(f"dinov2@{asked}", 224)
    pictures = torch.zeros(2, backbone.size, backbone.size, 3, dtype=torch.uint8)
    pictures[1, -1, -1] = 255
    with torch.no_grad():
        plain, marked = backbone.network()(pictures)
    assert backbone.size == taken and not torch.allclose(plain, marked, atol=1e-3)
    assert replace(backbone, steps=CENTRAL_SQUARE).size == asked


def test_an_unreachable_hub_is_one_line(tmp_path):
    root = write_tree(tmp_path / "set", ["a", "b"])
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    run = subprocess.run(
        [sys.executable, "-m", "fslviz", "classify", root, root],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr.count("\n")) == (2, 2)
    assert run.stderr.startswith("This first downloads DINOv2-S (88 MB) and CLIP (605 MB)")
    assert "Cannot reach huggingface.co" in run.stderr and "--backbone" in run.stderr


def test_it_works_without_a_cache_that_can_be_written(tmp_path, monkeypatch):
    weights = tmp_path / "own.safetensors"
    save_file(ARCHITECTURES["convnet"].build().state_dict(), weights)
    data = write_tree(tmp_path / "data", [f"class {number}" for number in range(20)])

    def accuracies():
        return fslviz.evaluate(fslviz.open(data, str(weights)), "protonet", 5, queries=1).accuracies

    (tmp_path / "blocked").write_text("a file where the folder should be")
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path / "blocked"))
    uncached = accuracies()
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path / "home"))
    assert uncached.equals(accuracies())


def test_two_processes_may_prepare_the_same_data_at_once(tmp_path):
    weights = tmp_path / "own.safetensors"
    save_file(ARCHITECTURES["convnet"].build().state_dict(), weights)
    data = write_tree(tmp_path / "data", [f"class {number}" for number in range(20)], count=4)
    options = [f"--backbone={weights}", "--method=protonet", "--queries=3", "--episodes=50", "--json"]
    command = [sys.executable, "-m", "fslviz", "evaluate", data, *options]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    found = [json.loads(process.communicate()[0])["results"][0]["accuracy"] for process in both]
    from_the_cache = fslviz.evaluate(fslviz.open(data, str(weights)), "protonet", 50, queries=3)
    assert found == pytest.approx([from_the_cache.accuracies["protonet"].mean()] * 2, abs=0.01)
