"""Exponential families, with density exp(η·t − ψ(η)) for one observation, in closed form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.priors import Form, Jeffreys, Tanaka
from armaspec.process.polynomials import step_down, step_up
from armaspec.types import Array
from armaspec.validation import positive, whole


class Points(NamedTuple):
    """For rows x: η, ψ(η), log det I(η) and log |det ∂η/∂x|. The last two may each omit a constant."""

    eta: Array
    log_partition: Array
    log_information: Array
    log_jacobian: Array


type Chart = Callable[[Array], Points]


class Family(ABC):
    """A family gives its points through a chart, over which a posterior can be integrated."""

    @abstractmethod
    def chart(self, mean: Array) -> Chart:
        """A map from all real x onto the family, with x = 0 the MLE where t has this sample mean."""

    def require(self, holds: bool | np.bool_, mean: Array, what: str) -> None:
        """Refuse a sample mean that the family cannot have."""
        if not holds:
            raise InputError(f"For {type(self).__name__}, mean must be {what}, not {mean.tolist()}.")


@dataclass(frozen=True)
class Poisson(Family):
    """η is the log of the rate."""

    def chart(self, mean: Array) -> Chart:
        self.require(len(mean) == 1 and mean[0] > 0, mean, "one positive number")

        def at(x: Array) -> Points:
            eta = np.log(mean[0]) + x[:, 0]
            return Points(eta[:, None], np.exp(eta), eta, 0 * eta)

        return at


@dataclass(frozen=True)
class Binomial(Family):
    """η is the log odds, and t counts the successes in ``trials``."""

    trials: int = 1

    def chart(self, mean: Array) -> Chart:
        trials = whole(self.trials, "trials", 1)
        self.require(len(mean) == 1 and 0 < mean[0] < trials, mean, f"one number between 0 and {trials}")

        def at(x: Array) -> Points:
            eta = np.log(mean[0] / (trials - mean[0])) + x[:, 0]
            total = np.logaddexp(0, eta)
            return Points(eta[:, None], trials * total, eta - 2 * total, 0 * eta)

        return at


@dataclass(frozen=True)
class Gamma(Family):
    """With a known shape. η is minus the rate."""

    shape: float = 1.0

    def chart(self, mean: Array) -> Chart:
        shape = positive(self.shape, "shape")
        self.require(len(mean) == 1 and mean[0] > 0, mean, "one positive number")

        def at(x: Array) -> Points:
            log_rate = np.log(shape / mean[0]) + x[:, 0]
            return Points(-np.exp(log_rate)[:, None], -shape * log_rate, -2 * log_rate, log_rate)

        return at


@dataclass(frozen=True)
class Normal(Family):
    """With both parameters unknown: t = (y, y²) and η = (μ/σ², −1/2σ²)."""

    def chart(self, mean: Array) -> Chart:
        self.require(len(mean) == 2 and mean[1] > mean[0] ** 2, mean, "the means of y and of y²")
        spread = mean[1] - mean[0] ** 2

        def at(x: Array) -> Points:
            # Measuring the location in units of σ straightens the posterior's funnel.
            log_variance = np.log(spread) + x[:, 1]
            location = mean[0] + x[:, 0] * np.exp(log_variance / 2)
            precision = np.exp(-log_variance)
            eta = np.column_stack([location * precision, -precision / 2])
            return Points(
                eta, (location**2 * precision + log_variance) / 2, 3 * log_variance, -1.5 * log_variance
            )

        return at


@dataclass(frozen=True)
class Whittle(Family):
    """AR(p) under Whittle's likelihood. t holds the sample autocovariances at lags 0 to p.

    η holds the cosine coefficients of the reciprocal spectrum: Σ η_k cos kω = −|φ|²/2σ².
    """

    def chart(self, mean: Array) -> Chart:
        p = len(mean) - 1
        lags = np.arange(len(mean))
        covariance = mean[np.abs(lags[:, None] - lags)]
        self.require(np.linalg.eigvalsh(covariance)[0] > 0, mean, "positive definite autocovariances")
        # The MLE solves the Yule-Walker equations.
        fitted = np.linalg.solve(covariance[1:, 1:], mean[1:])
        centre = np.append(np.arctanh(step_down(fitted)), np.log(mean[0] - fitted @ mean[1:]))
        flat = Form.flat(p, 0)
        jeffreys = Jeffreys().form(p, 0)
        tanaka = Tanaka().form(p, 0)
        # det ∂η/∂(ar, log σ²) is Π_{i≤j} (1 − λ_i λ_j) / σ^(2p + 2), and both priors are such products.
        jacobian_form = flat / (jeffreys / flat) / (tanaka / flat)

        def at(x: Array) -> Points:
            pacf = np.tanh(centre[:-1] + x[:, :-1])
            log_variance = centre[-1] + x[:, -1]
            phi = np.column_stack([np.ones(len(x)), -step_up(pacf)]) * np.exp(-log_variance / 2)[:, None]
            eta = -np.column_stack([np.vecdot(phi[:, k:], phi[:, : p + 1 - k]) for k in lags])
            eta[:, 0] /= 2
            log_jacobian = jacobian_form.log_density(pacf) - (p + 1) * log_variance
            log_information = 2 * (jeffreys.log_density(pacf) - log_jacobian)
            return Points(
                eta, log_variance / 2, log_information, log_jacobian + np.log1p(-(pacf**2)).sum(axis=1)
            )

        return at


FAMILIES: dict[str, Family] = {
    type(family).__name__.lower(): family for family in (Poisson(), Binomial(), Gamma(), Normal(), Whittle())
}
