"""The solver's entry: it takes only an admitted kernel, and picks a route for each problem."""

import itertools
import math
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Prepared, is_sparse
from kernelreg.errors import InputError, PrecisionError
from kernelreg.evaluation.stored import Stored
from kernelreg.parallel.forking import cached_property
from kernelreg.parallel.progress import report
from kernelreg.solver.dual import working_set
from kernelreg.solver.dual.descent import OutOfTime, Run
from kernelreg.solver.dual.ladder import TrainingLadder
from kernelreg.solver.failures import failure, out_of_reach
from kernelreg.solver.planning import (
    LONGEST_MAP,
    USUAL_ITERATIONS,
    Attempt,
    feature_route_cost,
    plan,
)
from kernelreg.solver.primal.features import Features
from kernelreg.solver.problem import NoMargin, Problem, Solution, in_decision_units, margin
from kernelreg.validation.gate import Admitted

ROUTES = ("auto", "working_set", "features", "qp")
# The route of a ν-classification whose optimum is w = 0.
NO_MARGIN = "none"
# Polishing starts with the whole gradient, which on more rows costs more than the feature route did.
LARGEST_POLISH = 10_000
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
    reused: bool = False  # whether the rows will be solved several times over
    in_search: bool = False  # whether other fits keep the threads busy, each with its own cache


class Solver:
    """Solves any number of problems on one training set, sharing what they have in common."""

    def __init__(
        self,
        admitted: Admitted,
        settings: Settings,
        remote: Callable[[], Features] | None = None,
    ) -> None:
        """`remote` makes the features of rows that are held elsewhere, of which `admitted` has a sample."""
        if not isinstance(admitted, Admitted):
            raise TypeError("The solver takes only a kernel that has passed the validator's gate.")
        self.admitted, self.settings, self.remote = admitted, settings, remote
        self._ladder: TrainingLadder | None = None
        self._features: Features | None = None
        self._lock, self._last_said = threading.Lock(), time.monotonic()
        if settings.route == "features" and not self.map_length:
            raise InputError(
                f"The feature route needs an exact feature map of at most {LONGEST_MAP} terms, which "
                f"{admitted.kernel!r} does not have on this data. nystroem({admitted.kernel!r}) has one."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Solver, (self.admitted, self.settings)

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
        return self.ladder_for(batches=False)

    def ladder_for(self, batches: bool) -> TrainingLadder:
        """It is built once, to suit its first use. Either kind serves both."""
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
                storing = self.settings.cache_bytes, self.settings.reused, batches
                self._ladder = TrainingLadder(plan, terms, self.admitted.diagonal, *storing)
            return self._ladder

    @property
    def features(self) -> Features:
        with self._lock:
            if self._features is None:
                kernel, samples = self.admitted.kernel, self.admitted.samples
                self._features = (
                    self.remote() if self.remote else Features.of(kernel, samples, self.map_length)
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

    def attempts(self, problem: Problem, alone: bool) -> list[Attempt]:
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
            for attempt in self.attempts(problem, alone):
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
            and not self.remote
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

        solution = dense_qp.solve(self.ladder.exact, problem)
        if solution.gap < tol * margin(problem, solution.multipliers):
            return solution
        return self._by_working_set(problem.starting_at(solution.beta), tol, budget, False, np.inf)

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
