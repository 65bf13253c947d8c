"""The precisions in which a training set can be solved, and how far each can be trusted."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kernelreg.data.geometry import compacted, is_mostly_unused
from kernelreg.data.samples import Array, Prepared, count, is_sparse
from kernelreg.evaluation.evaluator import Evaluator, Stored
from kernelreg.evaluation.evaluators import BLAS_FROM, PRECISIONS, evaluator, is_plain_profile
from kernelreg.evaluation.trust import TRUSTED_ERROR, Gauge, largest
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.precomputed import Precomputed
from kernelreg.parallel.forking import cached_property
from kernelreg.solver.dual.matrices import WIDEST_RECIPE
from kernelreg.solver.problem import Problem
from kernelreg.solver.variables import Survey, Variables

# Up to this many rows, a problem is solved in float64 and well past tol, since that costs little.
SMALL = 500
# Up to this many, one whole Gram matrix is quicker than many small blocks through Python.
MODEST = 2000
# Diagonals and targets for which SMO's squares and quotients stay inside float32's range.
FLOAT32_RANGE = 1e-8, 1e9


class Rung(NamedTuple):
    evaluator: Evaluator
    error: float  # of one value against √(k(x, x) k(y, y)); zero for the kernel's own float64 blocks


class Ladder:
    """The evaluators of one training set from fastest to most exact, each built when first needed."""

    def __init__(
        self, kernel: Kernel, rows: Prepared, diagonal: Array, cache_bytes: int, reused: bool, batched: bool
    ) -> None:
        """`reused` says that the rows will be solved several times over, so that storing K can pay."""
        self.small, self.tabular = count(rows) <= SMALL, is_plain_profile(kernel, rows)
        if self.tabular and is_mostly_unused(rows):
            rows = compacted(rows)[0]
        if self.tabular and self.small and is_sparse(rows) and rows.shape[1] <= SMALL:
            rows = rows.toarray()  # quicker, and the very same model as from dense input
        self.kernel, self.rows, self.diagonal = kernel, rows, diagonal
        self.exact, self.gauge = Evaluator(kernel, rows), Gauge(kernel, rows)
        modest = kernel.vectorised and not self.tabular and count(rows) <= MODEST
        self.store_within = cache_bytes if reused or modest else 0
        # In batches, SMO computing its own rows saves more in rounds than BLAS does in arithmetic.
        self.blas_from = WIDEST_RECIPE if batched else BLAS_FROM
        self._rungs: dict[str, Rung | None] = {}
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Rung]:
        for precision in ("exact",) if self.small or isinstance(self.kernel, Precomputed) else PRECISIONS:
            with self._lock:
                if precision not in self._rungs:
                    self._rungs[precision] = self._build(precision)
            if rung := self._rungs[precision]:
                yield rung

    def _build(self, precision: str) -> Rung | None:
        if isinstance(self.kernel, Precomputed):
            return Rung(Stored(self.kernel, self.kernel.matrix, self.rows[:, 0].astype(np.intp)), 0.0)
        if precision == "exact":
            return Rung(Stored.of(self.exact) if self.small else self.exact, 0.0)
        if precision == "float32" and not FLOAT32_RANGE[0] < self.diagonal.max() < FLOAT32_RANGE[1]:
            return None
        fast = evaluator(self.kernel, self.rows, precision, self.blas_from)
        error = self.gauge.error(fast) if fast else float(np.finfo(np.float32).eps)
        if not fast and precision == "float32":
            fast = Evaluator(self.kernel, self.rows, np.float32)  # its cache holds twice the rows
        if not fast or not error <= TRUSTED_ERROR:
            return None
        if not fast.cheap and fast.size**2 * fast.dtype.itemsize <= self.store_within:
            fast, self.store_within = Stored.of(fast), 0
        return Rung(fast, error)

    @cached_property
    def _typical(self) -> tuple[float, float, float]:
        """Of some rows: the mean of k(x, x), the mean size of k(x, y), and the variance in feature space."""
        evaluator, n = next(iter(self)).evaluator, len(self.diagonal)
        rows = evaluator.take(evaluator.rows, np.arange(16) * n // 16)
        block = np.asarray(evaluator.values(rows, rows), np.float64)
        own = float(block.diagonal().mean())
        return own, float(np.abs(block[np.triu_indices(16, 1)]).mean()), own - float(block.mean())

    def reach(self, problem: Problem) -> float:
        """About how far the problem's decision values can differ, if that is less than one.

        Below one, tol is taken as a share of this. Otherwise a small C, ν or target would meet it at once.
        """
        if problem.free_margin:  # it is measured in its own margin
            return 1.0
        own, other, spread = self._typical
        spread, widths = max(spread, 1e-6 * own), problem.upper - problem.lower
        if problem.linear.any():
            reach = min(np.sqrt(widths @ widths) * spread, 4 * problem.linear.std() or 1.0)
        else:
            reach = problem.start.sum() * min(spread, other + own / len(widths))
        return float(reach) if 0 < reach < 1 else 1.0

    def confirms(
        self, rung: Rung, problem: Problem, variables: Variables, survey: Survey, allowed: float
    ) -> bool:
        """Whether the gradient is right, to within `allowed`, on the rows where rounding does most harm."""
        rows, lengths = problem.rows, np.sqrt(np.abs(variables.diagonal))
        sizes = np.abs(variables.beta) * lengths
        if rung.error * sizes.sum() * lengths.max() < allowed:
            return True
        free, support = variables.free(), np.flatnonzero(variables.beta)
        if 4 * rung.error * sizes.max() * lengths[free].max(initial=0) > allowed:
            return False  # a few close pairs could then spoil rows that no sample would find
        extent = (self.gauge.extent if self.tabular else self.diagonal)[rows]
        extent = extent - extent.min()
        suspects = [
            free[:: len(free) // 32 + 1],
            free[largest((extent[free] + extent.mean()) * sizes[free], 16)],
            support[largest(extent[support], 4)],
            largest(survey.up, 8),
            largest(-survey.down, 8),
            largest(extent, 4),
        ]
        checked = np.unique(np.concatenate(suspects))
        sums = self.exact.sums(
            self.rows[rows[support]], variables.beta[support, None], self.rows[rows[checked]]
        )
        errors = problem.linear[checked] - sums[:, 0] - variables.gradient[checked]
        # A row far from the margin may be off by a share of its distance from it.
        distance = np.abs(variables.gradient[checked] - survey.top[variables.group[checked]])
        return bool((np.abs(errors) <= allowed / 2 + 1e-5 * np.nan_to_num(distance, posinf=0)).all())
