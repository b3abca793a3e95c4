"""Pictures of one fit."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics import features
from armaspec.diagnostics.checks import ALARM
from armaspec.diagnostics.forecasts import in_own_units
from armaspec.diagnostics.lines import resolution
from armaspec.diagnostics.log_curves import log_curves
from armaspec.diagnostics.peaks import peak_table, real_peaks
from armaspec.diagnostics.periodogram import Periodogram, modelled_segments, periodogram, welch
from armaspec.errors import InputError
from armaspec.presentation.models import short_label, title
from armaspec.presentation.numbers import p_value_text
from armaspec.presentation.style import (
    BLUE,
    DARK_GREY,
    DATA_GREY,
    GREEN,
    ORANGE,
    SQUARE,
    axes_or_new,
    legend_above,
    legend_below,
    literal,
    log_density_axis,
    new_figure,
    set_title,
    shade,
    shortened,
)
from armaspec.presentation.times import duration_unit
from armaspec.results.posterior import Posterior
from armaspec.series.time.units import SECONDS_IN
from armaspec.types import Array
from armaspec.validation import one_of

ESTIMATE_NAMES = {"mean": "Posterior mean", "median": "Posterior median"}
# As many bars as stay legible, and the least probability that one can show.
MAX_ORDERS = 15
MIN_ORDER_PROBABILITY = 0.001
# Enough for a cloud of roots, whose shape more would hide.
DRAWS_OF_ROOTS = 400
# The clouds of more roots in a draw run together, as do more dots than this in all.
MAX_MARKED_ROOTS = 8
MAX_DOTS = 6000
# A forecast follows at least this many points, or four times its own length.
MIN_HISTORY = 60
# The lowest frequencies, as a share of a linear axis. They matter if the series resolves a few of them,
CROWDED_SHARE = 0.05
MIN_CROWDED_CYCLES = 10
# and the log spectrum makes this share of its rises and falls there, amounting to a factor of ten.
CROWDED_MOVES = 0.33
MIN_CROWDED_MOVE = np.log(10)
# They also matter if the spectrum rises this far above all the rest there.
MIN_TOWER = np.log(100)
# More marks would hide the curve.
MAX_PEAK_MARKS = 20
# More labels would run into each other, as would two that are closer than this share of the axis.
MAX_PEAK_LABELS = 5
MIN_LABEL_DISTANCE = 0.07
# Room for labels of two lines, as shares of the figure and of a panel.
CHECK_MARGINS = {"left": 0.1, "right": 0.98, "bottom": 0.08, "top": 0.93, "wspace": 0.22, "hspace": 0.42}


def crowds_low_frequencies(posterior: Posterior) -> bool:
    """Whether a linear axis would squeeze the highest peak, or most of the curve's course, against 0."""
    crowded = CROWDED_SHARE * np.pi
    if CROWDED_SHARE / 2 / resolution(posterior) < MIN_CROWDED_CYCLES:
        return False
    curves = log_curves(posterior)
    moves = np.abs(np.diff(curves.mean))
    low_moves = moves[curves.omega[1:] < crowded].sum()
    has_low_peak = any(peak.centre < crowded for peak in real_peaks(posterior)[:1])
    has_low_tower = (
        curves.mean[curves.omega < crowded].max() > curves.mean[curves.omega >= crowded].max() + MIN_TOWER
    )
    return (
        has_low_peak or has_low_tower or bool(low_moves > max(MIN_CROWDED_MOVE, CROWDED_MOVES * moves.sum()))
    )


class FrequencyAxis(NamedTuple):
    """How a spectrum's horizontal axis is drawn."""

    by_period: bool = False
    logarithmic: bool = False

    @classmethod
    def checked(cls, x: str, logx: bool | None, *posteriors: Posterior) -> "FrequencyAxis":
        """From a user's arguments. By default the axis is logarithmic for periods, or if a fit needs that."""
        by_period = one_of(x, "horizontal axis", ("frequency", "period")) == "period"
        if logx is None:
            logx = by_period or any(map(crowds_low_frequencies, posteriors))
        return cls(by_period, logx)

    def positions(self, freq: Array) -> Array:
        """Of these frequencies."""
        return 1 / freq if self.by_period else freq

    def draw(self, ax: Any, posterior: Posterior, freq: Array) -> None:
        """Label and scale the axis for these frequencies."""
        axis = posterior.axis
        lowest = max(freq.min(), axis.fs * min(resolution(posterior), 1 / 4))
        if self.by_period:
            label = f"Period ({axis.period_label})"
            limits = (2 / axis.fs, 1 / lowest)
        else:
            label = f"Frequency ({axis.frequency_label})"
            limits = (lowest if self.logarithmic else 0, axis.fs / 2)
        ax.set(xlabel=literal(label), xscale="log" if self.logarithmic else "linear", xlim=limits)
        if self.logarithmic:
            ax.xaxis.set_major_formatter("{x:g}")


