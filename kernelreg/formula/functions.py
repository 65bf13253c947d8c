"""What numpy's, `math`'s and Python's own functions mean on stand-ins. Any other must see one sample only."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from kernelreg.formula import nodes
from kernelreg.formula.nodes import BOOL, FLOAT, PAIR, Node, apply
from kernelreg.formula.recording import current, fail
from kernelreg.formula.rewriting import NEUTRAL, as_squared_distance
from kernelreg.formula.standins import (
    FUNCTIONS,
    StandIn,
    is_stand_in,
    lifted,
    opaque,
    operate,
    select,
    sides_of,
    truth,
)


def _reduced(ufunc: np.ufunc, values: Any, axis: int | None = None) -> Any:
    if type(values) in (list, tuple):
        items = [_reduced(ufunc, item) for item in values]
        return reduce(partial(operate, ufunc), [item + 0 if ufunc is np.add else item for item in items])
    values = lifted(values)
    node = values.node
    if axis is not None and len(node.shape) > 1:
        raise NotImplementedError
    dtype = ufunc.reduce(np.ones(1, node.dtype)).dtype
    if values.mask:
        node = apply("where", values.mask, node, NEUTRAL[ufunc])
    if node.sides == PAIR and dtype.kind in "iu" and ufunc is np.multiply and node.dtype != BOOL:
        fail("it multiplies integers, which can overflow")
    if node.sides == PAIR and dtype == BOOL:
        return StandIn(apply(np.not_equal, nodes.reduce(ufunc, node), 0))
    return StandIn(nodes.reduce(ufunc, node, dtype)) if np.prod(node.shape) else ufunc.reduce([])


_sum = partial(_reduced, np.add)


def _size(values: Any) -> Any:
    if type(values) in (list, tuple):
        return sum(map(_size, values))
    return (
        _sum(StandIn(values.mask))
        if is_stand_in(values) and values.mask
        else np.prod(np.shape(values), dtype=int).item()
    )


def _mean(values: Any, weights: Any = None) -> Any:
    return (
        _sum(values) / _size(values) if weights is None else _sum(lifted(values) * weights) / np.sum(weights)
    )


def _count(values: Any) -> Any:
    return _sum(StandIn(truth(values), mask=lifted(values).mask))


def _linear(function: Callable[[Any, Any], Any], values: StandIn, scale: Any = 1.0) -> Any:
    """A linear map of x − y is the difference of the maps. `function` takes a vector and its factor."""
    node = values.node
    if node.sides != PAIR:
        return function(values if node.sides else node.data, scale)
    first, last = node.args[0], node.args[-1]
    if node.op is np.multiply and not first.sides:
        first, last = last, first
    if node.op in (np.add, np.subtract) and first.shape == last.shape:
        a, b = (_linear(function, StandIn(arg), scale) for arg in node.args)
        return a + b if node.op is np.add else a - b
    if node.op is np.negative:
        return _linear(function, StandIn(first), -scale)
    if node.op in (np.multiply, np.divide) and not last.sides and first.shape == node.shape:
        return _linear(
            function, StandIn(first), scale * last.data if node.op is np.multiply else scale / last.data
        )
    raise NotImplementedError


def _matmul(a: Any, b: Any) -> Any:
    a, b = lifted(a), lifted(b)
    left, right = a.node, b.node
    if not (left.shape and right.shape):
        return a * b
    if left.shape[-1] != right.shape[0] or max(len(left.shape), len(right.shape)) > 2:
        raise NotImplementedError
    shape, dtype = left.shape[:-1] + right.shape[1:], np.result_type(left.dtype, right.dtype)
    if sides_of([a, b]) != PAIR:
        return StandIn(nodes.node("matmul", [left, right], shape, dtype))
    if not shape:
        if not a.mask and (distance := as_squared_distance(left, right)):
            return StandIn(distance)
        return _reduced(np.maximum if dtype == BOOL else np.add, a * b)
    if not left.sides and not b.mask:
        return _linear(lambda each, scale: (left.data * scale) @ each, b)
    if not right.sides and not a.mask:
        return _linear(lambda each, scale: each @ (right.data.T * scale).T, a)
    raise NotImplementedError


def _inner(a: Any, b: Any) -> Any:
    if any(len(each.shape) > 1 or each.dtype.kind == "c" for each in (lifted(a).node, lifted(b).node)):
        raise NotImplementedError
    return _matmul(a, b)


def _norm(values: Any, ord: float | None = None) -> Any:
    values = lifted(values)
    if values.node.dtype.kind == "c" or (len(values.node.shape) > 1 and ord is not None):
        raise NotImplementedError
    values = values if values.node.dtype.kind == "f" else _as_array(values, float)
    if ord in (None, 2):
        flat = values if len(values.node.shape) < 2 else np.ravel(values)
        return np.sqrt(_matmul(flat, flat))
    if ord in (0, 1, np.inf):
        return _count(values) if ord == 0 else _reduced(np.add if ord == 1 else np.maximum, abs(values))
    return _sum(abs(values) ** ord) ** (1 / ord)


def _rearranged(function: Callable[..., Any], values: Any, *args: Any, **options: Any) -> StandIn:
    if sides_of([args, *options.values()]) or lifted(values).mask:
        raise NotImplementedError
    node = lifted(values).node
    moved = nodes.rearranged(node, np.asarray(function(nodes.positions_in(node.shape), *args, **options)))
    current.get().shared.update([node, moved])
    return StandIn(moved)


def _joined(parts: Any) -> StandIn:
    arrays: list[Node] = [lifted(part).node for part in parts]
    if sides_of(parts) == PAIR or any(len(array.shape) > 1 for array in arrays):
        raise NotImplementedError
    size = sum(math.prod(array.shape) for array in arrays)
    return StandIn(nodes.node("join", arrays, (size,), np.result_type(*(array.dtype for array in arrays))))


def _as_array(
    values: Any, dtype: Any = None, copy: bool | None = None, native: type | None = None
) -> StandIn:
    values = lifted(values)
    node, dtype = values.node, np.dtype(values.node.dtype if dtype is None else dtype)
    if dtype == node.dtype:
        current.get().shared.update([] if copy else [node])
    elif dtype == BOOL:
        node = truth(values)
    elif dtype.kind not in "if" or node.dtype.kind == "c" or (dtype.kind == "i" and dtype.itemsize < 8):
        raise NotImplementedError
    else:
        node = apply(
            np.trunc if (node.dtype.kind, dtype.kind) == ("f", "i") else np.positive, node, dtype=dtype
        )
    return StandIn(node, native, values.mask)


def _as_number(kind: type, value: Any) -> StandIn:
    if not is_stand_in(value) or value.node.shape not in ((), (1,)):
        raise NotImplementedError
    number = _as_array(value[0] if value.node.shape else value, BOOL if kind is bool else FLOAT, native=kind)
    return (
        StandIn(apply(np.trunc, number.node), int) if kind is int and value.node.dtype.kind == "f" else number
    )


def _folded(python: Callable[..., Any], ufunc: np.ufunc, items: Any, start: int) -> Any:
    """Python's own sum and math.prod, which go from left to right."""
    if not is_stand_in(items) or len(items.node.shape) != 1:
        return reduce(python, items, start)
    if items.node.sides == PAIR or items.mask:
        return python(start, _reduced(ufunc, items)) if start != NEUTRAL[ufunc] else _reduced(ufunc, items)
    return python(start, opaque(np.cumsum if ufunc is np.add else np.cumprod, (items,), {})[-1])


