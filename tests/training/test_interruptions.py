"""Whatever ends a run, it goes on to the weights of an unbroken one."""

import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy, normalize

import fslviz
from fslviz.errors import FslvizError
from fslviz.features.networks import ARCHITECTURES
from fslviz.tensor_files import load_tensors
from fslviz.training.loop.batches import Batches
from fslviz.training.loop.run import Stopped
from fslviz.training.loop.run_folder import RunFolder
from fslviz.training.train import train_model

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
EASY = {"backbone": "convnet", "steps": 24, "batch": 8, "lr": 0.02, "validate_every": 8}
COMMAND = [sys.executable, "-m", "fslviz", "train"]


def stopped_at(step, workspace, recipe, folder, resume=False, **settings):
    def tell(line):
        if line.startswith(f"Step {step} "):
            RunFolder(folder).ask_to_stop()

    with pytest.raises(Stopped, match=f"step {step + 1} of"):
        train_model(
            workspace.dataset, workspace.providers.vectors, recipe, folder, settings, resume, tell=tell
        )


def saved_step(folder):
    return len(load_tensors(folder / "checkpoint.safetensors", ["losses"])[0]["losses"])


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("easy", EASY),
        ("gpn-scratch", {"steps": 24, "queries": 2, "optimiser": "adam", "lr": 1e-3, "validate_every": 8}),
    ],
)
def test_stopping_twice_changes_nothing(tints, glove, tmp_path, same_weights, recipe, settings):
    data = fslviz.open(tints, glove=glove)
    whole = fslviz.train(data, recipe, tmp_path / "whole", **settings)
    stopped_at(0, data, recipe, tmp_path / "broken", **settings)
    stopped_at(8, data, None, tmp_path / "broken", resume=True)
    resumed = fslviz.train(data, recipe, tmp_path / "broken", resume=True, **settings)
    assert resumed.card.step > 9 and resumed.card.history == whole.card.history
    same_weights(resumed.tensors[0], whole.tensors[0])


