"""Pictures of one fit."""

from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.checks import ALARM
from armaspec.diagnostics.periodogram import periodogram
from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.style import COLOURS, DATA_GREY, axes_or_new, literal, new_figure
from armaspec.diagnostics.summary import title
from armaspec.errors import InputError
from armaspec.series import TimeAxis
from armaspec.types import Array
from armaspec.validation import one_of

BLUE, ORANGE = COLOURS[:2]
ESTIMATE_NAMES = {"mean": "Posterior mean", "median": "Posterior median"}
MOST_ORDERS = 15


def frequency_axis(ax: Any, axis: TimeAxis, x: str, logx: bool | None, freq: Array) -> Any:
    """Label and scale the horizontal axis. Returns the map from frequencies to positions on it."""
    by_period = one_of(x, "horizontal axis", ("frequency", "period")) == "period"
    logx = by_period if logx is None else logx
    label = f"Period ({axis.period_label})" if by_period else f"Frequency ({axis.frequency_label})"
    lowest = max(freq.min(), axis.fs / axis.length)
    limits = (2 / axis.fs, 1 / lowest) if by_period else (lowest if logx else 0, axis.fs / 2)
    ax.set(xlabel=literal(label), xscale="log" if logx else "linear", xlim=limits)
    if logx:
        ax.xaxis.set_major_formatter("{x:g}")
    return np.reciprocal if by_period else np.asarray


def density_label(axis: TimeAxis) -> str:
    return literal(f"Density (variance per {axis.frequency_label.replace('cycles per ', 'cycle/')})")


def band(
    ax: Any, where: Any, lower: Any, upper: Any, alpha: float, label: str | None, colour: str = BLUE
) -> None:
    ax.fill_between(where, lower, upper, color=colour, alpha=alpha, linewidth=0, label=label)


def spectrum(
    posterior: Posterior, table: xr.Dataset, ax: Any, x: str, logx: bool | None, logy: bool, with_data: bool
) -> Any:
    one_of(x, "horizontal axis", ("frequency", "period"))
    ax = axes_or_new(ax)
    place = frequency_axis(ax, posterior.axis, x, logx, table.freq.values)
    where, top, bottom = place(table.freq.values), float(table.upper.max()), float(table.lower.min())
    name = ESTIMATE_NAMES.get(table.estimator, f"{table.estimator.capitalize()} estimate")
    ax.plot(where, table.density, color=BLUE, linewidth=1.8, label=name, zorder=3)
    band(ax, where, table.lower, table.upper, 0.32, f"{table.prob:.0%} pointwise")
    band(ax, where, table.band_lower, table.band_upper, 0.14, f"{table.prob:.0%} simultaneous")
    if with_data:
        freq, power, averaged = periodogram(posterior)
        label = "Periodogram" + " (neighbours averaged)" * averaged
        ax.plot(
            place(freq),
            power,
            ".",
            color=DATA_GREY,
            markersize=3,
            label=label,
            zorder=0.9,
            rasterized=averaged,
        )
        top, bottom = max(top, power.max(initial=0)), bottom / (2 if averaged else 15)
    ax.set(yscale="log" if logy else "linear", ylim=(bottom / 1.5, top * 2) if logy else (0, top * 1.05))
    ax.set_ylabel(density_label(posterior.axis))
    ax.set_title(literal(f"{table.series}: {title(posterior)}"), loc="left")
    ax.legend(frameon=False, fontsize="small")
    return ax


