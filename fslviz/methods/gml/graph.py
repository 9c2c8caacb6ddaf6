"""The factor graph of a batch of episodes, while they are being labelled."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from fslviz.methods.gml.factors import ALL, Family, NeighbourFactors, Unary
from fslviz.methods.task import Prediction, Task


@dataclass(frozen=True)
class LabellingStep:
    """The variables that a step is about to label, and how they were found."""

    variables: Tensor  # (episodes, labels this step)
    labels: Tensor
    logits: Tensor  # (episodes, ways, labels this step)
    supported: Tensor | None = None  # (episodes, images): in the top m; None for a seed
    promising: Tensor | None = None  # (episodes, images): in the top n; None for a seed
    seed_weights: Tensor | None = None  # (episodes, backbones, ways, images)
    seed_slope: float = 0.0  # what one more unit of cosine adds to a seed's weight


@dataclass(frozen=True)
class Findings:
    """What our GML variant decides before the first label. A field is None if its option is off."""

    recentred: Tensor | None = None  # (episodes,), from 0 to 1: see destyling.py
    flattened: Tensor | None = None
    even: Tensor | None = None  # (episodes, 1, 1): the classes' shares are held even
    clustered: Tensor | None = None  # (episodes,): the queries form clusters, which the centroids can follow
    belief_in_names: Tensor | None = None  # (episodes,), and zero without text knowledge
    backbone_weights: Tensor | None = None  # (episodes, backbones, 1, 1), summing to one


def certainty(logits: Tensor) -> Tensor:
    """Compute the log odds of the likeliest class, over dimension 1.

    It orders variables as their entropy does, and keeps them apart where probabilities round to one.
    """
    below = logits - logits.amax(1, keepdim=True)
    others = below.sign()  # −1, and 0 for the likeliest
    ties = others.sum(1) + (logits.shape[1] - 1)
    return (ties - below.clamp_(min=-80).exp_().mul_(others).sum(1)).log_().neg_()


class FactorGraph:
    """GML's factor graph for a batch of episodes. Its variables are the images, with the support first."""

    def __init__(
        self,
        task: Task,
        unary: list[Unary],
        neighbours: NeighbourFactors | None,
        m: int,
        findings: Findings | None = None,
        soft: bool = False,
    ) -> None:
        self.m = m  # how many candidates evidential support keeps
        self.soft = soft  # Unlabelled queries count as evidence, by their probabilities.
        self.task, self.unary, self.neighbours, self.findings = (
            task,
            unary,
            neighbours,
            findings or Findings(),
        )
        self.families: list[Family] = [*unary, *([neighbours] if neighbours else [])]
        self.membership = task.support_members()  # (episodes, ways, images)
        self.labelled = self.membership.sum(1) > 0
        self.labels = pad(task.support_labels, (0, task.n_query))
        self.remaining, self.rounds = task.n_query, 0
        self.corrections: Tensor | None = None
        self.shares: Tensor | None = None  # (episodes, ways, 1)
        self._decided = torch.zeros_like(self.membership)  # each query's logits when it was labelled
        # `sum_factors` sets each variable's sums: of the factors' weights (`logits`), of the regression lines'
        # predictions (`guesses`), and of evidential support (`support`).
        self.logits: Tensor
        self.guesses: Tensor
        self.support: Tensor | None = None
        self._certainties: Tensor | None = None

    @property
    def certainties(self) -> Tensor:
        """The `certainty` of `logits` and of `guesses`, as (episodes, 2, images).

        It is cached, because recomputing all of it at every step would take cubic time.
        """
        if self._certainties is None:
            self._certainties = certainty(torch.stack([self.logits, self.guesses], 2))
        return self._certainties

    @property
    def query_membership(self) -> Tensor:
        return self.membership[..., self.task.n_support :]

    def correcting(self, corrections: Tensor | None) -> "FactorGraph":
        """Set the labels (episodes, queries) that override the predicted ones. −1 leaves a query uncorrected."""
        self.corrections = (
            None if corrections is None else pad(corrections, (self.task.n_support, 0), value=-1)
        )
        return self

    def prediction(self) -> Prediction:
        queries = slice(self.task.n_support, None)
        return Prediction(self.labels[:, queries], self._decided[..., queries].mT.softmax(-1))

    def sum_factors(self, refit: bool) -> None:
        """Update the factors from the evidence, refit them if `refit` is set, and sum them for every variable.

        Evidential support only picks the `m` candidates, so it is not summed once all that remain are among them.
        """
        untouched = not self.rounds and self.remaining == self.task.n_query
        counted = slice(self.task.n_support) if untouched else ALL
        self.rounds += 1
        for family in self.families:
            family.observe(self.membership, counted)
            if refit:
                family.fit(self.membership, counted)
            elif family.moves:
                family.weigh()
        if refit:
            nothing = torch.zeros_like(self.membership)
            self._still = _with_factors_added(
                [family for family in self.unary if not family.moves], nothing, nothing
            )
        self.logits, self.guesses = _with_factors_added(
            [family for family in self.unary if family.moves], *self._still
        )
        self._certainties = None
        self.support = self._summed_support(refit) if self.m < self.remaining else None
        if neighbours := self.neighbours:
            self.logits += neighbours.votes(neighbours.weights, self.membership)
            self.guesses += neighbours.votes(neighbours.guesses, self.membership)

    def _summed_support(self, refitted: bool) -> Tensor:
        if refitted:
            nothing = torch.zeros_like(self.membership[:, 0])
            self._unary_support = sum((family.supports().sum((1, 2)) for family in self.unary), nothing)
        if not self.neighbours:
            return self._unary_support
        if refitted:
            self._knn_supports = self.neighbours.supports()
        known = self.labelled.unsqueeze(1).to(self.logits.dtype)
        return self._unary_support + self.neighbours.votes(self._knn_supports, known)[:, 0]

    def add_shares(self, bias: Tensor) -> None:
        self.shares, self._certainties = bias, None
        self.logits += bias
        self.guesses += bias

    def best_supported(self) -> Tensor:
        """Return a mask (episodes, images) of the `m` unlabelled images with the most evidential support."""
        if self.support is None or self.m >= self.remaining:
            return ~self.labelled
        return _top(self.support, ~self.labelled, self.m)

    def least_approximate_entropy(self, among: Tensor, count: int) -> Tensor:
        """Narrow the mask `among` to the `count` variables with the least entropy by the regression lines."""
        return among if count >= self.remaining else _top(self.certainties[:, 1], among, count)

    def least_entropy(self, supported: Tensor, promising: Tensor, count: int) -> LabellingStep:
        """Choose the `count` promising variables with the least entropy, and their labels.

        With its neighbours clamped, a variable's marginal is the softmax of `logits`, so nothing is sampled.
        """
        sureness = self.certainties[:, 0].where(promising, -torch.inf)
        count = min(count, self.remaining)
        variables = sureness.argmax(1, keepdim=True) if count == 1 else sureness.topk(count).indices
        logits = _columns(self.logits, variables)
        return LabellingStep(
            variables, self._corrected(variables, logits.argmax(1)), logits, supported, promising
        )

    def seed(self, variables: Tensor, labels: Tensor, weights: Tensor, slope: float) -> LabellingStep:
        logits = _columns(weights.sum(1), variables)
        return LabellingStep(
            variables, self._corrected(variables, labels), logits, seed_weights=weights, seed_slope=slope
        )

    def commit(self, choice: LabellingStep) -> None:
        """Fix the chosen variables' labels, so that they count as evidence from now on."""
        columns = choice.variables.unsqueeze(1).expand_as(choice.logits)
        self.membership.scatter_(2, columns, _one_hot(choice))
        self._decided.scatter_(2, columns, choice.logits)
        self.labels.scatter_(1, choice.variables, choice.labels)
        self.labelled.scatter_(1, choice.variables, True)
        self.remaining -= choice.variables.shape[1]

    def tell_neighbours(self, choice: LabellingStep) -> None:
        """Update the sums of the chosen variables' mutual neighbours, and no others. Call this before `commit`."""
        if (neighbours := self.neighbours) is None:
            return

        def of_chosen(table: Tensor) -> Tensor:
            return _columns(table.flatten(1, 2), choice.variables)  # (episodes, backbones × slots, chosen)

        change = _one_hot(choice) - _columns(self.membership, choice.variables)
        others = of_chosen(neighbours.other).flatten(1)
        if self.support is not None:
            self.support.scatter_add_(1, others, of_chosen(self._knn_supports).flatten(1))
        others, changed = others.unsqueeze(1).expand(-1, self.task.n_way, -1), []
        for sums, values in ((self.logits, neighbours.weights), (self.guesses, neighbours.guesses)):
            sums.scatter_add_(2, others, (change.unsqueeze(2) * of_chosen(values).unsqueeze(1)).flatten(2))
            changed.append(sums.gather(2, others))
        self.certainties.scatter_(2, others[:, :2], certainty(torch.stack(changed, 2)))

    def _corrected(self, variables: Tensor, labels: Tensor) -> Tensor:
        if self.corrections is None:
            return labels
        given = self.corrections.gather(1, variables)
        return torch.where(given < 0, labels, given)


def _with_factors_added(families: list[Unary], logits: Tensor, guesses: Tensor) -> tuple[Tensor, Tensor]:
    """Return copies of `logits` and `guesses` with these families' factors added."""
    logits, guesses = logits.clone(), guesses.clone()
    for family in families:
        for weights, predicted in zip(family.weights.unbind(1), family.guesses.unbind(1), strict=True):
            logits += weights
            guesses += predicted
    return logits, guesses


def _top(scores: Tensor, among: Tensor, count: int) -> Tensor:
    """Return a mask of the `count` best scores within `among`. All ties stay, so query order never decides."""
    scores = scores.where(among, -torch.inf)
    return among & (scores >= scores.topk(count, sorted=False).values.amin(-1, keepdim=True))


def _one_hot(choice: LabellingStep) -> Tensor:
    return torch.zeros_like(choice.logits).scatter_(1, choice.labels.unsqueeze(1), 1)


def _columns(table: Tensor, variables: Tensor) -> Tensor:
    """Select the columns of `variables`: from (episodes, rows, images) to (episodes, rows, variables)."""
    return table.gather(2, variables.unsqueeze(1).expand(-1, table.shape[1], -1))
