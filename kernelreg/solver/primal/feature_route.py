"""The feature route: solve the primal problem in an explicit map, and confirm the answer."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import PrecisionError
from kernelreg.solver.interior import Split, within_reach
from kernelreg.solver.primal.features import Features
from kernelreg.solver.primal.operators import Primal
from kernelreg.solver.primal.screening import screened
from kernelreg.solver.problem import NO_MARGIN_BELOW, NoMargin, Problem, Solution, margin
from kernelreg.solver.variables import Survey, Variables, take_survey

# A column this many spreads away from zero would cancel digits in ΦᵀDΦ, so Φ is then centred in a copy.
OFF_CENTRE = 1000


def solve(
    features: Features, problem: Problem, tol: float, max_steps: float, on_step: Callable[[], None]
) -> Solution:
    """`features` holds every training row. PrecisionError if the answer cannot be confirmed."""
    rows, position = np.unique(problem.rows, return_inverse=True)
    features = features.take(rows)
    centre, spread = features.column_moments()
    centre = centre * (np.abs(centre) > OFF_CENTRE * spread)
    features = features.shifted(centre)

    narrowest = np.min(spread, where=spread > 0, initial=spread.max() or 1.0)
    if problem.free_margin:  # it has no units of its own, and cvxopt needs a margin that is not far from one
        problem = problem.scaled(1 / (problem.width * narrowest * max(narrowest, spread.max())))

    def solve_split(split: Split) -> tuple[Array, Solution]:
        primal = Primal(features, position[split.variable], split, np.where(spread > 0, spread, 1), on_step)
        # Centring moves centre · w from the intercepts' cost to w's.
        cost = np.append(-split.sums.sum() * centre / primal.scale, split.sums)
        point = None
        with suppress(ArithmeticError, ValueError):
            point = screened(primal, cost) if max_steps == np.inf else None
        head, parts, steps, converged = point or primal.interior_point(cost, max_steps)
        unit = margin(problem, head[primal.width :])
        if (
            problem.free_margin
            and steps < max_steps
            and unit < NO_MARGIN_BELOW * problem.width * narrowest**2
        ):
            raise NoMargin if converged else PrecisionError
        head, settled, matched = primal.settled(parts, head, cost, abs(unit) or 1, tol)
        w, found = head[: primal.width] / primal.scale, head[primal.width :]

        variables = Variables.of(problem, np.zeros(len(position)))
        variables.beta[:] = split.joined(problem, settled)
        variables.gradient[:] -= features.times(w)[position]
        gap = take_survey(variables, Survey.blank(variables))[0]
        if not (converged and gap < tol * unit):
            if steps < max_steps:
                raise PrecisionError
            gap = gap if gap >= tol * unit else np.inf  # β does not give w yet, so a small gap means nothing
        return parts, Solution(
            problem.rows,
            variables.beta,
            found - centre @ w,
            gap,
            steps,
            "features",
            primal=w,
            rough=not matched,
        )

    with np.errstate(all="raise", under="ignore"):  # an overflow is then a failed attempt
        return within_reach(solve_split, Split.of(problem), narrowest**2)
