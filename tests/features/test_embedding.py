import os
import subprocess
import sys
from dataclasses import dataclass, field, replace

import pytest
import torch

from fslviz.data.framing import TILED
from fslviz.features import embedding
from fslviz.features.embedding import BATCH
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


@pytest.mark.skipif(os.name != "posix", reason="The launcher needs POSIX signals.")
def test_two_processes_share_the_pictures(tmp_path):
    root = write_pictures(tmp_path / "data", *(f"{n % 2}/{n}.png" for n in range(10)))
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    launch += ["--main_process_ip=127.0.0.1", "--main_process_port=0"]
    done = subprocess.run(
        [*launch, "-m", "fslviz", "prepare", root, "--backbone=dinov2@28", "--device=cpu"],
        capture_output=True,
        text=True,
        env=os.environ | {"FSLVIZ_HOME": str(tmp_path / "home")},
        timeout=300,
    )
    assert done.returncode == 0 and done.stdout.count("Ready.") == 1, done.stderr
    shards = [load_tensors(each)[1]["digests"] for each in (tmp_path / "home").glob("cache/features/*/*")]
    assert list(map(len, shards)) == [5, 5] and len({*shards[0], *shards[1]}) == 10
