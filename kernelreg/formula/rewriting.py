"""Rewrites that keep a formula's value, and undo what the user's spelling did to its form."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import reduce as fold
from typing import Any

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.formula.nodes import (
    BOOL,
    FLOAT,
    IN_ANY_ORDER,
    PAIR,
    Node,
    X,
    Y,
    apply,
    constant,
    is_pair,
    node,
    of_side,
    reduce,
    shared_quantity,
    take,
    walk,
)

# Each operation that a loop may accumulate by, with the value that changes nothing.
NEUTRAL: dict[Any, float] = {np.add: 0.0, np.multiply: 1.0, np.maximum: -np.inf, np.minimum: np.inf}
# Fewer like terms than this are left as they are.
SHORTEST_LOOP = 3


def chosen(condition: Node, yes: Node, no: Node) -> Node:
    """where(condition, yes, no), moved down to where the two differ."""
    if yes is no:
        return yes
    if condition.op in (np.greater, np.greater_equal, np.less, np.less_equal) and {yes, no} == {
        *condition.args
    }:
        larger = (condition.op in (np.greater, np.greater_equal)) == (yes is condition.args[0])
        return apply(np.maximum if larger else np.minimum, yes, no)
    if not condition.shape and yes.shape == no.shape:
        alike = (
            (yes.op, yes.dtype, yes.sides, yes.data) == (no.op, no.dtype, no.sides, no.data)
            if yes.elementwise or yes.op == "reduce"
            else False
        )
        if alike:
            pairs = list(zip(yes.args, no.args, strict=True))
            # A condition on one sample costs nothing once it has come down to that sample's quantities.
            few = condition.sides in (X, Y) or (yes.elementwise and sum(a is not b for a, b in pairs) == 1)
            if few and all(a.shape == b.shape for a, b in pairs):
                return yes.with_args([chosen(condition, a, b) for a, b in pairs])
        for longer, total in ((yes, no), (no, yes)):  # a term that only one branch adds
            if longer.op in NEUTRAL and longer.args[0] is total and total.dtype != BOOL:
                terms = longer.args[1], constant(NEUTRAL[longer.op])
                return longer.with_args([total, chosen(condition, *terms[:: 1 if longer is yes else -1])])
    return apply("where", condition, yes, no, dtype=np.result_type(yes.dtype, no.dtype))


def _likeness(term: Node, known: dict[Node, Hashable]) -> Hashable:
    """Equal for terms that differ only in their constants and in what they read of each sample."""
    for each in walk([term], lambda each: is_pair(each) and each.elementwise and each not in known):
        if each not in known:
            inner = hash((each.op, *map(known.get, each.args))) if each.elementwise else each
            known[each] = inner if is_pair(each) else each.sides
    return known[term]


def zipped(terms: Sequence[Node]) -> Node | None:
    """One vector whose entries are these numbers, or one number if they are all the same."""
    first = terms[0]
    if all(term is first for term in terms):
        return first
    sides = {term.sides for term in terms}
    if not any(sides):
        return constant([term.data for term in terms])
    if sides in ({X}, {Y}):
        quantity = zipped([term.args[0] for term in terms])
        return quantity and of_side(first.sides, quantity)
    if all(term.op == "take" and term.args == first.args for term in terms):
        return take(first.args[0], np.array([term.data for term in terms]))
    if all(term.elementwise and term.op == first.op and (is_pair(term) or not term.data) for term in terms):
        args = [zipped(column) for column in zip(*(term.args for term in terms), strict=True)]
        return None if None in args else apply(first.op, *args, dtype=first.dtype)  # type: ignore[arg-type]
    if PAIR in sides or {X, Y} <= sides:
        return None
    return node("join", terms, (len(terms),), np.result_type(*(term.dtype for term in terms)))


def rolled(root: Node) -> Node:
    """With each chain of like terms, as a loop over columns leaves behind, turned into a reduction."""
    nodes = walk([root])
    users = Counter(arg for each in nodes if is_pair(each) for arg in each.args)

    def links(each: Node) -> np.ufunc | None:
        op = np.add if each.op is np.subtract else each.op
        return op if op in NEUTRAL and is_pair(each) and not each.shape else None

    inside = {
        a for each in nodes if links(each) for a in each.args[:1] if links(a) is links(each) and users[a] == 1
    }
    new: dict[Node, Node] = {}
    known: dict[Node, Hashable] = {}
    for each in nodes:
        new[each] = each.with_args([new[arg] for arg in each.args]) if is_pair(each) else each
        if (op := links(each)) and each not in inside:
            terms, link = [], each
            while link is each or link in inside:
                term = new[link.args[1]]
                terms.append(apply(np.negative, term) if link.op is np.subtract else term)
                link = link.args[0]
            new[each] = _gathered(op, [new[link], *terms[::-1]], known) or new[each]
    return new[root]


def _gathered(op: np.ufunc, terms: list[Node], known: dict[Node, Hashable]) -> Node | None:
    groups: dict[Hashable, list[Node]] = defaultdict(list)
    for term in terms:
        if term.number != NEUTRAL[op]:
            groups[_likeness(term, known)].append(term)
    parts: list[Node] = []
    for group in groups.values():
        vector = zipped(group) if len(group) >= SHORTEST_LOOP and is_pair(group[0]) else None
        parts += [reduce(op, vector)] if vector and vector.shape else group
    if len(parts) == sum(map(len, groups.values())):
        return None
    return fold(lambda total, part: apply(op, total, part, dtype=FLOAT), parts)


# A longer sum of products is no quicker than a loop over the columns.
MOST_PRODUCTS = 6
Product = tuple[float, Node | None, Node | None]


def separated(term: Node) -> list[Product] | None:
    """A polynomial as a short sum of factor × (a quantity of x) × (one of y). None stands for one."""
    if term.number is not None:
        return [(term.number, None, None)]
    if not is_pair(term):
        own = term.args[0] if term.sides else term
        return [(1.0, None, own) if term.sides == Y else (1.0, own, None)]
    op, args = term.op, term.args
    if op is np.divide and not is_pair(args[1]):
        op, args = np.multiply, (args[0], apply(np.divide, 1.0, args[1]))
    truths = all(arg.dtype == BOOL for arg in args)
    known = (np.logical_and, np.logical_or, np.not_equal, np.equal) if truths else ()
    if op not in (np.add, np.subtract, np.negative, np.positive, np.multiply, np.square, *known):
        return None
    a, b = separated(args[0]), separated(args[-1])
    if a is None or b is None:
        return None
    both = [(c * d, _times(f, h), _times(g, k)) for c, f, g in a for d, h, k in b]
    # How much there is of 1, a, b and ab.
    shares: dict[Any, tuple[int, ...]] = {
        np.add: (0, 1, 1, 0), np.subtract: (0, 1, -1, 0), np.negative: (0, -1, 0, 0),
        np.positive: (0, 1, 0, 0),        np.logical_or: (0, 1, 1, -1), np.not_equal: (0, 1, 1, -2),
        np.equal: (1, -1, -1, 2),
    }  # fmt: skip
    totals: dict[tuple[Node | None, Node | None], float] = defaultdict(float)
    factors: list[list[Product]] = [[(1.0, None, None)], a, b, both]
    for share, products in zip(shares.get(op, (0, 0, 0, 1)), factors, strict=True):
        for factor, f, g in products if share else ():
            totals[f, g] += share * factor
    return [(factor, f, g) for (f, g), factor in totals.items()] if len(totals) <= MOST_PRODUCTS else None


def _times(a: Node | None, b: Node | None) -> Node | None:
    if a and b and a.dtype == b.dtype == BOOL:
        return a if a is b else apply(np.logical_and, a, b)
    return apply(np.multiply, a, b) if a and b else a or b


def bilinear_form(a: Node, b: Node) -> tuple[Node, Array] | None:
    """For (M u(x))·u(y) and (M u(x) − M u(y))·(u(x) − u(y)), in any order: u and M."""
    for mapped, plain in ((a, b), (b, a)):
        if mapped.op is np.subtract and plain.op is np.subtract:
            image, quantity = shared_quantity(*mapped.args), shared_quantity(*plain.args)
            if mapped.args[0].sides != plain.args[0].sides:
                continue
        elif {mapped.op, plain.op} == {"x", "y"}:
            image, quantity = mapped.args[0], plain.args[0]
        else:
            continue
        if image and quantity and image.op == "matmul":
            for matrix, vector in (image.args, image.args[::-1]):
                if vector is quantity and matrix.op == "constant" and len(matrix.shape) == 2:
                    return quantity, matrix.data
    return None


def as_squared_distance(a: Node, b: Node) -> Node | None:
    """(x − y)ᵀM(x − y) as ±‖Lx − Ly‖², where ±M = LᵀL: one sum over columns in place of two."""
    if a.op is not np.subtract or not (form := bilinear_form(a, b)):
        return None
    quantity, matrix = form
    sign = 1.0 if matrix[0, 0] > 0 else -1.0
    try:
        root = np.linalg.cholesky(sign * (matrix + matrix.T) / 2)
    except np.linalg.LinAlgError:
        return None
    image = node("matmul", [quantity, constant(root)], quantity.shape, FLOAT, IN_ANY_ORDER)
    gap = apply(np.subtract, of_side(X, image), of_side(Y, image))
    return apply(np.multiply, sign, reduce(np.add, apply(np.square, gap)))
