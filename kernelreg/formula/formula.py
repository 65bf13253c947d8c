"""A traced kernel, and its values by numpy: the reference that compiled code is held to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelreg.data import geometry
from kernelreg.data.samples import Array, Bundle, Prepared, count, is_sparse, spans
from kernelreg.formula.nodes import (
    BOOL,
    OBJECT,
    PAIR,
    SAMPLE,
    Node,
    X,
    measure,
    node,
    reduce,
    squared_length,
    walk,
)
from kernelreg.formula.replay import in_order, replay
from kernelreg.formula.sparse import Entries

THE_SAMPLE = node("sample", (), (), OBJECT)
MEASURES = {
    "‖x − y‖²": geometry.squared_distances,
    "‖x − y‖₁": geometry.manhattan_distances,
    "x·y": geometry.dots,
}
# Numbers in one of the reference's temporaries.
AT_ONCE = 2**16


def _is_stored(each: Node) -> bool:
    """Whether a quantity is worked out once and kept. The others follow from these in no time."""
    return each.op in ("sample", "batch", "stack", "call") or (each.op == "matmul" and bool(each.shape))


class Formula:
    """Its `terms` are what it needs of each row. All values are computed from those."""

    def __init__(self, root: Node, guards: Sequence[Node] = ()) -> None:
        """`guards` are quantities whose shapes the trace relied on."""
        self.root, self.guards, self.nodes = root, guards, walk([root])
        self.leaves = [each for each in self.nodes if each.op in ("x", "y")]
        below = walk((leaf.args[0] for leaf in self.leaves), lambda each: not _is_stored(each))
        self.stored = [each for each in below if each.sides == SAMPLE and _is_stored(each)]
        self._up_to_terms = walk([*self.stored, *guards], lambda _: True)
        # Whether numpy is nearly as quick with it as compiled code is.
        self.is_of_measures = all(measure(each) for each in self.nodes if each.op == "reduce")
        self.blocks = [each for each in self.nodes if each.op == "block"]

    def terms(self, rows: Prepared) -> Bundle:
        """The rows themselves, then each stored quantity. Unfit if their shapes are not the traced ones."""
        known = in_order(self._up_to_terms, {THE_SAMPLE: rows})
        return Bundle(rows, *map(known.get, self.stored))

    def quantities(self, nodes: Sequence[Node], terms: Bundle) -> list[Any]:
        """The values of any nodes that follow from the stored ones."""
        found = replay(nodes, dict(zip(self.stored, terms.parts[1:], strict=True)))
        return [
            Entries(value) if is_sparse(value) and each.dtype != OBJECT else value
            for each, value in zip(nodes, found, strict=True)
        ]

    def _at_leaves(self, A: Bundle, B: Bundle) -> dict[Node, Any]:
        known: dict[Node, Any] = {}
        for terms, op in ((A, "x"), (B, "y")):
            leaves = [leaf for leaf in self.leaves if leaf.op == op]
            known |= zip(leaves, self.quantities([leaf.args[0] for leaf in leaves], terms), strict=True)
        return known

    def _on_pairs(self, known: dict[Node, Any], whole: dict[Node, Array], a: Array, b: Array) -> Array:
        """For row a[i] with row b[i]. `whole` has the nodes that are known for each pair already."""
        needed = walk([self.root], lambda each: each.sides == PAIR and each not in whole)
        leaves = [each for each in needed if each in known]
        values = np.empty(len(a))
        for part in spans(len(a), AT_ONCE // max([1, *(_row_size(known[leaf]) for leaf in leaves)]) + 1):
            at = {leaf: _rows(known[leaf], (a if leaf.sides == X else b)[part]) for leaf in leaves}
            values[part] = replay([self.root], at | {each: v[part] for each, v in whole.items()})[0]
        return values

    def paired(self, A: Bundle, B: Bundle) -> Array:
        """Between each row of A and the row of B in the same place."""
        known, rows = self._at_leaves(A, B), np.arange(len(A))
        whole = {each: each.data.paired(*map(known.get, each.args)) for each in self.blocks}
        for each in self.nodes if A is B else ():
            if found := measure(each):
                quantity = found[1]
                squares = reduce(np.add, quantity) if quantity.dtype == BOOL else squared_length(quantity)
                whole[each] = self.quantities([squares], A)[0] if found[0] == "x·y" else np.zeros(len(A))
        return self._on_pairs(known, whole, rows, rows)

    def block(self, A: Bundle, B: Bundle) -> Array:
        known = self._at_leaves(A, B)
        whole = {each: each.data.block(*map(known.get, each.args)).ravel() for each in self.blocks}
        for each in self.nodes:
            if found := measure(each):
                sides = (
                    leaf for op in "xy" for leaf in self.leaves if (leaf.op, *leaf.args) == (op, found[1])
                )
                whole[each] = MEASURES[found[0]](*(_table(known[leaf]) for leaf in sides)).ravel()
        pairs = np.indices((len(A), len(B))).reshape(2, -1)
        return self._on_pairs(known, whole, *pairs).reshape(len(A), len(B))


def _table(values: Any) -> Any:
    if isinstance(values, Entries):
        values = values.dense() if values.fill.any() else values.table
    if is_sparse(values):
        return type(values)((values.data.astype(float), values.indices, values.indptr), shape=values.shape)
    return values.astype(np.float64, copy=False)


def _rows(values: Any, index: Array) -> Any:
    return Entries(values.table[index], values.fill) if isinstance(values, Entries) else values[index]


def _row_size(values: Any) -> int:
    size: int = values.table.nnz if isinstance(values, Entries) else values.size
    return size // max(1, count(values.table if isinstance(values, Entries) else values))
