"""Metropolis–Hastings on a graph that is held in memory."""

from functools import cached_property, partial
from operator import index
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.chains.simulation.runs import Run, apart
from walklab.chains.simulation.walkers import ABREAST
from walklab.errors import InputError
from walklab.graphs.graph import Graph
from walklab.graphs.matrices import entry_rows
from walklab.graphs.vectors import by_state
from walklab.native.jit import outer
from walklab.native.streams import fraction, next_word
from walklab.sampling.node_functions import of_positions
from walklab.sampling.samplers.rules import (
    DEGREE_CORRECTED,
    accepts,
    hastings_links,
    log_ratio,
    thresholds,
)
from walklab.sampling.samplers.sampler import (
    ListedSampler,
    Sampler,
    listed_starts,
    nowhere_to_start,
)
from walklab.sampling.targets.target import checked_log_f, not_a_weight, refuse_noise, weighty


class GraphSampler(ListedSampler):
    """From node u, propose each neighbour with probability 1/slots[u], or else stay.

    Algorithm 1 gives every node as many slots as the largest degree. The degree-corrected rule
    gives each its own degree, and makes up for it by aiming at f/degree.
    """

    known_reversible = True
    log_weights: np.ndarray

    def __init__(self, graph: Graph, log_f: Any, rule: str, lazy: float) -> None:
        super().__init__(rule, lazy)
        if graph.directed:
            raise InputError(
                "Metropolis needs an undirected graph: every move must have a way back."
            )
        self.graph, self._labels, self.changes = graph, graph.labels, graph.changes
        self.log_weights = log_f_by_node(graph, log_f)
        self.transitive = graph.transitive and self.log_weights.min() == self.log_weights.max()
        if graph.weighted:
            self.notes = ("Edge weights play no part: neighbours are proposed with equal chances.",)
        degrees = np.maximum(graph.degrees, 1).astype(np.int64)
        if self.rule == DEGREE_CORRECTED:
            self.slots, self.heights = degrees, self.log_weights - np.log(degrees)
        else:
            self.slots, self.heights = np.full(graph.n, degrees.max()), self.log_weights

    @cached_property
    def links(self) -> sp.csr_array:
        tails, heads = entry_rows(self.graph.adjacency), self.graph.adjacency.indices
        tails, heads = tails[tails != heads], heads[tails != heads]
        return neighbour_links(self, tails, heads, np.ones(len(tails)), self.slots)

    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        return listed_starts(self, start, chains, rng, np.flatnonzero(self.log_weights > -np.inf))

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        return _GraphRun(self, starts, streams)

    def read(self, state: Any) -> int:
        if not 0 <= index(state) < self.n:
            raise InputError(f"There is no node at position {state}.")
        return index(state)

    def key(self, state: int) -> int:
        return state

    def log_f_at(self, state: int) -> float:
        return self.log_weights.item(state)

    def __repr__(self) -> str:
        return self._described(f"{self.n:,} nodes")


def neighbour_links(
    sampler: Sampler, tails: np.ndarray, heads: np.ndarray, times: np.ndarray, slots: np.ndarray
) -> sp.csr_array:
    """The matrix of proposing one of a node's `slots`, of which `times` lead from tail to head."""
    log_f, rule = sampler.log_weights, sampler.rule
    assert log_f is not None
    heights = log_f - np.log(slots) if rule == DEGREE_CORRECTED else log_f
    gains = log_ratio(heights[heads], heights[tails])
    if rule == DEGREE_CORRECTED:
        # With f ∝ degree nothing is refused, and rounding must not hide the period.
        sizes = np.abs(np.nan_to_num(log_f[tails], neginf=0)) + np.log(len(slots))
        gains[np.abs(gains) < 4 * np.finfo(float).eps * sizes] = 0
    idle = 1 - np.bincount(tails, times, len(slots)) / slots
    return hastings_links(tails, heads, times / slots[tails], gains, idle, rule, sampler.laziness)


def log_f_by_node(graph: Graph, log_f: Any) -> np.ndarray:
    """From an array in the labels' order, values by label, or a function."""
    if callable(log_f):
        at = partial(checked_log_f, of_positions(log_f, graph.labels, "log f"))
        values = np.array([at(node) for node in range(graph.n)])
        refuse_noise(lambda nodes: list(map(at, nodes.tolist())), weighty(values))
    else:
        values = by_state(graph.labels, log_f, "log f")
    if values.ndim != 1:
        raise InputError(
            f"log f needs one value for each of {graph.n:,} nodes; got {values.shape}."
        )
    if not (values < np.inf).all():
        node = int(np.argmin(values < np.inf))
        raise not_a_weight(values[node], graph.labels[node])
    if values.max() == -np.inf:
        raise nowhere_to_start(graph.labels[0])
    return values


class _GraphRun(Run):
    def __init__(self, sampler: GraphSampler, starts: np.ndarray, streams: np.ndarray) -> None:
        arcs = sampler.graph.adjacency
        self.moves = apart(np.zeros(len(starts), np.int64))
        heads = arcs.indices.astype(np.int32, copy=False).view(np.uint32)
        graph = arcs.indptr.astype(np.int64), heads, sampler.slots, sampler.heights
        rule = thresholds(sampler.rule), sampler.laziness
        self._arguments = *graph, *rule, apart(starts.astype(np.uint32)), streams, self.moves

    def advance(self, begin: int, end: int, thin: int, trace: np.ndarray) -> None:
        self.evaluations += _run(*self._arguments, begin, end, thin, trace)


@outer
def _run(
    indptr: np.ndarray,
    heads: np.ndarray,
    slots: np.ndarray,
    heights: np.ndarray,
    steps: np.ndarray,
    lazy: float,
    at: np.ndarray,
    streams: np.ndarray,
    moves: np.ndarray,
    begin: int,
    end: int,
    thin: int,
    trace: np.ndarray,
) -> int:
    evaluations = 0
    for first in range(0, len(at), ABREAST):
        last, draw = min(first + ABREAST, len(at)), begin // thin
        for step in range(begin + 1, end + 1):
            for chain in range(np.uint64(first), np.uint64(last)):
                if lazy and fraction(next_word(streams, chain)) < lazy:
                    continue
                u, word = at[chain], next_word(streams, chain)
                slot = indptr[u] + int(fraction(word) * slots[u])
                if slot < indptr[u + 1]:
                    v = heads[slot]
                    gain = 0.0 if heights[v] == heights[u] else heights[v] - heights[u]
                    accepted = accepts(gain, word, steps, streams, chain)
                    at[chain] = u ^ (u ^ v) * accepted
                    moves[chain] += accepted & (u != v)
                    evaluations += 1
            if step == (draw + 1) * thin:
                for i in range(first, last):
                    trace[i, draw] = at[i]
                draw += 1
    return evaluations
