"""The feature route: the primal problem in an explicit map, by cvxopt's interior-point method.

    minimise  ½‖w‖² + sumsᵀb + boundᵀξ   subject to  sign · (Φw + b) + ξ ≥ target,  ξ ≥ 0

Its multipliers are the parts of β. Eliminating ξ leaves one D × D factorisation an iteration, and the
number of iterations hardly depends on C or on the columns' scales.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from cvxopt import matrix, solvers
from scipy.linalg import lapack

from kernelreg.core.errors import PrecisionError
from kernelreg.core.samples import Array
from kernelreg.core.threads import checkpoint
from kernelreg.solver.features import Features
from kernelreg.solver.interior import OPTIONS, Split, converged, view, within_reach
from kernelreg.solver.problem import Problem, Solution, margin
from kernelreg.solver.variables import Survey, Variables, take_survey

# A column this many spreads away from zero would cancel digits in ΦᵀDΦ, so Φ is then centred in a copy.
OFF_CENTRE = 30


class _Primal:
    """The operators that cvxopt asks for, on x = (scale · w, b, ξ)."""

    def __init__(
        self, features: Features, row: Array, split: Split, scale: Array, on_step: Callable[[], None]
    ) -> None:
        self.on_step = on_step
        self.features, self.row, self.split, self.scale = features, row, split, scale
        self.width, self.parts = len(scale), len(row)
        self.head = self.width + len(split.sums)
        self.ridge = np.append(scale**-2.0, np.zeros(len(split.sums)))

    def margins(self, head: Array) -> Array:
        values = self.features.times(head[: self.width] / self.scale)
        return np.asarray(self.split.sign * values[self.row] + head[self.width :] @ self.split.members)

    def _by_row(self, values: Array) -> Array:
        return np.bincount(self.row, values, self.features.starts[-1])

    def pull(self, parts: Array) -> Array:
        """The transpose of `margins`."""
        on_w = self.features.transposed_times(self._by_row(self.split.sign * parts))
        return np.append(on_w / self.scale, self.split.members @ parts)

    def P(self, x: Any, y: Any, alpha: float = 1.0, beta: float = 0.0) -> None:
        x, y = view(x), view(y)
        y *= beta
        y[: self.head] += alpha * self.ridge * x[: self.head]

    def G(self, x: Any, y: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        x, y, head, parts = view(x), view(y), self.head, self.parts
        y *= beta
        if trans == "N":
            y[:parts] -= alpha * (self.margins(x[:head]) + x[head:])
            y[parts:] -= alpha * x[head:]
        else:
            y[:head] -= alpha * self.pull(x[:parts])
            y[head:] -= alpha * (x[:parts] + x[parts:])

    def _normal_matrix(self, d: Array) -> Array:
        normal, width = np.zeros((self.head, self.head)), self.width
        normal[:width, :width] += self.features.weighted_gram(self._by_row(d)) / np.outer(
            self.scale, self.scale
        )
        for g, members in enumerate(self.split.members):
            normal[width + g] = normal[:, width + g] = self.pull(members * d)
        return normal

    def settled(self, parts: Array, head: Array, cost: Array, unit: float, tol: float) -> Array:
        """The parts with exact zeros and bounds, which an interior point only approaches."""
        shortfall = (self.split.target - self.margins(head)) / (abs(unit) or 1)
        # A far-out row can hold w in place with a tiny coefficient. Then rows near the margin keep theirs.
        for near in (0, tol / 4):
            rounded = self.split.rounded(parts, shortfall * (np.abs(shortfall) > near))
            rounded, mismatch = self._matched(rounded, head, cost[: self.head])
            if mismatch < tol / 4:
                break
        return rounded

    def _matched(self, parts: Array, head: Array, cost: Array) -> tuple[Array, float]:
        """Nudge the free parts until they give this w again. Also returns how far the margins still differ."""
        room = np.minimum(parts, self.split.bound - parts)
        normal = self._normal_matrix(room)
        unit = np.sqrt(np.diagonal(normal)) + 1e-150
        inverse = np.linalg.pinv(normal / np.outer(unit, unit), rcond=1e-13, hermitian=True)
        for _ in range(2):
            missing = self.ridge * head + cost - self.pull(parts)
            nudge = self.margins(inverse @ (missing / unit) / unit)
            parts = parts + room * nudge / max(1, 2 * np.abs(nudge[room > 0]).max(initial=0))
        missing = self.ridge * head + cost - self.pull(parts)
        return parts, np.abs(self.features.times(missing[: self.width] * self.scale)).max()

    def factor(self, scaling: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        checkpoint()
        self.on_step()
        head, parts, root = self.head, self.parts, view(scaling["di"]).copy()
        on_margin, on_slack = root[:parts] ** 2, root[parts:] ** 2
        both = on_margin + on_slack
        share = on_margin / both
        normal = self._normal_matrix(share * on_slack) + np.diag(self.ridge)
        for padding in (1e-15, 1e-12, 1e-9):  # dependent columns leave it singular but for the ridge
            cholesky, failed = lapack.dpotrf(normal + padding * np.diag(np.diagonal(normal)))
            if not failed:
                break
        else:
            raise ArithmeticError

        def solve_kkt(x: Any, _: Any, z: Any) -> None:
            x, z = view(x), view(z)
            pressed = on_margin * z[:parts]
            rest = x[head:] - pressed - on_slack * z[parts:]
            x[:head] = lapack.dpotrs(cholesky, x[:head] - self.pull(pressed + share * rest))[0]
            margins = self.margins(x[:head])
            x[head:] = rest / both - share * margins
            z[:parts] += margins + x[head:]
            z[parts:] += x[head:]
            z *= -root

        return solve_kkt


def solve(
    features: Features, problem: Problem, tol: float, max_steps: float, on_step: Callable[[], None]
) -> Solution:
    """`features` holds every training row. PrecisionError if the answer cannot be confirmed."""
    rows, position = np.unique(problem.rows, return_inverse=True)
    features = features.take(rows)
    centre, spread = features.column_moments()
    centre = centre * (np.abs(centre) > OFF_CENTRE * spread)
    features = features.shifted(centre)
    options = OPTIONS | {"maxiters": int(min(OPTIONS["maxiters"], max(1, max_steps)))}

    def solve_split(split: Split) -> tuple[Array, Solution]:
        primal = _Primal(features, position[split.variable], split, np.where(spread > 0, spread, 1), on_step)
        # Centring moves centre · w from the intercepts' cost to w's.
        cost = np.concatenate([-split.sums.sum() * centre / primal.scale, split.sums, split.bound])
        limits = matrix(np.append(-split.target, np.zeros(primal.parts)))
        result = solvers.coneqp(
            primal.P, matrix(cost), primal.G, limits, kktsolver=primal.factor, options=options
        )
        head, parts = view(result["x"])[: primal.head], view(result["z"])[: primal.parts]
        w, found, steps = head[: primal.width] / primal.scale, head[primal.width :], result["iterations"]

        variables, unit = Variables.of(problem, np.zeros(len(position))), margin(problem, found)
        variables.beta[:] = split.joined(problem, primal.settled(parts, head, cost, unit, tol))
        variables.gradient[:] -= features.times(w)[position]
        gap = take_survey(variables, Survey.blank(variables))[0]
        if steps < max_steps and not (converged(result) and gap < tol * min(1, unit)):
            raise PrecisionError
        return parts, Solution(
            problem.rows, variables.beta, found - centre @ w, gap, steps, "features", primal=w
        )

    narrowest = np.min(spread, where=spread > 0, initial=spread.max() or 1.0)
    return within_reach(solve_split, Split.of(problem), narrowest**2)