def checks(posterior: Posterior, table: xr.Dataset) -> Any:
    figure, axes = new_figure(2, 2, (9.5, 6.8))
    panels = [
        ("periodogram", "Power by frequency", ["periodogram"], None, density_label(posterior.axis)),
        ("acf", "Correlation by lag", ["autocorrelation"], "Lag", "Autocorrelation"),
        ("innovation_acf", "Whiteness of innovations", ["whiteness", "flatness"], "Lag", "Autocorrelation"),
        ("quantiles", "Normality of innovations", ["skewness", "kurtosis"], "Normal quantile", "Innovation"),
    ]
    for ax, (name, heading, tests, across, up) in zip(axes.flat, panels, strict=True):
        where = table[table[name].dims[0]].values
        band(ax, where, table[f"{name}_lower"], table[f"{name}_upper"], 0.25, f"{table.prob:.0%} predictive")
        ax.plot(where, table[f"{name}_median"], color=BLUE, linewidth=1)
        ax.plot(where, table[name], ".", color="black", markersize=3 if len(where) > 60 else 6, label="Data")
        values = {test: float(table.p_value.sel(check=test)) for test in tests}
        verdict = ", ".join(f"{test} {p_value_text(value)}" for test, value in values.items())
        ax.set_title(
            f"{heading}\n{verdict}",
            loc="left",
            fontsize=10,
            color=ORANGE if min(values.values()) < ALARM else "black",
        )
        ax.set(xlabel=across, ylabel=up)
        if across == "Lag":
            ax.xaxis.get_major_locator().set_params(integer=True)
    frequency_axis(axes[0, 0], posterior.axis, "frequency", False, table.freq.values)
    axes[0, 0].set_yscale("log")
    axes[1, 1].legend(frameon=False, fontsize="small")
    return figure


def p_value_text(value: float) -> str:
    return "p < 0.005" if value < 0.005 else f"p = {value:.2g}"


def forecast(posterior: Posterior, fans: list[xr.Dataset], ax: Any) -> Any:
    ax, observations, ahead = axes_or_new(ax), posterior.observations, fans[0].time.values
    recent = slice(-max(60, 4 * len(ahead)), None)
    times = posterior.axis.coordinate()[recent].to_numpy()
    ax.plot(
        times, observations.values[recent], ".-", color="black", linewidth=0.8, markersize=3, label="Observed"
    )
    ax.plot(ahead, fans[0]["mean"], color=BLUE, marker="." if len(ahead) < 3 else None, label="Forecast")
    for fan, alpha in zip(fans, (0.17, 0.32), strict=True):
        band(ax, ahead, fan.lower, fan.upper, alpha, f"{fan.prob:.0%} interval")
    ax.set(xlabel=literal(posterior.axis.name or "Time"), ylabel=literal(observations.name))
    ax.legend(frameon=False, fontsize="small", ncols=4, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def roots(posterior: Posterior, ax: Any) -> Any:
    ax, p = axes_or_new(ax, (4.8, 5.0)), posterior.ar.shape[1]
    circle, drawn = np.exp(1j * np.linspace(0, 2 * np.pi, 361)), posterior.thinned(400).roots
    ax.plot(circle.real, circle.imag, color="black", linewidth=0.8)
    for label, points, colour, marker in [("AR", drawn[:, :p], BLUE, "x"), ("MA", drawn[:, p:], ORANGE, "o")]:
        if (points := points[points != 0]).size:
            style = {
                "color": colour,
                "markersize": 3,
                "fillstyle": "none",
                "markeredgewidth": 0.6,
                "alpha": 0.45,
            }
            ax.plot(points.real, points.imag, marker, label=f"{label} inverse roots", **style)
    ax.set(
        aspect="equal", xlabel="Real part", ylabel="Imaginary part", xlim=(-1.08, 1.08), ylim=(-1.08, 1.08)
    )
    if drawn.size:
        ax.legend(
            frameon=False, fontsize="small", markerscale=2, ncols=2, loc="lower left", bbox_to_anchor=(0, 1)
        )
    return ax


def orders(posterior: Posterior, ax: Any) -> Any:
    if posterior.orders is None:
        raise InputError('This fit has one order. Fit with order="auto" to weigh several.')
    table = posterior.orders.head(MOST_ORDERS)
    table = table[table.probability >= 0.001]
    ax = axes_or_new(ax, (4.8, 5.0))
    labels = [f"({p},{q})" for p, q in zip(table.p, table.q, strict=True)]
    bars = ax.barh(labels, table.probability, color=np.where(table.sampled, BLUE, DATA_GREY))
    ax.bar_label(
        bars,
        [f"{r.probability:.1%}" + " (left out)" * (not r.sampled) for r in table.itertuples()],
        padding=3,
        fontsize="small",
    )
    ax.set(xlabel="Posterior probability", ylabel="Order (p,q)", xlim=(0, 1.25 * table.probability.max()))
    ax.set_ylim(max(len(table), 5) - 0.4, -0.6)
    ax.grid(False, axis="y")
    return ax
