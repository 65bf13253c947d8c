"""The working-set route: descend at the lowest precision that can be trusted, and check it in float64."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kernelreg.core.errors import PrecisionError
from kernelreg.core.evaluators import Evaluator, Stored
from kernelreg.core.fast.evaluators import evaluator, is_plain_profile
from kernelreg.core.geometry import on_columns, squared_norms, used_columns
from kernelreg.core.kernel import Kernel
from kernelreg.core.samples import Array, Prepared, count, is_sparse
from kernelreg.solver.descent import OutOfSteps, Run, Stalled, descend
from kernelreg.solver.matrices import Matrix, matrix_of
from kernelreg.solver.problem import Problem, Solution, margin
from kernelreg.solver.variables import Survey, Variables, multipliers, take_survey

# Up to this many rows, a problem is solved in float64 and well past tol, since that costs little.
SMALL = 500
SMALL_TOL = 1e-10
# Up to this many rows, one whole Gram matrix is quicker than many small blocks through Python.
MODEST = 2000
# An evaluator whose values are further than this from the kernel's own, against the diagonal, is not used.
TRUSTED_ERROR = 1e-4
# Diagonals and targets for which SMO's squares and quotients stay inside float32's range.
FLOAT32_RANGE = 1e-8, 1e9
# Rounding above this, or above tol if that is larger, leaves no meaning in a decision value.
MEANINGLESS = 1e-3


class Rung(NamedTuple):
    evaluator: Evaluator
    error: float  # the largest seen in one kernel value; zero for the kernel's own float64 blocks


class Ladder:
    """The evaluators of one training set from fastest to most exact, each built when first needed."""

    def __init__(
        self, kernel: Kernel, rows: Prepared, diagonal: Array, cache_bytes: int, reused: bool
    ) -> None:
        """`reused` says that the rows will be solved several times over, so that storing K can pay."""
        self.small, self.tabular = count(rows) <= SMALL, is_plain_profile(kernel, rows)
        if self.tabular and (used := used_columns(rows)) is not None:
            rows = on_columns(rows, used)
        if self.tabular and self.small and is_sparse(rows) and rows.shape[1] <= SMALL:
            rows = rows.toarray()  # quicker, and the very same model as from dense input
        self.kernel, self.rows, self.diagonal = kernel, rows, diagonal
        self.exact = Evaluator(kernel, rows)
        modest = kernel.vectorised and not self.tabular and count(rows) <= MODEST
        self.store_within = cache_bytes if reused or modest else 0
        self._rungs: dict[str, Rung | None] = {}
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Rung]:
        for precision in ("exact",) if self.small else ("float32", "float64", "exact"):
            with self._lock:
                if precision not in self._rungs:
                    self._rungs[precision] = self._build(precision)
            if rung := self._rungs[precision]:
                yield rung

    def _build(self, precision: str) -> Rung | None:
        if precision == "exact":
            return Rung(Stored(self.exact) if self.small else self.exact, 0.0)
        widest = self.diagonal.max()
        if precision == "float32" and not FLOAT32_RANGE[0] < widest < FLOAT32_RANGE[1]:
            return None
        fast, error = evaluator(self.kernel, self.rows, precision), 0.0
        if fast:
            error, relative = self._error_of(fast)
            if not relative <= TRUSTED_ERROR:
                return None
        elif precision == "float32":
            fast = Evaluator(self.kernel, self.rows, np.float32)  # its cache holds twice the rows
        else:
            return None
        if not fast.cheap and fast.size**2 * fast.dtype.itemsize <= self.store_within:
            fast, self.store_within = Stored(fast), 0
        return Rung(fast, error + np.finfo(fast.dtype).eps * widest)

    @cached_property
    def extent(self) -> Array:
        """How far out each row lies. Rounding errors grow with it."""
        if not self.tabular:
            return self.diagonal
        norms = squared_norms(self.rows)
        return norms if is_sparse(self.rows) else norms - 2 * self.rows @ self.rows[np.argmin(norms)]

    def _error_of(self, fast: Evaluator) -> tuple[float, float]:
        """The largest error of its values, and the largest against the diagonal."""
        probes, others, exact, scales = self._probes
        errors = np.abs(fast.values(fast.take(fast.rows, probes), fast.encode(others)) - exact)
        return errors.max(), (errors / scales).max()

    @cached_property
    def _probes(self) -> tuple[Array, Prepared, Array, Array]:
        """Rows at the extremes and from all over, against neighbours at every distance down to a hair's.

        Rounding does most harm between close rows that lie far out, and a sample seldom holds such a pair.
        """
        n = len(self.extent)
        probes = np.concatenate(
            [_largest(self.extent, 8), _largest(-self.extent, 1), np.arange(1, 8) * n // 8]
        )
        rows, ends = self.rows[probes], [int(self.extent[probes].argmax()), 8]
        steps, eye = np.tile(np.geomspace(1e-8, 1, 17), 2)[:, None], np.eye(len(probes))
        blend = np.vstack([eye, (1 - steps) * eye[np.repeat(ends, 17)] + steps * eye[np.repeat([9, 10], 17)]])
        others = (type(rows)(blend) if is_sparse(rows) else blend) @ rows
        scales = np.sqrt(np.abs(np.outer(self.diagonal[probes], self.kernel.diagonal(others))))
        return probes, others, self.kernel.block(rows, others), scales + 1e-300


def _largest(values: Array, how_many: int) -> Array:
    return (
        np.argpartition(values, -how_many)[-how_many:] if len(values) > how_many else np.arange(len(values))
    )


def solve(ladder: Ladder, problem: Problem, tol: float, budget: int, run: Run) -> Solution:
    variables = Variables.of(problem, ladder.diagonal[problem.rows])
    repeated = problem.groups > 1 and not problem.free_margin
    in_range = np.abs(problem.linear).max() < FLOAT32_RANGE[1]
    for rung in ladder:
        if rung.evaluator.dtype == np.float32 and not in_range:
            continue
        matrix = matrix_of(rung.evaluator, problem.rows, budget, repeated)
        run.noise_limit = tol if rung.error else max(tol, MEANINGLESS)
        with suppress(Stalled):
            if not rung.error:
                return _solve_exactly(matrix, problem, variables, tol, ladder.small, run)
            solution, survey = _converge(matrix, problem, variables, tol, run)
            allowed = tol * min(1, margin(problem, solution.multipliers)) / 2
            if run.steps >= run.max_steps or _passes_audit(ladder, rung, problem, variables, survey, allowed):
                return solution
        if not np.isfinite(variables.beta).all():
            variables.beta[:] = problem.start
    raise PrecisionError


def _converge(
    matrix: Matrix, problem: Problem, variables: Variables, tol: float, run: Run
) -> tuple[Solution, Survey]:
    """From a freshly computed gradient down to tol, in units of the margin if that is below one."""
    variables.gradient[:] = problem.linear
    if len(support := np.flatnonzero(variables.beta)):
        variables.gradient[:] -= matrix.times(support, variables.beta[support])
    target, noise_limit = tol, run.noise_limit
    while True:
        try:
            gap, survey = descend(matrix, variables, target, run)
        except OutOfSteps:
            gap = take_survey(variables, survey := Survey.blank(variables))[0]
        found = multipliers(variables, survey)
        unit = margin(problem, found)
        if run.steps >= run.max_steps or (unit > 0 and gap < tol * min(1, unit)):
            solution = Solution(
                problem.rows,
                variables.beta.copy(),
                found,
                gap,
                run.steps,
                "working_set",
                matrix.evaluator.precision,
            )
            return solution, survey
        target = max(tol * unit, target / 1000) if unit < 1 else target
        target, run.noise_limit = 0.9 * target, noise_limit * target / tol
        if not target > 1e-100:
            raise Stalled


def _solve_exactly(
    matrix: Matrix, problem: Problem, variables: Variables, tol: float, small: bool, run: Run
) -> Solution:
    noise_limit = run.noise_limit
    if small and tol > SMALL_TOL and run.max_steps == np.inf:
        run.noise_limit = SMALL_TOL * max(1, np.abs(problem.linear).max())
        with suppress(Stalled):
            return _converge(
                matrix, problem, variables, run.noise_limit if run.noise_limit < tol else tol, run
            )[0]
    # Updates leave rounding behind, so only a gradient that is computed afresh can confirm the end.
    for _ in range(8):
        steps, run.noise_limit = run.steps, noise_limit
        solution = _converge(matrix, problem, variables, tol, run)[0]
        if run.steps == steps:
            return solution
    raise Stalled


def _passes_audit(
    ladder: Ladder, rung: Rung, problem: Problem, variables: Variables, survey: Survey, allowed: float
) -> bool:
    """Whether the gradient is right, to within `allowed`, on the rows where rounding does most harm."""
    size = np.abs(variables.beta)
    if rung.error * size.sum() < allowed:
        return True
    if rung.error * size.max() > allowed:  # then one close pair could spoil rows that no sample would find
        return False
    free, support, extent = variables.free(), np.flatnonzero(size), ladder.extent[problem.rows]
    extent = extent - extent.min()
    checked = np.unique(
        np.concatenate(
            [
                free[:: len(free) // 32 + 1],
                free[_largest((extent[free] + extent.mean()) * size[free], 16)],
                support[_largest(extent[support], 4)],
                _largest(survey.up, 8),
                _largest(-survey.down, 8),
                _largest(extent, 4),
            ]
        )
    )
    rows = ladder.rows
    sums = ladder.exact.sums(
        rows[problem.rows[support]], variables.beta[support, None], rows[problem.rows[checked]]
    )
    errors = problem.linear[checked] - sums[:, 0] - variables.gradient[checked]
    # A row far from the margin may be off by a share of its distance from it.
    distance = np.abs(variables.gradient[checked] - survey.top[variables.group[checked]])
    return bool((np.abs(errors) <= allowed / 2 + 1e-5 * np.nan_to_num(distance, posinf=0)).all())
