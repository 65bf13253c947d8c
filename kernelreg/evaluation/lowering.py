"""Fits a formula to the data at hand: which sums are loops, which skip zeros, and which go to BLAS.

The result is a formula again, with a few more operations:

    given       data: a Given, whose block is computed beforehand
    sparse      a term, summed over the stored entries of x only
    entry       in such a term: data says whether it is x's entry, y's, or zero
    table       a number; data: cubic pieces of a function of it
"""

from collections.abc import Callable
from functools import reduce as fold
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.geometry import CANCELLATION
from kernelreg.data.samples import Array, Bundle
from kernelreg.formula.formula import Formula
from kernelreg.formula.nodes import (
    BOOL,
    COMPARISONS,
    FLOAT,
    Node,
    X,
    Y,
    apply,
    constant,
    is_nonnegative,
    is_pair,
    node,
    of_side,
    rebuilt,
    reduce,
    shared_quantity,
    squared_length,
    substituted,
    walk,
)
from kernelreg.formula.replay import replay
from kernelreg.formula.rewriting import Product, separated
from kernelreg.formula.sparse import Entries

# Above this many non-zeros in a dense row, a BLAS product beats the loops.
BLAS_FROM = 80
# From this many columns, dense truth values are quicker to count 64 at a time than to list.
BITS_FROM = 320
# A table has a piece for each value of a float32's highest bits: 16 pieces an octave.
PIECE_BITS = 19
STEPS = (np.floor, np.ceil, np.rint, np.trunc, np.sign, np.floor_divide, np.remainder, np.fmod, np.heaviside)
# How near a comparison is a tie, and how far apart the two branches may then be without a doubt.
TIES = {"float32": (2e-6, 1e-4), "float64": (1e-12, 1e-9), "exact": (1e-12, 1e-9)}
ROUNDED_ONCE = (
    np.add,
    np.subtract,
    np.multiply,
    np.divide,
    np.square,
    np.sqrt,
    np.absolute,
    np.negative,
    np.positive,
)


class Given(NamedTuple):
    """`kind` is "blas" or "bits" for a dot product of x's quantity with y's, or else their block function."""

    kind: Any
    x: Node
    y: Node


