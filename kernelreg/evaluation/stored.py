"""Kernel values that are already in memory."""

import numpy as np

from kernelreg.data.samples import Array, count, dense, spans
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.jit import jit
from kernelreg.evaluation.tiles import Source
from kernelreg.parallel.threads import spread

# Values added up in one thread's task.
TASK = 2**21


class Stored(Evaluator):
    """Reads a Gram matrix. Its rows are row numbers."""

    cheap, cost = True, 0.3

    def __init__(self, gram: Array, rows: Array, source: Evaluator | None = None) -> None:
        self.gram, self.terms, self._source = gram, rows, source
        self.precision, self.dtype, self.threaded = source.precision if source else "exact", gram.dtype, True

    @staticmethod
    def of(source: Evaluator) -> "Stored":
        """All of another evaluator's values, each computed once."""
        return Stored(source.mirrored(), np.arange(count(source.terms)), source)

    @property
    def computing(self) -> Evaluator:
        return self._source or self

    def encode(self, terms: Array) -> Array:
        return terms.reshape(-1).astype(np.intp, copy=False)

    def source(self, rows: Array) -> Source:
        return Source.of_matrix(self.gram, self.rows[rows])

    def values(self, A: Array, B: Array) -> Array:
        return gather(self.gram, A, B)

    def sums(self, A: Array, weights: Array, B: Array) -> Array:
        weights = dense(weights)
        return np.column_stack([row_sum(self.gram, A, column.copy(), B) for column in weights.T])


def gather(store: Array, slots: Array, columns: Array) -> Array:
    """store[slots][:, columns]"""
    picked = np.empty((len(slots), len(columns)), store.dtype)
    _pick(picked, store, slots, columns)
    return picked


@jit
def _pick(picked: Array, store: Array, slots: Array, columns: Array) -> None:
    for k in range(len(slots)):
        row = store[slots[k]]
        for t in range(len(columns)):
            picked[k, t] = row[np.uint64(columns[t])]


def row_sum(store: Array, slots: Array, weights: Array, columns: Array | None) -> Array:
    """weights @ store[slots][:, columns]"""
    width = store.shape[1]
    if columns is not None and 4 * len(columns) < width:
        total = np.zeros(len(columns))
        _add_rows(total, store, slots, weights, 0, columns)
        return total
    total = np.zeros(width)  # reading whole rows in order is quicker than picking most of their entries
    parts = spans(width, max(2048, TASK // max(1, len(slots))))
    spread(lambda part: _add_rows(total[part], store, slots, weights, part.start, slots[:0]), parts)
    return total if columns is None else total[columns]


@jit
def _add_rows(total: Array, store: Array, slots: Array, weights: Array, first: int, columns: Array) -> None:
    """From these columns or, if there are none, from the consecutive ones that start at `first`."""
    for k in range(len(slots)):
        row, weight = store[slots[k], first:], weights[k]
        if len(columns):
            for t in range(len(total)):
                total[t] += weight * row[np.uint64(columns[t])]
        else:
            for t in range(len(total)):
                total[t] += weight * row[t]
