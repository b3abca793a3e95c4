"""Propose tones from the periodogram, one after another, and keep those that the evidence calls lines."""

from typing import Any

import numpy as np

from armaspec.errors import InputError
from armaspec.interrupts import check_interrupt
from armaspec.models.aliases import alias_turns
from armaspec.models.likelihood import MIN_NOISE
from armaspec.models.lines.evidence import Baseband, log_evidences
from armaspec.models.lines.segments import find_segment_lines
from armaspec.models.lines.sinusoids import BACKGROUND_BINS, Frame, Tone, periodogram, running_median
from armaspec.series.mean import Line
from armaspec.series.observations import Observations
from armaspec.series.regression import MAX_COLUMN_VALUES, Standardised, observed_span
from armaspec.series.segmented import Segmented
from armaspec.series.time.axis import TimeAxis
from armaspec.types import Vector
from armaspec.validation import as_vector

# A tide gauge has about as many lines that matter. Weaker ones are left to the flexible family.
MAX_LINES = 32
MAX_NAMED_LINES = 100
MAX_PROPOSALS = 40
# Each line takes three degrees of freedom, and may have one of this many.
DOF_PER_LINE = 16
MIN_POINTS = 40
# A peak is proposed if it stands this many log units above the highest that noise gives.
ABOVE_NOISE = 3.0
# The next few are measured in bins, that is, cycles over the whole record.
# A slower cycle cannot be told from a trend, nor a faster one from its own mirror image.
EDGE_BINS = 4.0
# Closer tones are not resolved.
RESOLUTION = 1.0
# Tones this close are fitted together, and judged together.
NEIGHBOUR_BINS = 16.0
MAX_NEIGHBOURS = 5
MAX_BLOCKS = 64
PADDING = 2
# At 0.9 about one in twenty of the sharpest resonances gets a line in 100 points, and far fewer in more.
MIN_PROBABILITY = 0.9


def named_lines(frequencies: Any, fs: float, label: str) -> tuple[Line, ...]:
    """From a user's frequencies, in cycles per unit of time."""
    given = np.unique(as_vector(frequencies, "lines"))
    if len(given) > MAX_NAMED_LINES:
        raise InputError(f"lines names {len(given):,} frequencies; the limit is {MAX_NAMED_LINES}.")
    if np.any((given <= 0) | (given >= fs / 2)):
        raise InputError(
            f"A line's frequency must lie between 0 and fs/2 = {fs / 2:g} {label}, not at either. "
            "For a cycle of two samples, use period=2."
        )
    return tuple(Line(float(frequency / fs)) for frequency in given)


def only_lines(lines: tuple[Line, ...], axis: TimeAxis) -> InputError:
    """The refusal of a series of which its lines leave nothing."""
    frequencies = ", ".join(f"{line.frequency * axis.fs:.6g}" for line in lines)
    return InputError(
        f"The series is a sum of pure tones without noise, at {frequencies} {axis.frequency_label}. "
        "It has lines, and no spectral density to estimate."
    )


