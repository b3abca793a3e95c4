"""From a user's arguments to a series and its mean model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.models.candidates import SeasonalOrder
from armaspec.models.lines import named_lines
from armaspec.process.differencing import Differencing
from armaspec.series import Observations, as_observations
from armaspec.series.mean import MeanModel
from armaspec.series.segments import as_segments, checked_flag
from armaspec.validation import one_of, whole


class Problem(NamedTuple):
    """What is to be fitted. Under a ``transform`` the observations have been transformed already."""

    observations: Observations
    mean_model: MeanModel
    transform: str | None


def problem_of(
    y: Any,
    d: int,
    seasonal: SeasonalOrder | None = None,
    *,
    trend: str | None = None,
    exog: Any = None,
    fs: float | None = None,
    unit: str | None = None,
    period: float | None = None,
    harmonics: int | None = None,
    lines: Any = None,
    transform: str | None = None,
    segments: bool = False,
) -> Problem:
    """The arguments are those of `armaspec.fit`, but ``lines`` can only name frequencies."""
    differencing = differencing_of(d, seasonal)
    if differencing.seasonal and period is not None and differencing.period % period == 0:
        raise InputError("Seasonal differencing already removes a fixed seasonal mean. Leave out period.")
    mean_model = MeanModel.checked(differencing, trend, period, harmonics)
    transform = checked_transform(transform)
    observations = (as_segments if checked_flag(segments) else as_observations)(y, exog, fs, unit)
    if transform:
        observations = logarithms(observations)
    if lines is not None:
        axis = observations.axis
        mean_model = replace(mean_model, lines=named_lines(lines, axis.fs, axis.frequency_label))
    return Problem(observations, mean_model, transform)


def differencing_of(d: int, seasonal: SeasonalOrder | None) -> Differencing:
    """From the user's orders."""
    ordinary = whole(d, "The order of differencing d", 0, 2)
    return (
        Differencing(ordinary, seasonal.d, seasonal.period)
        if seasonal and seasonal.d
        else Differencing(ordinary)
    )


def checked_transform(transform: str | None) -> str | None:
    """None, or "log"."""
    return None if transform is None else one_of(transform, "transform", ["log"])


def logarithms(observations: Observations) -> Observations:
    """Of a positive series."""
    if len(bad := np.flatnonzero(observations.values <= 0)):
        raise InputError(
            f"A logarithm needs positive values, but the series is {observations.values[bad[0]]:g} at "
            f"{observations.axis.index[bad[0]]}."
        )
    return replace(observations, values=np.log(observations.values))
