"""What a labelling job says of itself must be true, whatever the person does."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import fslviz
from fslviz.analysis.classification.audit import Audit, Check, upper_bound

LABELS = ["a", "b", "c", "d"]


def job(seed=0, noise=3.0, offset=0.0, pictures=300):
    rng = np.random.default_rng(seed)
    truth = np.concatenate([np.arange(4).repeat(5), rng.integers(4, size=pictures)])
    features = rng.normal(size=(4, 40))[truth] + noise * rng.normal(size=(len(truth), 40))
    features[20:] += offset * rng.normal(size=40)
    done = fslviz.classify(features[:20], features[20:], labels=np.array(LABELS)[truth[:20]])
    return done, pd.Series(np.array(LABELS)[truth[20:]], done.table()["file"], dtype=object)


def wrong_of(done, truth):
    return (
        pd.Series(np.array(done.workspace.dataset.labels)[done.result.labels], done.verdicts.index) != truth
    )


def test_the_bound_is_never_under_the_exact_one_for_a_single_look():
    for count in (1, 10, 40, 300):
        for wrong in range(0, count, 1 + count // 7):
            assert beta.ppf(0.9, wrong + 1, count - wrong) <= upper_bound(wrong, count) <= 1
    assert upper_bound(0, 20) < 0.17 and upper_bound(5, 5) == 1


@pytest.mark.parametrize("rate", [0.06, 0.2, 0.4])
def test_the_top_holds_for_a_person_who_looks_after_every_answer(rate):
    rng, fooled = np.random.default_rng(0), []
    checks = [Check(str(turn), "right", 0.1, False, 1.0, "") for turn in range(120)]
    tops = {}
    for _ in range(300):
        answers = {each.file: "wrong" if rng.random() < rate else "right" for each in checks}
        lowest = 100
        for count in range(10, len(checks)):
            audit = Audit(checks[:count], answers, 1.0)
            if (seen := (audit.wrong, len(audit.counted))) not in tops:
                tops[seen] = audit.interval[1]
            lowest = min(lowest, tops[seen])
        fooled.append(lowest < 100 * rate)
    assert np.mean(fooled) <= 0.1


def test_the_error_is_unknown_until_ten_random_answers_are_scored_against_the_earlier_guess():
    done, truth = job()
    assert (
        done.estimated_error is None
        and done.error_interval == (0, 100)
        and "not checked yet" in done.summary()
    )
    asked = done.audit(10)
    assert done.answer(truth[asked[:9]]).estimated_error is None
    checked = done.answer(truth[asked])
    assert checked.estimated_error == pytest.approx(100 * wrong_of(done, truth)[asked].mean())
    assert checked.error_interval[0] <= checked.estimated_error < checked.error_interval[1]
    assert done.answer(truth).estimated_error == 0 and done.answer(truth).error_interval == (0, 0)


def test_questions_bring_enough_random_ones_and_the_estimate_is_near_the_truth():
    gaps, held, sure = [], [], []
    for seed in range(12):
        done, truth = job(seed)
        for _ in range(8):
            done = done.answer(truth[done.questions(5)])
        error = 100 * wrong_of(done, truth).mean()
        gaps.append(done.estimated_error - error)
        held.append(error <= done.error_interval[1])
        sure.append(100 * done.table()["probability"].mean() - (100 - error))
    assert -3 < np.mean(gaps) < 15 and np.mean(held) >= 0.9 and abs(np.mean(sure)) < 10


def test_answers_in_bulk_or_from_a_table_are_no_checks():
    done, truth = job()
    assert done.answer(truth[~wrong_of(done, truth)][:100]).estimated_error is None
    asked = done.audit(20)
    assert (
        done.answer(pd.DataFrame({"file": asked, "label": truth[asked].to_numpy()})).estimated_error is None
    )
    assert done.answer(truth[asked]).estimated_error is not None


def test_skipping_the_wrong_guesses_does_not_lower_the_top():
    done, truth = job()
    asked, wrong = done.audit(20), wrong_of(done, truth)
    while wrong[asked[-1]]:
        asked.pop()
    skipping = done.answer(truth[[name for name in asked if not wrong[name]]])
    assert wrong[asked].any() and skipping.error_interval[1] == done.answer(truth[asked]).error_interval[1]


@pytest.mark.parametrize("goal", [5, 20])
def test_it_takes_exactly_the_answers_that_it_says(goal):
    done, truth = job(noise=0.5)
    needed = done.answers_needed(goal)
    assert f"at least {needed} more" in done.summary(goal)
    for _ in range(needed):
        assert done.estimated_error is None or done.error_interval[1] >= goal
        done = done.answer(truth[done.audit(1)])
    assert (
        done.error_interval[1] < goal
        and done.answers_needed(goal) == 0
        and "So the error is under" in done.summary(goal)
    )


def test_a_batch_that_is_unlike_the_examples_is_never_sure_and_asks():
    done, truth = job(noise=1.0, offset=4.0)
    table = done.table()
    assert done.shifted and not job(noise=1.0)[0].shifted and "Are they of these classes?" in done.summary()
    assert table["probability"].max() < 0.92 and table["belongs"].max() == 0.5
    assert wrong_of(done, truth).mean() < 0.05
    asked = done.questions(5)
    assert done.answer(truth[asked]).table()["belongs"].median() > 0.8
    assert done.answer(dict.fromkeys(asked[:3])).result.aside.all()
    assert done.answer({asked[0]: "new"}).table()["belongs"].median() == 0.5


def test_a_new_kind_among_known_ones_is_set_aside_and_few_members_are():
    rng = np.random.default_rng(0)
    truth = np.concatenate([np.arange(4).repeat(10), np.arange(400) % 5])
    features = rng.normal(size=(5, 60))[truth] + 0.8 * rng.normal(size=(440, 60))
    done = fslviz.classify(features[:40], features[40:], labels=np.array(LABELS)[truth[:40]])
    score = done.score(
        dict(zip(done.table()["file"], np.array([*LABELS, "new kind"])[truth[40:]], strict=True))
    )
    assert score["outsiders"] == 80 and score["outsiders_set_aside"] > 90 and score["set_aside"] < 8
    assert score["error"] == 100 * (done.result.labels != truth[40:])[truth[40:] < 4].mean()


def test_one_class_taking_nearly_everything_is_said():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(2, 20))
    done = fslviz.classify(
        centres.repeat(5, 0) + 0.3 * rng.normal(size=(10, 20)),
        centres[1] + 0.3 * rng.normal(size=(50, 20)),
        labels=["x"] * 5 + ["y"] * 5,
    )
    assert "One class, “y”, takes" in done.summary() and not done.shifted
    assert "One class" not in job()[0].summary()


def test_a_random_question_counts_though_it_is_answered_together_with_others():
    done, truth = job()
    asked = done.audit(15)
    expected = done.answer(truth[asked]).error_interval
    assert done.answer(truth[[*asked, truth.drop(asked).index[0]]]).error_interval == expected


def test_pictures_that_are_kept_from_the_sample_count_as_skipped():
    done, truth = job()
    wrong = wrong_of(done, truth)
    checked = done.answer(truth[done.audit(25, besides=list(wrong.index[wrong]))])
    assert checked.error_interval[1] > 100 * wrong.mean() and "nobody answered" in checked.summary()


def test_a_new_class_starts_the_measuring_again():
    done, truth = job()
    done = done.answer(truth[done.audit(12)])
    assert (
        done.estimated_error is not None and done.answer({done.audit(1)[0]: "typo"}).estimated_error is None
    )
