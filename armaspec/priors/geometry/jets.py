"""Forward-mode differentiation that carries a gradient and a Laplacian, with nothing to compile."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from armaspec.types import Array


@dataclass(frozen=True)
class Jet:
    """An array of functions at one point of a Riemannian manifold.

    The last axis of ``parts`` holds the value, the gradient in an orthonormal frame, and the Laplacian.
    """

    parts: Array

    @classmethod
    def of(cls, value: Array, gradient: Array, laplacian: Array) -> "Jet":
        """From arrays of shapes (...), (..., dimension) and (...)."""
        return cls(np.concatenate([value[..., None], gradient, laplacian[..., None]], axis=-1))

    @property
    def value(self) -> Array:
        """f."""
        return self.parts[..., 0]

    @property
    def gradient(self) -> Array:
        """∇f, on the last axis."""
        return self.parts[..., 1:-1]

    @property
    def laplacian(self) -> Array:
        """Δf."""
        return self.parts[..., -1]

    @property
    def squared_slope(self) -> Array:
        """|∇f|²."""
        return np.sum(self.gradient**2, axis=-1)

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> "Jet":
        return Jet(self.parts[index])

    def __neg__(self) -> "Jet":
        return Jet(-self.parts)

    def __add__(self, other: "Jet | float") -> "Jet":
        if isinstance(other, Jet):
            return Jet(self.parts + other.parts)
        return Jet.of(self.value + other, self.gradient, self.laplacian)

    def __mul__(self, other: "Jet | float") -> "Jet":
        if not isinstance(other, Jet):
            return Jet(self.parts * other)
        parts = self.parts * other.value[..., None] + other.parts * self.value[..., None]
        parts[..., 0] /= 2
        parts[..., -1] += 2 * np.sum(self.gradient * other.gradient, axis=-1)
        return Jet(parts)

    def _composed(self, value: Array, first: Array, second: Array) -> "Jet":
        """The chain rule, for an outer function with this value and these derivatives."""
        laplacian = first * self.laplacian + second * self.squared_slope
        return Jet.of(value, first[..., None] * self.gradient, laplacian)

    def reciprocal(self) -> "Jet":
        """1/f."""
        return self._composed(1 / self.value, -1 / self.value**2, 2 / self.value**3)

    def log(self) -> "Jet":
        """log f."""
        return self._composed(np.log(self.value), 1 / self.value, -1 / self.value**2)

    def log_determinant(self) -> "Jet":
        """log |det| of a square matrix, by Jacobi's formula."""
        matrix = self.value.astype(float)
        relative = np.linalg.solve(matrix, np.moveaxis(self.parts, -1, 0).astype(float))
        parts = np.trace(relative, axis1=1, axis2=2)
        parts[0] = np.linalg.slogdet(matrix).logabsdet
        parts[-1] -= np.einsum("aij,aji", relative[1:-1], relative[1:-1])
        return Jet(parts)
