"""Files laid out as agencies and instruments write theirs. All values are made up."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from armaspec.errors import InputError
from armaspec.series import as_observations, read_many, read_series, read_table
from armaspec.series.reading import ReadOptions, describe_many, read_all, read_one

FILES = Path(__file__).parent / "files"
EXPECTED = json.loads((FILES / "expected.json").read_text())
NAN = np.nan
MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


def read(text, *args, **options):
    return read_series(io.StringIO(text), *args, **options)


def rate(series):
    axis = as_observations(series).axis
    return axis.fs, axis.unit


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(10, 2, length).round(2)


def dated(times, pattern, values, header=""):
    rows = [f"{time.strftime(pattern)}{value}" for time, value in zip(times, values, strict=True)]
    return "\n".join([header, *rows] if header else rows) + "\n"


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_files(name):
    expected = EXPECTED[name]
    series = read_series(FILES / name, **expected["options"])
    assert (len(series), series.isna().sum()) == (expected["length"], expected["gaps"])
    assert series.mean() == pytest.approx(expected["mean"], abs=1e-4)
    for end, time in [("first", series.index[0]), ("last", series.index[-1])]:
        assert str(time).startswith(expected.get(end, ""))


@pytest.mark.parametrize(
    ("name", "column", "fs"), [("scope_side_settings.csv", 5, 500), ("tone.wav", 1, 8000)]
)
def test_sample_rates(name, column, fs):
    assert rate(read_series(FILES / name, column))[0] == fs


# Headers

STATION = """Madeup Head
Location: 355100E 123200N, Lat 51.006 Lon -2.641, 20 metres amsl
Estimated data is marked with a * after the value.
Missing data (more than 2 days missing in month) is marked by  ---.
Sunshine data taken from an automatic sensor marked with a #, otherwise from a recorder.
   yyyy  mm   tmax    tmin      af    rain     sun
              degC    degC    days      mm   hours
   1998   1    6.1     1.2    ---     88.0    ---
   1998   2    7.0    -2.2       3    61.4    52.0   Change of site in 1998
   1998   3    9.4*    3.0       1   102.3    90.5$
   1998   4   11.2     4.1       0     ---   140.2#
   1998   5   14.8     6.6       0    40.0   201.7#  Provisional
   1998   6   16.8*    9.6*      0*   41.0*  171.7*  Provisional
   1998   7   19.8    11.6       0    12.0
