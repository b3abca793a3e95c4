"""Workbooks, recordings and array files give their values with the times that they carry."""

import io
import logging
import re
import zipfile

import edfio
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, to_excel
from scipy.io import savemat, wavfile

from armaspec.errors import InputError
from armaspec.series import as_observations, read_many, read_series, read_table

VALUES = np.random.default_rng(0).normal(0, 50, (2, 200)).round()
DAYS = pd.date_range("2001-01-01", periods=200)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


def rate(series):
    axis = as_observations(series).axis
    return axis.fs, axis.unit


def workbook(rows, epoch=CALENDAR_WINDOWS_1900):
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("formatted", [True, False])
def test_workbook_dates_in_either_system(epoch, formatted):
    days = [day if formatted else to_excel(day, epoch) for day in DAYS.to_pydatetime()]
    series = read_series(workbook([("date", "y"), *zip(days, VALUES[0], strict=True)], epoch))
    assert list(series.index) == list(DAYS)


@pytest.mark.parametrize("formulas", [[2], [4], range(5)])
def test_a_formula_without_a_value_is_not_a_gap(formulas):
    rows = [("year", "a", "b")] + [
        (1990 + n, n * n, f"=2*B{n + 2}" if n in formulas else 7) for n in range(5)
    ]
    with pytest.raises(InputError, match=f"'b' has a formula with no stored value in row {formulas[0] + 2}"):
        read_series(workbook(rows), "b")
    assert_array_equal(read_series(workbook(rows), "a"), [0, 1, 4, 9, 16])


@pytest.mark.parametrize("calculated", [True, False])
def test_a_stored_zero_counts_only_once_the_workbook_was_calculated(calculated):
    original = zipfile.ZipFile(workbook([("y",), (1.5,), ("=A2-A2",), (4,)]))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as changed:
        for name in original.namelist():
            part = re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", original.read(name))
            changed.writestr(name, part.replace(b'fullCalcOnLoad="1"', b"") if calculated else part)
    file.seek(0)
    if calculated:
        assert_array_equal(read_series(file), [1.5, 0, 4])
    else:
        with pytest.raises(InputError, match="no stored value in row 3"):
            read_series(file)


def test_empty_columns_of_a_workbook_count():
    rows = [(None, 1990 + n, None, n * n, 5 - n) for n in range(5)]
    assert read_series(workbook(rows), 4).to_dict() == {1990 + n: n * n for n in range(5)}


@pytest.mark.parametrize(
    "dtype", ["timestamp[s][pyarrow]", "timestamp[ms, tz=UTC][pyarrow]", "date32[pyarrow]"]
)
def test_parquet_with_arrow_types(dtype):
    frame = pd.DataFrame({"date": DAYS, "y": VALUES[0]}).astype({"date": dtype, "y": "double[pyarrow]"})
    series = read_series(io.BytesIO(frame.to_parquet()))
    assert list(series.index.tz_localize(None)) == list(DAYS)
    assert_array_equal(series, VALUES[0])


@pytest.mark.parametrize("fs", [1, 8000, 11025, 44100])
def test_wav(path, fs):
    wavfile.write(path, fs, VALUES.T.astype(np.int16))
    with pytest.raises(InputError, match=r"'channel 1', 'channel 2'.*--column"):
        read_series(path)
    assert_array_equal(read_series(path, 2), VALUES[1])
    assert rate(read_series(path, 2)) == (fs, "second")


def test_edf_signals_keep_their_own_rates(path):
    signals = [
        edfio.EdfSignal(VALUES[0], 100, label="EEG Cz"),
        edfio.EdfSignal(VALUES[1, :25], 12.5, label="Resp"),
        edfio.EdfSignal(VALUES[1], 100, label="EEG Pz"),
    ]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(0, None, "start")], data_record_duration=2).write(
        path
    )
    with pytest.raises(InputError, match=r"'Resp'.*--column"):
        read_series(path)
    series, exog = read_table(path, 3, exog="eeg cz")
    assert_allclose([exog["EEG Cz"], series], VALUES, atol=0.01)  # EDF stores 16 bits
    rates = {name: rate(series)[0] for name, series in read_many(path).items()}
    assert rates == {"EEG Cz": 100, "Resp": 12.5, "EEG Pz": 100}
    with pytest.raises(InputError, match="same times"):
        read_table(path, "Resp", exog="EEG Cz")


