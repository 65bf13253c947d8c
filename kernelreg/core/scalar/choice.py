"""Which form of a scalar kernel to run.

The choice never depends on the clock or on what was compiled before, so one input always gives the same bits.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from kernelreg.core.scalar.forms import PROFILES, Batched, Compiled, Form, Interpreted
from kernelreg.data.geometry import squared_norms
from kernelreg.data.samples import Array, Prepared, count, is_sparse
from kernelreg.kernels.kernel import Kernel

# Pairs from which the comparison with Python is repaid, and from which numba's second or so is.
WORTH_BATCHING, WORTH_COMPILING = 2_000, 150_000
# Every pair of this many rows is compared with Python.
COMPARED_ROWS = 10


def fastest_form(kernel: Kernel, pairs: int, sample: Prepared) -> Kernel:
    """The quickest form that gives Python's values on this sample. Its `runs_as` says which, and why."""
    too_few = Interpreted(kernel, reason="too few pairs to repay compiling")
    table = is_sparse(sample) or (isinstance(sample, np.ndarray) and sample.ndim == 2)
    if not table and not (isinstance(sample, np.ndarray) and all(map(_is_vector, sample[:COMPARED_ROWS]))):
        return Interpreted(kernel, reason="only kernels on vectors and series are compiled")
    # A model's support vectors decide this, so that it predicts one row in the same precision as many.
    if max(pairs, count(sample) ** 2) < WORTH_BATCHING or not count(sample):
        return too_few
    rows = _telling_rows(sample, table)
    expected = kernel.block(rows, rows)
    for kind in (*PROFILES, Batched) if table else ():
        with suppress(Exception):  # the function does something that the stand-ins cannot
            if _agrees(form := kind(kernel, width=rows.shape[1]), rows, expected):
                return form
    # A kernel on series usually loops over them in Python, which makes each pair dear.
    if pairs * (1 if table else len(rows[0])) < WORTH_COMPILING:
        return too_few
    return _through_numba(kernel, rows, expected)


def _through_numba(kernel: Kernel, rows: Prepared, expected: Array) -> Kernel:
    from kernelreg.evaluation import pair_loop as compiler

    try:
        with compiler.quietly():
            form = Compiled(kernel, loop=compiler.pair_loop(kernel.scalar_form))
            agrees = _agrees(form, rows, expected)
    except Exception as error:
        return Interpreted(kernel, reason=f"numba cannot compile it ({compiler.reason(error)})")
    return form if agrees else Interpreted(kernel, reason="compiled with numba, it gives other values")


def _is_vector(x: Any) -> bool:
    return type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in "biuf"


def _telling_rows(sample: Prepared, table: bool) -> Prepared:
    """Rows from all over the sample, with the smallest and the largest."""
    chosen = np.linspace(0, count(sample) - 1, COMPARED_ROWS - 2 * table).astype(int)
    if table:
        sizes = squared_norms(sample)
        chosen = np.append(chosen, [sizes.argmin(), sizes.argmax()])
    return sample[np.unique(chosen)]


def _agrees(form: Form, rows: Prepared, expected: Array) -> bool:
    """Up to the rounding that another order of summation brings."""
    rounding = 1e-13 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    with np.errstate(all="ignore"):
        return np.allclose(form.attempt(rows, rows), expected, rtol=1e-9, atol=rounding, equal_nan=True)
