"""The working-set method: improve a few variables at a time, then update everyone's gradient."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelreg.core.samples import Array
from kernelreg.core.threads import checkpoint
from kernelreg.solver.matrices import Matrix
from kernelreg.solver.newton import newton
from kernelreg.solver.smo import smo
from kernelreg.solver.variables import Survey, Variables, add_violators, take_survey

P = lambda n, d: type(d)(os.environ.get(n, d))
# The working set's size when SMO computes just the rows it needs, and when its whole block is computed.
LAZY_SIZE, BLOCK_SIZE = P("LS", 1024), P("BS", 512)
# Up to this many variables are all worked on at once.
LAZY_WHOLE, BLOCK_WHOLE = P("LW", 2048), P("BW", 256)
# A round of SMO ends when its gap has shrunk this much: the rest of the problem has moved on by then.
REDUCTION = P("RED", 0.1)
# The variables that can move are solved on their own once they are at most this share,
SHRINK_AT = P("SA", 0.4)
# until their gap has shrunk this much.
SHRUNK_REDUCTION = P("SR", 0.02)
KEEP = P("KEEP", 0.5)
# SMO steps for each variable of a round. More than this is zigzagging.
STEPS_PER_VARIABLE = P("SPV", 20)
# A Newton step on more variables than this would keep Ctrl-C waiting.
LARGEST_NEWTON = 2000
# Rounds without a smaller gap or a visible gain before the method gives up at this precision.
PATIENCE = 30


class Stalled(Exception):
    """Rounding at this precision hides the way to the tolerance."""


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
    steps: int = 0
    effort: float = 0.0  # SMO's steps × variables since the last Newton step


class _Progress:
    """Tells slow progress from none."""

    def __init__(self, eps: float) -> None:
        self.eps, self.best_gap, self.total_gain, self.idle = eps, np.inf, 0.0, 0

    def record(self, gap: float, gain: float) -> None:
        self.total_gain += gain
        better = gap < 0.99 * self.best_gap or gain > self.eps * self.total_gain
        self.best_gap, self.idle = (
            min(self.best_gap, gap) if better else self.best_gap,
            0 if better else self.idle + 1,
        )
        if self.idle > PATIENCE:
            raise Stalled


def descend(
    matrix: Matrix, variables: Variables, tol: float, run: Run, whole: bool = True
) -> tuple[float, Survey]:
    """Improve β and its gradient in place until the gap is below tol. Returns the gap and its survey."""
    n, survey = len(variables.beta), Survey.blank(variables)
    eps = float(np.finfo(matrix.evaluator.dtype).eps)
    progress, kept = _Progress(eps), np.empty(0, np.int64)
    size, at_once = _working_set_sizes(matrix, n)
    while True:
        gap, movable, free, magnitude = take_survey(variables, survey)
        if not eps * magnitude < run.noise_limit:
            raise Stalled
        if gap < tol:
            return gap, survey
        if run.steps >= run.max_steps:
            raise OutOfSteps
        checkpoint()
        if whole:
            run.on_round(run.steps, gap)

        if free > 1 and run.effort > _newton_cost(min(free, LARGEST_NEWTON)):
            chosen = _newton_set(matrix, variables, run)
            before = variables.beta[chosen]
            if not newton(variables, chosen, matrix.block(chosen)):
                run.on_suspects(matrix.rows[chosen])
            run.effort, run.steps = 0, run.steps + 1
        elif run.shrinking and n > at_once and movable < SHRINK_AT * n:
            chosen = survey.movable[:movable].copy()
            before, part = variables.beta[chosen], variables.subset(chosen)
            try:
                descend(matrix.subset(chosen), part, max(0.9 * tol, SHRUNK_REDUCTION * gap), run, False)
            except OutOfSteps:
                pass  # raised again above, once the gradient is up to date
            finally:
                variables.beta[chosen] = part.beta
        else:
            chosen = np.arange(n) if n <= at_once else _working_set(survey, variables, movable, kept, size)
            before = variables.beta[chosen]
            max_steps = int(min(STEPS_PER_VARIABLE * len(chosen) + 1000, run.max_steps - run.steps))
            reduction = 100 * eps if n <= at_once else REDUCTION
            outcome = smo(variables, chosen, matrix.for_smo(chosen), 0.9 * tol, reduction, max_steps)
            run.steps += outcome.steps
            run.effort += outcome.steps * (len(chosen) + 256)
            if len(outcome.suspects):
                run.on_suspects(matrix.rows[outcome.suspects])

        after = variables.beta[chosen]
        changed = np.flatnonzero(after != before)
        moved, delta = chosen[changed], after[changed] - before[changed]
        change = matrix.times(moved, delta)
        gain = delta @ (variables.gradient[moved] - change[moved] / 2)
        if variables.epsilon:
            gain -= variables.epsilon * (np.abs(after[changed]) - np.abs(before[changed])).sum()
        progress.record(gap, gain)
        np.subtract(variables.gradient, change, out=variables.gradient)
        if n > at_once:
            inside = (after > variables.lower[chosen]) & (after < variables.upper[chosen]) & (after != 0)
            kept = chosen[inside][-int(size * KEEP) :]


def _working_set_sizes(matrix: Matrix, n: int) -> tuple[int, int]:
    """The size of a working set, and the largest problem that needs none."""
    if matrix.has_recipe:
        size, at_once = LAZY_SIZE, LAZY_WHOLE
    elif matrix.evaluator.cheap and n <= 1024:
        size, at_once = n, n
    else:
        size, at_once = min(BLOCK_SIZE, max(64, n // P("DIV", 12))), BLOCK_WHOLE
    fits = max(BLOCK_WHOLE, int((matrix.room / matrix.evaluator.dtype.itemsize) ** 0.5))
    return min(size, fits), min(at_once, fits)


def _working_set(survey: Survey, variables: Variables, movable: int, kept: Array, size: int) -> Array:
    """The last working set's newest free variables, and the worst violators."""
    chosen = np.empty(size, np.int64)
    chosen[: len(kept)] = kept
    taken = np.zeros(len(variables.beta), np.bool_)
    return chosen[: add_violators(survey, variables.group, movable, chosen, len(kept), taken)]


def _newton_cost(size: int) -> float:
    """In the units of `Run.effort`: Python's overhead, the block and a few bounds met, the factorisation."""
    return P("NC", 1.0) * (2e6 + 300.0 * size**2 + 0.3 * size**3)


def _newton_set(matrix: Matrix, variables: Variables, run: Run) -> Array:
    free = variables.free()
    most = min(LARGEST_NEWTON, max(BLOCK_WHOLE, int((matrix.room / 32) ** 0.5)))
    return free if len(free) <= most else np.random.default_rng(run.steps).permutation(free)[:most]
