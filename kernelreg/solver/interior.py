"""What the two cvxopt routes share: β split by sign, and the way back to exact zeros."""

from typing import Any, NamedTuple

import numpy as np

from kernelreg.core.samples import Array
from kernelreg.solver.problem import Problem

# With an absolute tolerance, separable data would stop early: its objective is tiny.
OPTIONS = {"show_progress": False, "abstol": 1e-300, "reltol": 1e-9, "feastol": 1e-8, "maxiters": 150}


class Split(NamedTuple):
    """β = Σ sign · a over parts with 0 ≤ a ≤ bound. The objective's linear term is targetᵀa."""

    variable: Array
    sign: Array
    bound: Array
    target: Array
    members: Array  # groups × parts: the sign of each part that is in the group
    sums: Array

    @classmethod
    def of(cls, problem: Problem, no_bound: float) -> "Split":
        """`no_bound` stands in for an infinite bound."""
        above, below = np.flatnonzero(problem.upper > 0), np.flatnonzero(problem.lower < 0)
        variable, sign = np.append(above, below), np.repeat([1.0, -1.0], [len(above), len(below)])
        bound = np.append(problem.upper[above], -problem.lower[below])
        members = sign * (problem.group[variable] == np.arange(problem.groups)[:, None])
        target = sign * problem.linear[variable] - problem.epsilon
        sums = np.bincount(problem.group, problem.start)
        return cls(variable, sign, np.where(np.isinf(bound), no_bound, bound), target, members, sums)

    def rounded(self, parts: Array, shortfall: Array) -> Array:
        """Each part moved to a bound if it is nearer to that than its row is to the margin."""
        at_zero = parts < -shortfall * parts.max()
        at_bound = self.bound - parts < shortfall * self.bound
        return np.where(at_zero, 0, np.where(at_bound, self.bound, np.clip(parts, 0, self.bound)))

    def joined(self, problem: Problem, parts: Array) -> Array:
        """A feasible β."""
        return problem.starting_at(np.bincount(self.variable, self.sign * parts, len(problem.rows))).start


def view(vector: Any) -> Array:
    """A cvxopt column as an array that shares its memory."""
    return np.asarray(vector)[:, 0]
