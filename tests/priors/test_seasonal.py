"""What is and is not superharmonic for a seasonal model, by a numerical Laplacian in the joint metric.

Run as a script, this prints the table in docs/theory.md.
"""

from typing import NamedTuple

import numpy as np
import pytest
from dense import gradient

from armaspec.priors import log_density, risk_gain
from armaspec.process.polynomials import to_coefficients

POINTS = 4096
DELAY = np.exp(-2j * np.pi * np.arange(POINTS // 2 + 1) / POINTS)
WEIGHTS = np.r_[1, np.full(POINTS // 2 - 1, 2), 1] / POINTS
ORDERS = [(1, 0, 1, 0), (0, 1, 0, 1), (1, 0, 0, 1), (2, 0, 1, 0), (1, 1, 1, 1)]
# Nearer a wall, differences of the metric would keep too few digits.
MAX_CONDITION = 1e3


class Derivatives(NamedTuple):
    """Of log h."""

    laplacian: float
    squared_slope: float

    @property
    def ratio(self):
        return self.laplacian + self.squared_slope

    @property
    def gain(self):
        return self.squared_slope / 2 - self.ratio


class Model(NamedTuple):
    """A point holds ar, ma, sar and sma."""

    orders: tuple[int, int, int, int]
    period: int

    def split(self, point):
        return np.split(point, np.cumsum(self.orders)[:-1])

    def log_spectrum_and_scores(self, point):
        log_spectrum = 0.0
        scores = []
        for own, sign, stride in zip(
            self.split(point), [-1, 1] * 2, [1, 1, self.period, self.period], strict=True
        ):
            powers = DELAY ** (stride * np.arange(1, len(own) + 1)[:, None])
            polynomial = 1 + sign * own @ powers
            log_spectrum += 2 * sign * np.log(np.abs(polynomial))
            scores.append(2 * (powers / polynomial).real)
        return log_spectrum, np.vstack(scores)

    def metric(self, point):
        _, scores = self.log_spectrum_and_scores(point)
        return scores * WEIGHTS @ scores.T / 2

    def information(self, point):
        """Between past and future."""
        cepstrum = np.fft.irfft(self.log_spectrum_and_scores(point)[0])[: POINTS // 2]
        return np.arange(POINTS // 2) @ cepstrum**2 / 2

    def log_h_of_theorem(self, point):
        return -self.information(point) / (1 + np.sqrt(self.period)) ** 2

    def log_h_of_default(self, point):
        ar, ma, sar, sma = self.split(point)
        product = log_density("superharmonic", ar, ma) + log_density("superharmonic", sar, sma)
        return product - np.linalg.slogdet(self.metric(point))[1] / 2

    def derivatives(self, log_h, point):
        def flux(at):
            metric = self.metric(at)
            return np.sqrt(np.linalg.det(metric)) * np.linalg.solve(metric, gradient(log_h, at, 1e-5))

        volume = np.sqrt(np.linalg.det(self.metric(point)))
        divergence = np.trace(gradient(flux, point, 1e-4))
        return Derivatives(divergence / volume, gradient(log_h, point, 1e-5) @ flux(point) / volume)

    def random_points(self, count):
        """Uniform in partial autocorrelations of up to 0.9."""
        rng = np.random.default_rng([*self.orders, self.period])
        p, q, seasonal_p, _ = self.orders
        while count:
            ordinary, seasonal = np.split(rng.uniform(-0.9, 0.9, sum(self.orders)), [p + q])
            point = np.concatenate([*to_coefficients(ordinary, p), *to_coefficients(seasonal, seasonal_p)])
            if np.linalg.cond(self.metric(point)) < MAX_CONDITION:
                count -= 1
                yield point


def test_without_a_seasonal_part_the_numerical_laplacian_gives_the_known_gain():
    model = Model((1, 1, 0, 0), 4)
    point = np.array([0.6, 0.3])
    expected = pytest.approx(risk_gain("superharmonic", [0.6], [0.3]), rel=1e-4)
    assert model.derivatives(model.log_h_of_default, point).gain == expected
    assert model.derivatives(lambda at: -model.information(at), point).gain == expected


@pytest.mark.parametrize("period", [4, 12])
@pytest.mark.parametrize("orders", ORDERS)
def test_the_damped_information_is_superharmonic(orders, period):
    model = Model(orders, period)
    assert max(model.derivatives(model.log_h_of_theorem, at).ratio for at in model.random_points(4)) < 0


def test_the_default_product_is_not_always_better_than_jeffreys():
    model = Model((1, 1, 1, 1), 4)
    gains = [model.derivatives(model.log_h_of_default, at).gain for at in model.random_points(20)]
    assert min(gains) < 0 < np.median(gains)


if __name__ == "__main__":
    print("orders, period, share with Δh > 0 (theorem, default), share with a negative gain, median gain")
    for model in [Model(orders, period) for orders in ORDERS for period in (4, 12)]:
        points = list(model.random_points(100))
        theorem = np.mean([model.derivatives(model.log_h_of_theorem, at).ratio > 0 for at in points])
        ratios, gains = np.transpose(
            [
                (own.ratio, own.gain)
                for own in (model.derivatives(model.log_h_of_default, at) for at in points)
            ]
        )
        print(*model, theorem, np.mean(ratios > 0), np.mean(gains < 0), np.median(gains).round(1))
