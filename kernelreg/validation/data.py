"""The checks on the user's data: conduct on a few rows, overflow on every row, and a whole Gram matrix."""

from collections.abc import Callable

import numpy as np

from kernelreg.data.domains import Undeclared
from kernelreg.data.samples import Array, Samples, count, spans
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.threads import spread
from kernelreg.validation import spectrum
from kernelreg.validation.fault import worst
from kernelreg.validation.search import Search
from kernelreg.validation.trial import COARSE, Trial, attempt, last_digit

# Rows on which the kernel's conduct and map are checked: for Python calls or a bare callable, and for blocks.
SCALAR_ROWS, BLOCK_ROWS = 12, 32
# The most rows whose whole Gram matrix is tested: a factorisation of about 60 ms.
TESTED_ROWS = 2000


def spread_rows(X: Samples, most: int) -> Array:
    """Row numbers from all over the data."""
    n = count(X)
    return np.arange(n) if n <= most else np.arange(most) * (n - 1) // (most - 1)


def examine_sample(search: Search, trial: Trial, X: Samples, careful: bool) -> None:
    few = careful or not trial.kernel.vectorised
    search.over_data(trial, X, spread_rows(X, SCALAR_ROWS if few else BLOCK_ROWS), careful)


def examine_diagonal(search: Search, trial: Trial, X: Samples, diagonal: Callable[[], Array]) -> None:
    """A valid kernel's largest values are on its diagonal, so any overflow shows there."""
    if search.settled:
        return
    with np.errstate(all="ignore"):
        values = attempt(diagonal)
    if values is None:
        search.over_data(trial, X, _failing_row(trial.kernel, X))
    elif not (finite := np.isfinite(values)).all():
        search.over_data(trial, X, np.flatnonzero(~finite)[:1])
    elif values.min() < 0:
        search.over_data(trial, X, np.unique([values.argmin(), values.argmax()]))


def _failing_row(kernel: Kernel, X: Samples) -> Array:
    rows = np.arange(count(X))
    while len(rows) > 1:
        first, second = np.array_split(rows, 2)
        works = attempt(lambda part: kernel.diagonal(kernel.prepare(part)), X[first]) is not None
        rows = second if works else first
    return rows


def examine_matrix(search: Search, trial: Trial, X: Samples, rows: Array, gram: Callable[[], Array]) -> None:
    """Test the Gram matrix of these rows. The few that look worst are then judged as a probe is."""
    if search.settled:
        return
    with np.errstate(all="ignore"):
        K = attempt(gram)
        if K is None:
            return search.over_data(trial, X, rows)
        printed = last_digit(K) if isinstance(trial.kernel.domain, Undeclared) else 0.0
        for suspects in worst_entries(K, printed):
            search.over_data(trial, X, rows[suspects])
        for suspects in spectrum.indefinite_rows(K, COARSE, printed) if not search.settled else ():
            search.over_data(trial, X, rows[suspects])
            if search.settled:
                break


def worst_entries(K: Array, printed: float) -> list[Array]:
    """The rows of the least symmetric entry and the one furthest beyond √(k(x, x) k(y, y)), if suspect."""
    diagonal, pieces = np.diagonal(K), spans(len(K), 256)
    root = np.sqrt(np.abs(diagonal))

    def scan(tile: tuple[slice, slice]) -> list[tuple[float, int, int]]:
        a, b = tile
        found, sizes = [], np.outer(root[a], root[b])
        for excess in (np.abs(K[a, b] - K[b, a].T), np.abs(K[a, b]) - sizes):
            excess -= COARSE * sizes
            i, j = worst(excess)  # a NaN counts as the largest
            found.append((excess[i, j] if excess[i, j] == excess[i, j] else np.inf, a.start + i, b.start + j))
        return found

    scans = spread(scan, [(a, b) for a in pieces for b in pieces if a.start <= b.start])
    # A typical diagonal entry comes along, because rounding is judged against it.
    typical = np.argsort(diagonal)[len(K) // 2]
    worst_ones = (max(kind) for kind in zip(*scans, strict=True))
    return [np.unique([typical, i, j]) for excess, i, j in worst_ones if excess > 2 * printed]
