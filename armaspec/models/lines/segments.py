"""Find the pure tones of segments. A tone has one frequency, and in each segment an amplitude and a phase.

A line is steady within a segment, and a resonance wanders. So at a peak's frequency each stretch is fitted by
a sinusoid whose amplitude is a polynomial in time. A line puts nearly all its power into the constant term, a
resonance puts much into the next few, and the higher terms measure the background. Frequencies are in *bins*,
that is, cycles over one stretch.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg, special

from armaspec.interrupts import check_interrupt
from armaspec.models.likelihood import MIN_NOISE
from armaspec.models.lines.sinusoids import MIN_BACKGROUND, TAPER, WHITENING_ORDER, running_median
from armaspec.series.mean import Line
from armaspec.series.segmented import Segmented
from armaspec.types import Array, Matrix, Vector

# Each of a line's terms takes a degree of freedom from every segment. The search ends at one for this many
# points, or at enough for the harmonics of mains hum that matter.
POINTS_PER_TERM = 8
MAX_TERMS = 32
MAX_PROPOSALS = 24
MIN_LENGTH = 48
# More points than this add nothing to the search but time.
MAX_POINTS = 2**18
# Terms of the amplitude's polynomial: the constant, those that wandering fills, and all.
WANDERING = slice(1, 3)
TERMS = 8
# A strong line needs its slight wandering fitted too, up to this degree.
MAX_WANDER = 4
# Nearer to zero or to half the sampling rate, the terms meet their mirror images.
EDGE_BINS = 3.0
# A proposal keeps this far from the earlier ones.
RESOLUTION = 1.5
PADDING = 4
# The background is a running median over this many bins, of which a tapered line fills a third.
BACKGROUND_BINS = 24
# A weaker line, relative to the background in its bin, makes a bump that the flexible family can follow.
MIN_STRENGTH = 0.5
# The chance that noise alone passes for a line anywhere in the spectrum, or for a line's wandering.
FALSE_ALARM = 0.002
# A resonance that forgets its phase once in a stretch has this much more in the constant than in the next.
STEADINESS = 8.0
MIN_PROBABILITY = 0.95
# Of each variance's posterior, for that probability.
QUANTILES = (np.arange(40) + 0.5) / 40


class Stretches(NamedTuple):
    """Rows of one length, and where they are observed."""

    values: Matrix
    seen: Matrix

    def whitened(self, taps: Vector) -> "Stretches":
        """Filtered, and without any value that the filter makes from a gap or from before the start."""
        windows = np.lib.stride_tricks.sliding_window_view
        seen = windows(self.seen, len(taps), axis=1).all(axis=-1)
        values = windows(self.values, len(taps), axis=1) @ taps[::-1]
        level = np.vecdot(values, seen)[:, None] / np.maximum(seen.sum(axis=1, keepdims=True), 1)
        return Stretches(seen * (values - level), seen)

    def informative(self) -> "Stretches":
        """Those with at least twice as many values as a wandering line has regressors."""
        kept = self.seen.sum(axis=1) >= 4 * TERMS
        return Stretches(self.values[kept], self.seen[kept])

    def fit(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        """Each stretch's coefficients, and its coordinates in the rows made orthonormal in turn."""
        complete = self.seen.all(axis=1)
        grams = np.tile(rows @ rows.T, (len(complete), 1, 1))
        grams[~complete] = (self.seen[~complete, None] * rows) @ rows.T
        roots = np.linalg.cholesky(grams + 1e-10 * rows.shape[1] * np.eye(len(rows)))
        coordinates = np.linalg.solve(roots, (self.values @ rows.T)[..., None])
        return np.linalg.solve(roots.mT, coordinates)[..., 0], coordinates[..., 0]

    def waves(self, frequency: float, wander: int = 0) -> Matrix:
        """The regressors of this line."""
        length = self.values.shape[1]
        return np.array(
            list(Line(frequency, wander=wander).regressors(np.arange(length) - length / 2, length))
        )

    def explained(self, frequency: float) -> float:
        """The sum of squares that a tone explains."""
        return float(np.sum(self.fit(self.waves(frequency))[1] ** 2))

    def energies(self, frequency: float) -> Vector:
        """The sum of squares that each term of the amplitude's polynomial adds."""
        coordinates = self.fit(self.waves(frequency, TERMS - 1))[1]
        return np.sum(coordinates.reshape(-1, TERMS, 2) ** 2, axis=(0, 2))

    def less(self, line: Line, taps: Vector) -> "Stretches":
        """Without the line, which is fitted after whitening."""
        waves = self.waves(line.frequency, line.wander)
        white_waves = np.array([np.convolve(wave, taps, "valid") for wave in waves])
        return Stretches(self.values - self.whitened(taps).fit(white_waves)[0] @ waves, self.seen)

    def power(self, taper: Array | float, padding: int) -> Vector:
        """The mean periodogram, from 0 to half the sampling rate."""
        size = 2 * fft.next_fast_len(padding * self.values.shape[1] // 2 + 1, real=True)
        return np.mean(np.abs(fft.rfft(self.values * taper, size)) ** 2, axis=0)


def stretches_of(data: Segmented, length: int) -> Stretches:
    """Cut from every segment that is long enough, up to `MAX_POINTS`. Gaps keep their fillers."""
    values = []
    seen = []
    for group in data.groups:
        marks = np.zeros(group.length + data.differencing.degree)
        marks[group.gaps] = np.nan
        whole = group.length // length * length
        values.append(group.shared[:, -1, :whole].reshape(-1, length))
        pattern = ~np.isnan(data.differencing.apply(marks))[:whole].reshape(-1, length)
        seen.append(np.tile(pattern, (group.count, 1)))
    rows = np.vstack(values)
    kept = slice(None, None, -(-rows.size // max(MAX_POINTS, 2 * length)))
    return Stretches(rows[kept], np.vstack(seen)[kept])


def whitening_taps(stretches: Stretches) -> Vector:
    """From a smooth spectrum that ignores lines. The filter is short enough to keep half of the points."""
    length = stretches.values.shape[1]
    taper = np.polynomial.chebyshev.chebval(np.cos(2 * np.pi * (np.arange(length) + 0.5) / length), TAPER)
    background = running_median(stretches.power(taper, padding=1), BACKGROUND_BINS)
    autocovariance = fft.irfft(np.maximum(background, MIN_BACKGROUND * background.max()))
    order = min(WHITENING_ORDER, length // BACKGROUND_BINS)
    while order > 1 and stretches.whitened(np.ones(order + 1)).seen.sum() < stretches.seen.sum() / 2:
        order //= 2
    return np.r_[1, -linalg.solve_toeplitz(autocovariance[:order], autocovariance[1 : order + 1])]


def find_segment_lines(data: Segmented) -> tuple[Line, ...]:
    """In order of frequency. ``data`` is standardised without lines."""
    length = int(np.quantile(data.lengths, 0.25, weights=data.lengths, method="inverted_cdf"))
    if length < MIN_LENGTH:
        return ()
    stretches = stretches_of(data, length)
    tried: list[float] = []
    lines: list[Line] = []
    while len(tried) < MAX_PROPOSALS and np.mean(stretches.values**2) > MIN_NOISE**2:
        if sum(len(line.terms) for line in lines) >= min(MAX_TERMS, length / POINTS_PER_TERM):
            break
        check_interrupt()
        taps = whitening_taps(stretches)
        white = stretches.whitened(taps).informative()
        if len(white.values) == 0 or (frequency := highest_peak(white, tried)) is None:
            break
        frequency = refined(white, frequency, reach=0.5 / length)
        tried.append(frequency)
        energies = white.energies(frequency)
        if (probability := line_probability(energies, len(white.values), length / 2)) >= MIN_PROBABILITY:
            line = Line(frequency, None, probability, wander_of(energies, len(white.values)))
            lines.append(in_whole_segments(data, taps, line, length))
            stretches = stretches.less(line, taps)
    return tuple(sorted(lines))


def allowed_to_wander(data: Segmented, lines: tuple[Line, ...]) -> tuple[Line, ...]:
    """Named lines, with the wandering that the segments show. ``data`` is standardised without lines.

    Mains hum is never exactly at its named frequency, and what is left of it would make a sharp peak.
    """
    length = data.typical_length
    if length < MIN_LENGTH:
        return lines
    stretches = stretches_of(data, length)
    white = stretches.whitened(whitening_taps(stretches)).informative()
    count = len(white.values)

    def wander(line: Line) -> int:
        if count == 0 or min(line.frequency, 0.5 - line.frequency) * length < EDGE_BINS:
            return 0
        energies = white.energies(line.frequency)
        return wander_of(energies, count) if line_probability(energies, count) >= MIN_PROBABILITY else 0

    return tuple(line._replace(wander=wander(line)) for line in lines)


def highest_peak(white: Stretches, known: list[float]) -> float | None:
    """The frequency of the top that stands highest above its surroundings, if noise cannot explain it."""
    count, length = white.values.shape
    power = white.power(1.0, PADDING)
    bins = np.linspace(0, length / 2, len(power))
    level = running_median(power, 2 * PADDING * BACKGROUND_BINS) / special.gammaincinv(count, 0.5) * count
    threshold = max(special.gammainccinv(count, 2 * FALSE_ALARM / length) / count, 1 + MIN_STRENGTH)
    tops = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    tops = tops[
        (power[tops] > threshold * level[tops]) & (np.abs(bins[tops] - length / 4) < length / 4 - EDGE_BINS)
    ]
    distances = np.abs(np.subtract.outer(bins[tops], np.multiply(known, length)))
    tops = tops[distances.min(axis=1, initial=np.inf) > RESOLUTION]
    return float(bins[tops[power[tops].argmax()]] / length) if len(tops) else None


def refined(white: Stretches, frequency: float, reach: float) -> float:
    """The frequency within ``reach`` at which a tone explains most."""
    from scipy import optimize  # Slow to import, and seldom needed.

    best = optimize.minimize_scalar(
        lambda shift: -white.explained(frequency + shift * reach),
        bounds=(-1, 1),
        options={"xatol": 1e-7},
    )
    return float(frequency + best.x * reach)


def in_whole_segments(data: Segmented, taps: Vector, line: Line, length: int) -> Line:
    """Refine a line from stretches of this length. Longer segments tell it better, and need it so."""
    while 2 * length <= data.lengths.max():
        length *= 2
        white = stretches_of(data, length).whitened(taps).informative()
        if len(white.values) == 0:
            break
        frequency = refined(white, line.frequency, reach=0.5 / length)
        wander = max(line.wander, wander_of(white.energies(frequency), len(white.values)))
        line = line._replace(frequency=frequency, wander=wander)
    return line


def wander_of(energies: Vector, count: int) -> int:
    """The degree up to which the terms of ``count`` stretches stand out from the background."""
    background = energies[MAX_WANDER + 1 :]
    ratios = energies[1 : MAX_WANDER + 1] / background.mean()
    by_chance = special.fdtrc(2 * count, 2 * count * len(background), ratios)
    return int(np.flatnonzero(np.r_[True, (ratios > 1 + MIN_STRENGTH) & (by_chance < FALSE_ALARM)])[-1])


def line_probability(energies: Vector, count: int, searched_bins: float = 1.0) -> float:
    """That the constant term's excess over the background is `STEADINESS` times that of the next terms."""
    ratio = energies[0] / energies[1:].mean()
    if (
        special.fdtrc(2 * count, 2 * count * (TERMS - 1), ratio) > FALSE_ALARM / searched_bins
        or ratio < 1 + MIN_STRENGTH
    ):
        return 0.0

    def variances(own: Vector) -> Vector:
        return own.sum() / special.gammaincinv(count * len(own), QUANTILES)

    steady, wandering, background = np.ix_(
        variances(energies[:1]), variances(energies[WANDERING]), variances(energies[WANDERING.stop :])
    )
    return float(np.mean(steady - background > STEADINESS * np.maximum(wandering - background, 0)))