class CheckPanel(NamedTuple):
    """The words of one panel of `checks`, and the tests that it illustrates."""

    heading: str
    tests: list[str]
    xlabel: str
    ylabel: str


def density_label(posterior: Posterior) -> str:
    """For a spectrum's vertical axis."""
    unit = literal(posterior.axis.frequency_label.replace("cycles per ", "cycle/"))
    if posterior.is_logarithm:
        return f"Density of the logarithm\n(variance per {unit})"
    return f"Density (variance per {unit})"


def draw_raw_estimates(ax: Any, posterior: Posterior, horizontal: FrequencyAxis) -> Periodogram:
    """The tapered periodogram and Welch's estimate. Returns the first."""
    segments = modelled_segments(posterior)
    fs = posterior.axis.fs
    raw = periodogram(segments, fs, logarithmic=horizontal.logarithmic)
    remarks = ["tapered", *["pooled"] * raw.averaged, *["gaps imputed"] * (not posterior.seen.all())]
    dots = {"color": DATA_GREY, "markersize": 2 if raw.averaged else 3.5, "zorder": 0.9}
    ax.plot(
        horizontal.positions(raw.freq), raw.power, ".", label=f"Periodogram ({', '.join(remarks)})", **dots
    )
    if (average := welch(segments, fs)) is not None:
        label = f"Welch (Hann, {average.length:,} points)"
        ax.plot(
            horizontal.positions(average.freq), average.power, color=DARK_GREY, linewidth=0.7, label=label
        )
    return raw


def mark_peaks(ax: Any, posterior: Posterior, table: xr.Dataset, horizontal: FrequencyAxis) -> None:
    """A mark over the highest peaks and lines, and the frequency or period of a few."""
    from matplotlib.transforms import offset_copy

    peaks = peak_table(posterior, None, table.prob)
    peaks["where"] = horizontal.positions(peaks.frequency.to_numpy())
    peaks = peaks[peaks["where"].between(*ax.get_xlim())].head(MAX_PEAK_MARKS)
    above = offset_copy(ax.transData, ax.figure, y=7, units="points")
    for is_line, own in peaks.groupby(peaks.source == "line"):
        look = {"color": ORANGE} if is_line else {"color": GREEN, "label": "Peaks"}
        ax.plot(own["where"], own.height, "v", markersize=5, transform=above, zorder=4, **look)
    labelled: list[float] = []
    for peak in peaks.itertuples():
        across = (ax.transScale + ax.transLimits).transform((peak.where, peak.height))[0]
        if len(labelled) < MAX_PEAK_LABELS and all(
            abs(across - own) > MIN_LABEL_DISTANCE for own in labelled
        ):
            labelled.append(across)
            place = {"xytext": (0, 12), "textcoords": "offset points", "ha": "center"}
            if not MIN_LABEL_DISTANCE / 2 < across < 1 - MIN_LABEL_DISTANCE / 2:
                place["ha"] = "left" if across < 0.5 else "right"
            ax.annotate(f"{peak.where:.3g}", (peak.where, peak.height), fontsize="small", **place)


