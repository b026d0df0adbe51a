"""Products of a large sparse matrix with a pair of vectors, laid out for the processor.

The states are renumbered so that neighbours lie near each other, and then, within each window, by
the length of their rows. Four rows at a time are padded to one length and interleaved, so that
their sums overlap (Kreutzer and others, 2014). A pair of entries shares a cache line, is asked for
well before it is needed, and is handled as one complex number.
"""

from copy import copy
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from walklab.chains.locality import by_community
from walklab.native.jit import kernel
from walklab.native.lanes import plus
from walklab.native.prefetch import prefetch
from walklab.native.threads import in_parallel

CACHED = 60_000  # states up to which their order hardly changes the speed of a product
WINDOW, LONG_ROW, BAND = 1_024, 255, 4
ENTRIES_A_THREAD = 300_000
LEAD, STREAM_LEAD = 128, 1_024  # entries between asking for a pair, or for the matrix, and using it


def fast_order(links: sp.csr_array) -> np.ndarray:
    """The states in an order that suits `PairProduct`."""
    n = links.shape[0]
    worthwhile = n > CACHED and links.nnz > 6 * n
    order = by_community(links) if worthwhile else np.arange(n, dtype=np.int32)
    _sort_windows(links.indptr, order)
    return order


class PairProduct:
    """`matrix`, with its states listed in `order`.

    If a `scale` is given, it is scale·(W + `diagonal`)·scale instead, where W has ones on the
    pattern of `matrix`. No weights need then be read.
    """

    def __init__(
        self,
        matrix: sp.csr_array,
        order: np.ndarray,
        scale: np.ndarray | None = None,
        diagonal: np.ndarray | None = None,
    ) -> None:
        n = len(order)
        lengths = np.pad(np.diff(matrix.indptr)[order], (0, -n % BAND))
        widths = np.maximum.reduce([lengths[lane::BAND] for lane in range(BAND)])
        starts = np.append(0, np.cumsum(widths, dtype=np.int64)).astype(np.uint64)
        size = BAND * int(starts[-1])
        # Padding has the weight 0 or, if there are no weights, points at a last entry that is 0.
        columns = np.full(size + LEAD, 0 if scale is None else n, np.uint32)
        self._bands = starts, columns, np.zeros(size * (scale is None))
        rank = np.empty(n, np.uint32)
        rank[order] = np.arange(n)
        shares = np.linspace(0, starts[-1], 1 + 2 ** min(2, matrix.nnz // ENTRIES_A_THREAD))
        cuts = (BAND * np.searchsorted(starts[:-1], shares[1:-1], "right") - BAND).tolist()
        self.pieces = list(pairwise([0, *cuts, n]))
        given = matrix.indptr, matrix.indices, matrix.data, order, rank
        in_parallel(lambda task: _renumber(*task, *given, *self._bands), self.pieces)
        self._scale = np.empty(0) if scale is None else scale[order]
        self._diagonal = np.empty(0) if diagonal is None or not diagonal.any() else diagonal[order]
        self._scaled = np.zeros(len(self._scale) + 1, complex)

    def copy(self) -> "PairProduct":
        """The same matrix with its own working space, for a run of products."""
        twin = copy(self)
        twin._scaled = np.zeros_like(self._scaled)
        return twin

    def prepare(self, rows: tuple[int, int], vector: np.ndarray) -> None:
        """Take in some rows of the contiguous n × 2 array that is to be multiplied."""
        if len(self._scale):
            _rescale(*rows, self._scale, vector.view(complex).ravel(), self._scaled)

    def multiply(self, rows: tuple[int, int], vector: np.ndarray, image: np.ndarray) -> None:
        """Write one of the `pieces` of the product into `image`."""
        source = self._scaled if len(self._scale) else vector.view(complex).ravel()
        arrays = self._scale, self._diagonal, source, image.view(complex).ravel()
        _multiply(*rows, *self._bands, *arrays)

    def __matmul__(self, pair: np.ndarray) -> np.ndarray:
        image = np.empty_like(pair)
        self.prepare((0, len(pair)), pair)
        in_parallel(lambda rows: self.multiply(rows, pair, image), self.pieces)
        return image


@kernel
def _sort_windows(indptr: np.ndarray, order: np.ndarray) -> None:
    """A counting sort of each window by the length of its rows."""
    for first in range(0, len(order), WINDOW):
        states, places = order[first : first + WINDOW].copy(), np.zeros(LONG_ROW + 2, np.int64)
        for state in states:
            places[min(indptr[state + 1] - indptr[state], LONG_ROW) + 1] += 1
        for length in range(LONG_ROW):
            places[length + 1] += places[length]
        for state in states:
            length = min(indptr[state + 1] - indptr[state], LONG_ROW)
            order[first + places[length]] = state
            places[length] += 1


@kernel
def _renumber(
    first: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    order: np.ndarray,
    rank: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
) -> None:
    for row in range(first, stop):
        place = np.uint64(BAND) * starts[row // BAND] + np.uint64(row % BAND)
        for entry in range(np.uint64(indptr[order[row]]), np.uint64(indptr[order[row] + 1])):
            columns[place] = rank[np.uint32(indices[entry])]
            if len(weights):
                weights[place] = data[entry]
            place += np.uint64(BAND)


@kernel
def _times(factor: float, pair: complex) -> complex:
    return complex(factor * pair.real, factor * pair.imag)


@kernel
def _rescale(
    first: int, stop: int, scale: np.ndarray, pair: np.ndarray, scaled: np.ndarray
) -> None:
    for row in range(np.uint64(first), np.uint64(stop)):
        scaled[row] = _times(scale[row], pair[row])


@kernel
def _multiply(
    first: int,
    stop: int,
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    diagonal: np.ndarray,
    source: np.ndarray,
    product: np.ndarray,
) -> None:
    # Unsigned indices spare numba a test for negative ones at every entry.
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(BAND)
    for band in range(np.uint64(first // BAND), np.uint64((stop + BAND - 1) // BAND)):
        a = b = c = d = 0j
        for step in range(starts[band], starts[band + one]):
            k = four * step
            # Among scattered reads, the processor fails to see that these are in order.
            prefetch(columns, k + np.uint64(STREAM_LEAD))
            for lane in range(BAND):
                prefetch(source, columns[k + np.uint64(LEAD + lane)])
            if len(scale):
                a = plus(a, 1.0, source[columns[k]])
                b = plus(b, 1.0, source[columns[k + one]])
                c = plus(c, 1.0, source[columns[k + two]])
                d = plus(d, 1.0, source[columns[k + three]])
            else:
                prefetch(weights, k + np.uint64(STREAM_LEAD))
                a = plus(a, weights[k], source[columns[k]])
                b = plus(b, weights[k + one], source[columns[k + one]])
                c = plus(c, weights[k + two], source[columns[k + two]])
                d = plus(d, weights[k + three], source[columns[k + three]])
        row = four * band
        for total in (a, b, c, d):
            if row < np.uint64(stop):
                if len(diagonal):
                    total = plus(total, diagonal[row], source[row])
                product[row] = _times(scale[row], total) if len(scale) else total
            row += one
