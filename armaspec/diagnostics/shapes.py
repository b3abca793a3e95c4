"""The Bayes factor of one spectral shape against two, for two independent series.

In a narrow band the ratio of the two powers has an F law, whose scale is the ratio of the spectra.
What the spectra share cancels. With one shape the log ratio is a constant, under a flat prior. With two it is
that constant plus a Gaussian curve, whose size, roughness and place on the axis are averaged over.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from armaspec.diagnostics.power import Power, series_power
from armaspec.process.warp import warped_frequency
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# The bands are this many even ones, with finer ones at the lowest frequencies.
EVEN_BANDS = 128
LOW_BANDS = 40
# A ratio of two sums of six squares keeps 86% of their information on the ratio of the spectra.
MIN_CELLS_IN_A_BAND = 6
# The curve is a sum of cosines of warped frequency. Its prior: the root mean square of the log ratio, the
# number of cosines that carry it, and the warp.
SIZES = (0.35, 0.7, 1.4, 2.8)
ROUGHNESSES = (1.5, 6.0, 24.0)
WARPS = (0.0, 0.7, 0.95)
COSINES = 48
# With this probability the curve instead sharpens or shifts the features that the two spectra share.
SHARED_FEATURES = 1 / 3
# Newton's method on a concave function, stopped when a step would gain less than this.
MAX_STEPS = 100
TOLERANCE = 1e-6
# Far from the top the function is nearly straight, and a full step would overshoot.
MAX_MOVE = 2.0


class Bands(NamedTuple):
    """In each band: the log ratio of the two powers, half the dof of each, and their mean log spectrum."""

    omega: Array
    log_ratio: Array
    first: Array
    second: Array
    shared: Array


def band_edges(omega: Array) -> Array:
    """Between the cells of the coarser series."""
    count = len(omega)
    even = np.linspace(0, count, min(EVEN_BANDS, max(1, count // MIN_CELLS_IN_A_BAND)) + 1)
    low = np.geomspace(1, count, LOW_BANDS)
    inner = np.r_[even[1:-1], low[low < 4 * even[1]]] // MIN_CELLS_IN_A_BAND * MIN_CELLS_IN_A_BAND
    inner = np.unique(inner[(inner > 0) & (inner < count)]).astype(int)
    return np.r_[0, (omega[inner - 1] + omega[inner]) / 2, np.pi]


def paired_bands(first: Power, second: Power) -> Bands:
    """Each power is measured against the geometric mean of the two fitted spectra, so it is nearly flat."""
    edges = band_edges(min(first.omega, second.omega, key=len))
    means = []
    dofs = []
    for own, other in [(first, second), (second, first)]:
        relative = np.exp((own.log_density - np.interp(own.omega, other.omega, other.log_density)) / 2)
        relative /= np.exp(np.log(relative).mean())
        band = np.searchsorted(edges[1:-1], own.omega)
        dofs.append(np.bincount(band, own.dof, len(edges) - 1))
        means.append(np.bincount(band, own.dof * own.whitened * relative, len(edges) - 1))
    kept = (means[0] > 0) & (means[1] > 0)
    log_ratio = np.log(means[1][kept] / dofs[1][kept]) - np.log(means[0][kept] / dofs[0][kept])
    omega = (edges[1:] + edges[:-1])[kept] / 2
    shared = sum(np.interp(omega, own.omega, own.log_density) for own in (first, second)) / 2
    return Bands(omega, log_ratio, dofs[0][kept] / 2, dofs[1][kept] / 2, np.asarray(shared))


def log_evidence(bands: Bands, basis: Array) -> float:
    """By Laplace's method, up to a constant. ``basis`` (band, term) has standard normal coefficients."""
    design = np.c_[np.ones(len(basis)), basis]
    precision = np.r_[0.0, np.ones(basis.shape[1])]
    total = bands.first + bands.second
    logits = bands.log_ratio + np.log(bands.second / bands.first)
    weights = bands.first * bands.second / total
    point = np.linalg.solve(
        design.T * weights @ design + np.diag(precision), design.T * weights @ bands.log_ratio
    )
    for _ in range(MAX_STEPS):
        share = expit(logits - design @ point)
        slope = design.T @ (total * share - bands.second) - precision * point
        curvature = design.T * (total * np.maximum(share * (1 - share), 1e-12)) @ design + np.diag(precision)
        step = np.linalg.solve(curvature, slope)
        if slope @ step < TOLERANCE:
            break
        point += step * min(1, MAX_MOVE / np.abs(design @ step).max())
    left = logits - design @ point
    likelihood = bands.second @ left - total @ np.logaddexp(0, left)
    return float(likelihood - precision @ point**2 / 2 - np.linalg.slogdet(curvature).logabsdet / 2)


def smooth_basis(omega: Array, roughness: float, warp: float) -> Array:
    """Of shape (band, term): cosines scaled so that the curve has a root mean square of 1."""
    terms = np.arange(1, COSINES + 1)
    variances = (1 + (terms / roughness) ** 2) ** -2
    return np.sqrt(2 * variances / variances.sum()) * np.cos(np.outer(warped_frequency(omega, warp), terms))


def feature_basis(bands: Bands) -> Array:
    """Like `smooth_basis`: the shared log spectrum, and its change under a stretch of the frequency axis."""
    terms = np.c_[bands.shared, np.sin(bands.omega) * np.gradient(bands.shared, bands.omega)]
    terms -= np.average(terms, axis=0, weights=bands.first)
    return terms / np.sqrt(2 * np.average(terms**2, axis=0, weights=bands.first) + 1e-12)


def same_shape(first: Posterior, second: Posterior) -> float:
    """The log Bayes factor. Above 0 it favours one shape. It is 0 for series too short to have one."""
    bands = paired_bands(series_power(first), series_power(second))
    if len(bands.omega) < 2:
        return 0.0
    bases = [smooth_basis(bands.omega, *prior) for prior in product(ROUGHNESSES, WARPS)]
    weights = np.r_[np.full(len(bases), (1 - SHARED_FEATURES) / len(bases)), SHARED_FEATURES] / len(SIZES)
    two = [[log_evidence(bands, size * basis) for basis in [*bases, feature_basis(bands)]] for size in SIZES]
    return log_evidence(bands, np.empty((len(bands.omega), 0))) - float(logsumexp(two, b=weights))
