"""The Kullback-Leibler loss D(S₀ ‖ Ŝ) = ∫ (S₀/Ŝ − 1 − log S₀/Ŝ) dω/4π.

It is between backgrounds. A line has no density, and spread over its resolution it would make the loss
measure that arbitrary shape.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armaspec.diagnostics.spectra import background_estimate
from armaspec.process import Process
from armaspec.process.grids import adaptive_average, graded_edges
from armaspec.process.polynomials import inverse_roots
from armaspec.results.posterior import Posterior
from armaspec.results.tree import one_sided_density
from armaspec.types import Array

# Relative errors: near rounding for a known process, and far below the Monte Carlo error for an estimate.
EXACT_TOLERANCE = 1e-10
ESTIMATE_TOLERANCE = 1e-5
RISK_TOLERANCE = 1e-4
# An average has the poles of every draw. These seed the panels, and halving finds the rest.
TYPICAL_DRAWS = 4
SHARPEST_DRAWS = 12


class Curve(NamedTuple):
    """A density as a function of angular frequency, the roots that shape it, and how smooth it is."""

    density: Callable[[Array], Array]
    roots: Array
    tolerance: float


def process_curve(process: Process) -> Curve:
    """Per cycle per sample."""
    roots = np.concatenate([inverse_roots(process.ar), inverse_roots(-process.ma)])
    return Curve(lambda omega: process.spectrum(omega / (2 * np.pi)), roots, EXACT_TOLERANCE)


def posterior_curve(posterior: Posterior, estimator: str) -> Curve:
    """The estimate of the background, per cycle per sample."""
    features = posterior.processes.sharp_features(
        typical=TYPICAL_DRAWS,
        sharpest_poles=SHARPEST_DRAWS if estimator == "mean" else 0,
        sharpest_zeros=SHARPEST_DRAWS if estimator == "canonical" else 0,
    )
    # Every integral halves the same panels, so a comparison asks for the same frequencies again and again.
    known: dict[float, float] = {}

    def density(omega: Array) -> Array:
        new = np.array([angle for angle in omega.tolist() if angle not in known])
        known.update(zip(new.tolist(), background_estimate(posterior, new, estimator).tolist(), strict=True))
        return np.array([known[angle] for angle in omega.tolist()])

    return Curve(density, features, ESTIMATE_TOLERANCE)


def pointwise_loss(first: Array, second: Array) -> Array:
    """The integrand, scaled so that its mean over frequency is the loss."""
    log_ratio = np.log(first / second)
    return (np.expm1(log_ratio) - log_ratio) / 2


def divergence(first: Curve, second: Curve) -> float:
    """D(first ‖ second)."""
    return adaptive_average(
        lambda omega: pointwise_loss(first.density(omega), second.density(omega)),
        graded_edges(np.concatenate([first.roots, second.roots])),
        max(first.tolerance, second.tolerance),
    )


def posterior_risk(posterior: Posterior, curve: Curve) -> float:
    """The posterior expected loss of ``curve``, the mean spectrum. Another estimate Ŝ adds D(mean ‖ Ŝ).

    By Kolmogorov's formula each draw's log density averages over frequency to that of its innovations.
    """
    log_level = np.mean(np.log(one_sided_density(np.ones(1), posterior.sigma, fs=1.0)))
    return adaptive_average(
        lambda omega: (np.log(curve.density(omega)) - log_level) / 2,
        graded_edges(curve.roots),
        RISK_TOLERANCE,
    )
