"""What the two cvxopt routes share: β split by sign, and the way back to exact zeros."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import PrecisionError
from kernelreg.solver.problem import TOO_THIN, NoMargin, Problem

# With an absolute tolerance, separable data would stop early: its objective is tiny.
OPTIONS = {"show_progress": False, "abstol": 1e-300, "reltol": 1e-10, "feastol": 1e-8, "maxiters": 150}
# Bounds to try, against the inverse of a kernel value. Past the last, float64 cannot resolve a margin.
CAPS = 1e3, 1e8, 1e13
Result = TypeVar("Result")


class Split(NamedTuple):
    """β = Σ sign · a over parts with 0 ≤ a ≤ bound. The objective's linear term is targetᵀa."""

    variable: Array
    sign: Array
    bound: Array
    target: Array
    members: Array  # groups × parts: the sign of each part that is in the group
    sums: Array

    @classmethod
    def of(
        cls,
        problem: Problem,
    ) -> "Split":
        above, below = np.flatnonzero(problem.upper > 0), np.flatnonzero(problem.lower < 0)
        variable, sign = np.append(above, below), np.repeat([1.0, -1.0], [len(above), len(below)])
        bound = np.append(problem.upper[above], -problem.lower[below])
        members = sign * (problem.group[variable] == np.arange(problem.groups)[:, None])
        target = sign * problem.linear[variable] - problem.epsilon
        sums = np.bincount(problem.group, problem.start)
        return cls(variable, sign, bound, target, members, sums)

    def rounded(self, parts: Array, shortfall: Array) -> Array:
        """Each part moved to a bound if it is nearer to that than its row is to the margin."""
        at_zero = parts < -shortfall * parts.max()
        at_bound = self.bound - parts < shortfall * self.bound
        return np.where(at_zero, 0, np.where(at_bound, self.bound, np.clip(parts, 0, self.bound)))

    def joined(self, problem: Problem, parts: Array) -> Array:
        """A feasible β."""
        return problem.starting_at(np.bincount(self.variable, self.sign * parts, len(problem.rows))).start


def within_reach(solve: Callable[[Split], tuple[Array, Result]], split: Split, unit: float) -> Result:
    """`solve`, which returns the parts and a result, tried again under lower bounds if it fails.

    An interior point starts between the bounds, and cannot come down over too many orders of magnitude.
    A cap that no part reaches changes nothing. `unit` is the size of a kernel value.
    """
    largest = split.bound.max()
    for cap in [largest, *(c / unit for c in CAPS if c / unit < largest)][bool(np.isinf(largest)) :]:
        with suppress(ArithmeticError, ValueError):  # how cvxopt, and `solve`, say that they failed
            parts, result = solve(split._replace(bound=np.minimum(split.bound, cap)))
            if not (parts[split.bound > cap] > cap / 2).any():
                return result
            if np.isinf(largest) and parts.sum() * unit * TOO_THIN > 1:
                raise NoMargin
    raise PrecisionError


def converged(result: dict[str, Any], abstol: float = 0) -> bool:
    """cvxopt can stop just short of its tolerances when rounding takes over. This near, its answer stands."""
    gap = 0 if result["gap"] <= abstol else result["relative gap"]  # None while the objective's sign is open
    errors = result["primal infeasibility"], result["dual infeasibility"], gap
    return all(error is not None and error < 1e-6 for error in errors)


def view(vector: Any) -> Array:
    """A cvxopt column as an array that shares its memory."""
    return np.asarray(vector)[:, 0]
