"""Finding the first time at which a falling distance is within a level, in few leaps.

A leap costs more the longer it is, and cannot be undone, so the search keeps the last state that
was still unmixed and aims a little short. Distances fall roughly exponentially, so it aims by a
straight line through their logarithms, and falls back on doubling and halving where they do not.
"""

import math

import numpy as np

from walklab.chains.evolving.evolution import Evolution

AIM = 0.97  # of the predicted distance in time
FIRST_LEAP = 4


class Crossing:
    """The distance is above `level` at time `early`, and within it at time `late`."""

    def __init__(self, level: float, time: int, distance: float, first_leap: int = 0) -> None:
        self.level, self.early, self.late = level, time, math.inf
        self._above = self._excess(distance)
        self._below = -math.inf
        self._fall = 0.0  # of the log distance in one step, over the last leap
        self._least = first_leap or (1 if time else FIRST_LEAP)
        self._halve = False
        if distance <= level:
            self.early, self.late = time - 1, time

    @property
    def settled(self) -> bool:
        return self.late == self.early + 1

    def next_leap(self, evolution: Evolution) -> int:
        """How far past `early` to look next; 0 once the crossing is found."""
        room = self.late - self.early
        if room == 1:
            return 0
        if room < math.inf:
            predicted = room * self._above / (self._above - self._below)
            leap = room / 2 if self._halve else max(AIM * predicted, min(self._least, room / 2))
            return max(int(leap), 1)
        # Overshooting wastes the leap, which matters less where long leaps are cheap.
        farthest = self.early * (3 if evolution.degree(self.early) < self.early else 1)
        predicted = self._above / self._fall if self._fall > 0 else 0
        return max(int(min(AIM * predicted, farthest)), self._least)

    def observe(self, leap: int, distance: float) -> bool:
        """Take in the distance `leap` steps past `early`, and say whether it is still unmixed."""
        excess = self._excess(distance)
        if distance <= self.level:
            self._halve = excess < self._below / 2
            self.late, self._below = self.early + leap, min(excess, -1e-300)
            return False
        self._fall, self._halve = (self._above - excess) / leap, False
        self._least = 2 * leap if excess > 0.8 * self._above else 1
        self.early, self._above = self.early + leap, excess
        return True

    def _excess(self, distance: float) -> float:
        return math.log(max(distance / self.level, 1e-30))


def crossing_times(
    evolution: Evolution, starts: np.ndarray, pi: np.ndarray, level: float, guess: int = 0
) -> np.ndarray:
    """Each start's own mixing time. Every column leaps by its own number of steps."""
    blocks = evolution.deviations(starts, pi)
    searches = [Crossing(level, 0, distance, guess) for distance in evolution.distances(blocks)]
    while any(leaps := [search.next_leap(evolution) for search in searches]):
        later = evolution.forward(blocks, np.array(leaps))
        seen = zip(searches, leaps, evolution.distances(later), strict=True)
        unmixed = [leap > 0 and search.observe(leap, distance) for search, leap, distance in seen]
        np.copyto(blocks, later, where=np.reshape(unmixed, (len(blocks), 1, -1)))
    return np.array([search.late for search in searches[: len(starts)]])
