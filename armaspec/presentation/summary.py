"""A fit in a screenful of plain text."""

import html

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics.lines import line_table
from armaspec.diagnostics.parameters import parameter_table
from armaspec.diagnostics.peaks import candidates_of, peak_table
from armaspec.diagnostics.quantiles import Interval, interval_levels
from armaspec.diagnostics.seasons import seasonal_effects
from armaspec.diagnostics.spectra import series_name
from armaspec.presentation import advice, models
from armaspec.presentation.numbers import ABSENT, factor_text, formatted, interval_cells, with_interval
from armaspec.presentation.text import printable, wrapped
from armaspec.presentation.times import readable_times, season_labels, time_text
from armaspec.presentation.verdict import Verdict
from armaspec.results.posterior import Posterior

# Of peaks or of lines: a screenful in all.
MAX_ROWS = 8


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
        labels = season_labels(posterior.axis.segment(0), season.positions, season.period)
        effects = {f"season[{label}]": season.draws[:, index] for label, index in labels.items()}
    return parameter_table(posterior, prob, effects)


def has_drift(posterior: Posterior) -> bool:
    """Whether the mean is that of a single difference."""
    return posterior.mean_model.has_mean and len(posterior.differencing.strides) == 1


def shown_parameters(posterior: Posterior, table: pd.DataFrame, prob: float) -> pd.DataFrame:
    """As text, with the levels of the interval as headings."""
    levels = interval_levels(prob)
    shown = formatted(table.drop(models.omitted_coefficients(table))).rename(
        columns={"lower": f"{levels.lower:.1%}", "upper": f"{levels.upper:.1%}"}
    )
    return shown.rename(index={"mean": "mean (drift)"}) if has_drift(posterior) else shown


def parameter_remarks(posterior: Posterior, table: pd.DataFrame, prob: float) -> list[str]:
    """What the table's blanks mean, and the drift in the series' own time."""
    remarks = []
    if omitted := models.omitted_coefficients(table):
        remarks.append(f"{len(omitted)} further coefficients are in fit.summary().table.")
    if table.isna().any(axis=None):
        remarks.append(
            f'A "{ABSENT}" is a moment that is infinite, or that a few draws would decide. The median and '
            "the interval hold."
        )
    if len(posterior.observations.segments) > 1 and posterior.mean_model.has_mean:
        season = " The season is the first segment's." * bool(posterior.mean_model.waves)
        remarks.append(f"Each segment has its own mean, and the table has their average.{season}")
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
    if (count := len(posterior.observations.segments)) > 1:
        line = f"{posterior.observed:,} observations in {count:,} segments, {axis.fs:g} per {axis.unit}"
    missing = axis.length - posterior.observed
    return f"{line}, {missing:,} missing" if missing else line


def peak_line(posterior: Posterior, prob: float) -> str:
    """The highest peak, if there is a real one."""
    peaks = peak_table(posterior, None, prob)
    if peaks.empty:
        best = max((own.probability for own in candidates_of(posterior)), default=0.0)
        remark = " The fixed season is part of the mean, not of the spectrum." * bool(
            posterior.mean_model.waves
        )
        return f"No clear peak inside the frequency range (probability {best:.2f}).{remark}"
    top = peaks.iloc[0]
    axis = posterior.axis
    period = with_interval(Interval(top.period, top.period_lower, top.period_upper), prob, axis.period_label)
    frequency = interval_cells(peaks.head(1), "frequency", with_range=False)[0]
    remark = " It shows in the periodogram, but the fitted curve smooths it away." * (
        top.source == "periodogram"
    )
    return (
        f"Highest peak: period {period}, at {frequency} {axis.frequency_label}. "
        f"Probability that it is real: {top.probability:.2f}.{remark}"
    )


def place_columns(posterior: Posterior, table: pd.DataFrame) -> dict[str, list[str]]:
    """The frequency and the period of peaks or lines, as text."""
    axis = posterior.axis
    return {
        f"frequency ({axis.frequency_label})": interval_cells(table, "frequency"),
        f"period ({axis.period_label})": interval_cells(table, "period", with_range=False),
    }


def shown_peaks(posterior: Posterior, prob: float) -> pd.DataFrame:
    """The peaks other than lines, as text."""
    table = peak_table(posterior, None, prob).query("source != 'line'")
    columns = place_columns(posterior, table) | {
        "prominence": [
            "{} ({} to {})".format(*map(factor_text, row))
            for row in table[["prominence", "prominence_lower", "prominence_upper"]].to_numpy()
        ],
        "significance": [f"{value:.1f}" for value in table.significance],
        "seen in": list(table.source),
    }
    return pd.DataFrame(columns, [f"peak {label}" for label in table.index])


def shown_lines(posterior: Posterior, prob: float) -> pd.DataFrame:
    """The spectral lines as text, the strongest first. It has no rows without them."""
    table = line_table(posterior, prob).sort_values("amplitude", ascending=False)
    columns = place_columns(posterior, table) | {
        "amplitude": interval_cells(table, "amplitude"),
        "probability": [f"{value:.2f}" for value in table.probability],
    }
    return pd.DataFrame(columns, [f"line {label}" for label in table.index])


def first_rows(table: pd.DataFrame, rest: str) -> str:
    """As text. ``rest`` says where the others are."""
    text = table.head(MAX_ROWS).to_string()
    return text if len(table) <= MAX_ROWS else f"{text}\n{rest} has {len(table) - MAX_ROWS} more."


def feature_sections(posterior: Posterior, prob: float) -> list[str]:
    """The headline, then the peaks if it does not say all, and the lines."""
    sections = [wrapped([peak_line(posterior, prob)])]
    peaks = shown_peaks(posterior, prob)
    if list(peaks.index) not in ([], ["peak 1"]):
        sections.append(f"Peaks, with {prob:.0%} intervals:\n{first_rows(peaks, 'fit.peaks()')}")
    if posterior.mean_model.lines:
        lines = first_rows(shown_lines(posterior, prob), "fit.lines")
        sections.append(f"Spectral lines, with {prob:.0%} intervals:\n{lines}")
    return sections


def forecast_table(posterior: Posterior, forecast: xr.Dataset) -> pd.DataFrame:
    """A forecast without its draws, with decimal years as dates."""
    table = forecast.drop_dims(["chain", "draw"], errors="ignore").to_dataframe()
    return table.set_axis(readable_times(posterior.axis, table.index))


def summarise(posterior: Posterior, verdict: Verdict, prob: float) -> Summary:
    """The result of `Fit.summary`."""
    table = parameters(posterior, prob)
    model = []
    if (orders := posterior.orders) is not None:
        model += [*models.orders_text(orders), f"{models.leading_text(posterior)}:"]
    sections = [
        wrapped([f"{series_name(posterior)}: {models.title(posterior)}", data_line(posterior)]),
        "\n".join(
            filter(None, [repr(verdict), wrapped([f"Note: {note}" for note in advice.notes(posterior)])])
        ),
        *feature_sections(posterior, prob),
        wrapped(model + models.equations(posterior, table)),
        shown_parameters(posterior, table, prob).to_string(),
        wrapped(parameter_remarks(posterior, table, prob)),
    ]
    summary = Summary(printable("\n\n".join(filter(None, sections))))
    summary.table = table
    return summary
