"""Derivatives of a black box, for checks that must not lean on the geometry that they test."""

import itertools
from collections.abc import Callable

import numpy as np

from armaspec.types import Array


def central_derivative(function: Callable[[Array], Array], size: int, order: int, step: float) -> Array:
    """All derivatives of this order at the origin, on the first axes. ``function`` maps rows to rows.

    Richardson's extrapolation from two steps leaves an error of order step⁴.
    """
    signs = np.array(list(itertools.product([1, -1], repeat=order)))
    axes = np.eye(size)[np.array(list(itertools.product(range(size), repeat=order)))]
    moves = np.concatenate([step * signs, 2 * step * signs]) @ axes
    weights = np.outer([4, -(0.5**order)], signs.prod(axis=1)).ravel() / (3 * (2 * step) ** order)
    values = function(moves.reshape(-1, size))
    values = values.reshape((size,) * order + (len(weights), *values.shape[1:]))
    return np.tensordot(weights, values, axes=(0, order))


def product_grid(*axes: Array) -> Array:
    """Every combination of one value from each axis, in rows."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
