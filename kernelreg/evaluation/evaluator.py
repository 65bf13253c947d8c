"""Kernel values between a set of rows and any others, at one precision, in tiles and on threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelreg.data.samples import Array, Bundle, Prepared, count, spans
from kernelreg.formula.formula import Formula
from kernelreg.parallel.forking import cached_property
from kernelreg.parallel.threads import spread

if TYPE_CHECKING:
    from kernelreg.evaluation.tiles import Source

# Kernel values computed at a time: with their temporaries they stay in a core's own cache.
TILE = 2**16
PRECISIONS = ("float32", "float64", "exact")


@dataclass(frozen=True, eq=False)
class Blocks:
    """A kernel as its own code computes it, on prepared rows. `threaded` is False for Python calls."""

    block: Callable[[Prepared, Prepared], Array]
    diagonal: Callable[[Prepared], Array]
    threaded: bool

    def paired(self, A: Prepared, B: Prepared) -> Array:
        """Between each row of A and the row of B in the same place."""
        if A is B:
            return self.diagonal(A)
        return np.array([self.block(A[i : i + 1], B[i : i + 1])[0, 0] for i in range(count(A))])


class Evaluator:
    """Asks for float64 blocks. `dtype` is the precision in which the solver keeps them."""

    precision = "exact"
    # Whether a value is quicker to compute again than to fetch from a cache.
    cheap = False
    cost = 5.0  # of one value, in rough nanoseconds
    # The values in a tile, and the most rows that it has while there are columns to fill it with.
    tile, tallest = TILE, 256

    def __init__(self, blocks: Blocks, terms: Prepared, dtype: Any = np.float64) -> None:
        self.blocks, self.terms, self.dtype, self.threaded = blocks, terms, np.dtype(dtype), blocks.threaded

    @cached_property
    def rows(self) -> Any:
        """Its own terms, encoded."""
        return self.encode(self.terms)

    @property
    def computing(self) -> "Evaluator":
        """The one that can compute the same values for new rows."""
        return self

    def encode(self, terms: Prepared) -> Any:
        """Rows as this evaluator takes them. The result can be indexed like the rows themselves."""
        return terms

    def encode_weights(self, weights: Any) -> Any:
        """A column, or a CSR matrix, of weights in the form that `sums` takes."""
        return weights if isinstance(weights, np.ndarray) or weights.shape[1] > 64 else weights.toarray()

    def source(self, rows: Array) -> "Source | None":
        """For SMO on some of its own rows, if it can get their values by itself."""
        return None

    def values(self, A: Any, B: Any) -> Array:
        return self.blocks.block(A, B)

    def add_sums(self, A: Any, weights: Any, rows: slice, B: Any, out: Array, columns: slice) -> None:
        out[:, columns] += (self.values(A, B).T.astype(np.float64, copy=False) @ weights[rows]).T

    def tiles(self, height: int, width: int) -> tuple[list[slice], list[slice]]:
        """Of about equal sizes, so that threads end together."""
        rows = _even(height, max(self.tallest, self.tile // max(1, width)), 1)
        columns = max(64 if self.cost > 100 else 128, self.tile // rows // 64 * 64)
        return spans(height, rows), spans(width, _even(width, columns, 2 if width > columns else 1, 64))

    def fill(
        self,
        A: Any,
        B: Any,
        out: Array | None = None,
        places: Array | None = None,
        mirror: Array | None = None,
    ) -> Array:
        """The kernel's rows for A against B, into `out` at these places or in order, and across `mirror`."""
        filled = np.empty((count(A), count(B)), self.dtype) if out is None else out

        def fill_tile(tile: tuple[slice, slice]) -> None:
            rows, columns = tile
            filled[rows if places is None else places[rows], columns] = values = self.values(
                A[rows], B[columns]
            )
            if mirror is not None:
                mirror[columns, rows] = values.T

        rows, columns = self.tiles(count(A), count(B))
        spread(fill_tile, [(r, c) for r in rows for c in columns], self.threaded)
        return filled

    def mirrored(self, index: Array | None = None) -> Array:
        """The whole matrix of its own rows, or of some, from one triangle."""
        rows = self.rows if index is None else self.rows[index]
        size = count(rows)
        gram = np.empty((size, size), self.dtype)

        def fill_tile(tile: tuple[slice, slice]) -> None:
            own = rows[tile[0]]
            gram[tile] = values = self.values(own, own if tile[0] == tile[1] else rows[tile[1]])
            if tile[0] != tile[1]:
                gram[tile[::-1]] = values.T

        # Small tiles for a slow kernel: those on the diagonal are the only ones that compute pairs twice.
        parts = spans(size, _even(size, 256 if self.threaded else 16, 1))
        tiles = [(first, second) for i, first in enumerate(parts) for second in parts[i:]]
        spread(fill_tile, tiles, self.threaded and size * size * self.cost > 1e6)
        return gram

    def sums(self, A: Any, weights: Any, B: Any) -> Array:
        """K(A, B)ᵀ @ weights in float64, for encoded weights of shape (rows of A, outputs)."""
        out = np.zeros((weights.shape[1], count(B)))
        parts, columns = self.tiles(count(A), count(B))

        def add_up(span: slice) -> None:
            others = B[span] if len(columns) > 1 else B
            for rows in parts:
                self.add_sums(A[rows] if len(parts) > 1 else A, weights, rows, others, out, span)

        spread(add_up, columns, self.threaded)
        return out.T


def _even(total: int, most: int, parts: int, step: int = 1) -> int:
    """A size up to about `most`, in steps, that cuts the total into a multiple of `parts` like pieces."""
    pieces = max(1, -(-total // (most * parts)) * parts)
    return max(1, -(-total // (pieces * step))) * step


def settled(formula: Formula, own: Blocks, A: Bundle, B: Bundle, by_numpy: bool = True) -> Array:
    """Between the terms in the same places. Python has the last word on all that is not finite."""
    values = formula.paired(A, B) if by_numpy else np.full(len(A), np.nan)
    if len(rest := np.flatnonzero(~np.isfinite(values))):
        values[rest] = own.paired(A.parts[0][rest], B.parts[0][rest])
    return values


def agree(found: Array, expected: Array, share: float = 1e-9) -> Array:
    """Value by value, up to the rounding that another order of summation brings."""
    with np.errstate(all="ignore"):
        floor = share * 1e-2 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        return np.asarray(np.abs(found - expected) <= share * np.abs(expected) + floor)
