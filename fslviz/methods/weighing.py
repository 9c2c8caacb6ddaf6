"""Weight the poolings by an episode's support set, before any method runs.

Each backbone gives several vectors for a picture, one for each pooling. Each is weighed by how well it explains the
support's labels, and the directions that vary within the support's classes are shrunk. No query has a say.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize


@dataclass(frozen=True)
class WeighingConstants:
    """The constants for weighting poolings, chosen on the four specialist sets of `benchmarks/specialists.py`."""

    noise: float = 0.5  # the ridge of the regression that judges a pooling
    temperature: float = 2.0  # divides the log evidence, since support images are not independent
    halving_scatter: float = 1.0  # A direction with so much scatter in classes keeps half its variance.
    one_shot_share: float = 0.05  # At one shot, the patch poolings keep this much of their priors.


WEIGHING = WeighingConstants()


def log_evidence(support: Tensor, members: Tensor, noise: float) -> Tensor:
    """Compute the log marginal likelihood (episodes,) of the labels under ridge regression, at the best scale.

    `support` is (episodes, supports, dimensions), and `members` has its labels as (episodes, supports, ways).
    """
    count, ways = members.shape[1:]
    targets = members - members.mean(1, keepdim=True)
    factor = torch.linalg.cholesky(support @ support.mT + noise * torch.ones_like(members[0, :, 0]).diag())
    misfit = (targets * torch.cholesky_solve(targets, factor)).sum((1, 2))
    volume = 2 * factor.diagonal(dim1=1, dim2=2).log().sum(1)
    return -(ways - 1) / 2 * (count * misfit.log() + volume)


def can_check_labels(members: Tensor) -> bool:
    """Return whether labels can be checked against features, which takes two classes and two images in one of them."""
    counts = members.sum(1)
    return bool(((counts > 0).sum(1) > 1).all() and (counts > 1).any(1).all())


def weights_of(
    supports: Sequence[Tensor],
    priors: Tensor,
    members: Tensor,
    constants: WeighingConstants = WEIGHING,
) -> Tensor:
    """Weight each of `supports` by how well it explains the labels, as (episodes, poolings) that sum to one.

    The weights are the priors unless the support `can_check_labels`.
    """
    logits = priors.to(members).log().expand(len(members), -1)
    if can_check_labels(members):
        evidence = torch.stack([log_evidence(each, members, constants.noise) for each in supports], dim=1)
        logits = logits + evidence / constants.temperature
    return logits.softmax(1)


def mixed(parts: Sequence[Tensor], weights: Tensor) -> Tensor:
    """Concatenate parts (episodes, any, dimensions), scaled so that dot products are the parts' weighted mean."""
    if len(parts) == 1:
        return parts[0]
    shares = (weights + 1e-12) / (weights + 1e-12).sum(1, keepdim=True)
    return torch.cat(
        [part * share.sqrt().view(-1, 1, 1) for part, share in zip(parts, shares.T, strict=True)], dim=-1
    )


@dataclass(frozen=True)
class Shrinking:
    """Shrinks the directions in which the support varies within classes.

    A principal direction with scatter v is scaled by √(a / (a + v)), where a is `halving_scatter`.
    """

    axes: Tensor  # (episodes, supports, dimensions), each as long as the root of the share that it takes off

    @classmethod
    def of(cls, support: Tensor, members: Tensor, constants: WeighingConstants = WEIGHING) -> "Shrinking":
        means = members.mT @ support / members.sum(1).clamp(min=1)[..., None]
        rest, half = support - members @ means, constants.halving_scatter
        scatters, turns = torch.linalg.eigh(rest @ rest.mT)
        # This is (1 − √(a / (a + v))) / v, in a form that holds at v = 0.
        roots = (half + scatters.clamp(min=0)).sqrt()
        return cls((roots * (roots + half**0.5)).rsqrt()[..., None] * (turns.mT @ rest))

    def __call__(self, vectors: Tensor) -> Tensor:
        """Shrink the vectors along the axes, and restore each one's length."""
        shrunk = vectors - vectors @ self.axes.mT @ self.axes
        return normalize(shrunk, dim=-1) * vectors.norm(dim=-1, keepdim=True)
