"""Words and pictures: the summary, advice, plots and the report. The statistics are in `diagnostics`."""
