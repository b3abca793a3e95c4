"""A file as people save it gives the same series as a clean one, or a message naming the cause."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from armaspec.errors import InputError
from armaspec.series import BUNDLED, as_observations, limits, read_many, read_series, read_table

MONTHS = pd.date_range("1990-01", periods=26, freq="MS")
VALUES = np.random.default_rng(0).normal(500, 600, len(MONTHS)).round(2)
VALUES[[0, 7]] = np.nan
CLEAN = pd.Series(VALUES, MONTHS.rename("date"), name="flow")


def table(date="%Y-%m-%d", sep=",", header="date,flow", number="{}", na="", comma=False):
    numbers = [na if np.isnan(value) else number.format(value) for value in VALUES]
    if comma:
        numbers = [text.translate(str.maketrans(".,", ",.")) for text in numbers]
    lines = [f"{time.strftime(date)}{sep}{text}\n" for time, text in zip(MONTHS, numbers, strict=True)]
    return (header.replace(",", sep) + "\n" if header else "") + "".join(lines)


def source(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def read(content, *args, **options):
    return read_series(source(content), *args, **options)


def assert_clean(series):
    assert list(series.index) == list(MONTHS)
    assert_array_equal(series, VALUES)


DATE_SPELLINGS = [
    "%b %Y",
    "%B %Y",
    "%b-%y",
    "%Y-%m",
    "%Y/%m",
    "%m/%Y",
    "%m.%Y",
    "%Y.%m",
    "%YM%m",
    "%Y%m",
    "%Y%m%d",
]
DATE_SPELLINGS += [
    "%d.%m.%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%d-%b-%Y",
    '"%B %d, %Y"',
    "%FT00:00:00Z",
    "%m/%d/%Y 12:00 AM",
]
SAVED = {
    **{date: table(date) for date in DATE_SPELLINGS},
    "semicolons": table("%d.%m.%Y", ";", comma=True),
    "tabs": table(sep="\t"),
    "pipes": table(sep="|"),
    "spaces": table(sep="   ", na="NA"),
    "spaces, decimal commas": table(sep=" ", na="NA", comma=True),
    "spaces, month names": table("%b %Y", sep=" ", na="NA"),
    "padded": table(sep=" , ", na="n/a"),
    "quoted decimal commas": table(number='"{}"', comma=True),
    "thousands": table(number='"{:,}"'),
    "thousands, semicolons": table(sep=";", number="{:,}", comma=True),
    "currency": table(number="${}", na="#N/A"),
    "minus sign": table(number="{:e}").replace(",-", ",−"),
    "no header": table(header=""),
    "title": "River flow, 1990\nStation,1234\n2024-01-01\n\n" + table(),
    "title, no header": "River flow\n" + table(header=""),
    "units row": table(header="date,flow\n,m³/s"),
    "comments": "# by gauge\n"
    + table(sep=" ", na="nan", header="# date,flow").replace("1991-01", "# moved\n1991-01"),
    "empty rows": table().replace("\n", "\n\n,\n"),
    "empty columns": "".join(f",{line},,\n" for line in table().splitlines()),
    "footer": table() + "\nTotal,1234\nSource: gauge 7, revised, twice\n",
    "year and month": table("%Y,%m", header="YEAR,Month,flow"),
    "month name and year": table("%b,%Y", header="month,year,flow"),
    "year and month, no header": table("%Y %m", sep=" ", header="", na="NA"),
    "row numbers": CLEAN.reset_index().to_csv(),
    "unnamed": CLEAN.rename(None).rename_axis(None).to_csv(),
    "text column": table(number="{},ok", na=",gap", header="date,flow,note"),
    "reversed": CLEAN[::-1].to_csv(),
    "byte-order mark": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "windows": table(header="date,débit m³").encode("cp1252"),
    "utf-16": table(sep="\t").encode("utf-16"),
    "gzip": gzip.compress(table().encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_same_as_the_clean_file(form):
    assert_clean(read(SAVED[form]))


@pytest.mark.parametrize("name", ["=1+1", "<b>x", "débit m³", "NA", "2020"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_names_stay_as_they_are(name, encoding):
    assert read(table(header=f"date,{name}").encode(encoding)).name == name


def test_the_header_is_not_the_units_row():
    assert read(SAVED["units row"]).name == "flow"


@pytest.mark.parametrize("date", ["{y}Q{q}", "{y}-q{q}", "Q{q} {y}", "{y},{q}", "{y},Q{q}"])
def test_quarters(date):
    rows = [date.format(y=1990 + k // 4, q=k % 4 + 1) + f",{k * k}" for k in range(9)]
    assert list(read("\n".join(rows)).index) == list(pd.date_range("1990", periods=9, freq="QS"))


@pytest.mark.parametrize("pattern", ["%F %T", "%F,%H:%M", "%m/%d/%Y %I:%M %p", "%Y,%m,%d,%H", "%FT%T%z"])
def test_hours(pattern):
    zoned = "%z" in pattern
    hours = pd.date_range("2020-10-24", periods=60, freq="h", tz="Europe/Paris" if zoned else None)
    header = {0: "time", 1: "date,time", 3: "year,month,day,hour"}[pattern.count(",")]
    series = read(
        f"{header},load\n" + "".join(f"{t.strftime(pattern)},{k * k}\n" for k, t in enumerate(hours))
    )
    assert list(series.index) == list(hours)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("flow\n1.5\n\n3\n7\n\n\n", [1.5, np.nan, 3, 7]),
        ("flow\n-\n1.5\n-\n3\n", [1.5, np.nan, 3]),
        ("1.5\n \n3\n7", [1.5, np.nan, 3, 7]),
        ("flow\nNA\n1.5\n3\nNA\n", [np.nan, 1.5, 3, np.nan]),
        ('flow\n""\n1.5\n3\n""\n', [np.nan, 1.5, 3, np.nan]),
        ("flow\n1,5\n7,25\n3,5\n", [1.5, 7.25, 3.5]),
        ("river flow\n1,5\n7\n\n3,5\n", [1.5, 7, np.nan, 3.5]),
        ("1,5\n7\n3,5\n", [1.5, 7, 3.5]),
        ("1990,5\n1991,7\n1993,2\n1994,8\n", [5, 7, np.nan, 2, 8]),
        ("t,y\n1,5\n2,7\n3,2\n", [5, 7, 2]),
        ("1 500\n2 700\n3 200\n", [500, 700, 200]),
        ("t;y\n1;1,500\n2;2,250\n3;1,125\n", [1.5, 2.25, 1.125]),
        ("site,y\nnorth,5\nnorth,9\nnorth,2\n", [5, 9, 2]),
    ],
)
def test_small_files(text, values):
    assert_array_equal(read(text), values)


@pytest.mark.parametrize(
    ("text", "message", "options", "values"),
    [
        ("d,y\n01/01/1990,4\n01/02/1990,6\n01/03/1990,5\n", "--dayfirst", {"dayfirst": True}, [4, 6, 5]),
        ('t,y\n1,"1,120"\n2,963\n3,"1,210"\n', "--decimal", {"decimal": "."}, [1120, 963, 1210]),
        ("t;y\n1;1.120\n2;963\n3;1.210\n", "--decimal", {"decimal": ","}, [1120, 963, 1210]),
        ("1,5\n7,25\n3,5\n", "--decimal", {"decimal": ","}, [1.5, 7.25, 3.5]),
        ("t,a,b\n1,5,2\n2,9,8\n3,1,3\n", "'a', 'b'.*--column", {"column": "B"}, [2, 8, 3]),
        ("t,a,a\n1,5,2\n2,9,8\n3,1,3\n", "--column", {"column": 3}, [2, 8, 3]),
        ("time,y\n0.1,5\n0.9,9\n1.4,1\n", "irregular.*line", {"time": "none", "column": "y"}, [5, 9, 1]),
        ("a,b,y\n1990-01,1990-02,5\n1990-02,1990-03,9\n", "--time", {"time": "b"}, [5, 9]),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(text, message, options, values):
    with pytest.raises(InputError, match=message):
        read(text)
    assert_array_equal(read(text, **options), values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("y\nabout 1.5\n2\n4\n", "'about 1.5' in line 2"),
        ("y\n1\n2\n-999\n4\n3\n5\n", "-999 in line 4.*missing value"),
        ("year,y\n1990,\n1991,\n1992,\n", "missing"),
        ("when,y\nspring 1990,4\nsummer 1990,2\n", "'spring 1990' in line 2"),
        ("date,flow\n", "no numeric"),
        ("y\n1\n2\noops\n4\n5\n", "'oops' in line 4"),
        ("year,y\n1990,<0.5\n1991,2\n1992,4\n1993,5\n", "'<0.5' in line 2"),
        ("y\n1\ninf\n3\n", "infinite in line 3"),
        ("y\n1\n\n5\n\n3\n\n4\n", "Every second row"),
        ("t a b c\n1 5 6 7\n2 8 9\n3 1 2 3\n", "line 3 is short"),
        ("year,y\n1990,1,5\n1991,2,5\n1992,7\n", "more cells in line 2"),
        ("date,y\nJan 01,4\nJan 02,6\nJan 03,5\n", "four digits"),
        (table().replace("1990-04-01", "1990-03-01"), "Duplicate.*line 5.*line 4"),
        (table().replace("1990-04-01", "1990-14-01"), "'1990-14-01' in line 5"),
        (table().replace("1990-04-01", ""), "no time in line 5"),
        (table("%b %Y").replace("Feb 1992", "Fab 1992"), "'Fab 1992' in line 27"),
        ('"a","b\n"c","d"\n3,4\n5,6\n', "do not line up"),
        ("x,y\n5,1\n3,2\n9,3\n1,4\n", "--column"),
        ("year,week,y\n1990,1,3\n1990,2,7\n1990,3,1\n1991,1,4\n", "Duplicate"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1 cut short", "damaged"),
        (b"\x80\x04\x95\x05\x00\x00\x00\x00\x00\x00\x00]\x94K\x01a.", "not a CSV"),
    ],
)
def test_bad_files(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(
    st.lists(st.floats(allow_infinity=False), min_size=5, max_size=20),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", ".")]),
    st.booleans(),
)
def test_written_numbers_come_back_exactly(values, marks, header):
    y = pd.Series([0.25, *values], pd.RangeIndex(1901, 1902 + len(values), name="year"), name="y")
    assert_array_equal(read(y.to_csv(sep=marks[0], decimal=marks[1], header=header, na_rep="NA")), y)


@pytest.mark.parametrize("first", [1990, 2000])
def test_split_years_are_years_not_months(first):
    rows = [f"{year}/{(year + 1) % 100:02},{year % 7}" for year in range(first, first + 11)]
    assert list(read("\n".join(rows)).index) == list(pd.date_range(str(first), periods=11, freq="YS"))


def test_excel(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Flows at the gauge"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Flow", startrow=3, startcol=1)
    assert_clean(read_series(path))
    with pd.ExcelWriter(path, mode="a") as book:
        pd.Series([1.234, None, 5, 2.345], name="y").to_excel(book, sheet_name="Other", index=False)
    with pytest.raises(InputError, match=r"'Flow', 'Other'.*--sheet"):
        read_series(path)
    assert_array_equal(read_series(path, sheet="other"), [1.234, np.nan, 5, 2.345])


def test_parquet_and_npy(tmp_path):
    assert_clean(read(CLEAN.to_frame().to_parquet()))
    assert read(CLEAN.to_period().to_frame().to_parquet()).index.freqstr == "M"
    np.save(tmp_path / "y.npy", VALUES)
    assert_array_equal(read_series(tmp_path / "y.npy"), VALUES)
    np.save(tmp_path / "y.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="pickled"):
        read_series(tmp_path / "y.npy")


def test_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(source(table())))
    assert_clean(read_series("-"))
    assert_clean(read_series(io.StringIO(table())))
    (tmp_path / "nile").write_text(table())
    assert_clean(read_series("nile"))
    with pytest.raises(InputError, match=r"No such file.*sunspots"):
        read_series("sunspot")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    for large in ("nile", source(table()), source(gzip.compress(b"1\n" * 100))):
        with pytest.raises(InputError, match="limit"):
            read_series(large)


def test_bundled_series():
    found = {name: as_observations(read_series(name)) for name in BUNDLED}
    facts = {name: (len(y.values), y.values[0], y.axis.fs, y.axis.unit) for name, y in found.items()}
    assert facts == {
        "sunspots": (309, 5, 1, "year"),
        "nile": (100, 1120, 1, "year"),
        "elnino": (732, 23.11, 12, "year"),
        "eeg": (12_000, -18, 200, "second"),
    }


def test_exog_and_log():
    text = "year,flow,rain\n1993,1,7\n1991,10,8\n1990,100,9\n"
    series, exog = read_table(source(text), exog=["Rain"], log=True)
    assert_array_equal(series, np.log([100, 10, np.nan, 1]))
    assert_array_equal(exog["rain"], [9, 8, np.nan, 7])
    with pytest.raises(InputError, match=r"--log.* 0 in line 3"):
        read(text.replace(",10,", ",0,"), "flow", log=True)


def test_wide_table_keeps_going_past_a_bad_column():
    found = read_many(source("year,a,b,c,note\n1990,1,4,,x\n1991,7,oops,,y\n1993,3,6,,z\n"))
    assert list(found) == ["a", "b", "c"]
    assert_array_equal(found["a"], [1, 7, np.nan, 3])
    assert "'oops' in line 3" in str(found["b"])
    assert "missing" in str(found["c"])


def test_long_table_keeps_going_past_a_bad_series():
    rows = ["NA,1990,1", "b,1990,2", "NA,1991,3", "b,1990,4", "c,1995,oops", "d,1991,8", "d,1990,9"]
    found = read_many(source("\n".join(["site,year,flow", *rows])), by="site")
    assert list(found) == ["NA", "b", "c", "d"]
    assert found["NA"].to_dict() == {1990: 1, 1991: 3}
    assert found["d"].to_dict() == {1990: 9, 1991: 8}
    assert "line 5" in str(found["b"])
    assert "'oops' in line 6" in str(found["c"])
