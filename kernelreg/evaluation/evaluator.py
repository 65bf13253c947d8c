"""Kernel values between a fixed set of rows and any others, at one precision and in bounded memory."""

from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Prepared, count, spans
from kernelreg.kernels.kernel import TILE, Kernel
from kernelreg.parallel.threads import spread


class Evaluator:
    """Asks the kernel for float64 blocks. `dtype` is the precision in which the solver keeps them."""

    precision = "exact"
    # Whether a value is quicker to compute again than to fetch from a cache.
    cheap = False
    cost = 5.0  # of one value, in rough nanoseconds
    tile = TILE

    def __init__(self, kernel: Kernel, rows: Prepared, dtype: Any = np.float64) -> None:
        self.kernel, self.dtype = kernel, np.dtype(dtype)
        self.size = count(rows)
        self.rows = self.encode(rows)

    def encode(self, rows: Prepared) -> Any:
        """Prepared rows as this evaluator takes them. OverflowError if they exceed its precision."""
        return rows

    def take(self, rows: Any, index: Array | slice) -> Any:
        """Some of the encoded rows."""
        return rows[index]

    def encode_weights(self, weights: Any) -> Any:
        """A CSR matrix of weights in the form that `sums` is quickest with."""
        return weights.toarray() if weights.shape[1] <= 64 else weights

    def length(self, rows: Any) -> int:
        return count(rows)

    def values(self, A: Any, B: Any) -> Array:
        return self.kernel.block(A, B)

    def fill(self, A: Any, B: Any, out: Array, places: Array | None = None) -> Array:
        """Write the kernel's rows for A against B into `out`, at these places or in order."""
        height, width = self.length(A), self.length(B)

        def fill_tile(tile: tuple[slice, slice]) -> None:
            rows, columns = tile
            values = self.values(self.take(A, rows), self.take(B, columns))
            out[rows if places is None else places[rows], columns] = values

        rows_at_once = min(max(height, 1), 256)
        tiles = [(r, c) for r in spans(height, rows_at_once) for c in spans(width, self.tile // rows_at_once)]
        spread(fill_tile, tiles, self.kernel.vectorised)
        return out

    def sums(self, A: Any, weights: Any, B: Any) -> Array:
        """K(A, B)ᵀ @ weights in float64, for weights of shape (rows of A, outputs)."""
        height, width = self.length(A), self.length(B)
        out = np.zeros((width, weights.shape[1]))
        rows_at_once = max(512, self.tile // max(1, width))

        def add_up(columns: slice) -> None:
            part = self.take(B, columns)
            for rows in spans(height, rows_at_once):
                values = self.values(self.take(A, rows), part)
                out[columns] += values.T.astype(np.float64, copy=False) @ weights[rows]

        columns_at_once = max(128, self.tile // max(1, min(height, rows_at_once)))
        spread(add_up, spans(width, columns_at_once), self.kernel.vectorised)
        return out


class Stored(Evaluator):
    """Reads a Gram matrix. Its rows are row numbers."""

    cheap, cost = True, 0.3

    def __init__(self, kernel: Kernel, gram: Array, rows: Array, precision: str = "exact") -> None:
        super().__init__(kernel, rows, gram.dtype)
        self.gram, self.precision = gram, precision

    @staticmethod
    def of(source: Evaluator) -> "Stored":
        """All of another evaluator's values, each computed once."""
        gram, vectorised = np.empty((source.size, source.size), source.dtype), source.kernel.vectorised

        def fill_tile(tile: tuple[slice, slice]) -> None:
            values = source.values(*(source.take(source.rows, part) for part in tile))
            gram[tile[::-1]] = values.T
            gram[tile] = values

        # Small tiles for a slow kernel: those on the diagonal are the only ones that compute pairs twice.
        parts = spans(source.size, int(source.tile**0.5) if vectorised else 16)
        tiles = [(rows, columns) for i, rows in enumerate(parts) for columns in parts[i:]]
        spread(fill_tile, tiles, vectorised and len(gram) ** 2 > 4 * source.tile)
        return Stored(source.kernel, gram, np.arange(source.size), source.precision)

    def values(self, A: Array, B: Array) -> Array:
        return np.asarray(self.gram.take((A * len(self.gram))[:, None] + B))
