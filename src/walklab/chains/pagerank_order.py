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
    pages, slots, *stacks = (np.zeros(n, dtype=np.uint32) for _ in range(7))
    opens = np.zeros(n + 1, dtype=np.bool_)
    _search(links.starts, links.heads, pages, opens, *stacks, np.zeros(n, dtype=np.uint64))
    bounds = np.flatnonzero(opens)
    _restore_order(links.starts, bounds, pages, *stacks[:2], slots)
    inner = Links(np.zeros_like(links.starts), *map(np.empty_like, links[1:]))
    stays, units = np.zeros(n), np.ones(n)
    _gather_inner_links(*links, pages, slots, bounds, *inner, stays, units)
    return Ordering(pages, bounds, inner, stays, units)


@kernel
def _search(
    starts: np.ndarray,
    heads: np.ndarray,
    pages: np.ndarray,
    opens: np.ndarray,
    low: np.ndarray,
    waiting: np.ndarray,
    path: np.ndarray,
    numbers: np.ndarray,
    lows: np.ndarray,
    resume: np.ndarray,
) -> None:
    """Tarjan's search. It fills `pages` from the end, and marks where each component opens.

    `low` is 0 for a page not yet seen, and above every visit number for one that has its slot.
    """
    n = free = len(pages)
    visits = waiters = 0
    opens[n] = True
    for root in range(n):
        depth, page = -1, root
        descend = low[root] == 0
        while descend or depth >= 0:
            if descend:
                depth += 1
                visits += 1
                low[page] = numbers[depth] = lows[depth] = visits
                path[depth], resume[depth] = page, starts[page]
            page, least, descend = path[depth], lows[depth], False
            for k in range(resume[depth], starts[page + 1]):
                seen = low[heads[k]]
                if seen == 0:
                    resume[depth], lows[depth] = k, least
                    page, descend = heads[k], True
                    break
                least = min(least, seen)
            if descend:
                continue
            low[page], waiting[waiters] = least, page
            waiters += 1
            if least == numbers[depth]:
                size = 0
                while size < waiters and low[waiting[waiters - 1 - size]] >= least:
                    size += 1
                free -= size
                opens[free] = True
                for slot in range(free, free + size):
                    waiters -= 1
                    pages[slot], low[waiting[waiters]] = waiting[waiters], n + 1 + free
            depth -= 1


@kernel
def _restore_order(
    starts: np.ndarray,
    bounds: np.ndarray,
    pages: np.ndarray,
    low: np.ndarray,
    tally: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Sort the pages within each component that is not thin, and give each page's slot."""
    n = len(pages)
    for c in range(len(bounds) - 1):
        first, size, links = bounds[c], bounds[c + 1] - bounds[c], np.int64(0)
        for slot in range(first, first + size):
            links += np.int64(starts[pages[slot] + 1] - starts[pages[slot]])
            if links >= THIN * size:
                break
        tally[first] = n if links < THIN * size else first
    for page in range(n):
        first = low[page] - n - 1
        if tally[first] < n:
            pages[tally[first]] = page
            tally[first] += 1
    for slot in range(n):
        slots[pages[slot]] = slot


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
