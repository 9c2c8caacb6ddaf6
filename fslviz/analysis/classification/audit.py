"""Measure a job's error on pictures that were drawn at random, each scored before its answer was learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fslviz.errors import FslvizError
from fslviz.storage import key_of
from fslviz.workspace.result import BELONGS_ABOVE

FEWEST_CHECKS = 10
_FEWEST_KEPT = 40  # The guesses improve, so beyond this many checks only the later half counts.
_RISK_ABOVE, _RISK_BELOW = 0.08, 0.02  # the risks that the error is above or below the interval
_MOST_FORESEEN = 10_000  # answers
# The lower error rates that the bound compares with a given rate, as shares of it. Most are small.
_ALTERNATIVES = ((np.arange(200) + 0.5) / 200) ** 2


@dataclass(frozen=True)
class Check:
    """A randomly drawn picture, with the job's guess for it at the time when it was answered or skipped."""

    file: str
    guess: str
    doubt: float  # the probability that the guess is wrong
    set_aside: bool
    open_share: float  # the share of unanswered pictures, which alone can be wrong
    of: str  # a key for the pictures, the classes and the method. A check says nothing of any others.


@dataclass(frozen=True)
class Audit:
    """An estimate of a job's error from its checks and current answers. A check without an answer was skipped."""

    checks: Sequence[Check]
    answers: Mapping[str, str | None]
    open_share: float

    @property
    def counted(self) -> list[Check]:
        """The recent checks that the estimate uses. Pictures of no class are left out."""
        checks = [each for each in self.checks if self.answers.get(each.file, "") is not None]
        return checks[-max(_FEWEST_KEPT, len(checks) // 2) :]

    @property
    def scored(self) -> int:
        return sum(self.answers.get(each.file) is not None for each in self.checks)

    @property
    def wrong(self) -> int:
        return sum(self.answers.get(each.file, each.guess) != each.guess for each in self.counted)

    @property
    def skipped(self) -> int:
        return sum(each.file not in self.answers for each in self.counted)

    @property
    def outsiders(self) -> list[Check]:
        return [each for each in self.checks if self.answers.get(each.file, "") is None]

    @property
    def estimate(self) -> float | None:
        """The estimated error in percent, or None if there are too few checks.

        A skipped picture counts by its doubt, because people skip the hard ones.
        """
        if not self.open_share:
            return 0.0
        if self.scored < FEWEST_CHECKS:
            return None
        missed = self.wrong + sum(each.doubt for each in self.counted if each.file not in self.answers)
        return self._of_all(missed / len(self.counted))

    @property
    def interval(self) -> tuple[float, float]:
        """The error's interval in percent. Its top counts skipped pictures as wrong, and its bottom as right."""
        from scipy.stats import beta

        if not (count := len(self.counted)):
            return 0.0, 100 * self.open_share
        low = float(beta.ppf(_RISK_BELOW, self.wrong, count - self.wrong + 1)) if self.wrong else 0.0
        return self._of_all(low), self._of_all(upper_bound(self.wrong + self.skipped, count))

    def answers_to_show(self, goal: float, pictures: int) -> int:
        """Return how many more checks would bring the interval's top under `goal` percent, if no guess were wrong."""
        left = round(self.open_share * pictures)

        def is_enough(more: int) -> bool:
            shares = self.open_share - np.arange(more + 1) / pictures
            future = [
                Check(f"\0{turn}", "", 0, False, share, "") for turn, share in enumerate(shares[:-1].tolist())
            ]
            then = replace(
                self,
                checks=[*self.checks, *future],
                answers={**self.answers, **{each.file: "" for each in future}},
                open_share=float(shares[-1]),
            )
            return more >= left or (then.scored >= FEWEST_CHECKS and then.interval[1] < goal)

        low, high = -1, 0
        while not is_enough(high) and high < _MOST_FORESEEN:
            low, high = high, min(left, 2 * high + 1)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if is_enough(middle) else (middle, high)
        return high

    def _of_all(self, rate: float) -> float:
        """Convert an error rate among the pictures that were unanswered at the checks to a percentage of all."""
        return 100 * min(self.open_share, rate * float(np.mean([each.open_share for each in self.counted])))


def upper_bound(wrong: int, count: int) -> float:
    """Return an upper bound on the error rate, which fails with a risk of 8% however often it is computed.

    A rate is ruled out once the checks are 1 / 0.08 times as likely under lower rates, averaged over those. By Ville's
    inequality, that happens to the true rate with a probability of at most 0.08, at whatever time one stops.
    """
    from scipy.optimize import brentq
    from scipy.special import logsumexp

    def excess(rate: float) -> float:
        ratios = wrong * np.log(_ALTERNATIVES) + (count - wrong) * np.log(
            (1 - rate * _ALTERNATIVES) / (1 - rate)
        )
        return float(logsumexp(ratios) + np.log(_RISK_ABOVE / len(_ALTERNATIVES)))

    highest = 1 - 1e-9
    return float(brentq(excess, 1e-9, highest)) if excess(highest) > 0 else 1.0


def random_order(digests: np.ndarray, key: str) -> list[int]:
    """Return the pictures' positions in a random order that their contents fix, so a reopened job keeps it."""
    by_content = np.argsort(digests, kind="stable")
    return np.random.default_rng(int(key_of(key), 16)).permutation(by_content).tolist()


def score_of(table: pd.DataFrame, truth: Mapping[str, str | None]) -> pd.Series:
    """Score a table of labels against the true ones. A true label that is none of the classes marks an outsider."""
    rows = table.set_index("file").loc[list(truth)]
    shares = rows.filter(regex=r"^p\(").fillna(0)
    # A picture that is set aside has no label, and is scored by its nearest class.
    nearest = shares.idxmax(axis=1).str[2:-1].where(shares.any(axis=1), "")
    known = rows[["belongs"]].assign(
        label=rows["label"].where(rows["label"] != "", nearest),
        probability=rows["probability"].fillna(shares.max(axis=1)),
    )
    known = known.assign(truth=list(truth.values()), aside=known["belongs"] < BELONGS_ABOVE)
    of_a_class = np.array(
        [label is not None and f"p({label})" in table for label in truth.values()], dtype=bool
    )
    inside, outside = known[of_a_class], known[~of_a_class]
    if inside.empty:
        raise FslvizError("None of the known labels is one of the classes.")
    return pd.Series(
        {
            "pictures": len(inside),
            "error": 100 * (inside["label"] != inside["truth"]).mean(),
            "mean_probability": 100 * inside["probability"].mean(),
            "set_aside": 100 * inside["aside"].mean(),
            "outsiders": len(outside),
            "outsiders_set_aside": 100 * outside["aside"].mean(),
        }
    )
