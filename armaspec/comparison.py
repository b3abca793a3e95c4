"""Spectra side by side: `kl_loss` and `compare`."""

import html
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics import contrasts, loss
from armaspec.diagnostics.curves import ESTIMATORS
from armaspec.diagnostics.frequencies import default_frequencies
from armaspec.diagnostics.lines import line_draws
from armaspec.diagnostics.quantiles import central_interval
from armaspec.diagnostics.scores import are_comparable, predictive_scores
from armaspec.diagnostics.shapes import same_shape
from armaspec.diagnostics.spectra import mean_relative_errors
from armaspec.errors import InputError
from armaspec.presentation import comparisons
from armaspec.presentation.plots import FrequencyAxis
from armaspec.presentation.style import new_figure
from armaspec.presentation.summary import Summary
from armaspec.process import Process
from armaspec.result import Fit
from armaspec.results.posterior import Posterior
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
            bands = contrasts.ratio_bands(
                self._posteriors[name], self._posteriors[first], self._freq, self.prob
            )
            mcse = ratio * np.hypot(error.loc[name].values, error.loc[first].values)
            columns = {"ratio": ratio, **bands._asdict(), "mcse": mcse}
            tables[name] = xr.Dataset(
                {key: ("freq", values) for key, values in columns.items()}, {"freq": self._freq}
            )
        return stacked(tables)

    @cached_property
    def _sharing_data(self) -> list[str]:
        first, *others = self._posteriors.values()
        names = list(self.fits)[1:]
        return [name for name, own in zip(names, others, strict=True) if contrasts.share_data(first, own)]

    @property
    def is_independent(self) -> bool:
        """Whether every other fit is of other data than the first, as the contrasts need."""
        return not self._sharing_data

    def _independent(self, question: str) -> tuple[Posterior, dict[str, Posterior]]:
        """The reference and the others, or a refusal."""
        (first, reference), *others = self._posteriors.items()
        if self._sharing_data:
            raise InputError(
                f"{question} needs independent series, but {first!r} and {self._sharing_data[0]!r} are fits "
                "of the same data, or of overlapping stretches. Compare such fits by kl and scores."
            )
        return reference, dict(others)

    def band_ratio(self, band: tuple[float, float]) -> xr.Dataset:
        """Each other fit's power in the band (low, high), over that of the first.

        ``draws`` is on (fit, chain, draw). On ``fit`` are their ``median``, ``lower`` and ``upper``, and
        the ``probability`` that the ratio exceeds 1. Fits of the same data are refused.
        """
        reference, others = self._independent("band_ratio")
        tables = {}
        for name, posterior in others.items():
            draws = contrasts.power_ratio(posterior, reference, band)
            columns = central_interval(draws, self.prob)._asdict() | {"probability": np.mean(draws > 1)}
            tables[name] = xr.Dataset({"draws": reference.labelled(draws), **columns})
        return stacked(tables).assign_attrs(band=[float(end) for end in band], prob=self.prob)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The frequencies at which the simultaneous band of a fit's ratio to the first leaves out 1.

        Each row has a ``fit``, a stretch from ``low`` to ``high``, and the most extreme ``ratio`` in it. Fits
        of the same data are refused.
        """
        _, others = self._independent("differences")
        rows = []
        for name in others:
            own = self.ratios.sel(fit=name)
            for stretch in contrasts.differing_stretches(own.band_lower.values, own.band_upper.values):
                ratios = own.ratio.values[stretch]
                extreme = ratios[np.abs(np.log(ratios)).argmax()]
                rows.append((name, self._freq[stretch.start], self._freq[stretch.stop - 1], extreme))
        table = pd.DataFrame(rows, columns=["fit", "low", "high", "ratio"])
        return table.astype(dict.fromkeys(["low", "high", "ratio"], float))

    @cached_property
    def same_shape(self) -> pd.Series:
        """For each other fit, the log Bayes factor of one spectral shape, shared with the first, against two.

        Each series keeps its own scale, and lines are left out. Above 0 it favours one shape, and below −3
        it is strong evidence of two. Fits of the same data are refused.
        """
        reference, others = self._independent("same_shape")
        factors = {name: same_shape(reference, posterior) for name, posterior in others.items()}
        return pd.Series(factors, name="same_shape").rename_axis("fit")

    def _contrasts(self, bands: Iterable[tuple[float, float]]) -> comparisons.Contrasts | None:
        ratios = [self.band_ratio(band) for band in bands]
        if not self.is_independent:
            return None
        whole = self.band_ratio((0, next(iter(self.fits.values())).fs / 2))
        return comparisons.Contrasts(self.same_shape, self.differences, [whole, *ratios])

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
    def _losses(self) -> pd.DataFrame:
        squared_error = [mean_relative_errors(own, self._freq) ** 2 for own in self._posteriors.values()]
        columns = {
            "kl_from_first": self.kl.iloc[0],
            "expected_loss": np.diag(self.expected_loss),
            # To second order the loss is a quarter of the mean squared relative error.
            "monte_carlo_loss": np.trapezoid(squared_error, self._freq) / np.ptp(self._freq) / 4,
        }
        powers = [np.median(line_draws(own).power.sum(axis=1)) for own in self._posteriors.values()]
        if any(powers):
            columns["line_power"] = powers
        return pd.DataFrame(columns).rename_axis("fit")

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each fit's loss from the first, its expected loss, what noise alone gives, and its scores.

        If any fit has lines, ``line_power`` is the median of the variance in them.
        """
        return self._losses if self.scores is None else self._losses.join(self.scores)

    def _tables(self) -> list[comparisons.Captioned]:
        return [*comparisons.loss_tables(self._losses, self.kl), comparisons.scores_table(self.scores)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, (self.fits, self.prob)

    def summary(self, bands: Iterable[tuple[float, float]] = ()) -> Summary:
        """The answers and the tables as text, with `band_ratio` for each of ``bands``."""
        summary = Summary(comparisons.text(self._posteriors, self._contrasts(bands), self._tables()))
        summary.table = self.table
        return summary

    def report(
        self, path: str | os.PathLike[str] = "comparison.html", bands: Iterable[tuple[float, float]] = ()
    ) -> Path:
        """Write one self-contained HTML page, with `band_ratio` for each of ``bands``."""
        from armaspec.presentation.report import write_comparison

        verdicts = {name: fit.verdict for name, fit in self.fits.items()}
        tables = self._tables()
        found = self._contrasts(bands)
        return write_comparison(self._posteriors, verdicts, found, tables, self.plot(), self.prob, path)

    def __repr__(self) -> str:
        return comparisons.text(self._posteriors, self._contrasts(()), self._tables())

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def _axis(self, x: str, logx: bool | None) -> FrequencyAxis:
        return FrequencyAxis.checked(x, logx, *self._posteriors.values())

    def plot_overlay(self, ax: Any = None, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """The spectra with their pointwise bands. Returns the axes."""
        return comparisons.overlay(self._posteriors, self.spectra, self.prob, ax, self._axis(x, logx))

    def plot_ratio(self, ax: Any = None, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """Each spectrum over the first, with pointwise bands and the `differences`. Returns the axes."""
        differences = self.differences if self.is_independent else None
        return comparisons.ratio(self._posteriors, self.ratios, differences, ax, self._axis(x, logx))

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
