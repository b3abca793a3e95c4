"""A fit in a screenful of plain text."""

import html
import textwrap

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics.features import peak
from armaspec.diagnostics.lines import line_table
from armaspec.diagnostics.parameters import parameter_table
from armaspec.diagnostics.quantiles import Interval, central_interval, interval_levels
from armaspec.diagnostics.seasons import seasonal_effects
from armaspec.diagnostics.spectra import series_name
from armaspec.presentation import advice, models
from armaspec.presentation.numbers import ABSENT, formatted, number, with_interval
from armaspec.presentation.times import readable_times, season_labels, time_text
from armaspec.results.posterior import Posterior

WIDTH = 100
# A peak is reported if it is more likely than not.
MIN_PEAK_PROBABILITY = 0.5
# These give a median and a 90% interval to two digits.
DRAWS_FOR_PEAK = 4000


class Summary(str):
    """Text that shows itself unquoted. ``table`` holds its parameters as a DataFrame."""

    table: pd.DataFrame

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def parameters(posterior: Posterior, prob: float) -> pd.DataFrame:
    """The table of the summary, with a row for each position of a fixed season."""
    effects = {}
    if (season := seasonal_effects(posterior)) is not None:
        labels = season_labels(posterior.axis, season.positions, season.period)
        effects = {f"season[{label}]": season.draws[:, index] for label, index in labels.items()}
    return parameter_table(posterior, prob, effects)


def has_drift(posterior: Posterior) -> bool:
    """Whether the mean is that of a single difference."""
    return posterior.mean_model.has_mean and len(posterior.differencing.strides) == 1


def shown_parameters(posterior: Posterior, table: pd.DataFrame, prob: float) -> pd.DataFrame:
    """As text, with the levels of the interval as headings."""
    levels = interval_levels(prob)
    shown = formatted(table).rename(columns={"lower": f"{levels.lower:.1%}", "upper": f"{levels.upper:.1%}"})
    return shown.rename(index={"mean": "mean (drift)"}) if has_drift(posterior) else shown


def parameter_remarks(posterior: Posterior, table: pd.DataFrame, prob: float) -> list[str]:
    """What the table's blanks mean, and the drift in the series' own time."""
    remarks = []
    if table.isna().any(axis=None):
        remarks.append(
            f'A "{ABSENT}" is a moment that is infinite, or that a few draws would decide. The median and '
            "the interval hold."
        )
    if has_drift(posterior):
        axis = posterior.axis
        per_unit = table.loc["mean", list(Interval._fields)] * axis.fs / posterior.differencing.degree
        with np.errstate(over="ignore"):
            drift = Interval(*(100 * np.expm1(per_unit) if posterior.is_logarithm else per_unit))
        unit = f"per cent per {axis.unit}" if posterior.is_logarithm else f"per {axis.unit}"
        remarks.append(f"Drift: {with_interval(drift, prob, unit)}.")
    return remarks


def data_line(posterior: Posterior) -> str:
    """How many observations there are, and when."""
    axis = posterior.axis
    line = f"{posterior.observed:,} observations"
    if axis.unit != "sample" or axis.fs != 1:
        line += (
            f" from {time_text(axis, 0)} to {time_text(axis, axis.length - 1)}, {axis.fs:g} per {axis.unit}"
        )
    missing = axis.length - posterior.observed
    return f"{line}, {missing:,} missing" if missing else line


def peak_line(posterior: Posterior, prob: float) -> str:
    """The highest peak, if there probably is one."""
    found = peak(posterior.thinned(DRAWS_FOR_PEAK), None)
    if found.probability < MIN_PEAK_PROBABILITY:
        return f"No clear peak inside the frequency range (probability {found.probability:.2f})."
    periods = found["period"].values
    period = central_interval(periods[~np.isnan(periods)], prob)
    axis = posterior.axis
    return (
        f"Highest peak: period {with_interval(period, prob, axis.period_label)}, at {1 / period.median:.4g} "
        f"{axis.frequency_label}. Probability of an interior peak: {found.probability:.2f}."
    )


def shown_lines(posterior: Posterior, prob: float) -> pd.DataFrame:
    """The spectral lines as text. It has no rows without them."""
    table = line_table(posterior, prob)
    axis = posterior.axis

    def cells(name: str, with_range: bool) -> list[str]:
        texts = []
        for median, lower, upper in table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy():
            if lower == upper:
                texts.append(f"{median:.6g}")
                continue
            middle, low, high = (number(value, lower, upper) for value in (median, lower, upper))
            texts.append(f"{middle} ({low} to {high})" if with_range else middle)
        return texts

    columns = {
        f"frequency ({axis.frequency_label})": cells("frequency", with_range=True),
        f"period ({axis.period_label})": cells("period", with_range=False),
        "amplitude": cells("amplitude", with_range=True),
        "probability": [f"{value:.2f}" for value in table.probability],
    }
    return pd.DataFrame(columns, [f"line {label}" for label in table.index])


def forecast_table(posterior: Posterior, forecast: xr.Dataset) -> pd.DataFrame:
    """A forecast without its draws, with decimal years as dates."""
    table = forecast.drop_dims(["chain", "draw"], errors="ignore").to_dataframe()
    return table.set_axis(readable_times(posterior.axis, table.index))


def wrapped(lines: list[str]) -> str:
    """One paragraph for each."""
    return "\n".join(
        textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def summarise(posterior: Posterior, prob: float) -> Summary:
    """The result of `Fit.summary`."""
    table = parameters(posterior, prob)
    head = [f"{series_name(posterior)}: {models.title(posterior)}", data_line(posterior), ""]
    if (orders := posterior.orders) is not None:
        head += [*models.orders_text(orders), "", f"{models.leading_text(posterior)}:"]
    sections = [
        wrapped(head + models.equations(posterior, table)),
        shown_parameters(posterior, table, prob).to_string(),
    ]
    if posterior.mean_model.lines:
        sections.append(
            f"Spectral lines, with {prob:.0%} intervals:\n{shown_lines(posterior, prob).to_string()}"
        )
    tail = parameter_remarks(posterior, table, prob)
    tail += [peak_line(posterior, prob), advice.convergence_advice(posterior)]
    tail += [f"Note: {note}" for note in advice.notes(posterior)]
    text = "\n\n".join([*sections, wrapped(tail)])
    # A column's name must not be able to drive the terminal.
    summary = Summary("".join(c if c.isprintable() or c == "\n" else "?" for c in text))
    summary.table = table
    return summary
