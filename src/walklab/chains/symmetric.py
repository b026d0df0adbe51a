"""The symmetric form S = √π·P/√π of a reversible chain, whose entries are √(P(i, j)·P(j, i)).

S has the eigenvalues of P. If Sx = λx then x/√π is a right eigenvector of P, and x·√π a left one.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.chains.reversibility import balancing_law
from walklab.errors import InputError, OutOfReach
from walklab.graphs.matrices import with_entries
from walklab.jit import kernel, threads

SMALL = 2_048  # states for which loading a kernel takes longer than the work
ENTRIES_A_THREAD = 1_000_000
WINDOW = 2_048  # rows
LOG_RANGE = 2_600  # the widest spread of ln π over which √π, centred, stays a normal float
_NO_WEIGHTS = np.empty(0)


class SymmetricForm:
    """`locked` holds √π, the eigenvector of 1, unless the chain is a block that is not `closed`."""

    def __init__(self, chain: Chain, closed: bool = True) -> None:
        log_pi = balancing_law(chain)
        if log_pi is None:
            raise InputError("This chain is not reversible, so it has no symmetric form.")
        self.chain, self.n, self.log_pi = chain, chain.n, log_pi
        self.sparse = chain.held and chain.jumps is None
        self.locked = [np.exp(log_pi / 2)] if closed else []

    @cached_property
    def matrix(self) -> sp.csr_array:
        moves = self.chain.links
        roots = with_entries(moves, np.sqrt(moves.data))
        return roots.multiply(roots.T.tocsr())

    def dense(self) -> np.ndarray:
        roots = np.sqrt(self.chain.dense())
        return roots * roots.T

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        """S times `vector`."""
        if self.n <= SMALL and self.sparse:
            return self.matrix @ vector
        if not self.sparse:
            product = self.chain.backward(vector / self._root_pi)
            product *= self._root_pi
            return product
        scale, tasks, *layout = self._factored
        scaled, product = scale * vector, np.empty(self.n)
        each = self._pool.map if len(tasks) > 1 else map
        list(each(lambda rows: _multiply(*rows, *layout, scaled, product), tasks))
        return product

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        """Kept between products, each of which is too short to start threads for."""
        return ThreadPoolExecutor(threads())

    @cached_property
    def _root_pi(self) -> np.ndarray:
        if np.ptp(self.log_pi) > LOG_RANGE:
            raise OutOfReach("The weights span too many orders for a chain that has no matrix.")
        return np.exp((self.log_pi - self.log_pi.min() / 2) / 2)

    @cached_property
    def _factored(self) -> tuple:
        """S as scale·(W + diagonal)·scale. In an unweighted walk W is all ones, and is not read."""
        matrix = self.chain.links
        chance, extra = np.zeros(self.n), np.zeros(self.n)
        even = _rows_are_even(*_unsigned(matrix), matrix.data, chance, extra) and chance.all()
        if even:
            matrix = with_entries(matrix, np.ones(matrix.nnz, dtype=bool))
        else:
            matrix, chance, extra = self.matrix, np.ones(self.n), np.zeros(self.n)
        # Nearby rows are taken by length, so that the processor foresees where each one ends.
        rows = np.lexsort([np.diff(matrix.indptr), np.arange(self.n) // WINDOW]).astype(np.uint32)
        matrix, scale = matrix[rows], np.sqrt(chance)
        shares = np.linspace(0, matrix.nnz, 1 + 2 ** min(3, matrix.nnz // ENTRIES_A_THREAD))
        tasks = list(pairwise([0, *np.searchsorted(matrix.indptr, shares[1:-1]).tolist(), self.n]))
        weights = _NO_WEIGHTS if even else matrix.data
        return scale, tasks, rows, *_unsigned(matrix), weights, scale, extra / chance


def _unsigned(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Unsigned indices spare numba a test for negative ones at every entry."""
    indptr, indices = matrix.indptr, matrix.indices.astype(np.int32, copy=False)
    return indptr.astype(np.uint32), indices.view(np.uint32)


@kernel
def _rows_are_even(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    chance: np.ndarray,
    diagonal: np.ndarray,
) -> bool:
    """Whether each row has one `chance` for all its moves, but for an extra on the `diagonal`."""
    for i in range(len(chance)):
        for entry in range(indptr[i], indptr[i + 1]):
            if indices[entry] != i:
                if data[entry] < 1e-100 or (chance[i] != 0 and data[entry] != chance[i]):
                    return False
                chance[i] = data[entry]
        for entry in range(indptr[i], indptr[i + 1]):
            if indices[entry] == i:
                diagonal[i] = data[entry] - chance[i]
    return True


@kernel(fastmath={"reassoc"})
def _multiply(
    first: int,
    stop: int,
    rows: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    diagonal: np.ndarray,
    scaled: np.ndarray,
    product: np.ndarray,
) -> None:
    for i in range(np.uint32(first), np.uint32(stop)):
        total = 0.0
        if len(weights):
            for entry in range(indptr[i], indptr[i + 1]):
                total += weights[entry] * scaled[indices[entry]]
        else:
            for entry in range(indptr[i], indptr[i + 1]):
                total += scaled[indices[entry]]
        row = rows[i]
        product[row] = scale[row] * (total + diagonal[row] * scaled[row])
