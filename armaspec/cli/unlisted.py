"""Recognising the results in a folder without a manifest, as the first release left it."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

# Enough for any header, and for the style sheet that comes before a report's first words.
OPENING_BYTES = 8192
# Copying a folder can put its files' times out of order by about this much.
SLACK_SECONDS = 1.0

NETCDF = rb"\x89HDF\r\n"
FIGURE = rb"(?s)\x89PNG\r\n.{,64}Software\x00Matplotlib"
SPECTRUM = rb"freq,density,lower,upper,band_lower,band_upper,mcse,pareto_k(,capped,background)?\r?\n"


class Layout(NamedTuple):
    """How each file of one command begins, in the order of writing."""

    command: str
    openings: dict[str, bytes]


EXPERIMENT_HEADERS = {
    "risk-difference": rb"process,.*\bprior\b",
    "risk-map": rb"model,first,second,n,estimator,risk,",
    "expansion": rb"process,prior,approximation,n,value,se,",
    "moments": rb"study,process,quantity,n,value,se,",
    "canonical": rb"study,case,quantity,n,value,se,",
    "calibration": rb"order,.*\bquantity,value,expected,se,",
}
LAYOUTS = [
    Layout(
        "fit",
        {
            "fit.nc": NETCDF,
            "spectrum.csv": SPECTRUM,
            "spectrum.png": FIGURE,
            "summary.txt": rb"(?s).{,500}\sprior\r?\n[\d,]+ observations",
            "orders.csv": rb"p,q,log_evidence,probability,log_evidence_se,",
            "forecast.csv": rb".*,mean,lower,upper,sd(,median)?\r?\n",
            "report.html": rb"(?s)<!doctype html>.{,200}<title>Spectrum of ",
        },
    ),
    Layout(
        "compare",
        {
            "comparison.csv": rb"fit,kl_from_first,expected_loss,",
            "kl.csv": rb"fit,.*\n.*?,0\.0,",
            "spectra.csv": b"fit," + SPECTRUM,
            "comparison.png": FIGURE,
            "comparison.html": rb"(?s)<!doctype html>.{,200}<title>Comparison of ",
        },
    ),
    Layout("fit-many", {"spectra.nc": NETCDF, "series.csv": rb"series,status,file,reason\r?\n"}),
    *(
        Layout("experiment", {f"{name}.csv": header, f"{name}.png": FIGURE})
        for name, header in EXPERIMENT_HEADERS.items()
    ),
]


class Recognised(NamedTuple):
    """A result of some command, and whether it seems to be as that command left it."""

    name: str
    command: str
    intact: bool


def recognise(folder: Path) -> list[Recognised]:
    """The files that have both the name and the beginning of a result."""
    found = []
    for layout in LAYOUTS:
        files = [folder / name for name, opening in layout.openings.items() if begins(folder / name, opening)]
        # A run leaves several files. One alone, such as a figure, may well be the user's.
        if len(files) > 1:
            finished = files[-1].stat().st_mtime + SLACK_SECONDS
            for file in files:
                intact = file.stat().st_mtime <= finished and ends_as_written(file)
                found.append(Recognised(file.name, layout.command, intact))
    return found


def begins(file: Path, opening: bytes) -> bool:
    """Whether this is a plain file whose first bytes match the pattern."""
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return re.match(opening, stream.read(OPENING_BYTES)) is not None


def ends_as_written(file: Path) -> bool:
    """False if a note has been added to the end of a table or a page."""
    if file.suffix == ".html":
        return file.read_bytes().rstrip().endswith(b"</html>")
    if file.suffix != ".csv":
        return True
    # Latin-1 decodes any bytes, and only the commas and quotes matter.
    with file.open(encoding="latin-1", newline="") as stream:
        return len({len(row) for row in csv.reader(stream)}) == 1
