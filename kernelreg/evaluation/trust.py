"""How far a fast evaluator's values are from the kernel's own."""

import numpy as np

from kernelreg.data.geometry import compacted, squared_norms
from kernelreg.data.samples import Array, Prepared, is_sparse
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.forking import cached_property

# An evaluator whose error is larger than this is never used.
TRUSTED_ERROR = 1e-4
# From a hair's breadth to the whole way to another row, in half-decades.
STEPS = np.geomspace(1e-8, 1, 17)


def largest(values: Array, how_many: int) -> Array:
    """Their positions, in no order."""
    return (
        np.argpartition(values, -how_many)[-how_many:] if len(values) > how_many else np.arange(len(values))
    )


class Gauge:
    """Compares evaluators of one table with the kernel's blocks, where rounding does most harm.

    That is between close rows that lie far out. A sample seldom holds such a pair, so neighbours are made.
    """

    def __init__(self, kernel: Kernel, rows: Prepared) -> None:
        self.kernel, self.rows = kernel, rows

    @cached_property
    def extent(self) -> Array:
        """How far out each row lies, up to a constant."""
        norms = squared_norms(self.rows)
        return norms if is_sparse(self.rows) else norms - self.rows @ (2 * self.rows[np.argmin(norms)])

    @cached_property
    def _probes(self) -> tuple[Array, Prepared, Array, Array]:
        extremes = np.append(largest(self.extent, 5), largest(-self.extent, 3))
        probes = np.append(extremes, np.arange(len(extremes)) * len(self.extent) // len(extremes))
        rows, eye, steps = self.rows[probes], np.eye(len(probes)), STEPS[:, None, None]
        blend = ((1 - steps) * eye[: len(extremes)] + steps * eye[len(extremes) :]).reshape(-1, len(probes))
        others = _blended(np.vstack([eye, blend]), rows)
        scales = np.sqrt(np.abs(np.outer(self.kernel.diagonal(rows), self.kernel.diagonal(others))))
        return probes, others, self.kernel.block(rows, others), scales + 1e-300

    def error(self, fast: Evaluator) -> float:
        """The largest error of one value, against √(k(x, x) k(y, y)). NaN if a value overflows."""
        probes, others, exact, scales = self._probes
        with np.errstate(all="ignore"):
            errors = np.abs(fast.values(fast.take(fast.rows, probes), fast.encode(others)) - exact)
            return float((errors / scales).max() + np.finfo(fast.dtype).eps)


def _blended(blend: Array, rows: Prepared) -> Prepared:
    """blend @ rows, in the form of `rows`, however wide they are."""
    if not is_sparse(rows):
        return blend @ rows
    narrow, used = compacted(rows)
    mixed = type(rows)(blend) @ narrow
    mixed.sort_indices()
    return type(rows)((mixed.data, used[mixed.indices], mixed.indptr), shape=(len(blend), rows.shape[1]))
