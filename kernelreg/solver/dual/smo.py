"""Second-order SMO on a working set, compiled once for float32 and float64."""

from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.evaluation.jit import inline, jit
from kernelreg.evaluation.lanes import (
    LANES,
    aligned,
    filled,
    largest,
    load,
    maximum,
    padded,
    store,
    tagged,
)
from kernelreg.evaluation.tiles import Source, lay, run
from kernelreg.solver.variables import Variables, offsets

# A curvature this far below zero, against the diagonal, is more than float32's rounding.
NEGATIVE = 1e-4
# More steps than this for each variable is zigzagging, for which the caller has a better method.
STEPS_PER_VARIABLE = 20


class Outcome(NamedTuple):
    steps: int
    suspects: Array  # a pair with negative curvature, or nothing


def smo(
    variables: Variables, chosen: Array, source: Source, tol: float, reduction: float, max_steps: int
) -> Outcome:
    """Improve β on the chosen variables until their gap is below tol, or has shrunk by `reduction`."""
    steps = np.empty(1, np.int64)
    i, j = _run(variables, chosen, np.array([len(chosen)]), source, tol, reduction, max_steps, steps, False)
    return Outcome(int(steps[0]), chosen[[i, j]] if i >= 0 else chosen[:0])


def smo_whole(
    variables: Variables, ends: Array, source: Source, tol: float, max_steps: int
) -> tuple[Array, Array]:
    """The same on whole problems that lie end to end, with their gradients kept up to date.

    Returns the steps that each took, and a pair with negative curvature if there was one.
    """
    steps, everyone = np.empty(len(ends), np.int64), np.arange(ends[-1])
    reduction = 100 * float(
        np.finfo(source.matrix.dtype).eps
    )  # all that SMO's own copy of the gradient resolves
    i, j = _run(variables, everyone, ends, source, tol, reduction, max_steps, steps, True)
    return steps, everyone[[i, j]] if i >= 0 else everyone[:0]


def _run(variables: Variables, chosen: Array, ends: Array, source: Source, *settings: Any) -> tuple[int, int]:
    size = int((ends[1:] - ends[:-1]).max(initial=ends[0]))
    work = aligned(padded(size) * (_lines(source) + 2 + 2 * variables.groups + size), source.matrix.dtype)
    packed, eps = source.packed, float(np.finfo(work.dtype).eps)
    lines = np.arange(packed.dense.shape[1], _lines(source), dtype=np.uint32) * LANES
    scratch = work, np.empty(size, np.int64), lines, np.empty(size)
    return _smo(variables, chosen, ends, source, *scratch, eps, *settings)  # type: ignore[no-any-return]


@inline
def _lines(source: Source) -> int:
    """In each of the working set's tiles, which lie at the start of `work`."""
    return int(source.packed.dense.shape[1] + source.packed.sparse_width)


@inline
def _write_row(source: Source, rows: Array, i: int, work: Array, at: int, lines: Array) -> None:
    row, width = work[at:], padded(len(rows))
    if source.program.address:
        tiles = work, width // LANES, _lines(source) * LANES
        run(source.program, source.packed, rows[i : i + 1], tiles, lines, (row, 0, 0), (row, 0))
    else:
        store(row, width - LANES, 0)
        stored = source.matrix[rows[i]]
        for t in range(len(rows)):
            row[t] = stored[np.uint64(rows[t])]


@inline
def _sections(source: Source, width: int) -> tuple[int, int, int]:
    """After the tiles, `work` has lines: the gradient, the diagonal, each group's offsets, kernel rows."""
    panel = width * _lines(source)
    return panel, panel + width, panel + 2 * width


@inline
def _set_out(
    variables: Variables, chosen: Array, source: Source, rows: Array, work: Array, lines: Array
) -> tuple[float, float]:
    """Fill `work` for these variables. Returns their gap and their largest diagonal."""
    beta, gradient, lower, upper, diagonal, group, epsilon, groups = variables
    size, width = len(chosen), padded(len(chosen))
    GRADIENT, DIAGONAL, OFFSETS = _sections(source, width)
    for at in range(0, GRADIENT * bool(source.packed.sparse_width), LANES):
        store(work, at, 0)
    for first in range(0, size * bool(GRADIENT), LANES):
        lay(source.packed, rows[first : first + LANES], work[first * _lines(source) :], lines)
    for t in range(0, width, LANES):
        store(work, GRADIENT + t, 0)
        store(work, DIAGONAL + t, 0)
    gap, widest = 0.0, 0.0
    for g in range(groups):
        UP, DOWN = OFFSETS + 2 * g * width, OFFSETS + (2 * g + 1) * width
        top, bottom = -np.inf, np.inf
        for t in range(width):
            work[UP + t], work[DOWN + t] = -np.inf, np.inf
            if t < size and group[chosen[t]] == g:
                v = chosen[t]
                up, down = offsets(beta[v], lower[v], upper[v], epsilon)
                work[UP + t], work[DOWN + t], work[DIAGONAL + t] = up, down, diagonal[v]
                top, bottom = max(top, gradient[v] + up), min(bottom, gradient[v] + down)
                widest = max(widest, diagonal[v])
        gap = max(gap, top - bottom)
        # Only differences within a group matter, and small numbers keep their digits.
        centre = top if top > -np.inf else bottom
        for t in range(size):
            if group[chosen[t]] == g:
                work[GRADIENT + t] = gradient[chosen[t]] - centre
    return gap, widest


