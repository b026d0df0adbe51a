"""Eliminating states from a sparse system, sixteen rows at a time in the processor's registers.

A row's move into an earlier state k is passed on to wherever k leads. Rows that stand together in
the order lead to much the same states, so one pass over k's moves serves all sixteen. Often
k leads only to k + 1 and to where that leads. Four such *nested* states share one pass too.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from walklab.chains.solvers.dense_blocks import LEAST_PIVOT, TASK, Trapped
from walklab.chains.solvers.ordering import Plan
from walklab.native.jit import inner, outer
from walklab.native.lanes import (
    WIDTH,
    empty_blocks,
    fma,
    load,
    nonzero_lanes,
    plus,
    splat,
    store,
    trailing_zeros,
)
from walklab.progress import announce

SLICE = 1 << 25  # updates of sixteen rows between two looks at the clock
#: The entries of `tally`: the rows done, and the entries in each factor.
ROWS, INWARD, ONWARD, TRAPPED = range(4)


class Moves(NamedTuple):
    """A triangular factor, as a list of entries in the order in which they were found."""

    tails: np.ndarray
    heads: np.ndarray
    values: np.ndarray

    def reversed(self) -> "Moves":
        """The transposed factor."""
        return Moves(self.heads, self.tails, self.values)


class SparseRows:
    """All states but the plan's core, eliminated. States are numbered by the plan's order.

    A = (I − `inward`)·B·(I − `onward`), where B holds the `pivots` and then the core's system,
    whose rates are `core` and whose exits end `exits`. With `weights`, `trace` is these states'
    share of trace(A⁻¹·diag(weights)), and the core's share is that of its inverse times `carried`.
    """

    def __init__(
        self, rates: sp.csr_array, exits: np.ndarray, plan: Plan, weights: np.ndarray | None = None
    ) -> None:
        n, timed = len(exits), weights is not None
        self.pivots, self.exits = np.empty(n - plan.core), exits[plan.order].astype(np.float64)
        self.core = np.zeros((plan.core, plan.core))
        self.carried = np.zeros((plan.core * timed, plan.core * timed))
        place, order = np.empty(n, np.uint32), plan.order.astype(np.uint32)
        place[order] = np.arange(n)
        system = rates.indptr.astype(np.int64), place[rates.indices], rates.data.astype(np.float64)
        shares = np.empty(0) if weights is None else weights[order].astype(np.float64)
        panels = empty_blocks(2, n + 1, WIDTH)
        panels[: 1 + timed] = 0
        lists, queue = np.full((3, n + WIDTH), n, np.uint32), np.zeros((2, n // 64 + 1), np.int64)
        starts, tally = np.zeros(len(self.pivots) + 1, np.uint64), np.array([0, 0, 0, -1])
        room = int(plan.entries) + 2 * WIDTH * n
        inward, onward = (Moves(*(np.empty(0, kind) for kind in "IId")) for _ in range(2))
        delays = np.empty(0)
        while tally[ROWS] < n:
            announce(TASK)
            if max(tally[INWARD], tally[ONWARD]) + WIDTH * n >= len(inward.values):
                inward = Moves(*(_grown(part, tally[INWARD], room) for part in inward))
                onward = Moves(*(_grown(part, tally[ONWARD], room) for part in onward))
                delays = _grown(delays, tally[ONWARD] * timed, room * timed)
                room += room // 2
            factors = inward, onward, delays, starts, self.pivots, self.core, self.carried
            _eliminate(*system, order, self.exits, shares, *factors, panels, lists, queue, tally)
            if tally[TRAPPED] >= 0:
                raise Trapped(int(order[tally[TRAPPED]]))
        self.inward = Moves(*(part[: tally[INWARD]] for part in inward))
        self.onward = Moves(*(part[: tally[ONWARD]] for part in onward))
        self.trace = float(shares[: len(self.pivots)].sum())


def _grown(array: np.ndarray, used: int, room: int) -> np.ndarray:
    larger = np.empty(room, array.dtype)
    larger[:used] = array[:used]
    return larger


@outer
def _eliminate(
    indptr: np.ndarray,
    columns: np.ndarray,
    data: np.ndarray,
    order: np.ndarray,
    exits: np.ndarray,
    shares: np.ndarray,
    inward: Moves,
    onward: Moves,
    delays: np.ndarray,
    starts: np.ndarray,
    pivots: np.ndarray,
    core: np.ndarray,
    carried: np.ndarray,
    panels: np.ndarray,
    lists: np.ndarray,
    queue: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Go on from `tally` until the rows, the room or the slice of work run out.

    `rates[j, r]` is the panel's row r in column j, with the exits in column n. `times` is the same
    for the matrix whose trace is wanted. It is the derivative of the system in the direction of
    the weights, as `delays` is that of `onward`, and no entry of either is negative.
    """
    n, sparse, timed, updates = len(order), len(pivots), len(shares) > 0, 0
    rates, times, zero = panels[0], panels[1], splat(0.0)
    marks, later, nested = lists[0], lists[1], lists[2]
    oldest = older = old = zero
    heads, chances = onward.heads, onward.values
    first, entered, left = tally[ROWS], tally[INWARD], tally[ONWARD]
    while first < n and updates < SLICE and max(entered, left) + WIDTH * n < len(chances):
        rows = min(WIDTH, (sparse if first < sparse else n) - first)
        earlier, waiting, reached = min(first, sparse), 0, 0
        for r in range(rows):
            marks[first + r], later[reached], rates[n, r] = first, first + r, exits[first + r]
            reached += 1
            if timed:
                times[first + r, r] = shares[first + r]
        for r in range(rows):
            for entry in range(indptr[order[first + r]], indptr[order[first + r] + 1]):
                j = columns[entry]
                rates[j, r] += data[entry]
                if marks[j] != first:
                    marks[j] = first
                    waiting, reached = _note(j, earlier, queue, waiting, later, reached)
        k = own = deferred = 0
        while waiting or (first < sparse and own < rows):
            if waiting:
                waiting -= 1
                k = _pop(queue, k)
            else:  # The panel's own next row has only later states left, and becomes a pivot.
                k, pivot, lane = first + own, rates[n, own], np.uint64(own)
                for j in later[own + 1 : reached]:
                    rate = rates[j, lane]
                    heads[np.uint64(left)], chances[np.uint64(left)] = j, rate
                    pivot += rate
                    left += rate != 0
                if not pivot >= LEAST_PIVOT:
                    tally[TRAPPED] = k
                    return
                pivots[k], exits[k], starts[k + 1] = pivot, rates[n, own] / pivot, left
                for entry in range(starts[k], starts[k + 1]):
                    onward.tails[entry], chances[entry] = k, chances[entry] / pivot
                nested[k] = nested[k - 1] + 1 if k and _is_nested(heads, starts, k) else 0
                if timed:
                    shares[k] = times[k, own] / pivot
                    for entry in range(starts[k], starts[k + 1]):
                        delays[entry] = times[heads[entry], own] / pivot
                        delays[entry] += shares[k] * chances[entry]
                own += 1
            # The lanes of finished rows go along, and are never read again.
            into, stop = load(rates, k), starts[k + 1]
            lanes = nonzero_lanes(into) >> own << own
            while lanes:
                r, lanes = trailing_zeros(lanes), lanes & (lanes - 1)
                inward.tails[entered], inward.heads[entered] = first + r, k
                inward.values[entered] = rates[k, r] / pivots[k]
                entered += 1
            store(rates, k, zero)
            store(rates, n, fma(splat(exits[k]), into, load(rates, n)))
            fourth = deferred == 1
            if deferred or (k + 3 < earlier and nested[k + 3] >= 3):
                deferred = (deferred + 3) % 4  # So many of the four are still to come.
                stop = stop if fourth else starts[k] + np.uint64(deferred)
            if fourth:  # The moves of all four end in the same states.
                one, two, three = (starts[k - 2] - stop, starts[k - 1] - stop, starts[k] - stop)
                for entry in range(starts[k], stop):
                    j = heads[entry]
                    passed = fma(splat(chances[entry + one]), oldest, load(rates, j))
                    passed = fma(splat(chances[entry + two]), older, passed)
                    passed = fma(splat(chances[entry + three]), old, passed)
                    store(rates, j, fma(splat(chances[entry]), into, passed))
                    if marks[j] != first:
                        marks[j] = first
                        waiting, reached = _note(j, earlier, queue, waiting, later, reached)
            else:
                for entry in range(starts[k], stop):
                    j = heads[entry]
                    store(rates, j, fma(splat(chances[entry]), into, load(rates, j)))
                    if marks[j] != first:
                        marks[j] = first
                        waiting, reached = _note(j, earlier, queue, waiting, later, reached)
            oldest, older, old = older, old, into
            if timed:
                spent = load(times, k)
                store(times, k, zero)
                for entry in range(starts[k], starts[k + 1]):
                    delayed = fma(splat(delays[entry]), into, load(times, heads[entry]))
                    store(times, heads[entry], fma(splat(chances[entry]), spent, delayed))
            updates += int(np.int64(starts[k + 1] - starts[k])) + WIDTH
        for r in range(rows if first >= sparse else 0):
            exits[first + r] = rates[n, r]
            for j in later[:reached]:
                core[first + r - sparse, j - sparse] = rates[j, r]
                if timed:
                    carried[first + r - sparse, j - sparse] = times[j, r]
        for j in later[:reached]:
            store(rates, j, zero)
            if timed:
                store(times, j, zero)
        store(rates, n, zero)
        first += rows
    tally[ROWS], tally[INWARD], tally[ONWARD] = first, entered, left


