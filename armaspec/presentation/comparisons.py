"""Several fits side by side, in text and in pictures."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics.lines import resolution
from armaspec.diagnostics.quantiles import Interval
from armaspec.diagnostics.spectra import series_name, subject
from armaspec.diagnostics.widening import widening_factor
from armaspec.presentation.findings import findings
from armaspec.presentation.numbers import band_text, factor_text, interval_cells, with_interval
from armaspec.presentation.plots import FrequencyAxis, density_label
from armaspec.presentation.style import axes_or_new, line_style, set_title, shade, shortened
from armaspec.presentation.text import printable, wrapped
from armaspec.results.posterior import Posterior
from armaspec.series import TimeAxis

# Over fewer decades than this, Matplotlib's logarithmic axis has too few labels.
MIN_DECADES = 1.5
RATIO_TICKS = (0.1, 0.2, 0.5, 0.7, 1, 1.4, 2, 5, 10)
# Log Bayes factors for odds of about 3 to 1 and 20 to 1.
WEAK_EVIDENCE = 1.0
STRONG_EVIDENCE = 3.0
# A screenful.
MAX_ROWS = 30
# The height of a bar under the ratios, as a share of the axes.
BAR_HEIGHT = 0.03


class Contrasts(NamedTuple):
    """The members of a `Comparison` of independent series. The first band ratio is of the variance."""

    same_shape: pd.Series
    differences: pd.DataFrame
    band_ratios: list[xr.Dataset]


class Captioned(NamedTuple):
    """A table as text, if there is one, and the words that go before it."""

    caption: str
    table: pd.DataFrame | None


def as_text(table: pd.DataFrame, style: str) -> pd.DataFrame:
    """With every number in this format."""
    return table.rename_axis(None).map(style.format)


def loss_tables(losses: pd.DataFrame, kl: pd.DataFrame) -> list[Captioned]:
    """From the members of a `Comparison`."""
    caption = (
        "A loss well under expected_loss is small beside the posterior's uncertainty. One near the sum of "
        "two fits' monte_carlo_loss is sampling noise."
    )
    if "line_power" in losses:
        caption += " The losses are between the backgrounds. line_power is the variance in each fit's lines."
    return [
        Captioned(caption, as_text(losses, "{:.2g}")),
        Captioned("KL loss, D(row || column):", as_text(kl, "{:.2g}")),
    ]


def scores_table(scores: pd.DataFrame | None) -> Captioned:
    """From `Comparison.scores`."""
    if scores is None:
        return Captioned("Predictive scores need the same data and differencing.", None)
    heading = "Predictive scores, higher is better; differences are from the best:"
    return Captioned(heading, as_text(scores, "{:.2f}"))


def shape_words(log_factor: float) -> str:
    """What a value of `Comparison.same_shape` says."""
    if log_factor < -STRONG_EVIDENCE:
        return "has a different spectral shape from"
    if abs(log_factor) < WEAK_EVIDENCE:
        return "may or may not have the spectral shape of"
    return (
        "probably has the same spectral shape as"
        if log_factor > 0
        else "probably has a different spectral shape from"
    )


def answers(posteriors: dict[str, Posterior], contrasts: Contrasts | None) -> list[str]:
    """What differs, in a sentence or two for each fit, and any doubt about a fit."""
    first = next(iter(posteriors))
    sentences = []
    if contrasts is None:
        sentences.append("These fits share their data, so no test for a difference applies.")
    else:
        for name, log_factor in contrasts.same_shape.items():
            whole = contrasts.band_ratios[0].sel(fit=name)
            ratio = Interval(*(float(whole[field]) for field in Interval._fields))
            sentence = (
                f"{name} {shape_words(log_factor)} {first} (log Bayes factor of one shape against two: "
                f"{log_factor:.1f}). The ratio of their variances is {with_interval(ratio, whole.prob)}."
            )
            if name not in set(contrasts.differences["fit"]):
                sentence += " At no frequency does the simultaneous band of the ratio leave out 1."
            sentences.append(sentence)
    if len(subjects := {subject(own).removeprefix(series_name(own)) for own in posteriors.values()}) > 1:
        sentences.append(f"The {len(subjects)} kinds of differencing make these spectra of different things.")
    for name, posterior in posteriors.items():
        if not posterior.converged:
            sentences.append(f"{name} has not converged.")
        if found := findings(posterior):
            sentences.append(f"The model of {name} does not fit. {found[0].text}")
        elif (factor := widening_factor(posterior)) > 1:
            sentences.append(f"The bands of {name} were widened by {factor - 1:.0%} for its innovations.")
    return sentences


def shown_differences(axis: TimeAxis, contrasts: Contrasts | None) -> pd.DataFrame:
    """`Comparison.differences` as text, with a row for each stretch."""
    if contrasts is None:
        return pd.DataFrame()
    table = contrasts.differences
    columns = {
        axis.frequency_label: [
            band_text(axis, row.low, row.high, with_unit=False) for row in table.itertuples()
        ],
        "ratio": list(map(factor_text, table.ratio)),
    }
    return pd.DataFrame(columns, list(table["fit"]))


def shown_bands(axis: TimeAxis, contrasts: Contrasts | None) -> pd.DataFrame:
    """The band ratios that were asked for, as text."""
    parts = []
    for ratios in [] if contrasts is None else contrasts.band_ratios[1:]:
        table = ratios.drop_dims(["chain", "draw"]).to_dataframe()
        table = table.rename(columns={"median": "ratio", "lower": "ratio_lower", "upper": "ratio_upper"})
        columns = {
            axis.frequency_label: "from {:g} to {:g}".format(*ratios.band),
            f"ratio ({ratios.prob:.0%} interval)": interval_cells(table, "ratio"),
            "P(ratio > 1)": [f"{value:.3f}" for value in table.probability],
        }
        parts.append(pd.DataFrame(columns, list(table.index)))
    return pd.concat(parts) if parts else pd.DataFrame()


def text(posteriors: dict[str, Posterior], contrasts: Contrasts | None, parts: list[Captioned]) -> str:
    """The result of `Comparison.summary`."""
    (first, reference), *_ = posteriors.items()
    found = [
        Captioned(
            f"Where the simultaneous band of the ratio to {first} leaves out 1:",
            shown_differences(reference.axis, contrasts),
        ),
        Captioned(f"Power in bands, over that of {first}:", shown_bands(reference.axis, contrasts)),
    ]
    sections = [wrapped(answers(posteriors, contrasts))]
    for caption, table in found + parts:
        if table is None:
            sections.append(wrapped([caption]))
        elif not table.empty:
            sections.append(f"{wrapped([caption])}\n{table.to_string(max_rows=MAX_ROWS)}")
    return printable("\n\n".join(sections))


def draw_curves(
    ax: Any, posteriors: dict[str, Posterior], curves: xr.Dataset, horizontal: FrequencyAxis
) -> None:
    """Each fit's ``centre`` with its pointwise band, in the style of its place among ``posteriors``."""
    horizontal.draw(ax, min(posteriors.values(), key=resolution), curves.freq.values)
    where = horizontal.positions(curves.freq.values)
    names = curves["fit"].values.tolist()
    lines = []
    for name in names:
        own = curves.sel(fit=name)
        style = line_style(list(posteriors).index(name))
        lines += ax.plot(where, own["centre"], **style)
        shade(ax, where, own.lower, own.upper, alpha=0.16, color=style["color"])
    ax.set_yscale("log")
    ax.legend(lines, [shortened(name) for name in names], frameon=False, fontsize="small")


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


