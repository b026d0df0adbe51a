"""The one checked form of a square non-negative matrix: canonical CSR in double precision."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError
from walklab.graphs.labels import Labels


class NotSquare(InputError):
    """A table with more rows than columns, or fewer."""


def labelled_csr(
    matrix: Any, names: Iterable[Any] | None, signed: bool = False
) -> tuple[sp.csr_array, Labels]:
    """A copy of `matrix` with sorted indices and no stored zeros, and the labels of its rows.

    A Graph or a DataFrame brings its own labels, which `names` replaces. Only a `signed` matrix
    may have negative entries.
    """
    own = None
    if isinstance(getattr(matrix, "labels", None), Labels) and hasattr(matrix, "adjacency"):
        matrix, own = matrix.adjacency, matrix.labels
    elif is_frame(matrix):
        matrix, own = _frame_matrix(matrix)
    csr = real_csr(matrix)
    if own is None or names is None:
        labels = Labels.for_size(csr.shape[0], own if names is None else names)
    else:
        labels = own.renamed(names)
    bad = np.flatnonzero(~(np.isfinite(csr.data) & ((csr.data > 0) | signed)))
    if bad.size:
        row, column = labels[entry_rows(csr)[bad[0]]], labels[csr.indices[bad[0]]]
        raise InputError(
            f"Row {row} holds {csr.data[bad[0]]:g} in column {column}; "
            f"entries must be finite{'' if signed else ' and not negative'}."
        )
    check_total(csr)
    return csr, labels


def real_csr(matrix: Any, square: bool = True) -> sp.csr_array:
    """A copy of `matrix` in canonical form, with its entries as yet unchecked."""
    try:
        values = matrix if sp.issparse(matrix) else np.asarray(matrix)
        if np.iscomplexobj(values):
            raise TypeError("it has complex entries")
        if np.ma.is_masked(matrix):
            raise TypeError("it has masked entries, which .filled(0) would make absent edges")
        values = values.astype(np.float64, copy=sp.issparse(values))
    except (TypeError, ValueError) as error:
        raise InputError(f"This is not a matrix of real numbers: {error}.") from None
    problem = f"The matrix must be square and not empty; its shape is {values.shape}."
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(problem)
    if square and values.shape[0] != values.shape[1]:
        raise NotSquare(problem)
    csr = sp.csr_array(values) if sp.issparse(values) else _compressed(values)
    csr.sum_duplicates()
    csr.eliminate_zeros()
    if sp.issparse(matrix) and matrix.dtype == bool:  # An entry that is stored twice is still True.
        csr.data[:] = 1
    if csr.nnz < 2**31:  # Kernels are compiled for one width of index.
        csr.indices, csr.indptr = (
            a.astype(np.int32, copy=False) for a in (csr.indices, csr.indptr)
        )
    return csr


def check_total(matrix: sp.csr_array) -> None:
    """Refuse finite weights whose sums are not."""
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(2 * matrix.data.sum()):
            raise InputError("The weights are too large to add up; divide them by a constant.")


def is_frame(thing: Any) -> bool:
    """Whether this is a pandas DataFrame, found out without importing pandas."""
    return hasattr(thing, "iloc") and hasattr(thing, "columns")


def column_order(rows: Labels, columns: Labels) -> np.ndarray:
    """For each row of a labelled matrix, the column of the same name, if need be in other case."""
    by_folded = {name.casefold(): name for name in rows}
    if len(by_folded) == len(rows) and {name.casefold() for name in columns} == set(by_folded):
        columns = Labels(by_folded[name.casefold()] for name in columns)
    for these, those, lacking in ((rows, columns, "column"), (columns, rows, "row")):
        known = set(those)
        for name in these:
            if name not in known:
                raise InputError(f"The matrix has no {lacking} for the state {name!r}.")
    return columns.positions(rows)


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


def is_symmetric(matrix: sp.csr_array, transpose: sp.csr_array | None = None) -> bool:
    """Whether a canonical matrix equals its transpose exactly; pass that if it is at hand."""
    flipped = matrix.T.tocsr() if transpose is None else transpose
    parts = ("indptr", "indices", "data")
    return all(np.array_equal(getattr(matrix, part), getattr(flipped, part)) for part in parts)


def _compressed(matrix: np.ndarray) -> sp.csr_array:
    """A dense array as CSR, several times faster than by SciPy's way through COO."""
    stored = matrix != 0
    indptr = np.append(0, np.cumsum(np.count_nonzero(stored, axis=1)))
    index = sp.get_index_dtype(maxval=indptr[-1])
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=index), matrix.shape)
    return sp.csr_array((matrix[stored], columns[stored], indptr.astype(index)), matrix.shape)


def _frame_matrix(frame: Any) -> tuple[np.ndarray, Labels | None]:
    """Columns are matched to rows by name. An axis that pandas merely numbered has no names."""
    values = frame.to_numpy()
    if values.shape[0] != values.shape[1]:
        return values, None
    rows, columns = (Labels.for_size(len(axis), axis) for axis in (frame.index, frame.columns))
    numbered = Labels(range(len(rows)))
    for own, axis, other in (rows, frame.index, columns), (columns, frame.columns, rows):
        # The axes of a crosstab or a pivot table are named, and their 0, 1, … are real labels.
        if own == numbered and axis.name is None and set(rows) != set(columns):
            return values, other
    try:
        return values[:, column_order(rows, columns)], rows
    except InputError as error:
        raise InputError(
            f"{error} Give both axes the same states, as `reindex(index=states, columns=states, "
            "fill_value=0)` does. For nodes of two kinds, pass two_mode=True to Graph."
        ) from None
