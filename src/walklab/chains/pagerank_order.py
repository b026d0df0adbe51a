"""The order in which PageRank solves for the pages: strong components, upstream ones first.

No score depends on a page downstream, so each component is solved once and alone. A spider trap
that converges slowly then costs passes over its own few links, not over the whole graph.
"""

from typing import NamedTuple

import numpy as np

from walklab.chains.pagerank_bound import Links
from walklab.jit import kernel

# A component with fewer links a page than this is mostly paths, and is put in the order of the
# search, which one sweep follows to the end. Others keep the user's order, which is kinder to the
# cache since it tends to hold neighbours together.
THIN = 3

# Within this many slots, pages are then sorted by their number of links. The processor can foresee
# where each row ends, and a sweep takes about half the time.
WINDOW = 512
LONG_ROW = 48  # Longer rows are left in their order.


class Ordering(NamedTuple):
    """Component c takes the slots `bounds[c]` to `bounds[c + 1]`; slot i holds page `pages[i]`.

    `inner` has, by slot, the links to other pages of the same component, with heads counted from
    the component's first slot. `stays` is the chance of the self-loop, and `units` is that of any
    link where `inner.chances` is empty.
    """

    pages: np.ndarray
    bounds: np.ndarray
    inner: Links
    stays: np.ndarray
    units: np.ndarray


def order_pages(links: Links) -> Ordering:
    """Cut the graph into components, in an order that serves for every jump."""
    n = len(links.starts) - 1
    pages, low, degrees, slots, spare = np.zeros((5, n), dtype=np.uint32)
    opens = np.zeros(n + 1, dtype=np.bool_)
    path = np.empty((n, 5), dtype=np.uint32)
    _search(links.starts, links.heads, pages, opens, low, degrees, spare, path)
    bounds = np.flatnonzero(opens)
    tally = np.empty(LONG_ROW + 1, dtype=np.int64)
    _arrange(bounds, pages, low, degrees, _points_backwards(links), spare, slots, tally)
    inner = Links(np.zeros_like(links.starts), *map(np.empty_like, links[1:]))
    stays, units = np.zeros(n), np.ones(n)
    _gather_inner_links(*links, pages, slots, bounds, *inner, stays, units)
    return Ordering(pages, bounds, inner, stays, units)


def _points_backwards(links: Links) -> bool:
    """Whether most links lead to earlier pages, as citations do. Sweeps should go their way."""
    sample = np.arange(0, len(links.heads), len(links.heads) // 256 + 1, dtype=np.uint32)
    tails = np.searchsorted(links.starts, sample, side="right") - 1
    return bool(np.sign(tails - links.heads[sample]).sum() > 0)


@kernel
def _search(
    starts: np.ndarray,
    heads: np.ndarray,
    pages: np.ndarray,
    opens: np.ndarray,
    low: np.ndarray,
    degrees: np.ndarray,
    waiting: np.ndarray,
    path: np.ndarray,
) -> None:
    """Tarjan's search. It fills `pages` from the end, and marks where each component opens.

    `low` is 0 for a page not yet seen, then a visit number, and at last n + 1 + its component's
    first slot. `degrees` counts links within components. A row of `path` is a suspended visit.
    """
    n = free = len(pages)
    visits = waiters = 0
    opens[n] = True
    for root in range(n):
        if low[root]:
            continue
        visits += 1
        low[root] = visits
        depth, page, read, inside, number, least = 0, root, 0, 0, visits, visits
        while depth >= 0:
            first, last = np.int64(starts[page]), np.int64(starts[page + 1])
            while first + read < last:
                head = heads[np.uint64(first + read)]
                if low[head] == 0:
                    break
                least = min(least, low[head])
                inside += low[head] <= n
                read += 1
            if first + read < last:
                path[depth, 0], path[depth, 1], path[depth, 2] = page, read, inside
                path[depth, 3], path[depth, 4] = number, least
                visits += 1
                low[head] = visits
                depth, page, read, inside, number, least = depth + 1, head, 0, 0, visits, visits
                continue
            low[page], degrees[page], waiting[waiters] = least, inside, page
            waiters += 1
            if least == number:
                end = free
                while end - free < waiters and low[waiting[waiters - 1 - end + free]] >= least:
                    free -= 1
                opens[free] = True
                for slot in range(free, end):
                    waiters -= 1
                    pages[slot], low[waiting[waiters]] = waiting[waiters], n + 1 + free
            depth -= 1
            if depth >= 0:
                page, read, inside = path[depth, 0], path[depth, 1], path[depth, 2]
                number, least = path[depth, 3], path[depth, 4]


@kernel
def _arrange(
    bounds: np.ndarray,
    pages: np.ndarray,
    low: np.ndarray,
    degrees: np.ndarray,
    backwards: bool,
    cursors: np.ndarray,
    slots: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Sort the pages within each component that is not thin, and give each page's slot."""
    n = len(pages)
    thin = n + 1  # No cursor gets this far.
    for c in range(len(bounds) - 1):
        links = 0
        for slot in range(bounds[c], bounds[c + 1]):
            slots[pages[slot]] = slot
            links += degrees[pages[slot]]
        cursors[bounds[c]] = thin if links < THIN * (bounds[c + 1] - bounds[c]) else bounds[c]
    for turn in range(n):
        page = n - 1 - turn if backwards else turn
        first = low[page] - n - 1
        if cursors[first] != thin:
            pages[cursors[first]] = page
            cursors[first] += 1
    for c in range(len(bounds) - 1):
        if cursors[bounds[c]] == thin:
            continue
        for first in range(bounds[c], bounds[c + 1], WINDOW):
            window = range(first, min(first + WINDOW, bounds[c + 1]))
            for length in range(LONG_ROW + 1):
                tally[length] = 0
            for slot in window:
                tally[min(degrees[pages[slot]], LONG_ROW)] += 1
            ahead = first
            for length in range(LONG_ROW + 1):
                tally[length], ahead = ahead, ahead + tally[length]
            for slot in window:
                length = min(degrees[pages[slot]], LONG_ROW)
                slots[pages[slot]] = tally[length]
                tally[length] += 1
    for page in range(n):
        pages[slots[page]] = page


@kernel
def _gather_inner_links(
    starts: np.ndarray,
    heads: np.ndarray,
    chances: np.ndarray,
    pages: np.ndarray,
    slots: np.ndarray,
    bounds: np.ndarray,
    inner_starts: np.ndarray,
    inner_heads: np.ndarray,
    inner_chances: np.ndarray,
    stays: np.ndarray,
    units: np.ndarray,
) -> None:
    kept = np.uint64(0)
    for c in range(len(bounds) - 1):
        first, size = bounds[c], np.uint64(bounds[c + 1] - bounds[c])
        for slot in range(first, bounds[c + 1]):
            page = pages[slot]
            if not len(chances):
                units[slot] = 1 / max(starts[page + 1] - starts[page], 1)
            for k in range(starts[page], starts[page + 1]):
                if heads[k] == page:
                    stays[slot] = chances[k] if len(chances) else units[slot]
                    continue
                # Written in any case and kept if inside: a branch here would be unpredictable.
                inner_heads[kept] = offset = np.uint64(slots[heads[k]] - first)
                if len(chances):
                    inner_chances[kept] = chances[k]
                kept += np.uint64(offset < size)
            inner_starts[slot + 1] = kept
