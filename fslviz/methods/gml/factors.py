"""The factors of the graph. Variables are images, support first; a factor's weight is θ·τ·(x − α).

`membership` is (episodes, ways, images): one-hot for a labelled image, and for an unlabelled one its
probabilities, or zeros when it does not count. Images come last in every shape so that loops vectorise.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fslviz.methods.gml.influence import Prior, fit_line, refit, support_logit
from fslviz.methods.gml.options import Options
from fslviz.methods.task import Task

NEWTON_STEPS = 2


def centroid_prior(options: Options) -> Prior:
    return Prior(tau=-15.0, alpha=0.85, tau_deviation=options.prior_width, offset_deviation=3.0)


def neighbour_prior(options: Options) -> Prior:
    return Prior(
        tau=8.0, alpha=0.2, tau_deviation=options.prior_width, offset_deviation=options.prior_width / 4
    )


class Family:
    """One kind of factor, with a feature for each backbone. `fit` sets three tensors shaped like x."""

    weights: Tensor  # what the factors add to the logits
    guesses: Tensor  # what the regression lines predict
    supports: Tensor  # logit(e), for Dempster's rule

    def __init__(self, kind: str, x: Tensor, strength: float, prior: Prior) -> None:
        self.kind, self.x, self.prior = kind, x, prior
        self.strength = strength / x.shape[1]
        self.sigmoid = prior.sigmoid(like=x[:, :, 0, :1])

    def cases(self, membership: Tensor) -> tuple[Tensor, Tensor]:
        """How much each x counts as a match, and as a mismatch."""
        raise NotImplementedError

    def fit(self, membership: Tensor) -> None:
        positive, negative = (part.flatten(2) for part in self.cases(membership))
        x = self.x.flatten(2)  # (episodes, backbones, cases)
        line = fit_line(x, positive, negative)
        self.sigmoid = refit(
            self.sigmoid, x, positive, negative, self.prior, membership.shape[1], NEWTON_STEPS
        )
        self.theta = line.confidence(x).view_as(self.x)
        self.weights = self.theta * (self.strength * self.sigmoid(x)).view_as(self.x)
        self.guesses = (self.strength * line.predict(x)).view_as(self.x)
        self.supports = support_logit(self.theta)


class Unary(Family):
    """x is an image's distance to each class, (episodes, backbones, ways, images)."""

    def __init__(self, kind: str, x: Tensor, options: Options, measured: Tensor | None = None) -> None:
        super().__init__(kind, x, getattr(options, kind), centroid_prior(options))
        self.measured = measured  # False where leaving an image out leaves its class with no centroid

    def cases(self, membership: Tensor) -> tuple[Tensor, Tensor]:
        negative = membership.sum(1, keepdim=True) - membership
        positive = membership if self.measured is None else membership * self.measured
        return positive.unsqueeze(1), negative.unsqueeze(1)


class Following(Unary):
    """1 − the mean cosine to a class's members, the image itself left out. It moves with the evidence.

    Unlike the cosine to a normalised centroid, this falls as a class grows diffuse, which is what keeps
    one class from swallowing the others.
    """

    def __init__(self, similarities: Tensor, membership: Tensor, options: Options) -> None:
        self.similarities = similarities * (1 - torch.eye(similarities.shape[-1], device=membership.device))
        self.measure(membership)
        super().__init__("following", self.x, options, self.measured)

    def measure(self, membership: Tensor) -> None:
        others = membership.sum(-1, keepdim=True) - membership
        self.measured = others > 1e-3
        self.x = 1 - (membership.unsqueeze(1) @ self.similarities) / others.clamp(min=1e-3).unsqueeze(1)

    def fit(self, membership: Tensor) -> None:
        self.measure(membership)
        super().fit(membership)


class Neighbours(Family):
    """x is the cosine to each neighbour, (episodes, backbones, slots, images).

    A pair is listed from both of its ends.
    """

    def __init__(self, grams: Tensor, options: Options) -> None:
        images = grams.shape[-1]
        others = grams - 4 * torch.eye(images, device=grams.device)
        kth = others.topk(min(options.k, images - 1), dim=-2, sorted=False).values.amin(-2, keepdim=True)
        near = others >= kth
        self.linked = near & near.mT if options.mutual else near | near.mT
        slots = max(1, int(self.linked.sum(-2).max()))
        x, self.other = others.masked_fill(~self.linked, -4).topk(slots, dim=-2)
        self.filled = (x > -2).to(x.dtype)
        super().__init__("knn", x * self.filled, options.knn, neighbour_prior(options))

    def at_other_end(self, values: Tensor) -> Tensor:
        """(episodes, ways, images) to (episodes, ways, backbones, slots, images)."""
        index = self.other.flatten(1).unsqueeze(1).expand(-1, values.shape[1], -1)
        return values.gather(2, index).unflatten(2, self.other.shape[1:])

    def cases(self, membership: Tensor) -> tuple[Tensor, Tensor]:
        own = membership[:, :, None, None, :]
        half = self.filled / 2  # so that a pair counts once
        same = (self.theirs * own).sum(1)
        return half * same, half * (self.theirs.sum(1) * own.sum(1) - same).clamp(min=0)

    def fit(self, membership: Tensor) -> None:
        self.theirs = self.at_other_end(membership)
        super().fit(membership)
        self.weights, self.guesses, self.supports = (
            self.filled * values for values in (self.weights, self.guesses, self.supports)
        )

    def votes(self, values: Tensor) -> Tensor:
        """Each factor's value, credited to the neighbour's class: (episodes, ways, images)."""
        return (self.theirs * values.unsqueeze(1)).sum((2, 3))


def build_factors(task: Task, membership: Tensor, options: Options) -> tuple[list[Unary], Neighbours]:
    grams = task.grams()
    neighbours = Neighbours(grams, options)
    unary = [support_distances(task, grams, options)] if options.ccd else []
    if options.following:
        similarities = _smoothed(grams, neighbours.linked, options.smoothing) if options.smoothing else grams
        unary.append(Following(similarities, membership, options))
    if options.knowledge:
        pairs = zip(task.knowledge_prototypes(), task.features, strict=True)
        cosines = torch.stack([normalize(known, dim=-1) @ features.mT for known, features in pairs], dim=1)
        unary.append(Unary("knowledge", 1 - cosines, options))
    return unary, neighbours


def support_distances(task: Task, grams: Tensor, options: Options) -> Unary:
    """CCD: 1 − the cosine to each support centroid. A support image's own leaves that image out."""
    members = torch.nn.functional.pad(
        task.support_one_hot().mT, (0, task.n_query)
    )  # (episodes, ways, images)
    own = members.unsqueeze(1)
    dots = own[..., : task.n_support] @ grams[:, :, : task.n_support]
    squared_lengths = (dots * own).sum(-1, keepdim=True) - 2 * own * dots + own
    measured = members.sum(-1, keepdim=True) > members
    cosines = measured.unsqueeze(1) * (dots - own) / squared_lengths.clamp(min=1e-6).sqrt()
    return Unary("ccd", 1 - cosines, options, measured)


def _smoothed(grams: Tensor, linked: Tensor, share: float) -> Tensor:
    """The cosines after each image has taken in `share` × cosine of each of its neighbours."""
    blend = share * linked * grams.clamp(min=0) + torch.eye(grams.shape[-1], device=grams.device)
    products = blend @ grams @ blend
    scales = products.diagonal(dim1=-2, dim2=-1).clamp(min=1e-6).rsqrt()
    return products * scales.unsqueeze(-1) * scales.unsqueeze(-2)
