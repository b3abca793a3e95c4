"""Spectra side by side: `kl_loss` and `compare`."""

import html
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics import loss, plots, spectra
from armaspec.diagnostics.scores import predictive_scores
from armaspec.diagnostics.style import axes_or_new, line_style, literal, new_figure
from armaspec.errors import InputError
from armaspec.process import Process
from armaspec.result import Fit
from armaspec.validation import one_of, probability


def check_same_rate(fits: Iterable[Fit]) -> None:
    rates = sorted({fit.fs for fit in fits})
    if rates and not np.isclose(rates[0], rates[-1]):
        raise InputError(
            f"The fits have different sampling rates ({rates[0]:g} and {rates[-1]:g}), so no common axis."
        )


def curve_of(spectrum: Process | Fit, estimator: str) -> loss.Curve:
    if isinstance(spectrum, Process):
        return loss.process_curve(spectrum)
    if isinstance(spectrum, Fit):
        return loss.posterior_curve(spectrum._posterior, estimator)
    raise InputError(f"kl_loss takes a Process or a Fit, not a {type(spectrum).__name__}.")


def kl_loss(first: Process | Fit, second: Process | Fit, estimator: str = "mean") -> float:
    """D(first ‖ second) = ∫ (S₁/S₂ − 1 − log S₁/S₂) dω/4π. A Fit stands for its spectrum by ``estimator``.

    Examples
    --------
    >>> round(kl_loss(Process(ar=[0.6]), Process()), 5)  # (1/(1 − 0.6²) − 1)/2
    0.28125
    """
    estimator = one_of(estimator, "estimator", spectra.ESTIMATORS)
    check_same_rate(spectrum for spectrum in (first, second) if isinstance(spectrum, Fit))
    return loss.divergence(curve_of(first, estimator), curve_of(second, estimator))


