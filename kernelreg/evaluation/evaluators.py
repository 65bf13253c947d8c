"""The fast evaluators of profile kernels, and the choice among them."""

from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.geometry import is_mostly_unused, on_columns, squared_norms
from kernelreg.data.samples import Array, Prepared, dense, is_sparse, spans
from kernelreg.evaluation import tiles
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.lanes import LANES, aligned, padded
from kernelreg.evaluation.program import Program, trace
from kernelreg.evaluation.tiles import Table, Weights
from kernelreg.kernels.combining.fusion import measure_of
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.profile import DotProduct, Manhattan, ProfileKernel, Radial
from kernelreg.parallel.threads import spread

PRECISIONS = ("float32", "float64", "exact")
# Above this many non-zeros in a dense row, a BLAS product beats the tiles.
BLAS_FROM = 80
# Up to this many non-zeros in a row, a value is quicker to compute than to keep in a cache.
CHEAP_UP_TO = 48
# Nanoseconds in one thread's task. Handing it over takes about a sixth of that.
TASK = 3e5
# Squared norms above this could overflow float32 in an expansion.
LARGEST_NORM = 1e30
_NO_WEIGHTS = Weights(np.empty(0, np.uint64), np.empty(0, np.uint32), np.empty(0), 0)


class Selection(NamedTuple):
    table: Table
    rows: Array


def _median(X: Array) -> Array:
    """Of evenly spaced rows. Unlike a mean it ignores outliers, and turns a common value into zero."""
    sample = X[:: len(X) // 128 + 1]
    return np.array(np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2], np.float64)


