"""The matrices and numbers from which models are built, checked."""

import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError, in_interval, whole_number
from walklab.graphs.adapters import is_foreign_graph
from walklab.graphs.graph import Graph, as_graph
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import is_frame, labelled_csr
from walklab.sampling.targets.target import Target, real_array


def finite(name: str, value: float) -> float:
    return in_interval(name, value, -np.inf, np.inf, "()")


def square(name: str, matrix: Any) -> sp.csr_array:
    """A finite square matrix, whose entries may be negative. A frame's columns go by name."""
    if isinstance(matrix, Graph) or is_foreign_graph(matrix):
        matrix = as_graph(matrix).adjacency
    elif is_frame(matrix):
        matrix = labelled_csr(matrix, None, signed=True)[0]
    elif not sp.issparse(matrix):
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
    """`matrix` for `square`, and the names of its sites if it has any. A graph is read once."""
    if isinstance(matrix, Graph) or is_foreign_graph(matrix):
        return (graph := as_graph(matrix)), graph.labels
    return matrix, labelled_csr(matrix, None, signed=True)[1] if is_frame(matrix) else None


def site_order(target: Target, columns: Any, numbered: bool) -> np.ndarray:
    """Which of `columns` holds each site: by the sites' names, or else as x0, x1, … are numbered.

    Other names are taken in their order, unless they must be `numbered` as the sites are.
    """
    texts, k = [str(column) for column in columns], target.k
    numbers = set(texts) == set(map(str, range(k)))
    if target.site_names is not None and set(texts) == set(target.site_names):
        if numbers and target.site_names != list(map(str, range(k))):
            raise InputError(
                "The draws' columns are numbers, which may be the sites' names or their places, "
                f"since the target has them in the order {target.site_names}. Give an array whose "
                "columns are in that order."
            )
        return Labels(texts).positions(list(target.site_names))
    if numbered and not numbers:
        raise InputError(
            "The SampleSet's variables must be the sites' names, or their numbers 0, 1, …; use its "
            "`relabel_variables` to say which is which."
        )
    parts = [part for text in texts if (part := re.fullmatch(r"(\D*)([0-9]{1,9})(\D*)", text))]
    alike = len(parts) == k and len({(part[1], part[3]) for part in parts}) == 1
    return np.argsort([int(part[2]) for part in parts], kind="stable") if alike else np.arange(k)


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
