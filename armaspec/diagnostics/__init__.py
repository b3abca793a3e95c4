"""Draws in, xarray out: spectra, loss, checks, forecasts, pictures and the report."""
