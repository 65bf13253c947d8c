"""A formula's nodes as tensors. No tensor is larger than rows × support vectors, or rows × columns."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from kernelreg.data.samples import Bundle, count
from kernelreg.evaluation.lowering import is_sharp
from kernelreg.formula.formula import THE_SAMPLE, Formula
from kernelreg.formula.nodes import (
    Node,
    X,
    Y,
    apply,
    constant,
    is_pair,
    of_side,
    rebuilt,
    shared_quantity,
    walk,
)
from kernelreg.formula.replay import Slot
from kernelreg.formula.rewriting import NEUTRAL, separated
from kernelreg.formula.sparse import as_dense
from kernelreg.models.onnx.graph import Graph, Tensor, Unsupported, operate

REDUCTIONS = {np.multiply: "ReduceProd", np.maximum: "ReduceMax", np.minimum: "ReduceMin"}


def of_rows(graph: Graph, root: Node, known: dict[Node, Any]) -> Any:
    """A quantity of one sample, for every row."""
    for node in walk([root], lambda node: node not in known):
        if node not in known:
            step = _elementwise if node.elementwise else OPERATIONS[str(node.op)]
            known[node] = step(graph, node, *(known[arg] for arg in node.args))
    return known[root]


def _name(node: Node) -> str:
    return str(getattr(node.op, "__name__", node.op))


def _elementwise(graph: Graph, node: Node, *values: Any) -> Any:
    def lined_up(arg: Node, value: Any) -> Any:
        missing = len(node.shape) - len(arg.shape)
        return value.reshape(0, *[1] * missing, *arg.shape) if arg.sides and missing else value

    return operate(graph, _name(node), *map(lined_up, node.args, values))


def _flat(node: Node, values: Any) -> Any:
    return values if len(node.shape) == 1 else values.reshape(0, math.prod(node.shape))


def _reduce(graph: Graph, node: Node, values: Any) -> Any:
    flat = _flat(node.args[0], values)
    return flat.sum() if node.data is np.add else graph.add(REDUCTIONS[node.data], flat, axes=[1], keepdims=0)


def _join(graph: Graph, node: Node, *values: Any) -> Any:
    pieces = [
        _flat(arg, value) if arg.sides else np.ravel(value)
        for arg, value in zip(node.args, values, strict=True)
    ]
    zeros = next(piece for piece in pieces if isinstance(piece, Tensor)).take([0]) < -np.inf
    return graph.add("Concat", *(piece + zeros for piece in pieces), axis=1)


def _matmul(graph: Graph, node: Node, a: Any, b: Any) -> Any:
    left, right = node.args
    if not node.shape:
        return operate(graph, "multiply", a, b).sum()
    if (
        len(node.shape) == 1
        and (not left.sides or not right.sides)
        and len((right if right.sides else left).shape) == 1
    ):
        return a @ b if left.sides else b @ a.T
    first, second = (1, *left.shape)[-2:], (*right.shape, 1)[:2]
    a, b = a.reshape(*([0] if left.sides else []), *first), b.reshape(*([0] if right.sides else []), *second)
    return operate(graph, "matmul", a, b).reshape(0, *node.shape)


def _call(graph: Graph, node: Node, *values: Any) -> Any:
    function, args, options = node.data
    if function is operator.getitem and isinstance(values[0], tuple):  # of what `prepare` returned
        return values[0][args[1]]
    name = getattr(function, "__name__", "a function of one sample")
    if not isinstance(function, np.ufunc) and function not in ALONG_A_ROW:
        raise Unsupported(name)
    if args != (Slot(0),) or options or len(node.args[0].shape) != 1:
        raise Unsupported(f"{name} with these arguments")
    if isinstance(function, np.ufunc):
        return operate(graph, name, values[0])
    return ALONG_A_ROW[function](values[0], node.args[0].shape[0])


def _variance(x: Any, width: int) -> Any:
    return np.square(x - x.sum(keepdims=1) / width).sum() / width


def _sorted(x: Any, width: int) -> Any:
    return x.graph.add("TopK", x, x.graph.whole(width), outputs=2, axis=1, largest=0)


ALONG_A_ROW: dict[Any, Callable[[Any, int], Any]] = {
    np.sort: _sorted,
    np.median: lambda x, width: _sorted(x, width).take([(width - 1) // 2, width // 2]).sum() / 2,
    np.cumsum: lambda x, width: x.graph.add("CumSum", x, x.graph.constant(1, np.int64)),
    np.diff: lambda x, width: x.take(range(1, width)) - x.take(range(width - 1)),
    **dict.fromkeys([np.var, np.ndarray.var], _variance),
    **dict.fromkeys([np.std, np.ndarray.std], lambda x, width: np.sqrt(_variance(x, width))),
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    "constant": lambda graph, node: np.asarray(node.data, np.float64),
    "reduce": _reduce,
    "take": lambda graph, node, values: _flat(node.args[0], values).take(node.data),
    "join": _join,
    "matmul": _matmul,
    "call": _call,
    "batch": lambda graph, node, rows: node.data(rows),
    "stack": lambda graph, node, rows: rows,
}


def diagonal(graph: Graph, formula: Formula, rows: Any) -> Any:
    """k(x, x) for each prepared row."""
    root = rebuilt(
        formula.root, lambda node, args: args[0] if node.op in ("x", "y") else node.with_args(args)
    )
    return of_rows(graph, root, {THE_SAMPLE: rows})


class Against:
    """A formula between prepared rows, which are tensors, and the terms of some fixed samples."""

    def __init__(self, graph: Graph, formula: Formula, rows: Any, terms: Bundle) -> None:
        self.graph, self.formula, self.terms = graph, formula, terms
        self.quantities: dict[Node, Any] = {THE_SAMPLE: rows}
        self.pairs: dict[Node, Any] = {}

    def values(self, zeros: Any) -> Any:
        """Rows × samples. `zeros` is a column with one for each row."""
        root = self.formula.root
        for node in walk([root]):
            if node.op == "reduce":
                self.pairs[node] = self._by_products(node) or self._by_columns(node, zeros)
            elif not node.shape:
                self.pairs[node] = self._number(node)
        return self.pairs[root] if is_pair(root) else self.pairs[root] + zeros + np.zeros(len(self.terms))

    def _number(self, node: Node) -> Any:
        if is_pair(node):
            return operate(self.graph, _name(node), *(self.pairs[arg] for arg in node.args))
        value = self._leaf(node)
        return value.reshape(0, 1) if node.sides == X else value

    def _leaf(self, node: Node) -> Any:
        if not node.sides:
            return np.asarray(node.data, np.float64)
        if node.sides == X:
            return of_rows(self.graph, node.args[0], self.quantities)
        self.graph.reserve(0 if count(self.terms) * math.prod(node.shape) < 2**28 else 2**28)
        return np.asarray(as_dense(self.formula.quantities(node.args, self.terms)[0]), np.float64)

    def _by_products(self, total: Node) -> Any:
        """A sum of a polynomial, by matrix products. Their rounding would move a comparison."""
        if total.data is not np.add or any(is_sharp(node) for node in walk([total])):
            return None
        products = separated(rebuilt(total.args[0], self._centred))
        exact = any(is_sharp(node) and total in walk([node]) for node in self.formula.nodes)
        if (
            not products
            or (exact and len(products) > 1)
            or any(u and u.shape != total.args[0].shape for _, *pair in products for u in pair)
        ):
            return None
        parts = []
        for factor, f, g in products:
            x, y = (
                self._leaf(of_side(side, u)) if u else np.ones(total.args[0].shape)
                for side, u in ((X, f), (Y, g))
            )
            y = factor * y
            if isinstance(x, Tensor):
                parts.append(x @ y.T if y.ndim == 2 else x @ y[:, None])
            else:
                parts.append((y * x).sum(axis=-1))
        summed: Any = reduce(
            operator.add,
            parts[1:],
            parts[0] if isinstance(parts[0], Tensor) else self.graph.constant(parts[0]),
        )
        return np.maximum(summed, 0) if total.args[0].op is np.square else summed

    def _centred(self, node: Node, args: list[Node]) -> Node:
        """So that Σx² + Σy² − 2x·y keeps its digits far from the origin."""
        quantity = shared_quantity(*args) if node.op is np.subtract and is_pair(node) else None
        if not quantity:
            return node.with_args(args)
        moved = apply(np.subtract, quantity, constant(np.median(self._leaf(of_side(Y, quantity)), axis=0)))
        return node.with_args([of_side(arg.sides, moved) for arg in args])

    def _by_columns(self, total: Node, zeros: Any) -> Any:
        """A loop that adds one column's terms at a time."""
        graph, body = self.graph, Graph(self.graph)
        nodes = walk(total.args, lambda node: is_pair(node) and bool(node.shape))
        known = {node: self.pairs[node] for node in nodes if not node.shape}
        tables = {}
        for node in nodes:
            if node.shape and not is_pair(node):
                value, known[node] = self._leaf(node), body.tensor()
                tables[node] = (
                    graph.add("Transpose", value.reshape(0, 0, 1), perm=[1, 0, 2])
                    if node.sides == X
                    else value.T
                )
            elif node.shape:
                known[node] = operate(body, _name(node), *(known[arg] for arg in node.args))
        so_far = body.tensor()
        result = operate(body, total.data.__name__, so_far, known[total.args[0]])
        inputs = [body.described(tensor) for tensor in (so_far, *map(known.__getitem__, tables))]
        start = zeros + np.full(len(self.terms), NEUTRAL[total.data])
        loop = body.finished(inputs, [body.described(result)])
        return graph.add("Scan", start, *tables.values(), body=loop, num_scan_inputs=len(tables))