@jit
def _smo(
    variables: Variables,
    chosen: Array,
    ends: Array,
    source: Source,
    work: Array,
    row_at: Array,
    lines: Array,
    before: Array,
    eps: float,
    tol: float,
    reduction: float,
    max_steps: int,
    taken: Array,
    whole: bool,
) -> tuple[int, int]:
    """The steps are not a function of their own, since numba would then compile them twice."""
    beta, gradient, lower, upper, diagonal, _, epsilon, groups = variables
    start, suspects = 0, (-1, -1)
    for p in range(len(ends)):
        part, rows, size = chosen[start : ends[p]], source.rows[start : ends[p]], ends[p] - start
        for t in range(size):
            before[t], row_at[t] = beta[part[t]], -1
        gap, widest = _set_out(variables, part, source, rows, work, lines)
        stop, limit, width = (
            max(tol, reduction * gap),
            min(max_steps, STEPS_PER_VARIABLE * size + 1000),
            padded(size),
        )
        GRADIENT, DIAGONAL, OFFSETS = _sections(source, width)
        unused = OFFSETS + 2 * groups * width
        steps, settled, g = 0, 0, 0
        step, row_i, row_j, level, other_level = 0.0, DIAGONAL, DIAGONAL, 0.0, 0.0
        while steps < limit and settled < groups:
            if groups == 2:
                g, level, other_level = 1 - g, other_level, level
            UP, DOWN = OFFSETS + 2 * g * width, OFFSETS + (2 * g + 1) * width
            settled += 1

            # Apply the last step, and find i: the steepest way up. A tag costs a slope its last
            # digits, so slopes are taken from the last step's level, where the steepest are small.
            best = filled(work, -np.inf)
            for t in range(0, width, LANES):
                slopes = load(work, GRADIENT + t) - (load(work, row_i + t) - load(work, row_j + t)) * step
                store(work, GRADIENT + t, slopes)
                best = maximum(tagged(slopes + load(work, UP + t) - level, t), best)
            step = 0.0
            found, i = largest(best)
            if not found > -np.inf:
                continue
            level = work[GRADIENT + i] + work[UP + i]
            if row_at[i] < 0:
                row_at[i], unused = unused, unused + width
                _write_row(source, rows, i, work, row_at[i], lines)
            row_i = row_at[i]

            # Find j: the way down that gains most together with i.
            flat = eps * (work[DIAGONAL + i] + eps * widest) if widest > 0 else eps
            best, steepest = filled(work, -np.inf), filled(work, 0)
            for t in range(0, width, LANES):
                slopes = maximum(level - load(work, GRADIENT + t) - load(work, DOWN + t), 0)
                curvatures = load(work, DIAGONAL + t) + work[DIAGONAL + i] - load(work, row_i + t) * 2
                best = maximum(tagged(slopes * slopes / maximum(curvatures, flat), t), best)
                steepest = maximum(slopes, steepest)
            j = largest(best)[1]
            slope = np.float64(level - work[GRADIENT + j] - work[DOWN + j])
            if largest(steepest)[0] < stop or not slope > 0 or j >= size:
                continue
            if row_at[j] < 0:
                row_at[j], unused = unused, unused + width
                _write_row(source, rows, j, work, row_at[j], lines)
            row_j = row_at[j]

            u, v = part[i], part[j]
            curvature = np.float64(work[row_i + i]) + work[row_j + j] - 2.0 * work[row_i + j]
            if curvature < -NEGATIVE * (diagonal[u] + diagonal[v]):
                suspects = start + i, start + j
            # With ε > 0 the slope changes at zero, so a step ends there.
            end_u = 0.0 if epsilon > 0 and beta[u] < 0 else upper[u]
            end_v = 0.0 if epsilon > 0 and beta[v] > 0 else lower[v]
            step = min(slope / max(curvature, flat), end_u - beta[u], beta[v] - end_v)
            crumb = 1e-14 * max(step, abs(beta[u]), abs(beta[v]))  # what rounding leaves before a bound
            beta[u] = end_u if end_u - beta[u] - step <= crumb else beta[u] + step
            beta[v] = end_v if beta[v] - end_v - step <= crumb else beta[v] - step
            work[UP + i], work[DOWN + i] = offsets(beta[u], lower[u], upper[u], epsilon)
            work[UP + j], work[DOWN + j] = offsets(beta[v], lower[v], upper[v], epsilon)
            steps, settled = steps + 1, 0

        own = gradient[start : ends[p]]
        for moved in range(size * whole):
            delta = beta[part[moved]] - before[moved]
            if delta:
                row = work[row_at[moved] :]
                for t in range(size):
                    own[t] -= delta * row[t]
        start, taken[p] = ends[p], steps
    return suspects
