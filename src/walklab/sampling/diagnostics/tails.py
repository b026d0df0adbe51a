"""What the values of h that a run has not met could add to its mean.

If h has a heavy tail, most runs miss its largest values. Their means are then too small, and so
are their standard errors, so those runs look the best. The largest values that were met still give
the tail away. If the chance of exceeding x falls as x^(−1/k), and the largest of a run is typically
L, then the values beyond L add L·k/(1 − k) to its sum. Hill's estimator gives k (A simple general
approach to inference about the tail of a distribution, 1975).
"""

import numpy as np

#: How many of the largest sums a tail is fitted to. One that barely rises above the noise shows
#: only in the first few, and one whose largest values were missed shows only in many.
FINE_COUNTS, COARSE_COUNT = (4, 16, 64), 16
STAY_COUNTS = 16, 64
FEWEST_SUMS = 256  # With fewer, the largest are not yet in the tail.
CAUTION = 2  # standard errors, which are added to k
HEAVIEST = 0.9  # k; from 1 on there is no mean
TIE = 0.98  # Sums this close to the threshold count as equal to it, as those of whole numbers are.


def unseen_tail(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """For each entry of h, the most that any of the fitted tails adds to the mean.

    Both arrays hold shares in the mean's error, by series, batch and entry. `fine` batches show
    single large values, and `coarse` ones show long excursions.
    """
    if coarse[..., 0].size < FEWEST_SUMS:
        return np.zeros(coarse.shape[2])
    largest = _largest(fine)
    fits = [_beyond(largest, count) for count in FINE_COUNTS]
    return np.max([*fits, _beyond(_largest(coarse), COARSE_COUNT)], axis=0)


def unseen_stays(shares: np.ndarray) -> np.ndarray:
    """The same, from the shares of at least `FEWEST_SUMS` of the longest stays, by stay and entry.

    A stay at one state counts as one value. Batches would cut a long one into harmless pieces.
    """
    largest = _largest(shares)
    return np.max([_beyond(largest, count) for count in STAY_COUNTS], axis=0)


def _largest(shares: np.ndarray) -> np.ndarray:
    """The logarithms of each entry's largest sizes, as a falling row."""
    sizes, kept = np.abs(shares.reshape(-1, shares.shape[-1]).T, order="C"), 2 * max(FINE_COUNTS)
    sizes.partition(-kept)
    return np.log(np.sort(sizes[:, -kept:])[:, ::-1].clip(1e-300))


def _beyond(largest: np.ndarray, count: int) -> np.ndarray:
    threshold = largest[:, count] + np.log(TIE)
    excess = (largest - threshold[:, None]).clip(0)
    above = np.count_nonzero(excess, axis=1) - 1
    k = (excess.sum(axis=1) / above * (1 + CAUTION / np.sqrt(above))).clip(max=HEAVIEST)
    return np.exp(threshold) * above**k * k / (1 - k)
