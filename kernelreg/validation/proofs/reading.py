"""From a formula's nodes to an expression, and to what is known of its leaves."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.formula.nodes import BOOL, COMPARISONS, SAMPLE, Node, is_pair, walk
from kernelreg.formula.rewriting import bilinear_form
from kernelreg.validation.proofs.algebra import Algebra
from kernelreg.validation.proofs.bounds import NONNEGATIVE, UNIT, Bounds, Range
from kernelreg.validation.proofs.expressions import ONE, Base, Expression, number, of

DOMAINS = {"nonnegative": NONNEGATIVE, "unit_interval": UNIT, "binary": UNIT}
ALWAYS_DEFINED = ("where", "reduce", "matmul", np.absolute, np.exp, np.sin, np.cos, np.tanh, np.cosh, np.sinh)
REDUCTIONS = {np.add: "Σ", np.multiply: "Π", np.maximum: "largest", np.minimum: "least"}


class Reader:
    """`domains` has the name of the domain of each quantity that is a sample of vectors."""

    def __init__(self, domains: dict[Node, str], is_nonnegative: Callable[[Expression], bool]) -> None:
        self.domains, self.bounds = domains, Bounds(self._range)
        self.undefined: set[Node] = set()  # nodes that may be NaN
        self.algebra = Algebra(self.bounds, is_nonnegative, lambda base: self._is_truth(base.data))

    def _is_truth(self, quantity: Node) -> bool:
        if quantity.op == "take":
            return self._is_truth(quantity.args[0])
        return quantity.dtype == BOOL or self.domains.get(quantity) == "binary"

    def _range(self, base: Base) -> Range:
        node = base.data
        if base.kind == "array":
            finite = np.isfinite(node.data).all()
            return (
                Range(Fraction(float(node.data.min())), Fraction(float(node.data.max())))
                if finite
                else Range()
            )
        function = node.data.function if node.op == "call" and len(node.args) == 1 else None
        if node.dtype == BOOL or function in (np.argsort, len):
            return UNIT if node.dtype == BOOL else NONNEGATIVE
        if node.op == "take" or function in (np.sort, np.cumsum):
            inner = self.bounds(self.read(node.args[0], "x"))
            return inner if function is not np.cumsum else NONNEGATIVE if inner.low >= 0 else Range()
        return DOMAINS.get(self.domains.get(node, ""), Range())

    def read(self, root: Node, side: str = "") -> Expression:
        """With a side, `root` is a quantity of that sample."""
        found: dict[Node, Expression] = {}
        for node in walk([root], _is_arithmetic):
            if node.op in ("x", "y"):
                found[node] = self.read(node.args[0], node.op)
                if node.args[0] in self.undefined:
                    self.undefined.add(node)
            elif node.op == "constant":
                found[node] = of("array", data=node) if node.shape else number(np.asarray(node.data).item())
            elif node.op == "block":
                found[node] = of("block", of("x", data=node), of("y", data=node))
            elif not _is_arithmetic(node):
                found[node] = of(side, data=node)
            elif self._hides_a_nan(node, args := [found[arg] for arg in node.args]):
                found[node] = (
                    of(side, data=node) if side else of("block", of("x", data=node), of("y", data=node))
                )
            else:
                found[node] = self._applied(node, args)
        return found[root]

    def _hides_a_nan(self, node: Node, args: list[Expression]) -> bool:
        """A NaN that reaches the result is a fault that the search finds. One that is compared is not."""
        inherited, a, b = not self.undefined.isdisjoint(node.args), args[0], args[-1]
        if node.op in (*COMPARISONS, np.maximum, np.minimum) or (
            node.op == "reduce" and node.data in (np.maximum, np.minimum)
        ):
            return inherited
        nonnegative = self.algebra.is_nonnegative
        if node.op in (np.divide, np.reciprocal):
            defined = self.bounds(b).size().positive
        elif node.op in (np.arcsin, np.arccos):
            defined = self.bounds(a).size().high <= 1
        elif node.op in (np.sqrt, np.log, np.log2, np.log10, np.log1p, np.power):
            whole = (
                node.op is np.power and b.number is not None and b.number >= 0 and b.number.denominator == 1
            )
            defined = whole or nonnegative(a)
        else:
            defined = node.op in (*MEANINGS, *ALWAYS_DEFINED)
        if inherited or not defined:
            self.undefined.add(node)
        return False

    def _applied(self, node: Node, args: list[Expression]) -> Expression:
        algebra, a, b = self.algebra, args[0], args[-1]
        if node.op == "matmul":
            return algebra.function("Σ", algebra.product(a, b), data=node.args[0].shape[0])
        if node.op == "reduce":
            return _form(node) or algebra.function(
                REDUCTIONS[node.data], a, data=math.prod(node.args[0].shape)
            )
        if node.op == "where":
            return algebra.chosen(*args)
        if node.op is np.power and b.number is not None:
            return algebra.power(a, b.number)
        if node.op is np.power and (a.number or 0) > 0:
            return algebra.function("exp", b.times(Fraction(math.log(a.number))))  # type: ignore[arg-type]
        if node.op in MEANINGS:
            return MEANINGS[node.op](algebra, a, b)
        known = getattr(np, node.op.__name__, None) is node.op or _is_bessel_k(node.op)
        return algebra.function(
            node.op.__name__ if known else "unknown", *args, data=None if known else node.op
        )


def _is_bessel_k(ufunc: np.ufunc) -> bool:
    from scipy.special import kv

    return ufunc is kv


def _is_arithmetic(node: Node) -> bool:
    """Whether the node is what its operation is on real numbers. Below a side, others are just quantities."""
    real = all(each.dtype.kind in "bf" or each.dtype == np.int64 for each in (node, *node.args))
    if is_pair(node):
        return bool(node.op != "block")
    plain = node.elementwise or node.op == "reduce" or (node.op == "matmul" and not node.shape)
    truths_added = node.dtype == BOOL and not node.elementwise
    return (
        node.sides == SAMPLE
        and real
        and plain
        and not truths_added
        and len(node.args[0].shape) <= 1 >= len(node.shape)
    )


def _greater(algebra: Algebra, a: Expression, b: Expression) -> Expression:
    if algebra.is_nonnegative(a - b):
        return ONE - algebra.function("zero", a - b)
    return number(0) if algebra.is_nonnegative(b - a) else of("greater", a - b)


MEANINGS: dict[np.ufunc, Callable[[Algebra, Expression, Expression], Expression]] = {
    np.add: lambda _, a, b: a + b,
    np.subtract: lambda _, a, b: a - b,
    np.negative: lambda _, a, __: -a,
    np.positive: lambda _, a, __: a,
    np.multiply: lambda do, a, b: do.product(a, b),
    np.divide: lambda do, a, b: do.product(a, do.power(b, Fraction(-1))),
    np.reciprocal: lambda do, a, _: do.power(a, Fraction(-1)),
    np.square: lambda do, a, _: do.power(a, Fraction(2)),
    np.sqrt: lambda do, a, _: do.power(a, Fraction(1, 2)),
    np.hypot: lambda do, a, b: do.power(do.product(a, a) + do.product(b, b), Fraction(1, 2)),
    np.exp2: lambda do, a, _: do.function("exp", a.times(Fraction(math.log(2)))),
    np.expm1: lambda do, a, _: do.function("exp", a) - ONE,
    np.log1p: lambda do, a, _: do.function("log", ONE + a),
    np.log2: lambda do, a, _: do.function("log", a).times(Fraction(1 / math.log(2))),
    np.log10: lambda do, a, _: do.function("log", a).times(Fraction(1 / math.log(10))),
    np.arccos: lambda do, a, _: number(math.pi / 2) - do.function("arcsin", a),
    np.equal: lambda do, a, b: do.function("zero", a - b),
    np.not_equal: lambda do, a, b: ONE - do.function("zero", a - b),
    np.greater: _greater,
    np.less: lambda do, a, b: _greater(do, b, a),
    np.greater_equal: lambda do, a, b: ONE - _greater(do, b, a),
    np.less_equal: lambda do, a, b: ONE - _greater(do, a, b),
    np.logical_and: lambda do, a, b: do.product(a, b),
    np.logical_or: lambda do, a, b: a + b - do.product(a, b),
    np.logical_not: lambda _, a, __: ONE - a,
}


def _form(total: Node) -> Expression | None:
    product = total.args[0]
    form = bilinear_form(*product.args) if total.data is np.add and product.op is np.multiply else None
    if not form:
        return None
    (quantity, matrix), kind = form, "dMd" if product.args[0].op is np.subtract else "xMy"
    matrix = (matrix + matrix.T) / 2 if kind == "dMd" else matrix
    sign = next((sign for sign in (1, -1) if _is_semidefinite(sign * matrix)), 0)
    return of(kind, data=(quantity, total)).times(sign) if sign else None


def _is_semidefinite(matrix: Array) -> bool:
    """To rounding, which is judged at a unit diagonal: a small column does not hide behind a large one."""
    diagonal = np.diagonal(matrix)
    kept = diagonal > 0
    if not np.isfinite(matrix).all() or matrix[~kept].any() or matrix[:, ~kept].any():
        return False
    unit = matrix[np.ix_(kept, kept)] / np.sqrt(np.outer(diagonal[kept], diagonal[kept]))
    rounding = 8 * len(unit) * np.finfo(float).eps
    return not kept.any() or bool(
        np.abs(unit - unit.T).max() <= rounding and np.linalg.eigvalsh(unit)[0] >= -rounding
    )
