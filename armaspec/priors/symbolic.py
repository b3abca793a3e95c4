"""A prior's own term as a PyTensor graph. Shapes are static."""

import hashlib
import pickle
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

from armaspec.errors import InputError
from armaspec.priors.base import SymbolicTerm
from armaspec.priors.geometry import Jet


def scalar_term(term: SymbolicTerm, ar: Any, ma: Any) -> Any:
    """Apply a user's function, and check what it returns."""
    try:
        value = pt.as_tensor_variable(term(ar, ma)).astype("float64")
    except (TypeError, ValueError, IndexError, NotImplementedError) as error:
        raise InputError(f"The prior's function failed on the PyTensor vectors (ar, ma): {error}") from error
    if value.ndim != 0:
        raise InputError("The prior's function must return a scalar; sum its terms.")
    return value


def term_graph(term: SymbolicTerm, p: int, q: int) -> tuple[list[Any], Any]:
    """The inputs and the output of the term, built anew."""
    inputs = [pt.tensor("ar", shape=(p,)), pt.tensor("ma", shape=(q,))]
    return inputs, scalar_term(term, *inputs)


def term_expression(term: SymbolicTerm, p: int, q: int) -> list[Any]:
    """Each variable of the term's graph: an operation and the places of its inputs, or a value."""
    inputs, output = term_graph(term, p, q)
    variables = dict.fromkeys([*inputs, *pytensor.graph.ancestors([output])])
    places = {variable: place for place, variable in enumerate(variables)}

    def described(variable: Any) -> Any:
        if variable.owner is not None:
            return str(variable.owner.op), variable.index, [places[item] for item in variable.owner.inputs]
        value = variable.get_value() if hasattr(variable, "get_value") else getattr(variable, "data", None)
        # A random generator has no part in a density.
        return None if isinstance(value, np.random.Generator) else value

    return [described(variable) for variable in places]


def term_key(term: SymbolicTerm, p: int, q: int) -> str:
    """Changes with what the term computes, as when a global that it reads has changed."""
    return hashlib.sha256(pickle.dumps(term_expression(term, p, q))).hexdigest()


def cached_by_graph(
    build: Callable[[SymbolicTerm, int, int], Any],
) -> Callable[[SymbolicTerm, int, int], Any]:
    """Keep what is built from a term for as long as its `term_key` stays the same."""
    kept = lru_cache(maxsize=32)(lambda term, p, q, key: build(term, p, q))
    return wraps(build)(lambda term, p, q: kept(term, p, q, term_key(term, p, q)))


def by_rows(vectors: list[Any], outputs: Any) -> Callable[..., Any]:
    """A user's graph of these vectors as a NumPy function of rows of them, with nothing to compile."""
    matrices = {vector: pt.tensor(shape=(None, *vector.type.shape)) for vector in vectors}
    outputs = pytensor.graph.vectorize_graph(outputs, matrices)
    function = pytensor.function([*matrices.values()], outputs, mode="FAST_COMPILE", on_unused_input="ignore")

    def call(*arrays: Any) -> Any:
        # A bad index shows only when the function runs.
        try:
            return function(*arrays)
        except IndexError as error:
            raise InputError(
                "The function failed: it indexes past the end of a vector it is given."
            ) from error

    return call


@cached_by_graph
def batch_function(term: SymbolicTerm, p: int, q: int) -> Any:
    """``term`` as a NumPy function of rows of ``ar`` and ``ma``."""
    return by_rows(*term_graph(term, p, q))


def slope_along(value: Any, point: Any, direction: Any) -> Any:
    """The derivative of ``value`` as ``point`` moves in this direction."""
    return pt.sum(pytensor.grad(value, point, disconnected_inputs="ignore") * direction)


@cached_by_graph
def directional_function(term: SymbolicTerm, p: int, q: int) -> Any:
    """``term`` and its first two derivatives along a direction, for rows of points and of directions."""
    point = pt.tensor("point", shape=(p + q,))
    direction = pt.tensor("direction", shape=(p + q,))
    value = scalar_term(term, point[:p], point[p:])
    try:
        slope = slope_along(value, point, direction)
        curvature = slope_along(slope, point, direction)
    except (TypeError, NotImplementedError) as error:
        raise InputError(f"PyTensor cannot differentiate the prior's function twice: {error}") from error
    return by_rows([point, direction], pt.stack([value, slope, curvature]))


def term_jets(term: SymbolicTerm, p: int, coordinates: Jet) -> Jet:
    """``term`` at each row of ``coordinates``: Δf = Σ f″ along the frame + f′ along the coordinates' Δ."""
    directions = coordinates.parts[..., 1:].swapaxes(1, 2)
    points = np.broadcast_to(coordinates.value[:, None], directions.shape)
    size = directions.shape[-1]
    # Outside its domain a user's function gives NaN, which callers report.
    with np.errstate(all="ignore"):
        rows = directional_function(term, p, size - p)(points.reshape(-1, size), directions.reshape(-1, size))
        rows = np.broadcast_to(rows, (points.size // size, 3)).reshape(*directions.shape[:2], 3)
        value, slope, curvature = np.moveaxis(rows, -1, 0)
        return Jet.of(value[:, 0], slope[:, :-1], curvature[:, :-1].sum(axis=1) + slope[:, -1])
