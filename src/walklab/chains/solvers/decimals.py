"""Elimination without subtraction in decimal numbers, whose exponents never run out.

It is about a hundred times slower than in floats, and serves chains in which a flow too small for
a float feeds a state that is so rarely left that the flow matters.
"""

from collections import defaultdict
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

import numpy as np
import scipy.sparse as sp

from walklab.chains.solvers.dense_blocks import TASK
from walklab.progress import announce

MOST_WORK = 3e7  # multiplications
DIGITS = 28


def solve_in_decimals(
    rates: sp.csr_array, exits: np.ndarray, order: np.ndarray, gains: np.ndarray, left: bool
) -> np.ndarray:
    """What `Elimination` gives for a vector or columns of `gains`, eliminating in this `order`."""
    with localcontext(Context(DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)):
        onward, inward, pivots = _factors(rates, exits, order)
        first, second = (onward, inward) if left else (inward, onward)
        values = list(np.vectorize(Decimal, [object])(gains))
        for k in order.tolist():
            values[k] = values[k] / pivots[k]
            for j, rate in first[k].items():
                values[j] = values[j] + rate * values[k]
        for k in order[::-1].tolist():
            values[k] = values[k] + sum(r * values[j] for j, r in second[k].items()) / pivots[k]
        return np.array(values, dtype=float)


Rows = dict[int, dict[int, Decimal]]


def _factors(
    rates: sp.csr_array, exits: np.ndarray, order: np.ndarray
) -> tuple[Rows, Rows, dict[int, Decimal]]:
    """As each state goes: its rates to those that remain, their rates to it, and its pivot."""
    onward: Rows = defaultdict(dict)
    inward: Rows = defaultdict(dict)
    moves, leaving, pivots = rates.tocoo(), list(map(Decimal, exits.tolist())), {}
    for i, j, given in zip(moves.row.tolist(), moves.col.tolist(), moves.data, strict=True):
        if i != j:
            onward[i][j] = inward[j][i] = Decimal(given)
    for done, k in enumerate(order.tolist()):
        announce(TASK, done / len(order))
        pivots[k] = sum(onward[k].values(), leaving[k])
        for j in onward[k]:
            del inward[j][k]
        for i in inward[k]:
            row = onward[i]
            share = row.pop(k) / pivots[k]
            leaving[i] += share * leaving[k]
            for j, rate in onward[k].items():
                if j != i:
                    row[j] = inward[j][i] = row.get(j, 0) + share * rate
    return onward, inward, pivots
