"""The nodes of a formula. Equal nodes are one object, so `is` compares them.

A formula has two levels. Below, nodes compute from one sample, with any of numpy's operations. The nodes
`x` and `y` take such a quantity from the first or the second sample. Above them there are only elementwise
operations and reductions of vectors, which is what makes a formula easy to compile, prove and export.

    op          args             data
    a ufunc     its operands     a function of `math` that the user called in its place, or None
    where       if, then, else
    reduce      a vector         np.add, np.multiply, np.maximum or np.minimum
    constant                     the number or array
    x, y        a quantity
    block       x(rows), y(rows) a function of two sets of rows that has no formula
    sample
    take        an array         positions in the flattened array
    join        arrays           (laid end to end)
    matmul      two arrays       IN_ANY_ORDER, if the user did not write it and so knows no ties in it
    call        its arguments    a Call: any function of one sample
    batch       rows             a function of all rows at once
    stack       rows             (which hold an array each)
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from kernelreg.data.samples import Array, frozen

# What a node depends on: nothing, one side, both, or the sample below an `x` or a `y`.
NOTHING, X, Y, PAIR, SAMPLE = range(5)
FLOAT, BOOL, OBJECT = np.dtype(np.float64), np.dtype(bool), np.dtype(object)
COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
LOGICAL = (np.logical_and, np.logical_or, np.logical_not)
IN_ANY_ORDER = "in any order"

Shape = tuple[int, ...]


@dataclass(eq=False, repr=False)
class Node:
    op: Any  # a ufunc, or one of the words above
    args: tuple["Node", ...]
    shape: Shape
    dtype: np.dtype[Any]
    data: Any
    sides: int

    @property
    def elementwise(self) -> bool:
        return self.op == "where" or isinstance(self.op, np.ufunc)

    @property
    def number(self) -> float | None:
        """Its value, if it is one constant number."""
        return float(self.data) if self.op == "constant" and not self.shape else None

    def with_args(self, args: Sequence["Node"]) -> "Node":
        """The same operation on other arguments."""
        if tuple(args) == self.args:
            return self
        if self.elementwise:
            return apply(self.op, *args, dtype=self.dtype, data=self.data)
        return node(self.op, args, self.shape, self.dtype, self.data)


_known: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


def _key(data: Any) -> Hashable:
    if isinstance(data, np.ndarray) and data.dtype != object:
        return data.shape, data.dtype, data.tobytes()
    if isinstance(data, float | int | np.generic | slice):
        return repr(data)
    if isinstance(data, list | tuple):
        return type(data), *map(_key, data)
    return data if isinstance(data, Hashable) else id(data)  # which the node keeps alive


def node(
    op: np.ufunc | str, args: Sequence[Node], shape: Shape, dtype: np.dtype[Any], data: Any = None
) -> Node:
    sides = SAMPLE * (op == "sample")
    for arg in args:
        sides |= arg.sides
    if op in ("x", "y"):
        sides = X if op == "x" else Y
    elif sides in (X, Y):  # work on one sample goes below its side
        return of_side(sides, node(op, [a.args[0] if a.sides else a for a in args], shape, dtype, data))
    key = op, *args, shape, dtype, _key(data)
    return _known.get(key) or _known.setdefault(key, Node(op, tuple(args), shape, dtype, data, sides))


def of_side(side: int, quantity: Node) -> Node:
    if not quantity.sides:
        return quantity
    return node("x" if side == X else "y", [quantity], quantity.shape, quantity.dtype)


def constant(value: Any) -> Node:
    array = np.asarray(value)
    return node("constant", (), array.shape, array.dtype, frozen(array) if array.shape else value)


def apply(
    op: np.ufunc | str, *operands: Node | float, dtype: np.dtype[Any] | None = None, data: Any = None
) -> Node:
    """An elementwise operation, in one spelling where there are several of the same value."""
    args = [a if isinstance(a, Node) else constant(a) for a in operands]
    dtype = dtype or (BOOL if op in COMPARISONS or op in LOGICAL else FLOAT)
    first, last = args[0], args[-1]
    if not any(arg.sides for arg in args):
        with np.errstate(all="ignore"):
            values = (arg.data for arg in args)
            return constant(np.asarray(np.where(*values) if isinstance(op, str) else op(*values), dtype)[()])
    if (op is np.multiply and first is last) or (op is np.power and last.number == 2):
        return apply(np.square, first, dtype=dtype)
    if op is np.power and last.number == 0.5:
        return apply(np.sqrt, first, dtype=dtype)
    if op is np.square and first.op is np.absolute:
        return apply(np.square, *first.args, dtype=dtype)
    if op is np.square and first.op is np.sqrt and is_nonnegative(first.args[0]):
        return first.args[0]
    if (
        op in (np.square, np.absolute, np.cos, np.cosh)
        and first.op is np.subtract
        and first.args[0].sides == Y
    ):
        args = [first.with_args(first.args[::-1])]
    if op in (np.add, np.multiply, np.equal, np.not_equal) and (first.sides, last.sides) == (Y, X):
        args.reverse()
    shapes = {arg.shape for arg in args} - {()}
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
    return node(op, args, shape, dtype, data)


def reduce(ufunc: np.ufunc, array: Node, dtype: np.dtype[Any] = FLOAT) -> Node:
    if not array.sides:
        return constant(ufunc.reduce(array.data, axis=None))
    if array.sides == PAIR and array.shape:  # from here on, all arrays in it are vectors of one length
        array = rearranged(array, None)
    return node("reduce", [array], (), dtype, ufunc) if array.shape else array


def squared_length(vector: Node) -> Node:
    vector = vector if vector.dtype == FLOAT else apply(np.positive, vector)
    return node("matmul", [vector, vector], (), FLOAT, IN_ANY_ORDER)


def take(array: Node, positions: Array) -> Node:
    """The entries of a constant or of one sample's array at these flat positions."""
    if not array.sides:
        return constant(np.ravel(array.data)[positions])
    if array.sides != SAMPLE:
        return of_side(array.sides, take(array.args[0], positions))
    if array.op == "take":
        return take(array.args[0], array.data.ravel()[positions])
    if positions.shape == array.shape and (positions.ravel() == np.arange(positions.size)).all():
        return array
    return node("take", [array], positions.shape, array.dtype, frozen(positions))


