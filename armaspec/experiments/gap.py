"""How far the posterior mean of a canonical parameter lies from its MLE."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.errors import InputError
from armaspec.experiments.differences import central_derivative, product_grid
from armaspec.experiments.families import FAMILIES, Chart, Family, Points
from armaspec.experiments.partition import LogPartition
from armaspec.experiments.studies import sample_sizes
from armaspec.types import Array
from armaspec.validation import as_vector, one_of, positive

# Each named prior is a power of det I(η): "flat" is flat in η, and "flat_mean" in the mean parameter.
INFORMATION_POWERS = {"jeffreys": 0.5, "flat": 0.0, "flat_mean": 1.0}
# Nodes are evenly spaced in t, and lie BEND sinh(t / BEND) standard deviations from the MLE.
BEND = 6.0
# The half-widths in t that are tried, and how the rule is then refined, until memory or time would run out.
REACHES = (8, 12, 16, 20, 24)
REFINEMENT = 0.75
MIN_STEP = 0.01
MAX_NODES = 2_500_000
# In standard deviations of the posterior.
TOLERANCE = 1e-10
EPSILON = float(np.finfo(float).eps)
# Of one observation's log-likelihood. More would hide a gap of order 1/n².
MAX_ROUNDING = 1e-9
DIFFERENCE_STEP = 1e-3


@dataclass(frozen=True)
class Conjugate:
    """The prior exp(size × (mean·η − ψ(η))): ``size`` earlier observations with this mean."""

    mean: ArrayLike
    size: float = 1.0


type CanonicalPrior = str | Conjugate | Callable[[Array], Array]


def log_prior_function(prior: CanonicalPrior, size: int) -> Callable[[Points], Array]:
    """The prior's log density at points of a family with ``size`` parameters."""
    if isinstance(prior, Conjugate):
        mean = as_vector(prior.mean, "The prior's mean")
        weight = positive(prior.size, "The prior's size")
        if len(mean) != size:
            raise InputError(f"The prior's mean must have the length of the sample's, {size}.")
        return lambda points: weight * (points.eta @ mean - points.log_partition)
    if not callable(prior):
        power = INFORMATION_POWERS[one_of(prior, "prior", INFORMATION_POWERS)]
        return lambda points: power * points.log_information if power else np.zeros(len(points.eta))

    def users(points: Points) -> Array:
        values = np.asarray(prior(points.eta), dtype=float)
        if values.size != len(points.eta):
            raise InputError("The prior's function must return one log density for each row of η.")
        return values.ravel()

    return users


def posterior_gap(
    chart: Chart, log_density: Callable[[Points], Array], scale: Array, rounding: float
) -> Array | None:
    """E[η] − η(0) and its error, by a trapezoid rule that widens, then refines. None if it never settles.

    ``scale`` is a square root of x's posterior covariance, and ``rounding`` the noise in the log density.
    """
    size = len(scale)
    origin = chart(np.zeros((1, size))).eta[0]

    def integrate(reach: int, step: float) -> tuple[Array, Array, bool]:
        t = product_grid(*[np.linspace(-reach, reach, 2 * round(reach / step) + 1)] * size)
        with np.errstate(all="ignore"):
            points = chart(BEND * np.sinh(t / BEND) @ scale.T)
            logs = log_density(points) + points.log_jacobian + np.log(np.cosh(t / BEND)).sum(axis=1)
            # Far out a chart overflows. Were there mass at the break, the rule would not settle.
            kept = np.isfinite(logs) & np.isfinite(points.eta).all(axis=1)
            weights = np.exp(logs[kept] - logs[kept].max(initial=-np.inf))
            moves = points.eta[kept] - origin
            weights /= weights.sum()
            spread = weights @ np.abs(moves)
            edge = np.abs(t[kept]).max(axis=1) == reach
            contained = np.all(weights[edge] @ (spread + np.abs(moves[edge])) < TOLERANCE * spread)
        return weights @ moves, spread, bool(contained)

    for reach in REACHES:
        step = 1.0
        previous = np.full(size, np.inf)
        while (2 * reach / step + 1) ** size <= MAX_NODES and step > MIN_STEP:
            gap, spread, contained = integrate(reach, step)
            if not contained:
                break
            change = np.abs(gap - previous)
            noise = rounding * spread + EPSILON * np.abs(origin)
            if np.all(change < TOLERANCE * spread + noise):
                return np.array([gap, change + noise])
            step = step * REFINEMENT
            previous = gap
    return None


