"""The working-set method: improve a few variables at a time, then update everyone's gradient."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.parallel.threads import checkpoint
from kernelreg.solver.dual.matrices import Matrix
from kernelreg.solver.dual.newton import newton
from kernelreg.solver.dual.smo import Outcome, smo, smo_whole
from kernelreg.solver.variables import Survey, Variables, add_violators, take_survey

# The working set's size when SMO computes just the rows it needs, and when its whole block is computed.
LAZY_SIZE, BLOCK_SIZE = 1536, 512
# Up to this many variables are all worked on at once, in the same two cases.
LAZY_WHOLE, BLOCK_WHOLE = 2048, 256
# The worst violators resemble each other. Where rows are cheap, this share is taken from all violators.
VARIETY = 0.4
# A round of SMO ends when its gap has shrunk this much: the rest of the problem has moved on by then.
REDUCTION = 0.2
# The variables that can move are solved on their own once they are at most this share,
SHRINK_AT = 0.4
# until their gap has shrunk this much.
SHRUNK_REDUCTION = 0.005
# Factorising a block of more variables than this would keep Ctrl-C waiting.
LARGEST_NEWTON = 2000
# Rough nanoseconds for one variable in one SMO step, and for a round's Python.
SMO_COST, ROUND_COST = 0.25, 1e5
# Rounds without a smaller gap or a visible gain before the method gives up at this precision.
PATIENCE = 30


class Stalled(Exception):
    """Rounding at this precision hides the way to the tolerance."""


class OutOfTime(Exception):
    """The run has cost more than another route would."""


class OutOfSteps(Exception):
    """The user's limit on steps was reached."""


@dataclass
class Run:
    """What the levels of one descent share."""

    max_steps: float
    shrinking: bool
    on_round: Callable[[int, float], None]  # gets the steps so far and the whole problem's gap
    on_suspects: Callable[[Array], None]  # gets training rows on which the kernel looks indefinite
    noise_limit: float = np.inf  # the rounding error of a gradient beyond which it means nothing
    allowance: float = np.inf  # the work that it may do, in nanoseconds of a typical core
    work: float = 0.0  # what it has done
    newton_size: int = LARGEST_NEWTON  # the most variables in the next Newton step
    steps: int = 0
    effort: float = 0.0  # SMO's steps × variables since the last Newton step

    @property
    def steps_left(self) -> int:
        return int(min(self.max_steps - self.steps, 2**62))

    def count(self, outcome: Outcome, size: int, matrix: Matrix) -> None:
        effort = outcome.steps * (size + 256)
        self.steps += outcome.steps
        self.effort += effort
        self.work += SMO_COST * effort
        if len(outcome.suspects):
            self.on_suspects(matrix.rows[outcome.suspects])

    def may_go_on(self) -> None:
        if self.steps >= self.max_steps:
            raise OutOfSteps
        if self.work > self.allowance:
            raise OutOfTime
        checkpoint()


class _Progress:
    """Tells slow progress from none."""

    def __init__(self, eps: float) -> None:
        self.eps, self.best_gap, self.total_gain, self.idle = eps, np.inf, 0.0, 0

    def record(self, gap: float, gain: float) -> None:
        self.total_gain += gain
        better = gap < 0.99 * self.best_gap or gain > self.eps * self.total_gain
        self.best_gap = min(self.best_gap, gap)
        self.idle = 0 if better else self.idle + 1
        if self.idle > PATIENCE:
            raise Stalled


