"""Rewiring.

Each graph has about a million edges, and each library starts from its own graph object and ends
with one. igraph's `rewire` makes ten attempts an edge. walklab is timed at five rounds, which are
as many attempts with its trades on top, and at its default, which also tests that the chain has
settled. NetworKit's `GlobalCurveball` runs its default of 20 global trades. Each note gives how
many of the original edges each answer kept, and how many a run of 40 rounds keeps. A mixed draw
is within about twice the square root of that.
"""

from collections.abc import Iterator
from functools import partial

import igraph
import networkit
import numpy as np
import scipy.sparse as sp

from benchmarks.harness import Row, time_call
from walklab.graphs import families
from walklab.graphs.rewire import rewire


def by_igraph(theirs):
    copy = theirs.copy()
    copy.rewire(10 * copy.ecount())
    return copy


def by_networkit(theirs):
    trades = networkit.randomization.GlobalCurveball(theirs)
    trades.run()
    return trades.getGraph()


def compare(name, graph) -> Iterator[Row]:
    once = (graph.adjacency if graph.directed else sp.triu(graph.adjacency)).tocoo()
    ends = once.row.astype(np.uint64), once.col.astype(np.uint64)

    def kept(edges):
        return int(graph.adjacency[*np.array(list(edges)).T].sum())

    own = igraph.Graph(graph.n, np.column_stack(ends).tolist(), directed=graph.directed)
    swapped = time_call(partial(by_igraph, own), 1)
    own = networkit.GraphFromCoo(ends, n=graph.n, directed=graph.directed)
    traded = time_call(partial(by_networkit, own), 1)
    settled = rewire(graph, seed=1, rounds=40).adjacency.multiply(once).nnz
    for setting, rounds, peer, theirs, edges, target in (
        ("ten attempts an edge", 5, "igraph", swapped, swapped.value.get_edgelist(), "6×"),
        ("by default", None, "NetworKit", traded, traded.value.iterEdges(), "2×"),
    ):
        ours = time_call(partial(rewire, graph, rounds=rounds), 2)
        shared = ours.value.adjacency.multiply(once).nnz
        note = f"kept {shared:,}; the peer {kept(edges):,}; a long run {settled:,}"
        yield Row(f"Rewire {name}, {setting}", "function", ours, peer, theirs, target, note)


def rows() -> Iterator[Row]:
    rewire(families.cycle(6))
    yield from compare("preferential attachment", families.preferential_attachment(200_000, 5))
    yield from compare("a small world", families.small_world(100_000, 10, 0.1))
    yield from compare("a directed web", families.web(100_000))
