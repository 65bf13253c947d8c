"""Which of the user's rows to examine."""

from collections.abc import Callable, Iterator

import numpy as np

from kernelreg.core.domains import RowNumbers
from kernelreg.core.kernel import Kernel
from kernelreg.core.samples import Array, Samples, count, spans
from kernelreg.core.threads import spread
from kernelreg.validation.fault import worst

# The rows of a precomputed matrix whose spectrum is judged together: 10 ms of work.
WHOLE_SPECTRUM = 800


def spread_rows(X: Samples, most: int) -> Array:
    """Row numbers from all over the data."""
    n = count(X)
    return np.arange(n) if n <= most else np.arange(most) * (n - 1) // (most - 1)


def attempt(compute: Callable[[], Array | None]) -> Array | None:
    try:
        return compute()
    except Exception:
        return None


def suspects(kernel: Kernel, X: Samples, diagonal: Array | None) -> Iterator[Array]:
    """Small groups of rows that a pass over all the data points to. `diagonal` is None if it failed."""
    if diagonal is None:
        yield _failing_row(kernel, X)
    elif not 0 <= diagonal.min(initial=0) <= diagonal.max(initial=0) < np.inf:
        # A valid kernel's largest values are on the diagonal, so any overflow shows there.
        finite = np.isfinite(diagonal)
        yield np.unique([diagonal.argmin(), diagonal.argmax()] if finite.all() else finite.argmin())
    elif isinstance(kernel.domain, RowNumbers) and count(X) > WHOLE_SPECTRUM:
        yield _worst_entries(kernel, X, diagonal)


def _failing_row(kernel: Kernel, X: Samples) -> Array:
    rows = np.arange(count(X))
    while len(rows) > 1:
        first, second = np.array_split(rows, 2)
        try:
            kernel.diagonal(kernel.prepare(X[first]))
        except Exception:
            rows = first
        else:
            rows = second
    return rows


def _worst_entries(kernel: Kernel, X: Samples, diagonal: Array) -> Array:
    """The rows of the least symmetric entry, and of the one furthest beyond √(k(x, x) k(y, y))."""
    rows, root, pieces = kernel.prepare(X), np.sqrt(diagonal), spans(count(X), 256)

    def scan(tile: tuple[slice, slice]) -> list[tuple[float, int, int]]:
        a, b = tile
        K = kernel.block(rows[a], rows[b])
        found = []
        for excess in (np.abs(K - kernel.block(rows[b], rows[a]).T), np.abs(K) - np.outer(root[a], root[b])):
            i, j = worst(excess)  # a NaN counts as the largest
            found.append((np.nan_to_num(excess[i, j], nan=np.inf), a.start + i, b.start + j))
        return found

    scans = spread(scan, [(a, b) for a in pieces for b in pieces if a.start <= b.start])
    # The largest diagonal entry comes along, because rounding is judged against it.
    return np.unique(
        [diagonal.argmax(), *(row for kind in zip(*scans, strict=True) for row in max(kind)[1:])]
    )
