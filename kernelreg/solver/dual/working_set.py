"""The working-set route: descend at the lowest precision that can be trusted, and check it in float64."""

from contextlib import suppress

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import PrecisionError
from kernelreg.evaluation.precision import FLOAT32_RANGE
from kernelreg.solver.dual.descent import OutOfSteps, Run, Stalled, descend
from kernelreg.solver.dual.ladder import TrainingLadder
from kernelreg.solver.dual.matrices import Matrix, matrix_of
from kernelreg.solver.problem import NoMargin, Problem, Solution, margin
from kernelreg.solver.variables import Survey, Variables, multipliers, take_survey

# What a small problem is solved to where rounding allows, so that all forms of one kernel agree closely.
SMALL_TOLS = 1e-10, 1e-6
# Without bounds, a flat direction among a few variables already proves that there is no margin.
FIRST_UNBOUNDED_NEWTON = 128
# A ν-margin is 1 / C. One below this, against the rows' spread, can take hours to find,
SLIGHTEST_MARGIN = 1e-6
# so the search for it ends after this much work, in rough nanoseconds.
SEARCH_FOR_A_MARGIN = 2e9
# Rounding above this, or above tol if that is larger, leaves no meaning in a decision value.
# The worst row's rounding is about four times the estimate.
MEANINGLESS = 1e-3


def solve(ladder: TrainingLadder, problem: Problem, tol: float, budget: int, run: Run) -> Solution:
    if (reach := ladder.reach(problem)) < 1 and run.max_steps == np.inf:
        with suppress(PrecisionError):
            return _climb(ladder, problem, tol * reach, budget, run)
    return _climb(ladder, problem, tol, budget, run)


def _climb(ladder: TrainingLadder, problem: Problem, tol: float, budget: int, run: Run) -> Solution:
    variables = Variables.of(problem, ladder.diagonal[problem.rows])
    repeated = problem.groups > 1 and not problem.free_margin
    in_range = np.abs(problem.linear).max() < FLOAT32_RANGE[1]
    if problem.unbounded:
        run.newton_size = FIRST_UNBOUNDED_NEWTON
    for attempt, rung in enumerate(ladder):
        known = None if attempt else problem.gradient  # later rungs start from where the last one ended
        if rung.evaluator.dtype == np.float32 and not in_range:
            continue
        matrix = matrix_of(rung.evaluator, problem.rows, budget, repeated)
        with suppress(Stalled):
            if not rung.error:
                return _solve_exactly(matrix, problem, variables, tol, ladder.small, run)
            solution, survey = _converge(matrix, problem, variables, tol, tol, run, known)
            allowed = tol * margin(problem, solution.multipliers) / 2
            if run.steps >= run.max_steps or ladder.confirms(rung, problem, variables, survey, allowed):
                return solution
        if not np.isfinite(variables.beta).all():
            variables.beta[:] = problem.start
    raise PrecisionError


def _solve_exactly(
    matrix: Matrix, problem: Problem, variables: Variables, tol: float, small: bool, run: Run
) -> Solution:
    if small and run.max_steps == np.inf:
        scale = max(1, np.abs(problem.linear).max())
        for tighter in (scale * each for each in SMALL_TOLS if scale * each < tol):
            with suppress(Stalled):
                return _converge(matrix, problem, variables, tighter, tighter, run)[0]
    # Updates leave rounding behind, so only a gradient that is computed afresh can confirm the end.
    for _ in range(8):
        steps = run.steps
        solution = _converge(matrix, problem, variables, tol, max(tol, MEANINGLESS) / 4, run)[0]
        if run.steps == steps:
            return solution
    raise Stalled


def _converge(
    matrix: Matrix,
    problem: Problem,
    variables: Variables,
    tol: float,
    noise_limit: float,
    run: Run,
    known: Array | None = None,
) -> tuple[Solution, Survey]:
    """From a gradient that is `known` or freshly computed, down to tol. Both limits follow a free margin."""
    variables.gradient[:] = problem.linear if known is None else known
    if known is None and len(support := np.flatnonzero(variables.beta)):
        variables.gradient[:] -= matrix.times(support, variables.beta[support])
    # A free margin has the kernel's units, and is seldom this far below the gradient's size.
    share = max(1.0, 1e-5 * np.abs(variables.gradient).max() * problem.free_margin)
    while True:
        run.noise_limit = share * noise_limit
        try:
            gap, survey = descend(matrix, variables, share * tol, run)
        except OutOfSteps:
            gap = take_survey(variables, survey := Survey.blank(variables))[0]
        found = multipliers(variables, survey)
        unit = margin(problem, found)
        if run.steps >= run.max_steps or share <= unit:
            precision = matrix.evaluator.precision
            outcome = found, gap, run.steps, "working_set", precision
            return Solution(
                problem.rows, variables.beta.copy(), *outcome, tol=tol, gradient=variables.gradient
            ), survey
        if share < 1e-100 or (
            run.work > SEARCH_FOR_A_MARGIN
            and abs(unit) + gap < SLIGHTEST_MARGIN * problem.width * _spread(matrix)
        ):
            raise NoMargin
        share = max(0.9 * unit, share / 30)


def _spread(matrix: Matrix) -> float:
    """The variance of some of the rows in feature space."""
    block = matrix.block(np.arange(64) * len(matrix.rows) // 64)
    return float(block.diagonal().mean(dtype=np.float64) - block.mean(dtype=np.float64))