class Comparison:
    """Fits side by side. The first is the reference. Each part is computed when first asked for."""

    def __init__(self, fits: dict[str, Fit], prob: float) -> None:
        self.fits, self.prob = fits, prob
        self._posteriors = {name: fit._posterior for name, fit in fits.items()}
        self._reference = next(iter(self._posteriors.values()))
        self._freq = np.unique(
            np.concatenate([spectra.default_frequencies(p) for p in self._posteriors.values()])
        )

    def _stacked(self, tables: list[xr.Dataset]) -> xr.Dataset:
        return xr.concat(tables, pd.Index(list(self.fits)[-len(tables) :], name="fit", dtype=object))

    @cached_property
    def spectra(self) -> xr.Dataset:
        """Each `Fit.spectrum`, on (fit, freq)."""
        tables = [fit.spectrum(self._freq, prob=self.prob) for fit in self.fits.values()]
        return self._stacked(tables).drop_attrs(deep=False)

    @cached_property
    def ratios(self) -> xr.Dataset:
        """Each other fit over the first: the estimates' ratio, its mcse, and bands from independent draws."""
        omega, count = 2 * np.pi * self._freq / self._reference.axis.fs, len(self._reference.sigma)
        partners, relative, tables = (
            np.random.default_rng(0).permutation(count),
            self.spectra.mcse / self.spectra.density,
            [],
        )
        for index, other in enumerate(list(self._posteriors.values())[1:], 1):
            own = np.linspace(0, len(other.sigma) - 1, count).round().astype(int)

            def curves(part: slice, other: Any = other, own: Any = own) -> Any:
                return other.density(omega[part])[:, own] / self._reference.density(omega[part])[:, partners]

            columns = spectra.summarise_curves(curves, len(omega), count, "median", self.prob)
            ratio = self.spectra.density.values[index] / self.spectra.density.values[0]
            bands = {name: columns[name] for name in ("lower", "upper", "band_lower", "band_upper")}
            values = {"ratio": ratio, **bands, "mcse": ratio * np.hypot(*relative.values[[0, index]])}
            tables.append(xr.Dataset({name: ("freq", v) for name, v in values.items()}, {"freq": self._freq}))
        return self._stacked(tables)

    @cached_property
    def kl(self) -> pd.DataFrame:
        """D(row ‖ column) between the mean spectra."""
        curves = [loss.posterior_curve(posterior, "mean") for posterior in self._posteriors.values()]
        values = [[0.0 if a is b else loss.divergence(a, b) for b in curves] for a in curves]
        return pd.DataFrame(values, list(self.fits), list(self.fits))

    @cached_property
    def expected_loss(self) -> pd.DataFrame:
        """The expected loss of the column's estimate under the row's posterior."""
        return self.kl.add(
            [loss.posterior_risk(posterior) for posterior in self._posteriors.values()], axis=0
        )

    @cached_property
    def scores(self) -> pd.DataFrame | None:
        """Leave-one-out and one-step-ahead scores; None unless the data and differencing are the same."""
        first = self._reference
        same = all(
            other.structure.d == first.structure.d
            and np.array_equal(other.observations.values, first.observations.values, equal_nan=True)
            for other in self._posteriors.values()
        )
        return predictive_scores(self._posteriors) if same else None

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each fit's loss from the first, its expected loss, what noise alone gives, and its scores."""
        noise = (
            np.trapezoid((self.spectra.mcse / self.spectra.density) ** 2, self._freq) / np.ptp(self._freq) / 4
        )
        columns = {
            "kl_from_first": self.kl.iloc[0],
            "expected_loss": np.diag(self.expected_loss),
            "monte_carlo_loss": noise,
        }
        table = pd.DataFrame(columns).rename_axis("fit")
        return table if self.scores is None else table.join(self.scores)

    def __repr__(self) -> str:
        def shown(table: pd.DataFrame, style: str) -> str:
            return table.rename_axis(None).to_string(float_format=style.format)

        parts = [
            shown(self.table.iloc[:, :3], "{:.2g}"),
            "A loss well under expected_loss is small beside the posterior's uncertainty. One near the "
            "sum of\n"
            "two fits' monte_carlo_loss is sampling noise.",
            "KL loss, D(row || column):\n" + shown(self.kl, "{:.2g}"),
            "Predictive scores need the same data and differencing."
            if self.scores is None
            else "Predictive scores, higher is better; differences are from the best:\n"
            + shown(self.scores, "{:.2f}"),
        ]
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def _draw(self, ax: Any, table: xr.Dataset, centre: str, x: str, logx: bool | None) -> Any:
        where = plots.frequency_axis(ax, self._reference.axis, x, logx, self._freq)(self._freq)
        lines, names = [], table["fit"].values.tolist()
        for name in names:
            own, style = table.sel(fit=name), line_style(list(self.fits).index(name))
            lines += ax.plot(where, own[centre], **style)
            plots.band(ax, where, own.lower, own.upper, 0.16, None, style["color"])
        ax.set_yscale("log")
        ax.legend(lines, [literal(name) for name in names], frameon=False, fontsize="small")
        return ax

    def plot_overlay(self, ax: Any = None, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """The spectra with their pointwise bands. Returns the axes."""
        ax = self._draw(axes_or_new(ax), self.spectra, "density", x, logx)
        ax.set_ylabel(plots.density_label(self._reference.axis))
        ax.set_title(f"Posterior means with {self.prob:.0%} pointwise bands", loc="left")
        return ax

    def plot_ratio(self, ax: Any = None, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """Each spectrum over the first, with pointwise bands. Returns the axes."""
        ax = self._draw(axes_or_new(ax), self.ratios, "ratio", x, logx)
        ax.axhline(1, color="black", linewidth=0.7)
        ax.set_ylabel(literal(f"Ratio to {next(iter(self.fits))}"))
        if np.ptp(np.log10(ax.get_ylim())) < 1.5:
            ax.set_yticks(
                ticks := [
                    t
                    for t in (0.1, 0.2, 0.5, 0.7, 1, 1.4, 2, 5, 10)
                    if ax.get_ylim()[0] < t < ax.get_ylim()[1]
                ],
                map("{:g}".format, ticks),
            )
            ax.tick_params(axis="y", which="minor", labelleft=not ticks)
        return ax

    def plot(self, *, x: str = "frequency", logx: bool | None = None) -> Any:
        """The overlay above the ratios. Returns the figure."""
        figure, (above, below) = new_figure(2, 1, (7.5, 6.5), sharex=True, height_ratios=(3, 2))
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
