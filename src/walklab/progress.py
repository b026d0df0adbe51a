"""How long computations say what they are doing, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Listener = Callable[[str, float | None], None]

_listeners: list[Listener] = []


def announce(task: str, fraction: float | None = None) -> None:
    """Say that `task` is under way, and how much of it is done if that is known."""
    for listener in _listeners:
        listener(task, fraction)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Pass announcements to `listener` inside the block."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
