"""Dense linear algebra that gives the same bytes on any number of cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

import numpy as np
import scipy.linalg  # noqa: F401  (SciPy brings its own BLAS, which must be loaded to be found)
from threadpoolctl import ThreadpoolController

EPSILON = float(np.finfo(np.float64).eps)
SMALLEST_NORMAL = float(np.finfo(np.float64).tiny)

_lock, _users = Lock(), 0
_before: list[int] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS splits its sums by the number of threads, which changes the last bits.

    That number belongs to the whole process, so the first caller in sets it, and the last one out
    puts it back, whichever Python threads they are on.
    """
    global _users
    with _lock:
        if _users == 0:
            _before[:] = [library.num_threads for library in _libraries().lib_controllers]
            _set_threads([1] * len(_before))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _set_threads(_before)


def _set_threads(counts: list[int]) -> None:
    for library, count in zip(_libraries().lib_controllers, counts, strict=True):
        library.set_num_threads(count)
    # threadpoolctl 3.8 ignores other threads until the one that set a count leaves such a block.
    with _libraries().limit():
        pass


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
