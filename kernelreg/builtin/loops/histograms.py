"""Sums over the columns of min(a, b), or of the chi-squared term (a − b)² / (a + b)."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kernelreg import jit
from kernelreg.toolkit import Array, is_sparse, spans

# Numbers of B in use at a time: they stay in the processor's cache while all of A passes.
PANEL = 2**15
# Sparse rows with more columns than this to a stored value are quicker to renumber than to spread out.
SCRATCH_PER_VALUE = 64


def summed(A: Any, B: Any, chi2: bool) -> Array:
    if A.shape[0] > B.shape[0]:
        return summed(B, A, chi2).T
    sums = np.empty((A.shape[0], B.shape[0]))
    if is_sparse(A) or is_sparse(B):
        A, B = csr_array(A), csr_array(B)
        a_at, b_at, width = A.indices, B.indices, A.shape[1]
        if width > SCRATCH_PER_VALUE * (A.nnz + B.nnz):
            used, places = np.unique(np.append(a_at, b_at), return_inverse=True)
            (a_at, b_at), width = np.split(places.astype(a_at.dtype), [A.nnz]), len(used)
        _sparse(A.data, a_at, A.indptr, B.data, b_at, B.indptr, width, chi2, sums)
        return sums
    A = np.array(A, order="C")  # one compiled form, also for read-only rows
    for rows in spans(len(B), max(64, PANEL // B.shape[1])):
        sums[:, rows] = _dense(A, B[rows].T.copy(), chi2)
    return sums


@jit
def _chi2_term(a: float, b: float) -> float:
    return (a - b) * ((a - b) / max(a + b, 1e-300))


@jit
def _dense(rows: Array, columns: Array, chi2: bool) -> Array:
    sums = np.zeros((len(rows), columns.shape[1]))
    for i in range(len(rows)):
        total = sums[i]
        for place, a in enumerate(rows[i]):
            b = columns[place]
            if chi2 and a:
                for j in range(len(b)):
                    total[j] += _chi2_term(a, b[j])
            elif chi2:
                for j in range(len(b)):
                    total[j] += b[j]
            elif a:
                for j in range(len(b)):
                    total[j] += min(a, b[j])
    return sums


@jit
def _sparse(
    a: Array,
    a_at: Array,
    a_starts: Array,
    b: Array,
    b_at: Array,
    b_starts: Array,
    width: int,
    chi2: bool,
    sums: Array,
) -> None:
    row = np.zeros(width)
    for i in range(len(sums)):
        mass = 0.0
        for p in range(a_starts[i], a_starts[i + 1]):
            row[a_at[p]] = a[p]
            mass += a[p]
        for j in range(sums.shape[1]):
            total = met = 0.0
            for q in range(b_starts[j], b_starts[j + 1]):
                value = row[b_at[q]]
                total += _chi2_term(value, b[q]) if chi2 else min(value, b[q])
                met += value
            # Against a zero, the chi-squared term is the value itself.
            sums[i, j] = total + (mass - met) if chi2 else total
        for p in range(a_starts[i], a_starts[i + 1]):
            row[a_at[p]] = 0
