"""Spectra side by side: `kl_loss` and `compare`."""

import html
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics import loss
from armaspec.diagnostics.curves import ESTIMATORS
from armaspec.diagnostics.frequencies import default_frequencies
from armaspec.diagnostics.lines import line_draws
from armaspec.diagnostics.scores import are_comparable, predictive_scores
from armaspec.diagnostics.spectra import ratio_bands
from armaspec.errors import InputError
from armaspec.presentation import comparisons
from armaspec.presentation.plots import FrequencyAxis
from armaspec.presentation.style import new_figure
from armaspec.process import Process
from armaspec.result import Fit
from armaspec.validation import one_of, probability


def check_same_rate(fits: Iterable[Fit]) -> None:
    """Spectra at different sampling rates cover different frequencies."""
    rates = [fit.fs for fit in fits]
    if rates and not np.isclose(min(rates), max(rates)):
        raise InputError(
            f"The fits have different sampling rates ({min(rates):g} and {max(rates):g}), so no common axis."
        )


def curve_of(spectrum: Process | Fit, estimator: str) -> loss.Curve:
    """An argument of `kl_loss`, as a function of frequency."""
    if isinstance(spectrum, Process):
        return loss.process_curve(spectrum)
    if isinstance(spectrum, Fit):
        return loss.posterior_curve(spectrum._posterior, estimator)
    raise InputError(f"kl_loss takes a Process or a Fit, not a {type(spectrum).__name__}.")


def kl_loss(first: Process | Fit, second: Process | Fit, estimator: str = "mean") -> float:
    """D(first ‖ second) = ∫ (S₁/S₂ − 1 − log S₁/S₂) dω/4π. A Fit stands for its spectrum by ``estimator``.

    That spectrum is the fit's ``background``. Its lines belong to its mean, and have no density.

    Examples
    --------
    >>> round(kl_loss(Process(ar=[0.6]), Process()), 5)  # (1/(1 − 0.6²) − 1)/2
    0.28125
    """
    estimator = one_of(estimator, "estimator", ESTIMATORS)
    check_same_rate(spectrum for spectrum in (first, second) if isinstance(spectrum, Fit))
    return loss.divergence(curve_of(first, estimator), curve_of(second, estimator))


def stacked(tables: dict[str, xr.Dataset]) -> xr.Dataset:
    """On the new dimension ``fit``, without the attributes that describe one fit."""
    return xr.concat(tables.values(), pd.Index(list(tables), name="fit", dtype=object)).drop_attrs(deep=False)


class Comparison:
    """Fits side by side. The first is the reference. Each part is computed when first asked for."""

    def __init__(self, fits: dict[str, Fit], prob: float) -> None:
        self.fits = fits
        self.prob = prob
        self._posteriors = {name: fit._posterior for name, fit in fits.items()}
        self._freq = np.unique(np.concatenate(list(map(default_frequencies, self._posteriors.values()))))

    @cached_property
    def spectra(self) -> xr.Dataset:
        """Each `Fit.spectrum`, on (fit, freq)."""
        return stacked({name: fit.spectrum(self._freq, prob=self.prob) for name, fit in self.fits.items()})

    @cached_property
    def ratios(self) -> xr.Dataset:
        """Each other fit over the first: the estimates' ratio, its mcse, and bands from independent draws."""
        first, *others = self.fits
        density = self.spectra.density
        error = self.spectra.mcse / density
        tables = {}
        for name in others:
            ratio = density.loc[name].values / density.loc[first].values
            bands = ratio_bands(self._posteriors[name], self._posteriors[first], self._freq, self.prob)
            mcse = ratio * np.hypot(error.loc[name].values, error.loc[first].values)
            columns = {"ratio": ratio, **bands, "mcse": mcse}
            tables[name] = xr.Dataset(
                {key: ("freq", values) for key, values in columns.items()}, {"freq": self._freq}
            )
        return stacked(tables)

    @cached_property
    def _curves(self) -> dict[str, loss.Curve]:
        return {name: loss.posterior_curve(posterior, "mean") for name, posterior in self._posteriors.items()}

    @cached_property
    def kl(self) -> pd.DataFrame:
        """D(row ‖ column) between the mean spectra, without their lines."""
        curves = self._curves.values()
        values = [
            [0.0 if row is column else loss.divergence(row, column) for column in curves] for row in curves
        ]
        return pd.DataFrame(values, list(self.fits), list(self.fits))

    @cached_property
    def expected_loss(self) -> pd.DataFrame:
        """The expected loss of the column's estimate under the row's posterior."""
        risks = [loss.posterior_risk(self._posteriors[name], curve) for name, curve in self._curves.items()]
        return self.kl.add(risks, axis=0)

    @cached_property
    def scores(self) -> pd.DataFrame | None:
        """Leave-one-out and one-step-ahead scores; None unless the data and differencing are the same."""
        return (
            predictive_scores(self._posteriors) if are_comparable(list(self._posteriors.values())) else None
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each fit's loss from the first, its expected loss, what noise alone gives, and its scores.

        If any fit has lines, ``line_power`` is the median of the variance in them.
        """
        squared_error = (self.spectra.mcse / self.spectra.density) ** 2
        columns = {
            "kl_from_first": self.kl.iloc[0],
            "expected_loss": np.diag(self.expected_loss),
            # To second order the loss is a quarter of the mean squared relative error.
            "monte_carlo_loss": np.trapezoid(squared_error, self._freq) / np.ptp(self._freq) / 4,
        }
        powers = [np.median(line_draws(own).power.sum(axis=1)) for own in self._posteriors.values()]
        if any(powers):
            columns["line_power"] = powers
        table = pd.DataFrame(columns).rename_axis("fit")
        return table if self.scores is None else table.join(self.scores)

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, (self.fits, self.prob)

    def __repr__(self) -> str:
        return comparisons.text(self.table, self.kl, self.scores)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def plot_overlay(self, ax: Any = None, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """The spectra with their pointwise bands. Returns the axes."""
        return comparisons.overlay(
            self._posteriors, self.spectra, self.prob, ax, FrequencyAxis.checked(x, logx)
        )

    def plot_ratio(self, ax: Any = None, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """Each spectrum over the first, with pointwise bands. Returns the axes."""
        return comparisons.ratio(self._posteriors, self.ratios, ax, FrequencyAxis.checked(x, logx))

    def plot(self, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """The overlay above the ratios. Returns the figure."""
        figure, (above, below) = new_figure(2, 1, size=(7.5, 6.5), sharex=True, height_ratios=(3, 2))
        self.plot_overlay(above, x=x, logx=logx).set_xlabel("")
        self.plot_ratio(below, x=x, logx=logx)
        return figure


def compare(fits: Mapping[str, Fit], prob: float = 0.9) -> Comparison:
    """Compare fits under different priors, of different orders or of different series, given by name."""
    if (
        not isinstance(fits, Mapping)
        or len(fits) < 2
        or not all(isinstance(fit, Fit) for fit in fits.values())
    ):
        raise InputError(
            'compare takes a dict of two or more fits, such as {"jeffreys": a, "superharmonic": b}.'
        )
    check_same_rate(fits.values())
    return Comparison({str(name): fit for name, fit in fits.items()}, probability(prob))
