"""An exponential family given by nothing but its log-partition function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from armaspec.errors import InputError
from armaspec.experiments.families import Chart, Family, Points
from armaspec.types import Array

# Newton's method may need many short steps from a start far off, as for a rate of a million.
NEWTON_STEPS = 200
HALVINGS = 0.5 ** np.arange(40)
# It has converged when a step promises this little gain, and is this short beside η.
MIN_GAIN = 1e-14
MIN_RELATIVE_STEP = 1e-4


@lru_cache(maxsize=16)
def derivatives_of(function: Callable[[Any], Any], size: int) -> Callable[[Array], list[Array]]:
    """ψ, its gradient and its Hessian, for rows of η."""
    import pytensor
    import pytensor.tensor as pt

    from armaspec.priors.symbolic import by_rows

    eta = pt.tensor("eta", shape=(size,))
    try:
        value = pt.as_tensor_variable(function(eta)).reshape(())
        slope: Any = pytensor.grad(value, eta)
        curvatures: list[Any] = [pytensor.grad(slope[k], eta) for k in range(size)]
    except (TypeError, ValueError, IndexError, NotImplementedError) as error:
        raise InputError(
            f"The log-partition function must map a PyTensor vector of length {size} to a scalar, "
            f"twice differentiably: {error}"
        ) from error
    return by_rows([eta], [value, slope, pt.stack(curvatures)])


def into_box(x: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """Rows inside the bounds, and the log Jacobian of the map to them."""
    eta = x.copy()
    log_slope = np.zeros_like(x)
    for k, (low, high) in enumerate(zip(lower, upper, strict=True)):
        if np.isfinite(low) and np.isfinite(high):
            eta[:, k] = low + (high - low) / (1 + np.exp(-x[:, k]))
            log_slope[:, k] = x[:, k] - 2 * np.logaddexp(0, x[:, k])
        elif np.isfinite(low) or np.isfinite(high):
            eta[:, k] = low + np.exp(x[:, k]) if np.isfinite(low) else high - np.exp(x[:, k])
            log_slope[:, k] = x[:, k]
    return eta, log_slope.sum(axis=1)


def out_of_box(eta: Array, lower: Array, upper: Array) -> Array:
    """The inverse of `into_box`, for one η."""
    above = np.log(eta - lower)
    below = np.log(upper - eta)
    from_upper = np.where(np.isfinite(upper), below, eta)
    return np.where(np.isfinite(lower), above - np.where(np.isfinite(upper), below, 0), from_upper)


@dataclass(frozen=True)
class LogPartition(Family):
    """The family with this ψ, a function of the PyTensor vector η.

    ``bounds`` has a (lower, upper) pair for each component of η, and either may be infinite. By default
    every real η belongs to the family.
    """

    function: Callable[[Any], Any]
    bounds: Sequence[tuple[float, float]] | None = None

    def chart(self, mean: Array) -> Chart:
        size = len(mean)
        bounds = np.array([(-np.inf, np.inf)] * size if self.bounds is None else self.bounds, dtype=float)
        if bounds.shape != (size, 2) or not np.all(bounds[:, 0] < bounds[:, 1]):
            raise InputError(f"bounds must hold {size} increasing (lower, upper) pairs, one for each mean.")
        derivatives = derivatives_of(self.function, size)
        with np.errstate(all="ignore"):
            centre = out_of_box(maximise(derivatives, mean, *bounds.T), *bounds.T)

        def at(x: Array) -> Points:
            eta, log_jacobian = into_box(centre + x, *bounds.T)
            value, _, information = derivatives(eta)
            log_information = np.broadcast_to(np.linalg.slogdet(information).logabsdet, value.shape)
            return Points(eta, value, log_information, log_jacobian)

        return at


def maximise(derivatives: Callable[[Array], list[Array]], mean: Array, lower: Array, upper: Array) -> Array:
    """The MLE, by Newton's method with the best of ever shorter steps: the log-likelihood is concave."""
    eta = into_box(np.zeros((1, len(mean))), lower, upper)[0][0]
    for _ in range(NEWTON_STEPS):
        _, slope, information = (part[0] for part in derivatives(eta[None]))
        if not (np.isfinite(information).all() and np.linalg.eigvalsh(information)[0] > 0):
            break
        step = np.linalg.solve(information, mean - slope)
        # A step that is small in η as well: towards an MLE at infinity only the gain in likelihood shrinks.
        if step @ (mean - slope) < MIN_GAIN and np.all(np.abs(step) < MIN_RELATIVE_STEP * (1 + np.abs(eta))):
            return eta + step
        trials = eta + HALVINGS[:, None] * step
        trials = trials[np.all((lower < trials) & (trials < upper), axis=1)]
        if len(trials) == 0:
            break
        fits = np.nan_to_num(trials @ mean - derivatives(trials)[0], nan=-np.inf)
        eta = trials[np.argmax(fits)]
    raise InputError(
        f"No MLE was found for mean = {mean.tolist()}. The log-partition function must be strictly convex "
        "inside its bounds, and its gradient must reach that mean."
    )
