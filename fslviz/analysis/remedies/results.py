"""The results of a search for remedies: a `Remedy` was measured, and an `Offer` is only suggested."""

from dataclasses import dataclass, field

from fslviz.analysis.comparison import Comparison
from fslviz.workspace import Run


@dataclass(frozen=True)
class Proposal:
    name: str
    run: Run = field(repr=False)

    @property
    def options(self) -> list[str]:
        """The arguments that make `fslviz evaluate DATA` run with this change."""
        return self.run.arguments()

    @property
    def command(self) -> str | None:
        """The command line that runs with this change. It is None if any part of the run exists only in Python."""
        return self.run.command()

    @property
    def python(self) -> str:
        """The Python code that runs with this change."""
        return self.run.python()


@dataclass(frozen=True)
class Remedy(Proposal):
    """One change to a run, with its gain measured on episodes that had no part in choosing it.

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
        """Describe what the remedy assumes, what it costs, and which classes it harms."""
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
    """A change that was not tried, because it `needs` a download or long work first."""

    needs: str
    costs: str = field(repr=False)  # a sentence