def find_lines(observations: Observations, data: Standardised) -> tuple[Line, ...]:
    """In order of frequency. ``data`` is the series standardised without lines."""
    if isinstance(data, Segmented):
        return find_segment_lines(data)
    room = (MAX_COLUMN_VALUES // len(observations.values) - len(data.columns)) // len(Line(0.0, 0.0).terms)
    limit = min(MAX_LINES, data.dof // DOF_PER_LINE, room)
    # Where gaps make aliases, a line's frequency cannot be told.
    if data.dof < MIN_POINTS or limit < 1 or len(alias_turns(data)):
        return ()
    times = np.arange(len(observations.values)) - (len(observations.values) - 1) / 2
    frame = Frame(data, times[observed_span(observations.values)])
    tones, residual = propose(frame)
    judged: dict[Tone, float] = {}
    while waiting := [tone for tone in tones if tone not in judged]:
        judged |= judge(frame, neighbours(waiting[0], waiting, data.length), residual)
    kept = [tone for tone in tones if judged[tone] >= MIN_PROBABILITY][:limit]
    probabilities = [judged[tone] for tone in kept]
    if len(kept) < len(tones):
        # Tones that were no lines have pulled on their neighbours' frequencies.
        residual = residual + sum(frame.signal(tone) for tone in tones if tone not in kept)
    kept = settle(frame, kept, residual)
    return tuple(
        sorted(tone.line._replace(probability=p) for tone, p in zip(kept, probabilities, strict=True))
    )


def neighbours(tone: Tone, tones: list[Tone], length: int) -> list[Tone]:
    """The tone and those nearest to it, in the order of ``tones``."""
    distances = np.abs(np.array([other.frequency for other in tones]) - tone.frequency) * length
    nearest = np.argsort(distances, kind="stable")[:MAX_NEIGHBOURS]
    return [tones[index] for index in sorted(nearest) if distances[index] < NEIGHBOUR_BINS]


def refit(frame: Frame, tones: list[Tone], group: list[Tone], residual: Vector) -> tuple[list[Tone], Vector]:
    """Fit a ``group`` of the tones again. ``residual`` is what all of them leave."""
    series = residual + sum(frame.signal(tone) for tone in group if tone.a or tone.b)
    better = dict(zip(group, frame.refined(group, series), strict=True))
    return [better.get(tone, tone) for tone in tones], series - sum(map(frame.signal, better.values()))


def settle(frame: Frame, tones: list[Tone], residual: Vector) -> list[Tone]:
    """Fit each tone once more, now that the others are known."""
    for index in range(len(tones)):
        tones, residual = refit(frame, tones, [tones[index]], residual)
    return tones


def propose(frame: Frame) -> tuple[list[Tone], Vector]:
    """Tones in the order found, and what they leave of the series."""
    length = frame.data.length
    residual = frame.data.columns[-1]
    tones: list[Tone] = []
    tried: list[float] = []
    while len(tried) < MAX_PROPOSALS and np.mean(residual**2) > MIN_NOISE**2:
        check_interrupt()
        frame.learn_background(residual)
        frequency = highest_peak(frame.whitened(residual), [*tried, *(tone.frequency for tone in tones)])
        if frequency is None:
            break
        tried.append(frequency)
        more = [*tones, Tone(frequency, 0.0, 0.0)]
        more, left = refit(frame, more, neighbours(more[-1], more, length), residual)
        if are_resolved(more, length) and all(map(frame.stands_apart, neighbours(more[-1], more, length))):
            tones, residual = more, left
    return tones, residual


def are_resolved(tones: list[Tone], length: int) -> bool:
    """Whether they keep their distance from each other, from zero and from half the sampling rate."""
    bins = np.sort([tone.frequency * length for tone in tones])
    edge = EDGE_BINS - RESOLUTION
    return bool(np.diff(np.r_[edge, bins, length / 2 - edge]).min() > RESOLUTION / 2)


def highest_peak(white: Vector, known: list[float]) -> float | None:
    """The frequency of the highest ordinate that stands out from its surroundings and is not ``known``."""
    power = periodogram(white, PADDING)
    bins = np.linspace(0, len(white) / 2, len(power))
    # The median of an exponential variable is log 2 times its mean.
    level = running_median(power, 2 * PADDING * BACKGROUND_BINS) / np.log(2)
    tops = np.flatnonzero(power > level * (np.log(len(white) / 2) + ABOVE_NOISE))
    tops = tops[(bins[tops] > EDGE_BINS) & (bins[tops] < bins[-1] - EDGE_BINS)]
    distances = np.abs(np.subtract.outer(bins[tops], np.multiply(known, len(white))))
    tops = tops[distances.min(axis=1, initial=np.inf) > RESOLUTION]
    return float(bins[tops[power[tops].argmax()]] / len(white)) if len(tops) else None


def judge(frame: Frame, group: list[Tone], residual: Vector) -> dict[Tone, float]:
    """Each tone's probability of being a line, given that those before it are."""
    logs = log_evidences(baseband(frame, group, residual), frame.data.length / 2)
    probabilities = np.exp(logs - np.logaddexp.reduce(logs))
    at_least = np.cumsum(probabilities[::-1])[::-1]
    return {tone: float(min(probability, 1.0)) for tone, probability in zip(group, at_least[1:], strict=True)}


def baseband(frame: Frame, group: list[Tone], residual: Vector) -> Baseband:
    """The whitened series with these tones put back, shifted down by the first one's frequency."""
    white = frame.whitened(residual)
    length = len(white)
    centre = group[0].frequency
    # The band must not reach zero or half the sampling rate, where it would meet its mirror image.
    blocks = int(np.clip(2 * length * min(centre, 0.5 - centre), 2 * EDGE_BINS, min(MAX_BLOCKS, length // 4)))
    edges = np.linspace(0, length, blocks + 1).astype(int)
    seen = np.ones(len(frame.from_middle))
    seen[frame.data.gaps] = 0
    seen = seen[-length:]
    counts = np.add.reduceat(seen, edges[:-1])
    kept = counts > np.diff(edges) / 2
    times = frame.from_middle[-length:]

    def averaged(values: Any) -> Any:
        return np.add.reduceat(values * seen, edges[:-1])[kept] / np.sqrt(counts[kept])

    values = averaged(white * np.exp(-2j * np.pi * centre * times))
    rows = np.array([averaged(np.exp(2j * np.pi * (tone.frequency - centre) * times)) for tone in group])
    # A tone is put back as a pure complex one, so that its mirror image cannot pass for wandering.
    taps = np.convolve(frame.taps, frame.data.differencing.polynomial)
    for tone, row in zip(group, rows, strict=True):
        response = taps @ np.exp(-2j * np.pi * tone.frequency * np.arange(len(taps)))
        values = values + response * complex(tone.a, -tone.b) / 2 * row
    return Baseband(((edges[:-1] + edges[1:]) / (2 * length))[kept], values, rows)
