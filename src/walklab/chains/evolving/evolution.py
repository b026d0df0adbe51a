"""Many vectors moved many steps at once, by the cheapest polynomial in M that gives Mᵗ.

For a reversible chain, xᵗ = Σ c_j T_j(x), where T_j are the Chebyshev polynomials and c_j is the
chance that a ±1 walk of t steps ends at ±j. Terms past degree √(2t·ln(2/δ)) add at most δ in the
π-weighted 2-norm, so at most δ/√π(x) to the distance from x. Any other chain takes t plain steps.
The longest leaps are left to the `Resolvent`, where the chain allows it.

Vectors are the columns of *blocks*: an array of shape (count, n, width).
"""

import math
from collections.abc import Callable
from copy import copy
from functools import cache, partial

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.evolving.budget import CALL_PRICE, UNCOMPILED_PRICE, Budget
from walklab.chains.evolving.recurrence import half_norms, run_recurrence
from walklab.chains.evolving.resolvent import (
    FARTHEST,
    LONG,
    Resolvent,
    far_terms,
    mean_steps,
)
from walklab.chains.reversibility import balancing_law
from walklab.errors import OutOfReach
from walklab.native.lanes import WIDTH, empty_blocks
from walklab.native.threads import in_parallel
from walklab.progress import announce

BATCH = 2 * WIDTH  # vectors worth moving together: a block for each of two cores
UNIT_ROUNDOFF = 2.0**-53
TRUNCATION = 1e-13  # the most that a shortened polynomial may add to a distance
LEAST_PI = 1e-10  # below this, rounding in the Chebyshev sum could show in a distance
HELD_NUMBERS = 2**27  # in the vectors held at one time: a gigabyte
SCRATCH_NUMBERS = 2**21  # in the blocks that are moved together
WORK_PER_CALL = 2e9  # between chances to report progress and to be interrupted
LONGEST_PLAIN_RUN = 4096
MOST_PRODUCTS = 10**12  # in one leap, whatever the budget
BRIEF = 64  # steps, in which rounding adds too little mass to be worth taking away

Recurrence = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]


