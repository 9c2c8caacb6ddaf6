import numpy as np
import pytest

import fslviz
from fslviz.analysis.mistakes import swayed_by_mistakes


@pytest.mark.parametrize("preset", ["gml", "gml-paper"])
def test_a_what_if_is_the_same_run_until_the_correction_and_is_marked(demo, preset):
    episode = demo.episode(2)
    plain = demo.trace(preset, episode)
    at = next(n for n, step in enumerate(plain.steps) if step.label != episode.labels[step.variable])
    variable = plain.steps[at].variable
    what_if = demo.trace(preset, episode, [variable - 5])
    assert [(s.variable, s.label) for s in what_if.steps[:at]] == [
        (s.variable, s.label) for s in plain.steps[:at]
    ]
    assert (what_if.steps[at].variable, what_if.steps[at].label) == (variable, episode.labels[variable])
    assert [step.corrected for step in what_if.steps] == [n == at for n in range(75)]
    assert what_if.uses_true_labels and "true labels" in repr(what_if) and not plain.uses_true_labels
    with pytest.raises(fslviz.FslvizError, match="no option 'corrected'"):
        demo.run(preset, episode, corrected=[0])


def test_swayed_decisions_are_those_that_a_replay_changes(demo):
    episode = demo.episode(2, queries=6)
    plain = demo.trace("gml-paper", episode)
    swayed = swayed_by_mistakes(plain.method, episode, plain)
    assert set(swayed) == set(np.flatnonzero(plain.labels != episode.query_labels))
    assert any(swayed.values())
    for mistake, changes in swayed.items():
        replayed = demo.trace("gml-paper", episode, [mistake]).labels
        assert changes == {q: replayed[q] for q in np.flatnonzero(replayed != plain.labels) if q != mistake}
