"""The factors of GML's graph. Variables are images, support first; a factor's weight is strength·θ·τ·(x − α).

`membership` is (episodes, ways, images): one-hot for a labelled image, and for an unlabelled one its
probabilities, or zeros when it does not count. Images come last in every shape so that loops vectorise.
`counted` is a slice of the images outside which all membership is zero, and work can be saved.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from fslviz.methods.gml.influence import Prior, Priors, fit_line, refit, support_logit
from fslviz.methods.gml.selection import nearest_others
from fslviz.methods.neighbour_sums import sum_over_neighbours
from fslviz.methods.task import Task

NEWTON_STEPS = 2
ALL = slice(None)


class Family:
    """All factors of one kind, with a feature x for each backbone. `fit` sets the tensors below, shaped like x."""

    moves = False  # whether x changes with the evidence
    theta: Tensor
    weights: Tensor  # what the factors add to the logits
    guesses: Tensor  # what the regression lines predict

    def __init__(self, kind: str, x: Tensor, strength: float, prior: Prior) -> None:
        self.kind, self.x, self.prior = kind, x, prior
        self.sigmoid = prior.sigmoid(like=x[:, :, 0, :1])
        self.strength = torch.full_like(x[:, :, :1, :1], strength / x.shape[1])

    def cases(self, membership: Tensor, counted: slice) -> tuple[Tensor, Tensor]:
        """Return how much each x of the `counted` images counts as a match, and how much as a mismatch."""
        raise NotImplementedError

    def observe(self, membership: Tensor, counted: slice = ALL) -> None:
        """Update x from the current class memberships. Only a family that `moves` has anything to do."""

    def fit(self, membership: Tensor, counted: slice = ALL) -> None:
        positive, negative = (part.flatten(2) for part in self.cases(membership, counted))
        x = self.x[..., counted].flatten(2)  # (episodes, backbones, cases)
        self.line = fit_line(x, positive, negative)
        self.sigmoid = refit(
            self.sigmoid, x, positive, negative, self.prior, membership.shape[1], NEWTON_STEPS
        )
        self.theta = self._confidence(self.x.flatten(2))
        self.weigh()

    def weigh(self) -> None:
        x, strength = self.x.flatten(2), self.strength[..., 0]
        self.weights = self.sigmoid(x, strength).view_as(self.x).mul_(self.theta)
        self.guesses = self.line.predict(x, strength).view_as(self.x)

    def supports(self) -> Tensor:
        """Return each factor's evidential support as logit(e), which Dempster's rule sums."""
        return support_logit(self.theta)

    def _confidence(self, x: Tensor) -> Tensor:
        return self.line.confidence(x).view_as(self.x)


class Unary(Family):
    """Unary factors, whose x is an image's distance to each class: (episodes, backbones, ways, images)."""

    def __init__(
        self, kind: str, x: Tensor, strength: float, priors: Priors, measured: Tensor | None = None
    ) -> None:
        super().__init__(kind, x, strength, priors.of_distances())
        self.measured = measured  # False where leaving an image out leaves its class with no centroid

    def cases(self, membership: Tensor, counted: slice) -> tuple[Tensor, Tensor]:
        own = membership[..., counted]
        negative = own.sum(1, keepdim=True) - own
        positive = own if self.measured is None else own * self.measured[..., counted]
        return positive.unsqueeze(1), negative.unsqueeze(1)


class MovingCentroid(Unary):
    """Factors on the distance to moving centroids: 1 − an image's mean cosine to a class's other members.

    Unlike the cosine to a normalised centroid, this falls as a class grows diffuse. `cohesion` is the share of a
    class's own tightness that is taken off. It sets the diagonal of `grams` to zero, in place.
    """

    moves = True

    def __init__(
        self,
        task: Task,
        grams: Tensor,
        strength: float,
        priors: Priors,
        support_weight: float = 1.0,
        cohesion: float = 0.0,
    ) -> None:
        self.similarities, self.cohesion = grams, cohesion
        self.similarities.diagonal(dim1=2, dim2=3).zero_()
        self.counts_for = grams.new_ones(grams.shape[-1])
        self.counts_for[: task.n_support] = support_weight
        # x is a placeholder of the right shape until `observe` is first called.
        super().__init__("following", grams[:, :, : task.n_way], strength, priors)

    def cosines(self, membership: Tensor, counted: slice = ALL) -> tuple[Tensor, Tensor]:
        """Return each image's mean cosine to each class, and a mask of where the class has any other member."""
        members = membership * self.counts_for
        others = members.sum(-1, keepdim=True) - members
        sums = members[:, None, :, counted] @ self.similarities[:, :, counted]
        tightness = _tightness(sums, members, others) if self.cohesion else None
        cosines = sums.mul_(others.clamp(min=1e-3).reciprocal_().unsqueeze(1))
        return cosines if tightness is None else cosines.sub_(self.cohesion * tightness), others > 1e-3

    def observe(self, membership: Tensor, counted: slice = ALL) -> None:
        cosines, self.measured = self.cosines(membership, counted)
        self.members = membership * self.counts_for
        self.x = 1 - cosines


def _tightness(sums: Tensor, members: Tensor, others: Tensor) -> Tensor:
    """Return the mean cosine between two members of each class. A class of one takes the others' average."""
    pairs = (members * others).sum(-1, keepdim=True).unsqueeze(1)
    within = (sums * members.unsqueeze(1)).sum(-1, keepdim=True)
    return (within + within.sum(2, keepdim=True) / pairs.sum(2, keepdim=True).clamp(min=1e-3)) / (pairs + 1)


