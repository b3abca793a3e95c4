"""A known series, written in a random layout, comes back or is refused. It never becomes other numbers."""

import io

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from armaspec.errors import InputError
from armaspec.series import read_series

LAYOUTS = 400
# For each step: the names of the time columns, and how each is written.
TIME_COLUMNS = {
    "MS": [
        {"date": "%F"},
        {"month": "%b-%y"},
        {"date": "%Y%m"},
        {"year": "%Y", "month": "%m"},
        {"yyyy": "%Y", "mm": "%m"},
        {"month": "%b", "year": "%Y"},
    ],
    "D": [
        {"date": "%d.%m.%Y"},
        {"date": "%m/%d/%y"},
        {"year": "%Y", "month": "%m", "day": "%d"},
        {"day": "%d", "month": "%m", "year": "%Y"},
        {"year": "%Y", "doy": "%j"},
    ],
    "h": [
        {"time": "%FT%T"},
        {"date": "%F", "time": "%H:%M"},
        {"YY": "%Y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M"},
    ],
}


def random_file(rng):
    """The text of a file, the column to ask for, and the series that it holds."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    step = pick(*TIME_COLUMNS)
    start = pd.Timestamp(pick(1961, 1999, 2020), pick(1, 3, 12), 1)
    times = pd.date_range(start, periods=pick(15, 40, 130), freq=step)
    series = pd.Series(rng.normal(pick(0, 12, 370), 4, len(times)).round(1), times)
    series.iloc[rng.integers(1, len(times) - 1, pick(0, 1, 3))] = np.nan

    separator = pick(",", ";", "\t", " ", "aligned", "aligned")
    gap = pick("NA", "***", "---", "-999.9", "", "no row")
    shown = series.dropna() if gap == "no row" else series
    columns = {name: shown.index.strftime(form).tolist() for name, form in pick(*TIME_COLUMNS[step]).items()}
    name = pick("flow", "Q", "min", "mean flow")
    for other in rng.permutation([name, *pick([], ["rain"], ["wind speed", "n"])]):
        values = shown if other == name else rng.integers(1, pick(5, 13, 900), len(shown))
        flag = pick("", "*") if other == name else ""
        columns[other] = [gap if np.isnan(value) else f"{value}{pick('', '', flag)}" for value in values]

    header = pick("plain", "comment", "none")
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if header != "none":
        rows.insert(0, list(columns))
    if separator == "aligned":
        widths = [2 + max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = ["".join(map(str.rjust, row, widths)) for row in rows]
    else:
        lines = [separator.join(row) for row in rows]
    if header == "comment":
        lines[0] = "#" + lines[0].removeprefix(" ")
    if separator in (" ", "aligned"):
        lines[-1] += pick("", "  Provisional")
    above = pick([], ["Gauge 7, since 1950", ""], ["# made up", "# on 2 May, by gauge 7"])
    below = pick([], ["", "Source: gauge 7"], ["* estimated", "End of 2 pages"])
    column = list(columns).index(name) + 1 if header == "none" else name
    return pick("\n", "\r\n").join(above + lines + below), column, series


def test_a_random_layout_gives_the_series_or_a_refusal():
    refused = 0
    for seed in range(LAYOUTS):
        text, column, expected = random_file(np.random.default_rng(seed))
        try:
            series = read_series(io.StringIO(text), column, missing=-999.9)
        except InputError:
            refused += 1
            continue
        assert_array_equal(series, expected, err_msg=f"seed {seed}")
        assert list(series.index) == list(expected.index), f"seed {seed}"
    # Refusing everything would pass the checks above.
    assert refused < 0.2 * LAYOUTS
