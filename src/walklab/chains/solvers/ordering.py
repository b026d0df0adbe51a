"""An order in which to eliminate states, so that few new moves arise between the others.

Eliminating a state joins its neighbours into a clique. The state with the fewest neighbours goes
next, by the approximate minimum degree method of Amestoy, Davis and Duff (1996): a clique is held
as the list of its members, and twins, which have the same neighbours, count as one heavy state.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from walklab.native.jit import inner, kernel

HUB = 10  # times √n neighbours make a hub, which is left to the end without being followed
CROWDED = 3  # once every state touches one in so many of the rest, the rest is as good as dense


@dataclass(frozen=True)
class Plan:
    """`order` lists the states, of which the last `core` are best held as a dense matrix.

    `entries` is about the size of one sparse factor, and `work` counts multiplications.
    """

    order: np.ndarray
    core: int
    entries: float
    work: float

    @property
    def cost(self) -> float:
        """The time to factorise, as a number of multiplications in a sparse product."""
        return 0.25 * self.work + 0.01 * self.core**3


def plan(rates: sp.csr_array, dense_limit: int, most_entries: float, most_work: float) -> Plan:
    """The plan for a system. It is cut short once its sparse part is seen to pass a limit."""
    n = rates.shape[0]
    moves = sp.csr_array((np.ones(rates.nnz, np.bool_), rates.indices, rates.indptr), (n, n))
    back = moves.T.tocsr()
    free = _sources_and_sinks(moves.indptr, moves.indices, back.indptr, back.indices)
    neighbours = moves + back
    degrees = np.diff(neighbours.indptr)
    sizes = (degrees <= HUB * np.sqrt(n)).astype(np.int32)
    sizes[free] = 0
    lists = neighbours.indptr.astype(np.int64), neighbours.indices.astype(np.int32)
    limits = float(dense_limit), float(most_entries), float(most_work)
    sparse, entries, work = _minimum_degree(*lists, sizes, *limits)
    rest = np.delete(np.arange(n), np.append(free, sparse))
    core = min(len(rest), dense_limit)
    entries += len(free) + (len(rest) ** 2 - core**2) / 2
    work += (len(rest) ** 3 - core**3) / 3
    order = np.concatenate([free, sparse, rest[np.argsort(degrees[rest], kind="stable")]])
    return Plan(order, core, entries, work)


@kernel
def _sources_and_sinks(
    out_starts: np.ndarray, heads: np.ndarray, in_starts: np.ndarray, tails: np.ndarray
) -> np.ndarray:
    """States that nothing enters, or that lead nowhere, once those before them are gone.

    Eliminating them adds no move, which their number of neighbours does not show.
    """
    n = len(out_starts) - 1
    leaving, entering = np.zeros(n, np.int32), np.zeros(n, np.int32)
    for i in range(n):
        for entry in range(out_starts[i], out_starts[i + 1]):
            leaving[i] += heads[entry] != i
            entering[heads[entry]] += heads[entry] != i
    found, count, done = np.empty(n, np.int32), 0, 0
    for i in range(n):
        if leaving[i] == 0 or entering[i] == 0:
            found[count], leaving[i], entering[i] = i, -1, -1
            count += 1
    while done < count:
        i = found[done]
        done += 1
        for starts, ends, tally in ((out_starts, heads, entering), (in_starts, tails, leaving)):
            for entry in range(starts[i], starts[i + 1]):
                j = ends[entry]
                tally[j] -= 1
                if tally[j] == 0:
                    found[count], leaving[j], entering[j] = j, -1, -1
                    count += 1
    return found[:count]


# The columns of the table of states. An eliminated state's row describes the clique that it left.
LENGTH, CLIQUES, DEGREE, AFTER, BEFORE, ABSORBER, NEXT_TWIN, LAST_TWIN = range(8)


@kernel
def _minimum_degree(
    start: np.ndarray,
    lists: np.ndarray,
    size: np.ndarray,
    dense_limit: float,
    most_entries: float,
    most_work: float,
) -> tuple[np.ndarray, float, float]:
    """The states to eliminate sparsely, in order, with the entries and the work that they take.

    State i's list begins at `start[i]`: first its cliques, then its other neighbours. `size[i]`
    counts the twins that it stands for. It is 0 once i is gone, and negated in the newest clique.
    """
    n, left, free = len(size), 0, len(lists)
    table, first = np.full((n, 8), -1, np.int32), np.full(n + 1, -1, np.int32)
    outside, seen = np.zeros(n, np.int64), np.zeros(n + 1, np.int64)
    bucket, pivots = np.full(n, -1, np.int32), np.empty((n, 2), np.int32)
    for i in range(n):
        table[i, LENGTH], table[i, CLIQUES], table[i, LAST_TWIN] = start[i + 1] - start[i], 0, i
        if size[i]:
            table[i, DEGREE] = 0
            for entry in range(start[i], start[i + 1]):
                table[i, DEGREE] += size[lists[entry]] * (lists[entry] != i)
            _enlist(table, first, i)
            left += 1
    count, least, entries, work = 0, 0, 0.0, 0.0
    while left:
        while first[least] < 0:
            least += 1
        ahead = max(left - dense_limit, 0.0) * least
        if CROWDED * least > left or entries + ahead > most_entries or work > most_work:
            break
        if free + left > len(lists):
            lists = np.concatenate((lists, np.empty(free + left, np.int32)))
        pivot = first[least]
        _delist(table, first, pivot)
        gone, size[pivot] = size[pivot], 0
        end = _join(table, first, start, lists, size, pivot, free)
        clique = lists[free:end]
        count += 1
        gone += _reckon(table, start, lists, size, outside, count * (n + 1), pivot, clique)
        _merge_twins(table, start, lists, size, bucket, seen, clique)
        left -= gone
        members, start[pivot] = 0, free
        for i in clique:
            members -= size[i]
        for i in clique:
            if size[i]:
                size[i] = -size[i]
                table[i, DEGREE] = min(table[i, DEGREE] + members, left) - size[i]
                least = min(least, table[i, DEGREE])
                _enlist(table, first, i)
                lists[free] = i
                free += 1
        table[pivot, LENGTH], table[pivot, DEGREE] = free - start[pivot], members
        pivots[count - 1, 0], pivots[count - 1, 1] = pivot, gone
        entries += gone * (members + gone / 2)
        work += gone * (members + gone / 2) ** 2
    return _children_first(table, pivots[:count]), entries, work


@inner
def _enlist(table: np.ndarray, first: np.ndarray, i: int) -> None:
    """Put i at the head of the list of the states with its degree."""
    after = first[table[i, DEGREE]]
    table[i, AFTER], table[i, BEFORE], first[table[i, DEGREE]] = after, -1, i
    if after >= 0:
        table[after, BEFORE] = i


@inner
def _delist(table: np.ndarray, first: np.ndarray, i: int) -> None:
    after, before = table[i, AFTER], table[i, BEFORE]
    if after >= 0:
        table[after, BEFORE] = before
    if before >= 0:
        table[before, AFTER] = after
    else:
        first[table[i, DEGREE]] = after


@inner
def _adopt(table: np.ndarray, leader: int, twin: int) -> None:
    table[table[leader, LAST_TWIN], NEXT_TWIN] = twin
    table[leader, LAST_TWIN] = table[twin, LAST_TWIN]


@inner
def _join(
    table: np.ndarray,
    first: np.ndarray,
    start: np.ndarray,
    lists: np.ndarray,
    size: np.ndarray,
    pivot: int,
    free: int,
) -> int:
    """List the pivot's neighbours from `free` on, absorbing its cliques. Returns the list's end."""
    cliques = table[pivot, CLIQUES]
    for turn in range(cliques + 1):
        begin, end = start[pivot] + cliques, start[pivot] + table[pivot, LENGTH]
        if turn < cliques:
            old = lists[start[pivot] + turn]
            begin, end, table[old, ABSORBER] = start[old], start[old] + table[old, LENGTH], pivot
        for i in lists[begin:end]:
            if size[i] > 0:
                _delist(table, first, i)
                size[i], lists[free] = -size[i], i
                free += 1
    return free


@inner
def _reckon(
    table: np.ndarray,
    start: np.ndarray,
    lists: np.ndarray,
    size: np.ndarray,
    outside: np.ndarray,
    stamp: int,
    pivot: int,
    clique: np.ndarray,
) -> int:
    """Tidy each member's list, and bound its neighbours outside the new clique.

    Members that have none go with the pivot, and their number is returned. The others are left
    with a hash of their lists in BEFORE.
    """
    for i in clique:
        for other in lists[start[i] : start[i] + table[i, CLIQUES]]:
            if outside[other] < stamp:
                outside[other] = stamp + table[other, DEGREE]
            outside[other] += size[i]
    gone = 0
    for i in clique:
        begin, middle, end = start[i], start[i] + table[i, CLIQUES], start[i] + table[i, LENGTH]
        kept, degree, total = begin, 0, 0
        for other in lists[begin:middle]:
            if table[other, ABSORBER] < 0 and outside[other] == stamp:
                table[other, ABSORBER] = pivot
            if table[other, ABSORBER] < 0:
                lists[kept], degree, total = other, degree + outside[other] - stamp, total + other
                kept += 1
        border = kept
        for j in lists[middle:end]:
            if size[j] > 0:
                lists[kept], degree, total = j, degree + size[j], total + j
                kept += 1
        if degree == 0:
            gone, size[i] = gone - size[i], 0
            _adopt(table, pivot, i)
        else:  # The list lost the pivot or one of its cliques, so there is room.
            lists[kept], lists[border] = lists[border], pivot
            table[i, LENGTH], table[i, CLIQUES] = kept + 1 - begin, border + 1 - begin
            table[i, DEGREE], table[i, BEFORE] = min(table[i, DEGREE], degree), total % len(size)
    return gone


@inner
def _merge_twins(
    table: np.ndarray,
    start: np.ndarray,
    lists: np.ndarray,
    size: np.ndarray,
    bucket: np.ndarray,
    seen: np.ndarray,
    clique: np.ndarray,
) -> None:
    """Members with equal lists become one. The last entry of `seen` counts the comparisons."""
    for i in clique:
        if size[i] == 0:
            continue
        other = bucket[table[i, BEFORE]]
        if other >= 0:
            seen[-1] += 1
            for j in lists[start[i] : start[i] + table[i, LENGTH]]:
                seen[j] = seen[-1]
        while other >= 0:
            same = table[other, LENGTH] == table[i, LENGTH]
            for j in lists[start[other] : start[other] + table[other, LENGTH] * same]:
                same &= seen[j] == seen[-1]
            if same:
                size[other], size[i] = size[other] + size[i], 0
                _adopt(table, other, i)
                break
            other = table[other, AFTER]
        if other < 0:
            table[i, AFTER], bucket[table[i, BEFORE]] = bucket[table[i, BEFORE]], i
    for i in clique:
        if size[i]:
            bucket[table[i, BEFORE]] = -1


@kernel
def _children_first(table: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """The pivots and their twins, each straight after those whose cliques it absorbed.

    That causes the same new moves, and puts rows that are alike side by side.
    """
    below, cursor = np.zeros(len(table) + 1, np.int64), np.zeros(len(table) + 1, np.int64)
    for turn in range(len(pivots)):  # An ABSORBER of −1 stands for the root, in the last entry.
        pivot = pivots[turn, 0]
        below[pivot] += pivots[turn, 1]
        below[table[pivot, ABSORBER]] += below[pivot]
    order, cursor[-1] = np.empty(below[-1], np.int32), below[-1]
    for turn in range(len(pivots) - 1, -1, -1):
        pivot = twin = pivots[turn, 0]
        cursor[pivot] = cursor[table[pivot, ABSORBER]]
        cursor[table[pivot, ABSORBER]] -= below[pivot]
        while twin >= 0:
            cursor[pivot] -= 1
            order[cursor[pivot]], twin = twin, table[twin, NEXT_TWIN]
    return order
