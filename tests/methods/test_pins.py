"""Our methods keep their accuracy, and damage to their constants is noticed."""

import pandas as pd
import pytest

from fslviz.features.spaces import all_spaces
from fslviz.methods.gml import ours
from tests.methods.pins import CASES, OURS, PINS_FILE, accuracy

PINS = pd.read_csv(PINS_FILE, index_col="case")
TOLERANCE = 0.5  # points


def test_every_space_and_method_of_ours_has_pins():
    assert {space for _, space, _ in CASES.values()} == set(all_spaces())
    assert list(PINS.index) == list(CASES) and list(PINS.columns) == OURS


@pytest.mark.parametrize("name", OURS)
def test_accuracy_is_as_pinned(demo, name):
    measured = {case: accuracy(demo, case, name) for case in CASES}
    assert measured == pytest.approx(PINS[name].to_dict(), abs=TOLERANCE)


def test_a_heavy_support_without_cohesion_breaks_the_pins(demo, monkeypatch):
    monkeypatch.setattr(ours, "SUPPORT_WEIGHT", 50)
    monkeypatch.setattr(ours, "COHESION", 0)
    assert accuracy(demo, "adapted", "gml") < PINS.loc["adapted", "gml"] - TOLERANCE
