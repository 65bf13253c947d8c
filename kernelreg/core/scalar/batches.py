"""Stand-ins for x and y with which one call of a scalar function computes a whole block.

A `Number` holds one value for each pair. A `Vector` is worked out a column at a time, and only when it is
reduced to a number, so nothing larger than the block is built. Anything else, such as a branch, raises.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, partialmethod, reduce
from types import BuiltinFunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kernelreg.core.scalar.rebinding import rebound
from kernelreg.data.geometry import dots, manhattan_distances, squared_distances

# What a vector is known to be, by the operation that made it. The last three sum to a measure.
FORMS: dict[tuple[Any, ...], str] = {
    (np.subtract, "x", "y"): "x-y",
    (np.subtract, "y", "x"): "y-x",
    **dict.fromkeys([(np.multiply, "x", "y"), (np.multiply, "y", "x")], "product"),
    **{(np.absolute, gap): "absolute" for gap in ("x-y", "y-x")},
    **{(np.square, gap): "square" for gap in ("x-y", "y-x", "absolute")},
    **{(np.multiply, gap, gap): "square" for gap in ("x-y", "y-x")},
}
MEASURES = {"product": dots, "absolute": manhattan_distances, "square": squared_distances}


class Batch(NDArrayOperatorsMixin):
    def __bool__(self) -> bool:
        raise TypeError("a branch on a value")

    def __array__(self, *args: Any, **options: Any) -> Any:
        raise TypeError("a conversion to an array")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if isinstance(self, Number) and options.get("out", [None])[0] is self:
            del options["out"]  # `total += term` makes a new number
        if method != "__call__" or options or ufunc.nout != 1:
            return NotImplemented
        if ufunc in (np.matmul, np.vecdot):
            return _dot(*inputs)
        exponent = inputs[-1] if ufunc is np.power and isinstance(inputs[-1], int | float) else None
        if exponent == 2:
            return _elementwise(np.square, inputs[0])
        return _elementwise(ufunc, *inputs) if not ufunc.signature else NotImplemented

    def __array_function__(self, func: Any, types: Any, args: Any, options: Any) -> Any:
        return FUNCTIONS[func](*args, **options) if func in FUNCTIONS else NotImplemented


class Number(Batch):
    def __init__(self, values: Any) -> None:
        self.values = values

    def item(self) -> "Number":
        return self


class Vector(Batch):
    """`column(c)` is its c-th entry for each pair. `measure(form)` is a quicker way to a known form's sum."""

    def __init__(
        self, size: int, column: Callable[[int], Any], form: Any = None, measure: Any = None
    ) -> None:
        self.size, self.shape, self.form, self.measure = size, (size,), form, measure
        self.column = lru_cache(maxsize=1)(column)

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Number]:
        return (Number(self.column(c)) for c in range(self.size))

    def __getitem__(self, index: Any) -> Batch:
        chosen = range(self.size)[index]
        if isinstance(chosen, int):
            return Number(self.column(chosen))
        return Vector(len(chosen), lambda c: self.column(chosen[c]))

    def _reduced(self, ufunc: np.ufunc) -> Number:
        first = np.asarray(self.column(0), np.float64) if self.size else ufunc.reduce([])
        return Number(reduce(ufunc, map(self.column, range(1, self.size)), first))

    def sum(self) -> Number:
        return Number(self.measure(self.form)) if self.form in MEASURES else self._reduced(np.add)

    def mean(self) -> Any:
        return self.sum() / self.size

    def dot(self, other: Any) -> Number:
        return _dot(self, other)

    prod = partialmethod(_reduced, np.multiply)
    max = partialmethod(_reduced, np.maximum)
    min = partialmethod(_reduced, np.minimum)


def _elementwise(func: Any, *inputs: Any) -> Batch:
    values = [x.values if isinstance(x, Number) else x for x in inputs]
    shapes = {x.shape if isinstance(x, Vector) else np.shape(x) for x in inputs if not isinstance(x, Number)}
    shapes.discard(())
    if not shapes:
        if func is np.add and np.result_type(*values) == np.bool_:
            raise TypeError("True + True is 2 in Python, but True in numpy")
        return Number(func(*values))
    ((size,),) = shapes
    readers = [_reader(x) for x in inputs]
    form = FORMS.get((func, *(getattr(x, "form", None) for x in inputs)))
    return Vector(size, lambda c: func(*(read(c) for read in readers)), form, form and inputs[0].measure)


def _reader(x: Any) -> Callable[[int], Any]:
    if isinstance(x, Vector):
        return x.column
    if isinstance(x, Number):
        return lambda c: x.values
    return np.array(x).__getitem__ if np.ndim(x) else lambda c: x


def _dot(a: Any, b: Any) -> Number:
    return (a * b).sum()  # type: ignore[no-any-return]


def _norm(x: Any, ord: float | None = None) -> Any:
    if ord in (None, 2):
        return np.sqrt(np.square(x).sum())
    return {1: Vector.sum, math.inf: Vector.max}[ord or 0](abs(x))


def _extreme(builtin: Any, ufunc: np.ufunc, *args: Any) -> Any:
    items = list(args[0]) if len(args) == 1 else args
    return reduce(ufunc, items) if any(isinstance(item, Number) for item in items) else builtin(items)


FUNCTIONS: dict[Any, Any] = {
    np.sum: Vector.sum,
    np.prod: Vector.prod,
    np.mean: Vector.mean,
    np.max: Vector.max,
    np.min: Vector.min,
    np.dot: _dot,
    np.inner: _dot,
    np.linalg.norm: _norm,
    np.where: partial(_elementwise, np.where),
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
}


def _float(x: Any) -> Any:
    return x * 1.0 if isinstance(x, Number) else float(x)


def _asarray(x: Any, dtype: Any = None) -> Any:
    dtype = float if dtype is _float else dtype
    return x if isinstance(x, Vector) and dtype in (None, float, np.float64) else np.asarray(x, dtype)


_SAME_IN_NUMPY = "exp expm1 log log1p log2 sqrt pow fabs sin cos tan asin acos atan sinh cosh tanh"
# These would insist on real numbers and arrays, so the user's function gets others in their place.
SUBSTITUTES: dict[Any, Any] = {
    **{getattr(math, name): getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    max: partial(_extreme, max, np.maximum),
    min: partial(_extreme, min, np.minimum),
    float: _float,
    np.asarray: _asarray,
}


class _Module:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _substitute(getattr(self._module, name))


def _substitute(value: Any) -> Any:
    if value is math or value is np:
        return _Module(value)
    return SUBSTITUTES.get(value, value) if isinstance(value, BuiltinFunctionType | type) else value


def batched(func: Any) -> Any:
    """A copy of the function that accepts the stand-ins."""
    return rebound(func, _substitute)
