"""The one checked form of a square non-negative matrix: canonical CSR in double precision."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError
from walklab.graphs.labels import Labels


def labelled_csr(matrix: Any, names: Iterable[Any] | None) -> tuple[sp.csr_array, Labels]:
    """A copy of `matrix` with sorted indices and no stored zeros, and the labels of its rows."""
    try:
        values = matrix if sp.issparse(matrix) else np.asarray(matrix)
        if np.iscomplexobj(values):
            raise TypeError("it has complex entries")
        values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"This is not a matrix of real numbers: {error}.") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1] or values.shape[0] == 0:
        raise InputError(f"The matrix must be square and not empty; its shape is {values.shape}.")
    csr = sp.csr_array(values)
    csr.sum_duplicates()
    csr.eliminate_zeros()
    labels = Labels.for_size(csr.shape[0], names)
    bad = np.flatnonzero(~(np.isfinite(csr.data) & (csr.data > 0)))
    if bad.size:
        row, column = labels[entry_rows(csr)[bad[0]]], labels[csr.indices[bad[0]]]
        raise InputError(
            f"Row {row} holds {csr.data[bad[0]]:g} in column {column}; "
            "entries must be finite and not negative."
        )
    return csr, labels


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return np.repeat(rows, np.diff(matrix.indptr))


def with_entries(matrix: sp.csr_array, data: np.ndarray) -> sp.csr_array:
    """A matrix that shares `matrix`'s pattern and holds `data`."""
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def divide_rows(matrix: sp.csr_array, divisors: np.ndarray) -> sp.csr_array:
    """Each row over its divisor."""
    return with_entries(matrix, matrix.data / np.repeat(divisors, np.diff(matrix.indptr)))


def is_symmetric(matrix: sp.csr_array) -> bool:
    """Whether a canonical matrix equals its transpose exactly."""
    flipped = matrix.T.tocsr()
    parts = ("indptr", "indices", "data")
    return all(np.array_equal(getattr(matrix, part), getattr(flipped, part)) for part in parts)
