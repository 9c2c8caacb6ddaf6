"""Try and measure changes that could fix a run's mistakes without using the queries' labels."""

from fslviz.analysis.remedies.results import Remedy
from fslviz.analysis.remedies.search import Remedies, remedies

__all__ = ["Remedies", "Remedy", "remedies"]
