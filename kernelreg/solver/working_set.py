"""The working-set route: descend at the lowest precision that can be trusted, and check it in float64."""

from contextlib import suppress

import numpy as np

from kernelreg.core.errors import PrecisionError
from kernelreg.solver.descent import OutOfSteps, Run, Stalled, descend
from kernelreg.solver.ladder import FLOAT32_RANGE, Ladder
from kernelreg.solver.matrices import Matrix, matrix_of
from kernelreg.solver.problem import Problem, Solution, margin
from kernelreg.solver.variables import Survey, Variables, multipliers, take_survey

# What a small problem is solved to, so that all forms of one kernel agree closely.
SMALL_TOL = 1e-10
# Rounding above this, or above tol if that is larger, leaves no meaning in a decision value.
MEANINGLESS = 1e-3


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
            if run.steps >= run.max_steps or ladder.confirms(
                rung, problem.rows, problem.linear, variables, survey, allowed
            ):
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
