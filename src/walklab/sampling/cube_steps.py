"""pM and Mf for a sampler on the hypercube, in k passes over a vector and with no matrix.

f is held as mantissa·2^exponent, so the ratio of two weights takes one division and no
exponential, and cannot overflow however widely log f ranges. The states are cut into tiles that
fit the fastest cache. Each output is summed in a fixed order, whichever thread computes it.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from walklab.chains.streams import inner, outer
from walklab.jit import in_parallel, threads

TILE = 512  # states
THREADED_WORK = 1 << 16  # entries; less is not worth a thread


class Weights(NamedTuple):
    """f = mantissa·2^exponent. For the informed rule, `totals` sums the appeals of each state."""

    mantissa: np.ndarray
    exponent: np.ndarray
    totals: np.ndarray
    heat_bath: bool


def split_weights(log_f: np.ndarray, heat_bath: bool) -> Weights:
    """Where f = 0 the exponent is so low that every ratio to it is 0 or infinite."""
    mantissa = np.maximum(log_f - log_f.max(), -1e307)
    mantissa /= np.log(2)
    exponent = np.floor(mantissa)
    mantissa -= exponent
    return Weights(np.exp2(mantissa, out=mantissa), exponent, np.empty(0), heat_bath)


def apply_moves(
    weights: Weights, stay: np.ndarray, rate: float, vectors: np.ndarray, forward: bool
) -> np.ndarray:
    """stay·v + rate·(vA if `forward`, else Av), where A holds the chances of accepting a flip."""
    n = len(stay)
    columns = np.ascontiguousarray(np.reshape(vectors, (n, -1)).T, dtype=np.float64)
    moved = np.empty_like(columns)
    tile = min(TILE, n)
    tiles = moved.size // tile
    parts = threads() if moved.size >= THREADED_WORK else 1

    def work(part: int) -> None:
        share = tiles * part // parts, tiles * (part + 1) // parts
        _apply(weights, stay, rate, columns, forward, moved, *share, np.zeros((4, 3 * tile)))

    in_parallel(work, range(parts))
    return np.ascontiguousarray(moved.T).reshape(vectors.shape)


@intrinsic
def _shifted_into_exponent(_: Any, number: Any) -> Any:
    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.bitcast(arguments[0], ir.IntType(64))
        return builder.bitcast(builder.shl(word, word.type(52)), ir.DoubleType())

    return types.float64(types.float64), generate


@inner
def _power_of_two(exponent: float) -> float:
    """2^exponent for a whole number, or 0 or inf out of range, in instructions that vectorise."""
    exponent = exponent if exponent > -1023.0 else -1023.0
    exponent = exponent if exponent < 1024.0 else 1024.0
    return _shifted_into_exponent(exponent + (2.0**52 + 1023))  # type: ignore[call-arg]


@inner(inline="always")
def _partners(values: np.ndarray, first: int, bit: int, scratch: np.ndarray) -> np.ndarray:
    """The values one flip of `bit` away from the tile that begins at `first`, bit 1 coming first.

    Within a tile they are picked from two shifted copies, since that vectorises.
    """
    size = len(scratch) // 3
    if bit >= size:
        return values[first ^ bit : (first ^ bit) + size]
    own, padded, partners = values[first:], scratch[size // 2 :], scratch[2 * size :]
    if bit == 1:
        for j in range(size):
            padded[j] = own[j]
    above, below = scratch[size // 2 + bit :], scratch[size // 2 - bit :]
    for j in range(size):
        up, down = above[j], below[j]
        partners[j] = down if j & bit else up
    return partners


@outer
def _apply(
    weights: Weights,
    stay: np.ndarray,
    rate: float,
    columns: np.ndarray,
    forward: bool,
    moved: np.ndarray,
    first_tile: int,
    last_tile: int,
    scratch: np.ndarray,
) -> None:
    n, size = len(stay), scratch.shape[1] // 3
    for tile in range(first_tile, last_tile):
        column, first = divmod(tile * size, n)
        vector, sums = columns[column], moved[column, first:]
        for j in range(size):
            sums[j] = 0.0
        bit = np.int64(1)
        while bit < n:
            values = _partners(vector, first, bit, scratch[0])
            from_m = _partners(weights.mantissa, first, bit, scratch[1])
            from_e = _partners(weights.exponent, first, bit, scratch[2])
            to_m, to_e = weights.mantissa[first:], weights.exponent[first:]
            if not forward:
                from_m, from_e, to_m, to_e = to_m, to_e, from_m, from_e
            if len(weights.totals):
                here, there = (
                    weights.totals[first:],
                    _partners(weights.totals, first, bit, scratch[3]),
                )
                for j in range(size):
                    both = to_m[j] + from_m[j] * _power_of_two(from_e[j] - to_e[j])
                    total = here[j] if here[j] > there[j] else there[j]
                    sums[j] += values[j] * (to_m[j] / (both * total))
            else:
                for j in range(size):
                    to, origin = to_m[j], from_m[j] * _power_of_two(from_e[j] - to_e[j])
                    larger = to if to > origin else origin
                    sums[j] += values[j] * (to / (to + origin if weights.heat_bath else larger))
            bit *= 2
        own, staying = vector[first:], stay[first:]
        for j in range(size):
            sums[j] = staying[j] * own[j] + rate * sums[j]
