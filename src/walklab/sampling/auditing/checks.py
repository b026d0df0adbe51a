"""A check sets the mean of a function of the state against the value that the target implies.

The standard error comes from batch means. It is the largest of four, from batches of different
lengths and shapes, so that slowness, burn-in and chains that disagree all widen it. It is widened
again where the draws vary less than the target does, as they do before a rare event has been seen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from walklab.sampling.auditing.tally import Tally

BATCHES = 32
COARSE_BATCHES = 8
FAMILIES = 9  # that can convict; each has an equal share of the false-alarm rate
LIVELY_CELLS = 24
LIVELY_DRAWS = 64
LIVELY_DRAWS_PER_CHAIN = 10
UNSETTLED = 7  # by chance, coarse batches are this much noisier than cells once in 10^9 times


@dataclass(frozen=True)
class Checks:
    """A family of checks, with an entry for each in every array.

    A check is `lively` if the draws went back and forth often enough for its error to be trusted,
    and `unsettled` if large parts of the run disagree far more than small ones. `odd_group` is
    the group of chains that lies furthest from the rest.
    """

    family: str
    describe: Callable[[int], str]
    observed: np.ndarray
    expected: np.ndarray
    error: np.ndarray
    ess: np.ndarray
    lively: np.ndarray
    unsettled: np.ndarray
    odd_group: np.ndarray
    limit: float

    @cached_property
    def z(self) -> np.ndarray:
        miss = self.observed - self.expected
        return np.divide(miss, self.error, out=np.zeros_like(miss), where=self.error > 0)

    @property
    def failed(self) -> np.ndarray:
        return np.abs(self.z) > self.limit

    def statement(self, j: int) -> str:
        """What check j saw. A description without the word {often} is that of an event."""
        text, seen, due = self.describe(j), self.observed[j], self.expected[j]
        if "{often}" in text:
            return text.replace("{often}", "often" if seen > due else "seldom")
        shares = [f"{100 * share:.{4 if share < 0.999 else 8}g}%" for share in (seen, due)]
        return f"{text} in {shares[0]} of the draws, against {shares[1]} under the target"

    def worst(self, among: np.ndarray | bool = True) -> int:
        return int(np.argmax(np.where(among, np.abs(self.z), -1)))


class Gauge:
    """Makes checks from sums by cell."""

    def __init__(self, tally: Tally, false_alarm: float) -> None:
        self.tally, self.false_alarm = tally, false_alarm
        overall = np.c_[tally.log_f - tally.log_f[0], tally.ones - tally.ones[0]]
        variance = np.array([tally.mean((v - tally.mean(v)) ** 2) for v in overall.T])
        #: The autocorrelation time assumed for a check whose own cannot be measured.
        self.slowness = self._times(self._noise(tally.counts @ overall).max(axis=0), variance).max()

    def of_events(
        self, family: str, describe: Callable[[int], str], counts: np.ndarray, exact: np.ndarray
    ) -> Checks:
        """Of how often events happen, against their exact probabilities."""
        exact = np.clip(exact, 0, 1)
        # An event's probability is a sum of up to 2^24 terms, so it may be 1 less a rounding error.
        spread = np.maximum(exact * (1 - exact), 1e-12)
        crossings = self.tally.undecided_cells(counts)
        return self.checks(family, describe, counts, counts.sum(axis=0), spread, crossings, exact)

    def checks(
        self,
        family: str,
        describe: Callable[[int], str],
        sums: np.ndarray,
        squares: np.ndarray,
        expected_variance: np.ndarray,
        crossings: np.ndarray,
        expected: np.ndarray | float = 0.0,
    ) -> Checks:
        """`sums` has a row for each cell. `squares` is summed over all draws, and `crossings`
        counts the cells in which the function lay on both sides of its expected value.
        """
        size, count = self.tally.size, sums.shape[1]
        observed, noise = sums.sum(axis=0) / size, self._noise(sums)
        variance = np.maximum(squares / size - observed**2, 0)
        time = self._times(noise.max(axis=0), variance)
        enough = max(LIVELY_DRAWS, LIVELY_DRAWS_PER_CHAIN * self.tally.chains)
        crossed = crossings >= LIVELY_CELLS
        time = np.where(crossed, time, np.maximum(time, self.slowness))
        square_error = time * np.maximum(variance, expected_variance) / size
        groups, slices = self.tally.grid
        by_group = sums.reshape(groups, slices, count).sum(axis=1)
        by_group /= self.tally.sizes.reshape(groups, slices).sum(axis=1, keepdims=True)
        share = self.false_alarm / (FAMILIES * max(count, 1))
        return Checks(
            family,
            describe,
            observed,
            expected + np.zeros(count),
            error=np.sqrt(np.maximum(square_error, noise.max(axis=0))),
            ess=size / time,
            lively=crossed & (size / time >= enough),
            unsettled=crossed
            & (noise.max(axis=0) > UNSETTLED * np.maximum(noise[0], variance / size)),
            odd_group=np.abs(by_group - np.median(by_group, axis=0)).argmax(axis=0),
            limit=quantile(share / 2),
        )

    def _noise(self, sums: np.ndarray) -> np.ndarray:
        """The squared error of each mean: by cells, by batches, by chains and by times."""
        sizes, (groups, slices) = self.tally.sizes, self.tally.grid
        misses = (sums - np.outer(sizes, sums.sum(axis=0) / sizes.sum())) / sizes.sum()
        by_time = misses.reshape(groups, slices, sums.shape[1]).swapaxes(0, 1).reshape(misses.shape)
        cuts = (misses, len(sizes)), (misses, BATCHES), (misses, COARSE_BATCHES)
        return np.array([_spread(*cut) for cut in (*cuts, (by_time, COARSE_BATCHES))])

    def _times(self, noise: np.ndarray, variance: np.ndarray) -> np.ndarray:
        size = self.tally.size
        ratio = np.divide(noise, variance, out=np.zeros_like(noise), where=variance > 0)
        return np.clip(size * ratio, 1, size)


def quantile(tail: float) -> float:
    """How many standard errors a mean exceeds its expected value by, with probability `tail`."""
    return float(-stdtrit(BATCHES - 1, tail))


def _spread(misses: np.ndarray, batches: int) -> np.ndarray:
    pooled = np.add.reduceat(misses, np.arange(batches) * len(misses) // batches)
    return (pooled**2).sum(axis=0) * batches / (batches - 1)
