"""Writing each start's law as a combination of a few exactly known ones.

Near its mixing time a slow chain has forgotten all but a few features of its start, so the rows
of Mᵗ − π nearly lie in a space of small dimension. Sketch values are linear in those rows, so they
show which starts span that space, and with what coefficients. Nothing here has to be right: a
fresh sketch bounds what the combination misses.
"""

import numpy as np
from scipy.linalg import qr

from walklab.chains.budget import DENSE_PRICE
from walklab.chains.evolution import Evolution
from walklab.jit import in_parallel

CANDIDATES = 1024  # of the slowest starts, and as many again from among the rest
NEGLIGIBLE = 1e-10  # of the largest singular value
TILE = (128, 1024)  # starts and states whose combinations fit in cache


def choose_landmarks(
    values: np.ndarray, estimates: np.ndarray, chosen: np.ndarray, count: int
) -> np.ndarray:
    """Rows of `values` that are large, and far from the span of `chosen` and of one another.

    The rows come slowest first, and `estimates` holds their distances.
    """
    stride = max(len(values) // CANDIDATES, 1)
    rows = np.union1d(np.arange(min(CANDIDATES, len(values))), np.arange(0, len(values), stride))
    scale = _column_scale(values[rows])
    candidates = values[rows] / scale
    candidates *= (estimates[rows] / (np.linalg.norm(candidates, axis=1) + 1e-300))[:, None]
    if len(chosen):
        basis = qr((chosen / scale).T, mode="economic")[0]
        candidates -= candidates @ basis @ basis.T
    return rows[qr(candidates.T, mode="r", pivoting=True)[1][:count]]


def fit(values: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Coefficients α that bring α·`landmarks` close to each row of `values`."""
    scale = _column_scale(landmarks)
    return values @ (np.linalg.pinv(landmarks / scale, rtol=NEGLIGIBLE) / scale[:, None])


def combined_distances(
    evolution: Evolution, coefficients: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    """Half the 1-norm of each combination of the landmarks' deviations."""
    evolution.budget.spend(combination_price(evolution.n, *coefficients.shape))
    tall, wide = TILE
    landmarks = coefficients.shape[1]

    def over_states(first: int) -> np.ndarray:
        tile = np.hstack(list(deviations[:, first : first + wide]))[:, :landmarks].T
        totals, ones = np.empty(len(coefficients)), np.ones(tile.shape[1])
        for top in range(0, len(coefficients), tall):
            combined = coefficients[top : top + tall] @ tile
            totals[top : top + tall] = np.abs(combined, out=combined) @ ones
        return totals

    return np.sum(in_parallel(over_states, range(0, evolution.n, wide)), axis=0) / 2


def combination_price(n: int, starts: int, landmarks: int) -> float:
    return n * starts * (DENSE_PRICE * landmarks + 4)


def _column_scale(values: np.ndarray) -> np.ndarray:
    """Cauchy vectors differ hugely in size, and each should have an equal say."""
    return np.linalg.norm(values, axis=0) + 1e-300
