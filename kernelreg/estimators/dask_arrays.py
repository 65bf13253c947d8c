"""Dask arrays as input. Their rows stay on the workers, and only vectors and D × D matrices travel."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import InputError, among
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.cluster import Parcel
from kernelreg.solver.primal.features import Features

# Numbers brought to this process to fit the kernel's own values and to pass the gate.
SAMPLE = 2**22


def by_rows(X: Any) -> Any:
    """X in chunks of whole rows, with known sizes."""
    if X.ndim != 2:
        raise InputError(f"Expected a 2-D Dask array with one sample a row, not {X.ndim}-D data.")
    return (X.compute_chunk_sizes() if np.isnan(X.shape).any() else X).rechunk({1: -1})


def sample_rows(X: Any, rows: Array) -> Array:
    """As many of these rows as one machine takes with ease, evenly spaced."""
    return rows[:: -(-len(rows) * X.shape[1] // SAMPLE)]


class DistributedFeatures(Features):
    """Chunks that Dask holds, and rebuilds if their worker is lost."""

    @staticmethod
    def from_array(kernel: Kernel, X: Any, kept: Array) -> Features:
        rows = DistributedFeatures(list(X.to_delayed().ravel()), X.chunks[0])
        mapped = Parcel(partial(_on_chunk, kernel.features), kernel)
        return rows.derive(mapped, rows.sizes, rows.starts[:-1].tolist()).take(kept)

    def gathered(self) -> Features:
        width = self.collect(lambda chunk: chunk.shape[1])[0]
        return Features(dask.compute(*self.chunks), self.sizes) if self.starts[-1] * width <= SAMPLE else self

    def _tasks(self, work: Callable[..., Any], arguments: Sequence[Sequence[Any]]) -> list[Any]:
        task = dask.delayed(work, pure=False, traverse=False)
        return [task(*each) for each in zip(self.chunks, *arguments, strict=True)]

    def collect(self, work: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        return list(dask.compute(*self._tasks(work, arguments)))

    def derive(
        self, work: Callable[..., Any], sizes: Sequence[int], *arguments: Sequence[Any]
    ) -> "DistributedFeatures":
        tasks = [task for task, size in zip(self._tasks(work, arguments), sizes, strict=True) if size]
        return DistributedFeatures(dask.persist(*tasks), [size for size in sizes if size])


def _on_chunk(work: Callable[[Array], Any], chunk: Array, first_row: int) -> Any:
    with among(range(first_row, first_row + len(chunk))):
        return work(chunk)


def map_rows(predict: Callable[[Array], Array], X: Any, kernel: object, example: Array) -> Any:
    """A lazy array of `predict` on each chunk. `example` is its result for no rows."""
    X, parcel = by_rows(X), Parcel(partial(_on_chunk, predict), kernel)
    starts = np.cumsum([0, *X.chunks[0]]).tolist()

    def on_chunk(chunk: Array, block_id: tuple[int, ...]) -> Array:
        return parcel(chunk, starts[block_id[0]]) if len(chunk) else example

    shape = {"drop_axis": 1} if example.ndim == 1 else {"chunks": (X.chunks[0], example.shape[1:])}
    return X.map_blocks(on_chunk, dtype=example.dtype, meta=example, **shape)
