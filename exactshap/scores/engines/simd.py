"""Four floats as one value in compiled code: a vector register, which numba's own loops use only when long.

Vector k of a contiguous float64 array is its entries 4k to 4k + 3. No index is checked.
"""

from __future__ import annotations

import operator
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from exactshap._support.bits import intrinsic
from exactshap._support.kernels import inlined
from exactshap.gates.index import Index
from exactshap.gates.quadrature import gauss_rule

_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), 4)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _LLVM_VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _LLVM_VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _VECTOR(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _VECTOR), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number, four times."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _LLVM_VECTOR(ir.Undefined)
        for lane in range(4):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return _VECTOR(types.float64), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c, d = (builder.extract_element(arguments[0], ir.IntType(32)(lane)) for lane in range(4))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_VECTOR), emit


@intrinsic
def transposed(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The four columns of four rows."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def mixed(first: Any, second: Any, *lanes: int) -> Any:
            return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), 4)(list(lanes)))

        a, b, c, d = arguments
        halves = [[mixed(*rows, k, k + 1, k + 4, k + 5) for rows in ((a, c), (b, d))] for k in (0, 2)]
        columns = [mixed(*half, k, k + 4, k + 2, k + 6) for half in halves for k in (0, 1)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(_VECTOR, 4)(_VECTOR, _VECTOR, _VECTOR, _VECTOR), emit


def _define(instruction: str, *operators: Any) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    for each in operators:
        type_callable(each)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
        lower_builtin(each, _Vector, _Vector)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fmul", operator.mul, operator.imul)


@inlined
def clear(array: np.ndarray, count: int) -> None:
    """`array[:count] = 0`, which takes numba many times as long to compile."""
    for k in range(count):
        array[k] = 0


def aligned(floats: np.ndarray) -> np.ndarray:
    """The floats from the start of a cache line on, which leaves out fewer than 8."""
    return floats[-floats.ctypes.data % 64 // 8 :]


@lru_cache(maxsize=64)
def vector_rule(index: Index, degree: int, vectors: int = 1) -> np.ndarray:
    """Rows t, 1 − t and weight of a Gauss rule for products of `degree` features.

    Nodes of no weight fill it up to whole vectors, and to at least as many as `vectors`.
    """
    rule = gauss_rule(index, 8 * vectors_for(degree) - 1)
    rows = np.repeat([[0.5], [0.5], [0.0]], 4 * max(vectors, -(-len(rule.t) // 4)), axis=1)
    rows[:, : len(rule.t)] = rule[:3]
    return rows


def vectors_for(degree: int) -> int:
    """How many vectors hold the nodes that products of `degree` features need."""
    return max((degree + 7) // 8, 1)
