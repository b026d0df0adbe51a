"""Edges from Python objects: rows, NetworkX and igraph graphs, and pandas edge lists.

Objects are recognised by what they offer, so that none of those libraries is imported here.
"""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from walklab.errors import InputError
from walklab.graphs.edges import Edges
from walklab.graphs.headings import end_columns, weight_columns
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import is_frame
from walklab.graphs.numbering import compact_names, number_nodes


def foreign_edges(thing: Any) -> tuple[Edges, bool | None] | None:
    """The edges of another library's graph and whether it is directed; None for a matrix."""
    if hasattr(thing, "is_multigraph"):
        return _networkx_edges(thing), thing.is_directed()
    if hasattr(thing, "get_edgelist"):
        names = thing.vs["name"] if "name" in thing.vs.attributes() else None
        weights = thing.es["weight"] if "weight" in thing.es.attributes() else None
        return igraph_edges(thing, names, weights), thing.is_directed()
    if is_frame(thing) and end_columns(thing.columns) and set(thing.columns) != set(thing.index):
        return listed_edges(thing), None
    return None


def igraph_edges(graph: Any, names: Sequence[Any] | None, weights: Sequence[Any] | None) -> Edges:
    """An edge without a weight, among edges with one, weighs 1."""
    ends = np.fromiter(graph.get_edgelist(), dtype=(np.int32, 2), count=graph.ecount())
    labels = Labels.for_size(graph.vcount(), names)
    return Edges(ends[:, 0], ends[:, 1], _optional_weights(weights), labels)


def listed_edges(rows: Any) -> Edges:
    """Edges from rows (source, target) or (source, target, weight), or from a DataFrame."""
    sources, targets, *weights = _frame_columns(rows) if is_frame(rows) else _row_columns(rows)
    edges = number_nodes([_names(sources)], [_names(targets)])
    return replace(edges, weights=_weights(weights[0])) if weights else edges


def _networkx_edges(graph: Any) -> Edges:
    position = {node: i for i, node in enumerate(graph)}
    listed = list(iter(graph.edges(data="weight")))
    sources, targets = (np.array([position[edge[i]] for edge in listed], np.int32) for i in (0, 1))
    weights = _optional_weights([edge[2] for edge in listed])
    return Edges(sources, targets, weights, Labels.for_size(len(position), position))


def _frame_columns(frame: Any) -> list[Any]:
    ends = end_columns(frame.columns)
    if ends is None and frame.shape[1] != 2:
        raise InputError("Name the columns of the edge list source, target and, if any, weight.")
    weights = weight_columns(frame.columns)
    if len(weights) > 1:
        raise InputError("Several columns could hold the weights; name one of them 'weight'.")
    columns = [frame.iloc[:, i] for i in (*(ends or (0, 1)), *weights)]
    for column in columns:
        if column.isna().any():
            raise InputError(f"Row {column.isna().idxmax()} has no {column.name}.")
    return [column.to_numpy() for column in columns]


def _row_columns(rows: Any) -> list[Any]:
    is_table = isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] in (2, 3)
    if is_table and rows.dtype.kind in "iuf" and not np.isnan(rows[:, :2]).any():
        return list(rows.T)
    if not np.iterable(rows):
        raise InputError(f"Expected rows (source, target); got a {type(rows).__name__}.")
    if callable(rows):  # NetworkX's view of a multigraph's edges has their keys, until called.
        rows = rows()
    elif isinstance(rows, dict) and all(isinstance(pair, tuple) for pair in rows):
        rows = [(*pair, weight) for pair, weight in rows.items()]
    listed = list(rows)
    for number, row in enumerate(listed, 1):
        if not _is_edge(row):
            raise InputError(
                f"Edge {number} is {row!r}, not (source, target) or (source, target, weight)."
            )
    columns = [[row[i] for row in listed] for i in (0, 1)]
    if any(len(row) == 3 for row in listed):
        columns.append([row[2] if len(row) == 3 else 1 for row in listed])
    return columns


def _is_edge(row: Any) -> bool:
    if isinstance(row, str | dict | Set) or not hasattr(row, "__len__") or len(row) not in (2, 3):
        return False
    return not any(
        end is None or (isinstance(end, float) and end != end) for end in (row[0], row[1])
    )


def _names(column: Any) -> Any:
    """In Python 2.0 is 2, so whole floats name the same nodes as integers do."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
        return compact_names(pa.array(column))
    whole = (int(end) if isinstance(end, float) and end.is_integer() else end for end in column)
    return compact_names(Labels(whole).arrow)


def _optional_weights(values: Sequence[Any] | None) -> np.ndarray | None:
    if values is None or all(value is None for value in values):
        return None
    return _weights([1 if value is None else value for value in values])


def _weights(values: Any) -> np.ndarray:
    try:
        if np.asarray(values).dtype.kind in "cM" or np.ndim(values) != 1:
            raise TypeError("one is complex, a date or a list")
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Weights must be real numbers: {error}.") from None
