"""The numbers that a Python value holds, so that a slow one among them can be seen."""

import re
from collections import deque
from collections.abc import Hashable, Mapping, Sequence, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh

MOST_PARTS = 256  # that are read of one list, set or object; twice as many are read in all
SURVEYED = 64  # states, in which the numbers to watch are chosen
DRAWS_PER_TERM, RIDGE = 8, 1e-6  # of a weighted sum
PACKED = 64  # From here on a whole number may be a row of bits.
LARGEST = 1e150  # so that squares do not overflow
NUMERAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")

Parts = list[tuple[Hashable, Any]]


class Contents(NamedTuple):
    """`numbers` by their place in a value, and the parts of it that are `sealed` to walklab."""

    numbers: dict[Hashable, float]
    sealed: list[Any]


class Watch:
    """Some numbers of Python states, and their slowest weighted sum, as chosen on `early` draws."""

    def __init__(self, early: np.ndarray) -> None:
        held = [contents(state).numbers for state in _surveyed(early)]
        places = dict.fromkeys(place for numbers in held for place in numbers)
        fixed = {place: len({numbers.get(place, 0) for numbers in held}) == 1 for place in places}
        self._places = sorted(fixed, key=fixed.__getitem__)[:MOST_PARTS]
        table = self._table(early.ravel())[:, : early.size // DRAWS_PER_TERM + 1]
        self._weights = _slowest_sum(table.reshape(*early.shape, -1))

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """A row for each state."""
        table = self._table(states)
        return np.column_stack(
            [table, (table[:, : len(self._weights)] * self._weights).sum(axis=1)]
        )

    def _table(self, states: np.ndarray) -> np.ndarray:
        held = (contents(state).numbers for state in states)
        rows = [[numbers.get(place, 0) for place in self._places] for numbers in held]
        return np.nan_to_num(np.array(rows, np.float64))


def _slowest_sum(values: np.ndarray) -> np.ndarray:
    """From (chain, draw, number), the weights of the sum that changes least beside its spread."""
    rows = values.reshape(-1, values.shape[2])
    scale = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0).clip(1 / LARGEST), np.inf)
    units = (rows - rows.mean(axis=0)) / scale
    changes = np.diff(values, axis=1).reshape(-1, len(scale)) / scale
    ridge = RIDGE * len(rows) * np.eye(len(scale))
    # A sum that is constant but for rounding then counts as faster than any other.
    return eigh(changes.T @ changes + 8 * ridge, units.T @ units + ridge)[1][:, 0] / scale


def bring_sealed_parts(early: np.ndarray, late: np.ndarray) -> bool:
    """Whether most `late` states hold a part that cannot be read, and that is new to the run."""
    parts = [contents(state).sealed for state in _surveyed(late)]
    if not any(parts):
        return False
    met = {id(part) for state in early.flat for part in contents(state).sealed}
    return 2 * sum(not met.issuperset(map(id, some)) for some in parts) > len(parts)


def _surveyed(states: np.ndarray) -> np.ndarray:
    return states.ravel()[:: states.size // SURVEYED + 1]


def contents(state: Any) -> Contents:
    """Parts that hold others share the room that is left, so none can crowd another out."""
    found = Contents({}, [])
    waiting: deque[tuple[Hashable, Any, int]] = deque([((), state, 2 * MOST_PARTS)])
    while waiting:
        place, value, room = waiting.popleft()
        if isinstance(value, int | float | Real):
            found.numbers[place] = max(
                min(value if isinstance(value, int) else float(value), LARGEST), -LARGEST
            )
            if not (isinstance(value, int) and value >= PACKED):
                continue
        try:
            parts = _parts(value)[:room] if room else []
        except Exception:  # Whatever refuses to be copied, such as a function.
            found.sealed.append(value)
            parts = []
        found.numbers.setdefault(place, 1 + len(parts))
        inner = []
        for name, part in parts:
            if type(part) in (float, int) and -PACKED < part < PACKED:  # the usual case, for speed
                found.numbers[place, name] = part
            else:
                inner.append(((place, name), part))
        waiting.extend((*each, (room - len(parts)) // len(inner)) for each in inner)
    return found


def _parts(value: Any) -> Parts:
    if isinstance(value, int):
        return _spaced([int(bit) for bit in reversed(f"{value:b}")])
    if isinstance(value, str):
        numerals = [*map(float, NUMERAL.findall(value))]
        return _spaced(numerals, "numeral") + _spaced([ord(letter) / 128 for letter in value])
    if isinstance(value, np.ndarray | np.generic):
        return _spaced(value.ravel()[:: value.size // MOST_PARTS + 1].tolist())
    if isinstance(value, Set):
        members = _spaced(_sorted(value))
        return [*((("has", member), 1) for _, member in members), *members]
    if isinstance(value, Mapping):
        keys = [key for _, key in _spaced(list(value))]
        return [
            *((key, value[key]) for key in keys),
            (Set, {k for k in keys if type(k) is not str}),
        ]
    if isinstance(value, Sequence):
        return _spaced(value)
    if value is None or isinstance(value, type):
        return []
    # What `copy` would build it anew from: its arguments, its attributes and its items.
    _, arguments, *rest = value.__reduce_ex__(4)
    held = [*arguments, *rest[:1], *(list(each) for each in rest[1:3] if each is not None)]
    return _spaced([each for each in held if each is not None and not isinstance(each, type)])


def _spaced(values: Sequence[Any], kind: str = "") -> Parts:
    places = range(0, len(values), len(values) // (MOST_PARTS + 1) + 1)
    return [((kind, place) if kind else place, values[place]) for place in places]


def _sorted(members: Set[Any]) -> list[Any]:
    """In an order that is the same in every process."""
    return sorted(
        members, key=lambda m: (0, m, "") if isinstance(m, int | float) else (1, 0, repr(m))
    )
