"""A graph: a sparse adjacency matrix whose nodes have names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError
from walklab.graphs.adapters import (
    found_in,
    found_in_rows,
    listed_edges,
    may_be_edges,
    square_matrix,
)
from walklab.graphs.components import strong_components
from walklab.graphs.editing import edit
from walklab.graphs.frames import as_pandas
from walklab.graphs.intake.conventions import build
from walklab.graphs.intake.found import Found, counted
from walklab.graphs.intake.options import GraphOptions
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import is_symmetric

if TYPE_CHECKING:
    import networkx as nx


class Graph:
    """`adjacency[i, j]` is the weight of the arc i→j. A self-loop is kept, and counted once.

    Args:
        adjacency: A square matrix (NumPy, SciPy or a labelled DataFrame), a NetworkX or igraph
            graph, a DataFrame with an edge in each row, or another Graph.
        labels: A name for each node, in place of those that `adjacency` has.
        directed: By default the input says. A matrix is undirected exactly when it is symmetric.
        transitive: A promise that the graph looks the same from every node.
        options: Those that files take: `weight` (the column or attribute of the weights),
            `weighted`, `repeats` ("count" or "merge"), `self_loops`, `transpose`, `source`,
            `target`, `where` and `two_mode`. If the input is ambiguous, the error names one.

    >>> Graph([[0, 1], [1, 0]], labels=["a", "b"])
    Graph(2 nodes, 1 edge, undirected)
    """

    directed: bool
    transitive: bool = False
    #: What was found and decided while reading the graph.
    notes: tuple[str, ...] = ()
    #: What was changed on the way, such as merged repeats. Results print these.
    changes: tuple[str, ...] = ()

    def __init__(
        self,
        adjacency: Any,
        labels: Iterable[Any] | None = None,
        directed: bool | None = None,
        transitive: bool = False,
        **options: Any,
    ) -> None:
        if isinstance(adjacency, str | PathLike):
            raise InputError("Graph takes a matrix or a graph; read a file with read_graph.")
        if labels is None and not options.get("two_mode") and may_be_edges(adjacency):
            raise InputError(
                "These rows look like edges: give them to Graph.from_edges. If they are the rows "
                "of a matrix, give it as a NumPy array."
            )
        chosen = GraphOptions.of(directed=directed, **options)
        source = adjacency if isinstance(adjacency, Graph) else None
        self.transitive, self.changes = transitive, source.changes if source else ()
        adjacency = as_pandas(adjacency)
        if (found := found_in(adjacency, chosen)) is None:
            self.adjacency, self.labels = square_matrix(adjacency, labels)
            if not options and directed is not False:  # Nothing is left to decide or to change.
                declared = directed or (source and source.directed)
                self.directed = bool(declared) or not is_symmetric(self.adjacency)
                return
            found = Found.of_matrix(self.adjacency, self.labels, is_dense=False, notes=[])
            found = replace(found, directed=source.directed if source else None)
        elif labels is not None:
            named = found.edges.labels.renamed(labels)
            found = replace(found, edges=replace(found.edges, labels=named))
        self._take(found, chosen)

    def _take(self, found: Found, options: GraphOptions) -> None:
        built = build("the input", found, options)
        self.adjacency, self.labels, self.directed = built.adjacency, built.labels, built.directed
        self.notes, self.changes = built.notes, self.changes + built.changes

    @classmethod
    def trusted(
        cls,
        adjacency: sp.csr_array,
        labels: Labels,
        directed: bool,
        transitive: bool = False,
        notes: tuple[str, ...] = (),
        changes: tuple[str, ...] = (),
    ) -> "Graph":
        """A graph from parts already in canonical form, neither copied nor checked."""
        graph = cls.__new__(cls)
        graph.adjacency, graph.labels = adjacency, labels
        graph.directed, graph.transitive = directed, transitive
        graph.notes, graph.changes = notes, changes
        return graph

    @classmethod
    def from_edges(
        cls, edges: Iterable[Sequence[Any]], directed: bool = False, **options: Any
    ) -> "Graph":
        """A graph from a list of its edges.

        Args:
            edges: Rows (source, target) or (source, target, weight), where the weight may be a
                dict of attributes as in NetworkX; a dict from pairs to weights; or a DataFrame.
            directed: Whether each row is an arc from its source to its target.
            options: As for `Graph`.

        >>> rows = [("a", "b"), ("a", "b"), ("b", "c")]
        >>> Graph.from_edges(rows).changes
        ('1 row was a repeat (merged).',)
        >>> Graph.from_edges(rows, repeats="count").strengths
        array([2., 3., 1.])
        """
        chosen, graph = GraphOptions.of(directed=directed, **options), cls.__new__(cls)
        graph._take(found_in_rows(edges, chosen), chosen)
        return graph

    @property
    def n(self) -> int:
        """The number of nodes."""
        return len(self.labels)

    @property
    def edge_count(self) -> int:
        """Arcs if directed, otherwise edges; a self-loop is one."""
        arcs = int(self.adjacency.nnz)
        return arcs if self.directed else (arcs + self.self_loop_count) // 2

    @property
    def self_loop_count(self) -> int:
        """How many nodes have an edge to themselves."""
        return int(np.count_nonzero(self.adjacency.diagonal()))

    @property
    def weighted(self) -> bool:
        """Whether any edge has a weight other than 1."""
        return bool((self.adjacency.data != 1).any())

    @property
    def degrees(self) -> np.ndarray:
        """How many arcs leave each node."""
        return np.diff(self.adjacency.indptr)

    @cached_property
    def strengths(self) -> np.ndarray:
        """The total weight that leaves each node."""
        return _read_only(self.adjacency.sum(axis=1))

    @cached_property
    def components(self) -> np.ndarray:
        """Each node's strong component, numbered from 0."""
        return _read_only(strong_components(self.adjacency))

    def subgraph(self, keep: np.ndarray) -> "Graph":
        """The graph on the nodes where the mask `keep` is true."""
        if not isinstance(keep, np.ndarray) or (keep.dtype, keep.shape) != (bool, (self.n,)):
            raise InputError(f"keep must be an array of {self.n:,} truth values, in node order.")
        if keep.all():
            return self
        kept = self.adjacency[keep][:, keep]
        return Graph.trusted(kept, self.labels[keep], self.directed, changes=self.changes)

    def largest_component(self) -> "Graph":
        """The largest strong component; of equal ones, the one whose first node comes first."""
        return self.subgraph(self.components == np.argmax(np.bincount(self.components)))

    def edited(
        self, add: Iterable[Sequence[Any]] = (), remove: Iterable[Sequence[Any]] = ()
    ) -> "Graph":
        """A new graph with some edges taken out and others put in. This one stays as it is.

        Args:
            add: Edges (source, target) or (source, target, weight). A weight replaces the one that
                the edge had, a new edge without one weighs 1, and new nodes come last.
            remove: Edges (source, target), which must exist. They go first; their nodes stay.

        >>> path = Graph.from_edges([(1, 2), (2, 3)])
        >>> path.edited(add=[(3, 4)], remove=[(2, 1)]).degrees.tolist()
        [0, 1, 2, 1]
        """
        add, remove = listed_edges(add), listed_edges(remove)
        adjacency, labels = edit(self.adjacency, self.labels, self.directed, add, remove)
        added = f"{counted(len(add), 'edge')} added or given a weight"
        new = f", with {counted(len(labels) - self.n, 'new node')}" * (len(labels) > self.n)
        change = f"Edited: {counted(len(remove), 'edge')} removed, and {added}{new}."
        return Graph.trusted(adjacency, labels, self.directed, changes=(*self.changes, change))

    def to_networkx(self) -> "nx.Graph":
        """A NetworkX Graph or DiGraph on the user's own nodes, with any weights as "weight"."""
        import networkx as nx

        theirs, nodes = nx.DiGraph() if self.directed else nx.Graph(), self.labels.nodes
        theirs.add_nodes_from(nodes)
        arcs = (self.adjacency if self.directed else sp.triu(self.adjacency)).tocoo()
        ends = ([nodes[i] for i in side.tolist()] for side in (arcs.row, arcs.col))
        if self.weighted:
            theirs.add_weighted_edges_from(zip(*ends, arcs.data.tolist(), strict=True))
        else:
            theirs.add_edges_from(zip(*ends, strict=True))
        return theirs

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        summary = f"Graph({counted(self.n, 'node')}, {counted(self.edge_count, 'edge')}, {kind})"
        return "\n  ".join([summary, *(self.notes or self.changes)])


def _read_only(kept: np.ndarray) -> np.ndarray:
    """Every caller gets the same array, and later answers rest on it."""
    kept.flags.writeable = False
    return kept


def as_graph(thing: Any) -> Graph:
    """A Graph as it is, uncopied; anything else as `Graph` takes it."""
    try:
        return thing if isinstance(thing, Graph) else Graph(thing)
    except InputError as error:
        if not re.search(r"\b(directed|weighted|source|two_mode)=", str(error)):
            raise
        raise InputError(
            f"{error} Give the option to wl.Graph, and pass that graph here."
        ) from None
