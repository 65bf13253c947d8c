"""Many small problems in one compiled call. Python would take longer over each than SMO does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelreg.solver.dual.descent import working_set_sizes
from kernelreg.solver.dual.ladder import TrainingLadder
from kernelreg.solver.dual.matrices import Matrix
from kernelreg.solver.dual.smo import smo_whole
from kernelreg.solver.dual.working_set import SMALL_TOLS
from kernelreg.solver.problem import Problem, Solution
from kernelreg.solver.variables import Survey, Variables, take_survey


def solve_easy(
    ladder: TrainingLadder, problems: Sequence[Problem], tol: float, budget: int
) -> list[Solution | Problem]:
    """Try one round of SMO on each. Those that need the full route come back, with a better start."""
    first, rung = problems[0], next(iter(ladder))
    evaluator = rung.evaluator
    sizes = np.array([len(problem.rows) for problem in problems])
    ends = sizes.cumsum()
    fields = zip(*((p.rows, p.linear, p.lower, p.upper, p.start) for p in problems), strict=True)
    rows, linear, lower, upper, start = map(np.concatenate, fields)
    joined = Problem(rows, linear, lower, upper, start, first.epsilon)
    source = evaluator.source(joined.rows)
    at_once = working_set_sizes(Matrix(evaluator, joined.rows, budget), ends[-1], lazy=True)[1]
    if not source or joined.start.any() or sizes.max() > at_once:
        return list(problems)

    tol *= ladder.reach(problems[int(sizes.argmin())])
    tol = min(tol, SMALL_TOLS[0]) if ladder.small else tol
    variables = Variables.of(joined, ladder.diagonal[joined.rows])
    steps, suspects = smo_whole(variables, ends, source, 0.9 * tol, 2**62)
    take_survey(variables, survey := Survey.blank(variables))
    starts, free, lengths = ends - sizes, np.zeros(ends[-1]), np.sqrt(np.abs(variables.diagonal))
    free[variables.free()] = 1
    with np.errstate(all="ignore"):
        top, bottom = np.maximum.reduceat(survey.up, starts), np.minimum.reduceat(survey.down, starts)
        slopes, counts = np.add.reduceat(np.where(free, survey.up, 0), starts), np.add.reduceat(free, starts)
        multipliers = np.where(counts, slopes / counts, (top + bottom) / 2)[:, None]
        terms = np.add.reduceat(np.abs(variables.beta) * lengths, starts) * np.maximum.reduceat(
            lengths, starts
        )
        gaps = np.maximum(top - bottom, 0)
        converged = (gaps < tol) & (not len(suspects))
        certain = (rung.error or np.finfo(float).eps) * terms < tol / 2

    def confirmed(p: int, part: slice) -> bool:
        its_survey = Survey(survey.up[part], survey.down[part], top[p:], bottom[p:], survey.movable)
        return bool(rung.error) and ladder.confirms(
            rung, problems[p], variables.subset(part), its_survey, tol / 2
        )

    results: list[Solution | Problem] = []
    for p, part in enumerate(map(slice, starts.tolist(), ends.tolist())):
        problem, beta = problems[p], variables.beta[part]
        if converged[p] and (certain[p] or confirmed(p, part)):
            outcome = multipliers[p], gaps[p], steps[p], "working_set", evaluator.precision
            results.append(Solution(problem.rows, beta, *outcome))
        else:
            results.append(replace(problem, start=beta) if np.isfinite(terms[p]) else problem)
    return results
