"""Checks of single arguments, each raising an `InputError` that names the argument."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from armaspec.errors import InputError
from armaspec.types import Array, Seed


def whole(value: Any, name: str, least: int, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == np.inf else f"from {least} to {int(most):,}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def positive(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive finite number, not {value!r}.")
    return float(value)


def probability(value: Any, name: str = "prob") -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose from {', '.join(choices)}.")
    return value.strip().lower()


def as_vector(values: Any, name: str, gaps: bool = False) -> Array:
    """A fresh one-dimensional float array. With ``gaps`` it may hold NaN, which masked entries become."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("complex values")
        vector = np.ma.array(values, dtype=float, ndmin=1, copy=True).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers ({error}).") from None
    if vector.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, not of shape {vector.shape}.")
    if np.isinf(vector).any() or (not gaps and np.isnan(vector).any()):
        raise InputError(f"{name} must be finite.")
    return vector


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.") from None


def seed_number(seed: Seed) -> int:
    """A seed that can be recorded: the number given, or one drawn."""
    rng = generator(seed)
    return int(seed) if isinstance(seed, numbers.Integral) else int(rng.integers(2**63))


def parse_order(order: Any, d: int | None = None) -> tuple[tuple[Any, Any] | str, Any]:
    """(p, q), "auto" or "flexible"; and the differencing."""
    if isinstance(order, str) and order.strip().lower() in ("auto", "flexible"):
        return order.strip().lower(), 0 if d is None else d
    if not isinstance(order, list | tuple | np.ndarray) or np.shape(np.array(order, dtype=object)) != (3,):
        raise InputError(
            f'order must be three whole numbers (p, d, q), such as (2, 0, 1), or "auto" or "flexible", '
            f"not {order!r}."
        )
    if d is not None and d != order[1]:
        raise InputError(f"d = {d!r} contradicts order = {order!r}.")
    return (order[0], order[2]), order[1]
