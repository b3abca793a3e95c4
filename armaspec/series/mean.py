"""The part of a series that is not random: its level, trend, season, lines and regressors."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.types import Array
from armaspec.validation import one_of, positive, whole

# Enough for a free mean in each month, and in each hour of the day.
DEFAULT_HARMONICS = 12
MAX_HARMONICS = 100


class Line(NamedTuple):
    """A sinusoid a cos x + b sin x, where x = 2π × frequency × (t − the middle of the series).

    Attributes
    ----------
    frequency
        In cycles per sample.
    phase
        None if the user named the frequency. Otherwise the line is about A cos(x + phase), and a third
        regressor, −2π (t − middle) sin(x + phase), carries the uncertainty of its frequency. With c its
        coefficient, a draw's frequency is ``frequency + c / (a cos phase − b sin phase)``.
    probability
        That it is a line and not a resonance or noise. 1 if the user named it.
    wander
        In segments, a and b may each be a polynomial in time of this degree, as mains hum needs.
    """

    frequency: float
    phase: float | None = None
    probability: float = 1.0
    wander: int = 0

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of its regressors."""
        waves = [f"{wave}{degree or ''}" for degree in range(self.wander + 1) for wave in ("cos", "sin")]
        return tuple(waves) if self.phase is None else (*waves, "shift")

    def regressors(self, from_middle: Array, length: int | None = None) -> Iterator[Array]:
        """Each of the `terms`, at times counted from the middle of a series, which by default they span."""
        angle = 2 * np.pi * (self.frequency * from_middle % 1)
        yield np.cos(angle)
        yield np.sin(angle)
        for degree in range(1, self.wander + 1):
            # Each polynomial has a mean square of 1 in the series, and stays as it is after its end.
            share = np.clip(2 * from_middle / (length or len(from_middle)), -1, 1)
            polynomial = np.sqrt(2 * degree + 1) * np.polynomial.legendre.legval(
                share, np.eye(degree + 1)[-1]
            )
            yield polynomial * np.cos(angle)
            yield polynomial * np.sin(angle)
        if self.phase is not None:
            yield -2 * np.pi * from_middle * np.sin(angle + self.phase)


class Wave(NamedTuple):
    """One regressor of the fixed seasonal mean: "cos" or "sin" of a harmonic."""

    function: str
    harmonic: int


@dataclass(frozen=True)
class MeanModel:
    """With differencing, ``trend`` describes the differenced series, so that "c" is a drift.

    The season, the lines and the user's regressors always describe the series itself.
    """

    differencing: Differencing = NO_DIFFERENCING
    trend: str = "c"
    period: float | None = None
    harmonics: int = 0
    lines: tuple[Line, ...] = ()

    @classmethod
    def checked(
        cls, differencing: Differencing, trend: str | None, period: float | None, harmonics: int | None
    ) -> "MeanModel":
        """From a user's arguments. The default trend is a mean, or after one difference a drift."""
        if trend is None:
            trend = "c" if len(differencing.strides) <= 1 else "n"
        trend = one_of(trend, "trend", ("n", "c", "ct"))
        if period is None:
            if harmonics is not None:
                raise InputError("harmonics needs a period.")
            return cls(differencing, trend)
        period = positive(period, "period")
        if period < 2:
            raise InputError(
                f"period counts samples (12 for months in a year), so it is at least 2, not {period:g}."
            )
        possible = min(int(period // 2), MAX_HARMONICS)
        if harmonics is None:
            harmonics = min(possible, DEFAULT_HARMONICS)
        return cls(differencing, trend, period, whole(harmonics, "harmonics", 1, possible))

    @property
    def has_mean(self) -> bool:
        """Whether the first regressor is the mean, or with differencing the drift."""
        return self.trend != "n"

    @property
    def waves(self) -> list[Wave]:
        """The terms of the season. A sine at half the sampling rate is zero, and is left out."""
        waves = [Wave(function, k) for k in range(1, self.harmonics + 1) for function in ("cos", "sin")]
        return waves[:-1] if 2 * self.harmonics == self.period else waves

    def names(self, exog_names: tuple[str, ...]) -> list[str]:
        """Of the `regressors`: the mean, the user's columns, the trend, the season and the lines."""
        built_in = ["trend"] if self.trend == "ct" else []
        built_in += [f"season_{wave.function}{wave.harmonic}" for wave in self.waves]
        built_in += [f"line{k}_{term}" for k, line in enumerate(self.lines, 1) for term in line.terms]
        if clash := set(built_in) & set(exog_names):
            raise InputError(f"The regressor {clash.pop()!r} has the name of a built-in one. Rename it.")
        return (["mean"] if self.has_mean else []) + list(exog_names) + built_in

    def regressors(
        self, exog: Array, length: int, start: int = 0, differenced: bool = False
    ) -> Iterator[Array]:
        """One regressor after another, so that a long series never holds them all.

        Parameters
        ----------
        exog
            Of shape (time, column). Its rows are the times wanted, from ``start`` on.
        length
            Of the whole series, on whose middle the trend and the lines are centred.
        differenced
            Whether to give their differences, which are fewer.
        """
        differencing = self.differencing

        def from_levels(values: Array) -> Array:
            return differencing.apply(values) if differenced else values

        def from_differences(values: Array) -> Array:
            return values[differencing.degree :] if differenced else differencing.undo(values)

        def times_from(origin: float) -> Array:
            return np.arange(len(exog)) + (start - origin)

        if self.has_mean:
            yield from_differences(np.broadcast_to(1.0, len(exog)))
        for column in exog.T:
            yield from_levels(column)
        if self.trend == "ct":
            yield from_differences(times_from((length + differencing.degree - 1) / 2))
        for wave in self.waves:
            turns = wave.harmonic * times_from(0.0) / self.period % 1
            yield from_levels(getattr(np, wave.function)(2 * np.pi * turns))
        for line in self.lines:
            yield from map(from_levels, line.regressors(times_from((length - 1) / 2), length))

    def to_record(self) -> dict[str, Any]:
        """Plain values for JSON. The field names are a stored format."""
        return asdict(self) | {"lines": [line._asdict() for line in self.lines]}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "MeanModel":
        """The inverse of `to_record`."""
        differencing = Differencing(**record["differencing"])
        lines = tuple(Line(**line) for line in record["lines"])
        return cls(differencing, record["trend"], record["period"], record["harmonics"], lines)
