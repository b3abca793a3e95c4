"""The mode of a member with local factors, from the modes that its factors have apart.

In the chart of `kernels.leading` the main factor's curvature hardly changes from point to point.
So only the few directions in which the factors can stand in for each other need to be measured.
"""

import numpy as np
from scipy import linalg

from armaspec.interrupts import check_interrupt
from armaspec.models import newton
from armaspec.models.target import Target
from armaspec.process.filtering import ar_filter
from armaspec.process.kernels.factors import local_draws
from armaspec.process.local import local_layout, tables_of
from armaspec.sampling.modes import Mode, gradients
from armaspec.types import Matrix, Vector

# In standard deviations: a hundred times the rounding error that the steepest spectra leave in a gradient.
DIFFERENCE_STEP = 0.02
# Log units by which the posterior may fall short of its normal approximation, at the median of so many draws.
# It is usually under 1. A slow factor that had to draw a far too wide dip had 6, and its chains never mixed.
MAX_SHORTFALL = 5.0
PROBES = 100


def joint_mode(target: Target, main: Mode, local: list[Mode]) -> Mode:
    """By Newton's method. ``main`` and ``local`` are in the usual chart."""
    point, basis = side_by_side(target, newton.in_coefficients(main), local)
    (logp,) = target.evaluate(point[None]).logp
    shares = np.r_[newton.LONG_STEPS, newton.SHORT_STEPS]
    for _ in range(newton.MAX_STEPS):
        check_interrupt()
        root = newton.positive_root(curvature_at(target, point, basis, sum(target.bent_sizes)))
        slope = gradients(target, point) @ basis
        step = linalg.cho_solve((root, False), slope, check_finite=False)
        if not step @ slope > newton.CONVERGED:
            break
        trials = point + np.outer(shares, basis @ step)
        values = target.evaluate(trials).logp
        if not values.max() > logp:
            break
        point = trials[values.argmax()]
        logp = values.max()
    return with_curvature(Mode.at(point, logp, basis), root)


def measured_in_full(target: Target, mode: Mode) -> Mode:
    """With the curvature along every axis. The main factor's was found beside earlier local factors."""
    return with_curvature(
        mode, newton.positive_root(curvature_at(target, mode.point, mode.basis, target.size))
    )


def is_tractable(target: Target, mode: Mode) -> bool:
    """Whether the posterior is near enough to its normal approximation to be sampled in a minute or so."""
    # The same probes each time, so that the choice of models does not hang on the seed.
    noise = np.random.default_rng(0).standard_normal((PROBES, target.size))
    expected = mode.logp - np.vecdot(noise, noise) / 2
    return bool(np.median(expected - target.evaluate(mode.point + noise @ mode.basis.T).logp) < MAX_SHORTFALL)


def with_curvature(mode: Mode, root: Matrix) -> Mode:
    """``root`` is its upper Cholesky factor, in units of the mode's basis."""
    basis = linalg.solve_triangular(root, mode.basis.T, trans="T", check_finite=False).T
    return Mode.at(mode.point, mode.logp, basis)


def side_by_side(target: Target, main: Mode, local: list[Mode]) -> tuple[Vector, Matrix]:
    """The point and a basis for all factors. Along the local ones' axes the whole filter's head is fixed."""
    model = target.specification
    tables = tables_of(model)
    free = np.concatenate([own.point for own in local])
    pacf = np.tanh(np.pad(free, (len(main.point), 0)))
    (head,) = local_draws(pacf[None], local_layout(model), tables.nodes).samples @ tables.to_head
    times_local = np.tril(linalg.toeplitz(head / head[0]))
    point = np.r_[-times_local[1:] @ ar_filter(main.point), free]
    return point, linalg.block_diag(times_local[1:, 1:] @ main.basis, *(own.basis for own in local))


def curvature_at(target: Target, point: Vector, basis: Matrix, measured: int) -> Matrix:
    """In units of ``basis``: exact along the last ``measured`` axes and those they pull on, and else 1."""

    def times_curvature(directions: Matrix) -> Matrix:
        steps = DIFFERENCE_STEP * directions @ basis.T
        before, after = gradients(target, np.array([point - steps, point + steps]))
        return np.nan_to_num((before - after) @ basis / (2 * DIFFERENCE_STEP), posinf=0, neginf=0)

    identity = np.eye(len(point))
    last_axes = identity[-measured:]
    pulls = times_curvature(last_axes)
    pulled_axes = np.pad(np.linalg.qr(pulls[:, :-measured].T).Q.T, [(0, 0), (0, measured)])
    axes = np.vstack([pulled_axes, last_axes])
    excess = np.vstack([times_curvature(pulled_axes), pulls]) - axes
    # The part within the axes would be counted from both sides.
    half = axes.T @ (excess - excess @ axes.T @ axes / 2)
    return identity + half + half.T
