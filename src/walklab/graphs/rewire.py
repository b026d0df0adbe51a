"""A random simple graph with the same degrees: the usual null model for a real network.

A Markov chain whose stationary law is uniform runs in rounds. A round tries two swaps an edge.
Swaps are often refused at a node whose neighbours hold a large share of all the edges, so such
crowded nodes also trade neighbours with nodes of like degree.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError, OutOfReach, whole_number
from walklab.graphs.graph import Graph, as_graph
from walklab.graphs.swaps import SCAN, Stubs, count_kept, cut, list_arcs, swap_each, trade_each
from walklab.native.streams import new_streams
from walklab.progress import announce

LEAST_ROUNDS = 5
#: A small graph's overlap is too noisy to judge by, so it gets rounds until this many swaps are
#: tried, or `SMALL_ROUNDS` are done.
LEAST_SWAPS, SMALL_ROUNDS = 2_000_000, 24
MOST_ROUNDS = 4_096
#: The trades that a crowded node starts in a round, and the least work that a degree is given.
FEWEST_TRADES, MOST_TRADES, LEAST_SHARE = 2, 32, 512


def rewire(graph: Any, seed: int = 0, rounds: int | None = None) -> Graph:
    """A graph drawn uniformly from the simple graphs with the same labels and degrees.

    The draw is the end of a Markov chain, so it is uniform only as nearly as that has mixed.

    Args:
        graph: An unweighted Graph, or anything that `Graph` takes. If it is directed, each node
            keeps its in-degree and its out-degree. Self-loops stay where they are.
        seed: The same seed gives the same graph.
        rounds: How long to run; a round tries two swaps an edge. By default the chain runs until
            its overlap with `graph` stops falling, and then for as long again at least.

    Returns:
        The new Graph, which may be disconnected. Its `notes` give the rounds and the overlap.

    The swaps are those of Fosdick, Larremore, Nishimura and Ugander, "Configuring random graph
    models with fixed degree sequences" (2018). The trades are those of Carstens, Berger and
    Strona, "A unifying framework for fast randomization of ecological networks" (2018).

    >>> from walklab.graphs.families import lollipop
    >>> rewire(lollipop(8), seed=1).degrees.tolist() == lollipop(8).degrees.tolist()
    True
    """
    graph = as_graph(graph)
    if graph.weighted:
        raise InputError(
            "Rewiring is defined for unweighted graphs, and this one has weights. Drop them with "
            "Graph(graph, weighted=False), or in a study with graph.weighted=false."
        )
    shuffler = _Shuffler(graph, whole_number("seed", seed))
    if rounds is None:
        _run_until_mixed(shuffler)
    else:
        shuffler.run_to(whole_number("rounds", rounds, 1))
    change = f"Rewired with seed {seed}, keeping the degrees."
    note = (
        f"{change} After {shuffler.rounds:,} rounds, {shuffler.kept():,} of the "
        f"{shuffler.edges:,} edges that are not self-loops were among the original's."
    )
    adjacency, changes = shuffler.adjacency(), (*graph.changes, change)
    return Graph.trusted(adjacency, graph.labels, graph.directed, notes=(note,), changes=changes)


def _run_until_mixed(shuffler: "_Shuffler") -> None:
    """Double the rounds until the overlap falls by no more than its noise, then go on.

    The last rounds are fixed in advance, since a graph that the test stops at is not a fair draw.
    """
    shuffler.run_to(1)
    before = shuffler.kept()
    while True:
        settled = shuffler.rounds
        shuffler.run_to(2 * settled)
        kept = shuffler.kept()
        if before - kept <= np.sqrt(min(kept, shuffler.edges - kept)):
            break
        if shuffler.rounds >= MOST_ROUNDS:
            raise OutOfReach(
                f"The rewired graph was still drifting from the original after {MOST_ROUNDS:,} "
                "rounds, so it would not be a uniform draw. Pass rounds= to take one anyway."
            )
        before = kept
    small = min(LEAST_SWAPS // max(2 * shuffler.edges, 1), SMALL_ROUNDS)
    shuffler.run_to(max(3 * settled, LEAST_ROUNDS, shuffler.rounds + small))


class _Shuffler:
    """The chain's state, and its kernels' working space."""

    def __init__(self, graph: Graph, seed: int) -> None:
        self.graph, self.seed, self.rounds = graph, seed, 0
        self._looped = graph.adjacency.diagonal() > 0
        self.stubs = _stubs(graph, self._looped)
        first, owner, _, head, _ = self.stubs
        self.edges, self._original = len(owner) // 2, head.copy()
        self._degrees = degrees = np.diff(first).astype(np.int64)
        self._stream, self._marked = new_streams(seed, 1), np.zeros(len(degrees), dtype=bool)
        self._scratch = np.empty(len(head) + 1, dtype=np.uint32)
        starts = range(0, len(degrees), graph.n)
        ranks = [
            start + np.argsort(-own, kind="stable")[: np.count_nonzero(own)]
            for start, own in zip(starts, degrees.reshape(-1, graph.n), strict=True)
        ]
        self._sides = []
        for start, ranked, opposite in zip(starts, ranks, ranks[::-1], strict=True):
            turns = _turns(degrees[ranked], degrees[opposite])
            self._sides.append((int(first[start]), int(first[start + graph.n]), ranked, turns))

    def run_to(self, rounds: int) -> None:
        while self.rounds < rounds:
            announce("Rewiring")
            for begin, end, ranked, turns in self._sides:
                swap_each(self.stubs, begin, end, self._stream, self._scratch)
                trade_each(self.stubs, ranked, turns, self._stream, self._marked, self._scratch)
            self.rounds += 1

    def kept(self) -> int:
        return count_kept(self.stubs, self._original, self._marked)

    def adjacency(self) -> sp.csr_array:
        """The graph reached, with nodes of equal degrees shuffled among themselves.

        No swap reverses a directed triangle whose corners have the same other neighbours. But such
        corners have equal degrees, so the shuffle does.
        """
        n, original = self.graph.n, self.graph.adjacency
        kind = self._degrees[:n] * (n + 1) + self._degrees[-n:]
        shuffled = np.random.default_rng([self.seed, 2]).permutation(n)
        old, new = (
            np.argsort(kind, kind="stable"),
            shuffled[np.argsort(kind[shuffled], kind="stable")],
        )
        renamed, indices = np.empty((2, n), dtype=np.uint32), np.empty_like(original.indices)
        renamed[0, old], renamed[1, new] = new, old
        list_arcs(self.stubs, renamed, self._looped, original.indptr.copy(), indices)
        return sp.csr_array((np.ones(len(indices)), indices, original.indptr.copy()), (n, n))


def _turns(falling: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    """Who starts each trade of a round, as places among the degrees `falling`.

    A node of degree d can be barred from d + 1 nodes, which hold at most the stubs of the d + 1
    highest degrees `opposite`. It is crowded if that is a quarter of all stubs, so a swap of an
    edge with no crowded end is refused less than half of the time. Each degree gets an equal share
    of the work, since a node of rare degree may have few trades open to it.
    """
    degrees, kind, counts = np.unique(falling, return_inverse=True, return_counts=True)
    share = max(falling.sum() // (16 * len(degrees) + 1), LEAST_SHARE)
    trades = np.clip(share // (degrees * counts), FEWEST_TRADES, MOST_TRADES)
    barred = np.append(0, np.cumsum(opposite))[np.minimum(degrees + 1, len(opposite))]
    trades *= 4 * barred >= falling.sum()
    each = trades[kind]
    return np.concatenate([np.flatnonzero(each > done) for done in range(MOST_TRADES)])


def _stubs(graph: Graph, looped: np.ndarray) -> Stubs:
    """The stubs of all edges but self-loops."""
    arcs = graph.adjacency
    degrees = [np.diff(arcs.indptr) - looped]
    if graph.directed:
        degrees.append(np.bincount(arcs.indices, minlength=graph.n) - looped)
    first = np.append(0, np.cumsum(degrees)).astype(np.uint32)
    owner, mate, head = (np.zeros(int(first[-1]) + spare, np.uint32) for spare in (0, 0, SCAN))
    stubs = Stubs(first, owner, mate, head, graph.n * graph.directed)
    cut(stubs, arcs.indptr, arcs.indices, first.copy())
    return stubs
