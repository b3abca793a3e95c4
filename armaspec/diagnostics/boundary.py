"""Roots that deserve a word: those near the unit circle, and AR and MA roots that nearly cancel."""

from typing import NamedTuple

import numpy as np

from armaspec.diagnostics.quantiles import Interval, central_interval
from armaspec.diagnostics.tails import summed_correlations
from armaspec.process.batch import Processes, processes_of
from armaspec.process.families import Pair
from armaspec.process.polynomials import inverse_roots, step_up
from armaspec.results.components import has_coefficients
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# Both count in units of sampling noise: n(1 − |root|), and n|λ − μ|²/|1 − λμ̄|, about a χ² statistic.
NEAR_BOUNDARY = 15
NEARLY_CANCELLING = 12
# The upper end of the interval of a root on the circle is within this, in most series.
ON_BOUNDARY = 2.5
# In a very short series every root is within noise of the boundary. Below this modulus none is reported.
HIGH_MODULUS = 0.85
# In radians. A root at a smaller angle acts as a real one.
MAX_REAL_ANGLE = 0.1
# Enough for a median and a 90% interval.
MAX_DRAWS = 1000
PROB = 0.9


class BoundaryRoot(NamedTuple):
    """The largest inverse root of the "AR" or "MA" polynomial in steps of ``stride`` samples.

    ``reaches_circle`` says whether its interval comes as near the circle as that of a root on it would.
    """

    kind: str
    stride: int
    modulus: Interval
    angle: float
    reaches_circle: bool

    def cycles(self, length: int) -> float:
        """How often its cycle repeats in this many samples."""
        return length * self.angle / (2 * np.pi)

    @property
    def is_real(self) -> bool:
        """Whether it acts at frequency 0."""
        return self.angle < MAX_REAL_ANGLE


def roots_of_pair(pair: Pair, pacf: Array) -> dict[str, Array]:
    """The "AR" and the "MA" inverse roots, of shape (draw, root), largest first."""
    return {"AR": inverse_roots(step_up(pacf[:, : pair.p])), "MA": inverse_roots(step_up(pacf[:, pair.p :]))}


def equivalent_root(processes: Processes) -> Array:
    """That of the AR(1) with the same sum of autocorrelations, for a family whose own roots mean little."""
    sums = summed_correlations(processes)
    return np.maximum((sums - 1) / (sums + 1), np.finfo(float).tiny)


def boundary_roots(posterior: Posterior) -> list[BoundaryRoot]:
    """The polynomials whose largest root, in most draws, the data cannot tell from the unit circle."""
    posterior = posterior.thinned(MAX_DRAWS)
    largest: dict[tuple[str, int], Array] = {}
    for part in posterior.parts:
        if not has_coefficients(part.specification):
            of_all_draws = largest.setdefault(("AR", 1), np.zeros(len(posterior), complex))
            of_all_draws[part.members] = equivalent_root(processes_of(part.specification, part.pacf))
            continue
        for pair, pacf in part.specification.split(part.pacf):
            for kind, roots in roots_of_pair(pair, pacf).items():
                if roots.size:
                    of_all_draws = largest.setdefault((kind, pair.stride), np.zeros(len(posterior), complex))
                    of_all_draws[part.members] = roots[:, 0]
    found = []
    for (kind, stride), roots in sorted(largest.items()):
        modulus = central_interval(np.abs(roots), PROB)
        angle = float(np.median(np.abs(np.angle(roots[roots != 0]))))
        reaches_circle = posterior.observed / stride * (1 - modulus.upper) <= ON_BOUNDARY
        root = BoundaryRoot(kind, stride, modulus, angle, bool(reaches_circle))
        # A complex pair has twice the information about its modulus, and no mean to bias it.
        near = NEAR_BOUNDARY if root.is_real else NEAR_BOUNDARY / 3
        if modulus.median >= HIGH_MODULUS and posterior.observed / stride * (1 - modulus.median) <= near:
            found.append(root)
    return found


def cancelling_distance(posterior: Posterior) -> float | None:
    """For a fixed order, how close its nearest AR and MA roots are, if the data cannot tell them apart."""
    if len(posterior.components) > 1 or posterior.orders is not None:
        return None
    (part,) = posterior.thinned(MAX_DRAWS).parts
    pair, pacf = next(part.specification.split(part.pacf))
    if not (pair.p and pair.q):
        return None
    roots = roots_of_pair(pair, pacf)
    ar = roots["AR"][:, :, None]
    ma = roots["MA"][:, None, :]
    distances = np.abs(ar - ma)
    evidence = posterior.observed * distances**2 / np.abs(1 - ar * ma.conj())
    if np.median(evidence.min(axis=(1, 2))) > NEARLY_CANCELLING:
        return None
    return float(np.median(distances.min(axis=(1, 2))))
