"""Tensors on which numpy's functions add nodes to a graph. All hold float64, and truth is 0 or 1."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kernelreg.errors import InputError, optional

OPSET, IR_VERSION = 17, 8
# A protocol buffer holds at most 2 GB.
MOST_BYTES = 2**31 - 2**24


class Unsupported(Exception):
    """Names a step that ONNX lacks."""


class Graph:
    def __init__(self, outer: "Graph | None" = None) -> None:
        self.onnx = optional("onnx", "Export to ONNX", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.size = 0
        self.numbers: Iterator[int] = outer.numbers if outer else count()

    def tensor(self, name: str | None = None) -> "Tensor":
        return Tensor(self, name or f"t{next(self.numbers)}")

    def reserve(self, numbers: int) -> None:
        self.size += 8 * numbers
        if self.size > MOST_BYTES:
            raise InputError("The model is too large for an ONNX file, which holds 2 GB.")

    def constant(self, value: Any, dtype: Any = np.float64) -> "Tensor":
        self.reserve(np.size(value))
        tensor = self.tensor()
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value, dtype), tensor.name))
        return tensor

    def whole(self, *values: Any) -> "Tensor":
        """Axes, positions or a shape."""
        return self.constant(values, np.int64)

    def add(
        self, op: str, *inputs: Any, outputs: int = 1, name: str | None = None, **attributes: Any
    ) -> "Tensor":
        """Returns the operator's first output."""
        names = [(each if isinstance(each, Tensor) else self.constant(each)).name for each in inputs]
        results = [self.tensor(name).name, *(self.tensor().name for _ in range(outputs - 1))]
        self.nodes.append(self.onnx.helper.make_node(op, names, results, **attributes))
        return Tensor(self, results[0])

    def cast(self, value: Any, dtype: Any) -> "Tensor":
        return self.add("Cast", value, to=self._type(dtype))

    def _type(self, dtype: Any) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def described(self, tensor: "Tensor", shape: Any = None, dtype: Any = np.float64) -> Any:
        return self.onnx.helper.make_tensor_value_info(tensor.name, self._type(dtype), shape)

    def finished(self, inputs: list[Any], outputs: list[Any]) -> Any:
        """Without the nodes and constants that no output needs."""
        needed, nodes = {output.name for output in outputs}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                inner = (name for each in node.attribute for step in each.g.node for name in step.input)
                needed.update(node.input, inner)
        constants = [each for each in self.constants if each.name in needed]
        return self.onnx.helper.make_graph(nodes[::-1], self.tensor().name, inputs, outputs, constants)


class Tensor(NDArrayOperatorsMixin):
    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> Any:
        return operate(self.graph, ufunc.__name__, *inputs)

    def reshape(self, *shape: int) -> "Tensor":
        """A 0 keeps the length that this axis has."""
        return self.graph.add("Reshape", self, self.graph.whole(*shape))

    def take(self, positions: Any, axis: int = 1) -> "Tensor":
        return self.graph.add("Gather", self, self.graph.constant(positions, np.int64), axis=axis)

    def sum(self, axis: int = 1, keepdims: int = 0) -> "Tensor":
        return self.graph.add("ReduceSum", self, self.graph.whole(axis), keepdims=keepdims)


def operate(graph: Graph, name: str, *inputs: Any) -> Any:
    if name in OPERATORS:
        return graph.add(OPERATORS[name], *inputs)
    if name in COMPARISONS:
        return graph.cast(graph.add(COMPARISONS[name], *inputs), float)
    if name not in COMPOSED:
        raise Unsupported(name)
    return COMPOSED[name](
        *(Tensor(graph, (v if isinstance(v, Tensor) else graph.constant(v)).name) for v in inputs)
    )


def where(condition: Any, yes: Any, no: Any) -> Any:
    return condition.graph.add("Where", condition.graph.cast(condition, bool), yes, no)


def _angle(y: Any, x: Any) -> Any:
    """ONNX Runtime has the arctangent in float32 only. One step of Newton's method doubles its digits."""
    graph = y.graph
    rough = graph.cast(graph.add("Atan", graph.cast(abs(y) / abs(x), np.float32)), float)
    rough = where(x < 0, np.pi - rough, rough) * where(y < 0, -1, 1)
    cos, sin = np.cos(rough), np.sin(rough)
    return where(abs(x) + abs(y), rough + (y * cos - x * sin) / (x * cos + y * sin), 0)


# By numpy's name for each.
OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "matmul": "MatMul",
    "negative": "Neg",
    "positive": "Identity",
    "absolute": "Abs",
    "sign": "Sign",
    "reciprocal": "Reciprocal",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "sin": "Sin",
    "cos": "Cos",
    "tanh": "Tanh",
    "expit": "Sigmoid",
    "floor": "Floor",
    "ceil": "Ceil",
    "rint": "Round",
    "maximum": "Max",
    "minimum": "Min",
    "logical_and": "Mul",
    "logical_or": "Max",
}
COMPARISONS = {
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "equal": "Equal",
    "isnan": "IsNaN",
    "isinf": "IsInf",
}
COMPOSED: dict[str, Callable[..., Any]] = {
    "where": where,
    "square": lambda a: a * a,
    "not_equal": lambda a, b: 1 - (a == b),
    "logical_not": lambda a: 1 - a,
    "isfinite": lambda a: abs(a) < np.inf,
    "log1p": lambda a: where(1 + a == 1, a, np.log(1 + a) * (a / ((1 + a) - 1))),
    "expm1": lambda a: np.tanh(a / 2) * (np.exp(a) + 1),
    "log2": lambda a: np.log(a) / np.log(2),
    "log10": lambda a: np.log(a) / np.log(10),
    "exp2": lambda a: 2**a,
    "cbrt": lambda a: np.sign(a) * abs(a) ** (1 / 3),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "tan": lambda a: np.sin(a) / np.cos(a),
    "sinh": lambda a: np.tanh(a) * np.cosh(a),
    "cosh": lambda a: (np.exp(a) + np.exp(-a)) / 2,
    "arctan2": _angle,
    "arctan": lambda a: np.arctan2(a, 1),
    "arcsin": lambda a: np.arctan2(a, np.sqrt((1 - a) * (1 + a))),
    "arccos": lambda a: np.arctan2(np.sqrt((1 - a) * (1 + a)), a),
    "arcsinh": lambda a: np.sign(a) * np.log(abs(a) + np.hypot(a, 1)),
    **dict.fromkeys(["radians", "deg2rad"], lambda a: a * (np.pi / 180)),
    "trunc": lambda a: np.sign(a) * np.floor(abs(a)),
    "fmod": lambda a, b: a.graph.add("Mod", a, b, fmod=1),
    "remainder": lambda a, b: (rest := np.fmod(a, b)) + b * (rest * b < 0),
    "floor_divide": lambda a, b: np.rint((a - a % b) / b),
    "heaviside": lambda a, b: where(a == 0, b, a > 0),
}
