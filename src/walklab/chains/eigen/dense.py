"""Every eigenvalue of an irreversible class, by the QR algorithm, with an estimate of the error.

Such a matrix may be so far from normal that rounding moves its eigenvalues by tenths. So it is
solved again under a random perturbation far above rounding. One such nudge in a thousand happens
to leave a sensitive eigenvalue where rounding put it, so several are tried.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs, lu_solve

from walklab.chains.chain import Chain
from walklab.chains.eigen.enclosure import MEASURES, ClassSpectrum, Measure, Range, without_roots
from walklab.chains.eigen.lanczos import TASK
from walklab.chains.seeds import generator
from walklab.chains.stationary import stationary
from walklab.native.blas import EPSILON
from walklab.native.threads import in_parallel
from walklab.progress import announce

NUDGE = 256 * EPSILON
NUDGES = 4
QUICK, SENSITIVE = 256, 1e-11  # a class with more states gets one nudge if that moves its rim less
TRUSTED = 1e-2  # an error beyond this, estimated from a small perturbation, means nothing
STEADY = 1e-9  # a value that moves less has not merely landed beside another by accident
ILL_CONDITIONED = "the matrix is so far from normal that rounding moves its eigenvalues"


def dense_spectrum(block: Chain, period: int) -> ClassSpectrum:
    """The eigenvalues of a class, whose `period` is given as 0 if it is transient."""
    announce(TASK)
    matrix = block.dense()
    if period and (root := np.sqrt(stationary(block).pi)).min() > 1e-140:
        # In this scaling the matrix has norm 1, and a drift no longer makes it far from normal.
        matrix *= root[:, None] / root
    size = NUDGE * max(1, np.linalg.norm(matrix) / np.sqrt(block.n))

    def solved(nudge: int) -> np.ndarray:
        noise = size * generator(block, 2, nudge).standard_normal(matrix.shape) if nudge else 0
        return without_roots(np.linalg.eigvals(matrix + noise), period)

    # Rounding scatters a Jordan block of size m about m/ln(256) times as far as the nudge adds.
    safety, rounding = max(10, block.n / 2), (block.n + 16) * EPSILON
    values, *nudged = in_parallel(solved, range(2))
    moved = _distances(values, nudged[0])
    if block.n <= QUICK or SENSITIVE < moved[np.argmax(np.abs(values))] < TRUSTED / safety:
        nudged += in_parallel(solved, range(2, 1 + NUDGES))
        moved = np.max([_distances(values, others) for others in nudged], axis=0)
    # It also splits a repeated real eigenvalue into complex ones, which the nudge moves further.
    real = bool((np.abs(values.imag) <= np.minimum(2 * moved, TRUSTED / 10) + rounding).all())

    def largest(measure: Measure) -> Range:
        heights = measure(values)
        peak = heights.max()
        shift = max(
            moved[np.argmax(heights)], *(abs(measure(each).max() - peak) for each in nudged)
        )
        error = safety * shift + rounding
        # A value further outside the unit circle than its error refutes the estimate of that error.
        if error < TRUSTED and peak - error <= 1:
            return Range(peak - error, peak + error)
        floors = heights - safety * moved - rounding
        return Range(floors[(moved < STEADY) & (floors <= 1)].max(initial=-np.inf), np.inf)

    ranges = tuple(map(largest, MEASURES))
    return ClassSpectrum(
        values.real if real else values,
        ranges,
        _residual(matrix, values[np.argmax(np.abs(values))], generator(block, 1)),
        "QR",
        real,
        doubt=ILL_CONDITIONED,
        confirmed=ranges[0].high < np.inf,
        estimated=True,
        blur=safety * moved + rounding,
    )


def _distances(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each of `values` to the nearest of the `others`."""
    parts = np.array_split(values, 1 + len(values) // 64)
    return np.concatenate([np.abs(part[:, None] - others).min(axis=1) for part in parts])


def _residual(matrix: np.ndarray, value: complex, rng: np.random.Generator) -> float:
    """The residual of the eigenvector that one step of inverse iteration gives."""
    value = value if value.imag else value.real
    start = rng.standard_normal(len(matrix))
    shifted = matrix - value * np.eye(len(matrix))
    factors, swaps, _ = get_lapack_funcs("getrf", [shifted])(shifted, overwrite_a=True)
    # The system is meant to be singular, and a pivot that is exactly 0 only needs a nudge.
    pivots = factors.diagonal()
    np.fill_diagonal(factors, np.where(np.abs(pivots) < EPSILON, EPSILON, pivots))
    vector = lu_solve((factors, swaps), start)
    if not np.isfinite(vector).all():
        return np.inf
    vector /= np.abs(vector).max()
    return float(np.linalg.norm(matrix @ vector - value * vector) / np.linalg.norm(vector))
