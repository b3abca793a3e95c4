"""What --json prints."""

import json
from typing import Any

import pandas as pd


def records(table: pd.DataFrame | None, orient: str = "records") -> Any:
    """Plain values with all their digits, and null for NaN."""
    return None if table is None else table.astype(object).where(table.notna(), None).to_dict(orient)


def dumped(content: dict[str, Any]) -> str:
    """Strict JSON, with dates as text."""
    return json.dumps(content, default=str, allow_nan=False)


def fit_json(fit: Any, summary: Any, forecast: pd.DataFrame | None) -> str:
    """A fit's settings, verdict, parameters, peaks, spectrum and forecast."""
    spectrum = fit.spectrum()
    peak = fit.peak()
    periods = peak["period"].to_series().dropna()
    settings = {name: fit.settings[name] for name in ("order", "prior", "seed")}
    results = {
        "verdict": fit.verdict.to_dict(),
        "converged": fit.converged,
        "convergence": records(pd.DataFrame(fit.settings["convergence"])),
        "parameters": records(summary.table, "index"),
        "peak": {"probability": peak.probability, "period": periods.median() if len(periods) else None},
        "peaks": records(fit.peaks()),
        "outliers": [{"time": time, "value": value} for time, value in fit.outliers.items()],
        "lines": records(fit.lines),
        "orders": records(fit.orders),
        "spectrum": records(spectrum.to_dataframe().reset_index(), "list"),
        "forecast": None if forecast is None else records(forecast.reset_index()),
        "summary": str(summary),
    }
    return dumped(spectrum.attrs | settings | results)


def comparison_json(comparison: Any, bands: list[tuple[float, float]]) -> str:
    """A comparison's tables, each fit's verdict, and for independent series the contrasts."""
    content = {name: records(getattr(comparison, name), "index") for name in ("table", "kl", "expected_loss")}
    content["verdicts"] = {name: fit.verdict.to_dict() for name, fit in comparison.fits.items()}
    content["band_ratios"] = [
        {"low": low, "high": high} | row
        for low, high in bands
        for row in records(
            comparison.band_ratio((low, high)).drop_dims(["chain", "draw"]).to_dataframe().reset_index()
        )
    ]
    content["same_shape"] = comparison.same_shape.to_dict() if comparison.is_independent else None
    content["differences"] = records(comparison.differences) if comparison.is_independent else None
    return dumped(content)
