"""Sparse products on many vectors at once, held side by side in the processor's registers.

numba does not turn a short fixed loop into vector instructions, so `Lanes` hands LLVM a row of
128 bytes (16 doubles or 32 singles) as one value. LLVM splits it to fit whichever processor it
compiles for.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import models, register_model

from walklab.native.jit import intrinsic, kernel

ROW_BYTES = 128
WIDTH = ROW_BYTES // 8
# Adding this and taking it away again turns denormal numbers, which are slow, into 0.
FLUSH = 1e-280

trailing_zeros: Any = numbers.trailing_zeros  # Its stubs count the typing context as an argument.


class Lanes(types.Type):
    def __init__(self, number: types.Float = types.float64) -> None:
        super().__init__(f"Lanes({number})")
        self.number = number

    @property
    def vector(self) -> ir.VectorType:
        bits = self.number.bitwidth
        return ir.VectorType(
            ir.DoubleType() if bits == 64 else ir.FloatType(), 8 * ROW_BYTES // bits
        )


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    block = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    rows = builder.bitcast(block.data, Lanes(signature.args[0].dtype).vector.as_pointer())
    return builder.gep(rows, [row])


def _llvm(name: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        lanes = signature.return_type
        kind = ir.FunctionType(lanes.vector, [lanes.vector] * len(operands))
        full_name = f"llvm.{name}.v{lanes.vector.count}f{lanes.number.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, full_name), operands
        )

    return emit


@intrinsic
def load(typing: Any, block: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, arguments), align=4)

    return Lanes(block.dtype)(block, row), emit


@intrinsic
def store(typing: Any, block: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_address(context, builder, signature, arguments), align=4)

    return types.void(block, row, value), emit


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """`number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, index = signature.return_type.vector, ir.IntType(32)
        first = builder.insert_element(vector(ir.Undefined), arguments[0], index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(index, vector.count)(None))

    return Lanes(number)(number), emit


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return a(a, b, c), _llvm("fmuladd")


@intrinsic
def magnitude(typing: Any, a: Any) -> Any:
    return a(a), _llvm("fabs")


@intrinsic
def nonzero_lanes(typing: Any, a: Any) -> Any:
    """An integer with bit r set unless lane r is 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], a.vector(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(a.vector.count)), ir.IntType(64))

    return types.int64(a), emit


@intrinsic
def plus(typing: Any, total: Any, factor: Any, pair: Any) -> Any:
    """total + factor·pair, for one number or for two that are held as a complex one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if total == types.float64:
            return builder.fadd(arguments[0], builder.fmul(*arguments[1:]))
        # Both halves go in one register, which numba would not arrange.
        places = [ir.IntType(32)(0), ir.IntType(32)(1)]

        def joined(*halves: Any) -> Any:
            vector = ir.VectorType(ir.DoubleType(), 2)(ir.Undefined)
            for half, place in zip(halves, places, strict=True):
                vector = builder.insert_element(vector, half, place)
            return vector

        result, weight, added = arguments
        a, b = (joined(*(builder.extract_value(z, k) for k in (0, 1))) for z in (result, added))
        vector = builder.fadd(a, builder.fmul(joined(weight, weight), b))
        for k, place in enumerate(places):
            result = builder.insert_value(result, builder.extract_element(vector, place), k)
        return result

    return total(total, factor, pair), emit


@kernel
def gather(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, block: np.ndarray, i: int, total: Any
) -> Any:
    """`total` plus row i of the CSR matrix times `block`."""
    for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
        total = fma(splat(data[k]), load(block, indices[k]), total)
    return total


def empty_blocks(count: int, n: int, width: int, dtype: type = np.float64) -> np.ndarray:
    """An unset count × n × width array whose rows do not straddle cache lines."""
    size, line = count * n * width * np.dtype(dtype).itemsize, 64
    room = np.empty(size + line, np.uint8)
    skip = -room.ctypes.data % line
    return room[skip : skip + size].view(dtype).reshape(count, n, width)
