"""Files to tables, and tables to a series.

A file is opened (`sources`) and split into a `Sheet` of cells (`delimited`, `spaced`, `workbooks`), in which
a `Table` is found (`lines`, `layout`, `header`, `across`). Binary formats give tables (`arrays`, `netcdf`).
The time comes from some of the columns (`timecolumns`, `splitdates`, `timevalues`), and the series from
another (`selection`, `codes`, `assembly`).
"""

from armaspec.series.reading.assembly import read_all, read_one
from armaspec.series.reading.description import Reading, describe_many, only_series
from armaspec.series.reading.options import ReadOptions

__all__ = ["ReadOptions", "Reading", "describe_many", "only_series", "read_all", "read_one"]
