"""Reproduce the tables and figures of the GPN and GML papers on any data set."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fslviz.analysis.experiments import gml, gpn
from fslviz.analysis.experiments.lab import Lab
from fslviz.analysis.tables.table import ResultTable

# The options that apply to experiments that train models, and to those that only measure.
_TRAINING = ("target", "seeds", "steps", "end_to_end")
_MEASURING = ("target", "space", "model")


@dataclass(frozen=True)
class Experiment:
    title: str
    run: Callable[[Lab], ResultTable]
    options: tuple[str, ...] = _MEASURING


EXPERIMENTS = {
    "gpn-table1": Experiment("GPN, Table 1: backbones", gpn.backbones, _MEASURING + _TRAINING),
    "gpn-table2": Experiment("GPN, Table 2: an easy target", partial(gpn.settings, hard=False), _TRAINING),
    "gpn-table3": Experiment("GPN, Table 3: a hard target", partial(gpn.settings, hard=True), _TRAINING),
    "gpn-table4": Experiment("GPN, Table 4: random vectors, and no graph", gpn.ablations, _TRAINING),
    "gpn-figure3b": Experiment(
        "GPN, Figure 3b: where the prototype lies", gpn.prototype_places, ("space", "model")
    ),
    "gpn-figure3c": Experiment("GPN, Figure 3c: accuracy against λ", gpn.lambdas),
    "gml-table1": Experiment("GML, Table 1: peers", gml.peers),
    "gml-table2": Experiment("GML, Table 2: peers", gml.peers),  # The paper's two differ in their data alone.
    "gml-table3": Experiment(
        "GML, Table 3: a model from other data", gml.across_data, (*_MEASURING, "source")
    ),
    "gml-table4": Experiment("GML, Table 4: one backbone or two", gml.backbones),
    "gml-table5": Experiment("GML, Table 5: m, n and k", gml.sensitivity),
    "gml-figure5": Experiment("GML, Figure 5: the number of queries", gml.query_counts),
}