def ratio(
    posteriors: dict[str, Posterior],
    ratios: xr.Dataset,
    differences: pd.DataFrame | None,
    ax: Any,
    horizontal: FrequencyAxis,
) -> Any:
    """Each spectrum over the first, with pointwise bands and a bar at each difference. Returns the axes."""
    ax = axes_or_new(ax)
    draw_curves(ax, posteriors, ratios.rename(ratio="centre"), horizontal)
    ax.axhline(1, color="black", linewidth=0.7)
    ax.set_ylabel(f"Ratio to\n{shortened(next(iter(posteriors)))}")
    if differences is not None and not differences.empty:
        for row in differences.itertuples():
            place = list(posteriors).index(row.fit)
            ends = horizontal.positions(np.array([row.low, row.high]))
            look = {"color": line_style(place)["color"], "linewidth": 4, "solid_capstyle": "projecting"}
            ax.plot(ends, [place * BAR_HEIGHT] * 2, transform=ax.get_xaxis_transform(), **look)
        set_title(ax, "Bars: where the simultaneous band leaves out 1")
    bottom, top = ax.get_ylim()
    if np.log10(top / bottom) < MIN_DECADES:
        ticks = [tick for tick in RATIO_TICKS if bottom < tick < top]
        ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.tick_params(axis="y", which="minor", labelleft=not ticks)
    return ax
