"""What users bring: arrays, dates, gaps, regressors and files."""

from armaspec.series.axis import TimeAxis
from armaspec.series.exog import future_exog
from armaspec.series.observations import Observations, as_observations

__all__ = ["Observations", "TimeAxis", "as_observations", "future_exog"]