def spectrum(
    posterior: Posterior,
    table: xr.Dataset,
    ax: Any,
    horizontal: FrequencyAxis,
    *,
    logy: bool = True,
    with_periodogram: bool = True,
) -> Any:
    """The result of `Fit.spectrum`, drawn. Returns the axes."""
    is_own_figure = ax is None
    ax = axes_or_new(ax)
    horizontal.draw(ax, posterior, table.freq.values)
    where = horizontal.positions(table.freq.values)
    name = ESTIMATE_NAMES.get(table.estimator, f"{table.estimator.capitalize()} estimate")
    ax.plot(where, table.background, color=BLUE, linewidth=1.6, label=name, zorder=3)
    if posterior.mean_model.lines:
        at_lines = (table.density > table.background).values
        beside = np.convolve(at_lines, np.ones(3), mode="same") > 0
        label = "Spectral lines"
        ax.plot(where, table.density.where(beside), color=ORANGE, linewidth=1.2, label=label, zorder=2.9)
    widened = f", widened {table.widening - 1:.0%}" if table.widening > 1 else ""
    shade(ax, where, table.lower, table.upper, alpha=0.32, label=f"{table.prob:.0%} pointwise{widened}")
    shade(ax, where, table.band_lower, table.band_upper, alpha=0.14, label=f"{table.prob:.0%} simultaneous")
    left, right = ax.get_xlim()
    visible = (left <= where) & (where <= right)
    top = float(table.upper.values[visible].max())
    bottom = float(table.lower.values[visible].min())
    if with_periodogram:
        raw = draw_raw_estimates(ax, posterior, horizontal)
        top = max(top, raw.power.max(initial=0))
        # Room for the ordinates' scatter below the curve, though not for the few that are all but 0.
        bottom /= 2 if raw.averaged else 15
    # The marks and their labels stand above the peaks.
    if logy:
        log_density_axis(ax, bottom / 1.5, top * (top / bottom) ** 0.12)
    else:
        ax.set(yscale="linear", ylim=(0, top * 1.12))
    ax.set_ylabel(density_label(posterior))
    mark_peaks(ax, posterior, table, horizontal)
    set_title(ax, f"{table.series}: {title(posterior)}")
    if is_own_figure:
        legend_below(ax)
    else:
        ax.legend(frameon=False, fontsize="small")
    return ax


def checks(posterior: Posterior, table: xr.Dataset) -> Any:
    """The result of `Fit.checks`, drawn. Returns the figure."""
    figure, grid = new_figure(2, 2, size=(9.5, 6.8), gridspec_kw=CHECK_MARGINS)
    panels = {
        "periodogram": CheckPanel("Power by frequency", ["periodogram"], "", density_label(posterior)),
        "acf": CheckPanel("Correlation by lag", ["autocorrelation"], "Lag", "Autocorrelation"),
        "innovation_acf": CheckPanel(
            "Whiteness of innovations", ["whiteness", "flatness"], "Lag", "Autocorrelation"
        ),
        "quantiles": CheckPanel(
            "Normality of innovations", ["skewness", "kurtosis"], "Normal quantile", "Innovation"
        ),
    }
    axes = dict(zip(panels, grid.flat, strict=True))
    for name, panel in panels.items():
        ax = axes[name]
        (dim,) = table[name].dims
        where = table[dim].values
        label = f"{table.prob:.0%} predictive"
        shade(ax, where, table[f"{name}_lower"], table[f"{name}_upper"], alpha=0.25, label=label)
        ax.plot(where, table[f"{name}_median"], color=BLUE, linewidth=1)
        ax.plot(where, table[name], ".", color="black", markersize=3 if len(where) > 60 else 6, label="Data")
        p_values = table.p_value.to_series()[panel.tests]
        verdict = ", ".join(f"{test} {p_value_text(value)}" for test, value in p_values.items())
        colour = ORANGE if p_values.min() < ALARM else "black"
        # Given its height, a title is not placed by measuring every tick first.
        ax.set_title(f"{panel.heading}\n{verdict}", y=1, loc="left", fontsize=10, color=colour)
        ax.set(xlabel=panel.xlabel, ylabel=panel.ylabel)
        if dim == "lag":
            ax.xaxis.get_major_locator().set_params(integer=True)
    FrequencyAxis().draw(axes["periodogram"], posterior, table.freq.values)
    shown = np.r_[table.periodogram, table.periodogram_lower, table.periodogram_upper]
    log_density_axis(axes["periodogram"], shown[shown > 0].min() / 1.5, shown.max() * 1.5)
    axes["quantiles"].legend(frameon=False, fontsize="small")
    return figure


