"""Gaussian elimination that never subtracts (Grassmann, Taksar and Heyman, 1985).

A walker moves from i to j at `rates[i, j]` and leaves for good at `exits[i]`. Its expected times in
each state are the inverse of A = diag(exits + row sums) − rates. Eliminating states leaves a
smaller system of the same kind. Each pivot is a sum of what leaves a state, never 1 − P(i, i), so
every entry of a solution keeps its relative accuracy however stiff the chain.

Poorly connected states go first, while the system is sparse. The rest, its core, is held densely.
"""

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import DENSE_LIMIT
from walklab.chains.solvers.dense_blocks import BLOCK, DenseBlocks, Trapped
from walklab.chains.solvers.ordering import Plan, plan
from walklab.chains.solvers.sparse_rows import SparseRows, substitute, substitute_block
from walklab.errors import OutOfReach
from walklab.native.blas import EPSILON
from walklab.native.lanes import WIDTH, empty_blocks
from walklab.native.threads import in_parallel

__all__ = ["Elimination", "TooLarge", "Trapped", "planned"]

ENTRY_LIMIT = 80_000_000  # in one sparse factor; the two take 32 bytes for each
WORK_LIMIT = 3e11  # multiplications, outside the core
COLUMNS_A_TASK = 8 * WIDTH


class TooLarge(OutOfReach):
    """Elimination would take too much memory or time."""


def planned(rates: sp.csr_array) -> Plan:
    """How to eliminate a sparse system, if that fits."""
    if (n := rates.shape[0]) <= 2 * BLOCK:
        return Plan(np.arange(n), n, 0, 0)
    found = plan(rates, DENSE_LIMIT, ENTRY_LIMIT, WORK_LIMIT)
    if found.entries > ENTRY_LIMIT or found.work > WORK_LIMIT:
        raise TooLarge("This chain is too large and too well connected to eliminate.")
    return found


class Elimination:
    """A factorisation of A. The diagonal of `rates` is ignored, and dense rates are overwritten.

    With rates or exits of either sign it is plain elimination without pivoting, and `Trapped`
    then means that a symmetric A is not positive definite.

    >>> Elimination(sp.csr_array([[0, 0.5], [1, 0]]), np.array([0.5, 0])).solve(np.ones(2))
    array([3., 4.])
    """

    def __init__(
        self, rates: sp.csr_array | np.ndarray, exits: np.ndarray, plan: Plan | None = None
    ) -> None:
        n, self._system = len(exits), (rates, exits)
        self.plan = Plan(np.arange(n), n, 0, 0)
        if sp.issparse(rates):
            self.plan = plan or planned(rates)
        #: The states in the order in which they were eliminated.
        self.order = self.plan.order
        self._core = slice(n - self.plan.core, n)
        self._rows = SparseRows(rates, exits, self.plan) if self._core.start else None
        if self._rows:
            rates, exits = self._rows.core, self._rows.exits[self._core]
        else:
            rates = (rates[self.order][:, self.order].toarray()) if sp.issparse(rates) else rates
            exits = exits[self.order]
        self._dense = DenseBlocks(rates, exits, self.order[self._core])

    @property
    def rounding(self) -> float:
        """An estimate of a solution's relative error, if no rate is negative or underflows.

        A relative change to one row changes a solution by twice as much at most (O'Cinneide, 1993).
        Each term that is added to a row counts as such a change, and all with the same sign: a sum
        does drop every term that is too small for it. In the core, terms are added by the block.
        """
        terms = 8 * (len(self.order) + 1) + self.plan.core * min(self.plan.core, BLOCK)
        if self._rows:
            terms += len(self._rows.inward.values) + len(self._rows.onward.values)
        return terms * EPSILON

    def solve(self, gains: np.ndarray) -> np.ndarray:
        """x with Ax = `gains` (a vector or columns): the total gained before leaving."""
        if gains.ndim > 1:
            return self._solve_columns(gains)
        values = gains[self.order].astype(np.float64, copy=False)
        if self._rows:
            substitute(self._rows.inward, False, values)
        self._dense.solve(values[self._core])
        if self._rows:
            values[: self._core.start] /= self._rows.pivots
            substitute(self._rows.onward, True, values)
        return self._unordered(values)

    def solve_left(self, arrivals: np.ndarray) -> np.ndarray:
        """x with xA = `arrivals`: the time spent in each state."""
        values = arrivals[self.order].astype(np.float64, copy=False)
        if self._rows:
            substitute(self._rows.onward.reversed(), False, values)
        self._dense.solve_left(values[self._core])
        if self._rows:
            values[: self._core.start] /= self._rows.pivots
            substitute(self._rows.inward.reversed(), True, values)
        return self._unordered(values)

    def solve_pair(self, pair: np.ndarray) -> None:
        """`solve` in place, on two columns whose rows follow `order`. It costs as much as one."""
        if rows := self._rows:
            substitute(rows.inward, False, pair.view(complex).ravel())
        self._dense.solve(pair[self._core])
        if rows:
            for column in pair.T:
                column[: self._core.start] /= rows.pivots
            substitute(rows.onward, True, pair.view(complex).ravel())

    def solve_blocks(self, blocks: np.ndarray) -> None:
        """`solve` in place, on blocks of sixteen columns whose rows follow `order`."""
        if rows := self._rows:
            for block in blocks:
                substitute_block(rows.inward, False, block)
        core = np.hstack(list(blocks[:, self._core]))
        self._dense.solve(core)
        blocks[:, self._core] = np.hsplit(core, len(blocks))
        if rows:
            for block in blocks:
                block[: self._core.start] /= rows.pivots[:, None]
                substitute_block(rows.onward, True, block)

    def trace(self, weights: np.ndarray) -> float:
        """The trace of A⁻¹·diag(`weights`), for about twice the work of the elimination."""
        if not self._rows:
            return self._dense.trace(np.diag(weights[self.order].astype(np.float64)))
        rows = SparseRows(*self._system, self.plan, weights)
        return rows.trace + self._dense.trace(rows.carried)

    def _solve_columns(self, gains: np.ndarray) -> np.ndarray:
        solved = np.empty(gains.shape)

        def solve_some(first: int) -> None:
            edges = range(first, min(first + COLUMNS_A_TASK, gains.shape[1]), WIDTH)
            blocks = empty_blocks(len(edges), len(gains), WIDTH)
            blocks[-1] = 0
            for block, edge in zip(blocks, edges, strict=True):
                block[:, : gains.shape[1] - edge] = gains[self.order, edge : edge + WIDTH]
            self.solve_blocks(blocks)
            for block, edge in zip(blocks, edges, strict=True):
                solved[self.order, edge : edge + WIDTH] = block[:, : gains.shape[1] - edge]

        in_parallel(solve_some, range(0, gains.shape[1], COLUMNS_A_TASK))
        return solved

    def _unordered(self, values: np.ndarray) -> np.ndarray:
        by_state = np.empty(len(values))
        by_state[self.order] = values
        return by_state
