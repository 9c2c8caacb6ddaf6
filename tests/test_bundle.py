import json
import re

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

from fslviz.features.embedding import embed_rows, framed
from fslviz.features.sources.timm_models import PRESETS
from fslviz.features.styles import found
from fslviz.knowledge.inputs import graph_inputs
from fslviz.knowledge.vectors import Sentences
from fslviz.methods.gcn import gcn_from
from fslviz.storage import BUNDLED
from fslviz.training.quick.fit import BUNDLE_INPUTS, BUNDLED_STAGES


def test_it_stays_under_45_megabytes():
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*") if path.is_file()) < 45e6


def test_every_picture_has_its_credit_and_licence_text(demo):
    images, page = demo.dataset.images, (BUNDLED / "CREDITS.md").read_text(encoding="utf-8")
    assert sum(map(int, re.findall(r"\| (\d+) \|$", page, re.MULTILINE))) == len(images) == 5761
    assert [credit for credit in set(images["credit"]) if credit not in page.replace("\\", "")] == []
    for licence in {*images["licence"], "WordNet"} - {"Public domain"}:
        assert (BUNDLED / "licences" / f"{licence}.txt").stat().st_size > 1000


@pytest.mark.parametrize(
    ("backbone", "stage"), [(b, s) for b, stages in BUNDLED_STAGES.items() for s in stages]
)
def test_it_was_built_with_the_current_recipes(demo, backbone, stage):
    fit = demo.providers[backbone]
    path = fit.bundle_file(stage)
    keys = json.loads(path.with_name(BUNDLE_INPUTS).read_bytes())
    assert keys[path.name] == fit.inputs(stage), "run scripts/rebuild_bundle.py"


@pytest.mark.parametrize("backbone", PRESETS)
def test_embedding_a_sample_gives_the_shipped_features(demo, hub, backbone):
    fit = demo.providers[backbone]
    rows = np.random.default_rng(0).choice(len(demo.dataset), 40, replace=False).tolist()
    inputs = framed(demo.dataset, fit.source.size, fit.source.steps)
    fresh = embed_rows(fit.source, inputs, rows)
    shipped = fit.stage("features")[0]["features"][rows].float()
    assert ((fresh - shipped).norm(dim=1) / shipped.norm(dim=1)).max() < 0.01


@pytest.mark.parametrize("backbone", PRESETS)
def test_the_shipped_gcn_gives_the_shipped_prototypes(demo, hub, backbone):
    weights = dict(demo.providers[backbone].stage("knowledge")[0])
    directions = weights.pop("directions")
    synsets = tuple(demo.dataset.classes["synset"])
    gcn = gcn_from(weights)
    inputs = graph_inputs(synsets, synsets[1:3], Sentences(), "gcn", gcn.own_share)
    torch.testing.assert_close(gcn(inputs.averaged, inputs.second), directions[1:3], atol=1e-3, rtol=0)


def test_the_shipped_styles_are_those_that_are_found(demo, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(found, "group_by_style", lambda *_: pytest.fail("run scripts/rebuild_bundle.py"))
        shipped = found.found_styles.__wrapped__(demo.dataset).of
    monkeypatch.setattr(found, "DEMO_STYLES", tmp_path / "none")
    assert adjusted_rand_score(shipped, found.found_styles.__wrapped__(demo.dataset).of) > 0.8
