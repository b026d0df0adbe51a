"""A graph: a sparse adjacency matrix whose nodes have names."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError
from walklab.graphs.components import strong_components
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import is_symmetric, labelled_csr


class Graph:
    """`adjacency[i, j]` is the weight of the arc i→j. A self-loop is kept, and counted once.

    The graph is undirected exactly when the matrix is symmetric, unless `directed` says otherwise.
    `transitive` promises that the graph looks the same from every node.
    """

    def __init__(
        self,
        adjacency: Any,
        labels: Iterable[Any] | None = None,
        directed: bool | None = None,
        transitive: bool = False,
    ) -> None:
        self.adjacency, self.labels = labelled_csr(adjacency, labels)
        self.directed = bool(directed) or not is_symmetric(self.adjacency)
        if self.directed and directed is False:
            raise InputError("An undirected graph needs a symmetric adjacency matrix.")
        self.transitive = transitive

    @classmethod
    def trusted(
        cls, adjacency: sp.csr_array, labels: Labels, directed: bool, transitive: bool = False
    ) -> "Graph":
        """A graph from parts already in canonical form, neither copied nor checked."""
        graph = cls.__new__(cls)
        graph.adjacency, graph.labels = adjacency, labels
        graph.directed, graph.transitive = directed, transitive
        return graph

    @classmethod
    def from_edges(cls, edges: Iterable[Sequence[Any]], directed: bool = False) -> "Graph":
        """A graph from rows (source, target) or (source, target, weight)."""
        position: dict[str, int] = {}
        weight_of: dict[tuple[int, int], float] = {}
        for source, target, *weight in edges:
            i, j = (position.setdefault(str(end), len(position)) for end in (source, target))
            for arc in {(i, j)} if directed else {(i, j), (j, i)}:
                weight_of[arc] = weight_of.get(arc, 0.0) + weight[0] if weight else 1.0
        arcs = tuple(np.array(list(weight_of), dtype=np.int32).T)
        matrix = sp.csr_array((list(weight_of.values()), arcs), shape=(len(position),) * 2)
        return cls(matrix, position, directed)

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
        return int(np.count_nonzero(self.adjacency.diagonal()))

    @property
    def weighted(self) -> bool:
        return bool((self.adjacency.data != 1).any())

    @property
    def degrees(self) -> np.ndarray:
        """How many arcs leave each node."""
        return np.diff(self.adjacency.indptr)

    @cached_property
    def strengths(self) -> np.ndarray:
        """The total weight that leaves each node."""
        return self.adjacency.sum(axis=1)

    @cached_property
    def components(self) -> np.ndarray:
        """Each node's strong component, numbered from 0."""
        return strong_components(self.adjacency)

    def subgraph(self, keep: np.ndarray) -> "Graph":
        """The graph on the nodes where the mask `keep` is true."""
        if keep.all():
            return self
        return Graph.trusted(self.adjacency[keep][:, keep], self.labels[keep], self.directed)

    def largest_component(self) -> "Graph":
        """The largest strong component; of equal ones, the one whose first node comes first."""
        return self.subgraph(self.components == np.argmax(np.bincount(self.components)))

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"Graph({self.n:,} nodes, {self.edge_count:,} edges, {kind})"