@inner
def _is_nested(heads: np.ndarray, starts: np.ndarray, k: int) -> bool:
    """Whether state k − 1 leads to k, and then to the same states as k in the same order."""
    length = starts[k + 1] - starts[k]
    if starts[k] - starts[k - 1] != length + np.uint64(1) or heads[starts[k - 1]] != k:
        return False
    same = True
    for entry in range(starts[k], starts[k + 1]):
        same &= heads[entry] == heads[entry - length]
    return same


@inner
def _note(
    j: int, earlier: int, queue: np.ndarray, waiting: int, later: np.ndarray, reached: int
) -> tuple[int, int]:
    """A newly reached state waits its turn in the queue if it is eliminated, and else is listed.

    The queue's first row has a bit for each state, and its second a bit for each word of the first.
    """
    waits, later[reached] = int(j < earlier), j
    queue[0, j >> 6] |= waits << (j & 63)
    queue[1, j >> 12] |= waits << (j >> 6 & 63)
    return waiting + waits, reached + 1 - waits


@inner
def _pop(queue: np.ndarray, after: int) -> int:
    """Take the least state from the queue, which has none before `after`."""
    group = after >> 12
    while not queue[1, group]:
        group += 1
    word = 64 * group + trailing_zeros(queue[1, group])
    bits = queue[0, word]
    queue[0, word] = bits & (bits - 1)
    queue[1, group] ^= np.int64(queue[0, word] == 0) << (word & 63)
    return 64 * word + trailing_zeros(bits)


@outer
def substitute(moves: Moves, backwards: bool, values: np.ndarray) -> None:
    """values = (I − moves)⁻¹·values, in place. A complex vector stands for two columns."""
    count, last, total = len(moves.values), -1, values[0]
    for turn in range(count):
        entry = np.uint64(count - 1 - turn if backwards else turn)
        tail = moves.tails[entry]
        if tail != last:  # Reading back what was just stored would make each entry wait.
            last, total = tail, values[tail]
        values[tail] = total = plus(total, moves.values[entry], values[moves.heads[entry]])


@outer
def substitute_block(moves: Moves, backwards: bool, block: np.ndarray) -> None:
    """`substitute` on sixteen columns."""
    count = len(moves.values)
    for turn in range(count):
        entry = np.uint64(count - 1 - turn if backwards else turn)
        tail, share = moves.tails[entry], splat(moves.values[entry])
        store(block, tail, fma(share, load(block, moves.heads[entry]), load(block, tail)))
