"""The checks on the user's data: in depth on a sample, and for overflow on every row."""

from collections.abc import Callable

import numpy as np

from kernelreg.data.domains import RowNumbers, Undeclared
from kernelreg.data.samples import Array, Samples, count, spans
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.threads import spread
from kernelreg.validation.fault import worst
from kernelreg.validation.search import Search
from kernelreg.validation.trial import Trial, attempt

# Rows in the sample: for Python calls, for blocks, and where the data is the only evidence.
SCALAR_ROWS, BLOCK_ROWS, UNDECLARED_ROWS = 16, 32, 256
# The same for a precomputed matrix, where only the spectrum costs anything.
PRECOMPUTED_ROWS = 800


def sample_size(kernel: Kernel) -> int:
    if isinstance(kernel.domain, Undeclared):
        return PRECOMPUTED_ROWS if isinstance(kernel.domain, RowNumbers) else UNDECLARED_ROWS
    return BLOCK_ROWS if kernel.vectorised else SCALAR_ROWS


def spread_rows(X: Samples, most: int) -> Array:
    """Row numbers from all over the data."""
    n = count(X)
    return np.arange(n) if n <= most else np.arange(most) * (n - 1) // (most - 1)


def examine_sample(search: Search, trial: Trial, X: Samples, careful: bool) -> None:
    if careful and not isinstance(trial.kernel.domain, RowNumbers):
        search.over_data(trial, X, spread_rows(X, SCALAR_ROWS), careful=True)
    search.over_data(trial, X, spread_rows(X, sample_size(trial.kernel)))


def examine_whole(search: Search, trial: Trial, X: Samples, diagonal: Callable[[], Array]) -> None:
    """Examine the few rows that a pass over all the data points to."""
    if search.settled:
        return
    with np.errstate(all="ignore"):
        suspects = _suspects(trial.kernel, X, attempt(diagonal))
    if suspects is not None:
        search.over_data(trial, X, suspects)


def _suspects(kernel: Kernel, X: Samples, diagonal: Array | None) -> Array | None:
    if diagonal is None:
        return _failing_row(kernel, X)
    # A valid kernel's largest values are on the diagonal, so any overflow shows there.
    if not (finite := np.isfinite(diagonal)).all():
        return np.flatnonzero(~finite)[:1]
    if isinstance(kernel.domain, RowNumbers) and count(X) > PRECOMPUTED_ROWS:
        return _worst_entries(kernel, X, diagonal)
    return np.unique([diagonal.argmin(), diagonal.argmax()]) if diagonal.min() < 0 else None


def _failing_row(kernel: Kernel, X: Samples) -> Array:
    rows = np.arange(count(X))
    while len(rows) > 1:
        first, second = np.array_split(rows, 2)
        works = attempt(lambda part: kernel.diagonal(kernel.prepare(part)), X[first]) is not None
        rows = second if works else first
    return rows


def _worst_entries(kernel: Kernel, X: Samples, diagonal: Array) -> Array:
    """The rows of the least symmetric entry, and of the one furthest beyond √(k(x, x) k(y, y))."""
    rows, root, pieces = kernel.prepare(X), np.sqrt(np.abs(diagonal)), spans(count(X), 256)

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
        [
            diagonal.argmin(),
            diagonal.argmax(),
            *(row for kind in zip(*scans, strict=True) for row in max(kind)[1:]),
        ]
    )
