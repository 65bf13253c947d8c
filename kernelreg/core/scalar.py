"""The choice between running a scalar kernel as Python and compiling it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernelreg.core.combined import Wrapper
from kernelreg.core.kernel import TILE, Kernel
from kernelreg.core.samples import Array, Prepared, count, dense, is_sparse, ragged, spans

# Python takes about half as long for this many pairs as compiling does. The choice never depends on the
# clock or on what was compiled before, so that one input always gives the same bits.
WORTH_COMPILING = 150_000
# The compiled form must match Python on all pairs of this many rows, to this share of the largest value.
COMPARED_ROWS, AGREEMENT = 12, 1e-11


class Chosen(Wrapper):
    """A scalar kernel, in the form chosen for a job."""

    _loop: Callable[..., Array] | None
    _account: str

    def __init__(self, kernel: Kernel, account: str, loop: Callable[..., Array] | None = None) -> None:
        super().__init__(kernel)
        vars(self).update(name=kernel.name, _account=account, _loop=loop)

    def compiled_block(self, A: Prepared, B: Prepared) -> Array:
        assert self._loop
        values = np.empty((count(A), count(B)))
        for rows in _pieces(A):
            left = _end_to_end(A[rows])
            for columns in _pieces(B):
                values[rows, columns] = self._loop(*left, *_end_to_end(B[columns]))
        return values

    def block(self, A: Prepared, B: Prepared) -> Array:
        if self._loop:
            try:
                values = self.compiled_block(A, B)
                if np.isfinite(values).all():
                    return values
            except Exception:
                pass  # Python has the last word on anything unusual: it may raise, or know better
        return self.inner.block(A, B)

    def diagonal(self, A: Prepared) -> Array:
        return Kernel.diagonal(self, A)

    def for_pairs(self, pairs: int, sample: Prepared) -> Kernel:
        return self if self._loop else self.inner.for_pairs(pairs, sample)

    @property
    def vectorised(self) -> bool:
        return self._loop is not None

    @property
    def runs_as(self) -> str:
        return self._account

    def __repr__(self) -> str:
        return repr(self.inner)


def _pieces(X: Prepared) -> list[slice]:
    """Sparse rows are made dense a few at a time."""
    return spans(count(X), max(1, 16 * TILE // X.shape[1] if is_sparse(X) else count(X)))


def _end_to_end(X: Prepared) -> tuple[Array, Array]:
    if X.ndim == 2:
        values, starts = dense(X).ravel(), np.arange(count(X) + 1) * X.shape[1]
    else:
        values, starts = ragged(X)
        if any(x.dtype != values.dtype for x in X):
            raise TypeError("arrays of several types")
    values = values.view()
    values.flags.writeable = False  # a kernel that writes to its arguments then fails to compile
    return values, starts


def _is_vector(x: Any) -> bool:
    return type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in "biuf"


def fastest_form(kernel: Kernel, pairs: int, sample: Prepared) -> Kernel:
    """The kernel compiled, if that pays and gives Python's values. Its `runs_as` says which form, and why."""

    def python(reason: str) -> Kernel:
        return Chosen(kernel, f"Python, a pair at a time: {reason}")

    rows = sample[np.linspace(0, count(sample) - 1, min(count(sample), COMPARED_ROWS)).astype(int)]
    if not count(rows) or not (
        is_sparse(rows) or (isinstance(rows, np.ndarray) and all(map(_is_vector, rows)))
    ):
        return python("only kernels on vectors and series are compiled")
    # A kernel on series usually loops over them in Python, which makes each pair dear.
    effort = len(rows[0]) if rows.ndim == 1 else 1
    if pairs * effort < WORTH_COMPILING:
        return python("too few pairs to repay compiling")
    from kernelreg.core import compiler

    try:
        chosen = Chosen(
            kernel, "compiled with numba, and checked against Python", compiler.pair_loop(*kernel._scalar())
        )
        with compiler.quietly():
            compiled = chosen.compiled_block(rows, rows)
    except Exception as error:
        return python(f"numba cannot compile it ({compiler.reason(error)})")
    expected = kernel.block(rows, rows)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    if not np.allclose(compiled, expected, rtol=0, atol=AGREEMENT * scale, equal_nan=True):
        return python("compiled, it gives other values")
    return chosen
