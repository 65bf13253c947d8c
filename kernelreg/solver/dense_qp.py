"""The whole dual as one dense QP for cvxopt: slow, independent of SMO, and so the reference."""

from functools import partial

import numpy as np
from cvxopt import matrix, solvers, spmatrix

from kernelreg.data.samples import Array
from kernelreg.errors import InputError, PrecisionError
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.solver.interior import OPTIONS, Split, converged, view, within_reach
from kernelreg.solver.problem import Problem, Solution
from kernelreg.solver.variables import Survey, Variables, multipliers, take_survey

# Time grows with the cube of this, and memory with its square.
LARGEST = 5000


def solve(exact: Evaluator, problem: Problem) -> Solution:
    """With the gap that cvxopt's β leaves, which may be more than was asked for."""
    if len(problem.rows) > LARGEST:
        raise InputError(f'solver="qp" takes at most {LARGEST} variables, and this has {len(problem.rows)}.')
    rows = exact.rows[problem.rows]
    beta, iterations = optimum(gram := exact.fill(rows, rows), problem)
    variables = Variables.of(problem.starting_at(beta), gram.diagonal().copy())
    variables.gradient[:] -= gram @ variables.beta
    gap = take_survey(variables, survey := Survey.blank(variables))[0]
    return Solution(problem.rows, variables.beta, multipliers(variables, survey), gap, iterations, "qp")


def optimum(gram: Array, problem: Problem) -> tuple[Array, int]:
    """β and the number of iterations. `gram` has a row and a column for each variable."""
    unit = np.diagonal(gram).mean() or 1.0  # cvxopt needs kernel values near one
    return within_reach(partial(_solve_split, gram / unit, unit, problem), Split.of(problem), unit)


def _solve_split(gram: Array, unit: float, problem: Problem, split: Split) -> tuple[Array, tuple[Array, int]]:
    size = len(split.sign)
    P = gram[np.ix_(split.variable, split.variable)] * np.outer(split.sign, split.sign)
    box = spmatrix([-1.0] * size + [1.0] * size, range(2 * size), [*range(size)] * 2)
    limits = np.append(np.zeros(size), split.bound * unit)
    constraints = box, matrix(limits), matrix(split.members), matrix(split.sums * unit)
    options = OPTIONS | {"reltol": 1e-12, "feastol": 1e-11}
    result = solvers.qp(matrix(P), matrix(-split.target), *constraints, options=options)
    if not converged(result):
        raise PrecisionError
    parts = view(result["x"])
    shortfall = split.target - P @ parts - view(result["y"]) @ split.members
    beta = split.joined(problem, split.rounded(parts / unit, shortfall))
    return parts / unit, (beta, int(result["iterations"]))
