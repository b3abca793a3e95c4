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
    """A fit's settings, parameters, peak, spectrum and forecast."""
    spectrum = fit.spectrum()
    peak = fit.peak()
    periods = peak["period"].to_series().dropna()
    settings = {name: fit.settings[name] for name in ("order", "prior", "seed")}
    results = {
        "converged": fit.converged,
        "convergence": records(pd.DataFrame(fit.settings["convergence"])),
        "parameters": records(summary.table, "index"),
        "peak": {"probability": peak.probability, "period": periods.median() if len(periods) else None},
        "lines": records(fit.lines),
        "orders": records(fit.orders),
        "spectrum": records(spectrum.to_dataframe().reset_index(), "list"),
        "forecast": None if forecast is None else records(forecast.reset_index()),
        "summary": str(summary),
    }
    return dumped(spectrum.attrs | settings | results)


def comparison_json(comparison: Any) -> str:
    """A comparison's three tables."""
    names = ("table", "kl", "expected_loss")
    return dumped({name: records(getattr(comparison, name), "index") for name in names})
