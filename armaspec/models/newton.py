"""The mode of an autoregression's posterior, by the Gauss-Newton method.

Its likelihood is nearly quadratic in the coefficients, so a few steps reach the mode at any order, where a
general climb would take hundreds along a thin curved sheet.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.process.kernels.levinson import coefficients_jacobian
from armaspec.sampling.modes import Mode, normal_draws
from armaspec.sampling.tuning import TUNING
from armaspec.types import Matrix, Vector

MAX_STEPS = 60
# Twice the gain in log density that the next step promises.
CONVERGED = 0.02
# Shares of a step that are tried: the long ones first, and the rest only if those fail.
LONG_STEPS = np.array([1.0, 0.5])
SHORT_STEPS = 0.25 ** np.arange(1, 8)
# Enough draws to compare two normal approximations.
TRIAL_DRAWS = 60


class Quadratic(NamedTuple):
    """The posterior around a point of the usual chart.

    Attributes
    ----------
    curvature
        Of the log-likelihood alone.
    coefficients, jacobian
        The polynomial there, and in row k its derivatives for the k-th free parameter.
    root
        The upper Cholesky factor of the whole curvature.
    """

    point: Vector
    logp: float
    gradient: Vector
    curvature: Matrix
    coefficients: Vector
    jacobian: Matrix
    root: Matrix

    @property
    def mode(self) -> Mode:
        """As a normal approximation."""
        basis = linalg.solve_triangular(self.root, np.eye(len(self.root)))
        log_volume = len(basis) * np.log(2 * np.pi) / 2 - np.log(np.diag(self.root)).sum()
        return Mode(self.point, self.logp, basis, float(self.logp + log_volume))


def applies(target: Target) -> bool:
    """Whether `fit_autoregression` can serve it."""
    plain_prior = target.prior.term is None or target.specification.own_prior is not None
    return (
        target.specification.is_autoregression
        and isinstance(target.likelihood, CompleteLikelihood)
        and plain_prior
    )


def quadratic_at(target: Target, point: Vector) -> Quadratic:
    """With the Gauss-Newton curvature, which leaves out the regressors."""
    assert isinstance(target.likelihood, CompleteLikelihood)
    size = target.size
    (logp,), (gradient,) = target.compiled.values_and_gradients(point[None])
    pacf = np.tanh(point)
    slopes = np.cosh(point) ** -2.0
    coefficients, jacobian = coefficients_jacobian(pacf)
    jacobian *= slopes[:, None]

    # The filter is the polynomial over its value at −λ, so a change that only rescales it does nothing.
    taps = np.r_[1.0, -coefficients]
    powers = (-target.specification.warp) ** np.arange(size + 1)
    changes = np.c_[np.zeros(size), -jacobian]
    changes -= np.outer(changes @ powers / (taps @ powers), taps)
    squares = target.likelihood.sums(target.specification).squares[: size + 1, : size + 1]
    curvature = changes @ squares @ changes.T * (target.information / abs(taps @ squares @ taps))
    curvature += np.diag(np.arange(1, size + 1) * slopes)

    arrays = target.parameters.arrays
    prior_curvature = (arrays["upper_powers"] + arrays["lower_powers"] + 2) * slopes
    root = positive_root(curvature + np.diag(prior_curvature))
    return Quadratic(point, float(logp), gradient, curvature, coefficients, jacobian, root)


def positive_root(matrix: Matrix) -> Matrix:
    """The upper Cholesky factor, after raising any direction that is too flat."""
    try:
        return linalg.cholesky(matrix, check_finite=False)
    except np.linalg.LinAlgError:
        values, axes = np.linalg.eigh(matrix)
        root = np.linalg.qr(
            np.sqrt(np.maximum(np.abs(values), TUNING.min_curvature))[:, None] * axes.T, mode="r"
        )
        return np.sign(np.diag(root))[:, None] * root


def fit_autoregression(target: Target, start: Vector, max_steps: int = MAX_STEPS) -> Quadratic:
    """Climb from ``start``. Each step is tried as a straight line in both charts."""
    by_coefficients = target.with_(by_coefficients=True).parameters
    here = quadratic_at(target, start)
    for _ in range(max_steps):
        step = linalg.cho_solve((here.root, False), here.gradient, check_finite=False)
        if not step @ here.gradient > CONVERGED:
            break
        for shares in (LONG_STEPS, SHORT_STEPS):
            pacf = by_coefficients.pacf(here.coefficients + np.outer(shares, step @ here.jacobian))
            trials = np.vstack([here.point + np.outer(shares, step), target.parameters.free(pacf)])
            values = target.evaluate(trials).logp
            if values.max() > here.logp:
                break
        else:
            break
        here = quadratic_at(target, trials[values.argmax()])
    return here


def yule_walker(target: Target, order: int) -> Vector:
    """A start that is always stationary: the Yule-Walker estimate of this order, and zeros after it."""
    assert isinstance(target.likelihood, CompleteLikelihood)
    root = target.likelihood.sums(target.specification).root[: order + 1, : order + 1]
    taps = linalg.cho_solve((root, False), np.eye(1, order + 1)[0])
    coefficients = np.pad(-taps[1:] / taps[0], (0, target.size - order))
    return target.parameters.free(target.with_(by_coefficients=True).parameters.pacf(coefficients))


def in_better_chart(target: Target, mode: Mode, rng: np.random.Generator) -> tuple[Target, Mode]:
    """Move to the coefficients if the posterior is far from normal in the usual chart, and nearer in them."""
    _, misfit = normal_draws(target.guide, mode, TRIAL_DRAWS, rng)
    if misfit < max(1.0, TUNING.max_misfit * np.sqrt(target.size)):
        return target, mode
    coefficients, jacobian = coefficients_jacobian(np.tanh(mode.point))
    jacobian /= np.cosh(mode.point)[:, None] ** 2
    other = target.with_(by_coefficients=True)
    logp = float(other.evaluate(coefficients[None]).logp[0])
    moved = Mode(coefficients, logp, jacobian.T @ mode.basis, mode.log_mass)
    _, other_misfit = normal_draws(other.guide, moved, TRIAL_DRAWS, rng)
    return (other, moved) if other_misfit < misfit / 2 else (target, mode)