def _extreme(ufunc: np.ufunc, *items: Any) -> Any:
    if len(items) == 1 and is_stand_in(items[0]):
        return _reduced(ufunc, items[0])
    python = max if ufunc is np.maximum else min
    return reduce(partial(operate, ufunc, python=partial(_either, python)), items if items[1:] else items[0])


def _either(python: Callable[..., Any], a: Any, b: Any) -> Any:
    """The type of max(a, b), which is that of either."""
    return python(a, b) if type(a) is type(b) else float(python(a, b))


def _from_math(function: Callable[..., Any], ufunc: np.ufunc, *args: Any) -> Any:
    if len(args) != ufunc.nin:
        raise NotImplementedError
    numbers = (_as_number(float, arg) if is_stand_in(arg) else arg for arg in args)
    return StandIn(operate(ufunc, *numbers, math=function).node, float)


def _is_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return abs(lifted(a) - b) <= atol + rtol * abs(lifted(b))


def _sinc(values: Any) -> Any:
    angle = np.pi * select(values == 0, 1e-20, values)
    return np.sin(angle) / angle


def _on_pairs(meaning: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that one sample had better be given to as it is."""

    def checked(*args: Any, **options: Any) -> Any:
        if sides_of(args) != PAIR:
            raise NotImplementedError
        return meaning(*args, **options)

    return checked


def _variance(values: Any) -> Any:
    return _mean((lifted(values) - _mean(values)) ** 2)


# Each is also the meaning of the arrays' method of that name.
BY_NAME: dict[str, Callable[..., Any]] = {
    "sum": _sum,
    "prod": partial(_reduced, np.multiply),
    **dict.fromkeys(["max", "amax"], partial(_reduced, np.maximum)),
    **dict.fromkeys(["min", "amin"], partial(_reduced, np.minimum)),
    **dict.fromkeys(["mean", "average"], lambda values, *, weights=None: _mean(values, weights)),
    "var": _on_pairs(_variance),
    "std": _on_pairs(lambda values: np.sqrt(_variance(values))),
    "count_nonzero": _count,
    "any": lambda values: _count(values) > 0,
    "all": lambda values: _count(np.logical_not(lifted(values))) == 0,
    **dict.fromkeys(["dot", "matmul"], _matmul),
    **dict.fromkeys(["inner", "vdot", "vecdot"], _inner),
    "outer": lambda a, b: np.ravel(lifted(a))[:, None] * np.ravel(lifted(b)),
    "where": select,
    "clip": lambda v, low=None, high=None: np.minimum(
        np.maximum(lifted(v), -np.inf if low is None else low), np.inf if high is None else high
    ),
    "isclose": _is_close,
    "allclose": lambda *args, **options: np.all(_is_close(*args, **options)),
    "array_equal": lambda a, b: np.shape(a) == np.shape(b) and np.all(lifted(a) == b),
    "sinc": _sinc,
    "round": lambda values, decimals=0: np.rint(values * 10.0**decimals) / 10.0**decimals,
    **dict.fromkeys(["concatenate", "hstack"], _joined),
    "append": lambda a, b: _joined([a, b]),
    **dict.fromkeys(["asarray", "asanyarray", "ascontiguousarray"], _as_array),
    **dict.fromkeys(["array", "astype", "copy"], partial(_as_array, copy=True)),
    "item": partial(_as_number, float),
    "tolist": lambda values: [_as_number(bool if v.node.dtype == BOOL else float, v) for v in values],
    "shape": lambda values: lifted(values).node.shape,
    "ndim": lambda values: len(lifted(values).node.shape),
    "size": lambda values: lifted(values).size,
    "zeros_like": lambda values: StandIn(nodes.constant(np.zeros(values.shape, values.dtype))),
    "ones_like": lambda values: StandIn(nodes.constant(np.ones(values.shape, values.dtype))),
}
for _owner in (np, np.ndarray):
    FUNCTIONS |= {
        getattr(_owner, name): meaning for name, meaning in BY_NAME.items() if hasattr(_owner, name)
    }
    for _name in [
        "reshape",
        "ravel",
        "flatten",
        "transpose",
        "squeeze",
        "roll",
        "flip",
        "take",
        "tile",
        "repeat",
        "atleast_1d",
        "atleast_2d",
    ]:
        if hasattr(_owner, _name):
            FUNCTIONS[getattr(_owner, _name)] = partial(_rearranged, getattr(_owner, _name))
for _name in [
    "exp",
    "expm1",
    "log",
    "log1p",
    "log2",
    "log10",
    "sqrt",
    "pow",
    "fabs",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "hypot",
]:
    FUNCTIONS[getattr(math, _name)] = partial(_from_math, getattr(math, _name), getattr(np, _name))
OTHERS: dict[Any, Callable[..., Any]] = {
    np.linalg.norm: _norm,
    np.linalg.solve: _on_pairs(lambda matrix, values: _matmul(np.linalg.inv(matrix), values)),
    np.diff: _on_pairs(lambda values: _linear(lambda each, scale: np.diff(each * scale), values)),
    np.cumsum: _on_pairs(lambda values: _linear(lambda each, scale: np.cumsum(each * scale), values)),
    **{ufunc.reduce: partial(_reduced, ufunc, axis=0) for ufunc in NEUTRAL},
    **{kind: partial(_as_array, dtype=kind) for kind in (np.float64, np.float32)},
    **{kind: partial(_as_number, kind) for kind in (bool, int, float)},
    sum: lambda items, start=0: _folded(operator.add, np.add, items, start),
    math.prod: lambda items, start=1: _folded(operator.mul, np.multiply, items, start),
    isinstance: isinstance,
    math.fsum: _sum,
    math.dist: lambda a, b: _norm(lifted(a) - b),
    math.radians: lambda degrees: _as_number(float, degrees) * (math.pi / 180),
    math.floor: lambda value: StandIn(operate(np.floor, _as_number(float, value)).node, int),
    max: partial(_extreme, np.maximum),
    min: partial(_extreme, np.minimum),
    len: lambda values: _size(values) if is_stand_in(values) and values.mask else len(values),
}
FUNCTIONS |= OTHERS
