"""The Kullback-Leibler loss D(S₀ ‖ Ŝ) = ∫ (S₀/Ŝ − 1 − log S₀/Ŝ) dω/4π."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.spectra import estimate
from armaspec.process import Process
from armaspec.process.grids import adaptive_average, graded_edges
from armaspec.process.polynomials import inverse_roots
from armaspec.types import Array


class Curve(NamedTuple):
    """A density as a function of angular frequency, the roots that shape it, and how smooth it is."""

    density: Callable[[Array], Array]
    roots: Array
    tolerance: float


def process_curve(process: Process) -> Curve:
    roots = np.concatenate([inverse_roots(process.ar), inverse_roots(-process.ma)])
    return Curve(lambda omega: process.spectrum(omega / (2 * np.pi)), roots, 1e-10)


def posterior_curve(posterior: Posterior, estimator: str) -> Curve:
    """An average has the poles of every draw. The sharpest and a few typical ones seed the panels."""
    p, roots = posterior.ar.shape[1], []
    for coefficients, pacf, poles in [
        (posterior.ar, posterior.pacf[:, :p], estimator == "mean"),
        (-posterior.ma, posterior.pacf[:, p:], estimator == "canonical"),
    ]:
        by_sharpness = np.argsort(np.prod(1 - pacf**2, axis=1))
        chosen = np.r_[by_sharpness[: 12 * poles], by_sharpness[len(pacf) // 8 :: max(1, len(pacf) // 4)]]
        roots.append(inverse_roots(coefficients[chosen]).ravel())
    return Curve(lambda omega: estimate(posterior, omega, estimator), np.concatenate(roots), 1e-5)


def pointwise_loss(first: Array, second: Array) -> Array:
    """The integrand, scaled so that its mean over frequency is the loss."""
    log_ratio = np.log(first / second)
    return (np.expm1(log_ratio) - log_ratio) / 2


def divergence(first: Curve, second: Curve) -> float:
    return adaptive_average(
        lambda omega: pointwise_loss(first.density(omega), second.density(omega)),
        graded_edges(np.concatenate([first.roots, second.roots])),
        max(first.tolerance, second.tolerance),
    )


def posterior_risk(posterior: Posterior) -> float:
    """The posterior expected loss of the mean spectrum. Any other estimate Ŝ adds D(mean ‖ Ŝ) to it.

    By Kolmogorov's formula each draw's log density averages to log 2σ² over frequency.
    """
    curve, level = posterior_curve(posterior, "mean"), np.exp(np.mean(np.log(2 * posterior.sigma**2)))
    return adaptive_average(
        lambda omega: np.log(curve.density(omega) / level) / 2, graded_edges(curve.roots), 1e-4
    )