@pytest.mark.parametrize(
    ("variables", "column", "expected"),
    [
        ({"x": VALUES[1], "note": "text", "gain": 3.0}, None, (1, "sample")),
        ({"x": VALUES[1, :, None], "Fs": 250}, None, (250, "second")),
        ({"x": VALUES[1], "t": np.arange(200) / 50}, None, (50, "time unit")),
        ({"rec": {"x": VALUES[1], "time": np.arange(200) / 50}}, None, (50, "time unit")),
        ({"EEG": {"data": VALUES, "srate": 128.0}}, 2, (128, "second")),
        ({"data": VALUES.T}, "data[2]", (1, "sample")),
        ({"short": VALUES[0, :9], "x": VALUES[1]}, "x", (1, "sample")),
    ],
)
def test_matlab(path, variables, column, expected):
    savemat(path, variables, appendmat=False)
    series = read_series(path, column)
    assert_array_equal(series, VALUES[1])
    assert rate(series) == expected


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_with_bounds_fill_values_and_one_place(path, engine):
    values = np.where(np.arange(200) == 7, np.nan, VALUES[0])
    dataset = xr.Dataset(
        {
            "tas": (("time", "lat"), values[:, None]),
            "time_bnds": (("time", "nv"), np.arange(400.0).reshape(200, 2)),
            "height": 2.0,
        },
        {"time": ("time", np.arange(200.0), {"units": "days since 2001-01-01", "bounds": "time_bnds"})},
    )
    dataset.to_netcdf(path, engine=engine, encoding={"tas": {"_FillValue": -999.0}})
    series = read_series(path)
    assert list(series.index) == list(DAYS)
    assert_array_equal(series, values)


def test_netcdf_stations(path):
    xr.Dataset({"flow": (("site", "time"), VALUES)}, {"site": ["a", "b"], "time": DAYS}).to_netcdf(path)
    assert_array_equal(read_series(path, "flow[b]"), VALUES[1])


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({"units": "days since 1850-01-01", "calendar": "noleap"}, (1, "day")),
        ({"units": "months since 1960-01-01"}, (1, "month")),
        ({"units": "hours since 1600-01-01"}, (24, "day")),
        ({"units": "s"}, (1, "second")),
    ],
)
def test_netcdf_calendars(path, attrs, expected):
    xr.Dataset({"x": ("time", VALUES[0])}, {"time": ("time", np.arange(200), attrs)}).to_netcdf(path)
    assert rate(read_series(path)) == expected


@pytest.mark.parametrize(
    ("calendar", "lengths"), [("360_day", [30]), ("noleap", [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])]
)
def test_netcdf_months_of_a_climate_model(path, calendar, lengths):
    days = np.cumsum(np.resize(lengths, 200))
    attrs = {"units": "days since 1850-01-01", "calendar": calendar}
    xr.Dataset({"x": ("time", VALUES[0])}, {"time": ("time", days, attrs)}).to_netcdf(path)
    assert rate(read_series(path)) == (12, "year")


def test_netcdf_hours_as_fractions_of_a_day(path):
    time = ("time", 55152 + np.arange(200) / 24, {"units": "days since 1850-01-01"})
    xr.Dataset({"x": ("time", VALUES[0])}, {"time": time}).to_netcdf(path)
    assert list(read_series(path).index) == list(pd.date_range("2001", periods=200, freq="h"))


def test_a_netcdf_grid_is_refused(path):
    xr.Dataset({"x": (("time", "lat", "lon"), np.zeros((200, 2, 2)))}, {"time": DAYS}).to_netcdf(path)
    with pytest.raises(InputError, match="select one place"):
        read_series(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a CSV"),
        (b"fLaC" + bytes(range(1, 256)), "not a CSV"),
        (b"\xff\xfe\x00\xd8\x81\x01\x02", "not a CSV"),
        (b"RIFF\x00\x00\x00\x00WAVE", "damaged"),
        (b"CDF\x01\x00\x00", "damaged"),
        (b"\x89HDF\r\n\x1a\n\x00", "damaged"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
    ],
)
def test_other_and_damaged_files_are_refused_quietly(content, message, caplog):
    with caplog.at_level(logging.WARNING), pytest.raises(InputError, match=message):
        read_series(io.BytesIO(content))
    assert not caplog.records
