"""Dot products and distances between the rows of two tables, dense or CSR, in float64."""

from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Samples, is_sparse, spans

# |x|² + |y|² − 2x·y keeps about 12 digits while it is at least this share of |x|² + |y|².
CANCELLATION = 1e-4
# Numbers held at a time by temporaries.
SCRATCH = 2**18


def on_columns(X: Samples, columns: Array) -> Samples:
    """`X[:, columns]` for CSR and sorted columns, at a cost that does not depend on X's width."""
    position = np.searchsorted(columns, X.indices)
    kept = np.append(columns, -1)[position] == X.indices
    starts = np.append(0, np.cumsum(kept))[X.indptr]
    return type(X)((X.data[kept], position[kept], starts), shape=(X.shape[0], len(columns)))


def is_mostly_unused(X: Samples) -> bool:
    """Whether X is a CSR table so wide that anything sized by its width would be wasteful."""
    return is_sparse(X) and bool(X.shape[1] > max(1024, X.nnz // 2))


def compacted(X: Samples) -> tuple[Samples, Array]:
    """A CSR table on just the columns that it uses, and those columns."""
    used, position = np.unique(X.indices, return_inverse=True)
    return type(X)((X.data, position, X.indptr), shape=(X.shape[0], len(used))), used


def distinct(*columns: Array) -> Array:
    """The whole numbers in any of these arrays, in order."""
    ordered = np.concatenate(columns, dtype=np.int64)
    ordered.sort()  # several times faster than np.unique
    return np.append(ordered[:1], ordered[1:].compress(ordered[1:] != ordered[:-1]))


def row_sums(X: Samples) -> Array:
    if is_sparse(X):
        sums, filled = np.zeros(X.shape[0]), np.flatnonzero(np.diff(X.indptr))
        sums[filled] = np.add.reduceat(X.data[: X.indptr[-1]], X.indptr[filled], dtype=np.float64)
        return sums
    return np.asarray(X.sum(axis=1))


def _with_values(X: Samples, values: Array) -> Samples:
    return type(X)((values, X.indices, X.indptr), shape=X.shape)


def squared_norms(X: Samples) -> Array:
    if is_sparse(X):
        return row_sums(_with_values(X, X.data**2))
    return np.asarray(np.vecdot(X, X) if X.shape[1] > 32 else np.einsum("ij,ij->i", X, X))  # the quicker


def dots(A: Samples, B: Samples) -> Array:
    if not (is_sparse(A) and is_sparse(B)):
        return np.asarray(A @ B.T)
    if A.shape[0] > B.shape[0]:
        return dots(B, A).T
    if is_mostly_unused(A):
        A, used = compacted(A)
        B = on_columns(B, used)
    products = np.empty((A.shape[0], B.shape[0]))
    for rows in spans(A.shape[0], max(16, SCRATCH // max(1, A.shape[1]))):
        products[rows] = (B @ A[rows].toarray().T).T
    return products


def squared_distances(A: Samples, B: Samples) -> Array:
    """By a matrix product, and by direct differences where that would cancel."""
    near_a, near_b = A, B
    with np.errstate(over="ignore", invalid="ignore"):
        if not (is_sparse(A) or is_sparse(B)) and len(A) and _lies_far_out(A):
            near_a = A - A[len(A) // 2]
            near_b = near_a if B is A else B - A[len(A) // 2]
        norms = squared_norms(near_a)
        sizes = np.add.outer(norms, norms if B is A else squared_norms(near_b))
        distances = dots(near_a, near_b)
        distances *= -2
        distances += sizes
        sizes *= CANCELLATION
        if B is A:
            distances.flat[:: len(sizes) + 1] = sizes.flat[:: len(sizes) + 1] = 0
        rows, columns = np.divmod(np.flatnonzero(~(distances >= sizes)), max(1, B.shape[0]))
        per_row = A.nnz // max(1, A.shape[0]) if is_sparse(A) and is_sparse(B) else A.shape[1]
        for part in spans(len(rows), SCRATCH // (per_row + 1) + 1):
            distances[rows[part], columns[part]] = squared_norms(A[rows[part]] - B[columns[part]])
    return distances


def _lies_far_out(X: Array) -> bool:
    """Whether the rows seem to be much nearer to each other than to zero."""
    centre = X[len(X) // 2]
    return bool(8 * squared_norms(X[:: len(X) // 2 + 1] - centre).min() < centre @ centre)


def manhattan_distances(A: Samples, B: Samples) -> Array:
    from scipy.spatial.distance import cdist

    if not (is_sparse(A) or is_sparse(B)):
        return np.asarray(cdist(A, B, "cityblock"))
    from scipy.sparse import csr_array

    A, B = csr_array(A), csr_array(B)
    distances: Any = np.empty((A.shape[0], B.shape[0]))
    for rows in spans(A.shape[0], 16):
        # Only the columns that these rows use are made dense. Elsewhere B stands against zeros.
        used = np.unique(A[rows].indices)
        inside, left = on_columns(B, used), on_columns(A[rows], used).toarray()
        outside = row_sums(_with_values(B, np.abs(B.data) * ~np.isin(B.indices, used)))
        for part in spans(B.shape[0], SCRATCH // (len(used) + 1) + 1):
            distances[rows, part] = cdist(left, inside[part].toarray(), "cityblock") + outside[part]
    return np.asarray(distances)
