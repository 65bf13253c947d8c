"""Which routes to try on a problem."""

from typing import NamedTuple

import numpy as np

from kernelreg.data.samples import count
from kernelreg.kernels.profile import ProfileKernel
from kernelreg.solver.dual.ladder import SMALL
from kernelreg.solver.problem import Problem
from kernelreg.validation.gate import Admitted

# The longest map that the feature route takes: it factorises a D × D matrix at each iteration.
LONGEST_MAP = 2048
# From this many rows, a short map beats even a compiled profile.
TALL = 3000
# Of the feature route, for its expected cost and a progress bar.
USUAL_ITERATIONS = 25


class Attempt(NamedTuple):
    route: str
    allowance: float = np.inf  # in rough nanoseconds


WORKING_SET, FEATURES = Attempt("working_set"), Attempt("features")


def plan(admitted: Admitted, problem: Problem, length: int, cache_bytes: int, alone: bool) -> list[Attempt]:
    """For a map of this length. Each route ends some fits that rounding denies the other."""
    kernel, samples, n = admitted.kernel, admitted.samples, len(problem.rows)
    if not length or length > max(n, SMALL):
        return [WORKING_SET]
    quick = all(isinstance(leaf, ProfileKernel) for leaf in kernel.leaves)
    # Without a `prepare` of its own, such a kernel needs no more memory in SMO than its samples take.
    lean = quick and not kernel.prepares
    if length > n or (lean and 8 * count(samples) * length > max(cache_bytes, 32 * samples.size)):
        return [WORKING_SET, FEATURES]
    # Pairs of classes are often separable, and then a quick kernel does better in SMO on more rows.
    fewest_rows = max(TALL * (1 if alone else 10), length**2 / 2) if quick else max(SMALL, length**2 / 16)
    # Where C is small beside 1 / k(x, x), most variables go straight to a bound, at one kernel row each.
    direct = quick and n**2 < feature_route_cost(n, length) and not problem.start.any()
    if n > fewest_rows and not (direct and problem.width * admitted.diagonal.mean() <= 2):
        return [FEATURES, WORKING_SET]
    # SMO's time cannot be foreseen, so it may try for half of what the feature route would take.
    return [Attempt("working_set", feature_route_cost(n, length) / 2), FEATURES, WORKING_SET]


def feature_route_cost(n: int, length: int) -> float:
    """Rough nanoseconds: each iteration has Python's overhead, cvxopt's rows, and a pass over all rows."""
    near_margin = min(n, 1000 + 30 * length)
    return USUAL_ITERATIONS * (
        5e5 + near_margin * (200 + 3 * length + 0.015 * length**2) + n * (40 + length / 2)
    )
