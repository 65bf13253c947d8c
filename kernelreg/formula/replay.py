"""Working out nodes with numpy, for many rows at once, with the ties and rounding that one row would have."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array, Prepared, each, is_sparse, objects
from kernelreg.formula import sparse
from kernelreg.formula.nodes import BOOL, FLOAT, OBJECT, PAIR, Node, walk
from kernelreg.formula.sparse import Entries, as_dense

# These do to each row of a table, along axis=-1, exactly what they do to one vector.
ALONG_AN_AXIS = (
    *(np.sort, np.argsort, np.cumsum, np.cumprod, np.diff, np.std, np.var, np.median, np.ptp),
    *(np.argmax, np.argmin, np.fft.fft, np.fft.rfft),
)


class Unfit(Exception):
    """These rows are not like those that the formula was traced on."""


class Slot(NamedTuple):
    """Stands for one of a call's node arguments."""

    position: int


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    options: tuple[tuple[str, Any], ...] = ()

    def __call__(self, *values: Any) -> Any:
        def filled(item: Any) -> Any:
            if isinstance(item, Slot):
                return values[item.position]
            return type(item)(map(filled, item)) if type(item) in (list, tuple) else item

        return self.function(*map(filled, self.args), **{name: filled(item) for name, item in self.options})


def replay(nodes: Iterable[Node], known: dict[Node, Any]) -> list[Any]:
    """Each node's value for every row, given those in `known`, to which they are added."""
    nodes = list(nodes)
    in_order(walk(nodes, lambda node: node not in known), known)
    return [known[node] for node in nodes]


@np.errstate(all="ignore")
def in_order(nodes: Iterable[Node], known: dict[Node, Any]) -> dict[Node, Any]:
    """`known`, with these nodes added. Each comes after its arguments."""
    for node in nodes:
        if node.op == "constant":
            known[node] = node.data
        elif node not in known:
            values = [known[arg] for arg in node.args]
            if node.op != "batch":
                values = [Entries(value) if is_sparse(value) else value for value in values]
            known[node] = (_elementwise if node.elementwise else OPERATIONS[str(node.op)])(node, *values)
    return known


def _elementwise(node: Node, *values: Any) -> Any:
    function: Any = np.where if node.op == "where" else node.op
    dtype = FLOAT if node.sides == PAIR and node.dtype != BOOL else node.dtype
    if node.data and node.sides != PAIR and len(values) == 1:
        with suppress(ArithmeticError, ValueError):  # `math` raises where numpy gives NaN
            return np.fromiter(map(node.data, values[0].tolist()), dtype)

    def compute(*operands: Any) -> Array:
        if dtype == FLOAT and node.args[0].dtype.kind != "c":
            operands = tuple(np.asarray(each, FLOAT) for each in operands)
        return np.asarray(function(*operands), dtype)

    operands = []
    for arg, value in zip(node.args, values, strict=True):
        missing = len(node.shape) - len(arg.shape)
        if arg.sides and (missing or (isinstance(value, Entries) and arg.shape != node.shape)):
            value = as_dense(value)[(slice(None), *[None] * missing)]
        operands.append(value)
    if any(isinstance(value, Entries) for value in operands):
        return sparse.elementwise(compute, operands)
    return compute(*operands)


def _flat(node: Node, values: Any) -> Array:
    values = as_dense(values)
    return np.asarray(values).reshape(len(values), math.prod(node.shape))


def _is_wide(values: Any) -> bool:
    """Narrower sparse rows are added up in full, since the zeros decide the order of numpy's sum."""
    return isinstance(values, Entries) and values.table.shape[1] > 512


def _reduce(node: Node, values: Any) -> Any:
    if node.data is np.add and (_is_wide(values) or (isinstance(values, Entries) and node.dtype.kind != "f")):
        return values.sums().astype(node.dtype, copy=False)
    flat = np.ascontiguousarray(_flat(node.args[0], values))  # numpy then sums each row as it would alone
    if flat.dtype == BOOL and node.data is np.add:  # ten times quicker than adding them up
        return np.bitwise_count(np.packbits(flat, axis=1)).sum(
            axis=1, dtype=FLOAT if node.sides == PAIR else node.dtype
        )
    return np.asarray(node.data.reduce(flat, axis=1, dtype=FLOAT if node.sides == PAIR else node.dtype))


