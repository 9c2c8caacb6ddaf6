"""Choose the pictures to ask a person about: some at random, to measure the error, and some that teach most."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from fslviz.analysis.classification.audit import FEWEST_CHECKS, Check
from fslviz.methods.mixture.neighbours import Neighbours

_OF_NEIGHBOURS = 0.3
_WORTH_ASKING = (
    0.15  # With less doubt than this, a picture has so little to teach that a check is worth more.
)


@dataclass(frozen=True)
class Inquiry:
    """A record of the questions so far. Only `asked` changes in place, as further questions are handed out."""

    checks: tuple[Check, ...] = ()
    lessons: int = 0  # answers to questions that were chosen to teach
    asked: dict[str, bool] = field(default_factory=dict)  # the open questions, each with whether it is random

    def ask(self, questions: Mapping[str, bool]) -> list[str]:
        self.asked.update(questions)
        return list(questions)

    def counts(self, scored: int, waiting: Collection[str]) -> tuple[int, int]:
        """Return the numbers of random and of teaching questions, including those that are `waiting` for an answer."""
        skipped = {each.file for each in self.checks}
        kinds = [self.asked[name] for name in waiting if name in self.asked and name not in skipped]
        return scored + kinds.count(True), self.lessons + kinds.count(False)

    def lessons_in(self, answered: Collection[str]) -> int:
        return sum(self.asked.get(name) is False for name in answered)

    def after(self, answered: Collection[str], checks: Sequence[Check]) -> "Inquiry":
        still_asked = {name: is_random for name, is_random in self.asked.items() if name not in answered}
        return Inquiry((*self.checks, *checks), self.lessons + self.lessons_in(answered), still_asked)


class Lessons:
    """Choose teaching questions: doubtful pictures with doubtful neighbours. Neighbours of a chosen one rank lower."""

    def __init__(self, neighbours: Neighbours, doubt: Tensor, askable: Tensor) -> None:
        self._neighbours, self._doubt = neighbours, doubt
        worth = doubt + _OF_NEIGHBOURS * neighbours.total(doubt[None], neighbours.closeness)[0]
        self._worth = worth.where(askable, -1)

    def take(self, row: int) -> None:
        near, closeness = self._neighbours.places[0, row], self._neighbours.closeness[0, row]
        self._worth[near] = torch.minimum(self._worth[near], self._worth[near] * (1 - closeness).clamp(min=0))
        self._worth[row] = -1

    def mixed_with(self, at_random: Sequence[int], checks: int, lessons: int) -> Iterator[tuple[int, bool]]:
        """Yield rows to ask about, each with whether it is from `at_random`. `checks` and `lessons` count earlier ones.

        Every second question is random until the error can be estimated, and then every third.
        """
        unasked = (row for row in at_random if self._worth[row] >= 0)
        while self._worth[best := int(self._worth.argmax())] >= 0:
            is_due = checks < lessons if checks < FEWEST_CHECKS else 2 * checks < lessons
            is_random = is_due or bool(self._doubt[best] < _WORTH_ASKING)
            self.take(row := next(unasked) if is_random else best)
            checks, lessons = checks + is_random, lessons + (not is_random)
            yield row, is_random
