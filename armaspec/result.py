"""`Fit`: a posterior, and the questions that can be put to it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics import advice, features, forecasts, plots, predictive, spectra
from armaspec.diagnostics.checks import predictive_checks
from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.summary import Summary, summarise, title
from armaspec.errors import InputError
from armaspec.priors import Prior, as_prior
from armaspec.storage import read_tree, write_tree
from armaspec.types import Seed
from armaspec.validation import probability


class Fit:
    """The result of `armaspec.fit` or `armaspec.load`.

    Attributes
    ----------
    idata
        The ``xarray.DataTree`` for ArviZ. Its posterior has ar, ma, sigma, mean and beta, as far as the
        model has them.
    """

    def __init__(self, idata: xr.DataTree, prior: Prior | None = None) -> None:
        self.idata, self._prior, self._posterior = idata, prior, Posterior(idata)
        self._kept: dict[Any, xr.Dataset] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.idata, self._prior)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _keep(self, key: Any, compute: Callable[[], xr.Dataset]) -> xr.Dataset:
        """Tables, pictures and the report ask for the same few results."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key].copy(deep=True)

    @property
    def title(self) -> str:
        """The model and the prior, in a few words."""
        return title(self._posterior)

    @property
    def fs(self) -> float:
        """Samples per unit of time."""
        return self._posterior.axis.fs

    @property
    def settings(self) -> dict[str, Any]:
        """The order, mean structure, prior and seed, and each sampled order's convergence and MA bound."""
        return self._posterior.settings

    @property
    def orders(self) -> pd.DataFrame | None:
        """After ``order="auto"``, each candidate's p, q, log_evidence and probability, best first."""
        return self._posterior.orders

    @property
    def converged(self) -> bool:
        """Whether every sampled order met the standard."""
        return not advice.unconverged(self._posterior)

    def convergence_advice(self) -> str:
        """The diagnostics in a sentence and, if they are poor, what to change."""
        return advice.convergence_advice(self._posterior)

    def summary(self, prob: float = 0.9) -> Summary:
        """The equation, parameters, peak, convergence and advice, as text. Its ``table`` is a DataFrame."""
        return summarise(self._posterior, probability(prob))

    def spectrum(
        self, freq: ArrayLike | None = None, estimator: str = "mean", prob: float = 0.9
    ) -> xr.Dataset:
        """The one-sided spectral density, whose integral over [0, fs/2] is the variance.

        Parameters
        ----------
        freq
            In cycles per unit of time. By default 512 or more points, without 0 and fs/2.
        estimator
            "mean" E[S], "canonical" 1/E[1/S], "geometric" exp E[log S], or "median".
        prob
            The share of the posterior inside the bands.

        Returns
        -------
        On ``freq``: density; lower and upper, pointwise; band_lower and band_upper, which hold whole
        curves; mcse, the density's Monte Carlo error; and pareto_k, above 0.7 where a few draws carry it.
        """
        if freq is not None:
            return spectra.spectrum(self._posterior, freq, estimator, prob)
        return self._keep(
            (str(estimator), str(prob)), lambda: spectra.spectrum(self._posterior, None, estimator, prob)
        )

    def spectrum_draws(self, freq: ArrayLike | None = None) -> xr.DataArray:
        """Each draw's density, on (chain, draw, freq)."""
        return spectra.spectrum_draws(self._posterior, freq)

    def peak(self, band: tuple[float, float] | None = None) -> xr.Dataset:
        """Each draw's highest interior peak in the band: frequency, period and height, or NaN without one.

        The attribute ``probability`` is the share of draws that have one.
        """
        return features.peak(self._posterior, band)

    def band_power(self, low: float, high: float) -> xr.DataArray:
        """Draws of the variance between two frequencies."""
        return features.band_power(self._posterior, (low, high))

    def band_ratio(self, band: tuple[float, float], reference: tuple[float, float]) -> xr.DataArray:
        """Draws of one band's power over another's."""
        powers = [features.band_power(self._posterior, edges) for edges in (band, reference)]
        return (powers[0] / powers[1]).rename("band_ratio")

    def autocovariance(self, lags: int = 20, prob: float = 0.9) -> xr.Dataset:
        """Mean, median, lower and upper, at lags 0 to ``lags``."""
        return features.by_lag(self._posterior, features.autocovariances, lags, prob)

    def impulse_response(self, lags: int = 20, prob: float = 0.9) -> xr.Dataset:
        """The response to a unit innovation: mean, median, lower and upper, at lags 0 to ``lags``."""
        return features.by_lag(self._posterior, features.impulse_responses, lags, prob)

    def roots(self, prob: float = 0.9) -> xr.Dataset:
        """Inverse roots, largest first: modulus and frequency with intervals, and draws as real and imag."""
        return features.roots(self._posterior, prob)

    def forecast(self, steps: int, exog: Any = None, prob: float = 0.9) -> xr.Dataset:
        """Mean, lower, upper and sd on the original scale, with the parameters' uncertainty."""
        return forecasts.forecast(self._posterior, steps, exog, prob)

    def impute(self, prob: float = 0.9, seed: Seed = None) -> xr.Dataset:
        """The posterior of the missing values: mean, median, lower, upper, and their joint draws."""
        return forecasts.impute(self._posterior, prob, seed)

    def predictive(self, leave_one_out: bool = False, seed: Seed = None) -> xr.DataTree:
        """A tree with posterior_predictive, log_likelihood and log_prior.

        By default it holds fresh replicates and one-step terms, for ``plot_ppc_*`` and ``psense_summary``.
        With ``leave_one_out`` it holds each point's law given all the others, for ``loo``, ``compare`` and
        ``plot_loo_pit``. The attribute ``thinning`` says what a long series left out.
        """
        return predictive.predictive_tree(self._posterior, leave_one_out, seed)

    def prior_predictive(self, draws: int = 500, seed: Seed = None) -> xr.DataTree:
        """Coefficients from a proper prior, and series from them, with σ and β at their posterior medians."""
        if self._prior is None and "log_prior" in self.idata["sample_stats"]:
            raise InputError(
                "A saved fit does not hold a custom prior's function, so nothing can be drawn from it."
            )
        prior = self._prior or as_prior(self.settings["prior"])
        return predictive.prior_tree(self._posterior, prior, draws, seed)

    def checks(self, prob: float = 0.9, seed: Seed = None) -> xr.Dataset:
        """Predictive p-values, and the periodogram, autocorrelations and innovations with their envelopes."""
        if seed is not None:
            return predictive_checks(self._posterior, prob, seed)
        return self._keep(("checks", prob), lambda: predictive_checks(self._posterior, prob, None))

    def plot_spectrum(
        self,
        ax: Any = None,
        *,
        x: str = "frequency",
        logx: bool | None = None,
        logy: bool = True,
        periodogram: bool = True,
        estimator: str = "mean",
        prob: float = 0.9,
    ) -> Any:
        """The spectrum over the periodogram, against "frequency" or "period". Returns the axes."""
        spectrum = self.spectrum(estimator=estimator, prob=prob)
        return plots.spectrum(self._posterior, spectrum, ax, x, logx, logy, periodogram)

    def plot_checks(self, prob: float = 0.9) -> Any:
        """Four panels of `checks`. Returns the figure."""
        return plots.checks(self._posterior, self.checks(prob))

    def plot_forecast(self, steps: int = 20, exog: Any = None, ax: Any = None) -> Any:
        """A fan of 50% and 90% intervals after the end of the series. Returns the axes."""
        return plots.forecast(self._posterior, [self.forecast(steps, exog, prob) for prob in (0.9, 0.5)], ax)

    def plot_roots(self, ax: Any = None) -> Any:
        """Draws of the inverse roots in the unit circle. Returns the axes."""
        return plots.roots(self._posterior, ax)

    def plot_orders(self, ax: Any = None) -> Any:
        """Each order's probability, after ``order="auto"``. Returns the axes."""
        return plots.orders(self._posterior, ax)

    def report(self, path: str | os.PathLike[str] = "report.html") -> Path:
        """Write one self-contained HTML page that leads with a verdict."""
        from armaspec.diagnostics.report import write_report

        return write_report(self._posterior, self.spectrum(), self.checks(), path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, atomically, which `armaspec.load` and ArviZ open."""
        write_tree(self.idata, path)


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a saved fit."""
    return Fit(read_tree(path))
