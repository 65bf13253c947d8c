"""The solver's entry: it takes only an admitted kernel, and picks a route for each problem."""

import itertools
import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Prepared, count, is_sparse
from kernelreg.errors import InputError, PrecisionError
from kernelreg.evaluation.stored import Stored
from kernelreg.parallel.cluster import across_cluster, on_cluster
from kernelreg.parallel.forking import cached_property
from kernelreg.parallel.progress import report
from kernelreg.parallel.threads import cores, spread
from kernelreg.solver.dual import working_set
from kernelreg.solver.dual.batches import Batch, batches_of, solve_easy
from kernelreg.solver.dual.descent import OutOfTime, Run
from kernelreg.solver.dual.ladder import SMALL, TrainingLadder
from kernelreg.solver.planning import (
    LONGEST_MAP,
    USUAL_ITERATIONS,
    Attempt,
    failure,
    feature_route_cost,
    out_of_reach,
    plan,
)
from kernelreg.solver.primal.features import Features
from kernelreg.solver.problem import NoMargin, Pairs, Problem, Solution, in_decision_units, margin
from kernelreg.solver.variables import Survey, Variables, multipliers, take_survey
from kernelreg.validation.gate import Admitted

ROUTES = ("auto", "working_set", "features", "qp")
# The route of a ν-classification whose optimum is w = 0.
NO_MARGIN = "none"
# Polishing starts with the whole gradient, which on more rows costs more than the feature route did.
LARGEST_POLISH = 10_000
# From this many problems, they are tried in batches.
MANY = 3
# Seconds between two lines of `verbose`.
QUIET = 0.5


@dataclass(frozen=True)
class Settings:
    tol: float = 1e-3
    cache_bytes: int = 200 * 2**20
    max_steps: float = np.inf
    shrinking: bool = True
    route: str = "auto"
    verbose: bool = False


