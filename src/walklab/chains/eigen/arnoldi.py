"""A few eigenpairs of any operator, by Arnoldi's method with Krylov–Schur restarts (Stewart).

Unlike ARPACK it stops cleanly on an invariant subspace, draws nothing unseeded, returns what it has
when its budget ends, and can show that no eigenvalue lies further out.

The newest basis vector is always p(A)·g for the Gaussian start g, where the roots of p are the
present Ritz values and all that restarts have discarded. It has length 1, so |p(λ)| ≤ 1/|γ| at any
eigenvalue λ, where γ is the product of g with λ's unit left eigenvector. |γ| is below δ with
probability under 1.2·δ. So if a circle holds every root, and |p| ≥ 1/δ on it, then no eigenvalue
lies outside. This needs no normality.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import eig, schur
from scipy.linalg.lapack import dtrsen

from walklab.chains.eigen.krylov import BREAKDOWN, Operator
from walklab.chains.eigen.lanczos import TASK
from walklab.native.blas import EPSILON
from walklab.progress import announce

Rank = Callable[[np.ndarray], np.ndarray]

TOLERANCE = 1e-12
SPARE_VECTORS = 36
FIRST_ARCS, MOST_ARCS = 32, 2_048


class Arnoldi:
    """A search, which can be resumed, for the `count` eigenvalues of highest `rank`.

    `values` are those found so far, with their `residual`. A complex pair is never split, and there
    are fewer if `start` reaches no more eigenvalues.
    """

    def __init__(self, apply: Operator, start: np.ndarray, count: int, rank: Rank) -> None:
        size = min(2 * count + SPARE_VECTORS, len(start))
        self._apply, self._count, self._rank = apply, count, rank
        self._basis, self._small = np.empty((size + 1, len(start))), np.zeros((size + 1, size))
        self._basis[0] = start / np.linalg.norm(start)
        self._log_lead = -math.log(np.linalg.norm(start))
        self._discarded: list[complex] = []
        self._reached = self._products = 0
        self.converged = self._exhausted = False

    def run(self, products: int, enough: Callable[[], bool] = lambda: True) -> bool:
        """Go on until the values have converged and `enough` agrees, or to `products` in all."""
        while not (self.converged and enough()):
            if self._exhausted or self._products >= products:
                return self._exhausted
            announce(TASK)
            self._extend(self._restart() if self._reached else 0)
            square, edge = self._small[: self._reached, : self._reached], self._edge
            self._schur = schur(square)
            triangle, self._rotation, self._ritz = self._leading(self._count)
            self.values = self._ritz[: len(triangle)]
            self.residual, size = np.linalg.norm(edge @ self._rotation), np.linalg.norm(triangle)
            self.converged = self._exhausted or self.residual <= TOLERANCE * size
        return True

    def rows(self) -> np.ndarray:
        """Orthonormal rows that span the eigenvectors of `values`."""
        return self._rotation.T @ self._basis[: self._reached]

    def encloses(self, radius: float, failure: float) -> bool:
        """Whether no eigenvalue's modulus exceeds `radius`, but for a chance of `failure`."""
        roots = np.append(self._ritz, self._discarded)
        clearance = radius - np.abs(roots)
        if not clearance.min() > 0:
            return False
        # p is real, so half the circle will do. Arcs are split until each is shown to be high.
        needed, half = math.log(1.2 / failure) - self._log_lead, np.pi / FIRST_ARCS / 2
        angles = np.arange(1, 2 * FIRST_ARCS, 2) * half
        while 0 < len(angles) <= MOST_ARCS and half > EPSILON:
            distances = np.abs(radius * np.exp(1j * angles)[:, None] - roots)
            low = np.log(np.maximum(distances - radius * half, clearance)).sum(axis=1) < needed
            if (np.log(np.maximum(distances[low], clearance)).sum(axis=1) < needed).any():
                return False
            half /= 4
            angles = (angles[low, None] + half * np.array([-3, -1, 1, 3])).ravel()
        return len(angles) == 0

    @property
    def _edge(self) -> np.ndarray:
        return self._small[self._reached, : self._reached]

    def _extend(self, first: int) -> None:
        """Fill the basis from row `first` on, or as far as an invariant subspace."""
        basis, small = self._basis, self._small
        for j in range(first, small.shape[1]):
            vector, known = self._apply(basis[j]), basis[: j + 1]
            length = math.sqrt(vector @ vector)
            for _ in range(2):
                parts, before = known @ vector, length
                vector -= parts @ known
                small[: j + 1, j] += parts
                small[j + 1, j] = length = math.sqrt(vector @ vector)
                if length > before / 2:
                    break
            self._reached, self._products = j + 1, self._products + 1
            self._log_lead -= math.log(max(length, EPSILON))
            if length <= BREAKDOWN:
                self._exhausted = True
                return
            np.multiply(vector, 1 / length, out=basis[j + 1])

    def _restart(self) -> int:
        """Keep the better half of the Ritz values. Returns how many that is."""
        basis, small, reached = self._basis, self._small, self._reached
        triangle, rotation, values = self._leading((self._count + reached) // 2 - 2)
        kept, edge = len(triangle), self._edge @ rotation
        self._discarded.extend(values[kept:])
        basis[:kept], basis[kept] = rotation.T @ basis[:reached], basis[reached]
        small[:] = 0
        small[:kept, :kept], small[kept, :kept] = triangle, edge
        return kept

    def _leading(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """T and Q of a Schur form for the `count` best Ritz values, and all values, those first."""
        chosen = np.zeros(self._reached, dtype=np.int32)
        _, _, real, imaginary, *_ = dtrsen(chosen, *self._schur, job="N")
        chosen[np.argsort(-self._rank(real + 1j * imaginary), kind="stable")[:count]] = 1
        triangle, rotation, real, imaginary, size, *_ = dtrsen(chosen, *self._schur, job="N")
        # If a swap was refused as unsafe, the cut may fall inside a 2 × 2 block.
        size += size < self._reached and triangle[size, size - 1] != 0
        return triangle[:size, :size], rotation[:, :size], real + 1j * imaginary


def eigenpairs(apply: Operator, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ritz values by falling modulus, unit vectors as rows, and their measured residuals."""
    images = np.array([apply(row) for row in rows])
    values, mixtures = eig(rows @ images.T)
    order = np.lexsort([-values.imag, -np.abs(values)])
    values, mixtures = values[order], mixtures.T[order]
    vectors = mixtures @ rows
    return values, vectors, np.linalg.norm(mixtures @ images - values[:, None] * vectors, axis=1)
