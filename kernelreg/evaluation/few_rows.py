"""Weighted sums for a few new rows, where each Python call counts.

A tile for one row would waste its other lanes. So the evaluator's own rows lie in tiles beforehand, and its
formula is turned round. That is the same arithmetic at the same precision, so a row gets the values that it
gets in a batch, but for the order of a sum.
"""

from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Bundle
from kernelreg.evaluation.compiled import Compiled
from kernelreg.evaluation.lanes import padded
from kernelreg.formula.nodes import Node, X, Y, constant, is_pair, of_side, rebuilt, reduce, walk
from kernelreg.formula.replay import in_order


class FewRows:
    """For dense rows, and a formula without given blocks. A sum that it cannot vouch for is not finite."""

    def __init__(self, usual: Compiled, weights: Any) -> None:
        formula, self.count = usual.formula, weights.shape[0]
        root = rebuilt(usual.root, _turned, lambda each: is_pair(each) and each.op != "entry")
        self.evaluator = turned = Compiled(formula, usual.blocks, usual.terms, usual.precision, root, {})
        self.laid = turned.laid(turned.encode(usual.terms))
        self.order = walk(turned.listing.dense, lambda each: each not in formula.stored)
        self.weights = weights.toarray() if weights.shape[1] <= 32 else weights.tocsc()

    def __call__(self, terms: Bundle) -> Array:
        turned, n = self.evaluator, len(terms)
        known = in_order(self.order, dict(zip(turned.formula.stored, terms.parts[1:], strict=True)))
        table = np.empty((n, turned.listing.width), turned.dtype)
        for quantity, first in turned.listing.dense.items():
            numbers = known[quantity].reshape(n, -1)
            table[:, first : first + numbers.shape[1]] = numbers
        turned.run(table, np.arange(n), self.laid, values := np.empty((n, padded(self.count)), turned.dtype))
        return np.asarray(values[:, : self.count].astype(np.float64, copy=False) @ self.weights)


def _turned(each: Node, args: list[Node]) -> Node:
    """With x and y exchanged, and with zeros added up like any other number."""
    if each.op == "entry":
        return constant(0.0) if each.data == "zero" else _turned(args["xy".index(each.data)], [])
    if each.op in ("x", "y"):
        return of_side(Y if each.op == "x" else X, each.args[0])
    return reduce(np.add, args[0]) if each.op == "sparse" else each.with_args(args)