def _take(node: Node, values: Any) -> Any:
    if isinstance(values, Entries):
        chosen = values.columns(node.data.ravel())
        return chosen if len(node.shape) == 1 else chosen.dense().reshape(-1, *node.shape)
    return _flat(node.args[0], values).take(node.data, axis=1)


def _join(node: Node, *values: Any) -> Array:
    pieces = [_flat(a, v) if a.sides else np.ravel(v) for a, v in zip(node.args, values, strict=True)]
    rows = next(len(piece) for piece in pieces if piece.ndim == 2)
    return np.hstack([np.broadcast_to(p, (rows, p.shape[-1])) for p in pieces], dtype=node.dtype)


def _matmul(node: Node, a: Any, b: Any) -> Any:
    left, right = node.args
    if node.data and node.shape:
        return (a.table if isinstance(a, Entries) and not a.fill.any() else as_dense(a)) @ b
    if not node.shape and (_is_wide(a) or _is_wide(b) or (node.data and isinstance(a, Entries))):
        products = sparse.elementwise(partial(np.multiply, dtype=FLOAT), [a, b])
        return products.sums() if isinstance(products, Entries) else products.sum(axis=1)
    for rows, matrix in [(a, b)] if not right.sides else [(b, a.T)] if not left.sides else []:
        if _is_wide(rows) and not rows.fill.any():
            return rows.table @ matrix
    a, b = as_dense(a), as_dense(b)
    if not node.shape:
        return np.vecdot(a.conj() if a.dtype.kind == "c" else a, b)
    product = np.matmul(
        a if len(left.shape) > 1 else a[..., None, :], b if len(right.shape) > 1 else b[..., None]
    )
    return product.reshape(-1, *node.shape)


def results(call: Call, *values: Any) -> Iterator[Any]:
    """Row by row. An exception is a result too: it may lie on a branch that this row does not take."""
    for row in zip(*map(_rows, values), strict=True):
        try:
            yield call(*row)
        except Exception as error:
            yield error


def _rows(values: Any) -> Iterator[Any]:
    if isinstance(values, Entries):
        if not values.fill.any():
            return each(values.table)
        values = values.dense()
    values = values.view()
    values.flags.writeable = False  # other nodes read them too
    return iter(values)  # type: ignore[no-any-return]


def _call(node: Node, *values: Any) -> Array:
    call = node.data
    plain = call.args == (Slot(0),) and len(node.args[0].shape) == 1 and "axis" not in dict(call.options)
    if plain and call.function in ALONG_AN_AXIS:
        return np.asarray(call.function(as_dense(values[0]), axis=-1, **dict(call.options)))
    found = results(call, *values)
    if node.dtype == OBJECT:
        return objects(found)
    failed = np.full(node.shape, np.nan) if node.dtype.kind in "fc" else None
    return stacked(node, [failed if isinstance(result, Exception) else result for result in found])


def _batch(node: Node, rows: Prepared) -> Prepared:
    return node.data(rows)


def stacked(node: Node, rows: Prepared) -> Array:
    """Arrays or numbers, one a row, as one array of the node's shape and kind."""
    try:
        values = np.array(list(rows)) if len(rows) else np.empty((0, *node.shape), node.dtype)
    except ValueError:
        raise Unfit from None
    kinds = {values.dtype.kind, node.dtype.kind}
    if values.shape[1:] != node.shape or (len(kinds) > 1 and not kinds <= set("if")):
        raise Unfit
    if values.dtype.kind in "iu" and np.abs(values).max(initial=0) > 2**53:  # pairs are compared as floats
        raise Unfit
    if values.dtype.kind == "f" and node.dtype.kind == "i" and (values != values.round()).any():
        raise Unfit
    return values


OPERATIONS: dict[str, Callable[..., Any]] = {
    "reduce": _reduce,
    "take": _take,
    "join": _join,
    "matmul": _matmul,
    "call": _call,
    "batch": _batch,
    "stack": stacked,
}
