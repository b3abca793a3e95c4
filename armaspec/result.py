"""`Fit`: a posterior, and the questions that can be put to it."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics import features, forecasts, peaks, spectra
from armaspec.diagnostics.checks import predictive_checks
from armaspec.diagnostics.innovations import residual_series, times_of
from armaspec.diagnostics.lines import line_table
from armaspec.diagnostics.predictive import predictive_tree
from armaspec.diagnostics.prior_predictive import prior_tree
from armaspec.diagnostics.slope import slope
from armaspec.errors import InputError
from armaspec.presentation import advice, plots
from armaspec.presentation.models import title
from armaspec.presentation.summary import Summary, summarise
from armaspec.presentation.verdict import Verdict, verdict
from armaspec.priors import Prior, as_prior
from armaspec.results import traces
from armaspec.results.posterior import Posterior
from armaspec.results.selection import selected_tree
from armaspec.results.storage import read_tree, write_tree
from armaspec.series import as_observations
from armaspec.series.mean import MeanModel
from armaspec.series.segments import as_segments, checked_flag
from armaspec.types import Seed
from armaspec.validation import probability


class Fit:
    """The result of `armaspec.fit` or `armaspec.load`.

    Attributes
    ----------
    idata
        The ``xarray.DataTree`` for ArviZ. Its posterior has sigma, mean, beta, ar, ma, sar and sma, as far
        as the model has them. That of an average leads with log_spectrum, at a few frequencies.
    """

    def __init__(self, idata: xr.DataTree, prior: Prior | None = None) -> None:
        self.idata = idata
        self._prior = prior
        self._posterior = Posterior(idata)
        self._kept: dict[Any, xr.Dataset] = {}

    @classmethod
    def from_trace(
        cls,
        trace: Any,
        y: Any,
        *,
        prefix: str = "",
        mean: str | None = None,
        sigma: str | None = None,
        exog: Any = None,
        d: int = 0,
        seasonal_order: tuple[int, int, int, int] | None = None,
        trend: str | None = None,
        period: float | None = None,
        harmonics: int | None = None,
        transform: str | None = None,
        segments: bool = False,
        fs: float | None = None,
        unit: str | None = None,
    ) -> "Fit":
        """A fit from the draws of your own PyMC model. Its convergence is judged from the trace.

        Parameters
        ----------
        trace
            The result of ``pm.sample`` or `models.sample`. It has ``sigma``, and any of ``ar``, ``ma``,
            ``sar``, ``sma``, ``mean`` and ``beta``, which mean what they do in `fit`.
        y
            The series, less any mean that the trace does not hold. For a trace of ``fit.model``, pass
            that fit instead, and none of the arguments from ``exog`` on.
        prefix
            That of `models.add_coefficients`. ``sigma``, ``mean`` and ``beta`` may have it or not.
        mean, sigma
            The names of those variables, if they have others. A mean with a value for each time is the
            whole mean of the series. Any values after the series' end are used for forecasts.
        exog, d, seasonal_order, trend, period, harmonics, transform, segments, fs, unit
            As in `fit`, to say what the model was. The orders are read from the trace. With segments,
            ``mean`` has one value for each, or one that they share.
        """
        draws = traces.Trace.checked(trace, prefix, mean, sigma)
        if isinstance(y, Fit):
            return cls(traces.tree_like(draws, y._posterior))
        read = as_segments if checked_flag(segments) else as_observations
        observations = traces.transformed(read(y, exog, fs, unit), transform)
        differencing = traces.checked_differencing(d, seasonal_order)
        mean_model = MeanModel.checked(
            differencing, trend or traces.trend_in(draws, len(observations.segments)), period, harmonics
        )
        return cls(traces.tree_of_trace(draws, observations, mean_model, differencing.period, transform))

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

    def _known_prior(self, consequence: str) -> Prior:
        if self._prior is not None:
            return self._prior
        if self._posterior.is_from_trace:
            raise InputError(f"A trace does not hold its model or its prior, so {consequence}.")
        if "log_prior" in self.idata["sample_stats"]:
            raise InputError(f"A saved fit does not hold a custom prior's function, so {consequence}.")
        return as_prior(self.settings["prior"])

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
        """The order, mean model, prior, seed and transform, and each sampled model with its convergence."""
        return self._posterior.settings

    @property
    def orders(self) -> pd.DataFrame | None:
        """After ``order="auto"``, each candidate's family, order, evidence and probability, best first."""
        return self._posterior.orders

    @property
    def converged(self) -> bool:
        """Whether every sampled order met the standard."""
        return self._posterior.converged

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the fit has ``converged``, ``fits``, and is ``sensitive`` to the prior.

        Each counts as true or false, and has a ``reason``. ``findings`` lists how the series contradicts
        the model: outliers, a break, a change of the spectrum, or frequencies at which the fit is off.
        """
        return verdict(self._posterior)

    @property
    def residuals(self) -> pd.Series:
        """The standardised innovations on the series' own times: the errors of prediction from the past.

        Under a right model they are independent and standard normal. They are NaN at gaps, and at the first
        points if there are differences.
        """
        return residual_series(self._posterior)

    @property
    def outliers(self) -> pd.Series:
        """The values that ``outliers="mask"`` turned into gaps, in the series' own units, by time."""
        masked = self.settings.get("masked", {"positions": [], "values": []})
        values = forecasts.in_own_units(self._posterior, np.array(masked["values"], float))
        times = times_of(self._posterior)[np.array(masked["positions"], int)]
        return pd.Series(values, times, name=self._posterior.observations.name).sort_index()

    @property
    def lines(self) -> pd.DataFrame:
        """The spectral lines, one in each row: amplitude × cos(2π × frequency × t + phase).

        t counts from the first time. Frequency, period, amplitude, phase and power (amplitude²/2) are
        medians, with 90% intervals as ``_lower`` and ``_upper``. They describe the series before any
        differences. ``probability`` is that of a line against a resonance or noise.
        """
        return line_table(self._posterior, prob=0.9)

    @cached_property
    def model(self) -> Any:
        """The ``pm.Model`` of this series and order, to graph, extend or sample.

        For an average it is that of the most probable model; `select` gives the others.
        """
        posterior = self._posterior
        prior = self._known_prior("the model cannot be rebuilt")
        # PyMC is slow to import, and nothing else here needs it.
        from armaspec.models.natural import model_of

        return model_of(posterior.observations, posterior.mean_model, posterior.heaviest.specification, prior)

    def select(self, p: int | str, q: int | None = None, seasonal_p: int = 0, seasonal_q: int = 0) -> "Fit":
        """One sampled order of an average, or with ``select("flexible")`` that family, as a fit of its own.

        It has the order's draws in the average, and for a minor order about 200.
        """
        return Fit(selected_tree(self._posterior, p, q, seasonal_p, seasonal_q), self._prior)

    def convergence_advice(self) -> str:
        """The diagnostics in a sentence and, if they are poor, what to change."""
        return advice.convergence_advice(self._posterior)

    def summary(self, prob: float = 0.9) -> Summary:
        """The verdict, advice, peaks, lines and parameters, as text. Its ``table`` is a DataFrame."""
        return summarise(self._posterior, self.verdict, probability(prob))

    def spectrum(
        self, freq: ArrayLike | None = None, estimator: str = "mean", prob: float = 0.9, *, widen: bool = True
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
        widen
            Whether to widen the bands if the innovations are heavy-tailed or come in bursts. The attribute
            ``widening`` is the factor on their width. False gives the Gaussian posterior's own.

        Returns
        -------
        A Dataset on ``freq``:

        density, background
            With and without the spectral lines. A line is spread over fs/n to each side. On 8 or more
            frequencies it goes to those nearest to it, so that the trapezoid rule gives its power.
        lower, upper, band_lower, band_upper
            The pointwise band, and the one that holds whole curves.
        mcse, pareto_k
            The density's Monte Carlo error, and the weight of the draws' tail.
        capped
            True where the mean is infinite or a few draws carry it. The density there is a cap that the
            bulk of the draws sets, inside their 90% interval.
        """
        if freq is not None:
            return spectra.spectrum(self._posterior, freq, estimator, prob, widen)
        return self._keep(
            (str(estimator), str(prob), bool(widen)),
            lambda: spectra.spectrum(self._posterior, None, estimator, prob, widen),
        )

    def spectrum_draws(self, freq: ArrayLike | None = None) -> xr.DataArray:
        """Each draw's density with its lines, on (chain, draw, freq). These are never widened."""
        return spectra.spectrum_draws(self._posterior, freq)

    def peaks(self, band: tuple[float, float] | None = None, prob: float = 0.9) -> pd.DataFrame:
        """Every peak that the posterior supports, lines included, the highest first.

        Returns
        -------
        A DataFrame with a row for each peak in the band:

        frequency, period, prominence, height
            Medians, with intervals as ``_lower`` and ``_upper``. The prominence is the height over that of
            the higher of the two valleys beside the peak, or for a line over the background.
        significance
            The z-score of the fall on the side where it is less sure.
        probability
            That the peak is real, allowing for the search over all frequencies. It is at least 0.5.
        source
            "curve", "line", or "periodogram": a weak peak that the series shows, though the fitted curve
            smooths it away. Only ``order="auto"`` and ``"flexible"`` look for those.
        """
        return peaks.peak_table(self._posterior, band, probability(prob))

    def peak(self, band: tuple[float, float] | None = None) -> xr.Dataset:
        """Draws of the frequency, period and height of one peak: the first of `peaks`, or the likeliest.

        The attribute ``probability`` is that of `peaks`. It is also the share of the draws that have the
        peak: the rest, in which it stands out least, are NaN.
        """
        return peaks.peak(self._posterior, band)

    def slope(self, band: tuple[float, float]) -> xr.DataArray:
        """Draws of the exponent b of a background proportional to frequency^b in the band: −1 for 1/f noise.

        It is the least-squares slope on logarithmic axes, with the lines and the real peaks left out.
        """
        return slope(self._posterior, band)

    def band_power(self, low: float, high: float, *, widen: bool = True) -> xr.DataArray:
        """Draws of the variance between two frequencies, lines included. ``widen`` is as in `spectrum`."""
        return features.band_power(self._posterior, (low, high), widen)

    def band_ratio(
        self, band: tuple[float, float], reference: tuple[float, float], *, widen: bool = True
    ) -> xr.DataArray:
        """Draws of one band's power over another's."""
        return features.band_ratio(self._posterior, band, reference, widen)

    def long_run_variance(self, *, widen: bool = True) -> xr.DataArray:
        """Draws of the sum of the autocovariances over all lags: n × the variance of a mean of n values.

        Read their median or quantiles, since near a unit root their mean is infinite.
        """
        return features.long_run_variance(self._posterior, widen)

    def autocovariance(self, lags: int = 20, prob: float = 0.9) -> xr.Dataset:
        """Mean, median, lower and upper, at lags 0 to ``lags``. Near a unit root the mean is NaN."""
        return features.autocovariance(self._posterior, lags, prob)

    def impulse_response(self, lags: int = 20, prob: float = 0.9) -> xr.Dataset:
        """The response to a unit innovation: mean, median, lower and upper, at lags 0 to ``lags``."""
        return features.impulse_response(self._posterior, lags, prob)

    def roots(self, prob: float = 0.9) -> xr.Dataset:
        """Inverse roots, largest first: modulus and frequency with intervals, and draws as real and imag."""
        return features.roots(self._posterior, prob)

    def forecast(self, steps: int, exog: Any = None, prob: float = 0.9, seed: Seed = None) -> xr.Dataset:
        """The next values in the series' own units, with the parameters' uncertainty.

        Mean, median, lower, upper and sd are on ``time``, and ``draws`` holds joint paths on (chain, draw,
        time). After ``transform="log"`` the mean and sd leave out the top 0.05% of the law, without which
        they are infinite.
        """
        return forecasts.forecast(self._posterior, steps, exog, prob, seed)

    def impute(self, prob: float = 0.9, seed: Seed = None) -> xr.Dataset:
        """The missing values in the series' own units: mean, median, lower, upper, and their joint draws."""
        return forecasts.impute(self._posterior, prob, seed)

    def predictive(self, leave_one_out: bool = False, seed: Seed = None) -> xr.DataTree:
        """A tree with posterior_predictive, log_likelihood and log_prior.

        By default it holds fresh replicates and one-step terms, for ``plot_ppc_*`` and ``psense_summary``.
        With ``leave_one_out`` it holds each point's law given all the others, for ``loo``, ``compare`` and
        ``plot_loo_pit``. The attribute ``thinning`` says what a long series left out.
        """
        return predictive_tree(self._posterior, leave_one_out, seed)

    def prior_predictive(self, draws: int = 500, seed: Seed = None) -> xr.DataTree:
        """Coefficients from a proper prior, and series from them, with σ and β at their posterior medians.

        The flexible family's draws are from the prior of its heaviest member, as the attribute ``note`` says.
        """
        return prior_tree(self._posterior, self._known_prior("nothing can be drawn from it"), draws, seed)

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
        """The spectrum and its peaks over a tapered periodogram and Welch's estimate. Returns the axes.

        ``x`` is "frequency" or "period". By default that axis is logarithmic if the features need it.
        """
        horizontal = plots.FrequencyAxis.checked(x, logx, self._posterior)
        spectrum = self.spectrum(estimator=estimator, prob=prob)
        return plots.spectrum(
            self._posterior, spectrum, ax, horizontal, logy=logy, with_periodogram=periodogram
        )

    def plot_checks(self, prob: float = 0.9) -> Any:
        """Four panels of `checks`. Returns the figure."""
        return plots.checks(self._posterior, self.checks(prob))

    def plot_forecast(self, steps: int = 20, exog: Any = None, ax: Any = None) -> Any:
        """A fan of 50% and 90% intervals after the end of the series. Returns the axes."""
        return plots.forecast(self._posterior, [self.forecast(steps, exog, prob) for prob in (0.9, 0.5)], ax)

    def plot_roots(self, ax: Any = None) -> Any:
        """Draws of the inverse roots in the unit circle. Returns the axes.

        Over eight roots in a draw are shown as a haze, darkest where the draws agree, with one draw marked.
        """
        return plots.roots(self._posterior, ax)

    def plot_orders(self, ax: Any = None) -> Any:
        """Each order's probability, after ``order="auto"``. Returns the axes."""
        return plots.orders(self._posterior, ax)

    @cached_property
    def _spectrum_png(self) -> bytes:
        """The command line writes it to a file as well as into the report."""
        from armaspec.presentation.pages import png_of

        return png_of(self.plot_spectrum())

    def report(
        self, path: str | os.PathLike[str] = "report.html", forecast: int | xr.Dataset | None = None
    ) -> Path:
        """Write one self-contained HTML page that leads with a verdict.

        ``forecast`` is a number of steps to show, or a result of `forecast`.
        """
        from armaspec.presentation.report import write_report

        if forecast is not None and not isinstance(forecast, xr.Dataset):
            forecast = self.forecast(forecast)
        return write_report(
            self._posterior, self.verdict, self.spectrum(), self._spectrum_png, self.checks(), forecast, path
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, atomically, which `armaspec.load` and ArviZ open."""
        write_tree(self.idata, path)


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a fit that this or an earlier release saved. A damaged file is refused."""
    return Fit(read_tree(path))
