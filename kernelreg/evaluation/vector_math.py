"""numpy's elementwise functions, as LLVM instructions on short vectors."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from kernelreg.evaluation.lowering import PIECE_BITS

I32, I64, BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()
ARITHMETIC = {np.add: "fadd", np.subtract: "fsub", np.multiply: "fmul", np.divide: "fdiv"}
INTRINSICS: dict[Any, str] = {
    np.absolute: "fabs",
    **{f: f.__name__ for f in (np.sqrt, np.floor, np.ceil, np.rint, np.trunc)},
}
ORDERS = {np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">=", np.equal: "=="}


class _UfuncStart(ctypes.Structure):
    """The first fields of PyUFuncObject, which are part of numpy's C interface."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("loops", ctypes.POINTER(ctypes.c_size_t)),
        ("data", ctypes.POINTER(ctypes.c_size_t)),
    )


def inner_loop(ufunc: np.ufunc, code: str) -> tuple[int, int] | None:
    """The addresses of the ufunc's own compiled loop over numbers of this type, and of its data."""
    signature, fields = f"{code * ufunc.nin}->{code}", _UfuncStart.from_address(id(ufunc))
    if signature not in ufunc.types or not fields.loops:
        return None
    at = ufunc.types.index(signature)
    return (fields.loops[at], fields.data[at] if fields.data else 0) if fields.loops[at] else None


@cache
def _exp2_terms(bits: int) -> list[float]:
    """Of 2^x for |x| ≤ ½: Taylor's series, or for float32 a shorter one that is fitted to it."""
    terms: list[float] = np.cumprod([1.0, *(np.log(2) / np.arange(1, 14))]).tolist()
    fit = np.polynomial.Chebyshev.interpolate(lambda t: np.polyval(terms[:0:-1], t), 4, [-0.5, 0.5])
    return terms if bits == 64 else [1.0, *map(float, fit.convert(kind=np.polynomial.Polynomial).coef)]


