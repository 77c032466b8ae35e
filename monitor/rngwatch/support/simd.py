"""Vectors for kernels, where numba's own vectoriser finds no way in.

A vector is a fixed number of lanes of one type. The operators work lane by lane, with a scalar
on the right standing for itself in every lane. LLVM maps them to whatever the processor has.
Indexes count an array's elements in C order, and nothing is checked. Only kernels can use them.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, inline
from rngwatch.support.processor import COUNTS_ONES, REGISTER_WORDS

Element = TypeVar("Element", bound=np.generic)
Lanes = Any  # a vector, as annotations see it
_INT32 = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"Vector({element}, {count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _operation(typer: Callable[..., Any]) -> Any:
    """Declare an operation by a function of its argument types, which returns (type, emitter).

    The emitter takes the IR builder, the result's IR type and the arguments; an array comes as
    its data pointer.
    """

    def define(_: Any, *kinds: Any) -> Any:
        result, emit = typer(*kinds)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            value = emit(builder, context.get_value_type(result), *arguments)
            return context.get_dummy_value() if result is types.none else value

        return result(*kinds), generate

    by_arity = {
        1: lambda context, a: define(context, a),
        2: lambda context, a, b: define(context, a, b),
        3: lambda context, a, b, c: define(context, a, b, c),
        4: lambda context, a, b, c, d: define(context, a, b, c, d),
    }
    return intrinsic(prefer_literal=True)(by_arity[typer.__code__.co_argcount])


def _constant(kind: Any) -> int:
    if not isinstance(kind, types.IntegerLiteral):
        raise TypingError("lanes are counted and picked by constants, not by expressions")
    return int(kind.literal_value)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call the LLVM intrinsic `name`, specialised for its first argument's type."""
    first = arguments[0].type
    suffix = (
        f"v{first.count}{first.element.intrinsic_name}"
        if isinstance(first, ir.VectorType)
        else first.intrinsic_name
    )
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments)


def _address(builder: Any, data: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index], inbounds=True), kind.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes)
    )


def _spread(builder: Any, kind: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.Constant(kind, None), scalar, _INT32(0))
    return _shuffle(builder, first, [0] * kind.count)


@_operation
def load(array: Any, index: Any, count: Any) -> Any:
    return _Vector(
        array.dtype, _constant(count)
    ), lambda builder, kind, data, index, _: builder.load(
        _address(builder, data, index, kind), align=1
    )


@_operation
def store(array: Any, index: Any, vector: Any) -> Any:
    return types.none, lambda builder, _, data, index, vector: builder.store(
        vector, _address(builder, data, index, vector.type), align=1
    )


@_operation
def splat(scalar: Any, count: Any) -> Any:
    return _Vector(
        types.unliteral(scalar), _constant(count)
    ), lambda builder, kind, scalar, _: _spread(builder, kind, scalar)


@_operation
def pick(vector: Any, start: Any, step: Any, count: Any) -> Any:
    """`count` lanes, every `step`-th from `start`, going round at the end."""
    first, stride = _constant(start), _constant(step)
    lanes = [(first + stride * lane) % vector.count for lane in range(_constant(count))]
    return _Vector(vector.element, len(lanes)), lambda builder, _, vector, *__: _shuffle(
        builder, vector, lanes
    )


@_operation
def partners(vector: Any, distance: Any) -> Any:
    """The vector in which lane i has the value of lane i XOR `distance`."""
    lanes = [lane ^ _constant(distance) for lane in range(vector.count)]
    return vector, lambda builder, _, vector, __: _shuffle(builder, vector, lanes)


@_operation
def lane_numbers(like: Any) -> Any:
    """0, 1, 2, … in the integer lanes of `like`."""
    return like, lambda _, kind, __: ir.Constant(kind, list(range(kind.count)))


@_operation
def lane(vector: Any, index: Any) -> Any:
    return vector.element, lambda builder, _, vector, index: builder.extract_element(vector, index)


@_operation
def view(vector: Any, dtype: Any) -> Any:
    """The same bits, as lanes of another type."""
    element = dtype.instance_type
    count = vector.count * vector.element.bitwidth // element.bitwidth
    return _Vector(element, count), lambda builder, kind, vector, _: builder.bitcast(vector, kind)


@_operation
def convert(vector: Any, dtype: Any) -> Any:
    """The same values, from unsigned integers, as another type."""
    element = dtype.instance_type
    narrower = element.bitwidth < vector.element.bitwidth
    how = "uitofp" if isinstance(element, types.Float) else "trunc" if narrower else "zext"
    return _Vector(element, vector.count), lambda builder, kind, vector, _: getattr(builder, how)(
        vector, kind
    )


@_operation
def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen, lambda builder, _, *arguments: builder.select(*arguments)


@_operation
def as_mask(condition: Any) -> Any:
    """A comparison of up to 64 lanes as a number, lane i in bit i."""
    packed = ir.IntType(condition.count)
    return types.uint64, lambda builder, kind, condition: builder.zext(
        builder.bitcast(condition, packed), kind
    )


@_operation
def as_condition(word: Any) -> Any:
    """The reverse of `as_mask`, for 64 lanes."""
    return _Vector(types.boolean, 64), lambda builder, kind, word: builder.bitcast(word, kind)


@_operation
def total(vector: Any) -> Any:
    """The sum of integer lanes."""
    return vector.element, lambda builder, *arguments: _call(
        builder, "vector.reduce.add", *arguments
    )


