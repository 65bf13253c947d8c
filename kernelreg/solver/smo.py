"""Second-order SMO on a working set, compiled once for float32 and float64."""

from typing import NamedTuple

import numpy as np

from kernelreg.core.data.samples import Array
from kernelreg.core.fast.jit import inline, jit
from kernelreg.core.fast.lanes import (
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
from kernelreg.core.fast.program import Program, run, set_registers
from kernelreg.core.fast.tiles import Table, measure_row, transpose
from kernelreg.solver.variables import Variables, offsets

# A curvature this far below zero, against the diagonal, is more than float32's rounding.
NEGATIVE = 1e-4


class Recipe(NamedTuple):
    """How to compute a row of the working set's block when SMO first needs it. Most it never does."""

    program: Program
    table: Table
    rows: Array


class Outcome(NamedTuple):
    steps: int
    suspects: Array  # a pair with negative curvature, or nothing
    rows: Array  # the working set's kernel rows, as far as they were needed
    slots: Array  # where each variable's row is among them


def smo(
    variables: Variables, chosen: Array, block: Array | Recipe, tol: float, reduction: float, max_steps: int
) -> Outcome:
    """Improve β on the chosen variables until their gap is below tol, or has shrunk by `reduction`."""
    size, width = len(chosen), padded(len(chosen))
    given, recipe = (None, block) if isinstance(block, Recipe) else (block, None)
    dtype = block.table.values.dtype if isinstance(block, Recipe) else block.dtype
    panel = width * (recipe.table.width + 1) + LANES * len(recipe.program.registers) if recipe else 0
    work = aligned(panel + width * (2 + 2 * variables.groups + size), dtype)
    places = np.empty(size + (recipe.table.width if recipe else 0), np.int64)
    eps = float(np.finfo(dtype).eps)
    steps, i, j = _smo(variables, chosen, given, recipe, work, panel, places, eps, tol, reduction, max_steps)
    first = len(work) - width * size
    rows, slots = work[first:].reshape(size, width), (places[:size] - first) // width
    return Outcome(steps, chosen[[i, j]] if i >= 0 else chosen[:0], rows, slots)


@inline
def _lay_panel(recipe: Recipe, work: Array, panel: int, lines: Array) -> None:
    """Put the registers at the start of `work`, then all of the working set's tiles."""
    for at in range(0, panel, LANES):
        store(work, at, 0)
    set_registers(recipe.program, work)
    for column in range(len(lines)):
        lines[column] = (column + 1) * LANES
    for first in range(0, len(recipe.rows), LANES):
        at = len(recipe.program.registers) * LANES + first * (len(lines) + 1)
        transpose(recipe.table, recipe.rows, first, work, at, lines)


@inline
def _write_row(
    given: Array | None, recipe: Recipe | None, i: int, work: Array, at: int, lines: Array
) -> None:
    if given is not None:
        store(work, at + padded(len(given)) - LANES, 0)
        row = work[at:]
        for t in range(len(given)):
            row[t] = given[i, t]
    if recipe is not None:
        for first in range(0, len(recipe.rows), LANES):
            tile = len(recipe.program.registers) * LANES + first * (len(lines) + 1)
            measures = measure_row(recipe.table, recipe.rows[i], work, tile, lines)
            store(work, at + first, run(recipe.program.steps, work, measures))


@jit
def _smo(
    variables: Variables,
    chosen: Array,
    given: Array | None,
    recipe: Recipe | None,
    work: Array,
    panel: int,
    places: Array,
    eps: float,
    tol: float,
    reduction: float,
    max_steps: int,
) -> tuple[int, int, int]:
    beta, gradient, lower, upper, diagonal, group, epsilon, groups = variables
    size, width = len(chosen), padded(len(chosen))
    # `work` is laid out in lines of `width`: the gradient, the diagonal, each group's offsets, kernel rows.
    GRADIENT, DIAGONAL, OFFSETS = panel, panel + width, panel + 2 * width
    unused = OFFSETS + 2 * groups * width
    row_at, lines = places[:size], places[size:]
    if recipe is not None:
        _lay_panel(recipe, work, panel, lines)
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
                work[UP + t], work[DOWN + t], work[DIAGONAL + t], row_at[t] = up, down, diagonal[v], -1
                top, bottom = max(top, gradient[v] + up), min(bottom, gradient[v] + down)
                widest = max(widest, diagonal[v])
        gap = max(gap, top - bottom)
        for t in range(size):  # only differences within a group matter, and small numbers keep their digits
            if group[chosen[t]] == g:
                work[GRADIENT + t] = (
                    gradient[chosen[t]] - (top + bottom) / 2
                    if top > bottom
                    else (gradient[chosen[t]] - (top if top > -np.inf else bottom))
                )
    stop = max(tol, reduction * gap)

    steps, settled, g, suspect_i, suspect_j = 0, 0, 0, -1, -1
    step, row_i, row_j, level, other_level = 0.0, DIAGONAL, DIAGONAL, 0.0, 0.0
    while steps < max_steps and settled < groups:
        if groups == 2:
            g, level, other_level = 1 - g, other_level, level
        UP, DOWN = OFFSETS + 2 * g * width, OFFSETS + (2 * g + 1) * width
        settled += 1

        # Apply the last step, and find i: the steepest way up. Tags blur less near the last level.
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
            _write_row(given, recipe, i, work, row_at[i], lines)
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
            _write_row(given, recipe, j, work, row_at[j], lines)
        row_j = row_at[j]

        u, v = chosen[i], chosen[j]
        curvature = np.float64(work[row_i + i]) + work[row_j + j] - 2.0 * work[row_i + j]
        if curvature < -NEGATIVE * (diagonal[u] + diagonal[v]):
            suspect_i, suspect_j = i, j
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
    return steps, suspect_i, suspect_j
