"""Look for a process at which a prior's h fails to be superharmonic."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from armaspec.errors import InputError
from armaspec.priors.base import Prior
from armaspec.priors.geometry import Geometry
from armaspec.priors.laplacian import PriorOrLogH, log_h_jets, prior_from, ratio_rounding
from armaspec.process.polynomials import to_coefficients
from armaspec.types import Array, Seed
from armaspec.validation import generator, whole

# The search keeps to where rounding cannot pass for a violation.
FURTHEST_PACF, LEAST_SEPARATION, LEAST_MARGIN, NEGLIGIBLE = 0.999, 1e-3, 1e-7, 1e-6
ROUNDS, LEADERS, BATCH = 8, 5, 100


@dataclass(frozen=True)
class Violation:
    """A process at which Δh/h, the ``ratio``, is positive."""

    ar: Array
    ma: Array
    ratio: float


def ratios_at(prior: Prior, pacf: Array, p: int) -> Array:
    """Two rows: Δh/h, and the same less an allowance for rounding. Both are −inf at a point left out."""
    ratios, points = np.full((2, len(pacf)), -np.inf), {}
    for row, (ar, ma) in enumerate(zip(*to_coefficients(pacf, p), strict=True)):
        # At high orders a root may round onto the circle.
        with suppress(InputError):
            point = Geometry(ar, ma)
            if point.separation >= LEAST_SEPARATION and point.margin >= LEAST_MARGIN:
                points[row] = point
    if points:
        log_h = log_h_jets(prior, list(points.values()))
        ratio = log_h.laplacian + log_h.squared_slope
        margin, separation = np.transpose([(point.margin, point.separation) for point in points.values()])
        ratios[:, list(points)] = ratio, ratio - NEGLIGIBLE - ratio_rounding(log_h, margin, separation)
    return ratios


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
    prior, rng = prior_from(prior), generator(seed)
    size, points = whole(p, "p", 0) + whole(q, "q", 0), whole(points, "points", 2 * ROUNDS)
    if size == 0:
        raise InputError("The order (0, 0) has no coefficient to search over.")
    # Angles favour the boundary, and a random shrinkage keeps high orders from always lying on it.
    reach = np.minimum(1, rng.uniform(0.1, 1.5, (points // 2, 1)))
    angles = reach * rng.uniform(-np.pi / 2, np.pi / 2, (points // 2, size))

    def tried(angles: Array) -> Array:
        batches = np.split(FURTHEST_PACF * np.sin(angles), range(BATCH, len(angles), BATCH))
        return np.hstack([ratios_at(prior, batch, p) for batch in batches])

    ratios = tried(angles)
    for spread in np.geomspace(0.3, 0.01, ROUNDS):
        leaders = rng.choice(np.argsort(ratios[1])[-LEADERS:], points // (2 * ROUNDS))
        nearby = rng.normal(angles[leaders], spread)
        angles, ratios = np.vstack([angles, nearby]), np.hstack([ratios, tried(nearby)])
    worst = np.argmax(ratios[1])
    if ratios[1, worst] == -np.inf:
        raise InputError(f"Every process tried at order ({p}, {q}) is nearly degenerate. Raise points.")
    if ratios[1, worst] <= 0:
        return None
    return Violation(*to_coefficients(FURTHEST_PACF * np.sin(angles[worst]), p), float(ratios[0, worst]))
