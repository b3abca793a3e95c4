"""Look for a process at which a prior's h fails to be superharmonic."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.priors.base import Prior
from armaspec.priors.geometry import Geometry
from armaspec.priors.laplacian import PriorOrLogH, log_h_jets, prior_from, ratio_rounding
from armaspec.process.polynomials import to_coefficients
from armaspec.types import Array, Matrix, Seed, Vector
from armaspec.validation import generator, whole

# The search keeps to where rounding cannot pass for a violation.
MAX_PACF = 0.999
MIN_SEPARATION = 1e-3
MIN_MARGIN = 1e-7
NEGLIGIBLE_RATIO = 1e-6
# Each round tries points around the few worst so far, with these spreads of their angles.
SPREADS = np.geomspace(0.3, 0.01, 8)
LEADERS = 5
# Points whose geometries are held at a time.
BATCH = 100


@dataclass(frozen=True)
class Violation:
    """A process at which Δh/h, the ``ratio``, is positive."""

    ar: Array
    ma: Array
    ratio: float


class Tried(NamedTuple):
    """Points, whose partial autocorrelations are `MAX_PACF` × the sines of their ``angles``.

    ``ratio`` is Δh/h, and ``sure`` the same less an allowance for rounding. A point left out has −inf.
    """

    angles: Matrix
    ratio: Vector
    sure: Vector


def joined(parts: list[Tried]) -> Tried:
    """One after another."""
    return Tried(*map(np.concatenate, zip(*parts, strict=True)))


def tried_at(prior: Prior, angles: Matrix, p: int) -> Tried:
    """For one batch of points."""
    geometries = {}
    for row, (ar, ma) in enumerate(zip(*to_coefficients(MAX_PACF * np.sin(angles), p), strict=True)):
        # At high orders a root may round onto the circle.
        with suppress(InputError):
            geometry = Geometry(ar, ma)
            if geometry.separation >= MIN_SEPARATION and geometry.margin >= MIN_MARGIN:
                geometries[row] = geometry
    tried = Tried(angles, np.full(len(angles), -np.inf), np.full(len(angles), -np.inf))
    if geometries:
        rows = list(geometries)
        log_h = log_h_jets(prior, list(geometries.values()))
        margin, separation = np.transpose([(own.margin, own.separation) for own in geometries.values()])
        tried.ratio[rows] = log_h.laplacian + log_h.squared_slope
        tried.sure[rows] = tried.ratio[rows] - NEGLIGIBLE_RATIO - ratio_rounding(log_h, margin, separation)
    return tried


def find_violation(
    prior: PriorOrLogH, p: int, q: int, points: int = 1000, seed: Seed = 0
) -> Violation | None:
    """The worst process found at which Δh > 0, or None. None is evidence, not proof.

    Parameters
    ----------
    prior
        A prior, whose h is its ratio to Jeffreys, or log h as a function of the PyTensor vectors (ar, ma).
    points
        How many processes to try: half at random, and half ever closer around the worst so far.
    """
    prior = prior_from(prior)
    rng = generator(seed)
    size = whole(p, "p", 0) + whole(q, "q", 0)
    points = whole(points, "points", 2 * len(SPREADS))
    if size == 0:
        raise InputError("The order (0, 0) has no coefficient to search over.")

    def in_batches(angles: Matrix) -> list[Tried]:
        return [tried_at(prior, batch, p) for batch in np.split(angles, range(BATCH, len(angles), BATCH))]

    # Angles favour the boundary, and a random shrinkage keeps high orders from always lying on it.
    reach = np.minimum(1, rng.uniform(0.1, 1.5, (points // 2, 1)))
    tried = joined(in_batches(reach * rng.uniform(-np.pi / 2, np.pi / 2, (points // 2, size))))
    for spread in SPREADS:
        leaders = rng.choice(np.argsort(tried.sure)[-LEADERS:], points // (2 * len(SPREADS)))
        tried = joined([tried, *in_batches(rng.normal(tried.angles[leaders], spread))])
    worst = np.argmax(tried.sure)
    if tried.sure[worst] == -np.inf:
        raise InputError(f"Every process tried at order ({p}, {q}) is nearly degenerate. Raise points.")
    if tried.sure[worst] <= 0:
        return None
    return Violation(*to_coefficients(MAX_PACF * np.sin(tried.angles[worst]), p), float(tried.ratio[worst]))
