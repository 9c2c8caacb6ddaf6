"""The choice of a device, with torch's view of the machine replaced."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import fslviz
from fslviz import devices
from fslviz.cli import main
from fslviz.features.networks import Normalised
from fslviz.features.sources import modules
from fslviz.training.loop.trainer import precision_of
from fslviz.training.recipes import recipe_for

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nFor debugging consider…"
CUDA, CPU = torch.device("cuda:0"), torch.device("cpu")


@pytest.fixture(autouse=True)
def unchosen(monkeypatch):
    monkeypatch.setenv(devices.VARIABLE, "auto")
    devices._resolved.cache_clear()
    yield
    devices._resolved.cache_clear()


def with_cards(monkeypatch, count, fault=None):
    ones = torch.ones

    def on_card(*shape, device=None, **options):
        if str(device).startswith("cuda"):
            if fault:
                raise RuntimeError(fault)
            device = None
        return ones(*shape, device=device, **options)

    monkeypatch.setattr(devices, "present_gpus", lambda: [f"cuda:{number}" for number in range(count)])
    monkeypatch.setattr(torch, "ones", on_card)


def test_a_card_without_kernels_is_passed_over_with_a_word(monkeypatch, capsys):
    with_cards(monkeypatch, 1, NO_KERNELS)
    assert main(["evaluate", "demo", "--episodes=2", "--method=protonet"]) == 0
    said = capsys.readouterr().err
    assert said.count("Using the CPU") == 1 and "no kernel image" in said and "debugging" not in said
    assert main(["evaluate", "demo", "--device=cuda"]) == 2
    assert "cannot use cuda:0" in capsys.readouterr().err


def test_the_choice(monkeypatch):
    with_cards(monkeypatch, 2)
    assert [str(fslviz.use_device(name)) for name in ("auto", "CUDA", "cuda:1", "cpu")] == [
        *("cuda:0", "cuda:0", "cuda:1", "cpu")
    ]
    for wrong, cause in (
        ("cuda:2", "It has: cpu, cuda:0, cuda:1"),
        ("mps", "finds no mps"),
        ("gpu", "auto, cpu"),
    ):
        with pytest.raises(fslviz.FslvizError, match=cause):
            fslviz.use_device(wrong)
    assert devices.chosen_device() == CPU


def test_each_process_takes_its_own_card(monkeypatch):
    with_cards(monkeypatch, 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert devices.chosen_device() == torch.device("cuda:1")


@pytest.mark.parametrize(
    ("error", "whose"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate"), "The GPU"),
        (RuntimeError("MPS backend out of memory (MPS allocated: 8 GB)"), "The GPU"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried"), "This machine"),
        (MemoryError(), "This machine"),
    ],
)
def test_running_out_of_memory_is_a_plain_message(error, whose):
    class Greedy(nn.Module):
        def forward(self, inputs):
            if len(inputs) > 1:
                raise error
            return inputs

    def greedy(task):
        raise error

    data = {"features": torch.randn(40, 4), "labels": torch.arange(40) % 5}
    with pytest.raises(fslviz.FslvizError, match=f"^{whose} ran out of memory"):
        fslviz.open(data, backbones=Greedy()).prepare(knowledge=False)
    with pytest.raises(fslviz.FslvizError, match=f"^{whose} ran out of memory"):
        fslviz.evaluate(fslviz.open(data), greedy, 2, queries=2)


def with_bfloat16_on(monkeypatch, card):
    """As in torch, `is_bf16_supported` answers for the current card."""
    current = [0]

    @contextmanager
    def making_current(device):
        current.append(device.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", making_current)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: current[-1] == card)


def test_each_card_gets_the_half_type_that_it_has(monkeypatch):
    with_bfloat16_on(monkeypatch, 1)
    assert [devices.half_type(torch.device("cuda", card)) for card in (0, 1)] == [
        torch.float16,
        torch.bfloat16,
    ]


class Centring(nn.Module):
    def __init__(self, kept_as):
        super().__init__()
        self.kept_as, self.scale = kept_as, torch.tensor(2.0)
        if kept_as == "buffer":
            self.register_buffer("mean", torch.ones(3, 1, 1))
        elif kept_as == "attribute":
            self.mean = torch.ones(3, 1, 1)

    def forward(self, inputs):
        return self.scale * (inputs - (torch.ones(3, 1, 1) if self.kept_as == "local" else self.mean))


def test_a_module_is_probed_on_the_device_that_will_run_it(demo, monkeypatch):
    def has_maps(*layers):
        return modules.OwnModule.of("mine", nn.Sequential(*layers), None, demo.dataset).has_maps

    assert has_maps(Centring("attribute"))
    monkeypatch.setattr(modules, "chosen_device", lambda: torch.device("meta"))
    assert has_maps(Centring("buffer"))
    with pytest.raises(
        fslviz.FslvizError, match=r"^mine fails on meta.*Use register_buffer for '0\.mean'\.$"
    ):
        has_maps(Centring("attribute"))
    with pytest.raises(fslviz.FslvizError, match=r"on the device of its input, or run it on the CPU"):
        has_maps(Centring("local"))
    with pytest.raises(fslviz.FslvizError, match="Give the transform that it expects"):
        has_maps(nn.Linear(5, 5), Centring("attribute"))


def test_float64_does_not_reach_mps(demo, monkeypatch):
    source = modules.OwnModule.of(
        "mine", nn.Conv2d(3, 2, 1).double(), lambda picture: np.asarray(picture).T / 255, demo.dataset
    )
    assert source.inputs(demo.dataset)(0).dtype == torch.float64
    monkeypatch.setattr(modules, "chosen_device", lambda: torch.device("mps"))
    assert source.inputs(demo.dataset)(0).dtype == torch.float32
    with pytest.raises(fslviz.FslvizError, match=r"holds float64 tensors.*\.float\(\)"):
        source.features(demo.dataset)


def test_the_launchers_default_is_no_request_for_float32(demo, monkeypatch):
    with_bfloat16_on(monkeypatch, 0)
    recipe = recipe_for("easy", demo.dataset)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "no")
    assert [precision_of(recipe, CUDA), precision_of(recipe, CPU)] == ["bf16", "no"]
    assert precision_of(replace(recipe, precision="no"), CUDA) == "no"
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    assert precision_of(recipe, CUDA) == "fp16"


def test_on_mps_no_network_gets_channels_last_input(monkeypatch):
    network, pictures = (
        Normalised(nn.Identity(), [0.5] * 3, [0.5] * 3),
        torch.zeros(2, 8, 8, 3, dtype=torch.uint8),
    )
    assert not network(pictures).is_contiguous()
    monkeypatch.setattr(
        "fslviz.features.networks.memory_format", lambda _: devices.memory_format(torch.device("mps"))
    )
    assert network(pictures).is_contiguous()
