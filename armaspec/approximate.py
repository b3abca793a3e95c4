"""The Bayesian spectral density without sampling: the MLE, corrected at order 1/n."""

from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics.expansion import ADVICE, expanded_spectrum
from armaspec.diagnostics.frequencies import frequencies_within
from armaspec.errors import InputError
from armaspec.models.candidates import checked_order
from armaspec.models.maximum import likelihood_target, maximum_of
from armaspec.models.problem import problem_of
from armaspec.priors import Prior, as_prior
from armaspec.process import Process
from armaspec.process.grids import interior_frequencies
from armaspec.process.polynomials import to_coefficients
from armaspec.series.regression import check_enough, standardise
from armaspec.validation import parse_order

# The geometry describes a series without gaps. A few change the 1/n term by about their share of it.
MAX_MISSING_SHARE = 0.05
DEFAULT_PANELS = 512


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
    if isinstance(orders, str):
        raise InputError("The expansion needs one order (p, d, q). Only armaspec.fit averages over orders.")
    p, q = checked_order(*orders)
    prior = as_prior(prior)
    prior.form(p, q)
    observations, mean_model, _ = problem_of(y, d, trend=trend, exog=exog, fs=fs)
    axis = observations.axis
    data = standardise(observations, mean_model)
    check_enough(data.dof, p + q, data.observed + d)
    freq = axis.fs * interior_frequencies(DEFAULT_PANELS) if freq is None else frequencies_within(axis, freq)
    if (missing := len(data.gaps) / (data.length + d)) > MAX_MISSING_SHARE:
        raise InputError(f"{missing:.1%} of the series is missing, over {MAX_MISSING_SHARE:.0%}. {ADVICE}")
    maximum = maximum_of(likelihood_target(data, p, q))
    ar, ma = to_coefficients(maximum.pacf, p)
    density = expanded_spectrum(ar, ma, maximum.sigma, data.dof, prior, freq, axis.fs)
    if maximum.rivalled:
        raise InputError(f"The likelihood has a second maximum almost as high as the first. {ADVICE}")
    series = f"{observations.name}, differenced" if d else observations.name
    return xr.Dataset(
        {
            "density": ("freq", density),
            "plug_in": ("freq", Process(ar, ma, maximum.sigma).spectrum(freq, axis.fs)),
        },
        {"freq": ("freq", freq, {"units": axis.frequency_label})},
        {"prior": prior.name, "series": series, "d": d, "fs": axis.fs},
    )
