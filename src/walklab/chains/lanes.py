"""Sparse products on sixteen vectors at once, held side by side in the processor's registers.

numba does not turn a short fixed loop into vector instructions, so `Lanes` hands LLVM a row of
sixteen doubles as one value. LLVM splits it to fit whichever processor it compiles for.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from walklab.jit import kernel

WIDTH = 16
# Adding this and taking it away again turns denormal numbers, which are slow, into 0.
FLUSH = 1e-280

intrinsic: Any = extending.intrinsic  # Its stubs mistake the first argument for the caller's.
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    block = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(block.data, _VECTOR.as_pointer()), [row])


def _call(builder: Any, name: str, operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, operands)


@intrinsic
def _load(typing: Any, block: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, arguments), align=8)

    return Lanes()(block, row), emit


@intrinsic
def _store(typing: Any, block: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_address(context, builder, signature, arguments), align=8)

    return types.void(block, row, value), emit


@intrinsic
def _all(typing: Any, number: Any) -> Any:
    """`number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return Lanes()(types.float64), emit


@intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return Lanes()(a, b, c), lambda _, builder, __, operands: _call(builder, "fmuladd", operands)


@intrinsic
def _abs(typing: Any, a: Any) -> Any:
    return Lanes()(a), lambda _, builder, __, operands: _call(builder, "fabs", operands)


@kernel
def run_recurrence(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    collect: np.ndarray,
    spread: np.ndarray,
    source: np.ndarray,
    newer: np.ndarray,
    older: np.ndarray,
    schedule: np.ndarray,
    mix: np.ndarray,
) -> None:
    """For each (a, b) of `schedule` and row c of `mix`: older = a·A·newer + b·older + c·source.

    The two arrays then swap parts. A is the CSR matrix plus the product of `spread` and `collect`,
    which may be empty. An array whose factor is 0 is not read.
    """
    for step in range(len(schedule)):
        ahead, behind = schedule[step, 0], schedule[step, 1]
        mixes, jumps = False, len(spread) > 0
        for lane in range(WIDTH):
            mixes |= mix[step, lane] != 0
        pooled = _all(0.0)
        for i in range(len(collect) if ahead != 0 else 0):
            pooled = _fma(_all(collect[i]), _load(newer, i), pooled)
        for i in range(len(source)):
            total = _all(0.0)
            if ahead != 0:
                for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                    total = _fma(_all(data[k]), _load(newer, indices[k]), total)
                if jumps:
                    total = _fma(_all(spread[i]), pooled, total)
                total = _fma(_all(1.0), _fma(_all(ahead), total, _all(FLUSH)), _all(-FLUSH))
            if behind != 0:
                total = _fma(_all(behind), _load(older, i), total)
            if mixes:
                total = _fma(_load(mix, step), _load(source, i), total)
            _store(older, i, total)
        newer, older = older, newer


@kernel
def half_norms(blocks: np.ndarray, halves: np.ndarray) -> None:
    """Half the 1-norm of each column of each block."""
    for b in range(len(blocks)):
        block, total = blocks[b], _all(0.0)
        for i in range(len(block)):
            total = _fma(_all(0.5), _abs(_load(block, i)), total)
        _store(halves, b, total)


def empty_blocks(count: int, n: int, width: int) -> np.ndarray:
    """An unset count × n × width array whose rows do not straddle cache lines."""
    size, line = count * n * width, 64
    room = np.empty(size + line // 8)
    skip = -room.ctypes.data % line // 8
    return room[skip : skip + size].reshape(count, n, width)
