"""Repeating a run, to meet the rare and large contributions to its mean that it missed.

A run that missed them has too small a mean and too small an error, and no test of its own draws
can tell: they are also the likely draws of an h that has none. So the chains go on. Suppose that
m runs have met no stretch of draws that moves a run's mean by more than s. Then larger ones come
fewer than 3/m times in a run, with 95% confidence. If their sizes follow a power law of index a,
they average s·a/(a − 1), and add at most 3s·a/((a − 1)m) to the mean. The run is repeated until
that is a small part of its standard error.

A bounded h has no large stretches, but it may have long spells, in which it stays on one side of
its mean. These count in the same way. Where their sizes have a heavy tail, each repeat tends to
bring a larger one, which asks for more repeats, until the run is given up.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from walklab.sampling.diagnostics.batches import FINE_BATCHES, LONG_NOISE, Batches, Spread

#: Runs for each standard error in s. What is left is then 0.7 standard errors at a = 1.1, and
#: 0.2 at a = 1.5. No more than this many are made.
RUNS_PER_ERROR = 48
LONG_STRETCHES = 256  # to a run. They show an excursion that noise hides in short ones.
MOST_MEMORY = 2.5  # stretches. Those of a chain with only one time scale have less than 2.
SPELL_WEIGHT = 1 / 3  # By chance alone, the largest spell is three times the largest stretch.


class Repeats(NamedTuple):
    """What `runs` runs, with the first, show of each entry of h. `error` is that of one run.

    `unmet` is what the mean gains from stretches beyond the extremes of the first run, and
    `growth` is the largest spell as a multiple of the first run's.
    """

    mean: np.ndarray
    variance: np.ndarray
    error: np.ndarray
    unmet: np.ndarray
    growth: np.ndarray
    runs: int
    #: Whether they were as many as the largest contribution asks for.
    enough: bool


def repeated(
    first: Batches, seen: Spread, again: Callable[[], tuple[Batches, float]], stretches: int
) -> Repeats:
    """Repeat a run until that is enough, or until too many runs would be needed.

    `seen` is the spread of the `first` run. `again` makes another, and gives the largest spell of
    anything that h hides, in standard errors. A chain of each run is cut into at most `stretches`
    stretches, and into fewer if those are far from independent.
    """
    lengths = _lengths(first, seen, stretches)
    parts = [first.shares(seen.mean, length) for length in lengths]
    extremes = [(part.min(axis=(0, 1)), part.max(axis=(0, 1))) for part in parts]
    largest = firsts = _largest(first, parts[0], seen)
    spreads, hidden, unmet = [seen], 0.0, np.zeros((len(lengths), len(seen.mean)))
    while len(spreads) < (needed := _runs_needed(largest, hidden)) <= RUNS_PER_ERROR:
        run, spell = again()
        spreads.append(run.spread())
        parts = [run.shares(seen.mean, length) for length in lengths]
        for total, part, (lowest, highest) in zip(unmet, parts, extremes, strict=True):
            total += (part - part.clip(lowest, highest)).sum(axis=(0, 1))
        largest, hidden = np.fmax(largest, _largest(run, parts[0], seen)), max(hidden, spell)
    pooled = [(each.mean, each.variance, each.error**2, each.long_error**2) for each in spreads]
    mean, variance, square, long_square = np.mean(pooled, axis=0)
    # Swings of an irreversible chain cut Geyer's sum short. Long batches are then all there is.
    noise = 1 + (LONG_NOISE - 1) / np.sqrt(len(spreads))
    error = np.fmax(np.sqrt(square), np.sqrt(long_square) / noise)
    unmet = np.abs(unmet).max(axis=0) / max(len(spreads) - 1, 1)
    with np.errstate(invalid="ignore"):
        growth = largest[1] / firsts[1]
    return Repeats(mean, variance, error, unmet, growth, len(spreads), needed <= len(spreads))


def _lengths(run: Batches, seen: Spread, stretches: int) -> tuple[int, int]:
    """How many short stretches, and how many long ones, a series is cut into."""
    while stretches > 1:
        squares = np.square(run.shares(seen.mean, stretches)).sum(axis=(0, 1))
        if (seen.error**2 <= MOST_MEMORY * squares).all():
            break
        stretches //= 2
    return stretches, min(stretches, LONG_STRETCHES // run.series)


def _largest(run: Batches, short: np.ndarray, seen: Spread) -> np.ndarray:
    """Each entry's largest stretch and largest spell, in standard errors."""
    spell = np.fmax(largest_spell(run.shares(seen.mean, FINE_BATCHES)), largest_spell(short))
    with np.errstate(divide="ignore"):
        return np.array([np.abs(short).max(axis=(0, 1)), spell]) / seen.error


def _runs_needed(largest: np.ndarray, hidden: float) -> float:
    stretch, spell = largest.max(axis=1)
    return RUNS_PER_ERROR * float(max(stretch, SPELL_WEIGHT * max(spell, hidden)))


def largest_spell(shares: np.ndarray) -> np.ndarray:
    """From (series, time, entry), each entry's largest sum of shares in a row of one sign."""
    climb, turns = np.cumsum(np.abs(shares), axis=1), np.diff(shares > 0, axis=1)
    before = np.maximum.accumulate(climb[:, :-1] * turns, axis=1)
    climb[:, 1:] -= before
    return climb.max(axis=(0, 1))
