"""Plain steps in single precision, for when times are short. Twice as many vectors move at once.

Long sums are cut into pieces that are added with Kahan's compensation, so a step errs by at most
`STEP_ERROR` of the sum of its terms' magnitudes, however many there are. A start whose distance
comes within the resulting allowance of ε is left for double precision to decide.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.chains.evolving.evolution import Evolution
from walklab.chains.evolving.tallies import SCALE, Mover, Read, leaps_between
from walklab.graphs.matrices import entry_rows
from walklab.native.jit import outer
from walklab.native.lanes import WIDTH, empty_blocks, fma, load, magnitude, splat, store
from walklab.native.prefetch import prefetch

LANES = 2 * WIDTH
ROUNDOFF = 2.0**-24
PIECE = 16  # terms of a product that are summed plainly
STEP_ERROR = (PIECE + 6) * ROUNDOFF
LEAST = 1e-20  # is added to every entry, so that no product is denormal, which would be slow
TERMS = 256  # of a distance are summed in single precision before the sum passes to double
WINDOW = 1024  # states that stay near each other when they are sorted, and are drawn for together
CACHED, LEAD = 30_000, 256  # past so many states, rows are asked for so many moves ahead
DRAW_PRICE, READ_PRICE = 20, 2  # of one entry


def screening_pays(evolution: Evolution, time: int, level: float) -> bool:
    """Whether plain steps are cheap enough at this time, and would leave few starts in doubt."""
    if not evolution.compiled or evolution.chain.jumps is not None:
        return False
    doubt = time * STEP_ERROR + TERMS * ROUNDOFF
    return time < 2 * evolution.degree(time) and doubt * max(time, 100) < level / 4


class Screen(Mover):
    lanes, threaded, spacing = LANES, True, 1.04

    def __init__(self, evolution: Evolution, pi: np.ndarray) -> None:
        links, n = evolution.chain.links, len(pi)
        # With the states in order of their moves, the processor foresees where each sum ends.
        moves = np.bincount(links.indices, minlength=n) + np.diff(links.indptr)
        order = np.lexsort((moves, np.arange(n) // WINDOW))
        self._place = np.argsort(order).astype(np.int32)
        ends = self._place[entry_rows(links)], self._place[links.indices]
        leaving = sp.csr_array((links.data.astype(np.float32), ends), links.shape)
        self._backward, self._forward = (
            (matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data)
            for matrix in (leaving, leaving.T.tocsr())
        )
        self._pi, self._step_price = pi[order], evolution.price(0, WIDTH)

    def price(self, times: Sequence[int], sketch: bool) -> float:
        each = sketch * DRAW_PRICE + READ_PRICE * len(times)
        return times[-1] * self._step_price + each * LANES * len(self._pi)

    def tally(self, rng: np.random.Generator, reads: Sequence[Read]) -> np.ndarray:
        n, marks = len(self._pi), np.empty((len(reads), len(self._pi)), np.int32)
        values, spare = empty_blocks(2, n, LANES, np.float32)
        means = np.zeros(LANES)
        for first in range(0, n, WINDOW):
            drawn = rng.random((min(WINDOW, n - first), LANES))
            drawn *= np.pi
            values[first : first + WINDOW] = np.tan(drawn, out=drawn)
            means += self._pi[first : first + WINDOW] @ drawn
        for read, leap, row in zip(reads, leaps_between(r.time for r in reads), marks, strict=True):
            for _ in range(leap):
                _step(*self._backward, values, spare)
                values, spare = spare, values
            _score(values, means.astype(np.float32), np.float32(2 * read.level), self._place, row)
        return marks

    def excess(self, read: Read) -> float:
        """A value errs by at most γ times an average of the |c|, and a score's slope is below
        0.65/ε. For any weights that sum to 1, E min(1, a·Σw|c|) ≤ (2a/π)·(1 + ln(1 + n/a)).
        Drawing c from 53 bits matters only in its far tails.
        """
        n, a = len(self._pi), 0.65 / read.level * self._error(read.time + 1) / 2
        return 2 * a / math.pi * (1 + math.log1p(n / a)) + math.sqrt(n * 2.0**-50) + 64 * ROUNDOFF

    def mixed(self, starts: np.ndarray, reads: Sequence[Read]) -> np.ndarray:
        times, levels = (np.array(each)[:, None] for each in zip(*reads, strict=True))
        return self._distances(starts, times.ravel(), 0.0) + self._allowance(times) <= levels

    def times(self, starts: np.ndarray, level: float, last: int, doubt: float = 0) -> np.ndarray:
        """When, from 1 to `last`, each of a block of starts mixes; −1 if never or in doubt."""
        times = np.arange(1, last + 1)
        distances, allowance = self._distances(starts, times, level), self._allowance(times) + doubt
        first = np.argmax(distances <= level + allowance[:, None], axis=0)
        sure = distances[first, np.arange(len(starts))] <= level - allowance[first]
        return np.where(sure, times[first], -1)

    def _distances(self, starts: np.ndarray, times: np.ndarray, enough: float) -> np.ndarray:
        """A row for each time. Once every start is within `enough`, the later rows are infinite."""
        room, distances = (
            empty_blocks(2, len(self._pi), LANES, np.float32),
            np.empty((len(times), LANES)),
        )
        room[0], distances[:] = 0, np.inf
        room[0, self._place[np.resize(starts, LANES)], np.arange(LANES)] = 1
        _measure(*self._forward, self._pi, room, times, enough, distances)
        return distances[:, : len(starts)]

    def _error(self, steps: Any) -> Any:
        return np.expm1(steps * (STEP_ERROR + len(self._pi) * LEAST))

    def _allowance(self, times: np.ndarray) -> np.ndarray:
        return self._error(times) + (TERMS + 4) * ROUNDOFF


@outer
def _step(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, old: np.ndarray, new: np.ndarray
) -> None:
    """new = the CSR matrix times old."""
    one, minus, piece = splat(np.float32(1)), splat(np.float32(-1)), np.uint64(PIECE)
    numbers, lead = old.reshape(-1), np.uint64(LEAD)
    fetched = np.uint64(len(indices) if len(old) > CACHED else 0)
    for i in range(len(old)):
        begin, end = indptr[i], indptr[i + 1]
        for k in range(begin + lead, min(end + lead, fetched)):
            prefetch(numbers, np.int64(indices[k]) * LANES)
            prefetch(numbers, np.int64(indices[k]) * LANES + LANES // 2)
        total, lost = splat(np.float32(LEAST)), splat(np.float32(0))
        for k in range(begin, min(begin + piece, end)):
            total = fma(splat(data[k]), load(old, indices[k]), total)
        while (begin := begin + piece) < end:
            for k in range(begin, min(begin + piece, end)):
                lost = fma(splat(data[k]), load(old, indices[k]), lost)
            larger = fma(one, lost, total)
            total, lost = larger, fma(minus, fma(minus, total, larger), lost)
        store(new, i, total)


@outer(fastmath={"reassoc"})
def _score(
    values: np.ndarray, means: np.ndarray, scale: np.float32, place: np.ndarray, marks: np.ndarray
) -> None:
    square = scale * scale
    for start in range(len(place)):
        row, total = values[np.uint32(place[start])], np.float32(0)
        for lane in range(len(row)):
            value = row[lane] - means[lane]
            total += square / (square + value * value)
        marks[start] = np.int32(SCALE * total)


@outer
def _measure(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    pi: np.ndarray,
    room: np.ndarray,
    times: np.ndarray,
    enough: float,
    distances: np.ndarray,
) -> None:
    laws, spare, now, one = room[0], room[1], 0, splat(np.float32(1))
    for turn in range(len(times)):
        while now < times[turn]:
            _step(indptr, indices, data, laws, spare)
            laws, spare, now = spare, laws, now + 1
        for lane in range(LANES):
            distances[turn, lane] = 0
        for top in range(0, len(pi), TERMS):
            total = splat(np.float32(0))
            for i in range(top, min(top + TERMS, len(pi))):
                gap = fma(one, splat(np.float32(-pi[i])), load(laws, i))
                total = fma(one, magnitude(gap), total)
            store(spare, 0, total)
            for lane in range(LANES):
                distances[turn, lane] += spare[0, lane] / 2
        further = False
        for lane in range(LANES):
            further |= distances[turn, lane] > enough
        if not further:
            return
