"""The description of a model: all that the rest of armaspec knows about a family and its sizes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from armaspec.process.polynomials import multiply, step_up
from armaspec.types import Array


class Pair(NamedTuple):
    """An AR polynomial of order p and an MA polynomial of order q, both in steps of ``stride`` samples.

    Their coefficients are called ``{prefix}ar`` and ``{prefix}ma``.
    """

    p: int
    q: int
    stride: int = 1
    prefix: str = ""


@dataclass(frozen=True)
class Local:
    """A *local factor*: a short autoregression that draws the spectrum near one frequency, its ``centre``.

    Its ``warp`` is near 1, which stretches the frequencies around the centre. Its prior has this ``scale``.
    Away from frequency 0 it is called *narrow*, and has complex partial autocorrelations.
    """

    degree: int
    warp: float
    scale: float
    centre: float = 0.0

    @property
    def is_narrow(self) -> bool:
        return self.centre != 0

    @property
    def size(self) -> int:
        """The number of parameters, which is also that of its poles."""
        return 2 * self.degree if self.is_narrow else self.degree


class Polynomials(NamedTuple):
    """The coefficients of 1 − Σ ar_k z^k and of 1 + Σ ma_k z^k, on the last axis."""

    ar: Array
    ma: Array


@dataclass(frozen=True)
class Specification(ABC):
    """A family and its sizes. Subclass it as a frozen dataclass of plain numbers, which are saved with a fit.

    A model is a product of `pairs` of polynomials. Its parameters, ``pacf``, are their partial
    autocorrelations: pair after pair, and in each pair the AR ones before the MA ones.
    """

    family: ClassVar[str]
    _by_family: ClassVar[dict[str, type["Specification"]]] = {}

    def __init_subclass__(cls) -> None:
        Specification._by_family[cls.family] = cls

    @property
    @abstractmethod
    def pairs(self) -> tuple[Pair, ...]:
        """The polynomials of the model."""

    @property
    @abstractmethod
    def label(self) -> str:
        """The model in a few characters, such as "ARMA(2,1)"."""

    @property
    def warp(self) -> float:
        """The λ of the delay (z − λ)/(1 − λz) in which the polynomials are written. 0 is the plain z."""
        return 0.0

    @property
    def local_factors(self) -> tuple[Local, ...]:
        """Those that multiply the first pair, each with a pair of its own."""
        return ()

    @property
    def seasonal_pair(self) -> Pair:
        """The pair in steps of a season, which is empty if there is none."""
        return next((pair for pair in self.pairs if pair.stride > 1), Pair(0, 0))

    @property
    def own_prior(self) -> Array | None:
        """The power of 1 − r² for each partial autocorrelation r, or None to take the user's prior."""
        return None

    @property
    def order(self) -> tuple[int, int]:
        """The (p, q) under which tables list the model."""
        return self.pairs[0].p, self.pairs[0].q

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum(pair.p + pair.q for pair in self.pairs)

    @property
    def is_autoregression(self) -> bool:
        """Whether the model is one AR polynomial, in the plain or the warped delay."""
        return self.size == self.pairs[0].p and self.pairs[0].stride == 1

    def split(self, pacf: Array) -> Iterator[tuple[Pair, Array]]:
        """Each pair with its own part of the last axis of ``pacf``."""
        start = 0
        for pair in self.pairs:
            stop = start + pair.p + pair.q
            yield pair, pacf[..., start:stop]
            start = stop

    def coefficients(self, pacf: Array) -> dict[str, Array]:
        """The named coefficients that users read, each of shape (..., lag), for ``pacf`` of (..., size)."""
        named = {}
        for pair, own in self.split(pacf):
            named[f"{pair.prefix}ar"] = step_up(own[..., : pair.p])
            named[f"{pair.prefix}ma"] = -step_up(own[..., pair.p :])
        return named

    def polynomials(self, pacf: Array) -> Polynomials:
        """The pairs multiplied out in their common delay, for ``pacf`` of shape (..., size)."""
        assert not self.local_factors
        ar = minus_ma = np.zeros((*pacf.shape[:-1], 0))
        for pair, own in self.split(pacf):
            ar = multiply(ar, step_up(own[..., : pair.p]), pair.stride)
            minus_ma = multiply(minus_ma, step_up(own[..., pair.p :]), pair.stride)
        return Polynomials(ar, -minus_ma)

    def to_record(self) -> dict[str, Any]:
        """Plain values for JSON. The family's name and its field names are a stored format."""
        return {"family": self.family, **asdict(self)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Specification":
        """The inverse of `to_record`."""
        fields = dict(record)
        return cls._by_family[fields.pop("family")].from_fields(fields)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """From their plain values."""
        return cls(**fields)
