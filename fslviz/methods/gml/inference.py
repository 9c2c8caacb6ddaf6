"""Algorithm 1: label the queries one by one, easiest first, each from the evidence before it."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from fslviz.methods.gml.factors import Family, Following, Neighbours, build_factors, support_distances
from fslviz.methods.gml.options import Options
from fslviz.methods.gml.rehearsal import rehearse
from fslviz.methods.gml.shares import evening, weak_pull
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
    others = below.sign()  # −1, and 0 for the likeliest
    ties = others.sum(1) + (logits.shape[1] - 1)
    return (ties - below.clamp_(min=-80).exp_().mul_(others).sum(1)).log_().neg_()


class Labelling:
    """A batch of episodes while they are being labelled. `choices()` runs it.

    `corrections` is (episodes, queries): the label to give a query in place of its own, or −1.
    """

    def __init__(self, task: Task, options: Options, corrections: Tensor | None = None) -> None:
        options = options.at(task.n_shot)
        self.task, self.options = task, options
        self.corrections = None if corrections is None else pad(corrections, (task.n_support, 0), value=-1)
        self.membership = task.support_members()  # (episodes, ways, images)
        self.labelled = self.membership.sum(1) > 0
        self.labels = pad(task.support_labels, (0, task.n_query))
        self.decided = torch.zeros_like(self.membership)  # each query's logits when it was labelled
        self.unary, self.neighbours = build_factors(task, options)
        self.families: list[Family] = [*self.unary, *([self.neighbours] if self.neighbours else [])]
        self.outlook = rehearse(task, self.unary, options)
        for family in self.families:
            if self.outlook and family.kind != "knowledge":
                family.strength = getattr(options, family.kind) * self.outlook.trust
        self.remaining = task.n_query
        self.round = self.refits = 0
        self.share_term = self._even_term = torch.zeros_like(self.membership[..., :1])
        # Every variable's sums, which `_sum_afresh` sets: by the factors, by the lines, and of evidential support.
        self.logits: Tensor
        self.guesses: Tensor
        self.support: Tensor

    def choices(self) -> Iterator[Choice]:
        """Yields each step before its labels become evidence, so that a recorder sees what it saw."""
        options = self.options
        if options.seeds and self.task.n_shot == 1:
            yield from self._seeds()
        steps = -(-self.remaining // options.labels_per_step)
        steps_per_round = -(-steps // (options.rounds or steps or 1))
        for step in range(steps):
            if step % steps_per_round == 0:
                self._sum_afresh()
            choice = self._choose(min(options.labels_per_step, self.remaining))
            yield choice
            self._label(choice, tell_neighbours=(step + 1) % steps_per_round > 0)

    def prediction(self) -> Prediction:
        queries = slice(self.task.n_support, None)
        return Prediction(self.labels[:, queries], self.decided[..., queries].mT.softmax(-1))

    def _seeds(self) -> Iterator[Choice]:
        """A second example for each class: the nearest pairs of centroid and query go first."""
        ccd = support_distances(self.task, self.task.grams(), self.options)
        # Nothing can be fitted yet, so the probabilities reported for a seed come from the prior.
        self.seed_weights = ccd.prior.tau * (ccd.x - ccd.prior.alpha) / ccd.x.shape[1]
        logits = self.seed_weights.sum(1)
        seeded = torch.zeros_like(logits[..., :1], dtype=torch.bool)
        for _ in range(min(self.task.n_way, self.task.n_query)):
            best = (
                logits.masked_fill(self.labelled.unsqueeze(1) | seeded, -torch.inf)
                .flatten(1)
                .argmax(1, keepdim=True)
            )
            variables, labels = best % logits.shape[-1], best // logits.shape[-1]
            seeded.scatter_(1, labels.unsqueeze(2), True)
            choice = Choice(variables, self._corrected(variables, labels), _columns(logits, variables))
            yield choice
            self._label(choice, tell_neighbours=False)

    def _sum_afresh(self) -> None:
        """One round: update the beliefs, refit the features if that is due, and sum every variable's factors."""
        options, neighbours = self.options, self.neighbours
        if options.soft and self.round:
            movement = (~self.labelled).unsqueeze(1).to(self.logits.dtype) * (
                1 if self.round == 1 else 1 - DAMPING
            )
            self.membership = self.membership.lerp((options.sharpening * self.logits).softmax(1), movement)
        # The first two rounds both refit, because the first may have had only the support to go on.
        due = self.round == 0 or (self.round - 1) % options.refit_every == 0
        self.round += 1
        self.refits += due
        for family in self.families:
            family.observe(self.membership)
            if due:
                family.fit(self.membership)
            elif isinstance(family, Following):
                family.weigh()
        self.logits, self.guesses = torch.zeros_like(self.membership), torch.zeros_like(self.membership)
        if due:
            self._unary_support = sum(
                (f.supports.sum((1, 2)) for f in self.unary), torch.zeros_like(self.logits[:, 0])
            )
        self.support = self._unary_support.clone()
        for family in self.unary:
            self.logits += family.weights.sum(1)
            self.guesses += family.guesses.sum(1)
        if neighbours:
            self.logits += neighbours.votes(neighbours.weights)
            self.guesses += neighbours.votes(neighbours.guesses)
            known = neighbours.at_other_end(self.labelled.unsqueeze(1).to(self.logits.dtype))[:, 0]
            self.support += (neighbours.supports * known).flatten(1, 2).sum(1)
        if options.shares:
            self.share_term = self._shares()
            self.logits += self.share_term
            self.guesses += self.share_term

    def _shares(self) -> Tensor:
        queries = slice(self.task.n_support, None)
        membership, labelled = self.membership[..., queries], self.labelled[:, None, queries]
        # One shot needs a guard against a class that swallows the rest. With more, large classes are believed.
        weak = weak_pull(membership, self.options.shares * (1.25 / self.task.n_shot - 1))
        if self.outlook is None:
            return weak
        sharpening = self.options.sharpening
        taken = (membership * labelled).sum(-1, keepdim=True)
        self._even_term = evening(self._even_term, sharpening * self.logits[..., queries], ~labelled, taken)
        return torch.where(self.outlook.even, self._even_term / sharpening, weak)

    def _choose(self, count: int) -> Choice:
        """Top m by evidential support, top n of those by approximate entropy, then the least entropy.

        With its neighbours clamped a variable's marginal is the softmax of `logits`: nothing is sampled.
        """
        supported = self._top(self.support, ~self.labelled, self.options.m)
        promising = (
            supported
            if self.options.n >= self.remaining
            else self._top(certainty(self.guesses), supported, self.options.n)
        )
        sureness = certainty(self.logits).masked_fill_(~promising, -torch.inf)
        variables = sureness.argmax(1, keepdim=True) if count == 1 else sureness.topk(count).indices
        logits = _columns(self.logits, variables)
        return Choice(variables, self._corrected(variables, logits.argmax(1)), logits, supported, promising)

    def _top(self, scores: Tensor, among: Tensor, count: int) -> Tensor:
        """Ties all stay, so that the order of the queries never decides."""
        if count >= self.remaining:
            return among
        scores = scores.masked_fill(~among, -torch.inf)
        return among & (scores >= scores.kthvalue(scores.shape[1] - count + 1, keepdim=True).values)

    def _corrected(self, variables: Tensor, labels: Tensor) -> Tensor:
        if self.corrections is None:
            return labels
        given = self.corrections.gather(1, variables)
        return torch.where(given < 0, labels, given)

    def _label(self, choice: Choice, tell_neighbours: bool) -> None:
        """From here on the variables are evidence, with their predicted labels."""
        one_hot = torch.zeros_like(choice.logits).scatter_(1, choice.labels.unsqueeze(1), 1)
        if tell_neighbours and self.neighbours:
            self._tell(
                self.neighbours, choice.variables, one_hot - _columns(self.membership, choice.variables)
            )
        columns = choice.variables.unsqueeze(1).expand_as(choice.logits)
        self.membership.scatter_(2, columns, one_hot)
        self.decided.scatter_(2, columns, choice.logits)
        self.labels.scatter_(1, choice.variables, choice.labels)
        self.labelled.scatter_(1, choice.variables, True)
        self.remaining -= choice.variables.shape[1]

    def _tell(self, neighbours: Neighbours, variables: Tensor, change: Tensor) -> None:
        """Within a round, a new label changes the sums of its neighbours alone."""

        def of_chosen(table: Tensor) -> Tensor:
            return _columns(table.flatten(1, 2), variables)  # (episodes, backbones × slots, chosen)

        others = of_chosen(neighbours.other).flatten(1)
        self.support.scatter_add_(1, others, of_chosen(neighbours.supports).flatten(1))
        others = others.unsqueeze(1).expand(-1, self.task.n_way, -1)
        for sums, values in ((self.logits, neighbours.weights), (self.guesses, neighbours.guesses)):
            sums.scatter_add_(2, others, (change.unsqueeze(2) * of_chosen(values).unsqueeze(1)).flatten(2))


def _columns(table: Tensor, variables: Tensor) -> Tensor:
    """(episodes, rows, images) to (episodes, rows, variables)."""
    return table.gather(2, variables.unsqueeze(1).expand(-1, table.shape[1], -1))
