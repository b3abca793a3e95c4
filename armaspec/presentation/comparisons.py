"""Several fits side by side, in text and in pictures."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics.spectra import subject
from armaspec.presentation.plots import FrequencyAxis, density_label
from armaspec.presentation.style import axes_or_new, line_style, literal, set_title, shade
from armaspec.results.posterior import Posterior

# Over fewer decades than this, Matplotlib's logarithmic axis has too few labels.
MIN_DECADES = 1.5
RATIO_TICKS = (0.1, 0.2, 0.5, 0.7, 1, 1.4, 2, 5, 10)


def table_text(table: pd.DataFrame, style: str) -> str:
    """With every number in this format."""
    return table.rename_axis(None).to_string(float_format=style.format)


def text(table: pd.DataFrame, kl: pd.DataFrame, scores: pd.DataFrame | None) -> str:
    """From the members of a `Comparison`."""
    losses = table if scores is None else table.drop(columns=scores.columns)
    parts = [
        table_text(losses, "{:.2g}"),
        "A loss well under expected_loss is small beside the posterior's uncertainty. One near the sum of\n"
        "two fits' monte_carlo_loss is sampling noise.",
    ]
    if "line_power" in table:
        parts.append(
            "The losses are between the backgrounds. line_power is the variance in each fit's lines."
        )
    parts.append("KL loss, D(row || column):\n" + table_text(kl, "{:.2g}"))
    if scores is None:
        parts.append("Predictive scores need the same data and differencing.")
    else:
        heading = "Predictive scores, higher is better; differences are from the best:\n"
        parts.append(heading + table_text(scores, "{:.2f}"))
    return "\n\n".join(parts)


def draw_curves(
    ax: Any, posteriors: dict[str, Posterior], curves: xr.Dataset, horizontal: FrequencyAxis
) -> None:
    """Each fit's ``centre`` with its pointwise band, in the style of its place among ``posteriors``."""
    reference, *_ = posteriors.values()
    horizontal.draw(ax, reference.axis, curves.freq.values)
    where = horizontal.positions(curves.freq.values)
    names = curves["fit"].values.tolist()
    lines = []
    for name in names:
        own = curves.sel(fit=name)
        style = line_style(list(posteriors).index(name))
        lines += ax.plot(where, own["centre"], **style)
        shade(ax, where, own.lower, own.upper, alpha=0.16, color=style["color"])
    ax.set_yscale("log")
    ax.legend(lines, [literal(name) for name in names], frameon=False, fontsize="small")


def overlay(
    posteriors: dict[str, Posterior], spectra: xr.Dataset, prob: float, ax: Any, horizontal: FrequencyAxis
) -> Any:
    """The spectra with their pointwise bands. Returns the axes."""
    ax = axes_or_new(ax)
    draw_curves(ax, posteriors, spectra.rename(density="centre"), horizontal)
    ax.set_ylabel(density_label(min(posteriors.values(), key=lambda posterior: posterior.is_logarithm)))
    heading = f"Posterior means with {prob:.0%} pointwise bands"
    if any(posterior.is_logarithm or posterior.differencing.degree for posterior in posteriors.values()):
        heading += ": " + " against ".join(dict.fromkeys(map(subject, posteriors.values())))
    set_title(ax, heading)
    return ax


def ratio(posteriors: dict[str, Posterior], ratios: xr.Dataset, ax: Any, horizontal: FrequencyAxis) -> Any:
    """Each spectrum over the first, with pointwise bands. Returns the axes."""
    ax = axes_or_new(ax)
    draw_curves(ax, posteriors, ratios.rename(ratio="centre"), horizontal)
    ax.axhline(1, color="black", linewidth=0.7)
    ax.set_ylabel(literal(f"Ratio to {next(iter(posteriors))}"))
    bottom, top = ax.get_ylim()
    if np.log10(top / bottom) < MIN_DECADES:
        ticks = [tick for tick in RATIO_TICKS if bottom < tick < top]
        ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.tick_params(axis="y", which="minor", labelleft=not ticks)
    return ax
