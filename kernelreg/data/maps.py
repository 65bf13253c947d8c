"""Operations on feature tables, dense or CSR."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from kernelreg.data.geometry import squared_norms
from kernelreg.data.samples import Array, Samples, dense, is_sparse
from kernelreg.errors import InputError

# Lengths of maps are counted up to here, so that a tower of powers stays cheap to count.
COUNTLESS = 2**62
# The most numbers that a map of products may build at once: 8 GB.
MAX_ENTRIES = 2**30


def map_entries(func: Callable[[Array], Array], X: Samples) -> Samples:
    """An elementwise function that keeps zero at zero."""
    return type(X)((func(X.data), X.indices, X.indptr), shape=X.shape) if is_sparse(X) else func(X)


def scale_rows(X: Samples, factors: Array) -> Samples:
    if is_sparse(X):
        return map_entries(lambda values: values * np.repeat(factors, np.diff(X.indptr)), X)
    return X * factors[:, None]


def scale_columns(X: Samples, factors: Array) -> Samples:
    return map_entries(lambda values: values * (factors[X.indices] if is_sparse(X) else factors), X)


def inverse_roots(values: Array) -> Array:
    """1 / √|v|, and 0 for 0."""
    return np.divide(1, np.sqrt(np.abs(values)), out=np.zeros(len(values)), where=values != 0)


def unit_rows(X: Samples) -> Samples:
    """Each row at length 1. A row of zeros stays as it is."""
    with np.errstate(over="ignore"):
        squares = squared_norms(X)
    # Rows whose squares leave the range of float64 are brought into it first.
    factors = np.select([squares > 1e290, squares < 1e-290], [2.0**-600, 2.0**600], 1.0)
    if (factors != 1).any():
        X = scale_rows(X, factors)
        squares = squared_norms(X)
    return scale_rows(X, inverse_roots(squares))


def widened(X: Samples, width: int) -> Samples:
    """With columns of zeros added, if it has fewer."""
    if X.shape[1] >= width:
        return X
    if is_sparse(X):
        return type(X)((X.data, X.indices, X.indptr), shape=(X.shape[0], width))
    return np.pad(X, ((0, 0), (0, width - X.shape[1])))


def side_by_side(tables: Sequence[Samples]) -> Samples:
    if any(map(is_sparse, tables)):
        from scipy.sparse import csr_array, hstack

        return hstack([csr_array(table) for table in tables], format="csr")
    return np.hstack(tables)


def check_size(rows: int, width: int, most: int = MAX_ENTRIES) -> None:
    if max(rows, 1) * width > most:
        raise InputError(f"A feature map of {rows} × {width:.3g} numbers is too large to build.")


def column_products(A: Samples, B: Samples) -> Array:
    """Each column of A times each column of B: the map of a product of kernels."""
    rows, width = A.shape[0], A.shape[1] * B.shape[1]
    check_size(rows, width)
    return np.asarray(dense(A)[:, :, None] * dense(B)[:, None, :]).reshape(rows, width)


def monomial_count(width: int, degree: int) -> int:
    if min(width - 1, degree) > 62:
        return COUNTLESS
    return min(math.comb(width + degree - 1, degree), COUNTLESS) if width else 0


def monomials(X: Samples, degree: int) -> Samples:
    """The shortest map of (x·y)^degree: each product of columns once, times the root of its multiplicity."""
    if degree == 1:
        return X
    rows, width = X.shape
    check_size(rows, monomial_count(width, degree))
    X, table = dense(X), np.ones((rows, 1))
    # A monomial grows only by columns from its `last` on, of which it already holds `repeats`.
    last, repeats = np.zeros(1, int), np.zeros(1, int)
    for length in range(1, degree + 1):
        children = width - last
        parent = np.repeat(np.arange(len(last)), children)
        step = np.arange(len(parent)) - (np.cumsum(children) - children)[parent]
        last, repeats = last[parent] + step, np.where(step == 0, repeats[parent] + 1, 1)
        table = table.take(parent, axis=1)
        table *= X.take(last, axis=1)
        table *= np.sqrt(length / repeats)
    return table