Site Closed
"""


def test_station_with_flags_remarks_and_a_short_row():
    found = read_many(io.StringIO(STATION))
    assert list(found) == ["tmax", "tmin", "af", "rain", "sun"]
    assert_array_equal(found["tmax"], [6.1, 7, 9.4, 11.2, 14.8, 16.8, 19.8])
    assert_array_equal(found["sun"], [NAN, 52, 90.5, 140.2, 201.7, 171.7, NAN])
    assert list(found["af"].index) == list(pd.date_range("1998", periods=7, freq="MS"))


@pytest.mark.parametrize(("column", "first"), [("average", 370), ("monthly average", 370), ("#days", 21)])
def test_names_in_two_lines_go_by_position(column, first):
    assert read_series(FILES / "comment_header_two_lines.txt", column).iloc[0] == first


@pytest.mark.parametrize(
    "text",
    [
        "year mean temp rain\n1990 5.5 70\n1991 6.5 90\n1992 4.5 80\n",
        "year rain\n1990 5.5 70\n1991 6.5 90\n1992 4.5 80\n",
        "temp\train\n1\t5.5\t70\n2\t6.5\t90\n3\t4.5\t80\n",
    ],
)
def test_names_that_do_not_line_up_are_not_used(text):
    with pytest.raises(InputError, match="No header lines up"):
        read(text, "rain")
    assert_array_equal(read(text, 3), [70, 90, 80])


@pytest.mark.parametrize(
    "text",
    [
        '"temp" "rain"\n"1" 5.5 70\n"2" 6.5 90\n"3" 4.5 80\n',
        "   temp  rain\n0   5.5    70\n1  16.5    90\n2   4.5    80\n",
        "time temp rain\n2020-01-01 00:00 5.5 70\n2020-01-01 01:00 6.5 90\n2020-01-01 02:00 4.5 80\n",
        "year temp rain\n1990 5.5 70\n1991 6.5 * 90 Provisional\n1992 4.5 80 *\n",
        "year  temp  rain\n1990   5.5    70\n1991          90  Provisional\n1992  14.5    80\n",
        "Gauge 7, north, since 1990\n\n# year,temp,rain\n1990,5,70\n1991,6,90\n1992,4,80\n",
        "year,temp,rain\n# moved, twice, in May\n1990,5,70\n1991,6,90\n1992,4,80\n",
        "year,temp,rain\n1990,5,70 p\n1991,6,90E\n1992,4,80(e)\n",
        "# USGS\nagency\tsite\tdatetime\train\tcd\n5s\t15s\t20d\t14n\t10s\n"
        "USGS\t01\t2020-01-01\t70\tA\nUSGS\t01\t2020-01-02\t90\tA\nUSGS\t01\t2020-01-03\t80\tP\n",
    ],
)
def test_names_that_line_up(text):
    assert_array_equal(read(text, "rain"), [70, 90, 80])


@pytest.mark.parametrize("header", ["", "year,y\n"])
def test_a_mistyped_first_row_is_not_a_header(header):
    with pytest.raises(InputError, match=r"'ca\. 1990'"):
        read(header + "ca. 1990,4\n1991,5\n1992,7\n1993,6\n")


def test_a_bad_first_value_is_not_a_header():
    assert_array_equal(read("a,b\noops,5\n3,4\n9,7\n1,2\n", "b"), [5, 4, 7, 2])


def test_negative_numbers_that_touch():
    text = "YEAR     A     B\n1990   1.5   0.4\n1991-999.9-999.9\n1992  -0.5  -0.1\n1993   2.5   0.3\n"
    assert_array_equal(read(text, "B", missing=-999.9), [0.4, NAN, -0.1, 0.3])


def test_a_suffix_that_may_scale_is_not_a_flag():
    with pytest.raises(InputError, match="'5k' in line 3"):
        read("year,y\n1990,4\n1991,5k\n1992,6\n")


# Codes for missing values


@pytest.mark.parametrize(
    "code", ["-1", "-9.99", "99.00", "999.0", "9999", "-99.9", "-999", "-32767", "1e+20"]
)
def test_a_code_is_refused_until_it_is_explained(code):
    values = noise(30)
    text = "y\n" + "\n".join(code if row in (3, 9) else str(value) for row, value in enumerate(values))
    with pytest.raises(InputError, match=r"line 5 and 1 more.*--missing.*--missing none") as refusal:
        read(text)
    assert f"--missing {float(code):g}" in str(refusal.value)
    values[[3, 9]] = NAN
    assert_array_equal(read(text, missing=float(code)), values)
    assert_array_equal(read(text, missing=[code]), values)
    assert read(text, missing="none")[3] == float(code)


@pytest.mark.parametrize(
    "values",
    [
        [-1, 1, 1, -1, 1, -1],
        [-1, 0, 1, 2, -1, 3, 0],
        [80, 99, 95, 99, 70, 98],
        [-1, -0.7, 0, 0.7, 1, -1, 25],
        [999, 1005, 1012, 999, 1001, 1020],
    ],
)
def test_ordinary_values_are_not_codes(values):
    assert_array_equal(read("\n".join(map(str, values))), values)


def test_each_of_several_codes_must_be_explained():
    text = "y\n4\n-99.9\n5\n9999\n6\n3\n"
    with pytest.raises(InputError, match="9999 in line 5"):
        read(text, missing=-99.9)
    assert_array_equal(read(text, missing=[-99.9, 9999]), [4, NAN, 5, NAN, 6, 3])
    assert_array_equal(read(text, missing=[-99.9, "none"]), [4, NAN, 5, 9999, 6, 3])


@pytest.mark.parametrize("middle", ["1.25", "99.00"])
def test_a_column_that_is_mostly_a_code_is_refused(middle):
    with pytest.raises(InputError, match="--missing 99"):
        read(f"y\n99.00\n99.00\n{middle}\n99.00\n99.00\n")


def test_codes_in_words_and_in_regressors():
    text = "year,y,x\n1990,4,1\n1991,M,-999\n1992,6,2\n1993,5,4\n"
    with pytest.raises(InputError, match=r"'M' in line 3.*--missing"):
        read(text, "y")
    with pytest.raises(InputError, match="'x' is -999"):
        read_table(io.StringIO(text), "y", exog="x", missing="M")
    series, exog = read_table(io.StringIO(text), "y", exog="x", missing=["M", -999])
    assert_array_equal(series, [4, NAN, 6, 5])
    assert_array_equal(exog["x"], [1, NAN, 2, 4])


# Split dates


@pytest.mark.parametrize(
    ("start", "step", "pattern", "header"),
    [
        ("2015-03-01 00:50", "h", "%Y %m %d %H %M ", "#YY MM DD hh mm y\n#yr mo dy hr mn m/s"),
        ("2015-03-01", "10min", "%Y %m %d %H %M ", "YYYY MM DD hh mm y"),
        ("2015-03-01", "10min", "%Y %m %d %H %M ", ""),
        ("1999-12-30", "h", "%y %m %d %H ", "YY MM DD hh y"),
        ("2015-03-01", "5s", "%Y,%m,%d,%H,%M,%S,", "year,month,day,hour,min,sec,y"),
        ("2015-12-01", "D", "%Y,%j,", "year,doy,y"),
        ("2015-12-01", "D", "%Y %j ", ""),
        ("2015-12-30", "h", "%Y,%j,%H,", "YEAR,DOY,HR,y"),
        ("2015-01-01", "D", "%Y;%m;%d;", ""),
        ("2015-01-01", "D", "%d;%m;%Y;", ""),
        ("2015-01-01", "D", "%m;%d;%Y;", ""),
        ("2015-01-01", "D", "%d,%b,%Y,", "d,m,year,y"),
        ("2015-01-01", "h", "%Y,%m,%d,%H:%M,", "year,month,day,time,y"),
        ("2015-01-01", "h", "%Y%m%d,%H,", "date,hour,y"),
        ("2015-01-01", "h", "%Y%m%d,%H%M,", "date,time,y"),
        ("2015-01-01", "30min", "%Y,%j,%H%M,", "year,doy,hhmm,y"),
        ("2015-01-01", "15min", "%F,%H,%M,", "date,hh,mm,y"),
    ],
)
def test_split_dates_keep_their_gaps(start, step, pattern, header):
    times = pd.date_range(start, periods=100, freq=step)
    values = noise(100)
    series = read(dated(times.delete([5, 40]), pattern, np.delete(values, [5, 40]), header))
    values[[5, 40]] = NAN
    assert list(series.index) == list(times)
    assert_array_equal(series, values)


@pytest.mark.parametrize("header", ["", "year,month,y\n"])
def test_four_months_are_not_quarters(header):
    series = read(header + "2020,1,5.5\n2020,2,7.5\n2020,3,2.5\n2020,4,3.5\n")
    assert list(series.index.month) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("names", "step", "pattern"),
    [("year,Q", "YS", "%Y,"), ("year,mm", "YS", "%Y,"), ("year,month,day,hour,min", "h", "%Y,%m,%d,%H,")],
)
@pytest.mark.parametrize("beside", [False, True])
def test_values_named_like_parts_of_a_date(names, step, pattern, beside):
    values = np.random.default_rng(0).integers(1, 5, 30)
    cells = [f"{value},0.5" for value in values] if beside else values
    text = dated(pd.date_range("1990", periods=30, freq=step), pattern, cells, names + ",other" * beside)
    assert_array_equal(read_many(io.StringIO(text))[names.split(",")[-1]], values)


def test_buoy_newest_first_with_its_own_gaps():
    text = (
        "#YY  MM DD hh mm WDIR WSPD GST  WVHT\n#yr  mo dy hr mn degT m/s  m/s     m\n"
        "2024 05 02 00 10 120  5.0  6.0    MM\n2024 05 02 00 00  MM   MM  7.0   1.2\n"
        "2024 05 01 23 50 130  4.0  5.0    MM\n2024 05 01 23 30 140  3.0  4.0    MM\n"
    )
    assert_array_equal(read(text, "WSPD"), [3, NAN, 4, NAN, 5])
    assert_array_equal(read(text, "WVHT"), [NAN, NAN, NAN, 1.2, NAN])


@pytest.mark.parametrize(("pattern", "time"), [("200101;%Y%m%d;3;", None), ("%y;%m;%d;", "1,2,3")])
def test_dates_as_bare_digits(pattern, time):
    days = pd.date_range("1999-12-01", periods=60)
    assert list(read(dated(days, pattern, noise(60)), 4, time=time).index) == list(days)


def test_dates_that_nothing_confirms_are_not_dropped():
    text = "".join(f"{1990 + row // 52} {row % 52 + 1} {value}\n" for row, value in enumerate(noise(120)))
    with pytest.raises(InputError, match=r"Duplicate time: 1990.*--time 1,2,3.*--time none"):
        read(text, 3)
    assert len(read(text, 3, time="none")) == 120


@pytest.mark.parametrize("time", ["a,b,c", ["c", "b", "a"], "2,3,1"])
def test_named_time_columns_in_any_usual_order(time):
    days = pd.date_range("2020-01-20", periods=30)
    assert list(read(dated(days, "%Y,%m,%d,", noise(30), "a,b,c,y"), time=time).index) == list(days)


def test_a_mistyped_part_is_reported_by_its_line():
    text = dated(pd.date_range("2020", periods=30, freq="MS"), "%Y,%m,", noise(30), "year,month,y")
    with pytest.raises(InputError, match="no date in line 6"):
        read(text.replace("2020,05", "2020,55"))


@pytest.mark.parametrize(("first", "last"), [(1930, 1990), (1895, 2020), (1998, 2003), (2010, 2024)])
@pytest.mark.parametrize("pattern", ["%b-%y,", "%d/%m/%y,"])
@pytest.mark.parametrize("direction", [1, -1])
def test_two_digit_years_follow_the_rows(first, last, pattern, direction):
    months = pd.date_range(str(first), str(last), freq="MS")
    values = noise(len(months))
    series = read(dated(months[::direction], pattern, values[::direction], "date,y"))
    assert list(series.index) == list(months)
    assert_array_equal(series, values)


def test_two_digit_years_of_stacked_series():
    months = pd.date_range("1930", "1990", freq="MS")
    text = "".join(dated(months, f"{site},%b-%y,", noise(len(months))) for site in "ab")
    found = read_many(io.StringIO("site,date,y\n" + text), by="site")
    assert [list(series.index) for series in found.values()] == [list(months)] * 2


# Years by months

BY_MONTH = np.random.default_rng(1).integers(-90, 90, (25, 12))


def month_rows(cell="{:5d}", end="", years=range(25)):
    return "".join(f"{1950 + n}{''.join(map(cell.format, BY_MONTH[n]))}{end}\n" for n in years)


NASA_HEADER = "Year" + "".join(f"{name:>5}" for name in MONTH_NAMES) + "    J-D  Year\n"
MONTH_TABLES = {
    "header on every page": "   Index in 0.01 degrees   base period: 1951-1980\n\n   ***** = missing\n"
    + " " * 66
    + "AnnMean\n"
    + "\n".join(
        NASA_HEADER + month_rows(end="   ****  1950", years=years) for years in np.split(np.arange(25), [20])
    )
    + NASA_HEADER
    + "\nDivide by 100 to get degrees.\n\n"
    "Example  --  Table Value :   40\n     change :  0.40 deg-C  or  0.72 deg-F\n",
    "range of years": " 1950 1974\n"
    + month_rows()
    + "  -99.99\n  Index 3.4 from 5N-5S\n  https://example.org\n",
    "no name for the year": "    " + "".join(f"{name:>5}" for name in MONTH_NAMES) + "\n" + month_rows(),
    "numbered months": "year," + ",".join(map(str, range(1, 13))) + "\n" + month_rows(",{}"),
    "second table": "".join(
        f"{title}\nYear,{','.join(MONTH_NAMES)}\n{month_rows(cell)}"
        for title, cell in [("Version 6", ",{}"), ("Version 7", ",{}.5")]
    ),
}


@pytest.mark.parametrize("form", MONTH_TABLES)
def test_years_by_months_are_one_series(form):
    series = read(MONTH_TABLES[form])
    assert list(series.index) == list(pd.date_range("1950", periods=300, freq="MS"))
    assert_array_equal(series, BY_MONTH.ravel())


def test_a_last_year_that_is_not_complete():
    series = read(
        NASA_HEADER + month_rows(end="     12  1950") + "1975   11  -12" + " " * 50 + "     13  1975\n"
    )
    assert_array_equal(series[-12:], [11, -12, *[NAN] * 10])


def test_twelve_unnamed_columns_are_months_only_on_request():
    with pytest.raises(InputError, match="--time across"):
        read(month_rows())
    assert_array_equal(read(month_rows(), time="across"), BY_MONTH.ravel())


def test_one_month_of_each_year():
    text = MONTH_TABLES["header on every page"]
    assert_array_equal(read(text, "Feb"), BY_MONTH[:, 1])
    assert list(read_many(io.StringIO(text)))[:12] == MONTH_NAMES


# Several tables, and lines to skip


def test_a_longer_second_table_needs_a_choice():
    text = "year,mean\n1990,5\n1991,7\n1992,6\n1993,4\n\n" + dated(
        pd.date_range("1990", periods=48, freq="MS"), "%F,", noise(48), "date,flow"
    )
    with pytest.raises(InputError, match=r"second table.*--skip 5.*--skip 0"):
        read(text)
    assert_array_equal(read(text, skip=0), [5, 7, 6, 4])
    assert_array_equal(read(text, skip=5), noise(48))


def test_a_description_in_the_form_of_a_table_is_passed_over():
    hours = pd.date_range("2020", periods=20, freq="h")
    text = "latitude,longitude,zone\n52.5,13.4,GMT\n\n" + dated(hours, "%FT%H:%M,", noise(20), "time,temp")
    assert_array_equal(read(text), noise(20))


def test_files_that_were_joined_are_one_table():
    halves = np.split(np.arange(20), 2)
    months = pd.date_range("2020", periods=20, freq="MS")
    text = "\n".join(
        dated(months[rows], "%Y,%m,", noise(20)[rows], "Gauge 7\nyear,month,y") for rows in halves
    )
    assert_array_equal(read(text), noise(20))


def test_words_among_the_rows_never_end_the_table():
    with pytest.raises(InputError, match="'error' in line 6"):
        read("a,b\n5,1\n3,7\n9,2\n1,4\nerror,error\n4,4\n", "b")


def test_skip_keeps_the_line_numbers():
    assert_array_equal(read("250\n3\n1.5\n2.5\n", skip=2), [1.5, 2.5])
    with pytest.raises(InputError, match="'x' in line 5"):
        read("250\n3\n1.5\n2.5\nx\n4\n", skip=2)


@pytest.mark.parametrize("options", [{"skip": -1}, {"skip": 1.5}, {"skip": 9}, {"missing": [None]}])
def test_bad_options(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        read("y\n1\n2\n", **options)


# Instruments


@pytest.mark.parametrize(
    ("header", "step", "expected"),
    [
        ("Model,MSO\nStep,1e-3\nLength,40\nGain,1\nScale,2\n\nTIME,CH1", 1e-3, (1000, "time unit")),
        ("x-axis,1\nsecond,Volt", 1e-3, (1000, "second")),
        ("Time,Channel A\n(us),(V)\n", 2, (500_000, "second")),
        ("SCOPE,1,Wave\nSegments,1,Size,40\n#1,01-Jan-2020 12:00\nTime,Ampl", 0.5, (2, "time unit")),
        ("Time (ka),d18O", 2, (0.5, "ka")),
        ("Age (kyr BP),d18O", 0.5, (2, "kyr")),
    ],
)  # fmt: skip
def test_the_rate_and_unit_of_a_time_column(header, step, expected):
    series = read(
        header + "\n" + "".join(f"{(n - 5) * step:e},{value}\n" for n, value in enumerate(noise(40)))
    )
    assert_array_equal(series, noise(40))
    assert rate(series) == expected


def test_a_wrapping_counter_shows_dropped_samples():
    values = noise(600)
    rows = [f"{n % 256}, {value}\n" for n, value in enumerate(values) if n not in (100, 256)]
    values[[100, 256]] = NAN
    assert_array_equal(read("%Sample Rate = 250.0 Hz\n" + "".join(rows), 2), values)


def test_a_slice_of_counted_samples_is_not_years():
    series = read("".join(f"{n} {value}\n" for n, value in enumerate(noise(2000))))
    assert rate(series.iloc[1500:]) == (1, "sample")


def test_stacked_series_are_not_a_wrapping_counter():
    with pytest.raises(InputError, match="--by"):
        read(
            "t,y,site\n" + "".join(f"{n % 20},{value},{'ab'[n // 20]}\n" for n, value in enumerate(noise(40)))
        )


# What was read


def test_the_description_names_all_that_was_decided():
    reading = read_one(FILES / "two_tables.csv", "a", ["B"], ReadOptions())
    assert reading.describe() == (
        "Read 'A', regressors 'B', time from column 1: 24 values from 2001-01-01 to 2002-12-01, 12 per year, "
        "no gaps. Left out lines 1, 29–32, 34. A second table was not read: --skip 27 reads it."
    )
    assert_array_equal(read_series(FILES / "two_tables.csv", "A", skip=27), [0.37, 0.96])


def test_the_description_of_rate_and_gaps():
    reading = read_one(FILES / "code_9999.csv", None, None, ReadOptions(missing=9999))
    assert (
        "no time column: 77 values from 0 to 79, at an unknown rate (--fs gives it), 3 missing"
        in reading.describe()
    )
    assert "at 250 Hz" in reading.describe(fs=250)
    assert describe_many(read_all(FILES / "buoy_one_month.txt", None, None, ReadOptions())) == (
        "Read 2 series ('WDIR', 'WSPD'), time from 'YY', 'MM', 'DD', 'hh', 'mm': 138 values from "
        "2015-03-01 00:50:00 to 2015-03-03 23:50:00, 24 per day, 6 missing."
    )


# One known series in further layouts

YEARS = np.arange(1990, 2010)
GAPPED = np.where(np.arange(20) == 9, NAN, noise(20))


def yearly(pattern, header=""):
    rows = [pattern.format(*row) for row in zip(YEARS, GAPPED, strict=True) if not np.isnan(row[1])]
    return "\n".join([header, *rows] if header else rows) + "\n"


YEARLY_LAYOUTS = {
    "station number first": yearly("USGS\t01646500\t{}\t{}", "agency\tsite_no\tyear_nu\tmean_va"),
    "title that starts with a number": yearly("north {} {}", "Gauge 7, since 1950\n"),
    "spaces and decimal commas": yearly("{} {}").replace(".", ","),
    "semicolons inside quotes": yearly('{},{},"dry; calm"', "year,y,note"),
    "tabs that pad": yearly("a\t\t{}\t{}", "site\t\tyear\ty").replace("a\t\t199", "southernmost\t199"),
    "flags of several kinds": yearly("{} {} ...", "year y flag").replace("...\n1995", "*..\n1995"),
    "a mark on the year": yearly("{}*,{}", "year,y"),
}


@pytest.mark.parametrize("form", YEARLY_LAYOUTS)
def test_years_keep_their_gap(form):
    series = read(YEARLY_LAYOUTS[form])
    assert_array_equal(series.index, YEARS)
    assert_array_equal(series, GAPPED)


def test_whole_numbers_below_a_title_are_not_decimals():
    assert read("Flows\n1990,5\n1992,7\n1994,2\n1996,9\n").to_dict() == {1990: 5, 1992: 7, 1994: 2, 1996: 9}
    assert_array_equal(read("Gauge 7\n1,5\n7,25\n3,5\n2,5\n"), [1.5, 7.25, 3.5, 2.5])


def test_split_dates_as_numpy_saves_them():
    months = pd.date_range("1990", periods=30, freq="MS")
    np.savetxt(file := io.StringIO(), np.column_stack([months.year, months.month, noise(30)]))
    assert list(read(file.getvalue()).index) == list(months)


def test_the_hours_tell_day_from_month():
    hours = pd.date_range("2021-05-01", periods=50, freq="h")
    assert list(read(dated(hours, "%d.%m.%Y;%H:%M;", noise(50), "Datum;Anfang;Last")).index) == list(hours)


def test_a_wrapping_counter_replaces_only_times_of_arrival():
    def packets(seconds):
        stamps = pd.Timestamp("2021") + pd.to_timedelta(np.arange(600) // 12 * seconds, "s")
        rows = (f"{n % 256},{value},{stamps[n]}\n" for n, value in enumerate(noise(600)))
        return "Sample Index,EEG,Timestamp\n" + "".join(rows)

    assert_array_equal(read(packets(1)), noise(600))
    with pytest.raises(InputError, match="Duplicate"):
        read(packets(3600))


def test_settings_above_a_table_without_times():
    settings = "Channels\t1\t\nSamples\t20\t\n***End_of_Header***\t\t\nX_Value\tVoltage\tComment\n"
    assert_array_equal(read(settings + "".join(f"\t{value}\n" for value in noise(20)), "Voltage"), noise(20))


def test_a_second_table_under_the_same_title_and_names():
    page = "(TAHITI - DARWIN)  PRESSURE\n\nYEAR" + "".join(f"{name:>5}" for name in MONTH_NAMES) + "\n"
    assert_array_equal(read(page + month_rows() + page + month_rows("{:5.0f}")), BY_MONTH.ravel())


def test_a_bad_last_row_is_not_a_note():
    with pytest.raises(InputError, match="line 5"):
        read("year a y\n1990 5.5 1\n1991 4.2 4\n1992 4.5 2\n1993 4.1 oops\n", "y")


def test_stacked_series_without_names_are_not_joined():
    with pytest.raises(InputError, match="--by"):
        read("".join(f"{site},{1990 + n // 12},{n % 12 + 1},{n}.5\n" for site in "ab" for n in range(24)), 4)