class VectorMath:
    """Truth values are vectors of bits, and all others vectors of floats."""

    def __init__(self, builder: Any, dtype: np.dtype[Any], lanes: int, sharp: bool, careful: bool) -> None:
        self.b, self.dtype, self.info, self.careful = builder, dtype, np.finfo(dtype), careful
        self.number = ir.FloatType() if dtype == np.float32 else ir.DoubleType()
        self.floats, self.integers = (
            ir.VectorType(self.number, lanes),
            ir.VectorType(ir.IntType(self.info.bits), lanes),
        )
        self.flags = [] if sharp else ["contract"]

    def broadcast(self, value: Any) -> Any:
        single = self.b.insert_element(self.floats(ir.Undefined), value, I32(0))
        return self.b.shuffle_vector(single, single, ir.VectorType(I32, self.floats.count)(None))

    def as_floats(self, value: Any) -> Any:
        return (
            value if value.type == self.floats else self.b.select(value, self.floats(1.0), self.floats(0.0))
        )

    def as_truths(self, value: Any) -> Any:
        return self.b.fcmp_unordered("!=", value, self.floats(0.0)) if value.type == self.floats else value

    def apply(self, op: Any, *values: Any) -> Any:
        b = self.b
        if op == "where":
            return b.select(self.as_truths(values[0]), *map(self.as_floats, values[1:]))
        if op in (np.logical_and, np.logical_or, np.logical_not):
            return getattr(b, op.__name__.removeprefix("logical_") + "_")(*map(self.as_truths, values))
        x, y = self.as_floats(values[0]), self.as_floats(values[-1])
        if op in ARITHMETIC or op is np.square:
            return getattr(b, ARITHMETIC.get(op, "fmul"))(x, y, flags=self.flags)
        if op in ORDERS or op is np.not_equal:
            return b.fcmp_ordered(ORDERS[op], x, y) if op in ORDERS else b.fcmp_unordered("!=", x, y)
        if op in (np.maximum, np.minimum):  # as the processor has them: with a NaN, they give the second
            first = b.fcmp_ordered(">" if op is np.maximum else "<", x, y)
            return b.select(b.or_(first, b.fcmp_unordered("uno", x, x)) if self.careful else first, x, y)
        if op in INTRINSICS:
            name = f"llvm.{INTRINSICS[op]}.v{self.floats.count}f{self.info.bits}"
            return b.call(
                b.module.globals.get(name) or ir.Function(b.module, ir.FunctionType(x.type, [x.type]), name),
                [x],
            )
        if op in (np.negative, np.positive):
            return b.fneg(x) if op is np.negative else x
        if op is np.exp2 or (op is np.log2 and self.info.bits == 32):
            return self._exp2(x) if op is np.exp2 else self._log2(x)
        return self._called(op, list(map(self.as_floats, values)))

    def _polynomial(self, x: Any, coefficients: list[Any]) -> Any:
        total, *rest = (self.floats(c) if isinstance(c, float) else c for c in reversed(coefficients))
        for coefficient in rest:
            total = self.b.fadd(self.b.fmul(total, x, flags=["contract"]), coefficient, flags=["contract"])
        return total

    def _exp2(self, x: Any) -> Any:
        """2^round(x) times a polynomial. It drops to zero early, since subnormal numbers are slow."""
        b, info, number = self.b, self.info, self.floats
        least = number(float(info.minexp + (0 if self.careful else -info.minexp // 4)))
        capped = b.select(b.fcmp_ordered("<", number(float(info.maxexp)), x), number(float(info.maxexp)), x)
        # Adding this leaves round(x), with the exponent's bias, in the lowest bits.
        shifter = number(1.5 * 2.0**info.nmant + info.maxexp - 1)
        shifted = b.fadd(capped, shifter)
        power = b.bitcast(b.shl(b.bitcast(shifted, self.integers), self.integers(info.nmant)), number)
        series = self._polynomial(b.fsub(capped, b.fsub(shifted, shifter)), _exp2_terms(info.bits))
        return b.select(b.fcmp_ordered("<", x, least), number(0.0), b.fmul(series, power))

    def _log2(self, x: Any) -> Any:
        """The exponent, plus the series of atanh for a mantissa in [√½, √2)."""
        b, integer, number = self.b, self.integers, self.floats
        bits, shift = b.bitcast(x, integer), integer(self.info.nmant)
        exponent = b.ashr(b.sub(bits, b.bitcast(number(0.5**0.5), integer)), shift)
        mantissa = b.bitcast(b.sub(bits, b.shl(exponent, shift)), number)
        s = b.fdiv(b.fsub(mantissa, number(1.0)), b.fadd(mantissa, number(1.0)))
        series = b.fmul(s, self._polynomial(b.fmul(s, s), [float(2 / np.log(2) / k) for k in (1, 3, 5, 7)]))
        # Adding x − x turns an infinity, or a NaN, into NaN.
        log = b.fadd(b.fadd(b.sitofp(exponent, number), series), b.fsub(x, x))
        edge = b.select(b.fcmp_ordered("==", x, number(0.0)), number(-np.inf), number(np.nan))
        return b.select(b.fcmp_ordered(">", x, number(0.0)), log, edge)

    def interpolated(self, pieces: Any, x: Any) -> Any:
        """A float32's highest bits pick the piece, and the rest say where in it."""
        b, integer = self.b, self.integers
        bits = b.and_(b.bitcast(x, integer), integer(2**31 - 1))
        first = b.shl(b.lshr(bits, integer(PIECE_BITS)), integer(2))
        where = b.fmul(
            b.sitofp(b.and_(bits, integer(2**PIECE_BITS - 1)), self.floats), self.floats(2.0**-PIECE_BITS)
        )
        four, count = ir.VectorType(self.number, 4), self.floats.count
        rows = [
            b.load(
                b.bitcast(b.gep(pieces, [b.extract_element(first, I32(lane))]), four.as_pointer()), align=4
            )
            for lane in range(count)
        ]
        while len(rows) > 1:
            both = ir.VectorType(I32, 2 * rows[0].type.count)(list(range(2 * rows[0].type.count)))
            rows = [
                b.shuffle_vector(left, right, both) for left, right in zip(rows[::2], rows[1::2], strict=True)
            ]
        picks = (ir.VectorType(I32, count)(list(range(k, 4 * count, 4))) for k in range(4))
        return self._polynomial(where, [b.shuffle_vector(rows[0], rows[0], pick) for pick in picks])

    def _called(self, ufunc: np.ufunc, values: list[Any]) -> Any:
        """Through the ufunc's own loop, which gives numpy's or scipy's very values."""
        b, count = self.b, self.floats.count
        found = inner_loop(ufunc, self.dtype.char)
        kind = self.floats if found else ir.VectorType(ir.DoubleType(), count)
        loop, data = found or inner_loop(ufunc, "d") or (0, 0)
        if not loop:
            raise NotImplementedError(ufunc.__name__)
        with b.goto_block(b.function.entry_basic_block):
            buffers = [b.alloca(kind) for _ in range(len(values) + 1)]
            pointers, sizes = b.alloca(BYTES, len(buffers)), b.alloca(I64, len(buffers) + 1)
        for buffer, value in zip(buffers, values, strict=False):
            b.store(value if found else b.fpext(value, kind), buffer)
        for at, buffer in enumerate(buffers):
            b.store(b.bitcast(buffer, BYTES), b.gep(pointers, [I64(at)]))
            b.store(I64(self.dtype.itemsize if found else 8), b.gep(sizes, [I64(at + 1)]))
        b.store(I64(count), sizes)
        signature = ir.FunctionType(ir.VoidType(), [pointers.type, sizes.type, sizes.type, I64])
        b.call(
            b.inttoptr(I64(loop), signature.as_pointer()),
            [pointers, sizes, b.gep(sizes, [I64(1)]), I64(data)],
        )
        return b.load(buffers[-1]) if found else b.fptrunc(b.load(buffers[-1]), self.floats)
