"""What a Python object holds: rows, a matrix, a DataFrame, or a NetworkX or igraph graph.

Objects are recognised by what they offer, so that none of those libraries is imported here. From
`Found` on they take the road that files take, and get the same options, notes and questions.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError
from walklab.graphs.edges import Edges
from walklab.graphs.frames import as_pandas, found_in_frame, lists_edges
from walklab.graphs.intake.attributes import with_attributes
from walklab.graphs.intake.doubts import doubtful_names
from walklab.graphs.intake.found import Found, two_kinds
from walklab.graphs.intake.options import GraphOptions
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import NotSquare, is_frame, labelled_csr, real_csr
from walklab.graphs.own_nodes import edges_between, with_own


def found_in(thing: Any, options: GraphOptions) -> Found | None:
    """The edges of anything that `Graph` takes, or None if it is meant for a square matrix."""
    if hasattr(thing, "is_multigraph"):
        return _networkx(thing, options)
    if hasattr(thing, "get_edgelist"):
        return _igraph(thing, options)
    if is_frame(thing) and lists_edges(thing, options):
        return found_in_frame(thing, options)
    if isinstance(thing, Mapping) and not sp.issparse(thing):
        raise InputError(
            "A dict is no matrix. If it maps pairs of nodes to weights, use Graph.from_edges. If "
            "it maps each node to its neighbours, make a NetworkX graph of it first."
        )
    if hasattr(thing, "forward") and hasattr(thing, "backward"):
        raise InputError(
            "This is a Chain, where a graph is needed. Give the graph that it walks on."
        )
    options.refuse("source target weight where", "a matrix")
    return _two_mode_table(thing) if options.two_mode else None


def is_foreign_graph(thing: Any) -> bool:
    """Whether this is a graph of NetworkX or igraph."""
    return hasattr(thing, "is_multigraph") or hasattr(thing, "get_edgelist")


def may_be_edges(thing: Any) -> bool:
    """Whether this is a list of tuples that name nodes. Two or three would pass for a matrix."""
    if not isinstance(thing, list) or not all(isinstance(r, tuple) and is_edge(r) for r in thing):
        return False
    ends = [end for row in thing for end in row[:2]]
    return not any(isinstance(end, float) for end in ends) and any(e not in (0, 1) for e in ends)


def square_matrix(thing: Any, labels: Iterable[Any] | None) -> tuple[sp.csr_array, Labels]:
    """`labelled_csr`, with advice for a table of another shape."""
    try:
        return labelled_csr(thing, labels)
    except NotSquare as error:
        raise InputError(
            f"{error} If each row is an edge, use Graph.from_edges. If the rows and the columns "
            "are nodes of two kinds, pass two_mode=True."
        ) from None


def found_in_rows(rows: Any, options: GraphOptions) -> Found:
    """The edges of anything that `Graph.from_edges` takes."""
    if is_frame(rows := as_pandas(rows)):
        return found_in_frame(rows, options)
    if is_foreign_graph(rows):
        raise InputError("This is a graph, not a list of edges: give it to Graph itself.")
    sources, targets, extras = _columns(rows)
    edges = _two_sided(sources, targets) if options.two_mode else edges_between(sources, targets)
    attributes = {}
    if any(issubclass(kind, Mapping) for kind in set(map(type, extras))):
        named = [extra if isinstance(extra, Mapping) else {"weight": extra} for extra in extras]
        attributes = _by_name(named)
    elif len(extras) and options.weighted is not False:
        edges = replace(edges, weights=_weights(extras))
    notes = doubtful_names(edges.labels, False) if len(edges.labels) else []
    found = Found(edges, "an edge list", "the third items", unordered=False, notes=notes)
    if not attributes:
        options.refuse("weight where", "rows without a dict of attributes")
    return with_attributes(found, attributes, replace(options, two_mode=False))


def _networkx(graph: Any, options: GraphOptions) -> Found:
    position = {node: i for i, node in enumerate(graph)}
    ends: list[int] = []
    records = []
    for source, target, record in graph.edges(data=True):
        ends += position[source], position[target]
        records.append(record)
    sources, targets = np.array(ends, dtype=np.int32).reshape(-1, 2).T
    edges = Edges(sources, targets, None, Labels.for_size(len(position), position.keys()))
    declared = {"directed": graph.is_directed(), "multigraph": graph.is_multigraph()}
    found = Found(edges, "a NetworkX graph", **declared)
    return _weighed(found, _by_name(records), options)


def _igraph(graph: Any, options: GraphOptions) -> Found:
    ends = np.fromiter(graph.get_edgelist(), dtype=(np.int32, 2), count=graph.ecount())
    names = graph.vs["name"] if "name" in graph.vs.attributes() else None
    edges = Edges(ends[:, 0], ends[:, 1], None, Labels.for_size(graph.vcount(), names))
    declared = {"directed": graph.is_directed(), "multigraph": graph.has_multiple()}
    attributes = {name: _plain(graph.es[name]) for name in graph.es.attributes()}
    return _weighed(Found(edges, "an igraph graph", **declared), attributes, options)


def _weighed(found: Found, attributes: Mapping[str, Sequence[Any]], options: GraphOptions) -> Found:
    """These libraries know only "weight", so results must tell of any other that was taken."""
    found = with_attributes(found, attributes, options)
    if found.edges.weights is None or "weight" in attributes or options.weight is not None:
        return found
    return replace(found, notes=[*found.notes, f"took the {found.weights_from} for the weights"])


def _two_mode_table(table: Any) -> Found:
    matrix = real_csr(table.to_numpy() if is_frame(table) else table, square=False)
    axes = (table.index, table.columns) if is_frame(table) else (None, None)
    rows, columns = map(Labels.for_size, matrix.shape, axes)
    found = Found.of_two_mode(matrix, rows, columns, [])
    labels = with_own(found.edges.labels, rows.nodes + columns.nodes)
    return replace(found, edges=replace(found.edges, labels=labels))


def _two_sided(sources: Any, targets: Any) -> Edges:
    left, right = (edges_between(side, side) for side in (sources, targets))
    labels = two_kinds(left.labels, right.labels)[0]
    labels = with_own(labels, left.labels.nodes + right.labels.nodes)
    return Edges(left.sources, right.sources + len(left.labels), None, labels)


def _columns(rows: Any) -> tuple[Any, Any, Any]:
    """The sources, the targets, and the third items if any row has one."""
    is_table = isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] in (2, 3)
    if is_table and rows.dtype.kind in "iuf" and not np.isnan(rows[:, :2]).any():
        ends = rows[:, :2]
        if (np.abs(ends) < 2**63).all() and (ends == ends.astype(np.int64)).all():
            ends = ends.astype(np.int64)
        return ends[:, 0], ends[:, 1], rows[:, 2:].ravel()
    if not np.iterable(rows):
        raise InputError(f"Expected rows (source, target); got a {type(rows).__name__}.")
    listed = listed_edges(rows)
    if not listed:
        raise InputError("A graph needs at least one node.")
    for number, row in enumerate(listed, 1):
        if not is_edge(row):
            raise InputError(
                f"Edge {number} is {row!r}, not (source, target) or (source, target, weight)."
            )
    extras = []
    if any(len(row) == 3 for row in listed):
        extras = [row[2] if len(row) == 3 else 1 for row in listed]
    return [row[0] for row in listed], [row[1] for row in listed], extras


def listed_edges(rows: Any) -> list[Any]:
    """A row for each edge. A dict or Series that is keyed by pairs holds their weights."""
    if callable(rows):  # NetworkX's view of a multigraph's edges has their keys, until called.
        return list(rows())
    if hasattr(rows, "items") and all(isinstance(pair, tuple) for pair, _ in rows.items()):
        return [(*pair, weight) for pair, weight in rows.items()]
    return list(rows)


def is_edge(row: Any) -> bool:
    """Whether this is two ends, neither of them missing, and perhaps a third item."""
    if isinstance(row, str | dict | Set) or not hasattr(row, "__len__") or len(row) not in (2, 3):
        return False
    return not any(
        end is None or (isinstance(end, float) and end != end) for end in (row[0], row[1])
    )


def _by_name(records: Sequence[Mapping[Any, Any]]) -> dict[str, Sequence[Any]]:
    """A column for each attribute that any edge has."""
    names = dict.fromkeys(chain.from_iterable(records))
    return {str(name): _plain([record.get(name) for record in records]) for name in names}


def _plain(values: list[Any]) -> list[Any]:
    """Fractions and NumPy's numbers as floats, which the readers of files know."""
    odd = {kind for kind in set(map(type, values)) - {int, bool, float} if issubclass(kind, Real)}
    return [float(value) if type(value) in odd else value for value in values] if odd else values


def _weights(values: Any) -> np.ndarray:
    try:
        if np.asarray(values).dtype.kind in "cM" or np.ndim(values) != 1:
            raise TypeError("one is complex, a date or a list")
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Weights must be real numbers: {error}.") from None
