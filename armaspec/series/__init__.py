"""What users bring: arrays, dates, gaps, regressors and files."""

from armaspec.series.axis import TimeAxis
from armaspec.series.exog import future_exog
from armaspec.series.observations import Observations, as_observations
from armaspec.series.reading import read_many, read_series, read_table
from armaspec.series.sources import BUNDLED

__all__ = [
    "BUNDLED",
    "Observations",
    "TimeAxis",
    "as_observations",
    "future_exog",
    "read_many",
    "read_series",
    "read_table",
]
