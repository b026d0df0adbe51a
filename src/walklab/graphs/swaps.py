"""Two moves that keep every degree, and keep the uniform law on simple graphs.

Each edge is cut into two stubs. Node u owns the stubs from `first[u]` to `first[u + 1]` for good,
and a move changes only which stubs are joined. In a directed graph the stubs that arrive at u
belong to a second node, u + `shift`, so u and x would make a loop when |u − x| = `shift`. In an
undirected graph `shift` is 0.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from walklab.native.jit import inner, intrinsic, outer
from walklab.native.prefetch import prefetch
from walklab.native.streams import fraction, next_word

LEAD = 12  # swaps between asking for memory and using it
SHORT = 64  # a list of neighbours that is quicker to read than another is to fetch
SCAN = 32  # neighbours that are compared at once; `head` has so many spare entries at its end


class Stubs(NamedTuple):
    first: np.ndarray
    #: For each stub: its own node, the stub that it is joined to, and that stub's node.
    owner: np.ndarray
    mate: np.ndarray
    head: np.ndarray
    shift: int


@outer
def cut(stubs: Stubs, indptr: np.ndarray, indices: np.ndarray, free: np.ndarray) -> None:
    """Fill in the stubs of an adjacency matrix. `free` begins as a copy of `first`."""
    _, owner, mate, head, shift = stubs
    for u in range(len(indptr) - 1):
        for entry in range(indptr[u], indptr[u + 1]):
            x = indices[entry] + shift
            if x > u and x - shift != u:
                s, t = free[u], free[x]
                owner[s], owner[t], free[u], free[x] = u, x, s + 1, t + 1
                _join(mate, head, s, u, t, x)


@outer
def list_arcs(
    stubs: Stubs, renamed: np.ndarray, looped: np.ndarray, free: np.ndarray, indices: np.ndarray
) -> None:
    """Fill in the adjacency in which u is called `renamed[0, u]`, and `looped` nodes have loops.

    `renamed[1]` is the inverse map. `free` begins as the start of each row.
    """
    first, _, _, head, shift = stubs
    for column, x in enumerate(renamed[1]):  # In order, so that each row comes out sorted.
        for s in range(first[x + shift], first[x + shift + 1]):
            row = renamed[0, head[s]]
            indices[free[row]] = column
            free[row] += 1
        if looped[column]:
            indices[free[column]] = column
            free[column] += 1


@outer
def swap_each(stubs: Stubs, begin: int, end: int, stream: np.ndarray, drawn: np.ndarray) -> None:
    """For each stub of a range, try to turn a–b and a random c–d into a–d and c–b.

    A refused swap counts as a step. Trying again would favour graphs that allow many swaps.
    """
    first, owner, mate, head, shift = stubs
    for s in range(np.uint64(begin), np.uint64(end)):
        drawn[s] = begin + _below(end - begin, stream)
    # Unsigned indices spare numba a test for negative ones.
    soon, later, latest = np.uint64(LEAD), np.uint64(2 * LEAD), np.uint64(3 * LEAD)
    for s in range(np.uint64(begin), np.uint64(end)):
        if s + latest < np.uint64(end):
            for listed in (
                drawn,
                owner,
                mate,
                head,
            ):  # Scattered reads hide that these are in order.
                prefetch(listed, s + np.uint64(512))
            prefetch(owner, drawn[s + latest])
            prefetch(mate, drawn[s + latest])
            prefetch(first, owner[drawn[s + later]])
            for line in range(3):
                prefetch(head, first[owner[drawn[s + soon]]] + line * SCAN // 2)
            prefetch(head, drawn[s + soon])
            for other in (mate[drawn[s + soon]], mate[s + soon]):
                prefetch(mate, other)
                prefetch(head, other)
        t = drawn[s]
        a, b, c, d = owner[s], head[s], owner[t], head[t]
        if not (_barred(first, head, shift, a, d) or _barred(first, head, shift, c, b)):
            at_b, at_d = mate[s], mate[t]
            _join(mate, head, s, a, at_d, d)
            _join(mate, head, t, c, at_b, b)


@outer
def trade_each(
    stubs: Stubs,
    ranked: np.ndarray,
    turns: np.ndarray,
    stream: np.ndarray,
    marked: np.ndarray,
    pool: np.ndarray,
) -> None:
    """For each place in `turns`, the node there in `ranked` trades with a later one.

    In a trade, two nodes deal out afresh the neighbours that they do not share.
    """
    first, owner, mate, head, shift = stubs
    for rank in turns:
        # The partner is k or more places on with chance 1/k.
        distance = int(1 / (1 - fraction(next_word(stream, 0))))
        u, v = ranked[rank], ranked[min(rank + distance, len(ranked) - 1)]
        size = 0
        for giver, taker in ((u, v), (v, u)):
            _mark(marked, head, first[taker], first[taker + 1], True)
            for s in range(first[giver], first[giver + 1]):
                pool[size] = s
                size += not marked[head[s]] and abs(np.int64(head[s]) - np.int64(taker)) != shift
            _mark(marked, head, first[taker], first[taker + 1], False)
        for last in range(size - 1, 0, -1):
            s, t = pool[last], pool[_below(last + 1, stream)]
            at_b, b, at_d, d = mate[s], head[s], mate[t], head[t]
            _join(mate, head, s, owner[s], at_d, d)
            _join(mate, head, t, owner[t], at_b, b)


@outer
def count_kept(stubs: Stubs, original: np.ndarray, marked: np.ndarray) -> int:
    """How many edges the graph shares with the one whose `head` was `original`."""
    first, head, kept = stubs.first, stubs.head, 0
    for u in range(len(first) - 1):
        _mark(marked, original, first[u], first[u + 1], True)
        for s in range(first[u], first[u + 1]):
            kept += marked[head[s]]
        _mark(marked, original, first[u], first[u + 1], False)
    return kept // 2


@inner
def _barred(first: np.ndarray, head: np.ndarray, shift: int, u: int, x: int) -> bool:
    """Whether an edge u–x would be a loop or a repeat."""
    barred = abs(np.int64(u) - np.int64(x)) == shift
    degree = first[u + 1] - first[u]
    if degree > SHORT and degree > first[x + 1] - first[x]:
        u, x = x, u
    s, end = np.int64(first[u]), np.int64(first[u + 1])
    while end - s > SCAN:
        barred |= _matches(head, s, x) != 0
        s += SCAN
    return barred | (_matches(head, s, x) & ((1 << (end - s)) - 1) != 0)


@intrinsic
def _matches(typing: Any, head: Any, begin: Any, x: Any) -> Any:
    """A bit for each of the `SCAN` entries from `begin` on, set where it equals x.

    A loop over a short list spends most of its time on guessing wrongly where the list ends.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row, data = ir.VectorType(ir.IntType(32), SCAN), context.make_array(head)
        address = builder.gep(data(context, builder, arguments[0]).data, [arguments[1]])
        entries = builder.load(builder.bitcast(address, row.as_pointer()), align=4)
        one = builder.insert_element(row(ir.Undefined), arguments[2], ir.IntType(32)(0))
        equal = builder.icmp_unsigned("==", entries, builder.shuffle_vector(one, one, row(None)))
        return builder.zext(builder.bitcast(equal, ir.IntType(SCAN)), ir.IntType(64))

    return types.int64(head, types.int64, types.uint32), emit


@inner
def _join(mate: np.ndarray, head: np.ndarray, s: int, u: int, t: int, x: int) -> None:
    mate[s], head[s], mate[t], head[t] = t, x, s, u


@inner
def _mark(marked: np.ndarray, head: np.ndarray, begin: int, end: int, value: bool) -> None:
    for s in range(begin, end):
        marked[head[s]] = value


@inner
def _below(bound: int, stream: np.ndarray) -> int:
    return int(fraction(next_word(stream, 0)) * bound)