class NeighbourFactors(Family):
    """KNN factors, whose x is the cosine to each of an image's k nearest: (episodes, backbones, k, images).

    Mutual neighbours are listed from both ends. Unless only those count, a `one_way` pair is a factor of its other
    end too. Listing it there would pad every image to the degree of the largest hub.
    """

    def __init__(self, grams: Tensor, strength: float, priors: Priors, k: int, mutual: bool) -> None:
        x, self.other, returned = (table.mT.contiguous() for table in _nearest(grams, k))
        self.one_way = None if mutual else (~returned).to(x.dtype)
        self.filled = returned.to(x.dtype) if mutual else torch.ones_like(x)
        self._counts = self.filled - returned / 2  # so that a pair counts once
        self._other_by_image = _by_image(self.other).contiguous()
        super().__init__("knn", x * self.filled, strength, priors.of_neighbours())

    def cases(self, membership: Tensor, counted: slice) -> tuple[Tensor, Tensor]:
        own, counts = membership[:, :, None, None, counted], self._counts[..., counted]
        theirs = membership.gather(2, self._others(membership, counted)).unflatten(2, counts.shape[1:])
        all_pairs = theirs.sum(1).mul_(own.sum(1))
        same = theirs.mul_(own).sum(1)
        return counts * same, all_pairs.sub_(same).clamp_(min=0).mul_(counts)

    def weigh(self) -> None:
        super().weigh()
        self.guesses *= self.filled

    def votes(self, values: Tensor, by: Tensor) -> Tensor:
        """Sum each image's factor `values`, times its neighbours' columns of `by`: (episodes, rows, images)."""
        votes = sum_over_neighbours(by.mT, self._other_by_image, _by_image(values)).mT
        if self.one_way is None:
            return votes
        returning = by[:, :, None, None, :] * (self.one_way * values).unsqueeze(1)
        return votes.contiguous().scatter_add_(2, self._others(by), returning.flatten(2))

    def _others(self, like: Tensor, counted: slice = ALL) -> Tensor:
        return self.other[..., counted].flatten(1).unsqueeze(1).expand(-1, like.shape[1], -1)

    def _confidence(self, x: Tensor) -> Tensor:
        return super()._confidence(x) * self.filled


def _by_image(table: Tensor) -> Tensor:
    """Reshape (episodes, backbones, k, images) to (episodes, images, backbones × k)."""
    return table.flatten(1, 2).mT


def knowledge_distances(
    task: Task, strength: float, for_text: float, belief: Tensor, priors: Priors
) -> Unary:
    """Build the factors on 1 − the cosine to each knowledge prototype. Text prototypes are weighted by `belief`."""
    task = task.for_names()
    pairs = zip(task.knowledge_prototypes(), task.features, strict=True)
    cosines = torch.stack([normalize(known, dim=-1) @ features.mT for known, features in pairs], dim=1)
    family, text = Unary("knowledge", 1 - cosines, strength, priors), task.text_backbones()
    if text.any():
        share = text / text.sum(1, keepdim=True).clamp(min=1)
        beside_text = (strength * belief[:, None] * for_text * share)[..., None, None]
        family.strength = torch.where(text.any(1).view(-1, 1, 1, 1), beside_text, family.strength)
    return family


def support_distances(task: Task, grams: Tensor, strength: float, priors: Priors) -> Unary:
    """Build the CCD factors: 1 − the cosine to each support centroid. A support image is left out of its own."""
    members = task.support_members()
    own = members.unsqueeze(1)
    dots = own[..., : task.n_support] @ grams[:, :, : task.n_support]
    squared_lengths = (dots * own).sum(-1, keepdim=True) - 2 * own * dots + own
    measured = members.sum(-1, keepdim=True) > members
    cosines = measured.unsqueeze(1) * (dots - own) / squared_lengths.clamp(min=1e-6).sqrt()
    return Unary("ccd", 1 - cosines, strength, priors, measured)


def _nearest(grams: Tensor, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """Find each image's k nearest. Return their cosines, indices and whether each is mutual, as (..., images, k)."""
    other = nearest_others(grams, min(k, grams.shape[-1] - 1))
    near = torch.zeros_like(grams, dtype=torch.bool).scatter_(-1, other, True)
    return grams.gather(-1, other), other, near.mT.gather(-1, other)


def smoothed(task: Task, grams: Tensor, k: int, share: float) -> Tensor:
    """Return the cosines after blending each image with `share` of its mutual neighbours, chosen by all backbones."""
    _, backbones, images, _ = grams.shape
    x, other, filled = _nearest(task.averaged(grams), k)
    itself = torch.arange(images, device=grams.device).view(-1, 1).expand_as(other[..., :1])
    blend = torch.cat([itself, other], -1), pad(share * x.clamp(min=0) * filled, (1, 0), value=1)
    places, shares = (each.repeat_interleave(backbones, dim=0) for each in blend)
    rows_blended = sum_over_neighbours(grams.flatten(0, 1), places, shares)
    return with_unit_diagonal(sum_over_neighbours(rows_blended.mT, places, shares).view_as(grams))


def with_unit_diagonal(grams: Tensor) -> Tensor:
    """Normalise Gram matrices in place, so that their dot products become cosines."""
    scales = grams.diagonal(dim1=2, dim2=3).clamp(min=1e-6).rsqrt()
    return grams.mul_(scales.unsqueeze(2)).mul_(scales.unsqueeze(3))
