"""What an Oracle's lists of neighbours say: checked, compared both ways, or all gathered."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from itertools import islice
from math import inf
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from walklab.chains.moves import MOST_STATES, list_moves
from walklab.errors import InputError, OutOfReach
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import entry_rows
from walklab.sampling.oracle import Oracle, frozen
from walklab.sampling.targets.target import blaming, failure, named

SHORT = 32  # entries of a lazy sequence, which are read at once
#: A lazy sequence with no `count` of its own is read whole at each move, since a repeat could be
#: anywhere in it. Past these lengths that is slow, and too slow.
SLOW_TO_READ, MOST_READ = 1_000, 100_000
READS_A_STATE, MOST_READS = 64, 1 << 20  # entries of lists, in a listing that was not asked for
GIVE_COUNT = (
    "Give it a quick method `count(state)` that says how often it names a state. If it never names "
    "a neighbour twice, that can be `def count(self, state): return 1`."
)


def neighbours_of(oracle: Oracle, state: Any) -> Sequence[Any]:
    try:
        around = oracle.neighbours(state)
    except Exception as error:
        raise failure("The neighbour function", state, error) from error
    return checked(oracle, state, around)


def checked(oracle: Oracle, state: Any, around: Any) -> Sequence[Any]:
    """What the neighbour function gave, not too long, as a list unless it is long and lazy."""
    # It is copied, since the function may fill it again.
    if isinstance(around, np.ndarray) and around.ndim:
        around = around.tolist() if around.ndim == 1 else list(around.copy())
    else:
        around = copy(around) if _is_lazy(around) else _entries(state, around)
    if oracle.max_degree is not None and len(around) > oracle.max_degree:
        raise InputError(
            f"State {named(state)} has {len(around):,} neighbours, but max_degree is "
            f"{oracle.max_degree:,}."
        )
    return around


def countable(state: Any, around: Sequence[Any]) -> Sequence[Any]:
    """What `checked` gave, in a form whose `count` is quick."""
    if type(around) is list or _counts_itself(around):
        return around
    if len(around) > MOST_READ:
        raise InputError(
            f"The neighbours of {named(state)} are a lazy sequence of {len(around):,} entries. "
            f"At most {MOST_READ:,} are read to find repeats, which change the law. {GIVE_COUNT}"
        )
    if len(around) > SLOW_TO_READ:
        slow = "The Oracle's lazy sequence is read whole at every move, to find repeats. "
        warnings.warn(slow + GIVE_COUNT, stacklevel=1)
    return _entries(state, around)


def _entries(state: Any, around: Any) -> list[Any]:
    """A lazy sequence need not raise IndexError at its end."""
    with blaming("The neighbour function", state):
        return list(islice(around, len(around)) if isinstance(around, Sequence) else around)


def some_neighbours(
    oracle: Oracle, state: Any, most: int, rng: np.random.Generator
) -> Sequence[Any]:
    """All of them, or `most` at random."""
    if len(around := neighbours_of(oracle, state)) <= most:
        return _entries(state, around)
    with blaming("The neighbour function", state):
        return [around[place] for place in rng.integers(len(around), size=most).tolist()]


def _is_lazy(around: Any) -> bool:
    return (
        isinstance(around, Sequence)
        and not isinstance(around, list | tuple)
        and len(around) > SHORT
    )


def _counts_itself(around: Any) -> bool:
    return _is_lazy(around) and getattr(type(around), "count", None) not in {None, Sequence.count}


def has_floats(around: Sequence[Any]) -> bool:
    """Whether these states are made of floats, so that `list.count` can miss a repeat."""
    with suppress(TypeError, ValueError, IndexError):
        return np.asarray(around[0]).dtype.kind == "f"
    return False


def permits(
    u: Any,
    around: Sequence[Any],
    v: Any,
    beyond: Sequence[Any],
    rng: np.random.Generator,
    made: int,
) -> bool:
    """Whether to make the accepted move from u to v. A move with no way back is an error.

    A `count` that always gives 1 would hide that, so a lazy sequence is read whole now and then,
    at the cost of one entry for each move that is `made`.
    """
    forth, back = _times(v, around, u), _times(u, beyond, v)
    due = type(beyond) is not list and (made + 1) % len(beyond) == 0 and len(beyond) <= MOST_READ
    if due and _times(u, _entries(v, beyond), inf) == 0:
        back = 0
    # The move may itself be no more than rounding, which a sequence's own count ignores too.
    if back == 0 and max(len(around), len(beyond)) <= MOST_READ:
        forth, back = _times(v, _entries(u, around), inf), _times(u, _entries(v, beyond), inf)
    if back == 0:
        raise _one_way(u, v)
    return forth <= back or rng.random() * forth < back


def _times(state: Any, around: Sequence[Any], other: Any) -> int:
    """Up to rounding, since x + 0.1 − 0.1 need not be x, and whatever the container.

    Rounding must be small beside the way to the `other` state, or a fine grid would be one point.
    """
    state = state.item() if isinstance(state, np.generic) else state
    if _counts_itself(around):
        with suppress(ValueError):
            return around.count(state)
    with suppress(TypeError, ValueError):
        table, one = np.asarray(around), np.asarray(state)
        if table.shape[1:] == one.shape and {table.dtype.kind, one.dtype.kind} <= set("biuf"):
            same = table == one
            if "f" in table.dtype.kind + one.dtype.kind:
                rounding = np.minimum(1e-12 * (1 + np.abs(one)), 1e-3 * np.abs(one - other).max())
                same |= np.abs(table - one) <= rounding
            return int(same.reshape(len(table), -1).all(axis=1).sum())
    with suppress(ValueError):
        if times := around.count(state):
            return times
    return list(map(frozen, around)).count(frozen(state))


def _one_way(u: Any, v: Any) -> InputError:
    return InputError(
        f"State {named(v)} is a neighbour of {named(u)}, but not the other way round. "
        "An Oracle must be an undirected graph."
    )


class Listing(NamedTuple):
    """The states with f > 0. `times[u, v]` is how often u lists v, or v lists u if less.

    The `walls` are their neighbours with f = 0.
    """

    labels: Labels
    log_f: np.ndarray
    degrees: np.ndarray
    times: sp.csr_array
    walls: list[Any]


def listing(
    oracle: Oracle, log_f: Callable[[Any], float], roots: list[Any], budget: int | None = None
) -> Listing:
    """All that can be reached from the first of `roots`, which must include the others.

    With a `budget`, it gives up past that many states, or once their lists are too long to read.
    """
    most, reads = budget or MOST_STATES, min(READS_A_STATE * budget, MOST_READS) if budget else inf
    heights: dict[Any, float] = {}
    degrees: list[int] = []

    def allowed(state: Any) -> bool:
        if state not in heights:
            heights[state] = log_f(state)
        return heights[state] > -np.inf

    def moves(state: Any) -> list[tuple[Any, float]]:
        nonlocal reads
        degrees.append(len(around := neighbours_of(oracle, state)))
        if (reads := reads - len(around)) < 0:
            raise OutOfReach("The lists of neighbours are too long.")
        ends = [w if allowed(w) else state for w in islice(around, len(around))] or [state]
        return [(w, 1 / len(ends)) for w in ends]

    try:
        links, states = list_moves(roots[0], moves, most)
    except OutOfReach:
        raise OutOfReach(
            f"An exact answer lists at most {most:,} states of an Oracle, in 2 GB, and this "
            "one has more. It can still be sampled."
        ) from None
    allowed(states[0])
    if apart := [root for root in roots if frozen(root) not in heights]:
        raise InputError(
            f"State {named(apart[0])} cannot be reached from {named(roots[0])}, so the Oracle is "
            "not connected. To list one piece of it, give it a `start` and no `draw`."
        )
    tails, lengths = entry_rows(links), np.array(degrees)
    links.data = np.where(tails == links.indices, 0, np.round(links.data * lengths[tails]))
    times = links.minimum(links.T)
    if (one_way := sp.coo_array((links > 0) != (times > 0))).nnz:
        raise _one_way(states[one_way.row[0]], states[one_way.col[0]])
    times.eliminate_zeros()
    log_weights = np.array([heights[state] for state in states])
    walls = [state for state, height in heights.items() if height == -np.inf]
    return Listing(Labels(states), log_weights, lengths, times, walls)
