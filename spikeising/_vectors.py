"""A vector of `WIDTH` numbers that compiled kernels keep in registers.

Written as loops over arrays, the same sums would go through memory at every term, and their checks
for overlap and remainders would cost more than the arithmetic. A vector is one row of a C-ordered
array of shape (n, WIDTH). Floats add, subtract, multiply and divide, by vectors and by numbers;
integers only add and subtract, and wrap around.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

from spikeising._compute import kernel_part

WIDTH = 32
_CACHE_LINE = 64


def zero_rows(n_rows: int, dtype: DTypeLike) -> NDArray[Any]:
    """An array of vectors that starts on a cache line."""
    memory = np.zeros(n_rows * WIDTH + _CACHE_LINE, dtype)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + n_rows * WIDTH].reshape(n_rows, WIDTH)


def zero_tiles(n_rows: int, n_columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """A matrix in tiles that each stay in the cache. (i, j) is ``[j // WIDTH, i, j % WIDTH]``."""
    n_tiles = -(-n_columns // WIDTH)
    return zero_rows(n_tiles * n_rows, dtype).reshape(n_tiles, n_rows, WIDTH)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows = signature.args[0]
    assert (rows.ndim, rows.layout) == (2, "C")
    data = context.make_array(rows)(context, builder, arguments[0]).data
    vectors = builder.bitcast(data, context.get_value_type(_Vector(rows.dtype)).as_pointer())
    return builder.gep(vectors, [arguments[1]])


def _convert(context: Any, builder: Any, value: Any, source: Any, target: _Vector) -> Any:
    """A number or a vector, as a vector of another type. The integers are int32 and uint8."""
    kind = context.get_value_type(target)
    if not isinstance(source, _Vector):
        number = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(kind(ir.Undefined), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
    if source == target:
        return value
    if isinstance(source.dtype, types.Float):
        widens = source.dtype.bitwidth < target.dtype.bitwidth
        if isinstance(target.dtype, types.Float):
            return (builder.fpext if widens else builder.fptrunc)(value, kind)
        return builder.fptosi(value, kind)
    if not source.dtype.signed:
        value = builder.zext(value, ir.VectorType(ir.IntType(32), WIDTH))
    return builder.sitofp(value, kind) if isinstance(target.dtype, types.Float) else value


@intrinsic  # type: ignore[untyped-decorator]
def load(typing_context: Any, rows: Any, index: Any) -> Any:
    """``rows[index]``, unchecked."""

    def generate(*call: Any) -> Any:
        return call[1].load(_row_pointer(*call), align=4)

    return _Vector(rows.dtype)(rows, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def filled(typing_context: Any, rows: Any, value: Any) -> Any:
    """A number or a vector, as a vector of the type of `rows`."""
    result = _Vector(rows.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _convert(context, builder, arguments[1], value, result)

    return result(rows, value), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(typing_context: Any, rows: Any, index: Any, value: Any) -> Any:
    """``rows[index] = value``, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _convert(context, builder, arguments[2], value, _Vector(rows.dtype))
        builder.store(vector, _row_pointer(context, builder, signature, arguments), align=4)

    return types.void(rows, types.intp, value), generate


def _elementwise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation whose result has the precision of its first vector."""

    @intrinsic  # type: ignore[untyped-decorator]
    def operation(typing_context: Any, a: Any, b: Any) -> Any:
        result = a if isinstance(a, _Vector) else b

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return instruction(builder, *(_convert(context, builder, *p, result) for p in pairs))

        return result(a, b), generate

    return operation


def _is_less(builder: Any, a: Any, b: Any) -> Any:
    is_integer = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_signed if is_integer else builder.fcmp_ordered)("<", a, b)


minimum = _elementwise(lambda builder, a, b: builder.select(_is_less(builder, a, b), a, b))
maximum = _elementwise(lambda builder, a, b: builder.select(_is_less(builder, b, a), a, b))


@intrinsic  # type: ignore[untyped-decorator]
def lanes_above(typing_context: Any, a: Any, b: Any) -> Any:
    """A mask whose bit k says whether ``a[k] > b[k]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(_is_less(builder, *reversed(arguments)), ir.IntType(WIDTH))

    return types.uint32(a, a), generate


@intrinsic  # type: ignore[untyped-decorator]
def bit_patterns(typing_context: Any, floats: Any) -> Any:
    """The bits of single-precision numbers, as integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.VectorType(ir.IntType(32), WIDTH))

    return _Vector(types.int32)(floats), generate


def _of_mask(instruction: Callable[[Any, Any], Any]) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def operation(typing_context: Any, mask: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(builder, arguments[0])

        return types.uint64(types.uint64), generate

    return operation


lowest_bit = _of_mask(lambda builder, mask: builder.cttz(mask, ir.IntType(1)(0)))
bit_count = _of_mask(ir.IRBuilder.ctpop)


def _define(symbol: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    operation = _elementwise(instruction)

    @overload(symbol)
    def for_vectors(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if isinstance(a, _Vector) or isinstance(b, _Vector):
            return lambda a, b: operation(a, b)
        return None


def _by_element(for_floats: Any, for_integers: Any) -> Callable[[Any, Any, Any], Any]:
    def instruction(builder: Any, a: Any, b: Any) -> Any:
        return (for_integers if isinstance(a.type.element, ir.IntType) else for_floats)(
            builder, a, b
        )

    return instruction


_define(operator.add, _by_element(ir.IRBuilder.fadd, ir.IRBuilder.add))
_define(operator.sub, _by_element(ir.IRBuilder.fsub, ir.IRBuilder.sub))
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


@kernel_part
def add_to_row(rows: NDArray[Any], index: int, term: Any) -> None:
    """``rows[index] += term``, unchecked."""
    store(rows, index, load(rows, index) + term)
