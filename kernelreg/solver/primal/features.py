"""A feature matrix Φ in chunks of rows. The feature route touches it only through Φv, Φᵀv and ΦᵀDΦ."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from kernelreg.data.geometry import row_sums
from kernelreg.data.samples import Array, Samples, count, dense, is_sparse, spans
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.threads import spread

# Numbers in a chunk on one machine, and in a piece that stays in the processor's cache.
CHUNK, PIECE = 2**20, 2**17


class Features:
    """Chunks in this process, worked on by threads. A subclass may keep them elsewhere."""

    def __init__(self, chunks: Sequence[Any], sizes: Sequence[int]) -> None:
        self.chunks, self.sizes = chunks, sizes
        self.starts = np.cumsum([0, *sizes])

    @staticmethod
    def of(kernel: Kernel, X: Samples, width: int) -> "Features":
        parts = spans(count(X), max(1024, CHUNK // width))
        chunks = spread(
            lambda rows: kernel.feature_block(X[rows]).astype(np.float64, copy=False),
            parts,
            kernel.vectorised,
        )
        return Features(chunks, [rows.stop - rows.start for rows in parts])

    def collect(self, work: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        """work(chunk, *its arguments) for each chunk."""
        return spread(lambda each: work(*each), list(zip(self.chunks, *arguments, strict=True)))

    def derive(self, work: Callable[..., Any], sizes: Sequence[int], *arguments: Sequence[Any]) -> "Features":
        """The same, but the results stay where the chunks are, as a new matrix."""
        chunks = [chunk for chunk in self.collect(work, *arguments) if count(chunk)]
        if sum(sizes) * chunks[0].shape[1] <= CHUNK and len(chunks) > 1:
            return Features([np.concatenate([dense(chunk) for chunk in chunks])], [sum(sizes)])
        return Features(chunks, [count(chunk) for chunk in chunks])

    def _cut(self, values: Array) -> list[Array]:
        return [values[a:b] for a, b in zip(self.starts, self.starts[1:], strict=False)]

    def take(self, rows: Array) -> "Features":
        """These rows, which must be in order."""
        if len(rows) == self.starts[-1]:
            return self
        cuts = np.searchsorted(rows, self.starts)
        parts = [rows[a:b] - start for a, b, start in zip(cuts, cuts[1:], self.starts, strict=False)]
        return self.derive(lambda chunk, part: chunk[part], [len(part) for part in parts], parts)

    def gathered(self) -> "Features":
        """The same matrix, in this process if it is small."""
        return self

    def times(self, v: Array) -> Array:
        return np.concatenate(self.collect(lambda chunk: chunk @ v))

    def transposed_times(self, v: Array) -> Array:
        return np.asarray(sum(self.collect(_transposed_times, self._cut(v))))

    def weighted_gram(self, d: Array) -> Array:
        return np.asarray(sum(self.collect(_weighted_gram, self._cut(d))))

    def column_moments(self) -> tuple[Array, Array]:
        """A centre for each column (zero if Φ is sparse, so that it stays so), and the spread around it."""
        centre = sum(self.collect(_column_sums)) / self.starts[-1]
        squares = sum(self.collect(partial(_column_squares, centre=centre)))
        return centre, np.sqrt(squares / self.starts[-1])

    def shifted(self, centre: Array) -> "Features":
        return self.derive(lambda chunk: chunk - centre, self.sizes) if centre.any() else self


def _transposed_times(chunk: Any, v: Array) -> Array:
    if 4 * np.count_nonzero(v) < len(v):
        chunk, v = chunk[np.flatnonzero(v)], v[v != 0]
    return np.asarray(chunk.T @ v)


def _weighted_gram(chunk: Any, d: Array) -> Array:
    total, used = np.zeros((chunk.shape[1],) * 2), np.flatnonzero(d)
    for part in spans(len(used), max(1024, PIECE // chunk.shape[1])):
        piece = dense(chunk[used[part]])
        piece *= np.sqrt(d[used[part], None])
        total += piece.T @ piece
    return total


def _column_sums(chunk: Any) -> Array:
    return np.zeros(chunk.shape[1]) if is_sparse(chunk) else np.ones(len(chunk)) @ chunk


def _column_squares(chunk: Any, centre: Array) -> Array:
    if is_sparse(chunk):
        return row_sums(chunk.power(2).T.tocsr())
    centred = chunk - centre
    return np.asarray(np.einsum("ij,ij->j", centred, centred))
