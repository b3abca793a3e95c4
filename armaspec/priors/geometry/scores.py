"""Derivatives of the spectrum in (ar, ma, σ), to any order that the geometry needs."""

from functools import cached_property

import numpy as np

from armaspec.types import Array

# Of the second derivatives of −log φ, log θ and log σ.
SECOND_SIGNS = np.array([1.0, -1.0, -1.0])


class Scores:
    """Derivatives of log S and of S at the frequencies ``omega``, which take the first axis.

    log S = 2 Re (log θ − log φ + log σ), and φ, θ and σ are each linear in their own parameters. So every
    derivative is a product of the ``ratios`` z^k/φ, z^k/θ and 1/σ. Without ``sigma`` it is not a parameter.
    """

    def __init__(self, ar: Array, ma: Array, sigma: float | None, omega: Array) -> None:
        # φ cancels almost to nothing beside a cluster of roots, so extra digits pay.
        z = np.exp(1j * omega.astype(np.longdouble))
        powers = np.cumprod(np.broadcast_to(z[:, None], (len(z), max(len(ar), len(ma)))), axis=1)
        ar_powers = powers[:, : len(ar)]
        ma_powers = powers[:, : len(ma)]
        blocks = [ar_powers / (1 - ar_powers @ ar)[:, None], ma_powers / (1 + ma_powers @ ma)[:, None]]
        blocks.append(np.full((len(z), int(sigma is not None)), 1 / (sigma or 1)))
        self.ratios = np.concatenate(blocks, axis=1).astype(complex)
        # For each parameter, the index of its polynomial in `SECOND_SIGNS`.
        self._block = np.repeat(range(len(blocks)), [part.shape[1] for part in blocks])

    @cached_property
    def first(self) -> Array:
        """∂_i log S."""
        return 2 * self.ratios.real

    @cached_property
    def second(self) -> Array:
        """∂_i ∂_j log S."""
        signs = SECOND_SIGNS[self._block] * (self._block[:, None] == self._block)
        return 2 * signs * (self.ratios[:, :, None] * self.ratios[:, None]).real

    @cached_property
    def relative_second(self) -> Array:
        """∂_i ∂_j S / S."""
        return self.second + self.first[:, :, None] * self.first[:, None]

    def relative_third(self, j: int) -> Array:
        """∂_j ∂_k ∂_l S / S, for one j at a time so that high orders fit in memory."""
        own = self.ratios * (self._block == self._block[j])
        third = 4 * (own[:, j, None, None] * own[:, :, None] * own[:, None]).real
        mixed = self.second[:, j, :, None] * self.first[:, None]
        return third + mixed + mixed.swapaxes(1, 2) + self.first[:, j, None, None] * self.relative_second

    def traced_second(self, frame: Array) -> Array:
        """g^ij ∂_i ∂_j log S, where g^ij = frame frame'. Neither matrix is formed."""
        total = np.zeros(len(self.ratios))
        for block, sign in enumerate(SECOND_SIGNS):
            own = self._block == block
            total += 2 * sign * ((self.ratios[:, own] @ frame[own]) ** 2).real.sum(axis=1)
        return total
