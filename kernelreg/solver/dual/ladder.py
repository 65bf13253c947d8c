"""A training set's precisions: which to store whole, and whether a solution found in one stands."""

from collections.abc import Iterator

import numpy as np

from kernelreg.data.samples import Array, Prepared, count
from kernelreg.evaluation.compiled import MOST_LINES
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.plan import Plan
from kernelreg.evaluation.precision import FLOAT32_RANGE, Ladder, Rung, largest
from kernelreg.evaluation.stored import Stored
from kernelreg.parallel.forking import cached_property
from kernelreg.solver.problem import Problem
from kernelreg.solver.variables import Survey, Variables

# Up to this many rows, a problem is solved in float64 and well past tol, since that costs little.
SMALL = 500
# Up to this many, one whole Gram matrix is quicker than many small blocks through Python.
MODEST = 2000


class TrainingLadder(Ladder):
    def __init__(
        self, plan: Plan, terms: Prepared, diagonal: Array, cache_bytes: int, reused: bool, batched: bool
    ) -> None:
        """`reused` says that the rows will be solved several times over, so that storing K can pay."""
        # In batches, SMO computing its own rows saves more in rounds than BLAS does in arithmetic.
        super().__init__(plan, terms, diagonal, **{"blas_from": MOST_LINES} if batched else {})
        self.small = count(terms) <= SMALL
        self.store_within = cache_bytes if reused or (plan.threaded and count(terms) <= MODEST) else 0

    def __iter__(self) -> Iterator[Rung]:
        return self.rungs("exact" if self.small or self.plan.stored else "float32")

    def _build(self, precision: str) -> Rung | None:
        rung = super()._build(precision)
        if precision == "exact":
            return Rung(Stored.of(self.exact), 0.0) if self.small and not self.plan.stored else rung
        if (
            not self.plan.formula
            and precision == "float32"
            and FLOAT32_RANGE[0] < self.diagonal.max() < FLOAT32_RANGE[1]
        ):
            # Its cache holds twice the rows.
            rung = Rung(Evaluator(self.plan.own, self.terms, np.float32), float(np.finfo(np.float32).eps))
        if (
            rung
            and not rung.evaluator.cheap
            and len(self.diagonal) ** 2 * rung.evaluator.dtype.itemsize <= self.store_within
        ):
            rung, self.store_within = rung._replace(evaluator=Stored.of(rung.evaluator)), 0
        return rung

    @cached_property
    def _typical(self) -> tuple[float, float, float]:
        """Of some rows: the mean of k(x, x), the mean size of k(x, y), and the variance in feature space."""
        evaluator, n = next(iter(self)).evaluator, len(self.diagonal)
        rows = evaluator.rows[np.arange(16) * n // 16]
        block = np.asarray(evaluator.values(rows, rows), np.float64)
        own = float(block.trace()) / 16
        return own, (float(np.abs(block).sum()) / 16 - own) / 15, own - float(block.sum()) / 256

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
        extent = self.own_extent[rows]
        # The error was measured on the rows that lie farthest out, and shrinks at least with the distance.
        errors = rung.error * np.sqrt(np.clip(extent / (self.own_extent.max() or 1), 0.01, 1))
        if 4 * (errors * sizes).max() * lengths[free].max(initial=0) > allowed:
            return False  # a few close pairs could then spoil rows that no sample would find
        suspects = [
            free[:: len(free) // 32 + 1],
            free[largest((extent[free] + extent.mean()) * sizes[free], 16)],
            support[largest(extent[support], 4)],
            largest(survey.up, 8),
            largest(-survey.down, 8),
            largest(extent, 4),
        ]
        checked = np.unique(np.concatenate(suspects))
        A, B = (self.exact.encode(self.terms[rows[index]]) for index in (support, checked))
        sums = self.exact.sums(A, variables.beta[support, None], B)
        errors = problem.linear[checked] - sums[:, 0] - variables.gradient[checked]
        # A row far from the margin may be off by a share of its distance from it.
        distance = np.abs(variables.gradient[checked] - survey.top[variables.group[checked]])
        return bool((np.abs(errors) <= allowed / 2 + 1e-5 * np.nan_to_num(distance, posinf=0)).all())
