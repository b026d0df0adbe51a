"""The numbers that a Python value holds, so that a slow one among them can be seen."""

import re
from collections import Counter, deque
from collections.abc import Hashable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

#: What one state may hold. A row of numbers is one part, since it is read in one step.
MOST_PARTS, MOST_NUMBERS = 1 << 12, 1 << 17
SURVEYED = 64  # states, in which the places to watch are found
PACKED = 64  # From here on a whole number may be a row of bits.
MOST_PACKED = 512  # A longer array is read by its entries alone.
LARGEST = 1e150  # so that squares do not overflow
NUMERAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")

Row = Sequence[float] | np.ndarray
Parts = list[tuple[Hashable, Any]]


class Contents(NamedTuple):
    """Rows of `numbers` by their place in a value, and the parts that are `sealed` to walklab."""

    numbers: dict[Hashable, Row]
    sealed: list[Any]


class Reader:
    """Turns Python states into a table, with a column for each place that recurs in `early`."""

    def __init__(self, early: np.ndarray) -> None:
        held = [contents(state).numbers for state in _surveyed(early)]
        counts = Counter(place for numbers in held for place in numbers)
        self._columns, self._width = {}, 0
        for place in (place for place, count in counts.items() if count > 1):
            width = max(len(numbers.get(place, ())) for numbers in held)
            self._columns[place], self._width = (self._width, width), self._width + width

    def __call__(self, states: np.ndarray) -> np.ndarray:
        table = np.zeros((len(states), self._width))
        for row, state in zip(table, states, strict=True):
            for place, numbers in contents(state).numbers.items():
                first, width = self._columns.get(place, (0, 0))
                row[first : first + min(width, len(numbers))] = numbers[:width]
        return np.nan_to_num(table, copy=False).clip(-LARGEST, LARGEST, out=table)


def bring_sealed_parts(early: np.ndarray, late: np.ndarray) -> bool:
    """Whether most `late` states hold a part that cannot be read, and that is new to some chain."""
    parts = [contents(state).sealed for state in _surveyed(late)]
    if not any(parts):
        return False
    held = [[part for state in chain for part in contents(state).sealed] for chain in early]
    met = set.intersection(*(set(map(id, some)) for some in held))
    return 2 * sum(not met.issuperset(map(id, some)) for some in parts) > len(parts)


def _surveyed(states: np.ndarray) -> np.ndarray:
    return states.ravel()[:: states.size // SURVEYED + 1]


def contents(state: Any) -> Contents:
    """Outer parts are read first. One that would take the state past a limit stays sealed."""
    found, parts_left, numbers_left = Contents({}, []), MOST_PARTS, MOST_NUMBERS
    waiting: deque[tuple[Hashable, Any, tuple[Any, ...]]] = deque([((), state, ())])
    numbers: Row
    while waiting:
        place, value, holders = waiting.popleft()
        if type(value) in (float, int) and -PACKED < value < PACKED:  # the usual case, for speed
            found.numbers[place] = (value,)
        elif not any(value is holder for holder in holders):  # An object may lead back to itself.
            numbers, parts = (0.0,), None
            with suppress(Exception):  # Some things refuse to be copied, such as functions.
                numbers, parts = _opened(value)
            if parts is None or len(parts) > parts_left or len(numbers) > numbers_left:
                found.sealed.append(value)
                numbers, parts = (0.0,), []
            parts_left, numbers_left = parts_left - len(parts), numbers_left - len(numbers)
            found.numbers[place] = numbers
            waiting.extend(((place, name), part, (*holders, value)) for name, part in parts)
    return found


def _opened(value: Any) -> tuple[Row, Parts]:
    """The numbers that a value shows at once, and its parts by name."""
    if isinstance(value, int):
        bits = np.frombuffer(f"{value:b}".encode() * (value >= PACKED), np.uint8)[::-1] - ord("0")
        return np.append(float(max(min(value, LARGEST), -LARGEST)), bits), []
    if isinstance(value, float | Real) and not isinstance(value, np.integer):
        return (float(value),), []
    if isinstance(value, str):
        numerals = [*map(float, NUMERAL.findall(value))]
        return [len(value), *map(ord, value)], [("numerals", numerals)] if numerals else []
    if (array := _numeric(value)) is not None:
        return _numbers_of(array), []
    parts = _parts(value)
    return (1 + len(parts),), parts


def _numeric(value: Any) -> np.ndarray | None:
    """A flat array, if the value is a block of real numbers of one type, or of letters."""
    alike = isinstance(value, list | tuple) and len({*map(type, value)}) == 1
    if alike or isinstance(value, np.ndarray | np.generic):
        with suppress(ValueError):  # Its rows differ in length.
            if (array := np.ravel(value)).dtype.kind in "buif":
                return array
            if array.dtype == "U1":
                return array.view(np.uint32).astype(np.float64)
    return None


def _numbers_of(array: np.ndarray) -> np.ndarray:
    """Its size and its entries, then their bits if they are too large to be mere positions."""
    top = int(array.max(initial=0)) if array.dtype.kind in "ui" and array.size <= MOST_PACKED else 0
    places = range(top.bit_length() if top >= max(PACKED, 2 * array.size) else 0)
    return np.concatenate([[array.size], array, *(array >> place & 1 for place in places)])


def _parts(value: Any) -> Parts:
    if isinstance(value, np.ndarray | np.generic):
        value = value.ravel().tolist()
    if isinstance(value, Set):
        members = _sorted(value)
        return [*((("has", member), 1) for member in members), ("all", members)]
    if isinstance(value, Mapping):
        return [*value.items(), (Set, _sorted({key for key in value if type(key) is not str}))]
    if isinstance(value, Sequence):
        return list(enumerate(islice(value, MOST_PARTS + 1)))
    if value is None or isinstance(value, type):
        return []
    # What `copy` would build it anew from: its arguments, its attributes and its items.
    _, arguments, *rest = value.__reduce_ex__(4)
    held = [*arguments, *rest[:1], *(list(each) for each in rest[1:3] if each is not None)]
    return list(enumerate(each for each in held if each is not None and not isinstance(each, type)))


def _sorted(members: Set[Any]) -> list[Any]:
    """In an order that is the same in every process."""
    return sorted(
        members, key=lambda m: (0, m, "") if isinstance(m, int | float) else (1, 0, repr(m))
    )
