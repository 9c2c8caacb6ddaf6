import os
import subprocess
import sys
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
import torch
from PIL import Image

import fslviz
from fslviz.data import images
from fslviz.data.framing import TILED
from fslviz.features import embedding
from fslviz.features.embedding import BATCH
from fslviz.progress import listening
from fslviz.tensor_files import load_tensors, save_tensors
from tests.support import toy_dataset, write_pictures

TOY = toy_dataset({"ant": {"a": 50}, "bee": {"a": 50}})


def embed(dataset, backbone):
    return embedding.embed(dataset, backbone, embedding.framed(dataset, backbone.size, backbone.steps))


@dataclass
class Counting:
    """A backbone that notes how many pictures it sees, and can be interrupted."""

    key: str
    stop_after: float = float("inf")
    title: str = "counting"
    size: int = 8
    steps: str = TILED
    seen: list = field(default_factory=list)

    def network(self):
        def look(module, inputs):
            if sum(self.seen) >= self.stop_after:
                raise KeyboardInterrupt
            self.seen.append(len(inputs[0]))
            return inputs[0].float()

        network = torch.nn.Flatten()
        network.register_forward_pre_hook(look)
        return network


def test_only_new_or_changed_images_are_embedded():
    before = embed(TOY, Counting("changed"))
    changed = replace(TOY, images=TOY.images.assign(digest=["new", *TOY.images["digest"][1:]]))
    backbone = Counting("changed")
    assert torch.equal(embed(changed, backbone), before)
    assert backbone.seen == [1]


def test_an_interrupted_run_goes_on_where_it_stopped():
    with pytest.raises(KeyboardInterrupt):
        embed(TOY, Counting("stopped", stop_after=2 * BATCH))
    resumed = Counting("stopped")
    assert torch.equal(embed(TOY, resumed), embed(TOY, Counting("unbroken")))
    assert sum(resumed.seen) == len(TOY) - 2 * BATCH


@pytest.mark.parametrize(
    "harm",
    [
        lambda content: b"noise",
        lambda content: content[:-5000] + bytes(5000),
        lambda content: content.replace(b"a/ant/1\\", b"a/ant/0\\"),
    ],
)
def test_a_damaged_cache_is_filled_again(tmp_path, monkeypatch, harm):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path))
    before, again = embed(TOY, Counting("damaged")), Counting("damaged")
    (shard,) = tmp_path.rglob("*.safetensors")
    shard.write_bytes(harm(shard.read_bytes()))
    assert torch.equal(embed(TOY, again), before) and sum(again.seen) == len(TOY)


def test_features_that_the_first_release_cached_are_not_served(home):
    """They may have come from random weights."""
    shard = home / "cache" / "features" / "old" / "shard.safetensors"
    save_tensors(shard, {"vectors": torch.zeros(len(TOY), 192)}, digests=TOY.images["digest"].tolist())
    assert embed(TOY, Counting("old")).any(1).all()


def test_in_one_pass_each_backbone_sees_only_what_it_lacks():
    embed(TOY.only(np.arange(30)), Counting("early"))
    embed(TOY.only(np.arange(20, 60)), Counting("late", size=4))
    backbones = Counting("early"), Counting("late", size=4), Counting("new")
    embedding.fill_caches(TOY, [(each, embedding.framed(TOY, each.size, TILED)) for each in backbones])
    for each, lacked in zip(backbones, (70, 60, 100), strict=True):
        assert torch.equal(embed(TOY, each), embed(TOY, Counting(f"alone {each.size}", size=each.size)))
        assert sum(each.seen) == lacked


def photos(folder, count, side, suffix):
    for number in range(count):
        (folder / str(number % 2)).mkdir(parents=True, exist_ok=True)
        coarse = np.random.default_rng(number).integers(256, size=(9, 9, 3), dtype=np.uint8)
        Image.fromarray(coarse).resize((side, side)).save(folder / str(number % 2) / f"{number}.{suffix}")
    return folder


# A JPEG of 200 px is decoded at a quarter for 28 and 42 px, and at half for 64.
@pytest.mark.parametrize(("suffix", "side", "decodes"), [("png", 200, 1), ("jpg", 600, 1), ("jpg", 200, 2)])
def test_backbones_share_a_decoded_picture_where_that_changes_nothing(
    hub, tmp_path, monkeypatch, suffix, side, decodes
):
    folder, names = photos(tmp_path / "data", 6, side, suffix), ["resnet18@28", "dinov2@42", "resnet18@64"]
    workspace, decoded, decode = fslviz.open(folder, names, space="raw"), [], images._decoded
    monkeypatch.setattr(images, "_decoded", lambda *given: decoded.append(1) or decode(*given))
    workspace.prepare(knowledge=False)
    assert len(decoded) == decodes * (6 + 1)  # The first picture also sets the size of a batch.
    for provider in workspace.in_use:
        alone = embedding.embed_rows(provider.source, provider.source.inputs(workspace.dataset), range(6))
        assert torch.allclose(provider.given(), alone, atol=1e-4)


def test_finding_styles_joins_the_same_pass(hub, tmp_path):
    workspace, titles = fslviz.open(photos(tmp_path, 40, 170, "png"), "resnet18@28", space="aligned"), set()
    with listening(lambda title, *_: titles.add(title)):
        fslviz.evaluate(workspace, "protonet", 2, way=2, queries=3)
    assert [title for title in titles if title.startswith("Embedding")] == [
        "Embedding with ResNet-18 at 28 px, DINOv2-S and ResNet-18's first layers"
    ]


def test_one_pass_ends_when_nothing_can_be_stored(tmp_path, monkeypatch):
    (tmp_path / "cache").write_text("a file in the folder's place")
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path))
    monkeypatch.setattr(embedding, "SECONDS_PER_SHARD", -1)
    backbone = Counting("lost")
    embedding.fill_caches(TOY, [(backbone, embedding.framed(TOY, backbone.size, TILED))])
    assert backbone.seen == [BATCH]


@pytest.mark.skipif(os.name != "posix", reason="The launcher needs POSIX signals.")
def test_two_processes_share_the_pictures(tmp_path):
    root = write_pictures(tmp_path / "data", *(f"{n % 2}/{n}.png" for n in range(10)))
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    launch += ["--main_process_ip=127.0.0.1", "--main_process_port=0"]
    done = subprocess.run(
        [*launch, "-m", "fslviz", "prepare", root, "--backbone=dinov2", "--device=cpu"],
        capture_output=True,
        text=True,
        env=os.environ | {"FSLVIZ_HOME": str(tmp_path / "home")},
        timeout=300,
    )
    assert done.returncode == 0 and done.stdout.count("Ready.") == 1, done.stderr
    shards = [load_tensors(each)[1]["digests"] for each in (tmp_path / "home").glob("cache/features/*/*")]
    # Each process stores five poolings of its half. `unusual` is then compared once, for all the pictures.
    *halves, whole = sorted(map(frozenset, shards), key=len)
    assert list(map(len, halves)) == [5] * 10 and len(set(halves)) == 2
    assert frozenset().union(*halves) == whole and len(whole) == 10
