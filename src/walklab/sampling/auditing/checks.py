"""A check sets the mean of a function over the draws against its mean over their partners.

Independent draws have a proven limit on the difference. For chains the standard error must be
estimated, and no rate of false alarms can be proved.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from walklab.native.jit import outer
from walklab.sampling.auditing.moves import Move
from walklab.sampling.auditing.quantities import Batch, Family
from walklab.sampling.diagnostics.fit import CONFIDENCE, margin

#: A sum of numbers with random signs, over the root of the sum of their squares, has tails at most
#: this many times the normal law's (Bentkus and Dzindzalieva, 2015).
SIGN_TAILS = 3.18
CELLS, BATCHES, COARSE_BATCHES = 128, 32, 8
LIVELY_CELLS = 24
DRIFT = 4  # A quantity that changes this many times its miss between the halves may be on its way.
UNSETTLED = 7  # by chance, coarse batches are this much noisier than cells once in 10^9 times


class Means(NamedTuple):
    """With an entry for each function. `error` is the standard error of the difference.

    It is `trusted` if the function went back and forth often, and is not drifting. It is
    `unsettled` if large parts of the run disagree far more than small ones, and `odd_group` is then
    the group of chains that lies furthest from the rest.
    """

    drawn: np.ndarray
    moved: np.ndarray
    error: np.ndarray
    trusted: np.ndarray
    unsettled: np.ndarray
    odd_group: np.ndarray


@dataclass(frozen=True)
class Checks:
    """A family of `count` checks under one move. A check fails if its `z` passes `limit`."""

    family: Family
    move: Move
    partners: Batch
    events: bool
    count: int
    #: Each check's share of the false-alarm rate.
    share: float
    means: Means
    limit: float

    @property
    def name(self) -> str:
        return f"{self.move.name}: {self.family.name}"

    @cached_property
    def miss(self) -> np.ndarray:
        return self.means.drawn - self.means.moved

    @cached_property
    def z(self) -> np.ndarray:
        rounding = 1e-12 * np.abs(self.means.drawn) + 1e-11
        return self.miss / np.maximum(self.means.error, rounding)

    @property
    def failed(self) -> np.ndarray:
        return np.abs(self.z) > self.limit

    def statement(self, j: int) -> str:
        """What check j saw."""
        text, seen, due = self.family.describe(j), self.means.drawn[j], self.means.moved[j]
        if not self.events:
            side = "higher" if seen > due else "lower"
            by = f"{abs(seen - due):.3g} {side}"
            return f"{text} is on average {by} in the draws than {self.move.where}"
        shares = [f"{100 * share:.{4 if share < 0.999 else 7}g}%" for share in (seen, due)]
        return f"{text} in {shares[0]} of the draws, against {shares[1]} {self.move.where}"

    def worst(self, among: np.ndarray | bool = True) -> int:
        return int(np.argmax(np.where(among, np.abs(self.z), -1)))


class Independent:
    """Given the two states of each pair, which of them is the draw is a fair coin."""

    def __init__(self, size: int) -> None:
        self.size = size

    def means(self, drawn: np.ndarray, moved: np.ndarray) -> Means:
        error = np.sqrt(_squared_differences(drawn, moved)) / self.size
        never = np.zeros(len(drawn), bool)
        return Means(drawn.mean(axis=1), moved.mean(axis=1), error, ~never, never, never)

    def limit(self, rate: float) -> float:
        return float(-ndtri(rate / (2 * SIGN_TAILS)))

    def margin(self, checks: Checks, exact: bool) -> float:
        """Hoeffding's, for differences of truth values. `exact` partners are independent too."""
        return margin(self.size) * math.sqrt(2 if exact else 4)

    @staticmethod
    def p_value(z: float) -> float:
        return float(2 * SIGN_TAILS * ndtr(-abs(z)))


