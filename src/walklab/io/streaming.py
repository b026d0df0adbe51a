"""Work on a stream of blocks across threads, holding only a few of them at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`work` on each item. Results, and so errors, come in the order of the items."""
    items = iter(items)
    first = list(islice(items, 3))
    if len(first) < 3:
        yield from map(work, first)
        return
    from walklab.jit import threads  # Late, since a small file should not wait for numba.

    with ThreadPoolExecutor(threads()) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in chain(first, items):
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