def positions_in(shape: Shape) -> Array:
    return np.arange(int(np.prod(shape))).reshape(shape)


def rearranged(array: Node, positions: Array | None) -> Node:
    """`take` on any node, by taking from its leaves. With no positions, all entries as a vector."""

    def change(each: Node, args: list[Node]) -> Node:
        if not each.shape or each.sides == PAIR:
            return each.with_args(args)
        if each.shape == array.shape and (positions is not None or len(each.shape) == 1):
            return each if positions is None else take(each, positions)
        spread = np.broadcast_to(positions_in(each.shape), array.shape).ravel()
        return take(each, spread if positions is None else np.asarray(spread[positions]))

    return rebuilt(array, change, lambda each: bool(each.shape) and each.sides == PAIR)


def is_pair(each: Node) -> bool:
    return each.sides == PAIR


def walk(roots: Iterable[Node], enter: Callable[[Node], bool] = is_pair) -> list[Node]:
    """Each node once, after its arguments. Only those of the nodes that `enter` accepts are visited."""
    done: dict[Node, None] = {}
    pending = [(root, False) for root in roots][::-1]
    while pending:  # an unrolled loop is too deep for recursion
        each, opened = pending.pop()
        if opened or not each.args or not enter(each):
            done[each] = None
        elif each not in done:
            pending.append((each, True))
            pending.extend((arg, False) for arg in reversed(each.args) if arg not in done)
    return list(done)


def rebuilt(
    root: Node, change: Callable[[Node, list[Node]], Node], enter: Callable[[Node], bool] = is_pair
) -> Node:
    """From the leaves up: `change` gets each node and its new arguments."""
    new: dict[Node, Node] = {}
    for each in walk([root], enter):
        new[each] = change(each, [new[arg] for arg in each.args] if enter(each) else list(each.args))
    return new[root]


def substituted(root: Node, values: dict[Node, Node]) -> Node:
    return rebuilt(
        root,
        lambda each, args: values.get(each) or each.with_args(args),
        lambda each: is_pair(each) and each not in values,
    )


def is_nonnegative(each: Node) -> bool:
    """By its form alone."""
    if each.op == "constant":
        return bool(np.all(np.asarray(each.data) >= 0))
    if each.op in (np.add, np.multiply, np.divide, "reduce", "x", "y"):
        return all(map(is_nonnegative, each.args))
    square = each.op == "matmul" and not each.shape and each.args[0] is each.args[1]
    return square or each.dtype == BOOL or each.op in (np.square, np.absolute, np.sqrt, np.exp)


def measure(each: Node) -> tuple[str, Node] | None:
    """For ‖u − v‖², ‖u − v‖₁ and u·v, of one quantity of both samples: which it is, and the quantity."""
    if each.op != "reduce" or each.data is not np.add:
        return None
    term = each.args[0]
    name = {np.square: "‖x − y‖²", np.absolute: "‖x − y‖₁", np.multiply: "x·y", np.logical_and: "x·y"}.get(
        term.op
    )
    pair = term if name == "x·y" else term.args[0]
    if name and (pair is term or pair.op is np.subtract) and (quantity := shared_quantity(*pair.args)):
        return name, quantity
    return None


def shared_quantity(first: Node, second: Node) -> Node | None:
    """The quantity that these are, if one is it of x and the other of y."""
    same = {first.sides, second.sides} == {X, Y} and first.args[0] is second.args[0]
    return first.args[0] if same else None
