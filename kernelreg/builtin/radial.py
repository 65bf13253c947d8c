"""Kernels of a distance."""

import math
from typing import Any

import numpy as np

from kernelreg import Manhattan, Radial, between, inverse_variance, positive
from kernelreg.toolkit import GammaByColumn, inverse_mean_distance, manhattan_distances


class RBF(GammaByColumn, Radial):
    """exp(−γ‖x − y‖²): smooth, and the first choice for dense numeric data. γ may be one for each column."""

    def profile(self, r2: Any) -> Any:
        return np.exp(-self._rate * r2)

    def draw_frequencies(self, rng: Any, width: int, number: int) -> Any:
        return self._by_column(math.sqrt(2 * self._rate) * rng.standard_normal((width, number)))


class Laplacian(GammaByColumn, Manhattan):
    """exp(−γ‖x − y‖₁): rougher than rbf, and less swayed by one far-off column."""

    gamma: Any = positive(1.0, from_data=inverse_mean_distance(manhattan_distances), per_column=True)
    _root = 1.0

    def profile(self, r: Any) -> Any:
        return np.exp(-self._rate * r)

    def draw_frequencies(self, rng: Any, width: int, number: int) -> Any:
        return self._by_column(self._rate * rng.standard_cauchy((width, number)))


class Matern(GammaByColumn, Radial):
    """2^(1−ν) s^ν K_ν(s) / Γ(ν), s = 2√(νγ)‖x − y‖: for targets too rough for rbf, which is its limit in ν.

    The length scale is 1/√(2γ). nu = 0.5, 1.5 and 2.5 have closed forms, and are the fastest.
    """

    nu: float = between(1.5, 0.1, 20)

    def profile(self, r2: Any) -> Any:
        s = np.minimum(np.sqrt(4 * self.nu * self._rate * r2), 1e3)  # past this the value is 0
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
        gammas = self._rate * self.nu / rng.gamma(self.nu, size=number)
        return self._by_column(np.sqrt(2 * gammas) * rng.standard_normal((width, number)))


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
