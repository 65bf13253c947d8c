"""The kernel matrix of a set of variables, as the working-set route uses it: blocks and products."""

from typing import Any

import numpy as np

from kernelreg.data.samples import Array, count
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.stored import gather, row_sum
from kernelreg.evaluation.tiles import Source
from kernelreg.parallel.forking import cached_property


class Matrix:
    """Computes what it is asked for, and keeps nothing."""

    def __init__(self, evaluator: Evaluator, rows: Array, budget: int) -> None:
        self.evaluator, self.rows, self.budget = evaluator, rows, budget
        self.room = budget  # bytes for a working set's block

    @cached_property
    def columns(self) -> Any:
        everyone = len(self.rows) == count(self.evaluator.rows) and (np.diff(self.rows) == 1).all()
        return self.evaluator.rows if everyone else self._take(slice(None))

    def _take(self, index: Array | slice) -> Any:
        return self.evaluator.rows[self.rows[index]]

    def source(self, index: Array) -> Source:
        """For SMO on these variables."""
        return self.evaluator.source(self.rows[index]) or Source.of_matrix(
            self.block(index), np.arange(len(index))
        )

    def block(self, index: Array) -> Array:
        """K[index][:, index]"""
        part = self._take(index)
        return self.evaluator.fill(part, part)

    def times(self, index: Array, weights: Array) -> Array:
        """K[:, index] @ weights, in float64."""
        return self.evaluator.sums(
            self._take(index), self.evaluator.encode_weights(weights[:, None]), self.columns
        )[:, 0]

    def subset(self, index: Array) -> "Matrix":
        return matrix_of(self.evaluator, self.rows[index], self.budget)


class Cached(Matrix):
    """Keeps the rows that were used last, within its budget."""

    def __init__(self, evaluator: Evaluator, rows: Array, budget: int) -> None:
        size, row_bytes = len(rows), len(rows) * evaluator.dtype.itemsize
        # A cache that cannot hold every row leaves part of the budget to the subsets' own caches.
        self.capacity = size if size * row_bytes <= budget else budget * 2 // 3 // row_bytes
        super().__init__(evaluator, rows, budget - self.capacity * row_bytes)
        self.room = budget // 4
        self.store = np.empty((self.capacity, size), evaluator.dtype)
        self.slot = np.full(size, -1)
        self.owner, self.last_used = np.full(self.capacity, -1), np.zeros(self.capacity, np.int64)
        self.clock = 0

    def block(self, index: Array) -> Array:
        slots = self.slot[index]
        known, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        block = np.empty((len(index), len(index)), self.evaluator.dtype)
        block[known] = gather(self.store, slots[known], index)
        block[:, known] = block[known].T
        block[missing[:, None], missing] = super().block(index[missing])
        return block

    def times(self, index: Array, weights: Array, columns: Array | None = None) -> Array:
        if len(index) > self.capacity:  # keeping these would only push each other out
            known = self.slot[index] >= 0
            computed = super().times(index[~known], weights[~known])
            return (
                self.times(index[known], weights[known], columns)
                + computed[slice(None) if columns is None else columns]
            )
        return row_sum(self.store, self._fetch(index), weights, columns)

    def _fetch(self, index: Array) -> Array:
        self.clock += 1
        slots = self.slot[index]
        self.last_used[slots[slots >= 0]] = self.clock
        missing = index[slots < 0]
        if len(missing):
            oldest = np.argsort(self.last_used, kind="stable")[: len(missing)]
            evicted = self.owner[oldest]
            self.slot[evicted[evicted >= 0]] = -1
            self.evaluator.fill(self._take(missing), self.columns, self.store, oldest)
            self.slot[missing], self.owner[oldest], self.last_used[oldest] = oldest, missing, self.clock
        return self.slot[index]

    def subset(self, index: Array) -> Matrix:
        return Window(self, index) if len(index) <= self.capacity else super().subset(index)


class Window(Matrix):
    """A subset whose rows all fit in its parent's cache, where the parent will need them anyway."""

    def __init__(self, parent: Cached, index: Array) -> None:
        super().__init__(parent.evaluator, parent.rows[index], parent.budget)
        self.parent, self.index, self.room = parent, index, parent.room

    def block(self, index: Array) -> Array:
        return self.parent.block(self.index[index])

    def times(self, index: Array, weights: Array) -> Array:
        return self.parent.times(self.index[index], weights, self.index)

    def subset(self, index: Array) -> Matrix:
        return Window(self.parent, self.index[index])


class Repeated(Matrix):
    """Variables that share rows, as in ν-regression: each row is computed once."""

    def __init__(self, distinct: Matrix, position: Array) -> None:
        super().__init__(distinct.evaluator, distinct.rows[position], distinct.budget)
        self.distinct, self.position, self.room = distinct, position, distinct.room

    def block(self, index: Array) -> Array:
        return self.distinct.block(self.position[index])

    def times(self, index: Array, weights: Array) -> Array:
        merged = np.bincount(self.position[index], weights)
        moved = np.flatnonzero(merged)
        return self.distinct.times(moved, merged[moved])[self.position]

    def subset(self, index: Array) -> Matrix:
        kept, position = np.unique(self.position[index], return_inverse=True)
        return Repeated(self.distinct.subset(kept), position)


def matrix_of(evaluator: Evaluator, rows: Array, budget: int, repeated: bool = False) -> Matrix:
    """The matrix of these training rows, with at most `budget` bytes of cache."""
    if repeated:
        distinct, position = np.unique(rows, return_inverse=True)
        return Repeated(matrix_of(evaluator, distinct, budget), position)
    return (Matrix if evaluator.cheap else Cached)(evaluator, rows, budget)
