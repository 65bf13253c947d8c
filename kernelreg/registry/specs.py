"""Specs such as "rbf(gamma=0.5) + 0.3*linear". They are read as a syntax tree, and never evaluated."""

import ast
import inspect
import math
import operator
import re
from collections.abc import Callable
from typing import Any

import kernelreg
from kernelreg.errors import InputError
from kernelreg.kernels.kernel import Kernel

MAX_LENGTH = 50_000  # room for a few thousand column names
MAX_KERNELS = 100
MAX_DEPTH = 20

# The functions of the package that a spec may call.
OPERATIONS = ("normalized", "exp", "on", "from_feature_map", "centered", "clip", "nystroem", "fourier")
OPERATORS: dict[type, Any] = {ast.Add: operator.add, ast.Mult: operator.mul, ast.Pow: operator.pow}
Lookup = Callable[[str], Kernel]


def parse(spec: str, lookup: Lookup) -> Kernel:
    """The kernel that a spec describes. `lookup` gives the kernel of a name."""
    if len(spec) > MAX_LENGTH:
        raise InputError(
            f"The spec is too long: it has {len(spec):,} characters, and the limit is {MAX_LENGTH:,}."
        )
    spec = spec.strip()
    if re.fullmatch(r"[^\W\d]([\w-]|\.(?!__))*", spec) and spec not in OPERATIONS:
        return lookup(spec)
    try:
        tree = ast.parse(spec, mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"Cannot read the spec {_short(spec)}: {getattr(error, 'msg', error)}.") from None
    except (RecursionError, MemoryError):  # how Python's parser refuses deep nesting
        raise _too_deep() from None
    # The whole spec is checked before any name is looked up, since that can import a plugin.
    reader = _Reader(spec, lookup)
    return reader.kernel(tree, 0)()


def _short(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _too_deep() -> InputError:
    return InputError(f"The spec is too deep: the limits are {MAX_DEPTH} levels and {MAX_KERNELS} kernels.")


class _Reader:
    """Turns a syntax tree into a function that builds its kernel."""

    def __init__(self, spec: str, lookup: Lookup) -> None:
        self.spec, self.lookup, self.kernels = spec, lookup, 0

    def refusal(self, node: ast.AST, wanted: str) -> InputError:
        return InputError(
            f"{_short(ast.get_source_segment(self.spec, node) or '')} in the spec is not {wanted}."
        )

    def kernel(self, node: ast.expr, depth: int) -> Callable[[], Kernel]:
        if depth > MAX_DEPTH:
            raise _too_deep()
        if isinstance(node, ast.BinOp):
            return self.chain(node, depth)
        call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
        name = self.name(call.func)
        keywords = {keyword.arg or "": self.value(keyword.value, depth) for keyword in call.keywords}
        if "" in keywords or len(keywords) < len(call.keywords):
            raise self.refusal(node, "a call that names each parameter once")
        if name in OPERATIONS and call.args:
            return self.operation(name, call, keywords, depth)
        if name in OPERATIONS:
            raise InputError(f"{name} acts on a kernel, as in {name}(rbf{', [0, 1]' * (name == 'on')}).")
        if call.args:
            raise self.refusal(
                node, f"a kernel with parameters given by name, or one of {', '.join(OPERATIONS)}"
            )
        self.kernels += 1
        if self.kernels > MAX_KERNELS:
            raise _too_deep()
        return lambda: self.lookup(name).with_params(**keywords)

    def operation(
        self, name: str, call: ast.Call, keywords: dict[str, Any], depth: int
    ) -> Callable[[], Kernel]:
        inner, others = self.kernel(call.args[0], depth + 1), [self.value(a, depth) for a in call.args[1:]]
        function = getattr(kernelreg, name)
        try:
            inspect.signature(function).bind(inner, *others, **keywords)
        except TypeError as error:
            raise InputError(f"{name}(...) in the spec: {error}.") from None
        if name == "from_feature_map" and keywords:
            raise self.refusal(call, "from_feature_map of a kernel alone")
        return lambda: function(inner(), *others, **keywords)

    def chain(self, node: ast.BinOp, depth: int) -> Callable[[], Kernel]:
        """a + b + c is one level, however long."""
        kind, nodes = type(node.op), [node.right]
        if kind not in OPERATORS:
            raise self.refusal(node, "allowed: only +, * and ** keep a kernel valid")
        first: Any = node.left
        while isinstance(first, ast.BinOp) and type(first.op) is kind:
            first, nodes = first.left, [first.right, *nodes]
            if len(nodes) > MAX_KERNELS:
                raise _too_deep()
        nodes.insert(0, first)
        numbers = [_number(operand) for operand in nodes]
        if None not in numbers[:2] or (kind is ast.Pow and (numbers[0] is not None or None in numbers[1:])):
            raise self.refusal(node, "a kernel to a whole power" if kind is ast.Pow else "a kernel")
        depth += max(1, len(numbers) - numbers.count(None))  # each number wraps the kernel once more
        builders = [self.kernel(n, depth) if x is None else x for n, x in zip(nodes, numbers, strict=True)]

        def build() -> Kernel:
            result, *others = (builder() if callable(builder) else builder for builder in builders)
            for other in others:
                result = OPERATORS[kind](result, other)
            return result  # type: ignore[return-value]

        return build

    def name(self, node: ast.expr) -> str:
        """A plain, dotted or quoted name."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        words, start = [], node
        while isinstance(start, ast.Attribute) and not start.attr.startswith("__"):
            words.append(start.attr)
            start = start.value
        if not isinstance(start, ast.Name):
            raise self.refusal(node, "a kernel")
        return ".".join([start.id, *reversed(words)])

    def value(self, node: ast.expr | None, depth: int) -> Any:
        if depth > MAX_DEPTH + 5:
            raise _too_deep()
        match node:
            case ast.Constant(value=None | bool() | str() as value):
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return (list if isinstance(node, ast.List) else tuple)(
                    self.value(x, depth + 1) for x in items
                )
            case ast.Dict(keys=keys, values=values) if all(isinstance(key, ast.Constant) for key in keys):
                return {
                    self.value(k, depth): self.value(v, depth + 1) for k, v in zip(keys, values, strict=True)
                }
            case ast.Call(func=ast.Name(id="range"), args=limits, keywords=[]):
                ends: list[Any] = [_number(limit) for limit in limits]
                if 1 <= len(ends) <= 3 and all(isinstance(end, int) for end in ends) and ends[2:] != [0]:
                    return range(*ends)
        assert node is not None
        if (number := _number(node)) is None:
            raise self.refusal(node, "a number, quoted text or a list of these")
        return number


def _number(node: ast.expr) -> float | None:
    sign = 1
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        sign, node = -1 if isinstance(node.op, ast.USub) else 1, node.operand
    if isinstance(node, ast.Name) and node.id == "inf":
        return sign * math.inf
    if (
        isinstance(node, ast.Constant)
        and isinstance(node.value, int | float)
        and not isinstance(node.value, bool)
    ):
        return sign * node.value if isinstance(node.value, float) or node.value < 10**308 else sign * math.inf
    return None
