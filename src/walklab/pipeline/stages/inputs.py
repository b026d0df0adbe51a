"""The graph, chain, start and gap of a case, from what earlier stages stored."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from walklab.chains.chain import Chain, random_walk
from walklab.chains.surfer import pagerank_chain
from walklab.claims.gaps import Gap
from walklab.errors import InputError
from walklab.graphs.graph import Graph
from walklab.graphs.labels import Labels
from walklab.pipeline.stages.task import NotApplicable, Task

# Neighbours in a batch tend to share a graph, so the last of each kind is kept.
_last: dict[str, tuple[Any, Any]] = {}


def graph_of(task: Task) -> Graph:
    key = task.inputs["graph"]

    def make() -> Graph:
        task.tables("graph")  # It says so if there is no graph.
        return unpacked(task.stored.arrays(key))

    return _kept("graph", key, make)


def walked_graph(task: Task) -> Graph:
    graph = graph_of(task)
    if task["component"] == "all" or task.tables("graph")["graphs"]["is_matrix"]:
        part = graph
    else:
        part = _kept("component", task.inputs["graph"], graph.largest_component)
    if not part.degrees.all():
        node = part.labels[int(np.argmin(part.degrees))]
        why = f"node {node!r} is a dead end" if part is graph else "no cycle joins two nodes"
        raise NotApplicable(f"There is no walk to follow: {why}.")
    return part


def chain_of(task: Task) -> Chain:
    def make() -> Chain:
        if task["chain"] == "pagerank":
            return pagerank_chain(graph_of(task), task["alpha"])
        return random_walk(walked_graph(task), task["lazy"])

    settings = [task.params.get(key) for key in ("chain", "alpha", "lazy", "component")]
    return _kept("chain", [task.inputs["graph"], settings], make)


def start_of(task: Task, chain: Chain) -> np.ndarray:
    start, law = task["start"], np.zeros(chain.n)
    if start is None or start in chain.labels:
        law[0 if start is None else chain.position(start)] = 1
    elif start == "uniform" and start not in graph_of(task).labels:
        law[:] = 1 / chain.n
    elif start in graph_of(task).labels:
        raise NotApplicable(
            f"start={start} lies outside the largest component, which is walked on."
        )
    else:
        raise InputError(f"start={start} is not a node. The nodes are {chain.labels}.")
    return law


def gap_of(task: Task) -> Gap:
    row = task.tables("spectrum")["spectra"]
    kind = row["failure_probability"], row["slem_is_lower_bound"]
    return Gap(row["absolute_gap"], row["slem_error"], row["note"], *kind)


def moves_of(chain: Chain) -> Graph:
    """A chain's moves as a graph, weighted by their probabilities."""
    # As text, the states are checked to differ: that is all that later stages know them by.
    return Graph(chain.matrix, chain.labels.arrow, directed=True, transitive=chain.transitive)


def packed(graph: Graph) -> dict[str, np.ndarray]:
    """A graph as plain arrays, for the store."""
    names, matrix = pa.concat_arrays([graph.labels.arrow]), graph.adjacency
    _, ends, text = names.buffers()
    return {
        "data": matrix.data,
        "indices": matrix.indices,
        "indptr": matrix.indptr,
        "label_ends": np.frombuffer(ends, np.int64, graph.n + 1),
        "label_text": np.frombuffer(text, np.uint8),
        "flags": np.array([graph.directed, graph.transitive]),
    }


def unpacked(arrays: dict[str, np.ndarray]) -> Graph:
    n = len(arrays["indptr"]) - 1
    matrix = sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=(n, n))
    buffers = (pa.py_buffer(arrays[name]) for name in ("label_ends", "label_text"))
    labels = Labels(pa.LargeStringArray.from_buffers(n, *buffers))
    return Graph.trusted(matrix, labels, *arrays["flags"].tolist())


def forget_inputs() -> None:
    _last.clear()


def _kept(kind: str, identity: Any, make: Callable[[], Any]) -> Any:
    if kind not in _last or _last[kind][0] != identity:
        _last.pop(kind, None)
        _last[kind] = identity, make()
    return _last[kind][1]