def canonical_gap(
    family: str | Family | Callable[..., object],
    mean: ArrayLike,
    n: ArrayLike,
    prior: CanonicalPrior = "jeffreys",
) -> xr.Dataset:
    """The posterior mean of the canonical parameter η less its MLE, at a given sample mean.

    Parameters
    ----------
    family
        "poisson", "binomial", "gamma", "normal", "whittle", a `Family`, or a log-partition function of the
        PyTensor vector η (see `LogPartition`).
    mean
        The sample mean of the sufficient statistic: (y, y²) for "normal", and the autocovariances at lags 0
        to p for "whittle".
    n
        Sample sizes.
    prior
        A density b for η: "jeffreys", "flat", "flat_mean", a `Conjugate`, or log b as a NumPy function of
        rows of η.

    Returns
    -------
    xarray.Dataset
        On ``n``, and on ``component`` if η is a vector: ``gap``, its quadrature ``error``, and ``predicted``
        = I⁻¹ ∇ log(b / √det I) / n. That term vanishes under Jeffreys, and what remains is O(1/n²).

    Examples
    --------
    >>> canonical_gap("poisson", mean=2.0, n=[10, 100], prior="flat").predicted.values.round(6)
    array([-0.025 , -0.0025])
    """
    if not isinstance(family, Family):
        family = LogPartition(family) if callable(family) else FAMILIES[one_of(family, "family", FAMILIES)]
    sample = as_vector(mean, "mean")
    sizes = np.array(sample_sizes(n, 1))
    if len(sample) == 0:
        raise InputError("mean must not be empty.")
    size = len(sample)
    chart = family.chart(sample)
    log_prior = log_prior_function(prior, len(sample))

    def loglik(points: Points) -> Array:
        return points.eta @ sample - points.log_partition

    def derivative(function: Callable[[Points], Array], order: int) -> Array:
        return central_derivative(lambda x: function(chart(x)), size, order, DIFFERENCE_STEP)

    mle = chart(np.zeros((1, size)))
    rounding = EPSILON * float(np.abs(mle.eta[0]) @ np.abs(sample) + abs(mle.log_partition[0]))
    if rounding > MAX_ROUNDING:
        raise InputError(
            f"mean = {sample.tolist()} is too large for its spread: rounding would hide the gap."
        )
    # In this basis the information of one observation is the identity.
    basis = np.linalg.cholesky(np.linalg.inv(-derivative(loglik, 2)))
    with np.errstate(all="ignore"):
        pull = derivative(lambda points: log_prior(points) - points.log_information / 2, 1)
    if not np.isfinite(pull).all():
        raise InputError("The prior must be positive and smooth at the MLE.")
    constant = pull @ basis @ basis.T @ derivative(lambda points: points.eta, 1)

    def gap_at(count: float) -> Array:
        def log_density(points: Points) -> Array:
            return count * loglik(points) + log_prior(points)

        found = posterior_gap(chart, log_density, basis / np.sqrt(count), count * rounding)
        if found is None:
            raise InputError(
                f"The posterior mean does not settle at n = {count:.0f}: the posterior is improper or "
                f"heavy-tailed there, or {size} parameters are too many for quadrature. Raise n."
            )
        return found

    gap, error = np.stack([gap_at(count) for count in sizes], axis=1)
    columns = {"gap": gap, "error": error, "predicted": constant / sizes[:, None]}
    table = xr.Dataset({name: (("n", "component"), values) for name, values in columns.items()})
    table = table.assign_coords(n=sizes, component=np.arange(size))
    return table.squeeze("component", drop=True) if size == 1 else table
