"""Short vectors of floats for compiled code, which LLVM keeps in SIMD registers on any processor.

numba vectorises only simple loops. Arithmetic operators work on lanes, and a scalar operand is broadcast.
"""

import operator
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from kernelreg.evaluation.jit import inline

# Four AVX-512 registers of float32: enough independent work to hide the latency of each operation.
LANES = 64
# `tagged` hides a position below this in a float's lowest bits.
TAGS = 4096
_I32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.floats = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), LANES)
        self.integers = ir.VectorType(ir.IntType(dtype.bitwidth), LANES)
        super().__init__(f"Lanes({dtype})")

    def __reduce__(self) -> Any:
        return Lanes, (self.dtype,)


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.floats)


def _pick(builder: Any, vector: Any, positions: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(positions))(list(positions)))


def _broadcast(builder: Any, scalar: Any) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, _I32(0))
    return _pick(builder, single, [0] * LANES)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if not isinstance(kind, Lanes):
        return _broadcast(builder, context.cast(builder, value, kind, lanes.dtype))
    return value if kind == lanes else builder.fpext(value, lanes.floats)


def _elementwise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of an operation on lanes and scalars, done in the widest lanes among them."""
    lanes = max((kind for kind in kinds if isinstance(kind, Lanes)), key=lambda kind: kind.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, lanes, *(_as_lanes(context, builder, *pair, lanes) for pair in pairs))

    return lanes(*kinds), generate


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x, y: _elementwise(emit, x, y))


def _overload_arithmetic(name: str, *operators: Any) -> None:
    """At numba's lowest level: through `overload`, each use would be compiled as a function of its own."""

    def typed(*kinds: Any) -> Any:
        return _elementwise(lambda builder, _, x, y: getattr(builder, name)(x, y, flags=["contract"]), *kinds)

    def result(x: Any, y: Any) -> Any:
        return typed(x, y)[0] if isinstance(x, Lanes) or isinstance(y, Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return typed(*signature.args)[1](context, builder, signature, values)

    for each in operators:
        type_callable(each)(lambda context: result)
        for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(each, *kinds)(generate)


_overload_arithmetic("fadd", operator.add, operator.iadd)
_overload_arithmetic("fsub", operator.sub, operator.isub)
_overload_arithmetic("fmul", operator.mul, operator.imul)
_overload_arithmetic("fdiv", operator.truediv)


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


# Where either operand is NaN, it gives the second.
maximum = _binary(lambda builder, _, x, y: _larger(builder, x, y))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    first = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [offset]), Lanes(kind.dtype).floats.as_pointer())


@intrinsic
def load(_, array, offset):  # type: ignore[no-untyped-def]
    """The LANES numbers from this offset into a contiguous array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def store(_, array, offset, value):  # type: ignore[no-untyped-def]
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _as_lanes(context, builder, values[2], value, Lanes(array.dtype))
        builder.store(lanes, _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, value), generate


@intrinsic
def filled(_, array, value):  # type: ignore[no-untyped-def]
    """Lanes of the array's type that all hold one value."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[1], value, signature.return_type)

    return Lanes(array.dtype)(array, value), generate


@intrinsic
def tagged(_, lanes, first):  # type: ignore[no-untyped-def]
    """Each value with its position in its lowest bits, so that one maximum finds both. ±inf becomes NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integer = lanes.integers
        start = context.cast(builder, values[1], first, types.Integer.from_bitwidth(lanes.dtype.bitwidth))
        positions = builder.or_(_broadcast(builder, start), integer(list(range(LANES))))
        high = builder.and_(builder.bitcast(values[0], integer), integer(-TAGS))
        return builder.bitcast(builder.or_(high, positions), lanes.floats)

    return lanes(lanes, first), generate


@intrinsic
def largest(_, lanes):  # type: ignore[no-untyped-def]
    """The largest value, and its tag."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            vector = _larger(builder, *(_pick(builder, vector, range(s, s + half)) for s in (0, half)))
        value = builder.extract_element(vector, _I32(0))
        bits = builder.bitcast(value, lanes.integers.element)
        tag = builder.zext(builder.and_(bits, bits.type(TAGS - 1)), context.get_value_type(types.intp))
        return context.make_tuple(builder, signature.return_type, [value, tag])

    return types.Tuple([lanes.dtype, types.intp])(lanes), generate


@inline
def padded(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


def aligned(size: int, dtype: Any) -> Any:
    """An empty array that starts on a cache line: a load across two lines takes twice as long."""
    room = np.empty(size + LANES, dtype)
    start = -address(room) % 64 // room.itemsize
    return room[start : start + size]


def address(array: Any) -> int:
    """Of a contiguous array that can be written to. `array.ctypes.data` takes four times as long."""
    return addressof((c_char * 0).from_buffer(array))
