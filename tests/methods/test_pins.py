"""Our methods keep their accuracy, and damage to their constants is noticed."""

import pandas as pd
import pytest

from fslviz.features.spaces import all_spaces
from fslviz.methods import find_method
from tests.methods.pins import CASES, OURS, PINS_FILE, accuracy
from tune import changed, numbers_in

PINS = pd.read_csv(PINS_FILE, index_col="case")
TOLERANCE = 0.5  # points
# A count is cut to one, and any other constant grows tenfold, but for these.
DAMAGE = {"repeat_cosine": 0, "repeat_agreement": 0, "step": 0.05, "shots_of_a_name": -0.9}
ONLY_SAVES_TIME = "rounds_a_refit"


def test_every_space_and_method_of_ours_has_pins():
    assert {space for _, space, _ in CASES.values()} == set(all_spaces())
    assert list(PINS.index) == list(CASES) and list(PINS.columns) == OURS


@pytest.mark.parametrize("name", OURS)
def test_accuracy_is_as_pinned(demo, name):
    measured = {case: accuracy(demo, case, name) for case in CASES}
    assert measured == pytest.approx(PINS[name].to_dict(), abs=TOLERANCE)


def test_a_heavy_support_without_cohesion_breaks_the_pins(demo):
    damaged = changed(find_method("gml"), {"support_weight": 50, "cohesion": 0})
    assert accuracy(demo, "adapted", damaged) < PINS.loc["adapted", "gml"] - TOLERANCE


@pytest.mark.parametrize(
    ("name", "constant"),
    [
        (name, each)
        for name in ("gpn", "gpn+gml")
        for each in numbers_in(find_method(name).constants)
        if each != ONLY_SAVES_TIME
    ],
)
def test_damage_to_any_constant_changes_the_key_and_breaks_a_pin(demo, name, constant):
    method = find_method(name)
    value = numbers_in(method)[constant]
    damaged = changed(method, {constant: DAMAGE.get(constant, 1 if isinstance(value, int) else 10 * value)})
    assert damaged != method and repr(damaged) != repr(method)
    assert any(
        abs(accuracy(demo, case, damaged) - PINS.loc[case, name]) > TOLERANCE for case in reversed(CASES)
    )
