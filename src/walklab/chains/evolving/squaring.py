"""Mᵗ for any t, by repeated squaring: the method for chains small enough to hold densely.

Products of non-negative numbers lose nothing to cancellation, so this stays accurate on stiff
chains, provided that the rows are rescaled to sum to 1 after every product.
"""

import math

import numpy as np

from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.evolving.budget import DENSE_PRICE, Budget
from walklab.chains.evolving.evolution import UNIT_ROUNDOFF
from walklab.chains.evolving.findings import Findings
from walklab.chains.evolving.level import Level, Threshold
from walklab.errors import OutOfReach
from walklab.native.threads import in_parallel
from walklab.progress import announce

SMALL = 400  # states
HELD_NUMBERS = 2**26  # in the powers kept, beyond those kept as checkpoints
ROWS_A_PAIR = 1024  # of tasks
WORTH_A_THREAD = 10**7  # multiplications
CHECKPOINT = 8  # every eighth power is kept, and the others are squared from it again
SIGNIFICANT_BITS = 52  # of a time; lower ones move the distance by less than rounding
MOST_DOUBLINGS = 1000  # over more steps, flows that underflow could add up to something
LONGEST = 2.0**MOST_DOUBLINGS


class Powers:
    """`powers[j]` is M to the power 2ʲ."""

    def __init__(self, chain: Chain, budget: Budget) -> None:
        self.n, self.budget = chain.n, budget
        self._held = {0: chain.dense()}

    def __getitem__(self, j: int) -> np.ndarray:
        for i in range(max(i for i in self._held if i <= j), j):
            announce(f"Squaring the matrix: 2^{i + 1} steps")
            square = self._product(self._held[i], self._held[i])
            square /= square.sum(axis=1, keepdims=True)
            self._held[i + 1] = square
            self._make_room(i + 1)
        return self._held[j]

    def leap(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """Each row p becomes pMᵗ."""
        for j in range(steps.bit_length()):
            if steps >> j & 1:
                rows = self._product(rows, self[j])
        return rows

    def _product(self, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        self.budget.spend(DENSE_PRICE * rows.size * self.n)
        product = np.empty((len(rows), self.n))
        tasks = 2 * math.ceil(len(rows) / ROWS_A_PAIR) if rows.size * self.n > WORTH_A_THREAD else 1
        size = math.ceil(len(rows) / tasks)
        parts = [slice(first, first + size) for first in range(0, len(rows), size)]
        in_parallel(lambda part: np.matmul(rows[part], matrix, out=product[part]), parts)
        return product

    def _make_room(self, newest: int) -> None:
        if len(self._held) * self.n**2 > HELD_NUMBERS:
            stale = newest - SIGNIFICANT_BITS - 2 * CHECKPOINT
            spare = [
                i for i in self._held if i not in (0, newest) and (i % CHECKPOINT or i < stale)
            ]
            if spare:
                del self._held[max(spare, key=lambda i: abs(i - newest))]


def suits_squaring(chain: Chain) -> bool:
    """Whether the chain is so small or so full that a sparse step saves little."""
    fits = chain.held and chain.n <= DENSE_LIMIT
    return fits and (chain.n <= SMALL or chain.step_cost > chain.n**2 / 8)


def squaring_price(n: int, steps: int) -> float:
    """About the work of reaching `steps` from every start."""
    return DENSE_PRICE * n**3 * max(int(steps).bit_length(), 1)


def row_distances(rows: np.ndarray, pi: np.ndarray) -> np.ndarray:
    gaps = rows - pi
    return np.abs(gaps, out=gaps).sum(axis=1) / 2


def squaring_error(n: int, time: int) -> float:
    """How far rounding may have moved a distance by step `time`."""
    return UNIT_ROUNDOFF * (64 + 4 * math.sqrt(n) + time.bit_length())


def settle_by_squaring(powers: Powers, pi: np.ndarray, level: Level, found: Findings) -> None:
    """Double the time until every start may have mixed, then bisect on the starts that had not.

    If some distance is then in doubt, go on in the same way until all have surely mixed.
    """
    everyone = np.arange(powers.n)
    rows, starts, time = np.eye(powers.n), everyone, 0

    def look(later: np.ndarray, who: np.ndarray, when: int, threshold: Threshold) -> bool:
        """Move on to these later rows if any is still past the threshold, and say so."""
        nonlocal rows, starts, time
        distances = row_distances(later, pi)
        unmixed, unsure = distances > level.above(when), distances > level.below(when)
        if unmixed.any():
            # Of starts that differ by rounding alone, the first is named on every machine.
            found.unmixed(who[np.argmax(distances.round(12) + unmixed)], when)
        elif not unsure.any():
            found.all_mixed(when, "squaring")
        if past := bool(distances.max() > threshold(when)):
            rows, starts, time = later[unsure], who[unsure], when
        return past

    def advance(j: int, threshold: Threshold) -> bool:
        return look(powers.leap(rows, 1 << j), starts, time + (1 << j), threshold)

    def finest() -> int:
        return max(time.bit_length() - SIGNIFICANT_BITS, 0)

    top = 0
    while look(powers[top], everyone, 1 << top, level.above):
        if (top := top + 1) > MOST_DOUBLINGS:
            return
    for j in reversed(range(finest(), top - 1)):
        advance(j, level.above)
    if found.settled or level.below(time) <= 0:
        return
    top = finest()
    while advance(top, level.below):
        if (top := top + 1) >= MOST_DOUBLINGS:
            return
    for j in reversed(range(finest(), top)):
        advance(j, level.below)


def own_times(
    powers: Powers, pi: np.ndarray, threshold: Threshold
) -> tuple[np.ndarray, np.ndarray]:
    """When each start's distance is first within the `threshold`, and what it is then.

    The times are found from their highest bits down.
    """
    top = 0
    while (last := row_distances(powers[top], pi)).max() > threshold(1 << top):
        if (top := top + 1) > MOST_DOUBLINGS:
            raise OutOfReach(f"Some start needs over {LONGEST:.0e} steps, too many to count.")
    rows, last_unmixed, level = np.eye(powers.n), np.zeros(powers.n), threshold(1 << top)
    for j in reversed(range(top)):
        unresolved = np.flatnonzero(last_unmixed < math.ldexp(1, min(j + SIGNIFICANT_BITS, 1023)))
        if unresolved.size == 0:
            break
        later = powers.leap(rows[unresolved], 1 << j)
        unmixed = (distances := row_distances(later, pi)) > level
        rows[unresolved[unmixed]], last[unresolved[~unmixed]] = later[unmixed], distances[~unmixed]
        last_unmixed[unresolved[unmixed]] += math.ldexp(1, j)
    at_once = 1 - pi <= level
    return np.where(at_once, 0, last_unmixed + 1), np.where(at_once, 1 - pi, last)
