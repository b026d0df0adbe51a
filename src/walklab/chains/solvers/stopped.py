"""A chain stopped on leaving a set of states: the linear system behind laws and hitting times.

With Q the moves inside the set, A = I − Q. Small systems are eliminated. Large ones are first
tried by iteration, whose answer stands if it can be proven to `ACCURACY`.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.solvers.decimals import MOST_WORK, solve_in_decimals
from walklab.chains.solvers.dense_blocks import LEAST_PIVOT
from walklab.chains.solvers.elimination import Elimination, TooLarge, Trapped
from walklab.chains.solvers.iteration import iterate
from walklab.errors import OutOfReach
from walklab.graphs.components import depth_from_first, kept_entries
from walklab.graphs.matrices import entry_rows
from walklab.native.blas import EPSILON, SMALLEST_NORMAL

ACCURACY = 1e-9
ALWAYS_ELIMINATE = 3_000  # states
DEEP = 100  # steps across; such a graph is slow to iterate on, and often cheap to eliminate
SHORT_TRY = 1_500  # products a solve
ITERATION_WORK = 2e10  # multiplications a solve
ELIMINATION = "elimination without subtraction"
ITERATION = "iteration"


@dataclass(frozen=True)
class Solution:
    """`error` is relative, for every entry; it is infinite if nothing could be proven."""

    values: np.ndarray
    error: float
    method: str

    def proven(self) -> np.ndarray:
        """The values, unless nothing is known of their error."""
        if self.error == np.inf and self.method == ELIMINATION:
            raise OutOfReach("The answer depends on chances below 1e-308, which underflow.")
        if not np.isfinite(self.error):
            raise OutOfReach("This chain is too large to eliminate, and too stiff to iterate on.")
        return self.values


class Stopped:
    """`inside` masks the states of the set, with one more entry for the hub if there are jumps.

    Vectors have an entry for each state inside. Every such state must be able to leave.
    """

    def __init__(self, chain: Chain, inside: np.ndarray) -> None:
        self.chain, self.inside = chain, inside
        self.n = int(inside.sum())
        self.moves = chain.links_through_hub() if chain.held else None

    def forward(self, laws: np.ndarray) -> np.ndarray:
        """One step of the whole chain, hub included."""
        return self.chain.forward(laws) if self.moves is None else laws @ self.moves

    def backward(self, functions: np.ndarray) -> np.ndarray:
        """The mean after one step of the whole chain, hub included."""
        return self.chain.backward(functions) if self.moves is None else self.moves @ functions

    @cached_property
    def elimination(self) -> Elimination:
        if self.moves is None:
            raise TooLarge("This chain is too large to list its moves.")
        if _is_dense(self.moves):
            return Elimination(_dense_block(self.moves, self.inside), self._exits)
        return Elimination(self._rates, self._exits)

    def solve(self, gains: np.ndarray, left: bool = False, shares: bool = False) -> Solution:
        """x with Ax = `gains`, or xA = `gains` if `left`. No gain is negative.

        Several columns of gains are always eliminated, since they share that work. The error is
        for entries above 1e-290 or, if only their `shares` matter, above that much of their sum.
        """
        cheap = self.moves is not None and (self.n <= ALWAYS_ELIMINATE or _is_dense(self.moves))
        if cheap or gains.ndim > 1 or "elimination" in vars(self):
            return self._eliminate(gains, left, shares)
        quick = None
        if self.moves is None or depth_from_first(self.moves) < DEEP:
            quick = self._iterate(gains, left, SHORT_TRY)
            if quick.error <= ACCURACY:
                return quick
        with suppress(TooLarge):
            return self._eliminate(gains, left, shares)
        if quick is not None and np.isfinite(quick.error):
            return quick
        products = int(np.clip(ITERATION_WORK / self.chain.step_cost, 2 * SHORT_TRY, 30_000))
        slow = self._iterate(gains, left, products)
        _finite(slow.values)
        return slow

    @cached_property
    def _exits(self) -> np.ndarray:
        return self.backward((~self.inside).astype(np.float64))[self.inside]

    @property
    def _rates(self) -> sp.csr_array:
        assert self.moves is not None
        return self.moves[self.inside][:, self.inside]

    def _eliminate(self, gains: np.ndarray, left: bool, shares: bool) -> Solution:
        factors, ones = self.elimination, np.ones(self.n)
        solve = factors.solve_left if left else factors.solve
        with np.errstate(over="ignore", invalid="ignore"):
            values = _finite(solve(gains))
            times = values if np.array_equal(gains, ones) else solve(ones)
            weight = 1 + (values.sum() if left else values.max(initial=0))
            counted = np.maximum(values.T, LEAST_PIVOT * (weight if shares else 1))
            lost = _underflow(weight, times, counted) * factors.rounding / EPSILON
        if lost <= factors.rounding / 8:
            return Solution(values, factors.rounding, ELIMINATION)
        assert self.moves is not None
        # A move that has itself underflowed is not known well enough, whatever the arithmetic.
        known = self.moves[self.inside].data.min() >= SMALLEST_NORMAL
        if known and factors.plan.work + factors.plan.core**3 / 3 <= MOST_WORK:
            values = solve_in_decimals(self._rates, self._exits, factors.order, gains, left)
            return Solution(_finite(values), factors.rounding, ELIMINATION)
        return Solution(values, factors.rounding + 2 * lost if lost < 0.5 else np.inf, ELIMINATION)

    def _iterate(self, gains: np.ndarray, left: bool, products: int) -> Solution:
        step: Callable[[np.ndarray], np.ndarray]
        if self.moves is None:
            whole = np.zeros(self.chain.n)

            def step(values: np.ndarray) -> np.ndarray:
                whole[self.inside] = values
                return (self.forward if left else self.backward)(whole)[self.inside]

            leaving, terms = np.ones(self.n), np.asarray(self.chain.step_cost / self.chain.n)
        else:
            rates = kept_entries(self._rates, entry_rows(self._rates) != self._rates.indices)
            leaving = self._exits + rates.sum(axis=1)
            rates = rates.T.tocsr() if left else rates
            # `leaving` is a rounded sum too.
            step, terms = rates.dot, np.diff(rates.indptr) + np.diff(self.moves.indptr)[self.inside]
        return Solution(*iterate(step, leaving, gains, terms, products), ITERATION)


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise Trapped(int(np.argmax(np.nan_to_num(values))))
    return values


def _underflow(weight: float, times: np.ndarray, values: np.ndarray) -> float:
    """The most that one underflow at each state can do to `values`, relative to their size.

    A rate that is off by the smallest float acts as a gain of at most `weight` times that. `times`
    is the solution for a gain of 1 at every state.
    """
    root = math.sqrt(SMALLEST_NORMAL) * math.sqrt(EPSILON)  # In halves, to stay within range.
    return float(np.max(root * times / values, initial=0) * (root * weight))


def _is_dense(moves: sp.csr_array) -> bool:
    return moves.shape[0] <= DENSE_LIMIT and moves.nnz > moves.shape[0] ** 2 / 16


def _dense_block(moves: sp.csr_array, inside: np.ndarray) -> np.ndarray:
    full = moves.nnz == len(inside) ** 2
    matrix = moves.data.reshape(moves.shape) if full else moves.toarray()
    return matrix[inside].compress(inside, axis=1)
