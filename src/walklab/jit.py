"""Compiled kernels, and the threads that run them."""

import hashlib
import inspect
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import is_jitted

from walklab.progress import announce

COMPILING = "Compiling (the first call only)"

Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Any = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk and free of the GIL. Use it bare or with njit's options."""
    if function is None:
        return partial(kernel, **options)
    # numba's cache watches only the kernel's own file, but is named after the kernel.
    function.__qualname__ += _callee_stamp(function)
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled.enable_caching()
    return compiled


def threads() -> int:
    """How many threads a computation may use; `NUMBA_NUM_THREADS` lowers it."""
    return int(vars(numba.config)["NUMBA_NUM_THREADS"])


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, across threads, in order. Cut items by size, never by thread count.

    The caller works too, and waits only for helpers that have begun, so calls may be nested.
    """
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(waiting)

    def take_turns() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = work(item)
        finally:  # After an error or Ctrl-C, nobody begins another item.
            waiting.clear()

    wanted = min(threads(), len(results)) - 1
    helpers = [_pool(os.getpid(), threads() - 1).submit(take_turns) for _ in range(wanted)]
    try:
        take_turns()
    finally:
        wait(begun := [helper for helper in helpers if not helper.cancel()])
    for helper in begun:
        helper.result()
    return results


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """Kept between calls, which can be short. A forked `process` inherits no threads."""
    return ThreadPoolExecutor(size)


def _callee_stamp(function: Any) -> str:
    """A digest of the kernels imported into `function`'s module, and so of their own callees."""
    callees = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    marks = sorted(
        _file_digest(inspect.getfile(callee)) + callee.__qualname__
        for callee in callees
        if callee.__module__ != function.__module__
    )
    return "_" + hashlib.sha256("".join(marks).encode()).hexdigest()[:8] if marks else ""


@cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


class _CompileNotice(event.Listener):
    def on_start(self, event: Any) -> None:
        announce(COMPILING)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
