"""Negative eigenvalues of a Gram matrix, and the fewest rows that keep one."""

from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np

from kernelreg.data.samples import Array

# Subsets of one size are all tried while there are no more than this.
MOST_SUBSETS = 12_000
# A large matrix's fault is narrowed down to this many rows before the kernel is asked again.
FEW_ROWS = 24


def centred(K: Array) -> Array:
    """K as it acts on vectors that sum to zero. Takes a stack of matrices too."""
    K = K - K.mean(axis=-1, keepdims=True)
    return np.asarray(K - K.mean(axis=-2, keepdims=True))


def is_semidefinite(K: Array, slack: float, zero_sum: bool = False) -> bool:
    """A quick test by Cholesky's method. True rules out any excess over `slack` in `lowest`."""
    shifted = centred(K) if zero_sum else K.copy()
    shifted.flat[:: len(K) + 1] += 2 * slack
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


def lowest(K: Array, zero_sum: bool) -> tuple[float, Array]:
    """The error in K's entries that its lowest eigenvalue would take to explain, and the eigenvector.

    Independent errors of size e move an eigenvalue by up to about 2e√n, and ‖v‖₁ is the √n of the rows
    that the eigenvector v uses.
    """
    values, vectors = np.linalg.eigh(centred(K) if zero_sum else K)
    return float(-values[0] / (2 * np.abs(vectors[:, 0]).sum())), vectors[:, 0]


def depth(K: Array, zero_sum: bool) -> Array:
    """−λmin / (n·max|K|), the size of a fault whatever its scale, for a matrix or a stack."""
    values = np.linalg.eigvalsh(centred(K) if zero_sum else K)[..., 0]
    return np.asarray(-values / (K.shape[-1] * np.abs(K).max(axis=(-2, -1)) + 1e-300))


def fewest_rows(K: Array, zero_sum: bool, least_depth: float, slack: float) -> Array:
    def shows(rows: Array) -> Array:
        part = K[rows[..., :, None], rows[..., None, :]]
        size = depth(part, zero_sum)
        clear = size * np.abs(part).max(axis=(-2, -1)) > 2 * slack / rows.shape[-1] ** 0.5
        return np.asarray((size >= least_depth) & clear)

    # Drop the rows that the eigenvector uses least, many at a time and then singly.
    rows, step = np.arange(len(K)), len(K) // 2
    while step:
        order = np.abs(lowest(K[np.ix_(rows, rows)], zero_sum)[1]).argsort()
        starts = range(len(rows) if step == 1 and len(rows) <= 64 else 1)
        options = (np.delete(rows, order[start : start + step]) for start in starts)
        smaller = next((option for option in options if len(option) and shows(option)), None)
        rows, step = (rows, step // 2) if smaller is None else (smaller, step)
    # That can stop short of the smallest set. Of those, take the first: probes begin with plain samples.
    for size in range(1, len(rows) + 1):
        pool = range(len(K)) if comb(len(K), size) <= MOST_SUBSETS else rows.tolist()
        if comb(len(pool), size) > MOST_SUBSETS:
            break
        subsets = np.array(list(combinations(pool, size)))
        if (showing := shows(subsets)).any():
            return np.asarray(subsets[showing.argmax()])
    return rows


def indefinite_rows(K: Array, share: float, printed: float) -> Iterator[Array]:
    """Sets of rows of a large matrix that show a negative eigenvalue beyond what rounding explains.

    An entry may be off by `printed`, and by this share of its rows' sizes. A row counts as at least of the
    median size, since small values are often what is left of large ones.
    """
    from scipy.linalg import eigh, lapack

    sizes = np.abs(np.diagonal(K)).astype(np.float64)
    sizes = np.maximum(sizes, np.median(sizes) or sizes.max() or 1.0)
    shifted = np.array(K, np.float64)
    shifted.flat[:: len(K) + 1] += 4 * share * sizes + 2 * printed * np.sqrt(len(K))
    if not lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)[1]:
        return
    scaled = (K + K.T) / 2 / np.sqrt(np.outer(sizes, sizes))
    for zero_sum in (True, False):
        # On the scaled rows, a vector that sums to zero is one at right angles to this.
        normal = zero_sum * sizes**-0.5

        def lowest_on(rows: Array, normal: Array = normal) -> tuple[float, Array]:
            part, unit = scaled[np.ix_(rows, rows)], normal[rows] / (np.linalg.norm(normal[rows]) or 1)
            part -= np.outer(unit, unit @ part)
            part -= np.outer(part @ unit, unit)
            (value,), vectors = eigh(part, subset_by_index=[0, 0], overwrite_a=True, check_finite=False)
            return -value / np.abs(vectors).sum(), np.abs(vectors[:, 0])

        rows = np.arange(len(K))
        excess, weights = lowest_on(rows)
        enough = max(excess / 2 if excess < 1e-2 else 5e-3, 2 * share)
        while excess > 2 * share and len(rows) > FEW_ROWS:
            fewer = np.sort(rows[np.argsort(-weights)[: max(FEW_ROWS, 2 * len(rows) // 3)]])
            left, their_weights = lowest_on(fewer)
            if left < enough:
                break
            rows, weights = fewer, their_weights
        if excess > 2 * share:
            yield rows
