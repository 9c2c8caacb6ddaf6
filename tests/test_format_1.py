"""What users stored with fslviz 0.1 opens with the results that it had. `format_1/write.py` made the files."""

import json
import shutil

import numpy as np
import pytest

import fslviz
from tests.format_1.write import HERE, MODELS, probabilities, write_pictures

RESULTS = json.loads((HERE / "results.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_a_model(name, tmp_path):
    source, _, _, method = MODELS[name]
    data = write_pictures(tmp_path / source) if source == "pictures" else HERE / source
    found = probabilities(fslviz.open(data, model=HERE / name), method)
    np.testing.assert_allclose(found, RESULTS[name], atol=2e-3)


def test_a_checkpoint(tmp_path):
    shutil.copy(HERE / "checkpoint.safetensors", tmp_path)
    history = fslviz.train(fslviz.open(HERE / "features.npz"), out=tmp_path, resume=True).card.history
    for curve, points in RESULTS["resumed"].items():
        np.testing.assert_allclose(history[curve], points, rtol=1e-3)


def test_an_edited_episode(demo):
    episode = demo.load_episode(HERE / "episode.json")
    assert episode.edited and set(demo.dataset.images["domain"][episode.support]) == {"sketch"}
    np.testing.assert_allclose(demo.run("gpn", episode).probabilities, RESULTS["episode"], atol=1e-4)


def test_changed_senses(tmp_path, monkeypatch):
    shutil.copytree(HERE / "senses", tmp_path / "data" / "senses")
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path))
    classes = fslviz.open("demo").dataset.classes.set_index("label")
    assert classes.loc[["cat", "dog"], ["synset", "sense_from"]].to_numpy().tolist() == [
        ["n02127808", "you"],
        ["", "text alone"],
    ]
