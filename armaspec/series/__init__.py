"""What users bring: arrays, dates, gaps, regressors and files."""

from armaspec.series.exog import future_exog
from armaspec.series.observations import Observations, as_observations
from armaspec.series.reading.readers import read_many, read_series, read_table
from armaspec.series.reading.sources import BUNDLED
from armaspec.series.time.axis import TimeAxis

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
