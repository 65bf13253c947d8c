"""The solver's variables, how far they are from optimal, and which of them to work on next."""

from typing import NamedTuple

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.evaluation.jit import inline, jit
from kernelreg.solver.problem import Problem

# Violators are ranked into this many bins, which needs no sort.
BINS = 1024


class Variables(NamedTuple):
    beta: Array
    gradient: Array  # p − Kβ
    lower: Array
    upper: Array
    diagonal: Array
    group: Array
    epsilon: float
    groups: int

    @classmethod
    def of(cls, problem: Problem, diagonal: Array) -> "Variables":
        """At the problem's start. The gradient is that of β = 0 until the caller sets it."""
        arrays = problem.start.copy(), problem.linear.copy(), problem.lower, problem.upper
        return cls(*arrays, diagonal, problem.group, problem.epsilon, problem.groups)

    def subset(self, index: Array | slice) -> "Variables":
        beta, gradient, lower, upper, diagonal, group = (array[index] for array in self[:6])
        return Variables(beta, gradient, lower, upper, diagonal, group, self.epsilon, self.groups)

    def free(self) -> Array:
        return np.flatnonzero((self.beta > self.lower) & (self.beta < self.upper) & (self.beta != 0))


@inline
def offsets(beta: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """What turns the gradient into the objective's slope on the way up, and on the way down."""
    up = -np.inf if beta >= upper else (epsilon if beta < 0 else -epsilon)
    down = np.inf if beta <= lower else (-epsilon if beta > 0 else epsilon)
    return up, down


class Survey(NamedTuple):
    """β is optimal when, within each group, no slope `up` exceeds a slope `down`."""

    up: Array
    down: Array
    top: Array  # each group's largest `up`
    bottom: Array  # and its smallest `down`
    movable: Array  # starts with the variables that are part of a violating pair

    @classmethod
    def blank(cls, variables: Variables) -> "Survey":
        n, groups = len(variables.beta), variables.groups
        return cls(np.empty(n), np.empty(n), np.empty(groups), np.empty(groups), np.empty(n, np.int64))


@jit
def take_survey(variables: Variables, survey: Survey) -> tuple[float, int, int, float]:
    """Fill it in. Returns the gap, the numbers of movable and free variables, and the size of Kβ's terms."""
    beta, gradient, lower, upper, diagonal, group, epsilon, groups = variables
    up, down, tops, bottoms, movable = survey
    for t in range(len(beta)):
        rise, fall = offsets(beta[t], lower[t], upper[t], epsilon)
        up[t], down[t] = gradient[t] + rise, gradient[t] + fall
    free, weight, widest = 0, 0.0, 0.0
    for t in range(len(beta)):
        free += (beta[t] > lower[t]) & (beta[t] < upper[t]) & (beta[t] != 0)
        # Adding 0 · gradient carries a NaN or an infinity there into the result.
        weight += beta[t] * beta[t] * diagonal[t] + 0 * gradient[t]
        held = diagonal[t] * (beta[t] != 0)
        widest = held if held > widest else widest
    gap = 0.0
    for g in range(groups):
        top, bottom = -np.inf, np.inf
        for t in range(len(beta)):
            if (up[t] > top) | (down[t] < bottom) and group[t] == g:  # seldom, so well predicted
                top, bottom = max(top, up[t]), min(bottom, down[t])
        tops[g], bottoms[g], gap = top, bottom, max(gap, top - bottom)
    count = 0
    for t in range(len(beta)):
        movable[count] = t
        count += (up[t] > bottoms[group[t]]) | (down[t] < tops[group[t]])
    return gap, count, free, np.sqrt(abs(weight)) * np.sqrt(widest)


@jit
def add_violators(
    survey: Survey, group: Array, movable: int, chosen: Array, kept: int, taken: Array, worst: bool
) -> int:
    """Fill chosen[kept:] with violators, the worst or any, equally from each side of each group.

    Returns the length that is filled.
    """
    up, down, tops, bottoms, candidates = survey
    size, sides = kept, 2 * len(tops)
    counts = np.empty(BINS + 1, np.int64)
    bins = np.empty(movable, np.int64)
    for t in chosen[:kept]:
        taken[t] = True
    for side in range(sides):
        g, room = side // 2, (len(chosen) - size) // (sides - side)
        if not 0 < tops[g] - bottoms[g] < np.inf:
            continue
        scale = worst * (BINS - 0.5) / (tops[g] - bottoms[g])
        for b in range(BINS + 1):
            counts[b] = 0
        for s in range(movable):
            t = np.uint64(candidates[s])
            violation = up[t] - bottoms[g] if side % 2 else tops[g] - down[t]
            eligible = (violation > 0) & (group[t] == g) & ~taken[t]
            bins[s] = (int(min(max(violation * scale, 0.0), BINS - 1)) + 1) * eligible
            counts[bins[s]] += 1
        cut = BINS
        while cut > 1 and counts[cut] < room:
            room -= counts[cut]
            cut -= 1
        credit = 0
        for s in range(movable):
            if bins[s] < cut:
                continue
            if bins[s] == cut:  # ties are taken evenly, since data is often sorted
                credit += room
                if credit < counts[cut]:
                    continue
                credit -= counts[cut]
            chosen[size], taken[candidates[s]] = candidates[s], True
            size += 1
    for t in chosen[:size]:
        taken[t] = False
    return size


def multipliers(variables: Variables, survey: Survey) -> Array:
    """For each group, the mean slope of its free variables, or else the middle of what is allowed."""
    free, found = variables.free(), np.empty(variables.groups)
    for g in range(variables.groups):
        slopes = survey.up[free[variables.group[free] == g]].tolist()
        slopes = slopes or [edge for edge in (survey.top[g], survey.bottom[g]) if abs(edge) < np.inf] or [0.0]
        found[g] = sum(slopes) / len(slopes)
    return found
