"""Repeating a run, to meet the rare and large contributions to its mean that it missed.

A run that missed them has too small a mean and too small an error, and no test of its own draws
can tell: they are also the likely draws of an h that has none. So the chains go on. Suppose that
m runs have met no stretch that moves a run's mean by more than s. Then larger stretches come
fewer than 3/m times in a run, with 95% confidence. If their sizes follow a power law of index a,
they average s·a/(a − 1), and add at most 3s·a/((a − 1)m) to the mean. The run is repeated until
that is a small part of its standard error.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from walklab.sampling.diagnostics.batches import LONG_NOISE, Batches, Spread

#: Runs for each standard error in s. What is left is then 0.7 standard errors at a = 1.1, and
#: 0.2 at a = 1.5. No more than this many are made.
RUNS_PER_ERROR = 48
EXCURSIONS = 256  # Batches so few to a run show a long stay, which short ones cut into pieces.


class Repeats(NamedTuple):
    """What `runs` runs, with the first, show of each entry of h. `error` is that of one run.

    `unmet` is what the mean gains from stretches beyond the extremes of the first run.
    """

    mean: np.ndarray
    variance: np.ndarray
    error: np.ndarray
    unmet: np.ndarray
    runs: int


def repeated(
    first: Batches, seen: Spread, again: Callable[[], Batches], stretches: int
) -> Repeats | None:
    """None if a stretch moved the mean by more than a standard error.

    `seen` is the spread of the `first` run, and `again` makes another. A chain of each is cut into
    `stretches` stretches, which should be about independent.
    """
    lengths = stretches, min(stretches, EXCURSIONS // first.series)

    def shares(run: Batches) -> list[np.ndarray]:
        return [run.shares(seen.mean, length) for length in lengths]

    def runs_needed(short: np.ndarray) -> float:
        with np.errstate(divide="ignore"):
            return RUNS_PER_ERROR * float((np.abs(short).max(axis=0) / seen.error).max())

    parts = shares(first)
    extremes = [(part.min(axis=0), part.max(axis=0)) for part in parts]
    needed, spreads = runs_needed(parts[0]), [seen]
    unmet = np.zeros((len(lengths), len(seen.mean)))
    while len(spreads) < needed:
        if needed > RUNS_PER_ERROR:
            return None
        spreads.append((run := again()).spread())
        parts = shares(run)
        unmet += [
            beyond(part, *ends).sum(axis=0) for part, ends in zip(parts, extremes, strict=True)
        ]
        needed = max(needed, runs_needed(parts[0]))
    pooled = [(each.mean, each.variance, each.error**2, each.long_error**2) for each in spreads]
    mean, variance, square, long_square = np.mean(pooled, axis=0)
    error = np.fmax(np.sqrt(square), np.sqrt(long_square) / LONG_NOISE)
    unmet = np.abs(unmet).max(axis=0) / max(len(spreads) - 1, 1)
    return Repeats(mean, variance, error, unmet, len(spreads))


def beyond(values: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """How far each value lies outside a range, with its sign."""
    return values - values.clip(lowest, highest)
