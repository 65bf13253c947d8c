"""Kernels of a distance."""

import math
from typing import Any

import numpy as np

from kernelreg import Manhattan, Radial, between, inverse_variance, positive
from kernelreg.toolkit import inverse_mean_distance, manhattan_distances


class RBF(Radial):
    """exp(−γ‖x − y‖²): smooth, and the first choice for dense numeric data."""

    gamma: float = positive(1.0, from_data=inverse_variance)

    def profile(self, r2: Any) -> Any:
        return np.exp(-self.gamma * r2)

    def draw_frequencies(self, rng: Any, width: int, number: int) -> Any:
        return math.sqrt(2 * self.gamma) * rng.standard_normal((width, number))


class Laplacian(Manhattan):
    """exp(−γ‖x − y‖₁): rougher than rbf, and less swayed by one far-off column."""

    gamma: float = positive(1.0, from_data=inverse_mean_distance(manhattan_distances))

    def profile(self, r: Any) -> Any:
        return np.exp(-self.gamma * r)

    def draw_frequencies(self, rng: Any, width: int, number: int) -> Any:
        return self.gamma * rng.standard_cauchy((width, number))


class Matern(Radial):
    """2^(1−ν) s^ν K_ν(s) / Γ(ν), s = 2√(νγ)‖x − y‖: for targets too rough for rbf, which is its limit in ν.

    The length scale is 1/√(2γ). nu = 0.5, 1.5 and 2.5 have closed forms, and are the fastest.
    """

    gamma: float = positive(1.0, from_data=inverse_variance)
    nu: float = between(1.5, 0.1, 20)

    def profile(self, r2: Any) -> Any:
        s = np.minimum(np.sqrt(4 * self.nu * self.gamma * r2), 1e3)  # past this the value is 0
        if self.nu == 0.5:
            return np.exp(-s)
        if self.nu == 1.5:
            return (1 + s) * np.exp(-s)
        if self.nu == 2.5:
            return (1 + s + s * s / 3) * np.exp(-s)
        from scipy.special import kv

        # Below this the value is 1, and K_ν would overflow.
        s = np.maximum(s, 1e-200 ** (1 / max(1, self.nu)))
        return 2 / math.gamma(self.nu) * (s / 2) ** self.nu * kv(self.nu, s)

    def draw_frequencies(self, rng: Any, width: int, number: int) -> Any:
        gammas = self.gamma * self.nu / rng.gamma(self.nu, size=number)
        return np.sqrt(2 * gammas) * rng.standard_normal((width, number))


class RationalQuadratic(Radial):
    """(1 + γ‖x − y‖²/α)^(−α): a blend of rbf kernels, for data with structure at several scales."""

    gamma: float = positive(1.0, from_data=inverse_variance)
    alpha: float = positive(1.0)

    def profile(self, r2: Any) -> Any:
        if self.alpha == 1:
            return 1 / (1 + self.gamma * r2)
        return np.exp(-self.alpha * np.log1p(self.gamma / self.alpha * r2))

    def draw_frequencies(self, rng: Any, width: int, number: int) -> Any:
        gammas = rng.gamma(self.alpha, self.gamma / self.alpha, number)
        return np.sqrt(2 * gammas) * rng.standard_normal((width, number))
