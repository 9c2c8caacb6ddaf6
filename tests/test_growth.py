"""Large inputs take other paths, which must give the same results."""

import io

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import fslviz
from fslviz.analysis import evaluation
from fslviz.data import images
from fslviz.figures.report import _within_budget
from fslviz.methods import find_method
from fslviz.methods.gml.graph import certainty
from fslviz.training.quick import adapter, fit


def noisy_classes(classes, each, dimensions, noise=1.0, **more):
    """Most of the noise lies in four directions, which an adapter can learn to ignore."""
    generator, labels = torch.Generator().manual_seed(0), torch.arange(classes).repeat(each)
    centres, styles, amounts, grain = (
        torch.randn(shape, generator=generator)
        for shape in ((classes, dimensions), (4, dimensions), (len(labels), 4), (len(labels), dimensions))
    )
    return {"features": centres[labels] + noise * amounts @ styles + grain / 2, "labels": labels, **more}


def test_wide_features_get_a_factored_adapter_that_is_saved_and_trained_further(monkeypatch, tmp_path):
    monkeypatch.setattr(adapter, "WIDEST_ADAPTER", 16)
    data = noisy_classes(40, 20, 64, noise=2)
    wide = fslviz.open(data)
    model = fslviz.train(wide, "quick", tmp_path / "quick", steps=150, lr=0.01)
    assert model.tensors[0]["adapter"].shape == (2, 64, 16)
    saved = fslviz.open(data, model=model)
    raw, (first, second) = saved.in_use[0].features("raw"), model.tensors[0]["adapter"].float()
    dense = torch.nn.functional.normalize(raw @ (torch.eye(64) + first @ second.T))
    torch.testing.assert_close(saved.in_use[0].features("adapted"), dense, atol=1e-5, rtol=0)
    on_val = {"episodes": 200, "split": "val"}
    before, after = (
        fslviz.evaluate(each, "protonet", **on_val).accuracies.mean().item()
        for each in (wide.using(space="raw"), saved)
    )
    assert after > before + 20 and after == pytest.approx(model.card.val_accuracy, abs=3)
    looped = fslviz.train(wide, "protonet", tmp_path / "looped", steps=20, lr=0.01)
    assert looped.tensors[0]["adapter"].shape == (2, 64, 16) and looped.tensors[0]["adapter"][1].any()


def test_no_adapter_is_fitted_for_another_space(monkeypatch):
    monkeypatch.setattr(fit, "fit_adapter", lambda *_: pytest.fail("An adapter was fitted."))
    raw = fslviz.open(noisy_classes(40, 20, 24), space="raw")
    assert raw.dataset.trainable
    run = fslviz.diagnose(raw, "gpn,gml,protonet", 2)
    fslviz.failure_cards(run.explain(0))
    assert raw.notes() is not None and len(run.accuracies) == 2


def test_gmls_kept_certainties_are_those_of_its_sums(demo):
    method = find_method("gml")
    graph = method.graph(demo.task([demo.episode(index) for index in range(4)]))
    for _ in method.choices(graph):
        fresh = torch.stack([certainty(graph.logits), certainty(graph.guesses)], 1)
        torch.testing.assert_close(graph.certainties, fresh)


def test_a_large_episode_says_what_was_left_untried(demo):
    many = fslviz.open(noisy_classes(30, 20, 16, splits=["test"] * 600))
    run = fslviz.diagnose(many, "gml", 1, way=30)
    why = run.explain(0)
    assert (
        f"first 4 of GML's {len(why.failures)} mistakes were tested" in why.coverage
        and "3 of the 30 confused classes" in why.coverage
    )
    assert why.coverage in fslviz.failure_cards(why).data["lead"]
    assert run.affordable() == 44
    assert fslviz.explain(demo, demo.episode(), "gml").coverage == ""


@pytest.mark.parametrize(("way", "again"), [(5, 80), (30, 66)])  # 150 × (320 ÷ 480 images)²
def test_a_report_runs_fewer_large_episodes_again(way, again):
    many = fslviz.open(noisy_classes(30, 20, 16, splits=["test"] * 600))
    assert _within_budget(fslviz.diagnose(many, "protonet", 80, way=way), 150) == again


@pytest.mark.parametrize("name", ["queries.csv", "queries.parquet"])
def test_queries_are_written_in_parts(demo, monkeypatch, tmp_path, name):
    run = fslviz.evaluate(demo, "protonet,gpn", 3, keep_queries=True)
    whole = run.per_query()
    monkeypatch.setattr(evaluation, "_ROWS_OF_A_PART", 70)
    run.save_per_query(tmp_path / name)
    read = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(tmp_path / name)
    assert len(read) == 450
    pd.testing.assert_frame_equal(read, whole.astype(read.dtypes), atol=1e-6)


@pytest.mark.parametrize("mode", ["RGBA", "P", "I;16"])
def test_a_huge_picture_is_reduced_and_looks_the_same(monkeypatch, mode):
    ramp, content = Image.linear_gradient("L").resize((300, 240)), io.BytesIO()
    deep = Image.fromarray(np.asarray(ramp).astype(np.uint16) * 257)
    (deep if mode == "I;16" else Image.merge("RGBA", [ramp] * 4).convert(mode)).save(content, "PNG")
    usual = images.decode(content.getvalue(), 32)
    for name, value in (("_HUGE", 1_000), ("_SIDE_OF_HUGE", 60), ("_BAND", 50)):
        monkeypatch.setattr(images, name, value)
    huge, side = images.decode_with_side(content.getvalue(), 32)
    assert (huge.size, side) == ((75, 60), 240)
    assert np.abs(np.asarray(huge, int) - np.asarray(usual.reduce(4))).max() <= 3
