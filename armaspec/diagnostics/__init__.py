"""Draws in, xarray out: spectra, lines, loss, forecasts, checks and scores, for any family of models."""
