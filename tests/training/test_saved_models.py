import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import fslviz
from fslviz.cli import main
from fslviz.errors import FslvizError
from fslviz.training.saved.library import load_models
from fslviz.training.saved.model import Model
from fslviz.workspace import workspace_of
from tests.support import write_features


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved("gpn-finetune").folder, tmp_path / "copy")


def edit(folder, change):
    card = json.loads((folder / "model.json").read_text())
    change(card)
    (folder / "model.json").write_text(json.dumps(card))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-9] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: flip_a_bit(folder / "model.safetensors"), "damaged, or belongs to another"),
        (lambda folder: (folder / "model.safetensors").unlink(), "Cannot read the model's weights"),
        (lambda folder: (folder / "model.json").unlink(), "not a saved model"),
        (lambda folder: (folder / "model.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "model.json").write_text("[]"), "damaged"),
        (lambda folder: edit(folder, lambda card: card.update(format_version=2, parts=0)), "newer fslviz"),
        (lambda folder: edit(folder, lambda card: card.pop("classes")), "damaged at classes"),
        (lambda folder: edit(folder, lambda card: card["nodes"].pop()), "does not describe"),
        (
            lambda folder: edit(folder, lambda card: card["parts"][0].update(architecture="resnet12")),
            "tensors of none",
        ),
        (
            lambda folder: edit(folder, lambda card: card["parts"][0].update(backbone="./gone")),
            "needs the backbone",
        ),
    ],
)
def test_a_bad_model_gets_one_clear_line(copy, capsys, harm, message):
    harm(copy)
    assert main(["evaluate", "demo", "--model", str(copy)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_model_refuses_data_of_another_kind(demo, saved, tmp_path):
    features = write_features(tmp_path / "own.npz", demo)
    with pytest.raises(FslvizError, match="takes pictures"):
        fslviz.open(features, model=saved("protonet"))
    with pytest.raises(FslvizError, match="trained on resnet18, not on dinov2"):
        fslviz.open("demo", "dinov2", model=saved("protonet"))
    own = fslviz.train(fslviz.open(features), "protonet", tmp_path / "own", steps=1)
    with pytest.raises(FslvizError, match="no such array"):
        fslviz.open("demo", model=own)
    narrow = write_features(
        tmp_path / "narrow.npz", demo, features=np.random.default_rng(0).random((5761, 7))
    )
    with pytest.raises(FslvizError, match=r"384 dimensions.*gives 7"):
        fslviz.evaluate(fslviz.open(narrow, model=own), "protonet", 1)


def test_classes_that_it_trained_on_are_refused_unless_asked_for(saved, capsys):
    command = [
        "evaluate",
        "demo",
        "--model",
        str(saved("protonet").folder),
        "--episodes=5",
        "--method=protonet",
    ]
    assert main([*command, "--split=train"]) == 2
    assert "trained on 58 of these 58 train classes" in capsys.readouterr().err
    assert main([*command, "--split=train", "--seen-classes=allow"]) == main([*command, "--split=val"]) == 0


@pytest.mark.parametrize("known_by", ["name", "sense", "pictures"])
def test_a_trained_class_is_known_in_other_data(demo, saved, known_by):
    dataset, name = demo.dataset, "Banana" if known_by == "name" else "plantain"
    classes, images = dataset.classes.copy(), dataset.images.replace({"label": {"banana": name}})
    sense = classes.at[dataset.labels.index("banana"), "synset"] if known_by == "sense" else "n07768423"
    classes.loc[dataset.labels.index("banana"), ["label", "synset", "split"]] = name, sense, "test"
    images = images if known_by == "pictures" else images.assign(digest=images["name"])
    other = replace(dataset, classes=classes, images=images)
    with pytest.raises(FslvizError, match=f"1 of these 21 test classes \\('{name}'\\)"):
        workspace_of(other, model=saved("protonet")).episode()
    skipping = workspace_of(other, model=saved("protonet"), seen_classes="skip")
    assert set(skipping.episode(way=20).classes) == set(dataset.classes_in("test"))


def test_each_models_method_runs_on_its_own_features(saved):
    names = ["relationnet", "ktn", "protonet", "gpn-fc"]
    together = fslviz.open("demo", model=[saved(name).folder for name in names], space="raw")
    assert together.default_methods == ["relationnet", "ktn", "protonet@protonet", "gpn-fc", "gml"]
    side_by_side = fslviz.evaluate(together, together.default_methods[:4], 20).accuracies
    for name, column in zip(names, side_by_side, strict=True):
        alone = fslviz.open("demo", model=saved(name))
        assert (fslviz.evaluate(alone, name, 20).accuracies[name] == side_by_side[column]).all()
    episode = together.episode(2)
    explained = fslviz.explain(together, episode, "relationnet")
    assert len(explained.failures) == (~together.run("relationnet", episode).correct).sum()
    assert [len(together.trace(name, episode).steps[0].fits[0].tau) for name in ("gml", "gml@ktn")] == [4, 1]


def test_a_trained_method_needs_its_model(demo):
    with pytest.raises(FslvizError, match="fslviz train --recipe ktn"):
        fslviz.evaluate(demo, "ktn")


def test_the_gcn_reaches_classes_that_were_not_stored(saved, glove):
    model = saved("gpn-finetune")
    tensors = model.tensors[0] | {"directions": model.tensors[0]["directions"][:50]}
    fewer = Model(model.folder, replace(model.card, nodes=model.card.nodes[:50]), [tensors])
    computed = fslviz.open("demo", model=fewer, glove=glove).providers["gpn-finetune"].knowledge("adapted")
    torch.testing.assert_close(
        computed, fslviz.open("demo", model=model).providers["gpn-finetune"].knowledge("adapted")
    )
    with pytest.raises(FslvizError, match="--glove"):
        fslviz.open("demo", model=fewer).prepare()


def test_models_in_folders_of_one_name_are_told_apart(saved, tmp_path):
    folders = [shutil.copytree(saved("protonet").folder, tmp_path / run / "a,b") for run in ("x", "y")]
    assert [model.name for model in load_models([*map(str, folders), folders[0]])] == ["x-a-b", "y-a-b"]


def write_clusters(path, labels, seed):
    features = np.random.default_rng(seed).normal(size=(len(labels), 1, 8)) + np.zeros((1, 20, 1))
    features = features + np.random.default_rng(seed + 1).normal(0, 0.3, features.shape)
    np.savez(path, features=features.reshape(-1, 8), labels=np.repeat(labels, 20))
    return fslviz.open(path).dataset


@pytest.mark.parametrize("name", ["{}", "class_{}", "sku{:04}", "类别{}"])
def test_a_number_does_not_make_a_class_the_same_but_its_pictures_do(tmp_path, name):
    labels = [name.format(number) for number in range(30)]
    own = write_clusters(tmp_path / "own.npz", labels, 0)
    model = fslviz.train(workspace_of(own), "protonet", tmp_path / "model", steps=1)
    unrelated = workspace_of(write_clusters(tmp_path / "other.npz", labels[:10], 5), model=model)
    assert len(unrelated.episode(way=10).classes) == 10 and unrelated.leakage_warnings("test") == []
    one_of_each = own.only(np.arange(0, len(own), 20))
    assert model.card.classes_among(one_of_each) == set(own.classes_in("train"))


def test_a_word_in_another_script_names_a_class(tmp_path):
    labels = list("猫犬鳥魚馬牛羊豚鹿熊虎狼狐兎鼠猿象蛇亀蛙")
    own = write_clusters(tmp_path / "own.npz", labels, 0)
    model = fslviz.train(workspace_of(own), "protonet", tmp_path / "model", steps=1)
    other = write_clusters(tmp_path / "other.npz", labels, 5)
    assert model.card.classes_among(other) == set(own.classes_in("train"))


def test_a_model_says_which_split_flatters_it(saved):
    workspace = fslviz.open("demo", model=saved("protonet"), seen_classes="allow")
    assert "trained on 58 of the train classes" in " ".join(workspace.notes(False, "train"))
    assert "chosen on 12 of the val classes" in " ".join(workspace.notes(False, "val"))
    assert workspace.notes(False) == []
