"""Kernels that compare each column on its own."""

import math
from typing import Any, Self

import numpy as np

from kernelreg import Radial, integer, inverse_variance, positive
from kernelreg.toolkit import (
    Array,
    FormulaKernel,
    compacted,
    dense,
    is_sparse,
    map_entries,
    side_by_side,
)


def _twice_the_range(X: Any, weights: Array | None) -> float:
    X = X if weights is None else X[weights > 0]
    if is_sparse(X) and X.nnz:
        X = compacted(X)[0]
    widest = float(np.max(dense(X.max(axis=0)) - dense(X.min(axis=0))))
    return 2 * widest if 1e-300 < widest < 1e300 else 1.0


class Periodic(Radial):
    """exp(−γ Σⱼ sin²(π(xⱼ − yⱼ) / period)): for angles, hours and seasons.

    Set `period`. Left unset, it is twice the widest column's range, so that nothing wraps around.
    """

    gamma: float = positive(1.0, from_data=inverse_variance)
    period: float = positive(2 * math.pi, from_data=_twice_the_range)

    def fit(self, X: Any, weights: Array | None = None) -> Self:
        # gamma scales distances on the circles, which depend on the period.
        placed = self.with_params(period=super().fit(X, weights).period)
        if "gamma" in self.given:
            return placed
        circles = placed.prepare(self.domain.check(X))
        halves = circles[:, : circles.shape[1] // 2], circles[:, circles.shape[1] // 2 :]
        rates = [inverse_variance(half, None if weights is None else np.asarray(weights)) for half in halves]
        return placed.with_params(gamma=1 / sum(1 / rate for rate in rates))

    def prepare(self, X: Any) -> Any:
        """Each number as a point on a circle of diameter 1 through the origin, so that zeros stay zeros."""
        turns = map_entries(lambda x: np.fmod(x, self.period) * (np.pi / self.period), X)
        across = map_entries(lambda t: np.sin(t) ** 2, turns)
        along = map_entries(lambda t: np.sin(2 * t) / 2, turns)
        return side_by_side([across, along])

    def profile(self, r2: Any) -> Any:
        return np.exp(-self.gamma * r2)

    def draw_frequencies(self, rng: Any, width: int, number: int) -> Any:
        up, down = rng.poisson(self.gamma / 4, (2, width, number))
        return (up - down) * (2 * np.pi / self.period)


def _per_column(X: Any, weights: Array | None) -> float:
    return inverse_variance(X, weights) * int(X.shape[1])


class Anova(FormulaKernel):
    """(Σⱼ exp(−γ(xⱼ − yⱼ)²))^degree: for a target that sums effects of up to `degree` columns each."""

    gamma: float = positive(1.0, from_data=_per_column)
    degree: int = integer(2, high=20)

    def formula(self, x: Any, y: Any) -> Any:
        return np.sum(np.exp(-self.gamma * (x - y) ** 2)) ** self.degree
