"""The arrays behind the built-in targets and proposal graphs."""

from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError, suggestion
from walklab.graphs.graph import Graph
from walklab.graphs.labels import Labels
from walklab.io.numeric import read_table
from walklab.io.weights import read_node_weights
from walklab.sampling.spaces import Hypercube
from walklab.sampling.targets import on_bits as targets
from walklab.sampling.targets.selection import VariableSelection
from walklab.sampling.targets.target import Target

PROBES = 8
GENERATED_ROWS = 100
#: The coefficients of every third generated predictor, from the first: plain, faint and doubtful.
EFFECTS = (1.0, 0.5, 0.3, 0.2)
CORRELATION = 0.7  # between neighbouring generated predictors, which makes them rivals


def log_of(weights: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(weights)


def constant(k: int, weight: float) -> Target:
    return targets.ByCount(np.full(k + 1, np.log(weight)))


def weighed_bits(path: str, k: int) -> Target:
    return targets.Listed(log_of(read_node_weights(path, Hypercube(k).labels)), k)


def some_values(target: Target) -> str:
    """log f at a few fixed states, from empty to full, without the digits that rounding moves."""
    states = np.random.default_rng(0).random((PROBES, target.k)) < np.c_[np.linspace(0, 1, PROBES)]
    values = []
    for state in states.astype(np.uint8):
        with suppress(InputError):  # It need not be defined where no chain goes.
            values.append(f"{round(float(target(state)), 6) + 0.0:.8g}")
    return " ".join(values)


def without_loops(graph: Graph) -> sp.csr_array:
    return sp.csr_array(graph.adjacency - sp.diags_array(graph.adjacency.diagonal().astype(float)))


def both_ways(listed: sp.csr_array) -> sp.csr_array:
    """A pair that is listed one way, whichever, stands for both."""
    return listed + (listed.T - listed.T.multiply(listed != 0))


def regression(
    columns: dict[str, np.ndarray], inclusion: float | None, max_size: int | None
) -> VariableSelection:
    """The last column is the response."""
    *predictors, response = columns.values()
    names = list(columns)[:-1]
    return VariableSelection(np.transpose(predictors), response, names, inclusion, max_size)


def chosen_columns(own: dict[str, Any]) -> dict[str, np.ndarray]:
    """The user's predictors and then the response, with logs taken."""
    table = read_table(own["path"])

    def columns(setting: str) -> list[str]:
        names = [own[setting]] if isinstance(own[setting], str) else own[setting] or []
        for name in names:
            if name not in table:
                hint = suggestion(name, table) or f" It has {Labels(list(table))}."
                file = Path(own["path"]).name
                raise InputError(f"target.{setting}: {file} has no column {name!r}.{hint}")
        return names

    positive = [name for name, values in table.items() if values.min() > 0]
    logged = positive if own["logs"] == "positive" else columns("logs")
    if unfit := [name for name in logged if name not in positive]:
        least = table[unfit[0]].min()
        raise InputError(f"target.logs: column {unfit[0]!r} holds {least:g}, which has no log.")
    dropped = columns("drop")
    kept = [name for name in table if name not in dropped]
    response = columns("response") or kept[-1:]
    predictors = [name for name in kept if name not in response]
    if not predictors:
        raise InputError("Variable selection needs a response and at least one other column.")
    return {n: np.log(table[n]) if n in logged else table[n] for n in [*predictors, *response]}


def generated_columns(k: int, rows: int | None) -> dict[str, np.ndarray]:
    """The same table for any seed, so that a sweep over seeds compares runs on one problem."""
    noise, *X = np.random.default_rng(0).standard_normal((k + 1, rows or GENERATED_ROWS))
    for j in range(1, k):
        X[j] = CORRELATION * X[j - 1] + np.sqrt(1 - CORRELATION**2) * X[j]
    response = noise + sum(effect * x for effect, x in zip(EFFECTS, X[::3], strict=False))
    return {f"x{j}": x for j, x in enumerate(X)} | {"y": response}


def proposal_graph(kind: str, cube: Hypercube) -> Graph:
    """Another graph on the strings of k bits. But for the ring, a move flips a set of bits."""
    n, flips = cube.n, [1 << bit for bit in range(cube.k)]
    states = np.arange(n, dtype=np.int32)
    if kind == "ring":
        tails = states ^ (states >> 1)  # Gray's code visits every string by single flips.
        heads = np.c_[np.roll(tails, 1), np.roll(tails, -1)]
    else:
        further = {
            "two_flips": [a | b for a, b in combinations(flips, 2)],
            "mirror": [n - 1],
            "random": np.random.default_rng(0).integers(1, n, cube.k).tolist(),
            "complete": range(1, n),
        }[kind]
        tails, heads = states, states[:, None] ^ np.unique([*flips, *further]).astype(np.int32)
    ends = tails.repeat(heads.shape[1]), heads.ravel()
    arcs = sp.csr_array((np.ones(heads.size), ends), shape=(n, n)).sign()
    return Graph.trusted(arcs, cube.labels, directed=False)
