"""The random surfer: the chain whose stationary law is PageRank."""

import numpy as np

from walklab.chains.chain import Chain, Jumps
from walklab.errors import in_interval
from walklab.graphs.graph import Graph
from walklab.graphs.matrices import divide_rows


def pagerank_chain(graph: Graph, jump: float = 0.15) -> Chain:
    """With probability `jump`, and always at a dead end, go to a uniformly random page."""
    jump = in_interval("jump", jump, 0, 1, "(]")
    links = divide_rows(graph.adjacency, graph.strengths) * (1 - jump)
    jumps = Jumps(np.where(graph.degrees > 0, jump, 1.0), np.full(graph.n, 1 / graph.n))
    return Chain.trusted(links, graph.labels, jumps=jumps, transitive=graph.transitive)
