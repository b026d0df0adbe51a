"""Finding the first time at which a falling distance is within a level, in few leaps.

A leap costs more the longer it is, and cannot be undone, so the search keeps the last state that
was still unmixed and aims a little short. Distances fall roughly exponentially, so it aims by a
straight line through their logarithms, and falls back on doubling and halving where they do not.
"""

import math

import numpy as np

from walklab.chains.evolving.evolution import Evolution
from walklab.chains.evolving.level import Threshold

AIM, FAR_AIM = 0.97, 0.999  # of the predicted distance in time; a far leap is cheap to repeat
FIRST_LEAP = 4
SIGNIFICANT_BITS = 40  # of a time; lower ones move the distance by less than the error of a leap


class Crossing:
    """The distance is above the level at time `early`, and within it at time `late`.

    Distances are given as multiples of the level.
    """

    def __init__(self, time: int, distance: float, first_leap: int = 0) -> None:
        self.early, self.late, self._began = time, math.inf, time
        self._above = _excess(distance)
        self._below = -math.inf
        self._fall = 0.0  # of the log distance in one step, over the last leap
        self._least = first_leap or (1 if time else FIRST_LEAP)
        self._halve = False
        if distance <= 1:
            self.early, self.late = time - 1, time

    @property
    def settled(self) -> bool:
        return self.late - self.early <= self._finest

    @property
    def _finest(self) -> int:
        return max(self.early >> SIGNIFICANT_BITS, 1)

    def next_leap(self, evolution: Evolution) -> int:
        """How far past `early` to look next; 0 once the crossing is found."""
        if self.settled:
            return 0
        aim = FAR_AIM if evolution.far(self.early) else AIM
        if (room := self.late - self.early) < math.inf:
            predicted = room * self._above / (self._above - self._below)
            leap = room / 2 if self._halve else max(aim * predicted, min(self._least, room / 2))
            return max(int(leap), self._finest)
        # Overshooting wastes the leap, which matters less where long leaps are cheap.
        farthest = self.early * (3 if evolution.degree(self.early) < self.early else 1)
        predicted = self._above / self._fall if self._fall > 0 else 0
        return max(int(min(aim * predicted, farthest)), self._least, self._finest)

    def observe(self, leap: int, distance: float) -> bool:
        """Take in the distance `leap` steps past `early`, and say whether it is still unmixed."""
        excess = _excess(distance)
        if distance <= 1:
            self._halve = excess < self._below / 2
            if self.early == self._began > 0:  # The first leap was only a guess.
                self._least = 1
            self.late, self._below = self.early + leap, min(excess, -1e-300)
            return False
        self._fall, self._halve = (self._above - excess) / leap, False
        self._least = 2 * leap if excess > 0.8 * self._above else 1
        self.early, self._above = self.early + leap, excess
        return True


def _excess(distance: float) -> float:
    return math.log(max(distance, 1e-30))


def crossing_times(
    evolution: Evolution, starts: np.ndarray, pi: np.ndarray, threshold: Threshold, guess: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """When each start's distance is first within the `threshold`, and what it is then.

    Every column leaps by its own number of steps.
    """
    blocks = evolution.deviations(starts, pi)
    last = evolution.distances(blocks)
    searches = [Crossing(0, distance / threshold(0), guess) for distance in last]
    while any(leaps := [search.next_leap(evolution) for search in searches]):
        later = evolution.onward(blocks, np.array(leaps), pi)
        distances, unmixed = evolution.distances(later), np.zeros(len(leaps), bool)
        for i, (search, leap) in enumerate(zip(searches, leaps, strict=True)):
            if leap:
                unmixed[i] = search.observe(leap, distances[i] / threshold(search.early + leap))
                last[i] = distances[i] if not unmixed[i] else last[i]
        np.copyto(blocks, later, where=unmixed.reshape(len(blocks), 1, -1))
    return np.array([search.late for search in searches[: len(starts)]], float), last[: len(starts)]