@posix
def test_ctrl_c_then_kill_then_a_full_disk(tints, tmp_path, same_weights):
    import resource

    data, folder, settings = fslviz.open(tints), tmp_path / "run", EASY | {"steps": 60, "validate_every": 60}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    command = [
        *COMMAND,
        tints,
        "--recipe=easy",
        f"--out={folder}",
        "--checkpoint-every=0",
        "--resume",
        *options,
    ]
    for number, code in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        before = saved_step(folder) if folder.exists() else 0
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
            while not ((folder / "checkpoint.safetensors").exists() and saved_step(folder) > before + 1):
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.01)
            assert RunFolder(folder).running
            run.send_signal(number)
            assert run.wait() == code
            assert "Traceback" not in run.stderr.read()
        assert not RunFolder(folder).running
    checkpoint, limits = (
        (folder / "checkpoint.safetensors").read_bytes(),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(checkpoint) // 2, limits[1]))
    try:
        with pytest.raises(FslvizError, match=r"Cannot write.*last checkpoint is whole"):
            fslviz.train(data, out=folder, resume=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (folder / "checkpoint.safetensors").read_bytes() == checkpoint
    resumed = fslviz.train(data, out=folder, resume=True)
    assert resumed.card.step == 60
    same_weights(resumed.tensors[0], fslviz.train(data, "easy", tmp_path / "whole", **settings).tensors[0])
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "model.safetensors"]


def test_nothing_is_replaced_unasked(demo, tmp_path):
    settings = {"frozen": True, "steps": 4}
    fslviz.train(demo, "protonet", tmp_path, **settings)
    first = (tmp_path / "model.safetensors").read_bytes()
    with pytest.raises(FslvizError, match="holds a model already"):
        fslviz.train(demo, "protonet", tmp_path, seed=1, **settings)
    assert fslviz.train(demo, "protonet", tmp_path, resume=True, **settings).card.seed == 0
    vectors, changes = demo.providers.vectors, settings | {"seed": 1}
    with pytest.raises(Stopped):
        stop = lambda line: line.startswith("Step 1 ") and RunFolder(tmp_path).ask_to_stop()  # noqa: E731
        train_model(demo.dataset, vectors, "protonet", tmp_path, changes, overwrite=True, tell=stop)
    assert (tmp_path / "model.safetensors").read_bytes() == first
    for arguments, message in [
        ({}, "unfinished run"),
        ({"resume": True, "steps": 9}, "has --steps 4, not 9"),
        ({"resume": True, "recipe": "ktn"}, "recipe protonet, not ktn"),
    ]:
        with pytest.raises(FslvizError, match=message):
            fslviz.train(demo, out=tmp_path, **arguments)
    with pytest.raises(FslvizError, match="other images, splits"):
        fslviz.train(fslviz.open("demo", target="icon"), out=tmp_path, resume=True)
    with RunFolder(tmp_path).claimed(), pytest.raises(FslvizError, match="Another run"):
        fslviz.train(demo, out=tmp_path, resume=True)
    assert fslviz.train(demo, out=tmp_path, resume=True).card.seed == 1


@posix
def test_two_processes_average_their_gradients(demo, tmp_path):
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    options = [
        "--recipe=protonet",
        "--frozen",
        "--steps=1",
        "--optimiser=sgd",
        "--lr=0.1",
        f"--out={tmp_path}",
    ]
    done = subprocess.run(
        [*launch, "--main_process_ip=127.0.0.1", "--main_process_port=0", *COMMAND[1:], "demo", *options],
        capture_output=True,
        text=True,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Saved") == 1
    model, raw = fslviz.load_model(tmp_path), demo.providers["resnet18"].features("raw")
    adapter = torch.zeros(512, 512, requires_grad=True)
    for process in range(2):
        vectors = Batches(demo.dataset, model.card.recipe, raw, None, process, 2)[0].inputs
        vectors = normalize(vectors + vectors @ adapter, dim=-1)
        (cross_entropy(10 * vectors[5:] @ vectors[:5].T, torch.arange(5).repeat(15)) / 2).backward()
    torch.testing.assert_close(model.tensors[0]["adapter"], -0.1 * adapter.grad, atol=1e-6, rtol=1e-3)


def test_a_checkpoint_needs_nothing_of_its_start(tints, tmp_path):
    data, tiny = fslviz.open(tints), {"steps": 3, "queries": 1}
    weights = ARCHITECTURES["convnet"].build().state_dict()
    save_file(weights, tmp_path / "own.safetensors", {"mean": "[0.1, 0.1, 0.1]"})
    first = fslviz.train(
        data, "protonet", tmp_path / "first", backbone=tmp_path / "own.safetensors", size=28, **tiny
    )
    classes = data.dataset.classes
    swapped = classes["split"].to_numpy().copy()
    dropped = data.dataset.classes_in("train")[0]
    swapped[dropped] = "test"
    classes.assign(split=swapped)[["label", "split"]].to_csv(tmp_path / "classes.csv", index=False)
    other = fslviz.open(tints, classes=tmp_path / "classes.csv")
    stopped_at(0, other, "protonet", tmp_path / "second", start=str(first.folder), **tiny)
    shutil.rmtree(first.folder)
    second = fslviz.train(other, out=tmp_path / "second", resume=True)
    assert second.card.parts[0].preprocessing == first.card.parts[0].preprocessing
    assert dropped in second.card.classes_among(other.dataset)
    swapped[dropped] = "val"
    classes.assign(split=swapped)[["label", "split"]].to_csv(tmp_path / "classes.csv", index=False)
    with pytest.raises(FslvizError, match="trained on the val classes"):
        fslviz.train(
            fslviz.open(tints, classes=tmp_path / "classes.csv"), "protonet", tmp_path / "third", start=second
        )


def test_a_run_that_diverges_keeps_its_best_step(demo, tmp_path, monkeypatch):
    batch = Batches.__getitem__

    def poisoned(batches, step):
        whole = batch(batches, step)
        return replace(whole, inputs=whole.inputs * (torch.nan if step == 12 else 1))

    monkeypatch.setattr(Batches, "__getitem__", poisoned)
    assert fslviz.train(demo, "protonet", tmp_path, frozen=True, steps=15, validate_every=5).card.step == 10
