"""Many small problems in one compiled call. Python would take longer over each than SMO does."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations_with_replacement, pairwise, starmap
from typing import NamedTuple

import numpy as np

from kernelreg.data.samples import Array, spans
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.lanes import TAGS
from kernelreg.evaluation.tiles import Source
from kernelreg.parallel.threads import spread
from kernelreg.solver.dual.descent import LAZY_WHOLE
from kernelreg.solver.dual.ladder import TrainingLadder
from kernelreg.solver.dual.smo import smo_whole
from kernelreg.solver.dual.working_set import SMALL_TOLS
from kernelreg.solver.problem import Pairs, Problem, Solution
from kernelreg.solver.variables import Survey, Variables, take_survey

# About this many variables make a batch.
VARIABLES = 2**14
# Where SMO cannot compute its own rows, small classes are joined into groups of up to this many rows,
GROUP_ROWS = 384
# and two of up to this many in all get every value, as BLAS is several times quicker on a whole block.
LARGEST_BLOCK = 2600
assert max(LARGEST_BLOCK, LAZY_WHOLE) <= TAGS  # SMO tags each variable with its place


class Batch(NamedTuple):
    """Problems that lie end to end."""

    numbers: Array
    joined: Problem
    sizes: Array
    ends: Array
    source: Source | None  # None if they are not for SMO alone

    def problem(self, at: int, start: Array) -> Problem:
        part, joined = slice(self.ends[at - 1] if at else 0, self.ends[at]), self.joined
        return Problem(
            joined.rows[part],
            joined.linear[part],
            joined.lower[part],
            joined.upper[part],
            start,
            joined.epsilon,
        )


def _fits(size: int, most: int, evaluator: Evaluator, budget: int) -> bool:
    return size <= most and size**2 * evaluator.dtype.itemsize <= max(budget, 2**19)


def batches_of(
    evaluator: Evaluator, makers: Sequence[Callable[[], Problem]], size: int, budget: int, pieces: int
) -> list[Callable[[], Batch]]:
    """Of problems that start from zero and have about this many variables each, in `pieces` or more."""
    if isinstance(makers, Pairs):
        return _by_groups(evaluator, makers, budget, pieces)

    def batch(part: slice) -> Batch:
        problems = [make() for make in makers[part]]
        fields = zip(*((p.rows, p.linear, p.lower, p.upper, p.start) for p in problems), strict=True)
        rows, linear, lower, upper, start = map(np.concatenate, fields)
        sizes = np.array([len(problem.rows) for problem in problems])
        source = evaluator.source(rows) if _fits(sizes.max(), LAZY_WHOLE, evaluator, budget) else None
        joined = Problem(rows, linear, lower, upper, start, problems[0].epsilon)
        return Batch(np.arange(len(makers))[part], joined, sizes, sizes.cumsum(), source)

    each = max(1, min(VARIABLES // size, len(makers) // pieces))
    return [partial(batch, part) for part in spans(len(makers), each)]


def _groups(pairs: Pairs, most: float) -> list[tuple[int, int]]:
    """Runs of classes with up to `most` rows, of which two make a batch of about VARIABLES."""
    most, edges = min(most, (VARIABLES * len(pairs.rows) / pairs.classes / 2) ** 0.5), [0]
    for end in range(1, pairs.classes):
        if pairs.starts[end + 1] - pairs.starts[edges[-1]] > most:
            edges.append(end)
    return list(pairwise([*edges, pairs.classes]))


def _by_groups(evaluator: Evaluator, pairs: Pairs, budget: int, pieces: int) -> list[Callable[[], Batch]]:
    """A batch has the pairs between two groups of classes. No kernel value is then computed twice."""
    lazy = evaluator.source(pairs.rows[:0]) is not None
    groups = _groups(pairs, min(len(pairs.rows) / pieces, np.inf if lazy else GROUP_ROWS))
    members = [pairs.rows[pairs.starts[first] : pairs.starts[end]] for first, end in groups]
    held = sum(len(rows) ** 2 for rows in members if 2 * len(rows) <= 1.5 * LARGEST_BLOCK)
    blocks = not lazy and held * evaluator.dtype.itemsize <= budget

    def own_block(rows: Array) -> Array | None:
        return evaluator.mirrored(rows) if blocks and 2 * len(rows) <= 1.5 * LARGEST_BLOCK else None

    own = spread(own_block, members, evaluator.threaded and blocks)

    def batch(g: int, h: int) -> Batch:
        first, second = np.nonzero(np.less.outer(np.arange(*groups[g]), np.arange(*groups[h])))
        numbers, joined, lengths, places = pairs.joined(first + groups[g][0], second + groups[h][0])
        made = partial(Batch, numbers, joined, lengths, lengths.cumsum())
        a, b = len(members[g]), len(members[h]) * (g != h)
        if lazy:
            fits = _fits(lengths.max(), LAZY_WHOLE, evaluator, budget)
            return made(evaluator.source(joined.rows) if fits else None)
        if own[g] is None or own[h] is None or not _fits(a + b, LARGEST_BLOCK, evaluator, budget):
            return made(None)
        gram = np.empty((a + b, a + b), evaluator.dtype)
        gram[:a, :a] = own[g]
        if b:
            gram[a:, a:] = own[h]
            evaluator.fill(
                evaluator.rows[members[g]], evaluator.rows[members[h]], gram[:a, a:], mirror=gram[a:, :a]
            )
        start, other = pairs.starts[groups[g][0]], pairs.starts[groups[h][0]]
        local = places - np.where(places < start + a, start, other - a)
        return made(Source.of_matrix(gram, local))

    cells = combinations_with_replacement(range(len(groups)), 2)
    return [partial(batch, g, h) for g, h in cells if g < h or groups[g][1] - groups[g][0] > 1]


def solve_easy(ladder: TrainingLadder, batch: Batch, tol: float, whole: bool) -> list[Solution | Problem]:
    """Try one round of SMO on each. Those that need the full route come back, with a better start.

    Unless they are wanted `whole`, solutions hold only their support vectors.
    """
    (_, joined, sizes, ends, source), rung = batch, next(iter(ladder))
    starts = ends - sizes
    if not source or joined.start.any():
        return [batch.problem(at, joined.start[starts[at] : ends[at]]) for at in range(len(ends))]

    tol *= ladder.reach(batch.problem(smallest := int(sizes.argmin()), np.zeros(sizes[smallest])))
    tol = min(tol, SMALL_TOLS[0]) if ladder.small else tol
    variables = Variables.of(joined, ladder.diagonal[joined.rows])
    steps, suspects = smo_whole(variables, ends, source, 0.9 * tol, 2**62)
    take_survey(variables, survey := Survey.blank(variables))
    beta, free, lengths = variables.beta, np.zeros(ends[-1]), np.sqrt(np.abs(variables.diagonal))
    free[variables.free()] = 1
    with np.errstate(all="ignore"):
        top, bottom = np.maximum.reduceat(survey.up, starts), np.minimum.reduceat(survey.down, starts)
        slopes, counts = np.add.reduceat(np.where(free, survey.up, 0), starts), np.add.reduceat(free, starts)
        multipliers = np.where(counts, slopes / counts, (top + bottom) / 2)[:, None]
        terms = np.add.reduceat(np.abs(beta) * lengths, starts) * np.maximum.reduceat(lengths, starts)
        gaps = np.maximum(top - bottom, 0)
        converged = (gaps < tol) & (not len(suspects))
        stands = converged & ((rung.error or np.finfo(float).eps) * terms < tol / 2)

    kept = np.arange(len(beta)) if whole else np.flatnonzero(beta)
    rows, values, precision = joined.rows[kept], beta[kept], rung.evaluator.precision
    parts = starmap(slice, pairwise([0, *np.searchsorted(kept, ends).tolist()]))
    results: list[Solution | Problem] = [
        Solution(rows[part], values[part], found, gap, taken, "working_set", precision)
        for part, found, gap, taken in zip(parts, multipliers, gaps.tolist(), steps.tolist(), strict=True)
    ]
    for at in np.flatnonzero(~stands).tolist():
        part = slice(starts[at], ends[at])
        problem = batch.problem(at, beta[part] if np.isfinite(terms[at]) else joined.start[part])
        own = Survey(survey.up[part], survey.down[part], top[at:], bottom[at:], survey.movable)
        if not (
            converged[at]
            and rung.error
            and ladder.confirms(rung, problem, variables.subset(part), own, tol / 2)
        ):
            results[at] = problem
    return results
