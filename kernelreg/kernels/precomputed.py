"""A Gram matrix as a kernel."""

from functools import partial
from typing import Any

import numpy as np

from kernelreg.data.domains import RowNumbers
from kernelreg.data.samples import Array
from kernelreg.evaluation.plan import Plan
from kernelreg.kernels.kernel import Kernel


class Precomputed(Kernel):
    """Reads a Gram matrix. Its samples are a column of row numbers."""

    domain = RowNumbers()
    matrix: Array
    vouched: (
        Any  # the report on the kernel that made the matrix, if it was proved or all of the matrix tested
    )

    @classmethod
    def of(cls, gram: Array, vouched: Any = None) -> "Precomputed":
        return cls()._copy(matrix=gram, vouched=vouched)

    def block(self, A: Array, B: Array) -> Array:
        rows, columns = A[:, 0].astype(np.intp), B[:, 0].astype(np.intp)
        if len(columns) and (np.diff(columns) == 1).all():
            return self.matrix[rows, columns[0] : columns[-1] + 1]
        return self.matrix.take((rows * len(self.matrix))[:, None] + columns)

    def for_pairs(self, pairs: int, sample: Array) -> Plan:
        from kernelreg.evaluation.stored import Stored

        return Plan(self._blocks, None, "a stored matrix", stored=partial(Stored, self.matrix))

    _plan = for_pairs

    def diagonal(self, A: Array) -> Array:
        return np.diagonal(self.matrix)[A[:, 0].astype(np.intp)].astype(np.float64, copy=False)


def row_numbers(n: int) -> Array:
    return np.arange(n, dtype=np.float64)[:, None]
