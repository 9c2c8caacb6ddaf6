"""What a user could do about a run's mistakes without the queries' labels, each tried and measured."""

from fslviz.analysis.remedies.results import Remedy
from fslviz.analysis.remedies.search import Remedies, remedies

__all__ = ["Remedies", "Remedy", "remedies"]