class Batched:
    """The draws lie in order of *cells*: `grid[0]` groups of chains by `grid[1]` slices of time.

    A standard error is the largest of four, from batches of cells of different lengths and shapes,
    so that slowness, burn-in and chains that disagree all widen it. `overall` has the values of
    log f and of the total, whose slowness is assumed for events too rare to show their own.
    """

    def __init__(self, cell: np.ndarray, grid: tuple[int, int], overall: np.ndarray) -> None:
        self.cell, self.grid, self.size = cell, grid, len(cell)
        self.sizes = np.bincount(cell, minlength=grid[0] * grid[1])
        overall = overall - overall.mean(axis=1, keepdims=True)
        noise, variance = self._noise(self._sums(overall)).max(axis=0), overall.var(axis=1)
        self.slowness = np.clip(self.size * noise / np.maximum(variance, 1e-18), 1, self.size).max()

    def means(self, drawn: np.ndarray, moved: np.ndarray) -> Means:
        size, (groups, slices) = self.size, self.grid
        own, other = self._sums(drawn), self._sums(moved)
        seen, due = own.sum(axis=0) / size, other.sum(axis=0) / size
        noise, least = self._noise(own - other), _squared_differences(drawn, moved) / size**2
        lively, wider = np.ones(len(drawn), bool), np.ones(len(drawn))
        if drawn.dtype == bool:
            lively = ((own > 0) & (own < self.sizes[:, None])).sum(axis=0) >= LIVELY_CELLS
            # Draws that have seen too little of an event also show too little of its noise.
            wider[lively] = np.maximum((due * (1 - due))[lively] / (seen * (1 - seen))[lively], 1)
        variance = np.maximum(wider * noise.max(axis=0), least * np.where(lively, 1, self.slowness))

        def mean(sums: np.ndarray, cells: np.ndarray) -> np.ndarray:
            return sums[cells].sum(axis=-2) / np.maximum(self.sizes[cells].sum(-1), 1)[..., None]

        cells = np.arange(groups * slices).reshape(groups, slices)
        early, late = (mean(own, half.ravel()) for half in np.array_split(cells, 2, axis=1))
        by_group = mean(own - other, cells)
        return Means(
            seen,
            due,
            np.sqrt(variance),
            trusted=lively & (np.abs(late - early) < DRIFT * np.abs(seen - due)),
            unsettled=lively
            & (noise.max(axis=0) > UNSETTLED * np.maximum(noise[0], least) + 1e-18),
            odd_group=np.abs(by_group - np.median(by_group, axis=0)).argmax(axis=0),
        )

    def limit(self, rate: float) -> float:
        return float(-stdtrit(BATCHES - 1, rate / 2))

    def margin(self, checks: Checks, exact: bool) -> np.ndarray:
        return self.limit(2 * (1 - CONFIDENCE)) * checks.means.error

    def often_reached(self, values: np.ndarray) -> tuple[float, float]:
        """The range of the levels that many cells reach."""
        parts = [part for part in np.split(values, self.sizes.cumsum()[:-1]) if part.size]
        low, high = np.sort([[part.min() for part in parts], [part.max() for part in parts]])
        return low[LIVELY_CELLS], high[-1 - LIVELY_CELLS]

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """By cell and function."""
        events = values.dtype == bool
        sums = np.zeros((len(self.sizes), len(values)), np.int64 if events else np.float64)
        _add_up(np.ascontiguousarray(values, bool if events else np.float64), self.sizes, sums)
        return sums

    def _noise(self, sums: np.ndarray) -> np.ndarray:
        """The squared error of each mean: by cells, by batches, by chains and by times."""
        misses = (sums - np.outer(self.sizes, sums.sum(axis=0) / self.size)) / self.size
        by_time = misses.reshape(*self.grid, -1).swapaxes(0, 1).reshape(misses.shape)
        cuts = (misses, len(misses)), (misses, BATCHES), (misses, COARSE_BATCHES)
        return np.array([_spread(*cut) for cut in (*cuts, (by_time, COARSE_BATCHES))])


#: How far chance can take a difference. `means` takes a row of values for each function. A right
#: sampler passes `limit(rate)` standard errors with that probability. An event's miss falls short
#: of the true one by at most `margin`, at `CONFIDENCE`.
Gauge = Independent | Batched


@outer
def _add_up(values: np.ndarray, sizes: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(values)):
        first = 0
        for cell in range(len(sizes)):
            part, total = values[row][first : first + sizes[cell]], sums[cell, row]
            for at in range(len(part)):
                total += part[at]
            sums[cell, row], first = total, first + sizes[cell]


def _squared_differences(drawn: np.ndarray, moved: np.ndarray) -> np.ndarray:
    if drawn.dtype == bool:
        return np.bitwise_count(np.packbits(drawn ^ moved, axis=1)).sum(axis=1, dtype=np.float64)
    return ((drawn - moved) ** 2).sum(axis=1)


def _spread(misses: np.ndarray, batches: int) -> np.ndarray:
    pooled = np.add.reduceat(misses, np.arange(batches) * len(misses) // batches)
    return (pooled**2).sum(axis=0) * batches / (batches - 1)
