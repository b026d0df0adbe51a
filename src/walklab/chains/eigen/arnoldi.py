"""A few eigenpairs of any operator, by Arnoldi's method with Krylov–Schur restarts (Stewart).

Unlike ARPACK it stops cleanly on an invariant subspace, draws nothing unseeded, and returns what
it has when its budget ends. The caller judges the result by its residuals.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eig, schur
from scipy.linalg.lapack import dtrsen

from walklab.chains.eigen.lanczos import BREAKDOWN, TASK, Operator
from walklab.progress import announce

Rank = Callable[[np.ndarray], np.ndarray]

TOLERANCE = 1e-12
SPARE_VECTORS = 36


def dominant_subspace(
    apply: Operator, start: np.ndarray, count: int, rank: Rank, products: int
) -> tuple[np.ndarray, bool]:
    """Orthonormal rows that span the `count` eigenvectors of highest `rank`, and if they converged.

    A complex pair is never split. There are fewer rows if `start` reaches no more eigenvalues.
    """
    size = min(2 * count + SPARE_VECTORS, len(start))
    basis, small = np.empty((size + 1, len(start))), np.zeros((size + 1, size))
    basis[0], kept = start / np.linalg.norm(start), 0
    while True:
        announce(TASK)
        reached = _extend(apply, basis, small, kept)
        products -= reached - kept
        square, edge = small[:reached, :reached], small[reached, :reached]
        triangle, rotation = _leading_schur(square, count, rank)
        converged = np.linalg.norm(edge @ rotation) <= TOLERANCE * np.linalg.norm(triangle)
        converged |= np.linalg.norm(edge) <= BREAKDOWN
        if converged or products <= 0:
            return rotation.T @ basis[:reached], bool(converged)
        triangle, rotation = _leading_schur(square, (count + size) // 2 - 2, rank)
        kept, edge = len(triangle), edge @ rotation
        basis[:kept], basis[kept] = rotation.T @ basis[:reached], basis[reached]
        small[:] = 0
        small[:kept, :kept], small[kept, :kept] = triangle, edge


def eigenpairs(apply: Operator, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ritz values by falling modulus, unit vectors as rows, and their measured residuals."""
    images = np.array([apply(row) for row in rows])
    values, mixtures = eig(rows @ images.T)
    order = np.lexsort([-values.imag, -np.abs(values)])
    values, mixtures = values[order], mixtures.T[order]
    vectors = mixtures @ rows
    return values, vectors, np.linalg.norm(mixtures @ images - values[:, None] * vectors, axis=1)


def _extend(apply: Operator, basis: np.ndarray, small: np.ndarray, first: int) -> int:
    """Fill the basis from row `first` on. Returns its size, which is less on a breakdown."""
    for j in range(first, small.shape[1]):
        vector, known = apply(basis[j]), basis[: j + 1]
        for _ in range(2):
            before = np.linalg.norm(vector)
            parts = known @ vector
            vector -= parts @ known
            small[: j + 1, j] += parts
            small[j + 1, j] = length = np.linalg.norm(vector)
            if length > before / 2:
                break
        if length <= BREAKDOWN:
            return j + 1
        basis[j + 1] = vector / length
    return small.shape[1]


def _leading_schur(square: np.ndarray, count: int, rank: Rank) -> tuple[np.ndarray, np.ndarray]:
    """T and orthonormal Q with square·Q = Q·T, for the `count` eigenvalues of highest rank."""
    triangle, rotation = schur(square)
    chosen = np.zeros(len(square), dtype=np.int32)
    _, _, real, imaginary, *_ = dtrsen(chosen, triangle, rotation, job="N")
    chosen[np.argsort(-rank(real + 1j * imaginary), kind="stable")[:count]] = 1
    triangle, rotation, _, _, size, *_ = dtrsen(chosen, triangle, rotation, job="N")
    # If a swap was refused as unsafe, the cut may fall inside a 2 × 2 block.
    size += size < len(square) and triangle[size, size - 1] != 0
    return triangle[:size, :size], rotation[:, :size]
