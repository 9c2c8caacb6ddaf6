"""Label every picture from four kinds of evidence, each weighed by how well it predicts the known labels.

They are a regression on the labelled pictures, the class names, centroids that move with the batch, and the votes of
neighbours. A labelled picture is left out of its own evidence, which is what lets its label judge that evidence.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.methods.mixture.belonging import belonging
from fslviz.methods.mixture.clusters import Beliefs, Clusters
from fslviz.methods.mixture.constants import MIXTURE, MixtureConstants
from fslviz.methods.mixture.pool import Known, Pool
from fslviz.methods.mixture.regression import log_distance_to_nearest, parts_of, regression, weights_of_labels
from fslviz.methods.mixture.stacking import fitted_weights, share_of_guesswork

KINDS = ("regression", "names", "centroids", "votes")
# These limits bound the running time.
_LIKELIEST, _MOST_REGRESSED, _MOST_JUDGING = 5, 1_000, 200
_FOLDS, _MOST_REPEATED = 3, 200_000  # The latter limits pictures × classes.
_FLATTEST, _LEAST_DOUBT = 0.2, 0.01  # the least calibration exponent, and the least doubt about the names


@dataclass(frozen=True)
class Inference:
    probabilities: Tensor  # (episodes, pictures, ways), if the picture is of any class
    belongs: Tensor  # (episodes, pictures)
    doubt: Tensor  # (episodes, pictures): the chance of a wrong label that the evidence itself admits
    weights: Tensor  # (episodes, kinds), each as a multiple of its constant
    guesswork: Tensor  # (episodes,): how far the probabilities were blended with equal ones


class _Run:
    """One run of the inference. Tables of all pictures by all classes are computed in chunks."""

    def __init__(self, pool: Pool, known: Known, constants: MixtureConstants) -> None:
        self.pool, self.known, self.constants = pool, known, constants
        self.squares = torch.linalg.vector_norm(pool.vectors, dim=-1).square()
        self.shots = len(known.rows) / pool.ways
        self.regressed = known.at_most(max(_MOST_REGRESSED, pool.ways))
        self.scores = regression(pool, self.regressed, constants)
        self.scale = torch.tensor([getattr(constants, kind) for kind in KINDS], device=known.rows.device)
        self.judges = judges = self.regressed.at_most(_MOST_JUDGING, in_whole_classes=True)
        # The judges are the labelled pictures on which the weights are fitted. The only picture of its class cannot be
        # predicted from another, so it tests the names alone.
        self.has_company = (judges.labels[..., None] == self.regressed.labels[:, None]).sum(-1) > 1
        self.tested = self.has_company | (judges.rows >= pool.examples)
        self.counts = weights_of_labels(pool, judges.rows, constants)
        self.nearest, self.nearest_refused = (
            log_distance_to_nearest(pool, self.squares, rows) if len(rows) else None
            for rows in (self.regressed.rows, known.refused[-_MOST_REGRESSED:])
        )

    @cached_property
    def belief(self) -> Tensor | float:
        """The trust in the class names. Each answer that the names predict raises it, and each miss lowers it."""
        if not (names := self.pool.names):
            return 0.0
        rows, labels, surprises = self.judges.rows, self.judges.labels[..., None], self.constants.surprises
        # Many answers are of odd pictures, which even good names predict only weakly.
        foreseen = (self.constants.names / 2 * names.scores[:, rows]).softmax(-1).gather(2, labels)[..., 0]
        evidence = ((1 - surprises) * self.pool.ways * foreseen + surprises).log() * (
            rows >= self.pool.examples
        )
        return (names.belief.logit(_LEAST_DOUBT) + evidence.sum(1)).sigmoid() * (names.belief > 0)

    def weights(self, clusters: Clusters | None) -> tuple[Tensor, Tensor]:
        """Fit the weights of the evidence, as multiples of their constants. Also return the judges' probabilities."""
        rows, names = self.judges.rows, self.pool.names
        scores = self.scores.new_zeros(len(KINDS), len(self.scores), len(rows), self.pool.ways)
        scores[0] = self.scores[:, rows]
        if clusters:
            scores[2] = clusters.nearness(clusters.distances(rows))
            clusters.add_votes(scores[3], rows)
        scores *= self.has_company[..., None]
        priors, shots = self.scores.new_ones(len(self.scores), len(KINDS)), max(1, self.shots)
        # The more labels there are, the more the regression knows, and the less a cluster adds.
        priors[:, 1], priors[:, 2] = self.belief, 1 / shots
        priors[:, 0] -= self.constants.names_displace * priors[:, 1] / shots
        unlabelled = (self.squares.shape[1] - len(self.known.rows)) / self.pool.ways
        priors[:, 2:] *= unlabelled / (unlabelled + self.constants.clusters_from)
        if names:
            scores[1] = names.scores[:, rows]
        scores = scores.movedim(0, -1) * self.scale
        # The examples already count in the trust in the names, so a class's only example is not counted again.
        counts = self.counts * self.tested
        weights = fitted_weights(scores, self.judges.labels, counts, priors, self.constants.prior_width)
        return weights, (scores @ weights[:, None, :, None])[..., 0].softmax(-1)

    def beliefs(
        self, weights: Tensor, clusters: Clusters | None, out: Tensor | None
    ) -> tuple[Beliefs, Tensor]:
        """Compute the beliefs, and each picture's squared distance to its centroids. `out` gets all probabilities."""
        by_regression, by_names, by_centroids, by_votes = (weights * self.scale).T[..., None, None]
        likeliest, remote = [], []
        for part in parts_of(self.pool, self.pool.ways):
            logits = by_regression * self.scores[:, part]
            if self.pool.names:
                logits.addcmul_(self.pool.names.scores[:, part], by_names)
            if clusters:
                distances = clusters.distances(part)
                clusters.add_votes(
                    logits.addcmul_(clusters.nearness(distances), by_centroids), part, by_votes
                )
            probabilities = logits.softmax(-1)
            likeliest.append(top := probabilities.topk(min(_LIKELIEST, self.pool.ways)))
            if clusters:
                remote.append((distances.gather(2, top.indices) * top.values).sum(-1) / top.values.sum(-1))
            if out is not None:
                out[:, part] = probabilities
        shares, classes = (torch.cat(each, dim=1) for each in zip(*likeliest, strict=True))
        to_centroids = torch.cat(remote, dim=1) if clusters else self.squares
        return Beliefs(classes, normalize(shares, p=1, dim=-1)), to_centroids

    def clusters(self, beliefs: Beliefs, belongs: Tensor) -> Clusters:
        rows, labels = self.known.rows, self.known.labels[..., None]
        classes, shares = beliefs.classes.clone(), beliefs.shares * belongs[..., None]
        # A labelled picture is wholly of its class. Its other places name other classes, so that none is named twice.
        classes[:, rows] = (labels + torch.arange(classes.shape[-1], device=labels.device)) % self.pool.ways
        shares[:, rows], shares[:, rows, 0], shares[:, self.known.refused] = 0, 1, 0
        counts = torch.ones_like(belongs).index_fill_(1, rows, self.constants.labelled_weight)
        return Clusters(self.pool, self.squares, Beliefs(classes, shares), counts, self.constants.by_size)

    def belongs(self, to_centroids: Tensor, trust_in_names: Tensor) -> Tensor:
        pool, constants, rows = self.pool, self.constants, self.judges.rows
        lead, trust = torch.zeros_like(to_centroids), trust_in_names.clamp(max=1)[:, None]
        if pool.names and pool.names.leads is not None:
            lead = pool.names.leads
        shares = constants.smoothing * pool.neighbours.shares
        remoteness, lead = (
            (each + pool.neighbours.total(each, shares)) / (1 + shares.sum(-1))
            for each in (to_centroids.clamp(min=1e-3).log(), lead)
        )
        # The distance to the nearest is not smoothed, as a labelled picture's neighbours are nearest to itself.
        if self.nearest is not None:
            remoteness = remoteness.lerp(
                self.nearest, self.shots / (self.shots + constants.nearest_from_shots)
            )
            if self.nearest_refused is not None:
                remoteness += (self.nearest - self.nearest_refused).clamp(min=0)
        # While few members are confirmed, the batch stands in for them, but for pictures that the names rule out.
        stand_ins = (remoteness - constants.lead * trust * lead.clamp(min=-constants.misfit))[
            :, pool.examples :
        ]
        fitting = normalize(1.001 - trust * (lead[:, pool.examples :] < -constants.misfit), p=1, dim=1)
        remoteness = remoteness - constants.lead * trust * lead
        counts = torch.cat([self.has_company & (self.counts == 1), constants.batch_weight * fitting], dim=1)
        return belonging(remoteness, torch.cat([remoteness[:, rows], stand_ins], dim=1), counts)

    def all_rounds(self) -> tuple[Inference, Tensor]:
        """Run all rounds, and return the uncalibrated inference and the probabilities of the judges."""
        weights, of_judges = self.weights(None)
        (beliefs, _), belongs = self.beliefs(weights, None, None), torch.ones_like(self.squares)
        probabilities = torch.empty_like(self.scores)
        for rounds_left in reversed(range(self.constants.rounds)):
            clusters = self.clusters(beliefs, belongs)
            weights, of_judges = self.weights(clusters)
            beliefs, to_centroids = self.beliefs(weights, clusters, None if rounds_left else probabilities)
            belongs = self.belongs(to_centroids, weights[:, 1])
        doubt = 1 - probabilities.amax(-1)
        return Inference(probabilities, belongs, doubt, weights, torch.zeros_like(doubt[:, 0])), of_judges


