"""The random surfer: the chain whose stationary law is PageRank."""

from typing import Any

import numpy as np

from walklab.chains.chain import Chain, Jumps
from walklab.chains.pagerank_jumps import jump_probability, landing_law
from walklab.graphs.graph import Graph
from walklab.graphs.matrices import divide_rows


def pagerank_chain(
    graph: Any,
    jump: float | None = None,
    *,
    damping: float | None = None,
    jump_to: Any = None,
    alpha: None = None,
) -> Chain:
    """The surfer as a chain, sparse plus rank one. The arguments are those of `pagerank`.

    >>> pagerank_chain(Graph.from_edges(["ab"], directed=True), jump=0.5).dense().tolist()
    [[0.25, 0.75], [0.5, 0.5]]
    """
    jump = jump_probability(jump, damping, alpha)
    graph = graph if isinstance(graph, Graph) else Graph(graph)
    links = divide_rows(graph.adjacency, graph.strengths) * (1 - jump)
    if jump == 1:  # A stored 0 would count as a possible move.
        links.eliminate_zeros()
    jumps = Jumps(np.where(graph.degrees > 0, jump, 1.0), landing_law(graph.labels, jump_to))
    transitive = graph.transitive and jump_to is None
    return Chain.trusted(links, graph.labels, jumps=jumps, transitive=transitive)
