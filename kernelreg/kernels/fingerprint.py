"""A kernel's values at a few samples, by which a change in it shows."""

import numpy as np

from kernelreg.data.samples import Array, Samples, count
from kernelreg.kernels.kernel import Kernel

# A model keeps its kernel's values among this many support vectors. Model files hold them too.
ROWS = 12
# Far above what another processor's rounding does to a float32 kernel's largest value.
TOLERANCE = 1e-6


def values_at(kernel: Kernel, X: Samples) -> Array:
    try:
        with np.errstate(all="ignore"):
            rows = kernel.prepare(X)
            return np.asarray(kernel.block(rows, rows), dtype=np.float64).ravel()
    except Exception:  # the validator says why
        return np.full(count(X) ** 2, np.nan)


def marked_rows(vectors: Samples) -> Array:
    return np.arange(0, count(vectors), count(vectors) // ROWS + 1)


def fingerprint(kernel: Kernel, vectors: Samples) -> Array:
    return values_at(kernel, vectors[marked_rows(vectors)]) if count(vectors) else np.empty(0)


def same_values(values: Array, earlier: Array, tolerance: float = TOLERANCE) -> bool:
    slack = tolerance * np.abs(earlier).max(initial=0)
    return values.shape == earlier.shape and bool(np.allclose(values, earlier, rtol=0, atol=slack))
