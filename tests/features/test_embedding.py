from dataclasses import dataclass, field, replace

import pytest
import torch

from fslviz.features.embedding import BATCH, embed
from tests.support import toy_dataset

TOY = toy_dataset({"ant": {"a": 50}, "bee": {"a": 50}})


@dataclass
class Counting:
    """A backbone that notes how many pictures it sees, and can be interrupted."""

    key: str
    stop_after: float = float("inf")
    title: str = "counting"
    size: int = 8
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


def test_a_damaged_cache_is_filled_again(home):
    before = embed(TOY, Counting("damaged"))
    (shard,) = (home / "cache" / "features" / "damaged").iterdir()
    shard.write_bytes(b"noise")
    assert torch.equal(embed(TOY, Counting("damaged")), before)
