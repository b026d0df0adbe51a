"""Following batches of starts until they have mixed, at a time that only ever rises."""

from collections.abc import Callable

import numpy as np

from walklab.chains.evolving.budget import OverBudget
from walklab.chains.evolving.crossing import Crossing
from walklab.chains.evolving.evolution import Evolution
from walklab.chains.evolving.findings import Findings
from walklab.chains.evolving.level import Level, Threshold
from walklab.chains.evolving.resolvent import LONG
from walklab.chains.evolving.screening import screening_pays
from walklab.chains.evolving.tallies import Read

PATIENCE = 1 / 32  # of the budget goes on long leaps before theory is asked how far there is to go


class Pursuit:
    """The search for the time at which starts come within `goal` of `pi`.

    `least(eps)` is a lower bound on the mixing time. It is costly, and so is asked for only once
    the chain has proved slow.
    """

    def __init__(
        self, evolution: Evolution, pi: np.ndarray, goal: Level, least: Callable[[float], float]
    ) -> None:
        self.evolution, self.pi, self.goal, self._least = evolution, pi, goal, least
        self.found = Findings()
        #: Every start that was followed has mixed by this time.
        self.time = 0
        #: How far the next batch should leap at first.
        self._guess = 0

    @property
    def level(self) -> float:
        """A start whose distance is within this has surely mixed."""
        return self.read(self.time).level

    @property
    def hopeless(self) -> bool:
        """Whether distances have become too doubtful ever to show that a start has mixed."""
        return self.goal.below(int(self.found.lower)) <= 0

    @property
    def screens(self) -> bool:
        """Whether a stream would be in single precision."""
        return screening_pays(self.evolution, max(self.time, int(self.found.lower)), self.level)

    def read(self, time: int) -> Read:
        return Read(time, max(self.goal.below(time), 1e-16))

    def _evolve(self, starts: np.ndarray) -> np.ndarray:
        """The deviations of `starts` at `time`, which is first raised until all have mixed."""
        blocks = self.evolution.deviations(starts, self.pi)
        blocks = self.evolution.onward(blocks, self.time, self.pi)
        return self._until_mixed(starts, blocks)[1]

    def _until_mixed(self, starts: np.ndarray, blocks: np.ndarray) -> tuple[int, np.ndarray]:
        """Raise `time` until these deviations have surely mixed. Gives it, and them at it."""
        guess, self._guess = self._guess, 0
        perhaps = self._follow(starts, self.time, blocks, self.goal.above, guess)
        surely = self._follow(starts, *perhaps, self.goal.below)
        self.time = surely[0]
        return surely

    def _follow(
        self, starts: np.ndarray, time: int, blocks: np.ndarray, threshold: Threshold, leap: int = 0
    ) -> tuple[int, np.ndarray]:
        """The first time from `time` on that all are within the threshold, and their deviations."""
        evolution = self.evolution

        def farthest(deviations: np.ndarray, time: int) -> float:
            distances = evolution.distances(deviations)[: len(starts)]
            if distances.max() > self.goal.above(time):
                unmixed = distances > self.goal.above(time)
                self.found.unmixed(starts[np.argmax(distances.round(12) + unmixed)], time)
            if threshold(time) <= 0:
                raise OverBudget  # No budget would be enough.
            return distances.max() / threshold(time)

        search, mixed = Crossing(time, farthest(blocks, time), leap), blocks
        while leap := search.next_leap(evolution):
            if skipped := self._skip(search.early + leap):
                blocks = evolution.onward(blocks, skipped - search.early, self.pi)
                return self._follow(starts, skipped, blocks, threshold, skipped // 4)
            later = evolution.onward(blocks, leap, self.pi)
            if search.observe(leap, farthest(later, search.early + leap)):
                blocks = later
            else:
                mixed = later
        return int(search.late), mixed

    def _skip(self, time: int) -> int:
        """A time later than `time` that the slowest start needs by theory, or 0.

        The sieve goes straight there. If it cannot pay for that, nothing more is wasted on steps.
        """
        evolution, used = self.evolution, self.evolution.budget.share_used or 0
        slow = evolution.degree(time) > LONG and (evolution.far(time) or used > PATIENCE)
        # A little short of the bound, so that a start can be seen unmixed even if that is sharp.
        if slow and (unmixed := int(0.999 * self._least(self.goal.eps)) - 1) > time:
            self.time = unmixed
            return unmixed
        return 0
