"""A sketch that keeps one running sum for each start, so that any number of vectors can stream by.

A sketch value v is Cauchy with scale d, the start's distance. Its *score* at the level ε is
ε²/(ε² + v²), whose mean is ε/(ε + d). If d > ε, the score is stochastically less than the squared
cosine of a uniform angle, whose moment generating function is e^(λ/2)·I₀(λ/2). So by Chernoff's
bound a mean score well above ½ shows that the start has mixed. No statistic tells nearby distances
apart with fewer vectors, and a bounded one is little moved by rounding.

Tallies are whole numbers, so they add up to the same in any order and on any number of machines.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import i0e

from walklab.chains.evolving.budget import Budget
from walklab.chains.evolving.evolution import BATCH, Evolution
from walklab.chains.evolving.sketch import ENTRY_PRICE, Sketch

SCALE = 1024  # tally marks for a score of 1


class Read(NamedTuple):
    """A look at the walk after `time` steps, to see who is within `level` of π."""

    time: int
    level: float


class Mover(ABC):
    """Moves one block of `lanes` vectors at a time. Its callers pay for the work beforehand."""

    lanes: int
    #: Whether several blocks should be given to it at once, on different threads.
    threaded: bool
    #: The ratio between times that are worth reading apart.
    spacing: float

    @abstractmethod
    def price(self, times: Sequence[int], sketch: bool) -> float:
        """The work of one block that is looked at at these rising times."""

    @abstractmethod
    def tally(self, rng: np.random.Generator, reads: Sequence[Read]) -> np.ndarray:
        """For each read and start, the sum of a fresh block's scores, in marks rounded down."""

    @abstractmethod
    def mixed(self, starts: np.ndarray, reads: Sequence[Read]) -> np.ndarray:
        """For each read and each of a block of starts, whether it has surely mixed."""

    def excess(self, read: Read) -> float:
        """A bound on the mean of what rounding adds to a score."""
        return 0.0

    def pass_mark(self, read: Read, blocks: int, failure: float) -> float:
        """The tally that an unmixed start exceeds with probability at most `failure`."""
        vectors, rate = blocks * self.lanes, np.geomspace(1e-3, 200, 400)
        moment = rate + np.log(i0e(rate / 2) + rate * self.excess(read))
        return SCALE * float(np.min((vectors * moment - math.log(failure)) / rate))


class Leaper(Mover):
    """Double precision, for any chain and any time."""

    threaded, spacing = False, 1.2

    def __init__(self, evolution: Evolution, pi: np.ndarray) -> None:
        self._evolution, self._pi, width = evolution.charging(Budget(math.inf)), pi, evolution.width
        self._evolution.doing("Ruling out starts")
        self.lanes = max(min(BATCH, evolution.capacity // 4) // width, 1) * width

    def price(self, times: Sequence[int], sketch: bool) -> float:
        leaps = sum(self._evolution.price(leap, self.lanes) for leap in leaps_between(times))
        return leaps + sketch * ENTRY_PRICE * (1 + len(times)) * self.lanes * len(self._pi)

    def tally(self, rng: np.random.Generator, reads: Sequence[Read]) -> np.ndarray:
        sketch, marks = Sketch.draw(self._evolution, self._pi, self.lanes, rng), []
        for time, level in reads:
            sketch = sketch.after(time - sketch.time)
            marks.append((SCALE * sketch.scores(level)).astype(np.int32))
        return np.array(marks)

    def mixed(self, starts: np.ndarray, reads: Sequence[Read]) -> np.ndarray:
        evolution, found = self._evolution, []
        blocks = evolution.deviations(starts, self._pi)
        for read, leap in zip(reads, leaps_between(read.time for read in reads), strict=True):
            blocks = evolution.onward(blocks, leap, self._pi)
            found.append(evolution.distances(blocks)[: len(starts)] <= read.level)
        return np.array(found)


def leaps_between(times: Iterable[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise([0, *times])]
