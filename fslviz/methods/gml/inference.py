"""Algorithm 1: label the queries one by one, easiest first, each from the evidence before it."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from fslviz.methods.gml.factors import build_factors, support_distances
from fslviz.methods.gml.options import Options
from fslviz.methods.task import Prediction, Task

# Beliefs move only halfway each round: all of them changing at once would otherwise swing back and forth.
DAMPING = 0.5


@dataclass(frozen=True)
class Choice:
    """The variables that a step is about to label, and how they were found."""

    variables: Tensor  # (episodes, labels this step)
    labels: Tensor
    logits: Tensor  # (episodes, ways, labels this step)
    supported: Tensor | None = None  # (episodes, images): in the top m; None for a seed
    promising: Tensor | None = None  # in the top n


def certainty(logits: Tensor) -> Tensor:
    """The log odds of the likeliest class, over dimension 1.

    It orders variables as their entropy does, and keeps them apart where probabilities round to one.
    """
    below = logits - logits.amax(1, keepdim=True)
    top = below == 0
    return -(below.exp().masked_fill(top, 0).sum(1) + (top.sum(1) - 1)).clamp(min=1e-37).log()


class Labelling:
    """A batch of episodes while they are being labelled. `choices()` runs it."""

    def __init__(self, task: Task, options: Options) -> None:
        self.task, self.options = task, options
        self.membership = pad(task.support_one_hot().mT, (0, task.n_query))  # (episodes, ways, images)
        self.labelled = self.membership.sum(1) > 0
        self.labels = pad(task.support_labels, (0, task.n_query))
        self.decided = torch.zeros_like(self.membership)  # each query's logits when it was labelled
        self.unary, self.neighbours = build_factors(task, self.membership, options)
        self.remaining = task.n_query
        self.round = 0
        # Every variable's sums, which `_refit` sets: by the factors, by the lines, and of evidential support.
        self.logits: Tensor
        self.guesses: Tensor
        self.support: Tensor

    def choices(self) -> Iterator[Choice]:
        """Yields each step before its labels become evidence, so that a recorder sees what it saw."""
        options = self.options
        if options.seeds and self.task.n_shot == 1:
            yield from self._seeds()
        for _ in range(options.warm_up):
            self._refit()
        steps = -(-self.remaining // options.labels_per_step)
        steps_per_round = -(-steps // (options.rounds or steps or 1))
        for step in range(steps):
            if step % steps_per_round == 0:
                self._refit()
            choice = self._choose(min(options.labels_per_step, self.remaining))
            yield choice
            if (step + 1) % steps_per_round:
                self._tell_neighbours(choice)
            self._label(choice)

    def prediction(self) -> Prediction:
        queries = slice(self.task.n_support, None)
        return Prediction(self.labels[:, queries], self.decided[..., queries].mT.softmax(-1))

    def _seeds(self) -> Iterator[Choice]:
        """A second example for each class: the nearest pairs of centroid and query go first."""
        ccd = support_distances(self.task, self.task.grams(), self.options)
        # Nothing can be fitted yet, so the probabilities reported for a seed come from the prior.
        self.seed_weights = ccd.prior.tau * (ccd.x - ccd.prior.alpha) / ccd.x.shape[1]
        logits = self.seed_weights.sum(1)
        for _ in range(min(self.task.n_way, self.task.n_query)):
            closed = self.labelled.unsqueeze(1) | (self.membership.sum(-1, keepdim=True) > 1)
            best = logits.masked_fill(closed, -torch.inf).flatten(1).argmax(1, keepdim=True)
            variables = best % logits.shape[-1]
            choice = Choice(variables, best // logits.shape[-1], _columns(logits, variables))
            yield choice
            self._label(choice)

    def _refit(self) -> None:
        """Fit every feature to the evidence, and sum the factors on every variable afresh."""
        options, neighbours = self.options, self.neighbours
        if options.soft and self.round:
            beliefs = self.logits.softmax(1)
            if self.round > 1:
                beliefs = torch.lerp(beliefs, self.membership, DAMPING)
            self.membership = torch.where(self.labelled.unsqueeze(1), self.membership, beliefs)
        self.round += 1
        held = self.membership[..., self.task.n_support :].sum(-1, keepdim=True) + 1
        self.share_term = -options.shares * (held / held.mean(1, keepdim=True)).log()
        self.logits = self.share_term.expand_as(self.membership).clone()
        self.guesses = self.logits.clone()
        self.support = torch.zeros_like(self.logits[:, 0])
        for family in self.unary:
            family.fit(self.membership)
            self.logits += family.weights.sum(1)
            self.guesses += family.guesses.sum(1)
            self.support += family.supports.sum((1, 2))
        if options.knn:
            neighbours.fit(self.membership)
            self.logits += neighbours.votes(neighbours.weights)
            self.guesses += neighbours.votes(neighbours.guesses)
            self.support += (
                neighbours.supports * neighbours.at_other_end(self.labelled.unsqueeze(1))[:, 0]
            ).sum((1, 2))

    def _choose(self, count: int) -> Choice:
        """Top m by evidential support, top n of those by approximate entropy, then the least entropy.

        With its neighbours clamped a variable's marginal is the softmax of `logits`: nothing is sampled.
        """
        supported = self._top(self.support, ~self.labelled, self.options.m)
        promising = self._top(certainty(self.guesses), supported, self.options.n)
        variables = certainty(self.logits).masked_fill(~promising, -torch.inf).topk(count).indices
        logits = _columns(self.logits, variables)
        return Choice(variables, logits.argmax(1), logits, supported, promising)

    def _top(self, scores: Tensor, among: Tensor, count: int) -> Tensor:
        """Ties all stay, so that the order of the queries never decides."""
        if count >= self.remaining:
            return among
        scores = scores.masked_fill(~among, -torch.inf)
        return among & (scores >= scores.topk(count, sorted=False).values.amin(-1, keepdim=True))

    def _tell_neighbours(self, choice: Choice) -> None:
        """Between refits, a new label changes the sums of its neighbours alone."""
        if not self.options.knn:
            return
        neighbours = self.neighbours
        change = one_hot(choice.labels, self.task.n_way).mT - _columns(self.membership, choice.variables)

        def of_chosen(table: Tensor) -> Tensor:
            return _columns(table.flatten(1, 2), choice.variables)  # (episodes, backbones × slots, chosen)

        others = of_chosen(neighbours.other).flatten(1)
        self.support.scatter_add_(1, others, of_chosen(neighbours.supports).flatten(1))
        others = others.unsqueeze(1).expand(-1, self.task.n_way, -1)
        for sums, values in ((self.logits, neighbours.weights), (self.guesses, neighbours.guesses)):
            sums.scatter_add_(2, others, (change.unsqueeze(2) * of_chosen(values).unsqueeze(1)).flatten(2))

    def _label(self, choice: Choice) -> None:
        """From here on the variables are evidence, with their predicted labels."""
        columns = choice.variables.unsqueeze(1).expand_as(choice.logits)
        self.membership.scatter_(
            2, columns, one_hot(choice.labels, self.task.n_way).mT.to(self.membership.dtype)
        )
        self.decided.scatter_(2, columns, choice.logits)
        self.labels.scatter_(1, choice.variables, choice.labels)
        self.labelled.scatter_(1, choice.variables, True)
        self.remaining -= choice.variables.shape[1]


def _columns(table: Tensor, variables: Tensor) -> Tensor:
    """(episodes, rows, images) to (episodes, rows, variables)."""
    return table.gather(2, variables.unsqueeze(1).expand(-1, table.shape[1], -1))
