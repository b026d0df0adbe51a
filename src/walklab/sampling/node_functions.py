"""Whether a user's function on a graph takes a node, or the node's position among the labels.

There are three readings of a state: its position, its node, and the number that its name spells,
since a file's node "7" is the node 7 of the same graph in Python. The function is tried on each.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.labels import Labels

#: A reading is given up if it fails on so many of a few nodes, and another fails on none.
FEW_NODES, HOPELESS = 256, 32
BATCH = 1 << 14  # nodes
NUMERAL = r"^[+-]?[0-9]{1,99}(\.[0-9]+)?$"


def _positions(labels: Labels, places: np.ndarray) -> list[Any]:
    return places.tolist()


def _nodes(labels: Labels, places: np.ndarray) -> list[Any]:
    return labels[places].nodes


def _numbers(labels: Labels, places: np.ndarray) -> list[Any]:
    nodes = (some := labels[places]).nodes
    if str not in map(type, nodes) and np.str_ not in map(type, nodes):
        return nodes
    spelled = pc.match_substring_regex(some.arrow, NUMERAL).to_pylist()
    return [
        (float(node) if "." in node else int(node)) if spells and isinstance(node, str) else node
        for node, spells in zip(nodes, spelled, strict=True)
    ]


def of_positions(
    function: Callable[[Any], Any], labels: Labels, name: str, vectorised: bool = False
) -> Callable[[Any], Any]:
    """`function` as a function of positions, whichever reading it was written for."""
    if labels.are_positions:
        return function
    everywhere, readings = np.arange(len(labels)), [_positions, _nodes, _numbers]
    # A table by position ends there. Any other function may well fail on some of the nodes that it
    # was written for, as √x does, or an attribute that a few lack.
    endless = _tried(function, [len(labels)], vectorised) != [None]
    few = everywhere[:: -(-len(labels) // FEW_NODES)]
    if len(few) < len(labels):
        failures = [_tried(function, way(labels, few), vectorised).count(None) for way in readings]
        if min(failures) == 0:
            hopeless = len(few) if endless and failures[0] == 0 else HOPELESS
            readings = [way for way, n in zip(readings, failures, strict=True) if n < hopeless]
    if readings == [_positions]:
        return function
    places, distinct = everywhere.tolist(), list[list[Any]]()
    for way in readings:
        if (states := way(labels, everywhere)) not in distinct:
            distinct.append(states)
    states = _meant(function, distinct, labels, name, vectorised, endless)
    if states == places:
        return function
    if vectorised:
        return lambda batch: function(np.array([states[place] for place in batch]))
    return lambda place: function(states[place])


def _meant(
    function: Callable,
    readings: list[list[Any]],
    labels: Labels,
    name: str,
    vectorised: bool,
    endless: bool,
) -> list[Any]:
    """The reading on which `function` fails least and varies, unless others do so and differ.

    Every node is tried, since an indicator shows its meaning at only one.
    """
    if len(readings) == 1:
        return readings[0]
    values = [_tried(function, states, vectorised) for states in readings]
    fewest = min(each.count(None) for each in values)
    working = [i for i, each in enumerate(values) if each.count(None) == fewest]
    left = [i for i in working if len(set(values[i]) - {None}) > 1] or working
    if readings[left[0]] == list(range(len(labels))):
        # `node == 7` is constant once node 7 has been dropped, and still is not about positions.
        left += [i for i in working if any(isinstance(state, Real) for state in readings[i])]
        partly = [i for i, each in enumerate(values) if endless and set(each) != {None}]
        left += [i for i in partly if all(isinstance(state, Real) for state in readings[i])]
    first = values[left[0]]
    if other := next((values[i] for i in left if values[i] != first), None):
        place = next(place for place, value in enumerate(other) if value != first[place])
        raise InputError(
            f"{name} is a function, and it is unclear whether it takes a node or its position: "
            f"node {labels[[place]].nodes[0]!r} stands at position {place}. Give {name} as a dict "
            "from nodes to values, or as an array in the order of the labels."
        )
    return readings[left[0]]


def _tried(function: Callable, states: list[Any], vectorised: bool) -> list[Hashable]:
    """Each value in a form that compares, or None where the function fails or gives no number."""
    function = getattr(function, "py_func", function)  # numba would read past an array's end.

    def at(state: Any) -> Hashable:
        try:
            return _key(function(np.array([state, state]))[0] if vectorised else function(state))
        except Exception:
            return None

    def batch_at(batch: list[Any]) -> list[Hashable]:
        with suppress(Exception):
            if vectorised and len(rows := np.asarray(function(np.array(batch)))) == len(batch):
                return list(map(_key, rows.tolist() if rows.ndim == 1 else rows))
        return list(map(at, batch))

    with np.errstate(all="ignore"):
        batches = (states[first : first + BATCH] for first in range(0, len(states), BATCH))
        return [value for batch in batches for value in batch_at(batch)]


def _key(value: Any) -> Hashable:
    if isinstance(value, (float, int, np.number, np.bool_)):
        return float(value) if value == value else None
    if value is None or (array := np.asarray(value)).dtype.kind in "SU":
        return None
    return hash(array.astype(float).tobytes()) if array.ndim else _key(float(array))
