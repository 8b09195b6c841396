"""Short vectors of floats for the tree kernels.

A *lanes* value holds ``WIDTH`` floats, and a *mask* is an integer with one bit per lane. Each
function here emits a few portable LLVM vector instructions. The order of every sum is fixed by
``WIDTH`` and not by the processor, so all machines get the same bits, which ``fastmath`` would
not give. Changing ``WIDTH`` changes the last bit of sums, and so every stored output.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, register_model

from ..portable import compiler

WIDTH = 32
ALL = (1 << WIDTH) - 1

kernel = compiler(__file__)
inlined = njit(error_model="numpy", forceinline=True)

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def aligned(*shape: int) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector is read across two."""
    room = np.zeros(math.prod(shape) + 8)
    return room[-room.ctypes.data // 8 % 8 :][: len(room) - 8].reshape(shape)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType("lanes")


def _instruction(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make ``emit(builder, *values)`` callable from kernels. Arrays arrive as pointers."""

    def wrap(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *values)

        def one(_: Any, a: Any) -> Any:
            return returns(a), generate

        def two(_: Any, a: Any, b: Any) -> Any:
            return returns(a, b), generate

        def three(_: Any, a: Any, b: Any, c: Any) -> Any:
            return returns(a, b, c), generate

        def four(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
            return returns(a, b, c, d), generate

        return intrinsic((one, two, three, four)[emit.__code__.co_argcount - 2])

    return wrap


def _flags(builder: Any, mask: Any) -> Any:
    bits = builder.trunc(mask, ir.IntType(WIDTH))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))


def _repeat(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, WIDTH)(ir.Undefined)
    return _pick(builder, builder.insert_element(empty, number, ir.IntType(32)(0)), [0] * WIDTH)


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, indices)


def _address(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _lanewise(combine: Callable[[Any, Any, Any], Any]) -> tuple[Any, Any]:
    """Return ``combine`` lane by lane, and folded over one vector by repeated halving."""

    def fold(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = combine(builder, _pick(builder, vector, low), _pick(builder, vector, high))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _instruction(_LANES)(combine), _instruction(types.float64)(fold)


add, total = _lanewise(lambda b, x, y: b.fadd(x, y))
subtract, _ = _lanewise(lambda b, x, y: b.fsub(x, y))
minimum, lowest = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
maximum, highest = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


@_instruction(_LANES)
def load(builder: Any, array: Any, offset: Any) -> Any:
    """Read ``WIDTH`` floats from a contiguous array, counting ``offset`` as if it were flat."""
    return builder.load(_address(builder, array, offset), align=8)


@_instruction(types.void)
def store(builder: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write where ``load`` reads."""
    builder.store(vector, _address(builder, array, offset), align=8)


@_instruction(_LANES)
def fill(builder: Any, number: Any) -> Any:
    """Put one float in every lane."""
    return _repeat(builder, number)


@_instruction(types.void)
def add_whole(builder: Any, array: Any, offset: Any, mask: Any, number: Any) -> Any:
    """Add an integer to the lanes in ``mask``, in an array of 32-bit integers."""
    vector = _repeat(builder, builder.trunc(number, ir.IntType(32)))
    address = builder.bitcast(builder.gep(array, [offset]), vector.type.as_pointer())
    share = builder.select(_flags(builder, mask), vector, vector.type(None))
    builder.store(builder.add(builder.load(address, align=4), share), address, align=4)


@_instruction(types.void)
def store_eight(builder: Any, array: Any, offset: Any, packed: Any, base: Any) -> Any:
    """Write ``base`` plus each byte of ``packed`` to an array of 32-bit integers."""
    kind = ir.VectorType(ir.IntType(32), 8)
    steps = builder.zext(builder.bitcast(packed, ir.VectorType(ir.IntType(8), 8)), kind)
    bases = _pick(builder, _repeat(builder, builder.trunc(base, kind.element)), [0] * 8)
    address = builder.bitcast(builder.gep(array, [offset]), kind.as_pointer())
    builder.store(builder.add(bases, steps), address, align=4)


@_instruction(_LANES)
def where(builder: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Take the lanes in ``mask`` from ``chosen`` and the rest from ``other``."""
    return builder.select(_flags(builder, mask), chosen, other)


@_instruction(types.int64)
def above(builder: Any, left: Any, right: Any) -> Any:
    """Return the mask of the lanes where ``left > right``."""
    bits = builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


@_instruction(types.int64)
def count(builder: Any, mask: Any) -> Any:
    """Count the lanes in a mask."""
    return builder.ctpop(mask)


@_instruction(types.int64)
def first(builder: Any, mask: Any) -> Any:
    """Return the first lane of a mask."""
    return builder.cttz(mask, ir.IntType(1)(0))


@_instruction(types.void)
def prefetch(builder: Any, array: Any, offset: Any) -> Any:
    """Start to bring an entry into the cache."""
    address = builder.bitcast(builder.gep(array, [offset]), ir.IntType(8).as_pointer())
    arguments = [address, *map(ir.IntType(32), (0, 3, 1))]  # To read, to keep, and as data.
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), arguments)


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """A contiguous array as a flat one with no length, and no reference to count at each use."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def either(_: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """``chosen if condition else other``, for a condition that the processor cannot guess."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = builder.select(*values)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return chosen(types.boolean, chosen, chosen), generate
