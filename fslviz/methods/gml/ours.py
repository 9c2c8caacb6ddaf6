"""Our variant of GML. Unlabelled queries count by their probabilities, and the centroids move with them.

Before the first label, what looks like style is taken out of the cosines, and a rough clustering settles how even
the classes are and how much each backbone weighs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import torch

from fslviz.errors import require_range
from fslviz.methods.class_names import belief_in_names
from fslviz.methods.gml.constants import GMLConstants
from fslviz.methods.gml.destyling import destyled
from fslviz.methods.gml.engine import GML
from fslviz.methods.gml.factors import (
    MovingCentroid,
    NeighbourFactors,
    Unary,
    knowledge_distances,
    smoothed,
    support_distances,
)
from fslviz.methods.gml.graph import FactorGraph, Findings, LabellingStep
from fslviz.methods.gml.pre_clustering import forms_clusters, pre_cluster
from fslviz.methods.gml.shares import lean_by_size, sinkhorn_bias
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class OurGML(GML):
    k: int = 8
    ccd: float = 0.6
    knn: float = 0.3
    following: float = 2.5
    shares: float = 0.6

    destyling: float = 1.0  # how much of what looks like style is taken out of the cosines
    smoothing: float = 0.5  # The moving centroid sees each image blended with this much of each neighbour.
    # These two options take effect only with the moving centroid (`following`).
    even_within: float = 0.2  # Hold the shares even, if that costs fewer nats a query than this.
    trust: float = 6.0  # A backbone's weight grows as this power of how well it separates the classes.

    constants: GMLConstants = field(default=GMLConstants(), metadata={"fixed": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("destyling", self.destyling, 0, 1)
        for name in ("smoothing", "even_within", "trust"):
            require_range(name, getattr(self, name), 0, 100)

    def graph(self, task: Task) -> FactorGraph:
        constants = self.constants
        grams, recentred, flattened = destyled(task, self.destyling, constants)
        by_shots = task.n_shot**constants.shots_power  # The more support, the more it is believed.
        visual = list[Unary]()
        if self.ccd:
            visual.append(support_distances(task, grams, by_shots * self.ccd, constants.priors))
        known, belief = list[Unary](), torch.zeros_like(recentred)
        if self.knowledge:
            belief = belief_in_names(task, constants.belief)
            known.append(
                knowledge_distances(task, self.knowledge, self.text / by_shots, belief, constants.priors)
            )
        neighbours = (
            NeighbourFactors(grams, self.knn, constants.priors, self.k, mutual=True) if self.knn else None
        )
        even = weights = clustered = None
        if self.following:
            blended = smoothed(task, grams, self.k, self.smoothing / by_shots) if self.smoothing else grams
            # At one shot a tight class cannot be told from a small one.
            cohesion = constants.cohesion * (1 - 1 / task.n_shot)
            moving = MovingCentroid(
                task,
                blended,
                self.following,
                constants.priors,
                by_shots * constants.support_weight,
                cohesion,
            )
            clusters, cost_of_even, weights = pre_cluster(task, moving, visual, known, self.trust, constants)
            if self.ccd:
                clustered = forms_clusters(task, grams, clusters, visual[0], constants)
                follows = clustered.view(-1, 1, 1, 1)
                visual[0].strength += by_shots * moving.strength * ~follows
                moving.strength *= follows
                weights = weights.where(follows, task.shares()[..., None, None])
            visual.append(moving)
            for family in filter(None, [*visual, neighbours]):
                family.strength = family.strength.sum(1, keepdim=True) * weights
            if self.shares and self.even_within:
                # A handful of queries cannot be told from an even set, and need not be one.
                even = (cost_of_even < self.even_within) & (task.n_query >= task.n_way)
                even &= True if clustered is None else clustered.view(-1, 1, 1)
        findings = Findings(recentred, flattened, even, clustered, belief, weights if self.trust else None)
        return FactorGraph(task, [*visual, *known], neighbours, self.m, findings, soft=True)

    def choices(self, graph: FactorGraph) -> Iterator[LabellingStep]:
        steps = -(-graph.remaining // self.labels_per_step)
        steps_a_round = -(-steps // self.constants.rounds)
        for step in range(steps):
            if step % steps_a_round == 0:
                self._next_round(graph)
            supported = graph.best_supported()
            promising = graph.least_approximate_entropy(supported, self.n)
            choice = graph.least_entropy(supported, promising, self.labels_per_step)
            yield choice
            if (step + 1) % steps_a_round:
                graph.tell_neighbours(choice)
            graph.commit(choice)

    @torch.inference_mode()
    def without_committing(self, task: Task) -> Prediction:
        """Predict with the same rounds, but fix no label until the end. This is the control for gradual labelling."""
        graph = self.graph(task)
        for _ in range(self.constants.rounds):
            self._next_round(graph)
        return Prediction.from_logits(graph.logits[..., task.n_support :].mT)

    def _next_round(self, graph: FactorGraph) -> None:
        constants, sharpening = self.constants, self.constants.sharpening
        if graph.rounds:
            beliefs = (sharpening * graph.logits).softmax(1)
            graph.membership = graph.membership.where(graph.labelled.unsqueeze(1), beliefs)
        # The first two rounds both refit, because the first had only the support to go on.
        graph.sum_factors(refit=graph.rounds == 0 or (graph.rounds - 1) % constants.rounds_a_refit == 0)
        if not self.shares:
            return
        assert graph.findings.belief_in_names is not None
        by_names = constants.shots_of_a_name * graph.findings.belief_in_names.view(-1, 1, 1)
        shots = min(graph.task.n_shot, constants.neutral_shots) + by_names
        bias = lean_by_size(graph.query_membership, self.shares, shots, constants.neutral_shots)
        if graph.findings.even is not None:
            queries = slice(graph.task.n_support, None)
            labelled = graph.labelled[:, None, queries]
            taken = (graph.query_membership * labelled).sum(-1, keepdim=True)
            start = sharpening * (torch.zeros_like(bias) if graph.shares is None else graph.shares)
            to_even = sinkhorn_bias(start, sharpening * graph.logits[..., queries], ~labelled, taken)
            bias = torch.where(graph.findings.even, to_even / sharpening, bias)
        if graph.findings.clustered is not None:
            bias = bias * graph.findings.clustered.view(-1, 1, 1)
        graph.add_shares(bias)
