"""Both ends of a symmetric operator's spectrum from one three-term recurrence, with a proof.

No basis is stored, so a run needs three vectors however long it is; an eigenvector is built by
running it again. Lost orthogonality only repeats eigenvalues that have converged, so the ends and
their residuals stay valid (Paige), but multiplicities mean nothing.

A Ritz value never lies outside the spectrum, which bounds an end from the near side. For the far
side, note that the j-th Lanczos vector is p_j(A)·g/‖g‖, for the Gaussian start g and a known
polynomial p_j. It has length 1, so |p_j(λ)| ≤ ‖g‖/|γ| at any eigenvalue λ, where γ is the part of g
along λ's eigenvector. For a small δ, the chance that |γ| < δ is tiny, and known. Beyond the Ritz
values |p_j| only grows, so no eigenvalue lies past the point where it reaches ‖g‖/δ (van
Dorsselaer, Hochstenbach and van der Vorst, 2000).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, tee

import numpy as np
from scipy.linalg import LinAlgError, eigh_tridiagonal
from scipy.linalg.lapack import dpttrf

from walklab.chains.eigen.krylov import (
    BREAKDOWN,
    Operator,
    Start,
    Step,
    Whole,
    combination,
    recurrence,
)
from walklab.native.blas import EPSILON
from walklab.progress import announce

Tolerance = Callable[[float], float]

TOP, BOTTOM = 1, -1
LEAST_STEPS = 8  # Where fewer would do, these few more narrow the margin to rounding.
KEPT_NUMBERS = 2**26  # in the vectors of a run that is too costly to repeat
TASK = "Finding eigenvalues"


@dataclass(frozen=True)
class Ritz:
    """An eigenvalue lies within `residual` of `value`. `weights` combine the Lanczos vectors."""

    value: float
    residual: float
    weights: np.ndarray


class Lanczos:
    """A run along the `steps` from `start`, which can be resumed. No eigenvalue is past `norm`."""

    def __init__(self, steps: Iterator[Step], start: Start, norm: float = 1.0) -> None:
        self._steps, self._needed, self._norm = steps, start.log_growth, norm
        self._diagonal: list[float] = []
        self._beside: list[float] = []
        self._enclosed: set[int] = set()
        self.ends: dict[int, Ritz] = {}

    def run(self, ends: Sequence[int], tolerance: Tolerance, steps: int) -> bool:
        """Go on until each end is enclosed within `tolerance(value)`, or to `steps` in all."""
        while open_ends := [end for end in ends if not self.settled(end)]:
            if (done := len(self._diagonal)) >= steps:
                return False
            announce(TASK)
            # The far side takes longer than the residual, so only it needs watching closely.
            nearly = all(self._converged(end, tolerance) for end in open_ends)
            for _, _, diagonal, beside in islice(self._steps, 2 + done // (48 if nearly else 8)):
                self._diagonal.append(diagonal)
                self._beside.append(beside)
                if beside <= 4 * BREAKDOWN:
                    break
            for end in open_ends:
                self._review(end, tolerance)
        return True

    def settled(self, end: int) -> bool:
        return end in self._enclosed

    def margin(self, end: int) -> float:
        """How far beyond `ends[end]` the spectrum may reach."""
        edge = end * self.ends[end].value
        margin = least_margin(
            lambda margin: self._growth(end, edge + margin) >= self._needed, max(abs(edge), 1e-3)
        )
        return min(margin, abs(self._norm - edge))

    def _converged(self, end: int, tolerance: Tolerance) -> bool:
        return end in self.ends and self.ends[end].residual <= tolerance(self.ends[end].value)

    def _review(self, end: int, tolerance: Tolerance) -> None:
        if self._converged(end, tolerance):
            value = self.ends[end].value
            beyond = end * value + tolerance(value)
            growth = self._growth(end, beyond)
            enclosed = beyond >= self._norm or growth >= self._needed
            if enclosed and len(self._diagonal) >= LEAST_STEPS:
                self._enclosed.add(end)
            if growth > -math.inf:
                return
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

    def _growth(self, end: int, point: float) -> float:
        """The largest ln|p_j| at end·`point`, or −∞ unless that is beyond every Ritz value."""
        beside = np.array(self._beside)
        # The pivots of point − T are the ratios of successive characteristic polynomials.
        # LAPACK's wrapper needs two rows at least, so a last one is added that cannot fail.
        pivots, _, failed = dpttrf(
            np.append(point - end * np.array(self._diagonal), np.inf), beside
        )
        return -math.inf if failed else float(np.cumsum(np.log(pivots[:-1] / beside)).max())


def dominant_pair(
    apply: Operator, start: Start, norm: float, tolerance: Tolerance, steps: int
) -> tuple[float, float, np.ndarray]:
    """The top eigenvalue of a costly operator, its margin, and its vector."""
    fresh, room = recurrence(Whole(apply, start.n), start), KEPT_NUMBERS // (start.n * start.width)
    first, kept = tee(islice(fresh, room))
    run = Lanczos(chain(first, fresh), start, norm)
    run.run([TOP], tolerance, steps)
    ritz = run.ends[TOP]
    again = kept if len(ritz.weights) <= room else recurrence(Whole(apply, start.n), start)
    return ritz.value, run.margin(TOP), combination(again, start, ritz.weights)


def least_margin(suffices: Callable[[float], bool], scale: float) -> float:
    """To within 4%, the least margin between rounding and 4·`scale` that suffices, or else ∞."""
    low, high = EPSILON * scale, 4 * scale
    if not suffices(high):
        return math.inf
    while high > 1.04 * low:
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def tridiagonal_pairs(
    diagonal: np.ndarray, beside: np.ndarray, first: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues from `first` to `stop` in rising order, and their vectors as columns."""
    try:
        return eigh_tridiagonal(diagonal, beside, select="i", select_range=(first, stop - 1))
    except LinAlgError:  # Bisection cannot count its way into a cluster of equal values.
        values, vectors = eigh_tridiagonal(diagonal, beside)
        return values[first:stop], vectors[:, first:stop]
