"""Kernels on histograms and other counts."""

from typing import Any

import numpy as np

from kernelreg import Embedding, positive
from kernelreg.builtin.sets import overlap
from kernelreg.toolkit import FormulaKernel, inverse_mean_distance, map_entries


def _chi2_distance(x: Any, y: Any) -> Any:
    return np.sum(np.where(x + y > 0, (x - y) ** 2 / (x + y), 0))


class _Chi2Distance(FormulaKernel):
    def formula(self, x: Any, y: Any) -> Any:
        return _chi2_distance(x, y)


class Chi2(FormulaKernel):
    """exp(−γ Σⱼ (xⱼ − yⱼ)² / (xⱼ + yⱼ)): the first choice for histograms, as of colours or visual words."""

    domain = "nonnegative"
    gamma: float = positive(1.0, from_data=inverse_mean_distance(lambda A, B: _Chi2Distance().gram(A, B)))

    def formula(self, x: Any, y: Any) -> Any:
        return np.exp(-self.gamma * _chi2_distance(x, y))


class Intersection(FormulaKernel):
    """Σⱼ min(xⱼ, yⱼ): the mass that two histograms share. It has nothing to tune."""

    domain = "nonnegative"

    def formula(self, x: Any, y: Any) -> Any:
        return np.minimum(x, y).sum()


class Hellinger(Embedding):
    """Σⱼ √(xⱼ yⱼ): a linear kernel that damps large counts, for big sets of histograms."""

    domain = "nonnegative"
    keeps_columns = True

    def prepare(self, X: Any) -> Any:
        return map_entries(np.sqrt, X)


class Minmax(FormulaKernel):
    """Σⱼ min(xⱼ, yⱼ) / Σⱼ max(xⱼ, yⱼ), and 1 for two zero vectors: tanimoto for count fingerprints."""

    domain = "nonnegative"

    def formula(self, x: Any, y: Any) -> Any:
        return overlap(np.minimum(x, y).sum(), x.sum(), y.sum())
