"""Conditional distributions of a batch of zero-mean series at σ = 1, with gaps and differencing."""
