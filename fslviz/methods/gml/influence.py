"""Fit how much a feature says about a label: its confidence θ, and its sigmoid's τ and α.

Every function takes cases `x` with, for each, how much it counts as a match (`positive`) and as a
mismatch (`negative`). The last dimension runs over the cases; the others are fitted independently.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

TARGET = 10.0  # a match regresses to +10, a mismatch to −10
ERROR_BOUND = 2.0  # δ
_TINY = 1e-6
_FREE_OFFSET = 3.0  # A prior this wide only keeps the fit finite.


@dataclass(frozen=True)
class Line:
    """A regression line of ±10 on x, fitted by class-balanced least squares.

    Its fields keep a last dimension of 1, to broadcast over x.
    """

    slope: Tensor
    mean: Tensor  # of x; the line is zero here, because the balanced targets average to zero
    spread: Tensor  # Sxx
    deviation: Tensor  # s, of the residuals
    count: Tensor  # N

    def predict(self, x: Tensor, times: Tensor | float = 1.0) -> Tensor:
        return (x - self.mean).mul_(times * self.slope)

    def confidence(self, x: Tensor) -> Tensor:
        """Compute θ(x), the probability that the line's error at x is within δ."""
        leverage = (x - self.mean).square_().div_(self.spread).add_(1 + 1 / self.count)
        return student_within((ERROR_BOUND / self.deviation) ** 2 / leverage, self.count - 2)


def fit_line(x: Tensor, positive: Tensor, negative: Tensor) -> Line:
    """Fit a `Line` to the cases. It is flat unless there are a match, a mismatch and four cases in all."""
    matches, mismatches = positive.sum(-1, keepdim=True), negative.sum(-1, keepdim=True)
    # Soft counts that should add up to four may fall just short by rounding.
    usable = (matches > 0) & (mismatches > 0) & (matches + mismatches > 3.999)
    count = torch.where(usable, matches + mismatches, 1 / _TINY**2)
    # Balanced: matches and mismatches each weigh one half.
    halves = [0.5 / each.clamp(min=_TINY) for each in (matches, mismatches)]
    means = [
        half * (side * x).sum(-1, keepdim=True)
        for half, side in zip(halves, (positive, negative), strict=True)
    ]
    mean = means[0] + means[1]
    weights = (positive * halves[0]).addcmul_(negative, halves[1])
    variance = (x - mean).square_().mul_(weights).sum(-1, keepdim=True).clamp(min=_TINY)
    covariance = usable * TARGET * (means[0] - means[1])
    slope = covariance / variance
    residual = (TARGET**2 - slope * covariance).clamp(min=0.01) * count / (count - 2)
    return Line(slope, mean, count * variance, residual.sqrt(), count)


def student_within(t_squared: Tensor, freedom: Tensor) -> Tensor:
    """Approximate P(|T| < t) = 2·T(t) − 1 for Student's t distribution, whose CDF torch lacks.

    Hill's normalising transform (CACM Algorithm 395): within 1e-3 at two degrees of freedom, 1e-4 at four.
    """
    a = freedom - 0.5
    b = 48 * a * a
    y = (t_squared / freedom).log1p_().mul_(a)
    cubic = (-0.4 * y).sub_(3.3).mul_(y).sub_(24).mul_(y).sub_(85.5)  # in place, as the tables are large
    correction = cubic.div_(torch.addcmul(100 + b, y, y, value=0.8)).add_(y)
    return correction.div_(b).add_(3 / b + 1).mul_(y.mul_(0.5).sqrt_()).erf_()


def support_logit(theta: Tensor) -> Tensor:
    """Compute logit(e) for the confidence e = (1 + θ)/2. Dempster's rule adds these logits."""
    theta = theta.clamp(max=1 - _TINY)
    return ((1 + theta) / (1 - theta)).log_()  # several times faster than atanh


@dataclass(frozen=True)
class Sigmoid:
    """A feature's sigmoid model. Calling it gives τ·(x − α), which is how much x raises the log odds of a match."""

    tau: Tensor
    alpha: Tensor

    def __call__(self, x: Tensor, times: Tensor | float = 1.0) -> Tensor:
        return (x - self.alpha).mul_(times * self.tau)


@dataclass(frozen=True)
class Prior:
    """A Gaussian prior on a sigmoid's parameters. Without it, a few separable cases would make τ infinite."""

    tau: float
    alpha: float
    tau_deviation: float
    offset_deviation: float  # of the weight at x = alpha

    def sigmoid(self, like: Tensor) -> Sigmoid:
        return Sigmoid(torch.full_like(like, self.tau), torch.full_like(like, self.alpha))


@dataclass(frozen=True)
class Priors:
    """The priors of the sigmoids, for factors on distances to classes and for factors on cosines to neighbours."""

    prior_width: float = 1.0  # of τ
    distance_steepness: float = 15.0
    distance_midpoint: float = 0.85
    neighbour_steepness: float = 8.0
    neighbour_midpoint: float = 0.2

    def of_distances(self) -> Prior:
        return Prior(-self.distance_steepness, self.distance_midpoint, self.prior_width, _FREE_OFFSET)

    def of_neighbours(self) -> Prior:
        return Prior(
            self.neighbour_steepness, self.neighbour_midpoint, self.prior_width, self.prior_width / 4
        )


PRIORS = Priors()


def refit(
    start: Sigmoid, x: Tensor, positive: Tensor, negative: Tensor, prior: Prior, ways: int, steps: int
) -> Sigmoid:
    """Refit one feature's sigmoid (Eq. 3) by Newton steps on the log loss of the evidence, plus the prior.

    A lone factor of weight w makes a match as likely as e^w / (e^w + ways − 1), and that is what is fitted.
    """
    weights = positive + negative
    # The logit is τ·u + offset with u = x − prior.alpha, which makes the loss convex in (τ, offset).
    u = x - prior.alpha
    tau, offset = start.tau, start.tau * (prior.alpha - start.alpha)
    tau_precision, offset_precision = prior.tau_deviation**-2, prior.offset_deviation**-2
    for _ in range(steps):
        p = (tau * u).add_(offset - math.log(ways - 1)).sigmoid_()
        expected = weights * p
        error, curvature = expected - positive, expected.addcmul_(expected, p, value=-1)
        d_offset = error.sum(-1, keepdim=True) + offset_precision * offset
        d_tau = error.mul_(u).sum(-1, keepdim=True) + tau_precision * (tau - prior.tau)
        h_offset = curvature.sum(-1, keepdim=True) + offset_precision
        h_both = curvature.mul_(u).sum(-1, keepdim=True)
        h_tau = curvature.mul_(u).sum(-1, keepdim=True) + tau_precision
        determinant = h_tau * h_offset - h_both.square()
        step_tau = (h_offset * d_tau - h_both * d_offset) / determinant
        step_offset = (h_tau * d_offset - h_both * d_tau) / determinant
        # Far from the optimum the curvature vanishes and a full step overshoots, so its length is capped.
        damping = (0.5 * step_tau.abs() + step_offset.abs()).div(3).clamp(min=1)
        tau, offset = tau - step_tau / damping, offset - step_offset / damping
        # The feature is monotonic by definition: τ keeps its sign.
        tau = tau.clamp(min=0.1) if prior.tau > 0 else tau.clamp(max=-0.1)
    return Sigmoid(tau, prior.alpha - offset / tau)