def forecast(posterior: Posterior, fans: list[xr.Dataset], ax: Any) -> Any:
    """Results of `Fit.forecast`, the widest first, after the end of the series. Returns the axes."""
    ax = axes_or_new(ax)
    widest, *_ = fans
    posterior = posterior.segment(len(posterior.observations.segments) - 1)
    ahead = widest.indexes["time"]
    recent = slice(-max(MIN_HISTORY, 4 * len(ahead)), None)
    past = posterior.axis.coordinate()[recent]
    label = posterior.axis.name or "Time"
    if isinstance(past, pd.TimedeltaIndex):
        # Matplotlib has no ticks for durations.
        unit = duration_unit(past.append(ahead))
        past, ahead = (times / pd.Timedelta(seconds=SECONDS_IN[unit]) for times in (past, ahead))
        label = f"{label} ({unit}s)"
    values = in_own_units(posterior, posterior.observations.values[recent])
    ax.plot(past.to_numpy(), values, ".-", color="black", linewidth=0.8, markersize=3, label="Observed")
    marker = "." if len(ahead) < 3 else None
    ax.plot(ahead.to_numpy(), widest["median"], color=BLUE, marker=marker, label="Median forecast")
    for fan in fans:
        shade(
            ax,
            ahead.to_numpy(),
            fan.lower,
            fan.upper,
            alpha=0.17 if fan is widest else 0.32,
            label=f"{fan.prob:.0%} interval",
        )
    if isinstance(past, pd.DatetimeIndex):
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.set(xlabel=literal(label), ylabel=shortened(posterior.observations.name))
    legend_above(ax)
    return ax


def draw_roots(ax: Any, kind: str, points: Array, colour: str, marker: str) -> None:
    """``points`` are (draw, root), padded with zeros. Many become a haze, dark where the draws agree."""
    shown = points[points != 0]
    counts = np.count_nonzero(points, axis=1)
    look = {"color": colour, "fillstyle": "none", "markeredgewidth": 0.6}
    if len(np.unique(shown)) <= MAX_MARKED_ROOTS * len(points):
        ax.plot(
            shown.real, shown.imag, marker, label=f"{kind} inverse roots", markersize=3, alpha=0.45, **look
        )
        return
    few = points[:: -(-len(shown) // MAX_DOTS)]
    shown = few[few != 0]
    haze = {"markersize": 1.6, "markeredgewidth": 0, "alpha": 0.22}
    ax.plot(shown.real, shown.imag, "o", color=colour, label=f"{kind} inverse roots", **haze)
    typical = points[np.argsort(counts)[len(counts) // 2]]
    typical = typical[typical != 0]
    look |= {"color": DARK_GREY, "label": "One draw"}
    ax.plot(typical.real, typical.imag, marker, markersize=3, **look)


def roots(posterior: Posterior, ax: Any) -> Any:
    """Draws of the inverse roots in the unit circle. Returns the axes."""
    ax = axes_or_new(ax, SQUARE)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 361))
    ax.plot(circle.real, circle.imag, color="black", linewidth=0.8)
    drawn = features.thinned_for_roots(posterior.thinned(DRAWS_OF_ROOTS)).processes.inverse_roots()
    for kind, points, colour, marker in [("AR", drawn.ar, BLUE, "x"), ("MA", drawn.ma, ORANGE, "o")]:
        if points.any():
            draw_roots(ax, kind, points, colour, marker)
    limits = (-1.08, 1.08)
    ax.set(aspect="equal", xlabel="Real part", ylabel="Imaginary part", xlim=limits, ylim=limits)
    if drawn.ar.any() or drawn.ma.any():
        legend_above(ax, markerscale=2, handletextpad=0.1, columnspacing=0.6)
    return ax


def orders(posterior: Posterior, ax: Any) -> Any:
    """Each candidate's probability. Returns the axes."""
    if posterior.orders is None:
        raise InputError('This fit has one order. Fit with order="auto" to weigh several.')
    table = posterior.orders.head(MAX_ORDERS)
    table = table[table.probability >= MIN_ORDER_PROBABILITY]
    ax = axes_or_new(ax, SQUARE)
    labels = [short_label(label) for label in table.label]
    bars = ax.barh(labels, table.probability, color=np.where(table.sampled, BLUE, DATA_GREY))
    texts = [f"{row.probability:.1%}" + ("" if row.sampled else " (left out)") for row in table.itertuples()]
    ax.bar_label(bars, texts, padding=3, fontsize="small")
    ax.set(xlabel="Posterior probability", ylabel="Order (p,q)", xlim=(0, 1.25 * table.probability.max()))
    # Room for five bars at least, so that a single one does not fill the picture.
    ax.set_ylim(max(len(table), 5) - 0.4, -0.6)
    ax.grid(False, axis="y")
    return ax
