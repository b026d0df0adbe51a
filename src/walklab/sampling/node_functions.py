"""Whether a user's function on a graph takes a node, or the node's position among the labels."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from walklab.errors import InputError
from walklab.graphs.labels import Labels

TRIED = 1 << 16  # nodes
HOPELESS = 32  # A reading that fails on this many nodes, and works on none, is given up.


def of_positions(
    function: Callable[[Any], Any], labels: Labels, name: str, vectorised: bool = False
) -> Callable[[Any], Any]:
    """`function` as a function of positions, whichever of the two it was written for.

    It is tried both ways. A way on which it fails more often, or is constant while the other is
    not, cannot be the one that was meant. If both remain and they differ, the function is refused.
    Where positions win, though the numbers that name the nodes would do too, a warning says so.
    """
    places = np.arange(0, len(labels), -(-len(labels) // TRIED))
    some = labels[places].nodes
    if all(isinstance(node, int | np.integer) for node in some) and some == places.tolist():
        return function
    one = (lambda state: function(np.array([state, state]))[0]) if vectorised else function
    by_node, by_place = _tried(one, some), _tried(one, places.tolist())
    node_merit, place_merit = _merit(by_node), _merit(by_place)
    if node_merit == place_merit and by_node != by_place:
        first = next(i for i, value in enumerate(by_node) if value != by_place[i])
        raise InputError(
            f"{name} is a function, and it is unclear whether it takes a node or its position: "
            f"node {some[first]!r} stands at position {places[first]}. Give {name} as a dict from "
            "nodes to values, or as an array in the order of the labels."
        )
    if node_merit <= place_merit:
        _warn_of_numbers(one, some, by_place, name)
        return function
    nodes = labels.nodes
    if vectorised:
        return lambda states: function(np.array([nodes[place] for place in states]))
    return lambda place: function(nodes[place])


def _warn_of_numbers(
    function: Callable[[Any], Any], nodes: list[Any], by_place: list[bytes | None], name: str
) -> None:
    """`node == 7` is constant on nodes that a file calls "7", and so looks meant for positions."""
    try:
        by_number = _tried(function, [int(str(node)) for node in nodes])
    except ValueError:
        return
    if by_number != by_place and by_number.count(None) <= by_place.count(None):
        warnings.warn(
            f"{name} is given each node's position, counted from 0, and not the number that names "
            f"it: the first node is {nodes[0]!r}. If it was meant for the names, give {name} as a "
            "dict from nodes to values. An array in the order of the labels is taken by position.",
            stacklevel=2,
        )


def _tried(function: Callable[[Any], Any], states: list[Any]) -> list[bytes | None]:
    """Each value as bytes, or None where the function fails or gives no number."""
    values: list[bytes | None] = []
    for state in states:
        try:
            with np.errstate(all="ignore"):
                value = np.asarray(function(state))
            values.append(None if value.dtype.kind in "SU" else value.astype(float).tobytes())
        except Exception:
            values.append(None)
        if len(values) == HOPELESS and not any(values):
            return [None] * len(states)
    return values


def _merit(values: list[bytes | None]) -> tuple[int, bool]:
    return -values.count(None), len(set(values)) > 1
