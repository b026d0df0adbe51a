"""Both ends of a symmetric operator's spectrum from one three-term recurrence.

No basis is stored, so a run needs three vectors however long it is; an eigenvector is built by
running it again. Lost orthogonality only repeats eigenvalues that have converged, so the ends and
their residuals stay valid (Paige), but multiplicities mean nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.linalg import LinAlgError, eigh_tridiagonal
from scipy.linalg.blas import daxpy, dscal

from walklab.progress import announce

Operator = Callable[[np.ndarray], np.ndarray]

TOP, BOTTOM = 1, -1
BREAKDOWN = 1e-14
TASK = "Finding eigenvalues"


@dataclass(frozen=True)
class Ritz:
    """An eigenvalue lies within `residual` of `value`. `weights` combine the Lanczos vectors."""

    value: float
    residual: float
    weights: np.ndarray


class Lanczos:
    """A run, which can be resumed, in the orthogonal complement of the unit vectors `locked`."""

    def __init__(self, apply: Operator, n: int, locked: Sequence[np.ndarray]) -> None:
        self._steps = _recurrence(apply, n, locked)
        self._diagonal: list[float] = []
        self._beside: list[float] = []
        self.ends: dict[int, Ritz] = {}

    def run(self, ends: Sequence[int], tolerance: Callable[[float], float], steps: int) -> bool:
        """Go on until each end's residual is within `tolerance(value)`, or to `steps` in all."""
        exhausted = False
        while not all(self.settled(end, tolerance) for end in ends):
            done = len(self._diagonal)
            if exhausted or done >= steps:
                return False
            announce(TASK)
            for _, diagonal, beside in islice(self._steps, 2 + done // 32):
                self._diagonal.append(diagonal)
                self._beside.append(beside)
            exhausted = len(self._diagonal) == done
            for end in ends:
                self._update(end)
        return True

    def settled(self, end: int, tolerance: Callable[[float], float]) -> bool:
        return end in self.ends and self.ends[end].residual <= tolerance(self.ends[end].value)

    def _update(self, end: int) -> None:
        index = len(self._diagonal) - 1 if end == TOP else 0
        values, vectors = tridiagonal_pairs(
            np.array(self._diagonal), np.array(self._beside[:-1]), index, index + 1
        )
        found = Ritz(float(values[0]), float(abs(self._beside[-1] * vectors[-1, 0])), vectors[:, 0])
        # While a repeat of a converged value forms, the residual rises again. Keep the best.
        best = self.ends.setdefault(end, found)
        moved = end * (found.value - best.value) > best.residual + BREAKDOWN
        if moved or found.residual < best.residual:
            self.ends[end] = found


def tridiagonal_pairs(
    diagonal: np.ndarray, beside: np.ndarray, first: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues from `first` to `stop` in rising order, and their vectors as columns."""
    try:
        return eigh_tridiagonal(diagonal, beside, select="i", select_range=(first, stop - 1))
    except LinAlgError:  # Bisection cannot count its way into a cluster of equal values.
        values, vectors = eigh_tridiagonal(diagonal, beside)
        return values[first:stop], vectors[:, first:stop]


def ritz_vector(apply: Operator, n: int, locked: Sequence[np.ndarray], ritz: Ritz) -> np.ndarray:
    """The unit vector of `ritz`, by repeating the run that found it."""
    total = np.zeros(n)
    for weight, (vector, _, _) in zip(ritz.weights, _recurrence(apply, n, locked), strict=False):
        announce("Finding an eigenvector")
        daxpy(vector, total, a=weight)
    return total / np.linalg.norm(total)


def project_out(vector: np.ndarray, locked: Sequence[np.ndarray]) -> np.ndarray:
    """Remove, in place, the parts of `vector` along the orthonormal vectors `locked`."""
    for direction in locked:
        daxpy(direction, vector, a=-(direction @ vector))
    return vector


def _recurrence(
    apply: Operator, n: int, locked: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, float, float]]:
    """Each Lanczos vector, with its two entries of the tridiagonal matrix."""
    # A start that found a locked vector has no part along that eigenvalue's other copies.
    vector = project_out(np.random.default_rng(len(locked)).standard_normal(n), locked)
    vector /= np.linalg.norm(vector)
    previous, beside = vector, 0.0
    while True:
        following = daxpy(previous, apply(vector), a=-beside)
        diagonal = float(vector @ following)
        project_out(daxpy(vector, following, a=-diagonal), locked)
        beside = float(np.linalg.norm(following))
        yield vector, diagonal, beside
        if beside <= BREAKDOWN:
            return
        previous, vector = vector, dscal(1 / beside, following)
