"""The paper's Algorithm 1: label the queries one by one, easiest first, each from the evidence before it."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from fslviz.methods.class_names import belief_in_names
from fslviz.methods.gml.engine import GML
from fslviz.methods.gml.factors import (
    MovingCentroid,
    NeighbourFactors,
    Unary,
    knowledge_distances,
    support_distances,
)
from fslviz.methods.gml.graph import FactorGraph, LabellingStep
from fslviz.methods.gml.influence import Priors
from fslviz.methods.gml.shares import lean_by_size
from fslviz.methods.task import Task

WIDE_PRIORS = Priors(prior_width=4.0)
NEUTRAL_SHOTS = 1.25  # for the factor on shares, which is off unless asked for


@dataclass(frozen=True)
class PaperGML(GML):
    def graph(self, task: Task) -> FactorGraph:
        """Build CCD and KNN factors for each backbone. The other kinds are our additions, and are off by default."""
        grams, unary = task.grams(), list[Unary]()
        if self.ccd:
            unary.append(support_distances(task, grams, self.ccd, WIDE_PRIORS))
        if self.following:
            unary.append(MovingCentroid(task, grams, self.following, WIDE_PRIORS))
        if self.knowledge:
            unary.append(
                knowledge_distances(task, self.knowledge, self.text, belief_in_names(task), WIDE_PRIORS)
            )
        neighbours = (
            NeighbourFactors(grams, self.knn, WIDE_PRIORS, self.k, mutual=False) if self.knn else None
        )
        return FactorGraph(task, unary, neighbours, self.m)

    def choices(self, graph: FactorGraph) -> Iterator[LabellingStep]:
        if graph.task.n_shot == 1:
            yield from _seeds(graph)
        while graph.remaining:
            graph.sum_factors(refit=True)  # θ, τ and α, on the evidence so far
            if self.shares:
                graph.add_shares(
                    lean_by_size(graph.query_membership, self.shares, graph.task.n_shot, NEUTRAL_SHOTS)
                )
            supported = graph.best_supported()
            promising = graph.least_approximate_entropy(supported, self.n)
            choice = graph.least_entropy(supported, promising, self.labels_per_step)
            yield choice
            graph.commit(choice)


def _seeds(graph: FactorGraph) -> Iterator[LabellingStep]:
    """Label one seed query for each class of a one-shot episode, taking the nearest centroid-query pairs first."""
    task = graph.task
    ccd = support_distances(task, task.grams(), 1.0, WIDE_PRIORS)
    # Nothing can be fitted yet, so the probabilities reported for a seed come from the prior.
    weights = ccd.strength * ccd.prior.tau * (ccd.x - ccd.prior.alpha)
    logits = weights.sum(1)  # (episodes, ways, images)
    seeded = torch.zeros_like(logits[..., :1], dtype=torch.bool)
    for _ in range(min(task.n_way, task.n_query)):
        open_pairs = logits.masked_fill(graph.labelled.unsqueeze(1) | seeded, -torch.inf)
        best = open_pairs.flatten(1).argmax(1, keepdim=True)
        variables, labels = best % logits.shape[-1], best // logits.shape[-1]
        seeded.scatter_(1, labels.unsqueeze(2), True)
        choice = graph.seed(variables, labels, weights, -ccd.prior.tau / len(task.features))
        yield choice
        graph.commit(choice)