class Evolution:
    """Moves blocks forward (pMᵗ) or backward (Mᵗf), and charges the work to `budget`.

    `lone` means that only one vector is of interest. `plain` forbids sums of polynomials, whose
    error is small beside the largest entry but not beside each entry.
    """

    def __init__(
        self, chain: Chain, budget: Budget, lone: bool = False, plain: bool = False
    ) -> None:
        self.chain, self.budget, self.n = chain, budget, chain.n
        self.doing("Stepping the chain")
        #: How many vectors fit in memory.
        self.capacity = max(HELD_NUMBERS // self.n, 1)
        self.compiled = not lone and self.capacity >= 2 * WIDTH and chain.held
        self.width = WIDTH if self.compiled else 1
        self._step_price = float(
            WIDTH * chain.step_cost
            if self.compiled
            else UNCOMPILED_PRICE * chain.step_cost + CALL_PRICE
        )
        self._reach, self._recurrence = math.inf, cache(partial(_recurrence, chain, self.compiled))
        log_pi = None if plain else balancing_law(chain)
        if log_pi is not None and log_pi.min() >= math.log(LEAST_PI):
            self._reach = 2 * math.log(2 / TRUNCATION) - log_pi.min()
        self._sum_length = cache(partial(_sum_length, chain))
        self._resolvent = cache(partial(_resolvent, None if plain else chain, self._reach))

    def charging(self, budget: Budget) -> "Evolution":
        """The same evolution, whose work is charged to another budget."""
        other = copy(self)
        other.budget = budget
        return other

    def rough(self, truncation: float) -> "Evolution":
        """The same, with polynomials so short that they may add `truncation` to a distance."""
        other = copy(self)
        other._reach -= 2 * math.log(max(truncation / TRUNCATION, 1))
        return other

    def doing(self, task: str, share_done: float | None = None) -> None:
        """Name the work under way. Its progress is by default the share of the budget used."""
        self._task, self._share_done = task, share_done

    def report(self) -> None:
        share = self._share_done
        announce(self._task, self.budget.share_used if share is None else share)

    def degree(self, steps: int) -> int:
        """How many products a leap of `steps` takes, unless it is `far`."""
        return math.ceil(math.sqrt(self._reach * steps)) if steps > self._reach else steps

    def far(self, steps: float) -> Resolvent | None:
        """What takes a leap of `steps`, if it is too long for products with the matrix."""
        resolvent = (
            self._resolvent() if steps < FARTHEST and self.degree(int(steps)) > LONG else None
        )
        return resolvent if resolvent and steps >= resolvent.terms.shortest else None

    def price(self, steps: int, vectors: int) -> float:
        blocks = math.ceil(vectors / self.width)
        if far := self.far(steps):
            return far.terms.price(blocks * self.width)
        return blocks * (self.degree(steps) + 1) * self._step_price

    def stepped(self, time: int) -> float:
        """About how many steps, at most, products with the matrix take on the way to `time`."""
        return min(time, 16 * far.terms.shortest) if (far := self.far(time)) else time

    def error(self, time: int, distance: float) -> float:
        """How far rounding and shortened polynomials may have moved a `distance` by step `time`.

        Every addition counts as a rounding at every step, all with one sign: a sum drops the
        same faint terms each time. Those errors fade with the distance, but for the mass that a
        brief leap leaves. Those of Clenshaw's rule do not: it adds up √t of them, of random signs,
        each made in a vector √t times the size of the first.
        """
        steps, terms = self.stepped(time), self._sum_length()
        dropped = max(terms - 1, 1) * (min(steps, BRIEF) + distance * steps)
        error = UNIT_ROUNDOFF * (64 + self.n + dropped)
        if self.degree(time) < time:
            error += TRUNCATION + UNIT_ROUNDOFF * (12 + terms / 2) * steps**0.75
        return error + (far.terms.error if (far := self.far(time)) else 0)

    def forward(self, blocks: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        """Each column p becomes pMᵗ. `steps` is one number, or one for each column."""
        return self._leap(blocks, steps, forward=True)

    def onward(self, deviations: np.ndarray, steps: int | np.ndarray, pi: np.ndarray) -> np.ndarray:
        """`forward` for deviations from π, less the mass that rounding adds, which never fades."""
        moved = self.forward(deviations, steps)
        if np.max(steps) > BRIEF:
            for block in moved:
                block -= np.multiply.outer(pi, block.sum(axis=0))
        return moved

    def backward(self, blocks: np.ndarray, steps: int) -> np.ndarray:
        """Each column f becomes Mᵗf."""
        return self._leap(blocks, steps, forward=False)

    def deviations(self, starts: np.ndarray, pi: np.ndarray) -> np.ndarray:
        """The point mass at each start, less π. The last start fills up the last block."""
        count = math.ceil(len(starts) / self.width)
        blocks = empty_blocks(count, self.n, self.width)
        blocks[0] = -pi[:, None]
        blocks[1:] = blocks[0]
        columns = np.arange(count * self.width)
        rows = starts[np.minimum(columns, len(starts) - 1)]
        blocks[columns // self.width, rows, columns % self.width] += 1
        return blocks

    def distances(self, deviations: np.ndarray) -> np.ndarray:
        """The total variation of each column."""
        if not self.compiled:
            return np.array([np.abs(block).sum() / 2 for block in deviations])
        halves = np.empty((len(deviations), WIDTH))
        half_norms(np.ascontiguousarray(deviations), halves)
        return halves.ravel()

    def _leap(self, blocks: np.ndarray, steps: int | np.ndarray, forward: bool) -> np.ndarray:
        shape, vectors = (len(blocks), self.width), len(blocks) * self.width
        left = np.broadcast_to(np.asarray(steps, float), vectors).reshape(shape)
        if far := self.far(left.max()):
            distant = np.where(left >= far.terms.shortest, left, 0)
            rungs = np.count_nonzero(np.unique(mean_steps(distant)))
            self.budget.spend(rungs * far.terms.price(vectors))
            blocks, left = far.leap(blocks, distant, forward, self.report), left - distant
        self.budget.spend(self.price(longest := int(left.max()), vectors))
        if self.degree(longest) > MOST_PRODUCTS:
            raise OutOfReach(f"This chain is too large to be moved {longest:.0e} steps at once.")
        run, left = self._recurrence(forward), left.astype(int)
        if self.degree(longest) < longest:
            return self._apply(run, blocks, *_chebyshev(left, self.degree(longest)))
        while left.any():
            piece = np.minimum(left, LONGEST_PLAIN_RUN)
            blocks, left = self._apply(run, blocks, *_plain(piece)), left - piece
        return blocks

    def _apply(
        self, run: Recurrence, blocks: np.ndarray, schedule: np.ndarray, mix: np.ndarray
    ) -> np.ndarray:
        blocks = np.ascontiguousarray(blocks)
        together = min(max(2, SCRATCH_NUMBERS // blocks[0].size), len(blocks))
        moved, scratch = empty_blocks(*blocks.shape), empty_blocks(together, *blocks.shape[1:])
        rows = 2 * math.ceil(WORK_PER_CALL / self._step_price / 2)  # Even, to undo the swaps.

        def advance(first_row: int, b: int) -> None:
            pair = [moved[b], scratch[b % together]][:: -1 if len(schedule) % 2 else 1]
            part = slice(first_row, first_row + rows)
            run(blocks[b], pair[0], pair[1], schedule[part], mix[b, part])

        for first in range(0, len(blocks), together):
            group = range(first, min(first + together, len(blocks)))
            for first_row in range(0, len(schedule), rows):
                self.report()
                if self.compiled:
                    in_parallel(partial(advance, first_row), group)
                else:  # The chain's own step may use the threads.
                    for b in group:
                        advance(first_row, b)
        return moved


def _sum_length(chain: Chain) -> float:
    """How many terms, at most on average, are summed where a step ends."""
    if not chain.held:
        return chain.step_cost / chain.n
    jumping = 0 if chain.jumps is None else chain.n
    arrivals = np.bincount(chain.links.indices, minlength=chain.n)
    return float((chain.links @ arrivals).max()) + jumping


def _resolvent(chain: Chain | None, reach: float) -> Resolvent | None:
    if chain is None or (terms := far_terms(chain, reach)) is None:
        return None
    return Resolvent(chain, terms)


def _recurrence(chain: Chain, compiled: bool, forward: bool) -> Recurrence:
    if not compiled:
        return partial(_run_uncompiled, chain.forward if forward else chain.backward)
    links = chain.links.T.tocsr() if forward else chain.links
    rank_one = [np.empty(0)] * 2
    if chain.jumps is not None:
        rank_one = [chain.jumps.chance, chain.jumps.landing][:: 1 if forward else -1]
    arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32, copy=False)
    return partial(run_recurrence, *arrays, links.data, *rank_one)


def _plain(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Horner's rule for xᵗ: each column enters when it has t steps left to go."""
    to_go = np.arange(steps.max(), -1, -1)
    schedule = np.tile([1.0, 0.0], (len(to_go), 1))
    schedule[0, 0] = 0
    return schedule, (steps[:, None, :] == to_go[:, None]).astype(float)


def _chebyshev(steps: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Clenshaw's rule for Σ c_j T_j(x), with each column's own t."""
    schedule = np.tile([2.0, -1.0], (degree + 1, 1))
    schedule[:2, 1], schedule[0, 0], schedule[-1, 0] = 0, 0, 1
    mix = np.zeros((len(steps), degree + 1, steps.shape[1]))
    for t in np.unique(steps):
        ends = np.arange(t % 2, min(t, degree) + 1, 2)
        chances = np.cumprod(np.append(1.0, (t - ends[:-1]) / (t + ends[:-1] + 2)))
        chances[ends > 0] *= 2
        blocks, lanes = np.nonzero(steps == t)
        mix[blocks[:, None], degree - ends, lanes[:, None]] = chances / chances.sum()
    return schedule, mix


def _run_uncompiled(
    step: Callable[[np.ndarray], np.ndarray],
    source: np.ndarray,
    newer: np.ndarray,
    older: np.ndarray,
    schedule: np.ndarray,
    mix: np.ndarray,
) -> None:
    """`run_recurrence` on one column, for a chain that steps by its own code."""
    source, newer, older = source[:, 0], newer[:, 0], older[:, 0]
    for (ahead, behind), (share,) in zip(schedule, mix, strict=True):
        total = step(newer) if ahead else np.zeros_like(source)
        if ahead > 1:
            total *= ahead
        if behind:
            total -= older
        if share:
            total += share * source
        older[:] = total
        newer, older = older, newer
