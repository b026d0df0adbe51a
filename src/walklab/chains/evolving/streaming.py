"""Settling the suspects that the sieve leaves, by work that adds up across threads and machines.

1. A *pilot* of a few blocks of sketch vectors shows roughly how far each suspect is from mixing.
2. As many more blocks stream by as are worth their price. Each clears the suspects that it can.
3. The slowest that are left are evolved, as far as the budget goes.

If all are cleared by the sieve's time, that is the mixing time. If the budget will not do, the
sketches are read at later times too, and the first at which everybody is cleared is an upper bound.
Several levels ε share their blocks.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from walklab.chains.evolving.budget import OverBudget
from walklab.chains.evolving.sieve import Sieve
from walklab.chains.evolving.tallies import Mover, Read
from walklab.chains.seeds import generator
from walklab.native.threads import in_parallel, threads
from walklab.progress import announce

FEW = 8  # blocks of suspects are simply evolved
PILOT = 6  # blocks
HORIZONS = (2.2, 6, 20)  # how far past the sieve's time each pilot reads, until one clears all
SKETCH_SHARE = 0.8  # of the budget that is left; the rest is for evolving the slowest

#: `crew(work, count, request)` is the sum of `work` over any split of `range(count)`. What decides
#: that work is in `request`.
Crew = Callable[[Callable[[range], np.ndarray], int, Any], np.ndarray]


def alone(work: Callable[[range], np.ndarray], count: int, request: Any) -> np.ndarray:
    return work(range(count))


class Stream:
    """The rest of one sieve's work. Unless it is the `last_resort`, it does not seek a bracket."""

    def __init__(self, sieve: Sieve, mover: Mover, last_resort: bool) -> None:
        self.sieve, self.mover, self.last_resort = sieve, mover, last_resort
        self.budget, self.failure = sieve.evolution.budget, sieve.failure / 4 / (len(HORIZONS) + 1)
        #: When each start is known to have mixed.
        self._mixed_by = np.full(sieve.evolution.n, np.inf)
        #: The last pass's times, and each start's tally for one block at each.
        self._times: list[int] = []
        self._marks = np.empty((0, 0))

    @property
    def time(self) -> int:
        return max(self.sieve.time, int(self.sieve.found.lower), 1)

    def pilot(self, horizon: float) -> tuple[list[int], int]:
        """The times to read at and the number of blocks, for a first look at the suspects."""
        blocks = len(self.sieve.suspects) / self.mover.lanes
        if self._evolvable(self.budget.left) >= len(self.sieve.suspects):
            return [self.time], PILOT * (blocks > 4 * FEW and not self._times)
        if self.sieve.found.upper < math.inf or (self._times and not self.last_resort):
            return [], 0
        times = self._spaced(self.time * horizon if self.last_resort else self.time)
        while len(times) > 1 and self.mover.price(times[-1:], True) > self.budget.left:
            times.pop()
        while len(times) > 1 and self.mover.price(times, True) > self.budget.left / 2:
            times = times[::-2][::-1]
        if self._times and times[-1] <= self._times[-1]:
            return [], 0
        affordable = self.budget.left / self.mover.price(times, True)
        return times, int(min(PILOT, max(affordable / 3, min(affordable, 1))))

    def main_pass(self) -> tuple[list[int], int]:
        """What the pilot says will settle the time at the least cost, or else bracket it best."""
        if not (self._times and len(self.sieve.suspects)):
            return [], 0
        now, each = [self.time], self.mover.price([self.time], False) / self.mover.lanes
        counts = np.unique(np.geomspace(PILOT, 6 * 10**4, 60).astype(int)).tolist()
        costs = {0: each * len(self.sieve.suspects)} | {
            blocks: blocks * self.mover.price(now, True) + each * left
            for blocks, left in zip(counts, self._uncleared(self.time, counts), strict=True)
        }
        if costs[cheapest := min(costs, key=costs.__getitem__)] <= self.budget.left:
            return now, cheapest
        share, times, blocks = SKETCH_SHARE * self.budget.left, now, 0
        for last in (time for time in self._times if self.last_resort and time >= self.time):
            times = self._spaced(last)
            blocks = int(min(share / self.mover.price(times, True), counts[-1]))
            few = self._evolvable(self.budget.left - share) / 2
            if blocks and self._uncleared(last, [blocks])[0] <= few:
                break
        return times, blocks * (blocks > PILOT)

    def take_tallies(self, times: list[int], blocks: int, tallies: np.ndarray) -> None:
        sieve, failure = self.sieve, self.failure / len(times)
        for time, tally in zip(times, tallies, strict=True):
            cleared = tally > self.mover.pass_mark(sieve.read(time), blocks, failure)
            self._mixed_by[cleared & (time < self._mixed_by)] = time
        self._times, self._marks = times, tallies.astype(np.float32) / blocks
        slowness = -self._marks.sum(axis=0)[sieve.suspects], self._mixed_by[sieve.suspects]
        sieve.suspects, sieve.sketched = sieve.suspects[np.lexsort(slowness)[::-1]], True
        self._note()
        with suppress(OverBudget):
            sieve.evolve_first()
        self._note()

    def to_evolve(self) -> np.ndarray:
        """The slowest suspects, if there are many, as far as the budget goes. They are paid for."""
        suspects, lanes = self.sieve.suspects, self.mover.lanes
        count = min(len(suspects), self._evolvable(self.budget.left) - 3 * lanes)
        if count <= FEW * lanes or not (count == len(suspects) or self.last_resort):
            return suspects[:0]
        self.budget.spend(math.ceil(count / lanes) * self.mover.price([self.time], False))
        return suspects[:count]

    def finish(self, mixed: np.ndarray) -> None:
        """Evolve in double precision whoever is not among those just seen `mixed`."""
        self._mixed_by[mixed] = np.minimum(self._mixed_by[mixed], self.time)
        self._note()
        if self.last_resort or self._evolvable(self.budget.left) >= len(self.sieve.suspects):
            with suppress(OverBudget):
                while len(self.sieve.suspects):
                    self.sieve.evolve_first()
                    self._note()

    def _note(self) -> None:
        sieve = self.sieve
        sieve.suspects = sieve.suspects[self._mixed_by[sieve.suspects] > self.time]
        sieve.all_mixed(max(float(self._mixed_by[sieve.suspects].max(initial=0)), self.time))

    def _evolvable(self, work: float) -> int:
        blocks = min(work / self.mover.price([self.time], False), self.sieve.evolution.n + 3)
        return int(blocks) * self.mover.lanes

    def _spaced(self, last: float) -> list[int]:
        count = math.ceil(math.log(last / self.time, self.mover.spacing)) + 1
        factors = np.geomspace(1, last / self.time, min(count, 24)).tolist()
        return sorted({self.time + round(self.time * (factor - 1)) for factor in factors})

    def _uncleared(self, time: int, counts: list[int]) -> list[int]:
        """How many suspects the pilot expects to be left at `time` by each number of blocks."""
        nearest = np.argmin([abs(float(other - time)) for other in self._times])
        marks, read = np.sort(self._marks[nearest, self.sieve.suspects]), self.sieve.read(time)
        needed = [self.mover.pass_mark(read, blocks, self.failure) / blocks for blocks in counts]
        return np.searchsorted(marks, needed).tolist()


