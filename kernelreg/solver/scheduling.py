"""How a training set's problems are shared out: in batches, on threads, or on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kernelreg.data.samples import count
from kernelreg.parallel.cluster import across_cluster, on_cluster
from kernelreg.parallel.progress import report
from kernelreg.parallel.threads import cores, spread
from kernelreg.solver.dual.batches import Batch, batches_of, solve_easy
from kernelreg.solver.dual.ladder import SMALL
from kernelreg.solver.problem import Pairs, Problem, Solution
from kernelreg.solver.routing import Solver

# From this many problems, they are tried in batches.
MANY = 3

Makers = Sequence[Callable[[], Problem]]


def solve_all(solver: Solver, makers: Makers) -> list[Solution]:
    """Make and solve each problem: on threads, or on a cluster under joblib's Dask backend."""
    if len(makers) > 1 and on_cluster() and not solver.remote:
        if not isinstance(makers, Pairs):  # other makers may hold the whole estimator
            makers = [partial(replace, make()) for make in makers]
        return across_cluster(partial(_solve_here, solver, makers), len(makers), solver.admitted.kernel)
    solutions = _solve_here(solver, makers, slice(None))
    return [solutions[number] for number in range(len(makers))]


def _solve_here(solver: Solver, makers: Makers, share: slice) -> dict[int, Solution]:
    settings, total, solutions = solver.settings, len(makers), dict[int, Solution]()
    threaded = count(solver.admitted.samples) > SMALL
    at_once = 1 if settings.in_search else min(total or 1, cores())
    budget = settings.cache_bytes // at_once

    def finish(numbers: Iterable[int], tried: Sequence[Solution | Problem]) -> None:
        for number, each in zip(numbers, tried, strict=True):
            solutions[number] = each if isinstance(each, Solution) else solver.solve(each, budget, total == 1)
        report("solving", len(solutions), total)

    def solve_batch(make: Callable[[], Batch]) -> None:
        batch = make()
        numbers = batch.numbers.tolist()
        tried = solve_easy(solver.ladder, batch, settings.tol, settings.reused)
        del batch  # and its kernel values, before any of its problems needs a cache
        finish(numbers, tried)

    if total >= MANY and _suits_a_batch(solver, typical := makers[0]()):
        evaluator = next(iter(solver.ladder_for(batches=True))).evaluator
        pieces = 3 if threaded and not settings.in_search else 1
        spread(solve_batch, batches_of(evaluator, makers, len(typical.rows), budget, pieces)[share], threaded)
    else:
        spread(lambda at: finish([at], [makers[at]()]), range(total)[share], threaded)
    return solutions


def _suits_a_batch(solver: Solver, problem: Problem) -> bool:
    plain = solver.settings.max_steps == np.inf and not solver.settings.verbose and not problem.start.any()
    return plain and solver.attempts(problem, alone=False)[0].route == "working_set"
