"""A remedy that was measured, and one that is only offered."""

from dataclasses import dataclass, field

from fslviz.analysis.comparison import Comparison
from fslviz.workspace import Run


@dataclass(frozen=True)
class Proposal:
    name: str
    run: Run = field(repr=False)

    @property
    def options(self) -> list[str]:
        """The arguments that make `fslviz evaluate DATA` run it."""
        return self.run.arguments()

    @property
    def command(self) -> str | None:
        """The whole command. None if the data, a backbone, the method or one of its options exists only in Python."""
        return self.run.command()

    @property
    def python(self) -> str:
        """The same in Python."""
        return self.run.python()


@dataclass(frozen=True)
class Remedy(Proposal):
    """One thing to do, with its gain on episodes that had no part in choosing it.

    Attributes:
        name: What changes.
        accuracy: With it, in percent. Where `imbalance` fixes the classes' shares, it is the balanced accuracy.
        gain: In points, paired by episode.
        ci95: The half-width of the gain's interval over episodes.
        ci95_data: The same, for new pictures of the same kind. A gain is clear only beyond this.
        assumes: A sentence.
        costs: A sentence.
        harms: The classes that clearly fall, each with its change in points.
        comparison: With the run as it was.
    """

    accuracy: float
    gain: float
    ci95: float
    ci95_data: float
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
        more = f" and {len(worst) - 3} more" if len(worst) > 3 else ""
        harm = (
            f"It harms {', '.join(worst[:3])}{more}.".replace("(-", "(−")
            if worst
            else "No class clearly falls."
        )
        unclear = "" if self.gain > self.ci95_data else "On new pictures it may gain nothing. "
        return f"{unclear}{self.assumes} {self.costs} {harm}"


@dataclass(frozen=True)
class Offer(Proposal):
    """Something that was not tried, because it `needs` a download or long work first."""

    needs: str
    costs: str = field(repr=False)  # a sentence
