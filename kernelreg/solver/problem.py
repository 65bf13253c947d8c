"""The one QP, in β = yα:

    maximise  pᵀβ − ½βᵀKβ − ε‖β‖₁   subject to  lower ≤ β ≤ upper,  and a fixed sum for each group.

Its solution gives the model f(x) = Σ βᵢ k(xᵢ, x) + b, where b is the multiplier of the sum.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array

# Against the size of a kernel value: a ν-margin below this is none, and so is a hard margin whose
# coefficients sum to more than the inverse of the second.
NO_MARGIN_BELOW, TOO_THIN = 1e-9, 1e-11


class NoMargin(Exception):
    """Shown for certain, so that no other route need try."""


@dataclass(frozen=True)
class Problem:
    rows: Array  # the training row of each variable
    linear: Array  # p
    lower: Array
    upper: Array
    start: Array  # a feasible β, which also fixes the sums
    epsilon: float = 0.0
    group: Array = field(default_factory=lambda: np.empty(0, np.int8))  # empty when there is one
    # ν-classification finds its own margin, and is rescaled to put it at ±1.
    free_margin: bool = False
    gradient: Array | None = None  # p − Kβ at the start, if an earlier solution has left it

    def __post_init__(self) -> None:
        if not len(self.group):
            object.__setattr__(self, "group", np.zeros(len(self.rows), np.int8))

    @property
    def groups(self) -> int:
        return int(self.group.max()) + 1

    @property
    def unbounded(self) -> bool:
        return bool(np.isinf(self.upper - self.lower).any())

    @property
    def width(self) -> float:
        """Of a typical variable's range."""
        return float((self.upper - self.lower).mean())

    def scaled(self, factor: float) -> "Problem":
        return replace(self, lower=self.lower * factor, upper=self.upper * factor, start=self.start * factor)

    def starting_at(self, beta: Array) -> "Problem":
        """The same problem, from the feasible point that is nearest in spirit to this β."""
        beta = np.clip(beta, self.lower, self.upper)
        for group in range(self.groups):
            members = self.group == group
            excess = beta[members].sum() - self.start[members].sum()
            to_limit = np.minimum(np.abs((self.lower if excess > 0 else self.upper) - beta), abs(excess))
            towards_zero = np.where(beta * excess > 0, np.abs(beta), 0)
            inside = (beta > self.lower) & (beta < self.upper) & (beta != 0)
            # Free variables give way first, so that exact zeros and bounds stay exact where they can.
            for room in (towards_zero * inside, to_limit * inside, towards_zero, to_limit):
                room = np.minimum(room, abs(excess)) * members
                if room.sum() >= abs(excess) > 0:
                    beta = np.clip(beta - excess * room / room.sum(), self.lower, self.upper)
                    break
        return replace(self, start=beta, gradient=None)


def warmed(make: Callable[[], Problem], beta: Array, gradient: Array | None = None) -> Problem:
    """Start from a nearby problem's β, as it is: scaling it up with C takes more steps, not fewer."""
    problem = make()
    if problem.start.any():
        return problem
    if gradient is not None and ((problem.lower <= beta) & (beta <= problem.upper)).all():
        return replace(problem, start=beta, gradient=gradient)
    return problem.starting_at(beta)


def pair_number(first: Any, second: Any, classes: int) -> Any:
    """Pairs of classes are numbered (0, 1), (0, 2), ..., (1, 2), ..."""
    return first * (2 * classes - first - 1) // 2 + second - first - 1


# A classification from its rows, their signs and their weights.
Formulation = Callable[[Array, Array, Array], Problem]


class Pairs(Sequence[Callable[[], Problem]]):
    """A problem for each pair of classes, whose first class has the sign 1."""

    def __init__(self, labels: Array, weights: Array, formulate: Formulation) -> None:
        sizes = np.bincount(labels)
        self.rows, self.sizes = labels.argsort(kind="stable"), sizes[sizes > 0]
        self.starts = np.concatenate([[0], self.sizes.cumsum()])
        self.weights, self.formulate, self.classes = weights, formulate, len(self.starts) - 1

    def __len__(self) -> int:
        return self.classes * (self.classes - 1) // 2

    def __getitem__(self, number: Any) -> Any:
        later = range(len(self))[::-1][number]  # pairs, of which the last class but k leads k
        first = self.classes - 2 - (math.isqrt(8 * later + 1) - 1) // 2
        second = number - pair_number(first, 0, self.classes)
        return partial(self._problem, first, second)

    def _problem(self, *classes: int) -> Problem:
        first, second = (self.rows[self.starts[c] : self.starts[c + 1]] for c in classes)
        rows = np.concatenate([first, second])
        return self.formulate(
            rows, np.array([1.0, -1.0]).repeat([len(first), len(second)]), self.weights[rows]
        )

    def joined(self, first: Array, second: Array) -> tuple[Array, Problem, Array, Array]:
        """These pairs' numbers, their variables end to end, each pair's size, and each place in `rows`."""
        classes = np.array([first, second]).ravel("F")
        sizes = self.sizes[classes]
        ends = sizes.cumsum()
        places = np.arange(ends[-1]) + (self.starts[classes] - ends + sizes).repeat(sizes)
        sign = (1.0 - np.arange(len(classes)) % 2 * 2).repeat(sizes)
        numbers = pair_number(first, second, self.classes)
        rows = self.rows[places]
        return numbers, self.formulate(rows, sign, self.weights[rows]), sizes[::2] + sizes[1::2], places


class Solution(NamedTuple):
    rows: Array
    beta: Array
    multipliers: Array  # of each group's sum
    gap: float  # the largest violation of the optimality conditions
    steps: int
    route: str
    precision: str = "exact"
    primal: Array | None = None  # w = Φᵀβ, when the route found it directly
    tol: float = 0.0  # what the gap was brought below, where the route does not go much further anyway
    rough: bool = False  # whether β gives w only roughly
    gradient: Array | None = None  # p − Kβ, if the route kept it

    @property
    def intercept(self) -> float:
        return float(sum(self.multipliers.tolist()) / len(self.multipliers))


def margin(problem: Problem, multipliers: Array) -> float:
    """The size, in the problem's own units, of one unit of decision value."""
    return float(multipliers[1] - multipliers[0]) / 2 if problem.free_margin else 1.0


def in_decision_units(problem: Problem, solution: Solution) -> Solution:
    unit = margin(problem, solution.multipliers)
    if unit == 1:
        return solution
    if unit <= 0:  # stopped before any margin showed
        return solution._replace(gap=np.inf)
    return solution._replace(
        beta=solution.beta / unit,
        multipliers=solution.multipliers / unit,
        gap=solution.gap / unit,
        primal=None if solution.primal is None else solution.primal / unit,
    )
