"""What an Oracle's lists of neighbours say: checked, compared both ways, or all gathered."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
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

SHORT = 32  # A longer lazy sequence with no `count` of its own is read whole only now and then.
FIRST_READS = 20_000  # entries of such sequences, at the beginning of a run
READS_A_STATE, MOST_READS = 64, 1 << 20  # entries of lists, in a listing that was not asked for
UNREAD = (
    "The Oracle's lazy sequences are too long to read at every step, so it is assumed that none "
    "names a neighbour twice. If one does, the draws have the wrong law. To be sure, return a "
    "list, or give the sequence a quick `count` method."
)


def neighbours_of(oracle: Oracle, state: Any) -> Sequence[Any]:
    try:
        around = oracle.neighbours(state)
    except Exception as error:
        raise failure("The neighbour function", state, error) from error
    return checked(oracle, state, around)


def checked(oracle: Oracle, state: Any, around: Any) -> Sequence[Any]:
    """What the neighbour function gave, not too long, as a list unless it is long and lazy."""
    if isinstance(around, np.ndarray) and around.ndim == 1:
        around = around.tolist()
    elif not _is_lazy(around):  # A list is copied, since the function may fill it again.
        with blaming("The neighbour function", state):
            around = list(around)
    if oracle.max_degree is not None and len(around) > oracle.max_degree:
        raise InputError(
            f"State {named(state)} has {len(around):,} neighbours, but max_degree is "
            f"{oracle.max_degree:,}."
        )
    return around


def _is_lazy(around: Any) -> bool:
    return (
        isinstance(around, Sequence)
        and not isinstance(around, list | tuple)
        and len(around) > SHORT
    )


def _counts_itself(around: Any) -> bool:
    return _is_lazy(around) and type(around).count is not Sequence.count


def has_floats(around: Sequence[Any]) -> bool:
    """Whether these states are made of floats, so that `list.count` can miss a repeat."""
    with suppress(TypeError, ValueError, IndexError):
        return np.asarray(around[0]).dtype.kind == "f"
    return False


class Ways:
    """Counts the ways from one state to another and back, where `list.count` does not settle it."""

    def __init__(self) -> None:
        self._reads = FIRST_READS
        #: Why the moves so far may not have the right law, or "".
        self.doubt = ""

    def permit(
        self, u: Any, around: Sequence[Any], v: Any, beyond: Sequence[Any], rng: np.random.Generator
    ) -> bool:
        """Whether to make the accepted move from u to v. A move with no way back is an error."""
        if lazy := any(_is_lazy(each) and not _counts_itself(each) for each in (around, beyond)):
            reads = len(around) + len(beyond)
            if reads > self._reads and rng.random() * reads > SHORT:
                if not self.doubt:
                    warnings.warn(UNREAD, stacklevel=2)
                self.doubt = UNREAD
                return True
            self._reads -= reads
        forth, back = _times(v, around, u), _times(u, beyond, v)
        # The move may itself be no more than rounding, which a sequence's own count ignores too.
        if back == 0 and not isinstance(beyond, range):
            forth, back = _times(v, around, inf), _times(u, beyond, inf)
        if back == 0:
            raise _one_way(u, v)
        if lazy and forth != back:
            raise InputError(
                f"State {named(v)} stands {forth} times among the neighbours of {named(u)}, which "
                f"stands {back} times among its own. Return a list, which may have repeats."
            )
        return forth <= back or rng.random() * forth < back


def _times(state: Any, around: Sequence[Any], other: Any) -> int:
    """Up to rounding, since x + 0.1 − 0.1 need not be x, and whatever the container.

    Rounding must be small beside the way to the `other` state, or a fine grid would be one point.
    """
    state = state.item() if isinstance(state, np.generic) else state
    if _counts_itself(around) and other is not inf:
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
    """The states with f > 0. `times[u, v]` is how often u lists v, or v lists u if less."""

    labels: Labels
    log_f: np.ndarray
    degrees: np.ndarray
    times: sp.csr_array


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
        return [(w if allowed(w) else state, 1 / len(around)) for w in around] or [(state, 1.0)]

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
    return Listing(Labels(states), np.array([heights[state] for state in states]), lengths, times)
