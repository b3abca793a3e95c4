"""The Bayesian spectral density without sampling: the MLE, corrected at order 1/n."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics.expansion import ADVICE, expanded_spectrum
from armaspec.errors import InputError
from armaspec.models.modes import Mode, find_modes
from armaspec.models.orders import checked_order
from armaspec.models.target import Target
from armaspec.priors import Form, Prior, as_prior
from armaspec.process import Process
from armaspec.process.polynomials import to_coefficients
from armaspec.series import as_observations
from armaspec.series.regression import Standardised, Structure, check_enough, standardise
from armaspec.types import Array
from armaspec.validation import as_vector, parse_order

# The geometry describes a series without gaps. A few change the 1/n term by about their share of it.
MOST_MISSING = 0.05
# A second maximum of the likelihood matters if it is at least this share as high as the first.
RIVAL = 0.02
NEWTON_STEPS, FREQUENCIES = 3, 511


@dataclass(frozen=True)
class FlatInFreeParameters(Prior):
    """Under this prior a target's log density is the bare log-likelihood."""

    def form(self, p: int, q: int) -> Form:
        return Form(p, -np.ones(p + q), -np.ones(p + q))

    def lower_bounds(self, p: int, q: int, n: int) -> Array:
        return -np.ones(p + q)


def likelihood_target(data: Standardised, p: int, q: int) -> Target:
    """The likelihood with β and σ integrated out. Its maximum is the restricted MLE."""
    return Target.of(data, FlatInFreeParameters(), p, q)


def polished(target: Target, mode: Mode) -> Array:
    """The mode's x to full precision: the search stops within a small share of a standard error."""
    x = mode.x
    for _ in range(NEWTON_STEPS):
        step = target.gradient(x[None])[0] @ mode.basis
        if not np.linalg.norm(step) < 1:
            break
        x = x + mode.basis @ step
    return x


def restricted_mle(data: Standardised, p: int, q: int) -> tuple[Array, Array, float, bool]:
    """ar, ma, σ on the scale of the data, and whether another maximum rivals this one."""
    target, x, rivalled = likelihood_target(data, p, q), np.zeros(0), False
    if p + q:
        best, *others = sorted(find_modes(target, np.random.default_rng(0)), key=lambda mode: -mode.logp)
        x, rivalled = polished(target, best), any(mode.logp > best.logp + np.log(RIVAL) for mode in others)
    squares = target.evaluate(x[None]).factor[0, -1, -1]
    return *to_coefficients(target.pacf(x), p), np.sqrt(squares / data.dof) / data.transform[-1, -1], rivalled


def approximate_spectrum(
    y: Any,
    order: tuple[int, int, int],
    prior: str | Prior = "superharmonic",
    trend: str | None = None,
    exog: Any = None,
    fs: float | None = None,
    freq: ArrayLike | None = None,
) -> xr.Dataset:
    """The posterior mean spectrum in closed form, with a relative error of O_p(n^(−3/2)).

    The arguments are those of `armaspec.fit`. It raises `InputError`, with the reason, where the expansion
    does not hold: near a unit root or cancelling roots, with rival maxima, or with too few observations.

    Returns
    -------
    xarray.Dataset
        On ``freq``: ``density``, and the ``plug_in`` spectrum that it corrects. Both are one-sided, and with
        d > 0 those of the differenced series. The plug-in is at the restricted MLE, which maximises the
        likelihood with the mean and regressors integrated out, and so holds their effect at order 1/n.
    """
    orders, d = parse_order(order)
    if orders is None:
        raise InputError("The expansion needs one order (p, d, q). Only armaspec.fit averages over orders.")
    p, q = checked_order(*orders)
    prior, observations = as_prior(prior), as_observations(y, exog, fs)
    prior.form(p, q)
    data, rate = standardise(observations, Structure.checked(d, trend, None, None)), observations.axis.fs
    check_enough(data.dof, p + q, data.observed)
    freq = np.linspace(0, rate / 2, FREQUENCIES + 2)[1:-1] if freq is None else as_vector(freq, "freq")
    if np.any((freq < 0) | (freq > rate / 2 * (1 + 1e-9))):
        raise InputError(f"freq must lie between 0 and fs/2 = {rate / 2:g}.")
    if (missing := 1 - data.observed / data.columns.shape[1]) > MOST_MISSING:
        raise InputError(f"{missing:.1%} of the series is missing, over {MOST_MISSING:.0%}. {ADVICE}")
    ar, ma, sigma, rivalled = restricted_mle(data, p, q)
    density = expanded_spectrum(ar, ma, sigma, data.dof, prior, freq, rate)
    if rivalled:
        raise InputError(f"The likelihood has a second maximum almost as high as the first. {ADVICE}")
    return xr.Dataset(
        {"density": ("freq", density), "plug_in": ("freq", Process(ar, ma, sigma).spectrum(freq, rate))},
        {"freq": ("freq", freq, {"units": observations.axis.frequency_label})},
        {"prior": prior.name, "series": observations.name + ", differenced" * (d > 0), "d": d, "fs": rate},
    )
