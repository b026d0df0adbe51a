"""The symmetric form S = √π·P/√π of a reversible chain, whose entries are √(P(i, j)·P(j, i)).

S has the eigenvalues of P. If Sx = λx then x/√π is a right eigenvector of P, and x·√π a left one.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.chains.eigen.krylov import Start, Step, Whole, recurrence
from walklab.chains.eigen.pairs import PairProduct, fast_order
from walklab.chains.reversibility import balancing_law, reversibility
from walklab.chains.seeds import seed_of
from walklab.errors import InputError, OutOfReach
from walklab.graphs.matrices import with_entries
from walklab.native.blas import EPSILON
from walklab.native.jit import kernel

SMALL = 2_048  # states for which loading a kernel takes longer than the work
LOG_RANGE = 2_600  # the widest spread of ln π over which √π, centred, stays a normal float


class SymmetricForm:
    """`locked` holds √π, the eigenvector of 1, unless the chain is a block that is not `closed`."""

    def __init__(self, chain: Chain, closed: bool = True) -> None:
        log_pi = balancing_law(chain)
        if log_pi is None:
            raise InputError("This chain is not reversible, so it has no symmetric form.")
        self.chain, self.n, self.log_pi = chain, chain.n, log_pi
        self.sparse = chain.held and chain.jumps is None
        self._large = self.sparse and chain.n > SMALL
        self.locked = [np.exp(log_pi / 2)] if closed else []

    def start(self, locked: list[np.ndarray], order: np.ndarray) -> Start:
        """A pair of starts outside `locked`, for an operator that lists the states in `order`."""
        return Start(self.n, 2, locked, seed_of(self.chain), order)

    def walk(self, locked: list[np.ndarray]) -> tuple[Iterator[Step], Start]:
        """The steps and the start of the Lanczos run on S outside `locked`."""
        if not self._large:
            start = Start(self.n, 1, locked, seed_of(self.chain), slice(None))
            return recurrence(
                Whole(lambda column: self(column[:, 0])[:, None], self.n), start
            ), start
        start = self.start(locked, self._order)
        return recurrence(self._product.copy(), start), start

    @cached_property
    def rounding(self) -> float:
        """An allowance for how far rounding, in S and in products with it, moves an eigenvalue."""
        chain = self.chain
        terms = np.diff(chain.links.indptr).max() if self.sparse else chain.step_cost / self.n
        sums = terms + np.sqrt(self.n) + np.ptp(self.log_pi) + 256
        return float(EPSILON * sums + reversibility(chain).imbalance)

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
        if self._large:
            product, pair = np.empty(self.n), np.repeat(vector[self._order], 2).reshape(-1, 2)
            product[self._order] = (self._product @ pair)[:, 0]
            return product
        if self.sparse:
            return self.matrix @ vector
        product = self.chain.backward(vector / self._root_pi)
        product *= self._root_pi
        return product

    @cached_property
    def _root_pi(self) -> np.ndarray:
        if np.ptp(self.log_pi) > LOG_RANGE:
            raise OutOfReach("The weights span too many orders for a chain that has no matrix.")
        return np.exp((self.log_pi - self.log_pi.min() / 2) / 2)

    @cached_property
    def _order(self) -> np.ndarray:
        return fast_order(self.chain.links)

    @cached_property
    def _product(self) -> PairProduct:
        """An unweighted walk needs only its pattern: S(i, j) is √chance(i)·√chance(j)."""
        links, chance, extra = self.chain.links, np.zeros(self.n), np.zeros(self.n)
        if _rows_are_even(links.indptr, links.indices, links.data, chance, extra) and chance.all():
            return PairProduct(links, self._order, np.sqrt(chance), extra / chance)
        return PairProduct(self.matrix, self._order)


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