class Compiled(Evaluator):
    """Computes distance, profile and weighted sum in one pass through the registers."""

    def __init__(self, kernel: Kernel, rows: Prepared, program: Program, centre: Array | None, stored: float):
        self.program, self.centre, self.precision = program, centre, program.registers.dtype.name
        # For a plain dot product, a weighted sum of kernel rows is one product with a weighted sum of rows.
        self.linear = isinstance(kernel, DotProduct) and not len(program.steps)
        self.cheap, self.cost = self.linear or stored <= CHEAP_UP_TO, 0.3 + 0.02 * stored
        self.used = np.unique(rows.indices) if is_mostly_unused(rows) else None
        if isinstance(kernel, Radial):
            full = centre is not None and 2 * stored > len(centre)
            self.measure = tiles.DIFFERENCES if full else tiles.EXPANSION
        else:
            self.measure = tiles.MANHATTAN if isinstance(kernel, Manhattan) else tiles.DOT
        super().__init__(kernel, rows, program.registers.dtype)

    def encode(self, rows: Prepared) -> Selection:
        table = self._from_sparse(rows) if self.centre is None else self._from_dense(dense(rows))
        if not table.norms.max(initial=0) < LARGEST_NORM:
            raise OverflowError
        return Selection(table, np.arange(len(table.norms)))

    def _table(self, starts: Array, columns: Array, values: Array, width: int) -> Table:
        return Table(starts, columns, values, np.empty(len(starts) - 1, self.dtype), self.measure, width)

    def _from_dense(self, X: Array) -> Table:
        room = X.size + 1  # what is not filled is never touched, so it takes no memory
        arrays = np.empty(len(X) + 1, np.uint64), np.empty(room, np.uint32), np.empty(room, self.dtype)
        table = self._table(*arrays, X.shape[1])
        tiles.compress(np.require(X, np.float64, ["C", "W"]), self.centre, table)
        tiles.set_norms(table)
        return table

    def _from_sparse(self, X: Prepared) -> Table:
        from scipy.sparse import csr_array

        X = X if is_sparse(X) else csr_array(X)
        whole = self._stored_entries(X)
        tiles.set_norms(whole)
        if self.used is None:
            return whole
        return self._stored_entries(on_columns(X, self.used))._replace(norms=whole.norms)

    def _stored_entries(self, X: Prepared) -> Table:
        with np.errstate(over="ignore"):
            values = X.data.astype(self.dtype)
        return self._table(X.indptr.astype(np.uint64), X.indices.astype(np.uint32), values, X.shape[1])

    def take(self, rows: Selection, index: Array | slice) -> Selection:
        return Selection(rows.table, rows.rows[index])

    def encode_weights(self, weights: Any) -> Weights:
        starts, outputs = weights.indptr.astype(np.uint64), weights.indices.astype(np.uint32)
        return Weights(starts, outputs, weights.data.copy(), weights.shape[1])

    def length(self, rows: Selection) -> int:
        return len(rows.rows)

    def values(self, A: Selection, B: Selection) -> Array:
        if len(A.rows) < len(B.rows) and self.measure != tiles.DIFFERENCES:
            return self.values(B, A).T  # making tiles of sparse rows is slow, so the shorter side gets them
        values = aligned(len(A.rows) * padded(len(B.rows)), np.float64)
        self._evaluate(A, _NO_WEIGHTS, B, values, np.empty((0, 0)), slice(0, len(B.rows)))
        return np.reshape(values, (len(A.rows), padded(len(B.rows))))[:, : len(B.rows)]

    def sums(self, A: Selection, weights: Any, B: Selection) -> Array:
        """`weights` is one column, or comes from `encode_weights`."""
        if not isinstance(weights, Weights):
            starts, outputs = np.arange(len(weights) + 1, dtype=np.uint64), np.zeros(len(weights), np.uint32)
            weights = Weights(starts, outputs, weights[:, 0].copy(), 1)
        out = np.empty((weights.width, len(B.rows)))
        if self.linear and (weights.width - 1) * LANES <= len(A.rows):
            vectors = np.zeros((weights.width, A.table.width))
            tiles.add_rows(*A, weights, vectors)
            parts = spans(len(B.rows), int(TASK / self.cost) // (weights.width * LANES) + 1)
            spread(lambda part: tiles.dot_rows(B.table, B.rows[part], vectors, out, part.start), parts)
            return out.T

        def add_up(part: slice) -> None:
            self._evaluate(A, weights, B, aligned(weights.width * LANES, np.float64), out, part)

        spread(add_up, spans(len(B.rows), padded(max(4 * LANES, int(TASK / self.cost) // (len(A.rows) + 1)))))
        return out.T

    def _evaluate(
        self, A: Selection, weights: Weights, B: Selection, sums: Array, out: Array, part: slice
    ) -> None:
        table, rows, width = B.table, B.rows[part], B.table.width
        lines = width
        if width > 4096:  # a wide tile needs only as many lines as it has entries
            lines = min(width, LANES * int((table.starts[rows + 1] - table.starts[rows]).max(initial=0)))
        scratch = aligned((len(self.program.registers) + 2 + lines) * LANES, self.dtype)
        tiles.evaluate(
            self.program, *A, weights, table, rows, scratch, np.empty(width, np.uint32), sums, out, part.start
        )


class Blas(Evaluator):
    """A float32 matrix product, then the profile in numpy: for wide dense rows, and any profile."""

    precision = "float32"
    tile = 2**18  # BLAS repacks both operands for each product, which only a large one repays
    kernel: ProfileKernel

    def __init__(self, kernel: ProfileKernel, rows: Array, centre: Array) -> None:
        self.centre, self.cost = centre, 2 + 0.015 * len(centre)
        super().__init__(kernel, rows, np.float32)

    def encode(self, rows: Prepared) -> Array:
        """Each row, then its squared norm."""
        X = dense(rows)
        encoded = np.empty((len(X), X.shape[1] + 1), np.float32)

        def convert(part: slice) -> None:
            np.subtract(X[part], self.centre, out=encoded[part, :-1], casting="same_kind")
            encoded[part, -1] = squared_norms(encoded[part, :-1])

        with np.errstate(over="ignore", invalid="ignore"):
            spread(convert, spans(len(X), self.tile // encoded.shape[1] + 1))
        if not encoded[:, -1].max(initial=0) < LARGEST_NORM:
            raise OverflowError
        return encoded

    def values(self, A: Array, B: Array) -> Array:
        if len(A) < len(B):
            return self.values(B, A).T  # for a few rows, BLAS is twice as quick this way round
        values = A[:, :-1] @ B[:, :-1].T
        if isinstance(self.kernel, Radial):
            values *= -2
            values += A[:, -1:]
            values += B[:, -1].copy()
            np.maximum(values, 0, out=values)
        return np.asarray(self.kernel.profile(values))


def evaluator(kernel: Kernel, rows: Prepared, precision: str, blas_from: int = BLAS_FROM) -> Evaluator | None:
    """The fastest evaluator in float32 or float64 over these rows, if there is one."""
    if not is_plain_profile(kernel, rows):
        return None
    assert isinstance(kernel, ProfileKernel)
    centre, stored = None, rows.nnz / max(1, rows.shape[0]) if is_sparse(rows) else 0
    if not is_sparse(rows):
        centre = np.zeros(rows.shape[1]) if isinstance(kernel, DotProduct) else _median(rows)
        sample = rows[:: len(rows) // 64 + 1]
        stored = np.count_nonzero(sample != centre) / max(1, len(sample))
    program = trace(kernel.profile, precision)
    try:
        if centre is not None and not isinstance(kernel, Manhattan) and (stored > blas_from or not program):
            return Blas(kernel, rows, centre) if precision == "float32" else None
        return Compiled(kernel, rows, program, centre, stored) if program else None
    except OverflowError:
        return None


def is_plain_profile(kernel: Kernel, rows: Prepared) -> bool:
    """Whether the kernel's blocks are just its profile of one of the known measures, on a table."""
    table = is_sparse(rows) or (isinstance(rows, np.ndarray) and rows.ndim == 2)
    return table and measure_of(kernel) is not None
