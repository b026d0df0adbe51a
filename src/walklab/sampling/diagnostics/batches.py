"""Sums of h over batches of consecutive draws, and the error of its mean that they show.

The variance of the mean is the sum of all covariances between the batches. They are added up until
they fade into noise (Geyer, Practical Markov chain Monte Carlo, 1992). Averaging over a batch takes
out what changes quickly, so a slow drift shows even under a great deal of noise.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from walklab.errors import InputError
from walklab.native.jit import outer
from walklab.native.threads import in_parallel, threads

BATCHES = 1_024  # over all chains
FEWEST_BATCHES, MOST_SUMS = 64, 1 << 21  # An h with very many entries gets fewer batches.
FINE_BATCHES, FINE_SUMS = 1 << 18, 1 << 20  # One with few has its batches kept in finer pieces.
PARTS = 16  # A series has at least this many batches, and the first of these parts is its opening.
LONG_BATCHES = 32
LONG_NOISE = 1.13  # One time in six, chance makes the long batches' error this much too large.
ENTRIES_AT_ONCE = 1 << 10
PADDING = 16  # numbers between what two threads write


class Spread(NamedTuple):
    """What the batches show of each entry of h. An `error` is a standard deviation of the mean."""

    mean: np.ndarray
    variance: np.ndarray
    error: np.ndarray
    #: From a few long batches, and from whole chains: rough, but they assume less.
    long_error: np.ndarray
    chains_error: np.ndarray
    #: How many batches in a row are worth one independent batch.
    memory: np.ndarray
    #: About how many separate batches make up the variance. It is small if h has rare events.
    events: np.ndarray
    #: The skewness of the mean.
    skew: np.ndarray
    #: How far leaving out the opening would move the mean, and that move's size by chance alone,
    #: as a multiple of `error`.
    drift: np.ndarray
    chance_drift: float
    batches: int


class Batches:
    """Running sums for `chains` chains of `draws` draws each.

    A series is one chain or, where there are many, a group of chains that are added together.
    """

    def __init__(self, chains: int, draws: int) -> None:
        self._chains, self._draws, self._drawn = chains, draws, 0
        self._scale = -np.inf

    def add(self, values: np.ndarray, log_weights: np.ndarray | None = None) -> None:
        """Take in h at the next draws, by chain and draw. Each draw may have a weight."""
        if self._drawn == 0:
            self._begin(values)
        values = np.ascontiguousarray(values).reshape(*values.shape[:2], -1)
        weights = np.empty((0, 0)) if log_weights is None else self._rescaled(log_weights)
        rest = self._origin, self._cuts, self._ends, self._drawn, self._sums, self._totals

        def add_up(group: tuple[int, int]) -> None:
            _add_up(values, weights, *rest, self._squares, *group)

        groups = min(threads(), self.series)
        in_parallel(add_up, pairwise(self.series * group // groups for group in range(groups + 1)))
        self._drawn += values.shape[1]

    def _begin(self, values: np.ndarray) -> None:
        self.shape = values.shape[2:]
        self._origin = values[0, 0].astype(np.float64).ravel()  # Sums about it cancel little.
        entries = len(self._origin)
        batches = min(BATCHES, max(MOST_SUMS // max(entries, 1), FEWEST_BATCHES))
        self.series = series = min(self._chains, batches // PARTS)
        pieces = max(min(FINE_BATCHES, FINE_SUMS // max(entries, 1)) // batches, 1)
        length = min(batches // series * pieces, self._draws)
        self._cuts = np.arange(series + 1) * self._chains // series
        self._ends = np.arange(1, length + 1) * self._draws // length
        self._sums, self._totals = np.zeros((series, length, entries)), np.zeros((series, length))
        self._squares = np.zeros((series, entries + PADDING))

    def _rescaled(self, log_weights: np.ndarray) -> np.ndarray:
        """Weights as shares of the largest so far, so that none overflows."""
        if (largest := float(log_weights.max())) > self._scale:
            for sums in (self._sums, self._totals, self._squares):
                sums *= np.exp(self._scale - largest)
            self._scale = largest
        return np.exp(log_weights - np.nan_to_num(self._scale))

    def shares(self, about: np.ndarray, length: int) -> np.ndarray:
        """The parts of (mean − `about`), by series, up to `length` batches, and entry."""
        sums, totals = _merged(self._sums, length), _merged(self._totals, length)
        return (sums - totals[..., None] * (about - self._origin)) / totals.sum()

    def spread(self, most: int = BATCHES) -> Spread:
        """What the sums show once neighbouring batches are merged into about `most`."""
        length = max(most // self.series, PARTS)
        sums, totals = _merged(self._sums, length), _merged(self._totals, length)
        opening = -(-totals.shape[1] // PARTS)
        total, rest = totals.sum(), totals[:, opening:].sum()
        if total == 0:
            raise InputError("reweight is -inf at every draw: the chain never came to where f > 0.")
        if not np.isfinite(self._squares).all():
            raise InputError("h is so large that its square overflows. Divide it by a constant.")
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = sums.sum(axis=(0, 1)) / total
            variance = (self._squares[:, :-PADDING].sum(axis=0) / total - mean**2).clip(0)
            parts = []
            for first in range(0, len(mean), ENTRIES_AT_ONCE):
                some = slice(first, first + ENTRIES_AT_ONCE)
                shares = (sums[..., some] - totals[..., None] * mean[some]) / total
                drift = shares[:, :opening].sum(axis=(0, 1)) * total / rest
                parts.append([*_shown_by(shares), np.abs(drift)])
            chance = float(np.sqrt(total / rest - 1))
        columns = np.concatenate(parts, axis=1)
        return Spread(self._origin + mean, variance, *columns, chance, totals.size)  # type: ignore[call-arg]


def memory_of(deviations: np.ndarray) -> np.ndarray:
    """1 + 2·Σ correlations along axis 1 of (series, time, entries), whose mean is 0."""
    length = deviations.shape[1]
    size = next_fast_len(2 * length + 2, real=True)
    power = np.square(np.abs(rfft(deviations, size, axis=1))).sum(axis=0)
    covariances = irfft(power, size, axis=0)[: length + length % 2]
    # In a reversible chain the sums of neighbouring covariances are positive, and fall.
    pairs = np.minimum.accumulate(covariances[::2] + covariances[1::2], axis=0).clip(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return (2 * pairs.sum(axis=0) / covariances[0] - 1).clip(0)


def _shown_by(shares: np.ndarray) -> list[np.ndarray]:
    """The fields of a `Spread` from `error` to `skew`, from each batch's share in the error."""
    size = np.sqrt(np.square(shares).sum(axis=(0, 1)))
    units = shares / np.where(size > 0, size, np.inf)
    memory, squares = memory_of(units), np.square(units)
    lasting = np.fmax(memory / 2, 1)  # An event that lasts L batches gives a memory near 2L.
    fourth = np.square(squares).sum(axis=(0, 1))
    return [
        np.nan_to_num(size * np.sqrt(memory)),
        _error_of_sum(_merged(shares, max(LONG_BATCHES // len(shares), 1))),
        _error_of_sum(_merged(shares, 1)),
        memory,
        (size > 0) / fourth.clip(1e-300) / lasting,
        (squares * units).sum(axis=(0, 1)) * np.sqrt(lasting),
    ]


def _merged(sums: np.ndarray, length: int) -> np.ndarray:
    """Neighbouring batches added together, until a series has at most `length`."""
    if sums.shape[1] <= length:
        return sums
    return np.add.reduceat(sums, np.arange(length) * sums.shape[1] // length, axis=1)


def _error_of_sum(shares: np.ndarray) -> np.ndarray:
    """If the batches are independent; NaN if there is only one."""
    count = shares.shape[0] * shares.shape[1]
    return np.sqrt(
        np.square(shares).sum(axis=(0, 1)) * (count / (count - 1) if count > 1 else np.nan)
    )


@outer
def _add_up(
    values: np.ndarray,
    weights: np.ndarray,
    origin: np.ndarray,
    cuts: np.ndarray,
    ends: np.ndarray,
    drawn: int,
    sums: np.ndarray,
    totals: np.ndarray,
    squares: np.ndarray,
    first: int,
    last: int,
) -> None:
    first_batch = 0
    while ends[first_batch] <= drawn:
        first_batch += 1
    for series in range(first, last):
        seconds = squares[series]
        for chain in range(cuts[series], cuts[series + 1]):
            batch, begin = first_batch, 0
            while begin < values.shape[1]:
                end, total = min(ends[batch] - drawn, values.shape[1]), 0.0
                firsts = sums[series, batch]
                for draw in range(begin, end):
                    row, weight = values[chain, draw], weights[chain, draw] if len(weights) else 1.0
                    total += weight
                    for j in range(len(row)):
                        offset = row[j] - origin[j]
                        firsts[j] += weight * offset
                        seconds[j] += weight * offset * offset
                totals[series, batch] += total
                batch, begin = batch + 1, end