class Lowering:
    def __init__(self, formula: Formula, terms: Bundle, precision: str, blas_from: int = BLAS_FROM) -> None:
        self.formula, self.precision, self.blas_from = formula, precision, blas_from
        self.sample = terms[:: len(terms) // 128 + 1]
        self.doubts: list[Node] = []
        self.stored: dict[Node, float] = {}  # the entries that each sparse sum visits in a row
        self.known: dict[Node, Any] = {}

    def values(self, quantity: Node) -> Any:
        if quantity not in self.known:
            self.known[quantity] = self.formula.quantities([quantity], self.sample)[0]
        return self.known[quantity]

    def lowered(self) -> Node | None:
        """None if this precision cannot do. A value that it cannot vouch for comes out as NaN."""
        root = self.formula.root
        if self.precision == "float32":
            root = _tabulated(root)
            if not all(map(self._survives_rounding, walk([root]))):
                return None
            root = self._centred(root)
        self.doubts = ties(root, self.precision)
        new: dict[Node, Node] = {}

        def change(each: Node, args: list[Node]) -> Node:
            if each.op == "block":
                changed = node(
                    "given", each.args, (), FLOAT, Given(each.data, *(a.args[0] for a in each.args))
                )
            else:
                changed = each.with_args(args)
            new[each] = self._sum(changed) if each.op == "reduce" and each.data is np.add else changed
            return new[each]

        found, root = len(self.doubts), rebuilt(root, change)
        doubts = [*(substituted(doubt, new) for doubt in self.doubts[:found]), *self.doubts[found:]]
        return (
            apply("where", fold(lambda a, b: apply(np.logical_or, a, b), doubts), np.nan, root)
            if doubts
            else root
        )

    def _survives_rounding(self, each: Node) -> bool:
        """Whether float32 keeps this node on the same side of any step in it."""
        if not is_sharp(each):
            return True
        if each.op not in COMPARISONS or not each.shape:  # a number's near ties are doubted
            return each.op in COMPARISONS and all(is_pair(arg) or not arg.sides for arg in each.args)
        total, limit = each.args
        quantity = shared_quantity(*total.args) if total.op is np.add and limit.number == 0 else None
        return quantity is not None and _stored_values(self.values(quantity)).min(initial=0) >= 0

    def _centred(self, root: Node) -> Node:
        """Differences are taken from the median: it ignores outliers, and turns a common value into zero."""

        def change(each: Node, args: list[Node]) -> Node:
            quantity = shared_quantity(*args) if each.op is np.subtract and is_pair(each) else None
            if (
                not quantity
                or quantity.dtype.kind != "f"
                or isinstance(values := self.values(quantity), Entries)
            ):
                return each.with_args(args)
            median = np.partition(values, len(values) // 2, axis=0)[len(values) // 2].astype(FLOAT)
            moved = apply(np.subtract, quantity, constant(np.where(np.isfinite(median), median, 0)[()]))
            return each.with_args([of_side(arg.sides, moved) for arg in args])

        return rebuilt(root, change)

    def _entries(self, quantity: Node) -> float:
        """The non-zeros in a row."""
        values = self.values(quantity)
        if isinstance(values, Entries) and values.fill.any():
            return quantity.shape[0]
        return np.count_nonzero(_stored_values(values)) / len(self.sample)

    def _sum(self, total: Node) -> Node:
        term, (size,) = total.args[0], total.args[0].shape
        sparse = any(isinstance(self.values(u), Entries) for u in _vectors(term))
        sharp = any(map(is_sharp, walk([term])))
        if not sparse and size <= (self.blas_from if self.precision == "exact" else 8):
            return total
        centred = term if sharp or self.precision == "float32" else self._centred(term)
        products = _with_weights_on_y(separated(centred) or [])
        crossed = [(f, g) for _, f, g in products if f and g]
        if products and all(u.shape for pair in crossed for u in pair):
            entries = max((self._entries(u) for pair in crossed for u in pair), default=0)
            if sparse or 2 * entries < size or entries > self.blas_from:
                return self._expanded(total, products, skip_zeros=entries <= self.blas_from)
        elif sparse or (
            self.precision != "exact" and all(3 * self._entries(u) < size for u in _vectors(centred))
        ):
            return self._by_entries(total, centred) or total
        return total

    def _expanded(self, total: Node, products: list[Product], skip_zeros: bool) -> Node:
        """Σ (x − y)² as Σ x² + Σ y² − 2 x·y, and likewise for any polynomial."""
        alone, crossed, size = [], [], total.args[0].shape[0]
        for factor, f, g in products:
            if not (f and g):
                side = X if f else Y
                own = (
                    of_side(side, _summed(quantity, size)) if (quantity := f or g) else constant(float(size))
                )
                alone.append(_times(factor, own))
                continue
            values = self.values(f), self.values(g)
            bits = f.dtype == g.dtype == BOOL and size > BITS_FROM
            if all(not v.fill.any() if isinstance(v, Entries) else skip_zeros and not bits for v in values):
                ends = (_entry(f, g, side) for side in "xy")
                dot = self._sparse(apply(np.multiply, *ends), f)
            else:
                kind = "bits" if f.dtype == g.dtype == BOOL else "blas"
                dot = node("given", [of_side(X, f), of_side(Y, g)], (), FLOAT, Given(kind, f, g))
            crossed.append(_times(factor, dot))
        return self._total(total, alone, crossed)

    def _by_entries(self, total: Node, term: Node) -> Node | None:
        """Σ t(x, y) = Σ t(0, y), plus Σ t(x, y) − t(0, y) over the non-zeros of x."""
        quantities = _vectors(term)
        if len(quantities) > 1 or self._entries(quantities[0]) == term.shape[0]:
            below = walk(quantities, lambda each: each.elementwise and bool(each.shape))
            quantities = [each for each in below if each.shape and each.sides and not each.elementwise]
        source = quantities[0]

        def with_entries(x: Node, y: Node) -> Node:
            def raised(leaf: Node) -> Node:
                def change(each: Node, args: list[Node]) -> Node:
                    if each is source:
                        return x if leaf.sides == X else y
                    return each.with_args(args) if each.shape else of_side(leaf.sides, each)

                return rebuilt(leaf.args[0], change, lambda each: each is not source and bool(each.shape))

            leaves = [each for each in walk([term]) if each.op in ("x", "y") and each.shape]
            return substituted(term, {leaf: raised(leaf) for leaf in leaves})

        if len(quantities) > 1 or self._entries(source) == term.shape[0]:
            return None
        without_x = with_entries(constant(0.0), of_side(Y, source))
        if without_x.sides & X:
            return None
        x, y, zero = (_entry(source, source, side) for side in ("x", "y", "zero"))
        base = reduce(np.add, without_x) if without_x.shape else _times(term.shape[0], without_x)
        change = apply(np.subtract, with_entries(x, y), with_entries(zero, y))
        return self._total(total, [base], [self._sparse(change, source)])

    def _sparse(self, term: Node, quantity: Node) -> Node:
        summed = node("sparse", [term], (), FLOAT)
        self.stored[summed] = self._entries(quantity)
        return summed

    def _total(self, total: Node, alone: list[Node], crossed: list[Node]) -> Node:
        def added(parts: list[Node]) -> Node:
            return fold(lambda a, b: apply(np.add, a, b), parts)

        result = added([*alone, *crossed])
        if self.precision == "exact" and alone:
            sizes = added([apply(np.absolute, part) for part in alone])
            self.doubts.append(apply(np.less, apply(np.absolute, result), _times(CANCELLATION, sizes)))
        return apply(np.maximum, 0.0, result) if alone and is_nonnegative(total) else result


def _with_weights_on_y(products: list[Product]) -> list[Product]:
    """A product whose x part is only a constant array does not cross the samples."""
    return [
        (factor, None, apply(np.multiply, f, g)) if f and g and not f.sides else (factor, f, g)
        for factor, f, g in products
    ]


def _vectors(term: Node) -> list[Node]:
    inside = walk([term], lambda each: is_pair(each) and bool(each.shape))
    return list(dict.fromkeys(each.args[0] for each in inside if each.op in ("x", "y") and each.shape))


def _stored_values(values: Any) -> Array:
    return np.asarray(values.table.data if isinstance(values, Entries) else values)


def _entry(f: Node, g: Node, side: str) -> Node:
    return node("entry", [of_side(X, f), of_side(Y, g)], f.shape, FLOAT, side)


def _times(factor: float, value: Node) -> Node:
    return value if factor == 1 else apply(np.multiply, float(factor), value)


def _summed(quantity: Node, size: int) -> Node:
    if quantity.op is np.square and quantity.shape:
        return squared_length(quantity.args[0])
    return reduce(np.add, quantity) if quantity.shape else _times(size, quantity)


def is_sharp(each: Node) -> bool:
    """Whether the last digit of an argument can change this node by a whole step."""
    on_floats = any(arg.dtype.kind == "f" and arg.sides for arg in each.args)
    return is_pair(each) and (each.op in STEPS or (each.op in COMPARISONS and on_floats))


def ties(root: Node, precision: str) -> list[Node]:
    """Conditions under which a comparison might fall otherwise in Python, which sums in another order."""
    nodes, (window, jump), doubts = walk([root]), TIES[precision], []
    inexact: set[Node] = set()
    for each in filter(is_pair, nodes):
        summed = each.op == "reduce" and each.data in (np.add, np.multiply) and each.dtype.kind == "f"
        if summed or inexact.intersection(each.args) or (each.dtype.kind == "f" and _is_special(each)):
            inexact.add(each)
    for each in nodes:
        if not is_sharp(each) or each.shape or each.op in STEPS or 0 in (arg.number for arg in each.args):
            continue
        if precision == "float32" or each in inexact:
            sizes = apply(np.add, *(apply(np.absolute, arg) for arg in each.args))
            tie = apply(np.less, apply(np.absolute, apply(np.subtract, *each.args)), _times(window, sizes))
            for user in (user for user in nodes if is_pair(user) and each in user.args):
                branches = user.op == "where" and each not in user.args[1:] and not user.shape
                gap = apply(np.absolute, apply(np.subtract, *user.args[1:])) if branches else None
                doubts.append(apply(np.logical_and, tie, apply(np.greater, gap, jump)) if gap else tie)
    return doubts


def _is_special(each: Node) -> bool:
    return isinstance(each.op, np.ufunc) and each.op not in (*ROUNDED_ONCE, np.maximum, np.minimum)


def _tabulated(root: Node) -> Node:
    """Each function of one non-negative number that holds one of scipy's slow functions becomes a table."""
    nodes = walk([root])
    slow = {each for each in nodes if isinstance(each.op, np.ufunc) and not hasattr(np, each.op.__name__)}
    tables: dict[Node, Node] = {}
    bases: dict[Node, set[Node]] = {}
    for each in nodes if slow else ():
        passes = is_pair(each) and each.elementwise and not each.shape
        bases[each] = (
            set().union(*map(bases.__getitem__, each.args)) if passes else {each} if each.sides else set()
        )
        if passes and (each in slow or slow.intersection(each.args)):
            slow.add(each)
            if len(bases[each]) == 1 and each.dtype.kind == "f" and is_nonnegative(base := min(bases[each])):  # type: ignore[type-var]
                tables[each] = base
    outermost = [
        each for each in walk([root], lambda each: is_pair(each) and each not in tables) if each in tables
    ]
    pieces = {each: _pieces(lambda r, e=each: replay([e], {tables[e]: r})[0]) for each in outermost}  # type: ignore[misc]
    return substituted(
        root, {each: node("table", [tables[each]], (), FLOAT, pieces[each]) for each in outermost}
    )


def _pieces(function: Callable[[Array], Array]) -> Array:
    """Four coefficients for each piece, or NaN where a cubic does not follow the function."""
    edges = (np.arange(255 * 16 + 1, dtype=np.uint32) << PIECE_BITS).view(np.float32).astype(FLOAT)
    edges[-1] = 2.0**128
    places = np.array([0.04, 0.31, 0.69, 0.96, 0.0])
    points = edges[:-1, None] + np.diff(edges)[:, None] * places
    points[0] = 0
    values = function(points.ravel()).reshape(points.shape)
    with np.errstate(all="ignore"):
        pieces = values[:, :4] @ np.linalg.inv(np.vander(places[:4], increasing=True)).T
        scale = np.abs(values[np.isfinite(values)]).max(initial=0)
        pieces[
            ~(np.abs(pieces[:, 0] - values[:, 4]) <= 1e-6 * np.minimum(scale, 1 + np.abs(values[:, 4])))
        ] = np.nan
    pieces[np.abs(pieces) < 1e-30] = 0  # subnormal numbers are slow
    return np.vstack([pieces, np.full((16, 4), np.nan)]).ravel()
