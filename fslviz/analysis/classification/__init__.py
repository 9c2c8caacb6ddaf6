"""Label a folder from a few examples or from class names, with a person answering the questions that teach most."""

from fslviz.analysis.classification.opening import DEFAULT_METHOD, classify
from fslviz.analysis.classification.state import Classification

__all__ = ["DEFAULT_METHOD", "Classification", "classify"]