@_operation
def largest(vector: Any) -> Any:
    """The largest of floating-point lanes."""

    def emit(builder: Any, kind: Any, vector: Any) -> Any:
        found = _call(builder, "vector.reduce.fmax", kind, vector)
        found.fastmath.add("nnan")
        return found

    return vector.element, emit


@_operation
def count_ones(words: Any) -> Any:
    """A register of 64-bit lanes whose total is the number of ones in up to 64 registers."""

    def emit(builder: Any, kind: Any, words: Any) -> Any:
        lanes = list(range(words.type.count))
        registers = [
            _shuffle(builder, words, lanes[first : first + REGISTER_WORDS])
            for first in lanes[::REGISTER_WORDS]
        ]
        places = [registers] if COUNTS_ONES else _add_bitwise(builder, registers)
        count = ir.Constant(kind, None)
        for place in reversed(places):
            ones = [_call(builder, "ctpop", kind, register) for register in place]
            count = reduce(builder.add, ones, builder.add(count, count))
        return count

    return _Vector(types.uint64, REGISTER_WORDS), emit


def _add_bitwise(builder: Any, registers: list[Any]) -> list[list[Any]]:
    """Return few registers for the ones, twos, fours…, by carry-save adders: three make two."""
    places: list[list[Any]] = [[] for _ in range(len(registers).bit_length())]
    for carry in registers:
        for place in places:
            if len(place) < 2:
                place.append(carry)
                break
            one, other = place
            differ = builder.xor(one, other)
            place[:] = [builder.xor(differ, carry)]
            carry = builder.or_(builder.and_(one, other), builder.and_(differ, carry))
    return places


@_operation
def shift_in(older: Any, newer: Any, places: Any) -> Any:
    """`newer` shifted down by 0 to 63 places, filled from the bottom of `older`."""
    return newer, lambda builder, *arguments: _call(builder, "fshr", *arguments)


def _lanewise(name: str, *flags: Any) -> Any:
    return _operation(
        lambda value: (value, lambda builder, *arguments: _call(builder, name, *arguments, *flags))
    )


# These take scalars too.
absolute = _lanewise("fabs")
byteswap = _lanewise("bswap")
popcount = _lanewise("ctpop")
leading_zeros = _lanewise("ctlz", cgutils.false_bit)
trailing_zeros = _lanewise("cttz", cgutils.false_bit)


@_operation
def word_at(data: Any, index: Any) -> Any:
    """The 8 bytes from `index` as one number, the first bit in the top place."""
    return types.uint64, lambda builder, kind, data, index: _call(
        builder, "bswap", kind, builder.load(_address(builder, data, index, kind), align=1)
    )


@_operation
def prefetch(array: Any, index: Any) -> Any:
    def emit(builder: Any, _: Any, data: Any, index: Any) -> None:
        address = _address(builder, data, index, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(1), _INT32(3), _INT32(1)])  # write, keep, data

    return types.none, emit


def _define_operator(operations: list[Any], integer: str, floating: str = "") -> None:
    compares = integer in ("==", ">", ">=")

    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, _Vector) and (right == left or isinstance(right, types.Number)):
            return _Vector(types.boolean, left.count) if compares else left
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (kind, other), (left, right) = signature.args, values
        if not isinstance(other, _Vector):
            right = _spread(builder, left.type, context.cast(builder, right, other, kind.element))
        if not isinstance(kind.element, types.Float):
            if compares:
                return builder.icmp_unsigned(integer, left, right)
            return getattr(builder, integer)(left, right)
        if compares:
            return builder.fcmp_ordered(integer, left, right)
        return getattr(builder, floating)(left, right)  # never fused, so that all processors agree

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        lower_builtin(operation, _Vector, _Vector)(generate)
        lower_builtin(operation, _Vector, types.Number)(generate)


_define_operator([operator.add, operator.iadd], "add", "fadd")
_define_operator([operator.sub, operator.isub], "sub", "fsub")
_define_operator([operator.mul], "mul", "fmul")
_define_operator([operator.truediv], "udiv", "fdiv")
_define_operator([operator.and_], "and_")
_define_operator([operator.or_, operator.ior], "or_")
_define_operator([operator.xor], "xor")
_define_operator([operator.rshift], "lshr")
_define_operator([operator.lshift], "shl")
_define_operator([operator.eq], "==")
_define_operator([operator.gt], ">")
_define_operator([operator.ge], ">=")


@inline
def maximum(left: Lanes, right: Lanes) -> Lanes:
    return select(left > right, left, right)


@inline
def words_at(data: Bytes, index: int) -> Lanes:
    """Eight times `word_at`, from 64 bytes."""
    return byteswap(view(load(data, index, 64), np.uint64))


@inline
def first_words(words: Lanes, size: int) -> Lanes:
    """The 64-bit lanes that lie within `size` bytes, and then zeros."""
    return select(lane_numbers(words) * 8 >= size, words ^ words, words)


@inline
def low_bits(count: int) -> np.uint64:
    """A mask of the first `count` lanes, or of all 64."""
    return ~np.uint64(0) >> np.uint64(64 - min(count, 64))


def aligned_zeros(shape: tuple[int, ...], dtype: type[Element]) -> NDArray[Element]:
    """Zeros that start on a cache line, so that no whole vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    first = -raw.ctypes.data % 64
    return raw[first : first + size].view(dtype).reshape(shape)
