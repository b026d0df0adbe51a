"""The matrices and numbers from which models are built, checked."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError, in_interval, whole_number
from walklab.graphs.adapters import is_foreign_graph
from walklab.graphs.graph import Graph, as_graph
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import is_frame, labelled_csr
from walklab.sampling.targets.target import real_array


def finite(name: str, value: float) -> float:
    return in_interval(name, value, -np.inf, np.inf, "()")


def square(name: str, matrix: Any) -> sp.csr_array:
    """A finite square matrix, whose entries may be negative."""
    if not sp.issparse(matrix):
        matrix = real_array(name, matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name} must be a square matrix; its shape is {matrix.shape}.")
    whole_number(f"The size of {name}", matrix.shape[0], 1)
    copy = sp.csr_array(matrix, dtype=np.float64, copy=True)
    copy.sum_duplicates()
    if not np.isfinite(copy.data).all():
        raise InputError(f"{name} must hold finite numbers.")
    return copy


def named_sites(matrix: Any) -> tuple[Any, Labels | None]:
    """`matrix` for `square`, and the names of its sites if it is a graph or a frame."""
    if isinstance(matrix, Graph) or is_foreign_graph(matrix):
        return (graph := as_graph(matrix)).adjacency, graph.labels
    return labelled_csr(matrix, None, signed=True) if is_frame(matrix) else (matrix, None)


def off_diagonal(matrix: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(matrix - sp.diags_array(matrix.diagonal()))


def symmetric(name: str, matrix: Any) -> sp.csr_array:
    """The symmetric matrix with a zero diagonal that `matrix`, or its one triangle, stands for."""
    pairs = off_diagonal(square(name, matrix))
    if sp.triu(pairs).nnz == 0 or sp.tril(pairs).nnz == 0:
        return sp.csr_array(pairs + pairs.T)
    mismatch = abs(pairs - pairs.T).tocoo()
    if mismatch.max() > 1e-12 * abs(pairs).max():
        i, j = (int(index[np.argmax(mismatch.data)]) for index in mismatch.coords)
        raise InputError(
            f"{name} must be symmetric, or fill one triangle only: entry ({i}, {j}) is "
            f"{pairs[i, j]:g} and entry ({j}, {i}) is {pairs[j, i]:g}."
        )
    return sp.csr_array((pairs + pairs.T) / 2)
