"""The primal problem in an explicit map, by cvxopt's interior-point method.

    minimise  ½‖w‖² + sumsᵀb + boundᵀξ   subject to  sign · (Φw + b) + ξ ≥ target,  ξ ≥ 0

Its multipliers are the parts of β. Eliminating ξ leaves one D × D factorisation an iteration, and the
number of iterations hardly depends on C or on the columns' scales.
"""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from cvxopt import matrix, solvers
from scipy.linalg import lapack

from kernelreg.data.samples import Array
from kernelreg.parallel.threads import checkpoint
from kernelreg.solver.interior import OPTIONS, Split, converged, view
from kernelreg.solver.primal.features import Features

# A free part uses all of its room before its margin moves by the inverse of this.
STIFFNESS = 1e6
# cvxopt's tolerances are absolute for numbers below one.
SMALLEST_BOUND = 1e-2


class Point(NamedTuple):
    head: Array  # (scale · w, b)
    parts: Array
    steps: int
    converged: bool


class Primal:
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

    def shortfall(self, head: Array) -> Array:
        return np.asarray(self.split.target - self.margins(head))

    def restricted(self, kept: Array) -> "Primal":
        """With only these parts. The caller moves what the others contribute into the cost."""
        rows, row = np.unique(self.row[kept], return_inverse=True)
        split = Split(*(array[..., kept] for array in self.split[:-1]), self.split.sums)  # type: ignore[call-arg]
        return Primal(self.features.take(rows).gathered(), row, split, self.scale, self.on_step)

    def interior_point(self, cost: Array, max_steps: float = np.inf) -> Point:
        """`cost` is the objective's linear term in (scale · w, b)."""
        if (typical := self.split.bound.mean()) < SMALLEST_BOUND:  # solve a multiple of the objective
            larger = copy(self)
            larger.split, larger.ridge = (
                self.split._replace(bound=self.split.bound / typical),
                self.ridge / typical,
            )
            point = larger.interior_point(cost / typical, max_steps)
            return point._replace(parts=point.parts * typical)
        options = OPTIONS | {"maxiters": int(min(OPTIONS["maxiters"], max(1, max_steps)))}
        if not self.split.target.any():  # the optimum may be w = 0, which no relative tolerance ever meets
            options["abstol"] = 1e-14 * self.split.bound.mean() * self.split.bound.sum() / self.ridge.max()
        costs = matrix(np.append(cost, self.split.bound))
        limits = matrix(np.append(-self.split.target, np.zeros(self.parts)))
        result = solvers.coneqp(self.P, costs, self.G, limits, kktsolver=self.factor, options=options)
        head, parts = view(result["x"])[: self.head], view(result["z"])[: self.parts]
        return Point(head, parts, result["iterations"], converged(result, options["abstol"]))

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

    def normal_matrix(self, d: Array) -> Array:
        normal, width = np.zeros((self.head, self.head)), self.width
        normal[:width, :width] += self.features.weighted_gram(self._by_row(d)) / np.outer(
            self.scale, self.scale
        )
        for g, members in enumerate(self.split.members):
            normal[width + g] = normal[:, width + g] = self.pull(members * d)
        return normal

    def settled(
        self, parts: Array, head: Array, cost: Array, unit: float, tol: float
    ) -> tuple[Array, Array, bool]:
        """The head and parts with exact zeros and bounds, and whether those parts still give that w."""
        shortfall = self.shortfall(head) / unit
        # A far-out row can hold w in place with a tiny coefficient. Then rows near the margin keep theirs.
        for near in (0, tol / 4):
            rounded = self.split.rounded(parts, shortfall * (np.abs(shortfall) > near))
            moved, matched = self._matched(rounded, head, cost, STIFFNESS / unit)
            after = self.shortfall(moved) / unit
            if max((after * (matched < self.split.bound)).max(), (-after * (matched > 0)).max()) < tol / 2:
                return moved, matched, True
        return head, matched, False

    def _matched(self, parts: Array, head: Array, cost: Array, stiffness: float) -> tuple[Array, Array]:
        """Make w = Φᵀβ hold again after rounding, by moving the free parts rather than their margins."""
        for _ in range(3):
            give = stiffness * np.minimum(parts, self.split.bound - parts)
            step = self.inverse(give)(self.ridge * head + cost - self.pull(parts))
            change = give * self.margins(step)
            head, parts = head - step, np.clip(parts + change, 0, self.split.bound)
        return head, parts

    def inverse(self, d: Array) -> Callable[[Array], Array]:
        """Solves with the normal matrix plus the ridge. Each iteration of any method makes one."""
        checkpoint()
        self.on_step()
        normal = self.normal_matrix(d) + np.diag(self.ridge)
        normal[normal.diagonal() == 0, normal.diagonal() == 0] = 1  # an intercept that no part holds
        for padding in (1e-15, 1e-12, 1e-9):  # dependent columns leave it singular but for the ridge
            cholesky, failed = lapack.dpotrf(normal + padding * np.diag(np.diagonal(normal)))
            if not failed:
                return lambda right: lapack.dpotrs(cholesky, right)[0]
        raise ArithmeticError

    def factor(self, scaling: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        head, parts, root = self.head, self.parts, view(scaling["di"]).copy()
        on_margin, on_slack = root[:parts] ** 2, root[parts:] ** 2
        both = on_margin + on_slack
        share = on_margin / both
        inverse = self.inverse(share * on_slack)

        def solve_kkt(x: Any, _: Any, z: Any) -> None:
            x, z = view(x), view(z)
            pressed = on_margin * z[:parts]
            rest = x[head:] - pressed - on_slack * z[parts:]
            x[:head] = inverse(x[:head] - self.pull(pressed + share * rest))
            margins = self.margins(x[:head])
            x[head:] = rest / both - share * margins
            z[:parts] += margins + x[head:]
            z[parts:] += x[head:]
            z *= -root

        return solve_kkt
