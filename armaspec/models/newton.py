"""The mode of an autoregression's posterior, by the Gauss-Newton method.

Its likelihood is nearly quadratic in the coefficients, so a few steps reach the mode at any order, where a
general climb would take hundreds along a thin curved sheet.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg
from scipy.linalg.lapack import dpotrf

from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.process.kernels.bends import coefficient_bends
from armaspec.process.polynomials import step_up
from armaspec.process.warp import warped_frequency
from armaspec.sampling.modes import Mode, normal_draws
from armaspec.sampling.tuning import TUNING
from armaspec.types import Matrix, Vector

MAX_STEPS = 60
# Twice the gain in log density that the next step promises.
CONVERGED = 0.02
# Shares of a step that are tried: the long ones first, and the rest only if those fail.
LONG_STEPS = np.array([1.0, 0.5])
SHORT_STEPS = 0.25 ** np.arange(1, 8)
# Multiples of the typical curvature, tried in turn where the posterior bends the wrong way.
DAMPINGS = np.r_[0, 0.01 * 8.0 ** np.arange(12)]
# Enough to follow the sharpest peaks that matter for a start.
FREQUENCIES_PER_LAG = 32
# Enough draws to compare two normal approximations.
TRIAL_DRAWS = 60
# The spread of the log weights of the normal approximation up to which the usual chart is kept.
MAX_WIDE_MISFIT = 0.6
MAX_NARROW_MISFIT = 3.0
# A short series lets roots come right up to the unit circle, all the more where a regressor hides the
# spectrum. The posterior then piles up at the edge of the coefficients, and the usual chart does better.
MIN_DOF = 600
MIN_DOF_BESIDE_REGRESSORS = 1000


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
    """The curvature is that in the coefficients, which varies least, carried over to the usual chart."""
    (logp,), (gradient,) = target.compiled.values_and_gradients(point[None])
    pacf = np.tanh(point)
    slopes = np.cosh(point) ** -2.0

    # The prior and the determinant are powers of 1 − r and 1 + r. At a mode they balance the sum of squares.
    arrays = target.parameters.arrays
    assert isinstance(target.likelihood, CompleteLikelihood)
    half_lags = target.likelihood.sums(target.specification).copies * np.arange(1, target.size + 1) / 2
    upper = arrays["upper_powers"] + 1 + half_lags
    lower = arrays["lower_powers"] + 1 + half_lags
    bends = coefficient_bends(pacf, (upper * (1 + pacf) - lower * (1 - pacf)) / slopes)
    jacobian = bends.jacobian * slopes[:, None]
    whole = squares_curvature(target, point, bends.coefficients, jacobian)
    whole -= (bends.hessian + bends.hessian.T) * np.outer(slopes, slopes)
    whole += np.diag(upper * (1 + pacf) ** 2 + lower * (1 - pacf) ** 2)

    root = positive_root(whole)
    curvature = whole - np.diag((upper + lower - 2 * half_lags) * slopes)
    return Quadratic(point, float(logp), gradient, curvature, bends.coefficients, jacobian, root)


def squares_curvature(target: Target, point: Vector, coefficients: Vector, jacobian: Matrix) -> Matrix:
    """That of (dof/2) log y'Σ⁻¹y along the rows of ``jacobian``, with the regression held at its best."""
    assert isinstance(target.likelihood, CompleteLikelihood)
    size = target.size
    (factor,) = target.evaluate(point[None]).by_product
    sums = target.likelihood.sums(target.specification).combined(np.r_[factor[-1, :-1], 1.0], size)

    # The filter is the polynomial over its value at −λ, so a change that only rescales it does nothing.
    taps = np.r_[1.0, -coefficients]
    powers = (-target.specification.warp) ** np.arange(size + 1)
    changes = np.c_[np.zeros(size), -jacobian]
    rescaling = changes @ powers / (taps @ powers)
    products = sums.products(np.vstack([taps, changes - np.outer(rescaling, taps)]))
    # A noise-free series can leave exactly nothing. It is refused later.
    products /= abs(products[0, 0]) or np.finfo(float).eps
    pull = products[0, 1:]
    mixed = np.outer(pull, pull + rescaling)
    return target.information * (products[1:, 1:] - mixed - mixed.T)


def positive_root(matrix: Matrix) -> Matrix:
    """The upper Cholesky factor, after raising the diagonal as far as that needs."""
    diagonal = np.abs(np.diag(matrix))
    for damping in DAMPINGS:
        root, failed = dpotrf(matrix + np.diag(damping * np.minimum(diagonal, np.median(diagonal))))
        if not failed:
            return root
    return np.diag(np.sqrt(np.maximum(np.nan_to_num(diagonal), TUNING.min_curvature)))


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
    return start_at(target, np.pad(-taps[1:] / taps[0], (0, target.size - order)))


def with_same_spectrum(target: Target, pacf: Vector, warp: float) -> Vector:
    """A start with about the spectrum of an autoregression in another warp."""
    count = fft.next_fast_len(FREQUENCIES_PER_LAG * max(target.size, len(pacf)))
    grid = np.linspace(0, np.pi, count + 1)
    log_gain = np.log(np.abs(fft.rfft(np.r_[1, -step_up(pacf)], 2 * count)))
    places = warped_frequency(warped_frequency(grid, -target.specification.warp), warp)
    autocovariance = fft.irfft(np.exp(-2 * np.interp(places, grid, log_gain)))[: target.size + 1]
    return start_at(
        target, linalg.solve_toeplitz(autocovariance[:-1], autocovariance[1:], check_finite=False)
    )


def start_at(target: Target, coefficients: Vector) -> Vector:
    """These coefficients in the usual chart, or white noise if rounding has made them unstable."""
    return target.parameters.free(target.with_(by_coefficients=True).parameters.pacf(coefficients))


def in_coefficients(mode: Mode) -> Mode:
    """A mode of the usual chart, carried over to that of the coefficients."""
    coefficients, jacobian, _ = coefficient_bends(np.tanh(mode.point), np.zeros(len(mode.point)))
    jacobian /= np.cosh(mode.point)[:, None] ** 2
    logp = mode.logp - np.linalg.slogdet(jacobian).logabsdet
    return Mode(coefficients, logp, jacobian.T @ mode.basis, mode.log_mass)


def in_better_chart(target: Target, mode: Mode, rng: np.random.Generator) -> tuple[Target, Mode]:
    """Move to the coefficients if the posterior is far from normal in the usual chart, and nearer in them."""
    data = target.likelihood.data
    has_regressors = len(data.columns) > 1 + data.has_mean
    if data.dof < (MIN_DOF_BESIDE_REGRESSORS if has_regressors else MIN_DOF):
        return target, mode
    _, misfit = normal_draws(target.guide, mode, TRIAL_DRAWS, rng)
    # In few dimensions jumps mend what NUTS misses, and a gradient in the coefficients costs twice as much.
    if misfit < (MAX_WIDE_MISFIT if target.size > TUNING.mixture_reach else MAX_NARROW_MISFIT):
        return target, mode
    other = target.with_(by_coefficients=True)
    moved = in_coefficients(mode)
    _, other_misfit = normal_draws(other.guide, moved, TRIAL_DRAWS, rng)
    return (other, moved) if other_misfit < misfit else (target, mode)
