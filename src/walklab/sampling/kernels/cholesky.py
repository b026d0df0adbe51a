"""Least squares as predictors come and go, by a Cholesky factor that grows a row at a time.

`gram` holds the inner products of the centred predictors and the response (last), each of unit
length. `chosen[0]` counts the predictors in the model and the next entries name them. Row r of
`factor` is the r-th row of the Cholesky factor; its last row is scratch, the one before holds the
response's coordinates, and the two before that serve `_distinct`. Rows are always computed afresh,
so rounding errors never pile up.
"""

import math

import numpy as np

from walklab.errors import OutOfReach
from walklab.native.jit import inner, outer

COLLINEAR = 1e-10  # the share of a column left unexplained by the others
SPARE_ROWS = 4
PERFECT_FIT = (
    "A model leaves under 1e-10 of the response's variance unexplained, so rounding would decide "
    "its weight. If it has nearly as many predictors as there are rows, set `max_size`. Otherwise "
    "the response is a sum of predictors: leave those out, or subtract them from it."
)


@inner(forceinline=False)
def _write_row(gram: np.ndarray, factor: np.ndarray, chosen: np.ndarray, row: int) -> bool:
    """Compute the row of predictor `chosen[row + 1]`, and say if those so far are distinct."""
    column, response = chosen[row + 1], len(factor) - 2
    left, shared = gram[column, column], gram[column, len(gram) - 1]
    for j in range(row):
        entry = gram[column, chosen[j + 1]]
        for i in range(j):
            entry -= factor[row, i] * factor[j, i]
        entry /= factor[j, j]
        factor[row, j] = entry
        left -= entry * entry
        shared -= entry * factor[response, j]
    factor[row, row] = math.sqrt(max(left, COLLINEAR))
    factor[response, row] = shared / factor[row, row]
    return left > COLLINEAR and _distinct(factor, row, left)


@inner
def _distinct(factor: np.ndarray, row: int, left: float) -> bool:
    """Whether the variance inflation factors of the predictors up to `row` sum to a safe size.

    Unlike the pivot `left`, that sum does not depend on the order in which they came. It is the
    squared length of L⁻¹, whose rows are found only when a cheap bound is not enough.
    """
    bounds, squares, scratch = len(factor) - 4, len(factor) - 3, len(factor) - 1
    factor[bounds, row] = (1 + (factor[bounds, row - 1] if row else 0.0)) / left
    factor[squares, row] = total = 0.0
    for r in range(0 if factor[bounds, row] * COLLINEAR < 1 else row + 1):
        if factor[squares, r] == 0:
            for j in range(r + 1):
                factor[scratch, j] = j == r
            for j in range(r, -1, -1):
                entry = factor[scratch, j] / factor[j, j]
                factor[squares, r] += entry * entry
                for i in range(j):
                    factor[scratch, i] -= entry * factor[j, i]
        factor[bounds, r] = total = total + factor[squares, r]
    return total * COLLINEAR < 1


@inner
def _log_f(factor: np.ndarray, rows: int, lost: float, prior: float, power: float) -> float:
    """ln(prior · SSE^−power), when `lost` of what the first `rows` explain is given up."""
    unexplained = 1 + lost
    for j in range(rows):
        unexplained -= factor[len(factor) - 2, j] ** 2
    if unexplained < COLLINEAR:
        raise OutOfReach(PERFECT_FIT)
    return prior - power * math.log(unexplained)


@inner(forceinline=False)
def fit(
    gram: np.ndarray,
    prior: np.ndarray,
    power: float,
    bits: np.ndarray,
    factor: np.ndarray,
    chosen: np.ndarray,
) -> float:
    """Factor the model `bits` from nothing, and give its log f."""
    size = np.int64(0)
    for column in range(len(bits)):
        if bits[column]:
            chosen[size + 1] = column
            if prior[size + 1] == -np.inf or not _write_row(gram, factor, chosen, size):
                return -np.inf
            size += 1
    chosen[0] = size
    return _log_f(factor, size, 0.0, prior[size], power)


@outer
def fit_each(
    gram: np.ndarray,
    prior: np.ndarray,
    power: float,
    states: np.ndarray,
    factors: np.ndarray,
    chosen: np.ndarray,
    log_f: np.ndarray,
) -> None:
    """`fit` for each state. The states take turns with the workspaces if those are fewer."""
    for i in range(len(states)):
        room = i % len(chosen)
        log_f[i] = fit(gram, prior, power, states[i], factors[room], chosen[room])


@inner(forceinline=False)
def refit(
    gram: np.ndarray,
    prior: np.ndarray,
    power: float,
    column: int,
    factor: np.ndarray,
    chosen: np.ndarray,
) -> float:
    """log f with `column` added or dropped, in O(size²). The model stays as it is."""
    size = chosen[0]
    place = _place(chosen, column)
    if place == size:
        chosen[size + 1] = column
        if prior[size + 1] == -np.inf or not _write_row(gram, factor, chosen, size):
            return -np.inf
        return _log_f(factor, size + 1, 0.0, prior[size + 1], power)
    # Dropping loses the response's component along L⁻¹·e, the direction that only it spans.
    scratch, along, length = len(factor) - 1, 0.0, 0.0
    for j in range(place, size):
        entry = 1.0 if j == place else 0.0
        for i in range(place, j):
            entry -= factor[j, i] * factor[scratch, i]
        entry /= factor[j, j]
        factor[scratch, j] = entry
        along += entry * factor[scratch - 1, j]
        length += entry * entry
    return _log_f(factor, size, along * along / length, prior[size - 1], power)


@inner(forceinline=False)
def toggle(gram: np.ndarray, column: int, factor: np.ndarray, chosen: np.ndarray) -> None:
    """Add `column` to the model or drop it."""
    size = chosen[0]
    place = _place(chosen, column)
    chosen[size + 1] = column
    chosen[0] += 1 if place == size else -1
    for row in range(place, chosen[0]):
        if place < size:
            chosen[row + 1] = chosen[row + 2]
        _write_row(gram, factor, chosen, row)


@inner
def _place(chosen: np.ndarray, column: int) -> int:
    """The row of `column`, or the model's size if it is not there."""
    place = 0
    while place < chosen[0] and chosen[place + 1] != column:
        place += 1
    return place
