"""A graph's matrix with some edges taken out and others put in."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError, in_interval
from walklab.graphs.adapters import is_edge
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import check_total
from walklab.graphs.own_nodes import as_node


def edit(
    adjacency: sp.csr_array, labels: Labels, directed: bool, add: list[Any], remove: list[Any]
) -> tuple[sp.csr_array, Labels]:
    """The new matrix and labels. Nodes that only `add` names come last."""
    for name, rows in (("add", add), ("remove", remove)):
        for row in rows:
            if not is_edge(row):
                raise InputError(f"`{name}` takes a list of edges (source, target); got {row!r}.")
    named = Labels(dict.fromkeys(as_node(end) for row in add for end in row[:2]))
    if len(new := named[labels.find(named) < 0]):
        if add[0] in labels:  # The ends of one edge between tuples would pass for two edges.
            raise InputError(f"`add` takes a list of edges, but {add[0]!r} is a node.")
        labels = Labels.for_size(len(labels) + len(new), labels.nodes + new.nodes)
    matrix = adjacency.copy()
    matrix.resize(len(labels), len(labels))
    weights: dict[tuple[int, int], float] = {}
    for row, pair in _placed(remove, labels, directed):
        if not matrix[pair]:
            raise InputError(f"There is no edge from {row[0]!r} to {row[1]!r} to remove.")
        weights[pair] = 0
    for row, pair in _placed(add, labels, directed):
        weight = row[2] if len(row) == 3 else weights.get(pair, matrix[pair]) or 1
        weights[pair] = in_interval("The weight of an added edge", weight, 0, np.inf, "()")
    if not directed:
        weights |= {(v, u): weight for (u, v), weight in weights.items()}
    ends = tuple(np.array(list(weights), dtype=np.int32).reshape(-1, 2).T)
    touched, written = (
        sp.csr_array((np.array(values, dtype=np.float64), ends), shape=matrix.shape)
        for values in ([1] * len(weights), list(weights.values()))
    )
    # The old weight goes first, since adding a difference would round the new one.
    matrix = matrix - matrix.multiply(touched) + written
    check_total(matrix)
    return matrix, labels


def _placed(
    rows: list[Any], labels: Labels, directed: bool
) -> Iterable[tuple[Any, tuple[int, int]]]:
    """Each row with the positions of its ends, the lesser first if the graph is undirected."""
    ends = labels.positions(as_node(end) for row in rows for end in row[:2]).reshape(-1, 2)
    pairs = (ends if directed else np.sort(ends)).tolist()
    return zip(rows, map(tuple, pairs), strict=True)
