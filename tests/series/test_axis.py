"""Every kind of index gives the right grid, rate and future."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from armaspec.errors import InputError
from armaspec.series import TimeAxis, as_observations

N = 130


def dates(freq, start="2020-01-01", tz=None):
    return pd.date_range(start, periods=N, freq=freq, tz=tz, unit="us")


INDEXES = {
    "month starts": (dates("MS"), 12, "year"),
    "month ends": (dates("ME"), 12, "year"),
    "mid-month": (dates(pd.DateOffset(months=1), "1990-01-15 09:00"), 12, "year"),
    "business month ends": (dates("BME"), 12, "year"),
    "half months": (dates("SMS"), 24, "year"),
    "quarters": (dates("QE"), 4, "year"),
    "years": (dates("YS", "1600"), 1, "year"),
    "weeks": (dates("W"), 1, "week"),
    "four weeks": (dates("28D"), 0.25, "week"),
    "days": (dates("D"), 1, "day"),
    "business days": (dates("B"), 1, "business day"),
    "hours": (dates("h"), 24, "day"),
    "quarter hours": (dates("15min"), 96, "day"),
    "minutes": (dates("min"), 60, "hour"),
    "milliseconds": (dates("4ms"), 250, "second"),
    "days over a clock change": (dates("D", tz="Europe/Paris"), 1, "day"),
    "days in a dateutil zone": (dates("D", tz="dateutil/Europe/Paris"), 1, "day"),
    "days in UTC, shown locally": (dates("D", tz="UTC").tz_convert("Europe/Paris"), 1, "day"),
    "hours over a clock change": (dates("h", "2020-10-23", "Europe/Paris"), 24, "day"),
    "local six hours": (dates("6h", "2020-03-20").tz_localize("Europe/Paris"), 4, "day"),
    "fixed offset": (dates("h", "2020-01-01 00:00-03:30"), 24, "day"),
    "zoned months": (dates("MS", tz="America/New_York"), 12, "year"),
    "monthly periods": (pd.period_range("1990-01", periods=N, freq="M"), 12, "year"),
    "fiscal quarters": (pd.period_range("1990Q1", periods=N, freq="Q-MAR"), 4, "year"),
    "weekly periods": (pd.period_range("1990-01-01", periods=N, freq="W"), 1, "week"),
    "daily periods": (pd.period_range("1990-01-01", periods=N, freq="D"), 1, "day"),
    "durations": (pd.timedelta_range(0, periods=N, freq="10ms"), 100, "second"),
    "row numbers": (pd.RangeIndex(N), 1, "sample"),
    "whole years": (pd.Index(np.arange(1700, 1700 + N)), 1, "year"),
    "decimal years": (pd.Index((1950 * 12 + np.arange(N)) / 12), 12, "year"),
    "seconds": (pd.Index(np.arange(N) / 256, name="Time (s)"), 256, "second"),
    "plain numbers": (pd.Index(np.arange(N) / 10), 10, "time unit"),
}


def on(index):
    return pd.Series(np.arange(len(index), dtype=float), index)


@pytest.mark.parametrize("dropped", [[], [1, 7, 8]], ids=["complete", "gaps"])
@pytest.mark.parametrize("kind", INDEXES)
def test_grid_rate_future_and_round_trip(kind, dropped):
    index, fs, unit = INDEXES[kind]
    y = on(index[:-10])
    observed = as_observations(y.drop(y.index[dropped]) if dropped else y)
    axis = observed.axis
    np.testing.assert_array_equal(np.flatnonzero(np.isnan(observed.values)), dropped)
    assert (axis.fs, axis.unit) == (fs, unit)
    assert list(axis.index) == list(index[:-10])
    assert list(axis.future(10)) == list(index[-10:])
    restored = TimeAxis.from_json(axis.to_json())
    assert restored == axis
    pd.testing.assert_index_equal(restored.index, axis.index, exact=True)
    coordinate = axis.coordinate().append(axis.coordinate(axis.future(10)))
    assert isinstance(coordinate.dtype, np.dtype)
    assert coordinate.is_unique
    assert coordinate.is_monotonic_increasing


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.sampled_from(list(INDEXES)), st.sets(st.integers(1, N - 2), max_size=30), st.booleans())
def test_dates_left_out_equal_dates_with_nan(kind, dropped, reverse):
    y = on(INDEXES[kind][0])
    keep = ~np.isin(np.arange(N), list(dropped))
    left_out, marked = as_observations(y[keep][:: -1 if reverse else 1]), as_observations(y.where(keep))
    np.testing.assert_array_equal(left_out.values, marked.values)
    assert list(left_out.axis.future(3)) == list(marked.axis.future(3))
    assert left_out.axis.fs == marked.axis.fs


@pytest.mark.parametrize(
    ("start", "fs", "decimals"), [(1950, 12, 6), (1950, 12, 2), (1950, 4, 1), (0, 256, 3)]
)
@pytest.mark.parametrize("skip", [0, 1])
def test_rounded_times_give_the_round_rate(start, fs, decimals, skip):
    exact = start + np.arange(skip, 600) / fs
    axis = as_observations(on(exact.round(decimals)).drop(exact.round(decimals)[[5, 90]])).axis
    assert axis.fs == fs
    np.testing.assert_allclose(axis.index, exact, rtol=0, atol=1e-9)


def test_an_exact_odd_rate_is_not_rounded():
    assert as_observations(on(np.arange(30) / 256.4)).axis.fs == pytest.approx(256.4, rel=1e-9)


def test_time_stamps_rounded_to_milliseconds():
    stamps = (pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(2000) / 256, unit="s")).round("ms")
    axis = as_observations(on(stamps)).axis
    assert (axis.fs, axis.frequency_label, axis.period_label) == (256, "Hz", "seconds")


def test_holidays_of_a_custom_calendar_are_not_gaps():
    index = dates(pd.offsets.CustomBusinessDay(holidays=["2020-01-20", "2020-06-25"]))
    axis = TimeAxis.from_json(as_observations(on(index[:-10])).axis.to_json())
    assert list(axis.index.append(axis.future(10))) == list(index)


@pytest.mark.parametrize(
    "index",
    [
        dates("MS").strftime("%Y-%m-%d"),
        dates("MS").strftime("%b %Y"),
        dates("MS").strftime("%Y%m").astype(int),
        dates("MS").strftime("%Y.%m").astype(float),
        pd.Index(dates("MS").date),
    ],
)
def test_dates_held_as_text_numbers_or_objects(index):
    assert list(as_observations(on(index)).axis.index) == list(dates("MS"))


@pytest.mark.parametrize(
    ("index", "options", "fs", "label"),
    [
        (pd.RangeIndex(N), {}, 1, "cycles per sample"),
        (pd.RangeIndex(N), {"fs": 64}, 64, "Hz"),
        (pd.RangeIndex(N), {"fs": 12, "unit": "years"}, 12, "cycles per year"),
        (dates("D"), {"fs": 365.25}, 365.25, "cycles per year"),
        (dates("D"), {"unit": "year"}, 365.25, "cycles per year"),
        (dates("B"), {"fs": 252}, 252, "cycles per year"),
        (dates("MS"), {"fs": 1}, 1, "cycles per month"),
        (dates("MS"), {"fs": 64}, 64, "cycles per time unit"),
    ],
)
def test_fs_and_unit_overrule_the_index(index, options, fs, label):
    axis = as_observations(on(index), **options).axis
    assert (axis.fs, axis.frequency_label) == (fs, label)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (
            dates("D").insert(5, pd.Timestamp("2020-01-02")),
            r"Duplicate time: 2020-01-02 is in row 6 .* row 2",
        ),
        (dates("D").insert(5, pd.Timestamp("2020-01-05 12:00")), r"irregular: 2020-01-05 12:00:00 \(row 6\)"),
        (dates("MS").insert(5, pd.Timestamp("2020-05-17")), r"irregular: 2020-05-17 \(row 6\)"),
        (dates("D").insert(5, pd.NaT), "no time in row 6"),
        (pd.Index([0.0, 1.0, 2.0, 3.0, 4.37, 5.0, 6.0]), r"irregular: 4.37 \(row 5\)"),
        (pd.Index(np.random.default_rng(1).exponential(size=50).cumsum()), "irregular"),
        (dates("s").append(pd.DatetimeIndex(["2200-01-01"])), "too sparse"),
        (pd.Index([0, 0.5, 1, 1.6, 2, 2.5, 3, 3.5, 4]), r"irregular: 1.6 \(row 4\)"),
        (pd.Index([2, 0, 1, 3]), "out of order"),
        (pd.MultiIndex.from_product([[1, 2], [1, 2]]), "several levels"),
    ],
)
def test_bad_times_are_refused(index, message):
    with pytest.raises(InputError, match=message):
        as_observations(on(index))


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (
            np.r_[0:20, 20:60:2, 60:600:2.5],
            r"22.0 \(row 22\) changes the step, which is regular from 0.0 \(row 1\) to 20.0 \(row 21\)",
        ),
        (np.r_[0.3, 1:30], r"1.0 \(row 2\) changes the step.* from 1.0 \(row 2\) to 29.0 \(row 30\)"),
    ],
)
def test_a_change_of_step_is_named_with_the_regular_range(times, message):
    with pytest.raises(InputError, match=message):
        as_observations(on(times))


@pytest.mark.parametrize("index", [pd.RangeIndex(3000), pd.Index(np.arange(3000), name="sample")])
def test_a_slice_of_row_numbers_is_not_years(index):
    assert as_observations(on(index).iloc[1500:2000]).axis.frequency_label == "cycles per sample"


@pytest.mark.parametrize(
    ("name", "unit", "label"),
    [("Time (ka)", None, "ka"), ("age_kyr", None, "kyr"), (None, "kyr", "kyr"), (None, "cycle", "cycles")],
)
def test_symbols_of_units_have_no_plural(name, unit, label):
    assert as_observations(on(pd.Index(np.arange(N), name=name)), unit=unit).axis.period_label == label


def test_data_array_keeps_its_name_and_times():
    observed = as_observations(xr.DataArray(np.arange(N), {"when": dates("MS")}, name="flow"))
    assert (observed.name, observed.axis.fs, observed.axis.index.name) == ("flow", 12, "when")


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"kind": "other", "grid": {}}'])
def test_damaged_json_is_refused(text):
    with pytest.raises(InputError, match="damaged"):
        TimeAxis.from_json(text)


def test_the_stored_form_stays_readable():
    axis = TimeAxis.from_json(
        '{"kind": "months", "length": 2, "fs": 12.0, "unit": "year", "name": null, "grid": '
        '{"start": 240, "step": 1, "day": 31, "time": 0, "resolution": "us", "zone": null}}'
    )
    assert list(axis.index.strftime("%F")) == ["1990-01-31", "1990-02-28"]
