"""The sentences that describe a labelling job, on the page and on the command line."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fslviz.analysis.classification.audit import FEWEST_CHECKS, Audit
from fslviz.data.names import some
from fslviz.workspace import Result

_NEARLY_ALL, _FEWEST_TO_TELL = 0.9, 20


def of_counts(result: Result, answered: int) -> str:
    aside = int(result.aside.sum())
    labelled = len(result.labels) - aside
    sentence = f"{labelled:,} {'picture has' if labelled == 1 else 'pictures have'} a class"
    if aside:
        sentence += f", and {aside:,} {'is' if aside == 1 else 'are'} set aside as none of these"
    return f"{sentence}. A person answered for {answered:,}." if answered else f"{sentence}."


def of_error(audit: Audit, unanswered: int, needed: tuple[float, int] | None) -> list[str]:
    """Describe the measured error. `needed` is a goal in percent, and the random answers still needed to show it."""
    if not audit.open_share:
        return ["Every picture has been answered."]
    if audit.scored + unanswered < FEWEST_CHECKS:
        return [
            "The error is not checked yet, and too few pictures are left to measure it. Look at each one."
        ]
    if audit.estimate is None:
        found = [
            f"The error is not checked yet: that takes {FEWEST_CHECKS} answers to random questions, "
            f"and {audit.scored or 'none'} {'is' if audit.scored < 2 else 'are'} in."
        ]
    else:
        low, high = audit.interval
        found = [
            f"About {audit.estimate:.0f}% are in the wrong class, with a 90% interval from {low:.0f}% to {high:.0f}%, "
            f"as the guess was wrong in {audit.wrong:,} of the last {len(audit.counted):,} random questions."
        ]
    if audit.skipped and audit.estimate is not None:
        found.append(f"Its top counts the {audit.skipped:,} that nobody answered as wrong too.")
    if taken_in := sum(not each.set_aside for each in audit.outsiders):
        checks = f"{taken_in:,} of {len(audit.checks):,} random questions"
        found.append(f"In {checks}, the picture was of no class but had not been set aside.")
    if needed and needed[1]:
        answers = f"{needed[1]:,} more random {'answer' if needed[1] == 1 else 'answers'}"
        found.append(f"It takes at least {answers} to show that the error is under {needed[0]:g}%.")
    elif needed:
        found.append(f"So the error is under your goal of {needed[0]:g}%.")
    return found


def of_shift(confirmed: int, is_disowned: bool) -> list[str]:
    if confirmed:
        meaning = f"A person has found {confirmed:,} of them to be of these classes."
    elif is_disowned:
        meaning = "No answer so far was one of the classes, so the rest are set aside too."
    else:
        meaning = (
            "They may show the same classes from another source, or other things, and fslviz cannot tell which. "
            "Are they of these classes? Answer a few questions before you use any label."
        )
    return ["These pictures are unlike the examples.", meaning]


def of_one_class(result: Result, by_person: np.ndarray, classes: Sequence[str]) -> list[str]:
    labels = result.labels[~result.aside & ~by_person]
    if len(labels) < _FEWEST_TO_TELL or (counts := np.bincount(labels)).max() < _NEARLY_ALL * len(labels):
        return []
    return [
        f"One class, “{classes[int(counts.argmax())]}”, takes {counts.max():,} of the {len(labels):,} guesses. "
        "Unless you expect that, the method has failed on these pictures."
    ]


def of_score(score: pd.Series) -> str:
    sentence = (
        f"Of the {score['pictures']:,.0f} pictures whose class is known, {score['error']:.1f}% have the wrong label, "
        f"and {score['set_aside']:.1f}% are set aside. Their mean probability is {score['mean_probability']:.0f}%."
    )
    others = (
        f" Of the {score['outsiders']:,.0f} of no class, {score['outsiders_set_aside']:.0f}% are set aside."
    )
    return sentence + others if score["outsiders"] else sentence


def of_lapsed(files: list[str]) -> list[str]:
    if not files:
        return []
    subject = (
        "1 answer has lapsed, because its picture is"
        if len(files) == 1
        else f"{len(files):,} answers have lapsed, because their pictures are"
    )
    return [f"{subject} gone or changed: {some(files)}."]
