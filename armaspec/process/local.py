"""The product of a model's local factors, as a member of a small linear space.

With Q poles in all, the product is a constant plus z times a mix of Q orthonormal functions. So it is linear
in its *samples* at Q + 1 frequencies, the *nodes*, which `kernels.factors` computes.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from armaspec.process.families import Local, Specification
from armaspec.process.kernels.factors import Layout
from armaspec.process.warp import warped_frequency
from armaspec.types import Array, Matrix, Vector

# More than the members of one fit that have local factors.
KEPT_TABLES = 32


class Basis(NamedTuple):
    """Orthonormal functions, whose responses at lag t are ``shift``^t ``start``."""

    shift: Matrix
    start: Vector

    def responses(self, length: int) -> Matrix:
        """Of shape (function, lag)."""
        found = self.start[:, None]
        leap = self.shift
        while found.shape[1] < length:
            found = np.hstack([found, leap @ found])
            leap = leap @ leap
        return found[:, :length]

    def in_delay(self, warp: float) -> "Basis":
        """The same functions, over the first Laguerre function of a warped delay, as series in that delay."""
        identity = np.eye(len(self.start))
        divisor = np.linalg.inv(identity - warp * self.shift)
        return Basis(divisor @ (self.shift - warp * identity), np.sqrt(1 - warp**2) * divisor @ self.start)

    def interpolation(self, nodes: Vector) -> Matrix:
        """From samples at the nodes to the weights of 1 and of z times each function."""
        z = np.exp(-1j * nodes)[:, None]
        functions = np.linalg.solve(np.eye(len(self.start)) - z[..., None] * self.shift, self.start)
        values = np.hstack([np.ones_like(z), z * functions])
        return np.linalg.inv(values.real + values.imag)


def all_pass(factors: tuple[Local, ...]) -> Matrix:
    """The orthogonal matrix that takes the state and the input of their chain of delays one step on.

    Each delay is a reflection of its state and the signal. A delay and its mirror image are a lattice of two.
    """
    size = sum(factor.size for factor in factors)
    chain = np.eye(size + 1)

    def reflect(first: int, second: int, cosine: float) -> None:
        sine = np.sqrt((1 - cosine) * (1 + cosine))
        chain[[first, second]] = np.array([[cosine, sine], [sine, -cosine]]) @ chain[[first, second]]

    state = 0
    for factor in factors:
        for _ in range(factor.degree):
            if factor.is_narrow:
                reflect(state, size, -(factor.warp**2))
                reflect(state + 1, state, 2 * factor.warp * np.cos(factor.centre) / (1 + factor.warp**2))
            else:
                reflect(state, size, factor.warp)
            state += factor.size // factor.degree
    return chain


def basis_of(model: Specification) -> Basis:
    """In the plain delay."""
    chain = all_pass(model.local_factors)
    return Basis(chain[:-1, :-1], chain[:-1, -1])


def local_layout(model: Specification) -> Layout:
    """Its local factors, as the kernels take them."""
    start = model.pairs[0].p
    rows = []
    for factor in model.local_factors:
        centres = [factor.centre, -factor.centre] if factor.is_narrow else [0.0]
        rows += [(start, factor.degree, factor.warp, centre) for centre in centres]
        start += factor.size
    starts, degrees, warps, centres = np.reshape(rows, (-1, 4)).T.copy()
    return Layout(starts.astype(np.int64), degrees.astype(np.int64), warps, centres)


def layout_arrays(model: Specification) -> dict[str, Array]:
    """`local_layout`, by the names of the kernels' arguments."""
    return {f"local_{name}": values for name, values in local_layout(model)._asdict().items()}


class LocalTables(NamedTuple):
    """P is the main factor's degree, and D its delay.

    Attributes
    ----------
    nodes
        Angular frequencies, evenly spread in the phase of the delays, where interpolation is most stable.
    to_head
        Of shape (node, P + 1): each sample's part in the first weights of the product, as a series in D.
    to_tail
        Of shape (function × node, P + 1): each sample's part in the tail of the product times each D^k.
    """

    nodes: Vector
    to_head: Matrix
    to_tail: Matrix


@lru_cache(KEPT_TABLES)
def tables_of(model: Specification) -> LocalTables:
    """They do not depend on the series."""
    nodes = np.angle(np.linalg.eigvals(all_pass(model.local_factors)))
    basis = basis_of(model).in_delay(model.warp)
    weights = basis.interpolation(warped_frequency(nodes, model.warp))
    later = [weights[1:]]
    for _ in range(model.pairs[0].p):
        later.append(basis.shift.T @ later[-1])
    to_head = np.column_stack([weights[0], *(basis.start @ own for own in later[:-1])])
    return LocalTables(nodes, to_head, np.stack(later[::-1], axis=-1).reshape(-1, len(later)))


def sample_responses(model: Specification, length: int) -> Matrix:
    """Of shape (node, lag): each sample's part in the product's impulse response."""
    basis = basis_of(model)
    weights = basis.interpolation(tables_of(model).nodes)
    return np.column_stack([weights[0], weights[1:].T @ basis.responses(length - 1)])
