"""A lowered formula as steps, apart from its numbers and sizes. Formulas with the same steps share code."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kernelreg.evaluation.lowering import Given, is_sharp
from kernelreg.formula.nodes import Node, apply, is_pair, rebuilt, walk

# Rough nanoseconds for one value in float32. Any other function is called in numpy or scipy.
COSTS = {np.divide: 0.05, np.sqrt: 0.07, np.exp2: 0.09, np.log2: 0.2, "table": 2.0, "given": 0.5}
SIMPLE_COST, CALL_COST = 0.008, 1.5
SIMPLE = [
    "add",
    "subtract",
    "multiply",
    "square",
    "absolute",
    "negative",
    "positive",
    "maximum",
    "minimum",
    "where",
    "floor",
    "ceil",
    "rint",
    "trunc",
]


class Step(NamedTuple):
    op: Any
    args: tuple[int, ...]
    vector: bool  # whether it differs from column to column, inside a sum
    setting: int  # where its offset or length is among the settings, or −1


@dataclass
class Listing:
    steps: list[Step] = field(default_factory=list)
    settings: list[int] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    dense: dict[Node, int] = field(default_factory=dict)  # each quantity's first column in the dense table
    sparse: list[tuple[Node, Node]] = field(default_factory=list)  # x's and y's, for each kind of sparse sum
    weighted: set[tuple[Node, Node]] = field(default_factory=set)  # those whose sums read arrays by column
    givens: list[Given] = field(default_factory=list)
    width: int = 0
    cost: float = 0.2
    sharp: bool = False  # whether a fused multiply-add could change a comparison

    def _add(self, op: Any, args: tuple[int, ...], vector: bool, *settings: int) -> int:
        self.steps.append(Step(op, args, vector, len(self.settings) if settings else -1))
        self.settings += settings
        return len(self.steps) - 1

    def _held(self, values: Any) -> int:
        self.constants.append(np.ravel(values))
        return sum(map(len, self.constants[:-1]))

    def _step(self, each: Node, args: tuple[int, ...], stored: dict[Node, float]) -> int:
        vector = bool(each.shape)
        if each.op in ("x", "y"):
            if each.args[0] not in self.dense:
                self.dense[each.args[0]] = self.width
                self.width += math.prod(each.shape)
            return self._add(each.op, (), vector, self.dense[each.args[0]])
        if each.op == "given":
            self.givens.append(each.data)
            self.cost += 0.015 * math.prod(each.data.x.shape) if isinstance(each.data.kind, str) else 5
            return self._add("given", (), False, len(self.givens) - 1)
        if each.op in ("constant", "table"):
            return self._add(each.op, args, vector, self._held(each.data))
        if each.op == "entry":
            return self._add(f"entry {each.data}", (), True)
        if each.op in ("reduce", "sparse"):
            inside = walk(each.args, lambda inner: _has_steps(inner) and bool(inner.shape))
            length = stored.get(each, each.args[0].shape[0])
            self.cost += length * (SIMPLE_COST + sum(_cost(inner) for inner in inside if inner.shape))
            if each.op == "reduce":
                return self._add(each.data.reduce, args, False, each.args[0].shape[0])
            entry = next(inner for inner in inside if inner.op == "entry")
            pair = entry.args[0].args[0], entry.args[1].args[0]
            if pair not in self.sparse:
                self.sparse.append(pair)
            if any(inner.op == "constant" and inner.shape for inner in inside):
                self.weighted.add(pair)
            return self._add("sparse", args, False, self.sparse.index(pair))
        self.sharp |= is_sharp(each)
        return self._add(each.op, args, vector)


def _has_steps(each: Node) -> bool:
    return is_pair(each) and each.op not in ("given", "entry")


def _cost(each: Node) -> float:
    if not _has_steps(each) or each.op in ("reduce", "sparse"):
        return 0.0
    simple = each.dtype == bool or getattr(each.op, "__name__", each.op) in SIMPLE
    return SIMPLE_COST if simple else COSTS.get(each.op, CALL_COST)


def listed(root: Node, stored: dict[Node, float], single: bool) -> Listing:
    """`stored` has the usual length of each sparse sum. `single` is for float32."""
    listing, places, lengths = Listing(), dict[Node, int](), dict[Node, float]()

    def simplified(each: Node, args: list[Node]) -> Node:
        if not _has_steps(each):
            return each
        new = _in_simple_steps(each.with_args(args), single)
        lengths.update({new: stored[each]} if each in stored else {})
        return new

    def place(each: Node) -> int:
        # Each use of a constant has its own, or two that happened to be equal would make other code.
        return listing._step(each, (), lengths) if each.op == "constant" else places[each]

    root = rebuilt(root, simplified, _has_steps)
    for each in walk([root], _has_steps):
        if each.op != "constant":
            places[each] = listing._step(
                each, tuple(map(place, each.args)) if _has_steps(each) else (), lengths
            )
            listing.cost += 0 if each.shape else _cost(each)
    place(root)
    return listing


def _in_simple_steps(each: Node, single: bool) -> Node:
    """In terms of the few functions that are compiled inline, where that is as good as calling numpy."""
    if not is_pair(each) or not each.elementwise:
        return each
    op, first, last = each.op, each.args[0], each.args[-1]
    if op is np.exp:
        return apply(np.exp2, _scaled(first, math.log2(math.e)))
    if op in (np.cosh, np.reciprocal):
        rising = (
            first
            if op is np.reciprocal
            else _in_simple_steps(apply(np.exp, apply(np.absolute, first)), single)
        )
        falling = apply(np.divide, 1.0, rising)
        return falling if op is np.reciprocal else _scaled(apply(np.add, rising, falling), 0.5)
    if op is np.power and last.number is not None and (2 * last.number) % 1 == 0 and abs(last.number) <= 1000:
        return _half_power(first, last.number)
    if not single:
        return each
    if op is np.divide and last.number:
        return _scaled(first, 1 / last.number)
    if op is np.multiply and (first.number is None) != (last.number is None):
        return _scaled(last, first.number) if first.number is not None else _scaled(first, last.number)
    if op is np.negative:
        return _scaled(first, -1.0)
    if op is np.power and last.number is not None and last.number % 1:
        return apply(np.exp2, _scaled(apply(np.log2, first), last.number))
    if op is np.power and (first.number or 0) > 0:
        return apply(np.exp2, _scaled(last, math.log2(first.data)))
    if op in (np.log, np.log1p):
        total = first if op is np.log else apply(np.add, first, 1.0)
        log = _scaled(apply(np.log2, total), math.log(2))
        lost = apply(np.subtract, first, apply(np.subtract, total, 1.0))  # by adding one
        return log if op is np.log else apply(np.add, log, apply(np.divide, lost, total))
    return each


def _scaled(value: Node, factor: Any) -> Node:
    """Two constant factors in a row, as in exp(−γr), become one."""
    if value.op is np.multiply and value.args[1].number is not None:
        value, factor = value.args[0], factor * value.args[1].number
    return apply(np.multiply, value, float(factor))


def _half_power(base: Node, exponent: float) -> Node:
    if exponent < 0:
        return apply(np.divide, 1.0, _half_power(base, -exponent))
    if exponent <= 1:
        return (
            base
            if exponent == 1
            else apply(np.sqrt, base)
            if exponent
            else apply(np.add, _scaled(base, 0), 1.0)
        )
    if exponent % 2:
        return apply(
            np.multiply,
            _half_power(base, exponent - (exponent % 1 or 1)),
            _half_power(base, exponent % 1 or 1),
        )
    return apply(np.square, _half_power(base, exponent / 2))