def settle(streams: Sequence[Stream], crew: Crew = alone) -> None:
    """Finish streams that share a mover. The `crew` is called twice, for all the costly work."""
    for number, horizon in enumerate(HORIZONS):
        _sketch(streams, [stream.pilot(horizon) for stream in streams], number, alone)
    _sketch(streams, [stream.main_pass() for stream in streams], len(HORIZONS), crew)
    _evolve(streams, crew)


def _sketch(
    streams: Sequence[Stream], wishes: list[tuple[list[int], int]], purpose: int, crew: Crew
) -> None:
    mover, sieve = streams[0].mover, streams[0].sieve
    # Two streams may share a read, but a tally is judged by its own number of blocks.
    wanted: set[tuple[Read, int]] = set()
    for stream, (times, blocks) in zip(streams, wishes, strict=True):
        if blocks:
            stream.budget.spend(min(blocks * mover.price(times, True), stream.budget.left))
            wanted |= {(stream.sieve.read(time), blocks) for time in times}
    reads = sorted(wanted)

    def add_block(number: int) -> tuple[Any, np.ndarray]:
        rows = [row for row, (_, blocks) in enumerate(reads) if number < blocks]
        rng = generator(sieve.evolution.chain, sieve.seed, 3, purpose, number)
        return rows, mover.tally(rng, [reads[row][0] for row in rows])

    work = partial(_summed, mover, "Sketching", (len(reads), len(sieve.pi)), add_block)
    tallies = crew(work, max((blocks for _, blocks in reads), default=0), reads)
    for stream, (times, blocks) in zip(streams, wishes, strict=True):
        if blocks:
            rows = [reads.index((stream.sieve.read(time), blocks)) for time in times]
            stream.take_tallies(times, blocks, tallies[rows])


def _evolve(streams: Sequence[Stream], crew: Crew) -> None:
    streams, mover = sorted(streams, key=lambda stream: stream.time), streams[0].mover
    reads = [stream.sieve.read(stream.time) for stream in streams]
    needs = np.zeros(len(streams[0].sieve.pi), int)  # How many of the reads each start needs.
    for count, stream in enumerate(streams, 1):
        needs[stream.to_evolve()] = count
    starts = np.argsort(-needs, kind="stable")[: np.count_nonzero(needs)]

    def add_block(number: int) -> tuple[Any, np.ndarray]:
        some = starts[number * mover.lanes : (number + 1) * mover.lanes]
        return (slice(needs[some[0]]), some), mover.mixed(some, reads[: needs[some[0]]])

    work = partial(
        _summed, mover, f"Checking {len(starts):,} starts", (len(reads), len(needs)), add_block
    )
    mixed = crew(work, math.ceil(len(starts) / mover.lanes), (reads, needs.tobytes()))
    for stream, row in zip(streams, mixed, strict=True):
        stream.finish(row > 0)


def _summed(
    mover: Mover,
    task: str,
    shape: tuple[int, int],
    add_block: Callable[[int], tuple[Any, np.ndarray]],
    numbers: range,
) -> np.ndarray:
    """The sum of what each block adds, and where. Few are under way at once, to hear Ctrl-C."""
    total = np.zeros(shape, np.uint32)
    together = threads() * max(1, min(8, 2**17 // shape[1])) if mover.threaded else 1
    for first in range(0, len(numbers), together):
        announce(task, first / len(numbers))
        for where, part in in_parallel(add_block, numbers[first : first + together]):
            total[where] += part.astype(np.uint32)
    return total
