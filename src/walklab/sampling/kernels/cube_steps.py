"""pM and Mf for a sampler on the hypercube, with no matrix.

Sixteen consecutive states are a row, held in the processor's registers. Flipping one of the last
four bits permutes a row, and flipping any other leads to another row. Where f ranges too widely
for a double it is held as mantissa·2^exponent, so a ratio never needs an exponential.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from walklab.native.jit import inner, intrinsic, outer
from walklab.native.lanes import WIDTH, Lanes, empty_blocks, fma, load, splat, store
from walklab.native.threads import in_parallel, threads

PLAIN_RANGE = 600.0  # of log f, within which f itself is a double with room to spare
THREADED_WORK = 1 << 17  # entries; less is not worth a thread


class Weights(NamedTuple):
    """f = mantissa·2^exponent, where `exponent` may be empty.

    `totals` is empty too except under the informed rule, where it sums each state's appeals.
    `inverse` is 1/f, which spares Algorithm 1 its divisions. It is empty where it cannot.
    """

    mantissa: np.ndarray
    exponent: np.ndarray
    totals: np.ndarray
    inverse: np.ndarray
    heat_bath: bool


def split_weights(log_f: np.ndarray, heat_bath: bool) -> Weights:
    """Where f = 0 the exponent is so low that every ratio to it is 0 or infinite."""
    mantissa, exponent = _aligned(len(log_f)), np.empty(0)
    np.subtract(log_f, log_f.max(), out=mantissa)
    if mantissa.min() < -PLAIN_RANGE:
        exponent = np.maximum(mantissa, -1e307, out=_aligned(len(log_f)))
        # A remainder is exact, while a quotient would round away the small terms of a huge log f.
        mantissa[:] = 0
        np.fmod(exponent, np.log(2), out=mantissa, where=exponent > -1e18)
        np.round((exponent - mantissa) / np.log(2), out=exponent)
    np.exp(mantissa, out=mantissa)
    inverse = _aligned(0 if heat_bath or len(exponent) else len(log_f))
    # It is rounded up, so that a move between equal weights is surely accepted.
    np.divide(1 + 2.0**-51, mantissa[: len(inverse)], out=inverse)
    return Weights(mantissa, exponent, np.empty(0), inverse, heat_bath)


def apply_moves(
    weights: Weights, stay: np.ndarray, rate: float, vectors: np.ndarray, forward: bool
) -> np.ndarray:
    """stay·v + rate·(vA if `forward`, else Av), where A holds the chances of accepting a flip."""
    columns = np.ascontiguousarray(np.reshape(vectors, (len(stay), -1)).T, dtype=np.float64)
    moved = np.empty_like(columns)
    rows, parts = moved.size // WIDTH, threads() if moved.size >= THREADED_WORK else 1

    def work(part: int) -> None:
        first, last = rows * part // parts, rows * (part + 1) // parts
        _apply(weights, stay, rate, columns, forward, moved, first, last)

    in_parallel(work, range(parts))
    return np.ascontiguousarray(moved.T).reshape(vectors.shape)


def _aligned(n: int) -> np.ndarray:
    return empty_blocks(1, n, 1).ravel()


@intrinsic
def _over(typing: Any, a: Any, b: Any) -> Any:
    return Lanes()(a, b), lambda _, builder, __, operands: builder.fdiv(*operands)


@intrinsic
def _times(typing: Any, a: Any, b: Any) -> Any:
    return Lanes()(a, b), lambda _, builder, __, operands: builder.fmul(*operands)


def _picking(order: str) -> Any:
    @intrinsic
    def pick(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
            return builder.select(builder.fcmp_ordered(order, *operands), *operands)

        return Lanes()(a, b), emit

    return pick


_larger, _smaller = _picking(">"), _picking("<")


@intrinsic
def _two_to_the(typing: Any, a: Any, b: Any) -> Any:
    """2^(a − b) for whole numbers, or 0 or inf out of range, written into the exponent's bits."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        power, words = builder.fsub(*operands), ir.VectorType(ir.IntType(64), WIDTH)
        for beyond, end in (("<", -1023.0), (">", 1024.0)):
            ends = power.type([end] * WIDTH)
            power = builder.select(builder.fcmp_ordered(beyond, power, ends), ends, power)
        biased = builder.fadd(power, power.type([2.0**52 + 1023] * WIDTH))
        shifted = builder.shl(builder.bitcast(biased, words), words([52] * WIDTH))
        return builder.bitcast(shifted, power.type)

    return Lanes()(a, b), emit


@intrinsic(prefer_literal=True)
def _permuted(typing: Any, row: Any, bit: Any) -> Any:
    """Lane i takes the value of lane i ^ bit, where `bit` is a constant."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        order = [lane ^ bit.literal_value for lane in range(WIDTH)]
        mask = ir.VectorType(ir.IntType(32), WIDTH)(order)
        return builder.shuffle_vector(operands[0], operands[0], mask)

    return (Lanes()(row, bit), emit) if isinstance(bit, types.IntegerLiteral) else None


@inner
def _flipped(values: np.ndarray, row: int, bit: int) -> Any:
    """The values one flip of `bit` away from the states of `row`."""
    lanes = load(values, row ^ (bit // WIDTH))
    if bit >= WIDTH:
        return lanes
    if bit <= 2:
        return _permuted(lanes, 1) if bit == 1 else _permuted(lanes, 2)
    return _permuted(lanes, 4) if bit == 4 else _permuted(lanes, 8)


@inner
def _acceptances(weights: Weights, row: int, bit: int, inwards: bool) -> Any:
    """The chances of the flips of `bit` that lead into the states of `row`, or out of them."""
    mantissa, exponent, totals, inverse, heat_bath = weights
    if len(inverse):
        own, other = (mantissa, inverse) if inwards else (inverse, mantissa)
        return _smaller(_times(load(own, row), _flipped(other, row, bit)), splat(1.0))
    here, there = load(mantissa, row), _flipped(mantissa, row, bit)
    to, origin = (here, there) if inwards else (there, here)
    if len(exponent):
        here, there = load(exponent, row), _flipped(exponent, row, bit)
        origin = _times(origin, _two_to_the(there, here) if inwards else _two_to_the(here, there))
    divisor = fma(splat(1.0), to, origin) if heat_bath else _larger(to, origin)
    if len(totals):
        divisor = _times(divisor, _larger(load(totals, row), _flipped(totals, row, bit)))
    return _over(to, divisor)


@outer
def _apply(
    weights: Weights,
    stay: np.ndarray,
    rate: float,
    columns: np.ndarray,
    forward: bool,
    moved: np.ndarray,
    first: int,
    last: int,
) -> None:
    rows = len(stay) // WIDTH
    for place in range(first, last):
        vector, row = columns[place // rows], place & (rows - 1)
        total, bit = splat(0.0), np.int64(1)
        while bit < len(stay):
            chances = _acceptances(weights, row, bit, forward)
            total = fma(chances, _flipped(vector, row, bit), total)
            bit *= 2
        staying = _times(load(stay, row), load(vector, row))
        store(moved, place, fma(splat(rate), total, staying))
