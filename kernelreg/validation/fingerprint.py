"""A kernel's values at a few samples, by which a change in it shows."""

import numpy as np

from kernelreg.data.samples import Array, Samples, count
from kernelreg.kernels.kernel import Kernel


def values_at(kernel: Kernel, X: Samples) -> Array:
    try:
        with np.errstate(all="ignore"):
            rows = kernel.prepare(X)
            return np.asarray(kernel.block(rows, rows), dtype=np.float64).ravel()
    except Exception:  # the validator says why
        return np.full(count(X) ** 2, np.nan)