def infer(pool: Pool, known: Known, constants: MixtureConstants = MIXTURE) -> Inference:
    run = _Run(pool, known, constants)
    found, of_judges = run.all_rounds()
    probabilities, belongs, weights = found.probabilities, found.belongs, found.weights
    # An answer sways its neighbours, which then vote for it. So on small jobs, answers are scored by cross-validation.
    answers = (run.judges.rows >= pool.examples).nonzero()[:, 0]
    folds = min(_FOLDS, len(answers)) if probabilities.numel() <= _MOST_REPEATED else 0
    for fold in (answers[first::_FOLDS] for first in range(folds)):
        kept = ~torch.isin(known.rows, hidden := run.judges.rows[fold])
        without = _Run(pool, Known(known.rows[kept], known.labels[:, kept], known.refused), constants)
        of_judges[:, fold] = without.all_rounds()[0].probabilities[:, hidden]
    # The only example of a class tests nothing but the names, so it counts as far as those are trusted.
    counts = run.counts * weights[:, 1:2].clamp(max=1).where(~run.tested, 1)
    logits, ones = of_judges.clamp(min=1e-12).log(), torch.ones_like(weights[:, :1])
    power = fitted_weights(
        logits[..., None], run.judges.labels, run.counts * run.tested, ones, constants.prior_width
    )
    probabilities.pow_(power := power.clamp(min=_FLATTEST)[..., None]).div_(
        probabilities.sum(-1, keepdim=True)
    )
    sure, guesses = (power * logits).softmax(-1).max(-1)
    guesswork = share_of_guesswork(sure, (guesses == run.judges.labels).to(sure), counts, pool.ways)
    # However well the examples predict each other, only answers can vouch for a batch that is unlike them.
    guesswork = torch.maximum(guesswork, pool.shifted.to(guesswork) / (2 + len(answers)))
    probabilities.mul_(1 - guesswork.view(-1, 1, 1)).add_(guesswork.view(-1, 1, 1) / pool.ways)
    probabilities[:, known.rows] = torch.zeros_like(probabilities[:, known.rows]).scatter_(
        2, known.labels[..., None], 1
    )
    belongs[:, known.rows], belongs[:, known.refused] = 1, 0
    return replace(found, guesswork=guesswork)