class Solver:
    """Solves any number of problems on one training set, sharing what they have in common."""

    def __init__(
        self,
        admitted: Admitted,
        settings: Settings,
        reused: bool = False,
        remote: Callable[[], Features] | None = None,
    ) -> None:
        """`remote` makes the features of rows that are held elsewhere, of which `admitted` has a sample."""
        if not isinstance(admitted, Admitted):
            raise TypeError("The solver takes only a kernel that has passed the validator's gate.")
        self.admitted, self.settings, self.reused = admitted, settings, reused
        self.worth_threads = count(admitted.samples) > SMALL
        self._ladder: TrainingLadder | None = None
        self._in_small_parts = False
        self._features: Features | None = None
        self._remote = remote
        self._lock, self._last_said = threading.Lock(), time.monotonic()
        if settings.route == "features" and not self.map_length:
            raise InputError(
                f"The feature route needs an exact feature map of at most {LONGEST_MAP} terms, which "
                f"{admitted.kernel!r} does not have on this data. nystroem({admitted.kernel!r}) has one."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Solver, (self.admitted, self.settings, self.reused)

    @cached_property
    def map_length(self) -> int:
        """The length of the kernel's exact map, or zero if the feature route cannot use it."""
        kernel = self.admitted.kernel
        if not kernel.has_features or kernel.approximate_map:
            return 0
        length = kernel.feature_count(self.admitted.samples)
        return length if length <= LONGEST_MAP else 0

    @property
    def ladder(self) -> TrainingLadder:
        with self._lock:
            if self._ladder is None:
                plan, terms = self.admitted.planned
                self._say(f"the kernel runs as: {plan.runs_as}")
                gram = self.admitted.gram
                if gram is not None and not plan.stored and (not plan.formula or plan.formula.blocks):
                    plan, terms = (
                        replace(plan, formula=None, stored=partial(Stored, gram)),
                        np.arange(len(gram)),
                    )
                storing = self.settings.cache_bytes, self.reused, self._in_small_parts
                self._ladder = TrainingLadder(plan, terms, self.admitted.diagonal, *storing)
            return self._ladder

    @property
    def features(self) -> Features:
        with self._lock:
            if self._features is None:
                kernel, samples = self.admitted.kernel, self.admitted.samples
                self._features = (
                    self._remote() if self._remote else Features.of(kernel, samples, self.map_length)
                )
            return self._features

    def prepared(self, rows: Array) -> Prepared | None:
        """These training rows as the kernel prepared them, if they are at hand as a sparse table.

        A dense one may come from BLAS, whose last bits depend on the batch: a loaded model would differ.
        """
        at_hand = self._ladder is not None and self.admitted.rows is not self.admitted.samples
        return self.admitted.rows[rows] if at_hand and is_sparse(self.admitted.rows) else None

    def release(self) -> None:
        """Free the encoded rows and kernel values."""
        self._ladder = None

    def solve_all(self, problems: Sequence[Callable[[], Problem]]) -> list[Solution]:
        """Make and solve each problem: on threads, or on a cluster under joblib's Dask backend."""
        if len(problems) > 1 and on_cluster() and not self._remote:
            if not isinstance(problems, Pairs):  # other makers may hold the whole estimator
                problems = [partial(replace, make()) for make in problems]
            return across_cluster(partial(self._solve_here, problems), len(problems), self.admitted.kernel)
        solutions = self._solve_here(problems, slice(None))
        return [solutions[number] for number in range(len(problems))]

    def _solve_here(self, makers: Sequence[Callable[[], Problem]], share: slice) -> dict[int, Solution]:
        total, solutions = len(makers), dict[int, Solution]()
        budget, alone = self.settings.cache_bytes // min(total or 1, cores()), total == 1

        def finish(numbers: Iterable[int], tried: Sequence[Solution | Problem]) -> None:
            for number, each in zip(numbers, tried, strict=True):
                solutions[number] = each if isinstance(each, Solution) else self.solve(each, budget, alone)
            report("solving", len(solutions), total)

        def solve_batch(make: Callable[[], Batch]) -> None:
            batch = make()
            numbers = batch.numbers.tolist()
            tried = solve_easy(self.ladder, batch, self.settings.tol, self.reused)
            del batch  # and its kernel values, before any of its problems needs a cache
            finish(numbers, tried)

        if total >= MANY and (size := self._size_in_batches(makers[0]())):
            self._in_small_parts = True
            evaluator = next(iter(self.ladder)).evaluator
            # A search's folds keep the threads busy already.
            pieces = 3 if self.worth_threads and not (self.reused and isinstance(makers, Pairs)) else 1
            spread(
                solve_batch, batches_of(evaluator, makers, size, budget, pieces)[share], self.worth_threads
            )
        else:
            spread(lambda at: finish([at], [makers[at]()]), range(total)[share], self.worth_threads)
        return solutions

    def _size_in_batches(self, typical: Problem) -> int:
        """Of this problem, or zero if problems like it cannot be solved together."""
        plain = self.settings.max_steps == np.inf and not self.settings.verbose and not typical.start.any()
        return len(typical.rows) * (plain and self._attempts(typical, alone=False)[0].route == "working_set")

    def _attempts(self, problem: Problem, alone: bool) -> list[Attempt]:
        if self.settings.route != "auto":
            return [Attempt(self.settings.route)]
        return plan(self.admitted, problem, self.map_length, self.settings.cache_bytes, alone)

    def solve(self, problem: Problem, budget: int, alone: bool = False) -> Solution:
        """A solution within tol, or one that stopped at `max_steps`, or an error that names the cause."""
        tol = self.settings.tol
        if solution := self._by_any_route(problem, tol, budget, alone):
            return solution
        # What the usual tol would have solved does not lack a margin.
        if tol < Settings.tol and self._by_any_route(problem, Settings.tol, budget, alone):
            raise out_of_reach(self.admitted, tol)
        if problem.free_margin:  # the caller knows whether the other pairs of classes make up for it
            return Solution(problem.rows, np.zeros(len(problem.rows)), np.zeros(2), 0.0, 0, NO_MARGIN)
        raise failure(self.admitted, problem, tol)

    def _by_any_route(self, problem: Problem, tol: float, budget: int, alone: bool) -> Solution | None:
        with suppress(NoMargin):
            for attempt in self._attempts(problem, alone):
                with suppress(PrecisionError, OutOfTime):
                    solution = in_decision_units(problem, self._by(attempt, problem, tol, budget, alone))
                    self._say(f"{solution.route} route: {solution.steps} steps, gap {solution.gap:.2g}")
                    return solution
        return None

    def _by(self, attempt: Attempt, problem: Problem, tol: float, budget: int, alone: bool) -> Solution:
        if attempt.route == "features":
            return self._polished(self._by_features(problem, tol, alone), problem, tol, budget)
        if attempt.route == "qp":
            return self._by_qp(problem, tol, budget)
        return self._by_working_set(problem, tol, budget, alone, attempt.allowance)

    def _by_features(self, problem: Problem, tol: float, alone: bool) -> Solution:
        from kernelreg.solver.primal import feature_route

        steps = itertools.count()

        def on_step() -> None:
            step = next(steps)
            self._progress(f"step {step}", step, max(step + 1, USUAL_ITERATIONS), alone)

        return feature_route.solve(self.features, problem, tol, self.settings.max_steps, on_step)

    def _polished(self, solution: Solution, problem: Problem, tol: float, budget: int) -> Solution:
        """A rough β is finished by SMO, where that is cheap and float64 allows. Its w stands otherwise."""
        if (
            solution.rough
            and len(problem.rows) <= LARGEST_POLISH
            and not self._remote
            and solution.steps < self.settings.max_steps
        ):
            with suppress(PrecisionError, OutOfTime, NoMargin):
                allowance = 3 * feature_route_cost(len(problem.rows), self.map_length)
                polished = self._by_working_set(
                    problem.starting_at(solution.beta), tol, budget, False, allowance
                )
                return polished._replace(route="features", steps=solution.steps)
        return solution

    def _by_working_set(
        self, problem: Problem, tol: float, budget: int, alone: bool, allowance: float
    ) -> Solution:
        widest = 0.0

        def on_round(steps: int, gap: float) -> None:
            nonlocal widest
            widest = max(widest, gap, 2 * tol)
            self._progress(
                f"step {steps}: gap {gap:.2g}", math.log(widest / gap), math.log(widest / tol), alone
            )

        run = Run(
            self.settings.max_steps,
            self.settings.shrinking,
            on_round,
            self.admitted.recheck,
            allowance=allowance,
        )
        return working_set.solve(self.ladder, problem, tol, budget, run)

    def _by_qp(self, problem: Problem, tol: float, budget: int) -> Solution:
        from kernelreg.solver import dense_qp

        dense_qp.check_size(problem)
        rows = self.ladder.exact.rows[problem.rows]
        gram = self.ladder.exact.fill(rows, rows)
        beta, iterations = dense_qp.solve(gram, problem)
        variables = Variables.of(problem.starting_at(beta), gram.diagonal().copy())
        variables.gradient[:] -= gram @ variables.beta
        gap = take_survey(variables, survey := Survey.blank(variables))[0]
        found = multipliers(variables, survey)
        if gap < tol * margin(problem, found):
            return Solution(problem.rows, variables.beta, found, gap, iterations, "qp")
        return self._by_working_set(problem.starting_at(beta), tol, budget, False, np.inf)  # and says so

    def decision_values(self, solution: Solution, rows: Array) -> Array:
        """f(x) on these training rows, which must be in order."""
        if solution.primal is not None:
            return self.features.take(rows).times(solution.primal) + solution.intercept
        if solution.route == NO_MARGIN:
            return np.zeros(len(rows))
        evaluator = next(r.evaluator for r in self.ladder if r.evaluator.precision == solution.precision)
        support = np.flatnonzero(solution.beta)
        A, B = (evaluator.rows[index] for index in (solution.rows[support], rows))
        return (
            evaluator.sums(A, evaluator.encode_weights(solution.beta[support, None]), B)[:, 0]
            + solution.intercept
        )

    def _progress(self, text: str, done: float, total: float, alone: bool) -> None:
        if alone:
            report("solving", min(done, total), total)
        if time.monotonic() > self._last_said + QUIET:
            self._say(text)

    def _say(self, text: str) -> None:
        if self.settings.verbose:
            self._last_said = time.monotonic()
            print(f"kernelreg: {text}", file=sys.stderr)
