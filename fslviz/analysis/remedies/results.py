"""A remedy that was measured, and one that is only offered."""

from dataclasses import dataclass, field

from fslviz.analysis.comparison import Comparison
from fslviz.analysis.remedies.plan import Plan


@dataclass(frozen=True)
class Recipe:
    """How to run a plan, from a shell and from Python."""

    plan: Plan = field(repr=False)
    options: list[str] = field(repr=False)
    command: str | None = field(repr=False)
    python: str = field(repr=False)


@dataclass(frozen=True)
class Remedy(Recipe):
    """One thing to do, with its gain on episodes that had no part in choosing it.

    Attributes:
        name: What changes.
        accuracy: With it, in percent.
        gain: In points, paired by episode.
        ci95: The half-width of the gain's interval.
        assumes: A sentence.
        costs: A sentence.
        harms: The classes that clearly fall, each with its change in points.
        options: The arguments that make `fslviz evaluate DATA` run it.
        command: The whole command. None if the data, a backbone or the method exists only in Python.
        python: The same in Python.
        comparison: With the run as it was.
    """

    name: str
    accuracy: float
    gain: float
    ci95: float
    assumes: str = field(repr=False)
    costs: str = field(repr=False)
    harms: dict[str, float] = field(repr=False)
    comparison: Comparison = field(repr=False, compare=False)

    def describe(self) -> str:
        """What it assumes, costs and harms."""
        dataset = self.comparison.dataset
        worst = [
            f"“{dataset.titles[dataset.labels.index(label)]}” ({gap:.0f})"
            for label, gap in self.harms.items()
        ]
        more = f" and {len(worst) - 3} more" * (len(worst) > 3)
        harm = (
            f"It harms {', '.join(worst[:3])}{more}.".replace("(-", "(−")
            if worst
            else "No class clearly falls."
        )
        return f"{self.assumes} {self.costs} {harm}"


@dataclass(frozen=True)
class Offer(Recipe):
    """Something that was not tried, because it `needs` a download or long work first."""

    name: str
    needs: str