def descend(
    matrix: Matrix, variables: Variables, tol: float, run: Run, whole: bool = True
) -> tuple[float, Survey]:
    """Improve β and its gradient in place until the gap is below tol. Returns the gap and its survey."""
    n, survey = len(variables.beta), Survey.blank(variables)
    eps = float(np.finfo(matrix.evaluator.dtype).eps)
    progress, kept = _Progress(eps), np.empty(0, np.int64)
    lazy = matrix.evaluator.source(kept) is not None
    size, at_once = working_set_sizes(matrix, n, lazy)
    while True:
        gap, movable, free, magnitude = take_survey(variables, survey)
        if not eps * magnitude < run.noise_limit:
            _report_non_finite(matrix, variables, run)
            raise Stalled
        if gap < tol:
            return gap, survey
        run.may_go_on()
        if whole:
            run.on_round(run.steps, gap)

        beta, gradient = variables.beta.copy(), variables.gradient.copy()
        newton_is_due = free > 1 and run.effort > _newton_cost(min(free, run.newton_size))
        if newton_is_due:
            _newton_round(matrix, variables, run)
        elif n <= at_once:
            source = matrix.source(np.arange(n))
            steps, suspects = smo_whole(variables, np.array([n]), source, 0.9 * tol, run.steps_left)
            run.count(Outcome(int(steps[0]), suspects), n, matrix)
        elif run.shrinking and movable < SHRINK_AT * n:
            target = max(0.9 * tol, SHRUNK_REDUCTION * gap)
            _shrunk_round(matrix, variables, survey.movable[:movable], target, run)
        else:
            chosen = _working_set(survey, variables.group, movable, kept, size, lazy)
            outcome = smo(variables, chosen, matrix.source(chosen), 0.9 * tol, REDUCTION, run.steps_left)
            run.count(outcome, len(chosen), matrix)
            kept = chosen[variables.subset(chosen).free()][-(size // 2) :]

        moved = np.flatnonzero(variables.beta != beta)
        delta = variables.beta[moved] - beta[moved]
        if newton_is_due or n > at_once:  # SMO on a whole problem updates the gradient itself
            variables.gradient[:] = gradient - matrix.times(moved, delta)
        run.work += ROUND_COST + matrix.evaluator.cost * len(moved) * n
        gain = delta @ (gradient[moved] + variables.gradient[moved]) / 2
        if variables.epsilon:
            gain -= variables.epsilon * (np.abs(variables.beta[moved]) - np.abs(beta[moved])).sum()
        progress.record(gap, gain)


def _report_non_finite(matrix: Matrix, variables: Variables, run: Run) -> None:
    """If a kernel value has spoilt the gradient, hand its two rows to the validator."""
    # A step between those two rows spoils their β, and with it every gradient.
    values = variables.gradient if np.isfinite(variables.beta).all() else variables.beta
    for spoilt in np.flatnonzero(~np.isfinite(values))[:8]:
        finite = np.isfinite(matrix.times(np.array([spoilt]), np.ones(1)))
        if not finite.all():
            run.on_suspects(matrix.rows[[spoilt, finite.argmin()]])


def _shrunk_round(matrix: Matrix, variables: Variables, movable: Array, tol: float, run: Run) -> None:
    part = variables.subset(movable)
    try:
        with suppress(OutOfSteps):  # the caller raises it again, once its gradient is up to date
            descend(matrix.subset(movable), part, tol, run, whole=False)
    finally:
        variables.beta[movable] = part.beta


def _newton_round(matrix: Matrix, variables: Variables, run: Run) -> None:
    free = variables.free()
    most = min(run.newton_size, max(BLOCK_WHOLE, int((matrix.room / 32) ** 0.5)))
    free = free if len(free) <= most else np.random.default_rng(run.steps).permutation(free)[:most]
    if not newton(variables, free, matrix.block(free)):
        run.on_suspects(matrix.rows[free])
    run.steps, run.effort, run.newton_size = run.steps + 1, 0, min(2 * run.newton_size, LARGEST_NEWTON)
    run.work += SMO_COST * _newton_cost(len(free))


def working_set_sizes(matrix: Matrix, n: int, lazy: bool) -> tuple[int, int]:
    """The size of a working set, and the largest problem that needs none."""
    if lazy:
        size, at_once = LAZY_SIZE, LAZY_WHOLE
    elif matrix.evaluator.cheap and n <= 1024:
        size, at_once = n, n
    else:
        size, at_once = min(BLOCK_SIZE, max(64, n // (4 if matrix.evaluator.cheap else 8))), BLOCK_WHOLE
    fits = max(BLOCK_WHOLE, int((matrix.room / matrix.evaluator.dtype.itemsize) ** 0.5))
    return min(size, fits), min(at_once, fits)


def _working_set(survey: Survey, group: Array, movable: int, kept: Array, size: int, varied: bool) -> Array:
    """The last working set's newest free variables, the worst violators, and maybe some others."""
    chosen, taken = np.empty(size, np.int64), np.zeros(len(group), np.bool_)
    chosen[: len(kept)] = kept
    others = int((size - len(kept)) * VARIETY * varied)
    filled = add_violators(survey, group, movable, chosen[: size - others], len(kept), taken, True)
    return chosen[: add_violators(survey, group, movable, chosen, filled, taken, False) if others else filled]


def _newton_cost(size: int) -> float:
    """In the units of `Run.effort`: Python's overhead, the block and a few bounds met, the factorisation."""
    return 2e6 + 300.0 * size**2 + 0.3 * size**3
