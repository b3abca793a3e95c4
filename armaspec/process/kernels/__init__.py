"""Numba kernels.

Notation, used throughout: φ(z) = 1 − Σ ar_k z^k has order p and θ(z) = 1 + Σ ma_k z^k order q.
``pacf`` holds the p partial autocorrelations of φ and then the q of θ. ``columns`` has one row for each
regressor and the series in its last row. ``x_bar`` is the derivative of the result with respect to ``x``.

The series is written y = θ(B) w with w an AR(p) process that starts q steps before the data. Levinson's
recursion gives w's stationary start, so no autocovariance is ever solved for.
"""
