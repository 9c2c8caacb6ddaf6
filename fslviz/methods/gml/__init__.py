"""Gradual machine learning: "Few-shot Image Classification based on Gradual Machine Learning".

`paper.py` is its Algorithm 1, and `ours.py` our variant. They share the factors, the graph and the trace.
"""

from fslviz.methods.gml.engine import GML
from fslviz.methods.gml.ours import OurGML
from fslviz.methods.gml.paper import PaperGML
from fslviz.methods.gml.trace import Trace

__all__ = ["BEST", "GML", "PAPER", "WITH_KNOWLEDGE", "OurGML", "PaperGML", "Trace"]

PAPER, BEST, WITH_KNOWLEDGE = PaperGML(), OurGML(), OurGML(knowledge=1.2)
